"""The Bayesian and the classical results in words, and why they can seem to disagree."""

from pipeline.model.results import ExperimentResult, MetricFacts, Row
from pipeline.stats.labels import DECISIVE, STRONG, SUBSTANTIAL
from pipeline.text import numbers, verdicts

Fact = tuple[str, str]

TESTS = {
    "chi_squared": "Pearson’s chi-squared",
    "fisher": "Fisher’s exact test",
    "welch": "Welch’s t-test",
    "z": "z-test",
    "binomial": "Exact binomial test",
    "t": "One-sample t-test",
}
LABEL_EDGES = {"indecisive": 1, "substantial": SUBSTANTIAL, "strong": STRONG, "decisive": DECISIVE}

SIGNIFICANT = 0.05
_PROBABLE = SUBSTANTIAL / (1 + SUBSTANTIAL)
"""The chance at which even prior odds reach a substantial Bayes factor."""


def reached_threshold(row: Row) -> bool:
    """Return whether the Bayes factor for a difference has reached its threshold."""
    return row.bayes_factor is not None and row.threshold is not None and row.bayes_factor >= row.threshold


def _factor(factor: float | None, label: str | None, for_it: str, against_it: str) -> str:
    if factor is None:
        return numbers.MISSING
    if label is None:
        return numbers.bayes_factor(factor)
    if label == "indecisive":
        return f"{numbers.bayes_factor(factor)}, indecisive"
    side = for_it if factor >= 1 else against_it
    return f"{numbers.bayes_factor(factor)}, {label} for {side}"


def _headline_factor(row: Row) -> str:
    return _factor(row.bayes_factor, row.label, "harm" if row.favours == "worse" else "a gain", "no difference")


def _direction_factor(row: Row) -> str:
    return _factor(row.direction_bayes_factor, row.direction_label, "better", "worse")


def _stage(experiment: ExperimentResult, row: Row) -> str:
    """Name the stage that sets the threshold, which is lowest at the planned finish and for a standing call."""
    plan, end, as_of = experiment.plan, experiment.end, experiment.as_of
    if experiment.standing and row.clears is not None and not experiment.finished:
        return "an earlier call stands"
    if plan and plan.end and as_of and as_of > plan.end and (end is None or end > plan.end):
        return "extended past its plan"
    if not experiment.finished:
        return "running"
    return "finished, but not as planned" if plan and plan.end != end else "finished"


def _threshold(experiment: ExperimentResult, row: Row) -> str:
    if row.threshold is None:
        return numbers.MISSING
    why = [_stage(experiment, row)]
    if experiment.plan and experiment.plan.days_seen:
        why.append("its end was set late")
    counts = {"challenger": len(experiment.units) - 1}
    if row.role == "guardrail":
        counts["guardrail"] = sum(metric.role == "guardrail" for metric in experiment.metrics)
    why += [numbers.count(number, noun) for noun, number in counts.items() if number > 1]
    return f"{numbers.plain(row.threshold)} ({', '.join(why)})"


def bayesian(experiment: ExperimentResult, row: Row, metric: MetricFacts) -> list[Fact]:
    """Return the Bayesian results as (name, value) pairs, leaving out those that were not computed."""
    facts = [
        ("Headline Bayes factor", _headline_factor(row)),
        ("Threshold for a call", _threshold(experiment, row)),
        ("Chance to be better", numbers.chance(row.chance_better)),
        ("Prior odds of better", numbers.odds(row.prior_odds)),
        ("Posterior odds of better", numbers.odds(row.posterior_odds)),
        ("Direction Bayes factor", _direction_factor(row)),
    ]
    if row.chance_better is not None and row.direction_bayes_factor is None:
        why = "the prior is improper" if row.prior_odds is None else "there are no hits"
        facts[-1] = ("Direction Bayes factor", f"undefined: {why}")
    if experiment.break_even and row.role == "primary":
        factor = _factor(row.break_even_bayes_factor, row.break_even_label, "beating it", "falling short")
        facts += [
            ("Chance to beat break-even", numbers.chance(row.chance_above_break_even)),
            ("Prior odds of beating it", numbers.odds(row.break_even_prior_odds)),
            ("Posterior odds of beating it", numbers.odds(row.break_even_posterior_odds)),
            ("Break-even Bayes factor", factor),
        ]
    several = len(experiment.units) > 2
    if several:
        facts.append(("Chance to be best of all", numbers.chance(row.chance_best)))
    if experiment.verdict:
        chosen = "against the control" if several else "if chosen"
        facts.append((f"Expected loss {chosen}", numbers.loss(row.expected_loss, metric)))
    return [fact for fact in facts if fact[1] != numbers.MISSING]


