"""The section that defines each metric in words, and states the priors."""

from collections.abc import Sequence

from pipeline.model.kinds import KINDS
from pipeline.model.results import Distribution, ExperimentResult, MetricFacts
from pipeline.report.blocks import Block, Facts, Heading, PageSection
from pipeline.report.wording import findings
from pipeline.text import numbers


def section(experiment: ExperimentResult) -> PageSection:
    blocks: list[Block] = []
    if experiment.shape != "typed" and experiment.metrics:
        defined = [(metric.title, _metric(metric, experiment.shape)) for metric in experiment.metrics]
        blocks += [Heading("Metrics"), Facts(defined, prose=True)]
    if experiment.results:
        posteriors = {
            row.metric: row.posterior or row.control_posterior for row in experiment.results if not row.segment
        }
        priors = [
            (metric.title, _prior(metric.prior))
            for metric in experiment.metrics
            if metric.prior or posteriors.get(metric.name)
        ]
        if experiment.verdict and experiment.lift_prior:
            priors.append(("Headline Bayes factor", _headline_prior(experiment.lift_prior)))
        blocks += [Heading("Priors"), Facts(priors, prose=True)]
    return PageSection("definitions", "Definitions", blocks, folded=True)


def _metric(facts: MetricFacts, shape: str) -> str:
    return f"{_measure(facts, shape)} {facts.better.capitalize()} is better."


def _measure(facts: MetricFacts, shape: str) -> str:
    if facts.parts:
        parts = " ".join(f"{part.title}: {_lower(_measure(part, shape))}" for part in facts.parts)
        said = f"{_kind(facts, shape)}. {parts}"
    else:
        said = f"{_kind(facts, shape)}{_window(facts) if shape == 'events' else ''}."
    if facts.cap is not None or facts.cap_percentile is not None:
        limit = "a cap" if facts.cap is None else numbers.value(facts.cap, facts)
        said += f" No unit counts for more than {limit}"
        if not KINDS[facts.kind].is_whole:
            said += " above or below 0"
        if facts.cap_percentile is not None:
            said += f", which {numbers.percent(facts.cap_percentile)} of non-zero values stay within"
        said += "."
    if facts.adjusted_for_past:
        said += " It is adjusted for each unit’s own last 28 and 91 days before entry (regression adjustment)."
    elif facts.lookback:
        said += f" It is adjusted for each unit’s own {numbers.duration(facts.lookback)} before entry (CUPED)."
    return said


def _lower(sentence: str) -> str:
    return sentence[:1].lower() + sentence[1:]


def _kind(facts: MetricFacts, shape: str) -> str:
    rows = findings.rows_in(facts.source, facts.where)
    if shape == "counts" and not facts.parts:
        return f"The total of “{facts.value}” {rows}, over the number of units"
    return KINDS[facts.kind].description.format(
        rows=rows,
        value=facts.value,
        steps=", then ".join(f"“{step}”" for step in facts.steps),
        q=numbers.percent(facts.q),
        **{key: part.title for key, part in zip(("numerator", "denominator"), facts.parts, strict=False)},
    )


def _window(facts: MetricFacts) -> str:
    if facts.window is None:
        return ", from entry until the experiment ends"
    if facts.after:
        return (
            f", from {numbers.duration(facts.after)} until {numbers.duration(facts.after + facts.window)} after entry"
        )
    return f", within {numbers.duration(facts.window)} of entry"


def _prior(distribution: Distribution | None) -> str:
    if distribution is None:
        return "Flat, with a normal posterior."
    values = [numbers.plain(each, 4) for each in distribution.parameters]
    if distribution.family == "normal_gamma":
        named = numbers.listing(f"{name} = {each}" for name, each in zip("mpab", values, strict=True))
        return f"Normal-Gamma for each variant, with {named}."
    flat = ": all rates are equally likely" if distribution.parameters == (1, 1) else ""
    return f"{distribution.family.capitalize()}({', '.join(values)}) for each variant{flat}."


def _headline_prior(mixture: Sequence[tuple[float, float]]) -> str:
    sizes = numbers.listing(numbers.percent(scale) for scale, _ in mixture)
    weights = numbers.listing(numbers.plain(weight) for _, weight in mixture)
    return f"No difference, against half-normal priors on the size of the lift with scales {sizes}, weighted {weights}."