def classical(experiment: ExperimentResult, row: Row) -> list[Fact]:
    """Return each classical test that was run, with its statistic, as (name, value) pairs."""
    facts = []
    if row.p_chi2 is not None:
        facts.append((TESTS["chi_squared"], f"χ² = {numbers.plain(row.chi2)}, {numbers.p_equals(row.p_chi2)}"))
    if row.p_yates is not None:
        facts.append(("With Yates’s correction", numbers.p_equals(row.p_yates)))
    if row.p_fisher is not None:
        facts.append((TESTS["fisher"], numbers.p_equals(row.p_fisher)))
    if row.test is None or row.p_value is None:
        return facts
    if facts and row.test in ("fisher", "chi_squared"):
        thin = ": an expected count is under 5" if row.test == "fisher" and row.expected else ""
        facts.append(("Test used", {"fisher": "Fisher’s", "chi_squared": "Pearson’s"}[row.test] + thin))
    else:
        parts = [numbers.p_equals(row.p_value)]
        if row.statistic is not None and row.test != "binomial":
            parts.insert(0, f"{'z' if row.test == 'z' else 't'} = {numbers.plain(row.statistic)}")
        # An adjusted rate shows the tests of its unadjusted counts above, and then this test, which is the one used.
        facts.append((TESTS[row.test] + (", adjusted" if facts else ""), ", ".join(parts)))
        if row.degrees_of_freedom is not None:
            facts.append(("Degrees of freedom", numbers.plain(row.degrees_of_freedom)))
    if row.p_adjusted is not None and sum(other.segment is None for other in experiment.results) > 1:
        facts.append(("With Holm’s correction", numbers.p_equals(row.p_adjusted)))
    return facts


def _priors_disagree(row: Row) -> str | None:
    """Explain the two Bayes factors if only one of them is conclusive, or if they take different sides."""
    if row.bayes_factor is None or row.direction_bayes_factor is None:
        return None
    headline, direction = numbers.bayes_factor(row.bayes_factor), numbers.bayes_factor(row.direction_bayes_factor)
    opening = "The two Bayes factors disagree because their priors do."
    if row.direction_label in ("strong", "decisive") and (row.label == "indecisive" or row.favours == "no_difference"):
        return (
            f"{opening} The direction factor ({direction}) takes a difference for granted, and asks only which way it "
            f"goes. The headline factor ({headline}) allows that there may be none, and expects any lift to be of a "
            "size that experiments commonly have, so it takes more data to convince. The verdict rests on it."
        )
    takes_other_side = (row.direction_bayes_factor > 1) != (row.favours == "better")
    if reached_threshold(row) and (row.direction_label == "indecisive" or takes_other_side):
        return (
            f"{opening} The direction factor ({direction}) rests on the prior for each variant’s value, which here "
            f"outweighs the data. The headline factor ({headline}) does not use that prior, and it decides."
        )
    return None


def reconcile(experiment: ExperimentResult, row: Row, variant: str, control: str) -> list[str]:
    """Return sentences that explain, from this row's numbers, why the methods seem to disagree."""
    p, chance, factor, threshold = row.p_value, row.chance_better, row.bayes_factor, row.threshold
    said = [priors] if (priors := _priors_disagree(row)) else []
    if p is None or chance is None:
        return said
    if p >= SIGNIFICANT and not reached_threshold(row) and max(chance, 1 - chance) >= _PROBABLE:
        side = "better" if chance > 0.5 else "worse"
        said.append(
            f"{variant} is probably {side} than {control} (a chance of {numbers.chance(max(chance, 1 - chance))}), "
            f"yet the test is not significant ({numbers.p_equals(p)}). These answer different questions. The chance "
            "takes a difference for granted and asks which way it goes. The test asks how often no difference at all "
            f"would give a gap this large, either way, and the answer is {numbers.chance(p)} of the time. "
            f"So it is probably {side}, and not proven."
        )
    if p < SIGNIFICANT and not reached_threshold(row) and factor is not None and threshold is not None:
        weight = (
            f"the data is {numbers.bayes_factor(factor)} times as likely with a real difference as with none"
            if factor > 1
            else "the data is no likelier with a real difference than with none"
        )
        said.append(
            f"The test is significant ({numbers.p_equals(p)}), yet the evidence is short of a call: {weight}, and a "
            f"call needs a factor of {numbers.plain(threshold)}. A gap can be rare when there is no difference, and "
            "yet not much commoner when there is one."
            + (
                " And read again and again, a p-value dips under 0.05 by luck far more often than one time in 20."
                if not experiment.finished
                else ""
            )
        )
    if reached_threshold(row) and max(p, row.p_adjusted or 0) >= SIGNIFICANT:
        why = (
            f"after Holm’s correction ({numbers.p_equals(row.p_adjusted)}). That correction counts every metric and "
            "challenger alike, while the verdict rests on metrics that were named in advance"
            if p < SIGNIFICANT
            else f"({numbers.p_equals(p)}). With so few units, the test is the more careful of the two"
        )
        said.append(f"There is {verdicts.evidence(row)}, yet the test is not significant {why}.")
    return said
