"""The one plain sentence under a verdict, for a reader on a phone who knows no statistics."""

import math
from collections.abc import Collection, Sequence

from pipeline.analysis.decision import holds
from pipeline.analysis.decision.holds import Hold
from pipeline.model.kinds import KINDS
from pipeline.model.results import ExperimentResult, MetricFacts, Row
from pipeline.stats.quantile import LEAST_ROWS_BEYOND
from pipeline.text import numbers, verdicts

_MOST_NAMED = 3

_UNNAMED_FAULT = "a check found a fault in its data"


def _gain(metric: MetricFacts, row: Row) -> float:
    return (row.difference or 0) * (1 if metric.better == "higher" else -1)


def _proven(row: Row) -> bool:
    """Say whether the row's interval excludes 0."""
    return (row.bayes_factor or 0) >= (row.threshold or 0)


def _size(row: Row, metric: MetricFacts, bar: float = 0) -> str:
    if row.lift is None:
        return numbers.value(abs(row.difference or 0), metric, row.difference_low, row.difference_high, change=True)
    return numbers.lift(row.lift, row.lift_low, row.lift_high, bar=math.copysign(bar, row.lift), signed=False)


def _moves(row: Row, metric: MetricFacts, bar: float = 0) -> str:
    """Describe the effect: "raises Conversion by about 4.2%"."""
    verb = "raises" if (row.difference or 0) > 0 else "lowers"
    if row.control_mean == 0:
        return f"{verb} {metric.title} from 0 to {numbers.value(row.mean, metric, row.mean_low, row.mean_high)}"
    return f"{verb} {metric.title} by {'a tiny' if verdicts.tiny(row) else 'about'} {_size(row, metric, bar)}"


def _interval_end(row: Row, metric: MetricFacts, bar: float | None, *, good: bool) -> str | None:
    """Describe the largest gain or loss in the interval, if it has any: "a fall in Revenue of up to 2.1%"."""
    rising = good == (metric.better == "higher")
    low, high = (row.difference_low, row.difference_high) if row.lift is None else (row.lift_low, row.lift_high)
    end = high if rising else low
    change = f"a {'rise' if rising else 'fall'} in {metric.title}"
    if end is None or (row.lift is not None and end == -1):
        return f"{change} of any size"
    if end <= 0 if rising else end >= 0:
        return None
    if row.lift is None:
        return f"{change} of up to {numbers.value(abs(end), metric, low, high, change=True)}"
    return f"{change} of up to {numbers.lift(end, low, high, bar=math.copysign(bar or 0, end), signed=False)}"


def _bar(experiment: ExperimentResult) -> str:
    size = numbers.percent(abs(experiment.break_even))
    return f"the {size} needed to break even" if experiment.break_even > 0 else f"the {size} loss that is acceptable"


def _proven_gain(experiment: ExperimentResult, variant: str) -> str:
    """Describe what a challenger whose primary is above break-even has shown."""
    metric, row = holds.find(experiment, variant)
    name, break_even = verdicts.variant(experiment, variant), experiment.break_even
    if break_even < 0 and (loss := _interval_end(row, metric, break_even, good=False)):
        return f"{name} may mean {loss} at worst, which is within {_bar(experiment)}"
    return f"{name} {_moves(row, metric, break_even)}" + (
        f", more than {_bar(experiment)}" if break_even > 0 and row.lift is not None else ""
    )


def _guardrails(experiment: ExperimentResult, variant: str) -> list[tuple[MetricFacts, Row]]:
    return [holds.find(experiment, variant, metric.name) for metric in experiment.metrics if metric.role == "guardrail"]


def ship(experiment: ExperimentResult, *, contested: bool) -> str:
    """Give the reason to ship. The win is `contested` if another challenger wins too."""
    winner = experiment.winner or ""
    said = _proven_gain(experiment, winner)
    if contested and experiment.pick and experiment.pick.chance_wrong is not None:
        chance = numbers.chance(1 - experiment.pick.chance_wrong)
        said += f", and its chance of being the best of the {len(experiment.units)} variants is {chance}"
    losses, silent = [], []
    for metric, row in _guardrails(experiment, winner):
        if not (row.mean or row.control_mean or row.standard_error):
            silent.append(metric.title)
        elif loss := _interval_end(row, metric, metric.margin, good=False):
            limit = f" (within its limit of {numbers.percent(metric.margin)})" if metric.margin and row.clears else ""
            losses.append(loss + limit)
    if losses:
        said += f"; {numbers.listing(losses)} {'is' if len(losses) == 1 else 'are'} not ruled out"
    if silent:
        said += f"; {numbers.listing(silent)} had no events to judge by"
    return f"{said}."


def _why_out(experiment: ExperimentResult, variant: str, doubted: Collection[str]) -> str:
    metric, row = holds.find(experiment, variant)
    name, break_even = verdicts.variant(experiment, variant), experiment.break_even
    is_sound = metric.name not in doubted
    if row.clears is False and is_sound:
        if not _proven(row):
            return f"{name} improves {metric.title} by less than {_bar(experiment)}, if at all"
        said = f"{name} {_moves(row, metric, break_even)}"
        if _gain(metric, row) > 0:
            return f"{said}, short of {_bar(experiment)}"
        said += ", where lower is better" if metric.better == "lower" else ""
        return said + (f", beyond {_bar(experiment)}" if break_even < 0 and row.lift is not None else "")
    broken = [
        _moves(harmed, guardrail, guardrail.margin or 0)
        + (f", more than the {numbers.percent(guardrail.margin)} allowed" if guardrail.margin else "")
        for guardrail, harmed in _guardrails(experiment, variant)
        if harmed.clears is False and guardrail.name not in doubted
    ]
    despite = f", despite its gain in {metric.title}" if is_sound and _proven(row) and _gain(metric, row) > 0 else ""
    return f"{name} {', and '.join(broken)}{despite}"


def all_out(experiment: ExperimentResult, names: Sequence[str], doubted: Collection[str] = ()) -> str:
    if len(names) <= _MOST_NAMED:
        return "; ".join(_why_out(experiment, variant, doubted) for variant in names) + "."
    best = max(names, key=lambda name: _gain(*holds.find(experiment, name)))
    return f"{len(names)} new variants are ruled out, even the best of them: {_why_out(experiment, best, doubted)}."


def keep_control(experiment: ExperimentResult) -> str:
    out = [name for name in verdicts.challengers(experiment) if name in experiment.out] or list(experiment.out)
    if not out and experiment.stopped:
        return "Every new variant has been stopped."
    return all_out(experiment, out or verdicts.challengers(experiment))


def _holdout_reason(experiment: ExperimentResult, variant: str) -> str:
    """Give the reason for a holdout, which measures what was shipped already and so speaks of no win."""
    metric, row = holds.find(experiment, variant)
    against, yet = f"Against the {experiment.unit_name} who were held back", holds.yet(experiment)
    if row.bayes_factor is None or row.standard_error == 0:
        return f"There is too little data{yet} to measure what the shipped work does to {metric.title}."
    if _proven(row):
        return f"{against}, the shipped work {_moves(row, metric)}."
    return f"{against}, the shipped work is not{yet} shown to move {metric.title}."


def _final_date(experiment: ExperimentResult) -> str:
    if holds.is_over(experiment) or not experiment.finishes_on:
        return ""
    return f"; the final result is due on {numbers.day_from(experiment.as_of, experiment.finishes_on)}"


def _unproven(experiment: ExperimentResult, variant: str) -> str:
    """Explain why a primary that has a result decides nothing."""
    metric, row = holds.find(experiment, variant)
    name, yet = verdicts.variant(experiment, variant), holds.yet(experiment)
    if row.standard_error == 0:
        if not (row.mean or row.control_mean):
            return (
                f"No {experiment.unit_name} have counted towards {metric.title}{yet}, so nothing is proven either way"
            )
        if row.adjusted_mean is not None:
            return (
                f"The {experiment.unit_name} differ in {metric.title} only as their past or the day they came would "
                "predict, so nothing is proven either way"
            )
        return f"All {experiment.unit_name} have the same {metric.title}, so nothing is proven either way"
    if _proven(row):
        side = "beats" if experiment.break_even > 0 else "is within"
        moves = _moves(row, metric, experiment.break_even)
        return f"{name} {moves}, but it is not{yet} clear that this {side} {_bar(experiment)}"
    if row.label == "indecisive":
        question = f"whether {name} helps or harms {metric.title}"
        if experiment.break_even < 0:
            question = f"whether {name} keeps {metric.title} within {_bar(experiment)}"
        if holds.is_over(experiment):
            return f"The test did not settle {question}: an effect is neither proven nor ruled out"
        return f"It is not yet clear {question}"
    if row.favours == "no_difference":
        gain = _interval_end(row, metric, experiment.break_even, good=experiment.break_even >= 0)
        return f"{name} seems to make little or no difference, but {gain} is not{yet} ruled out"

    needs = [] if experiment.finished or experiment.standing else ["this early"]
    if len(experiment.units) > 2:
        needs.append(f"with {len(experiment.units) - 1} new variants")
    looks = f"{name} looks {row.favours} on {metric.title}, by about {_size(row, metric)}"
    return " ".join(filter(None, (f"{looks}, but", " and ".join(needs), "that could still be luck")))


def undecided(experiment: ExperimentResult, variant: str, held: Sequence[Hold]) -> str:
    """Give the reason for `keep_running` or `inconclusive`, from the holds on the challenger nearest to a win."""
    if not any(experiment.units.values()) or verdicts.state(experiment) == "upcoming":
        return nobody(experiment)
    if experiment.holdout:
        return _holdout_reason(experiment, variant)
    said = _hold_reason(experiment, variant, held)
    # While the rest run on, the thing to do is to stop those that are out, so their reason comes first.
    return f"{all_out(experiment, out)} {said}" if (out := verdicts.to_stop(experiment)) else said


def _hold_reason(experiment: ExperimentResult, variant: str, held: Sequence[Hold]) -> str:
    first = held[0]
    if first.name == "unproven":
        return f"{_unproven(experiment, variant)}{_final_date(experiment)}."
    if first.name == "no_result" and first.metric == experiment.metrics[0].name:
        return holds.sentence(first, experiment)
    # The result's `holds` lists them all. Of the holds with a date, the reason names only the last to end.
    dated = [hold for hold in held if hold.until]
    last = max(dated, key=lambda hold: hold.until or 0, default=None)
    named = [hold for hold in held if hold not in dated or hold is last]
    clauses = [hold.clause for hold in named[:_MOST_NAMED]]
    due = _final_date(experiment) if any(hold.needs_data for hold in named) else ""
    return f"{_proven_gain(experiment, variant)}, but {', and '.join(clauses)}{due}."


def futile(experiment: ExperimentResult, variant: str) -> str:
    """Give the reason to end an experiment early. `variant` is the challenger that is nearest to a win."""
    metric = experiment.metrics[0]
    who = verdicts.variant(experiment, variant)
    goal = f"to beat {_bar(experiment)} in" if experiment.break_even > 0 else "to improve"
    goal = f"to stay within {_bar(experiment)} in" if experiment.break_even < 0 else goal
    best = ", the best of the new variants," if len(verdicts.challengers(experiment)) > 1 else ""
    said = f"{who}{best} is not shown {goal} {metric.title}, and running on is unlikely to change that."
    out = [name for name in experiment.out if name not in experiment.stopped]
    return f"{said} {all_out(experiment, out)}" if out else said


def nobody(experiment: ExperimentResult) -> str:
    """Give the reason where there is nothing to compare."""
    if experiment.start and experiment.as_of and experiment.as_of < experiment.start:
        return f"It starts on {numbers.day_from(experiment.as_of, experiment.start)}."
    who = f"No {experiment.unit_name} have {'seen a new variant' if any(experiment.units.values()) else 'taken part'}"
    return f"{who}{holds.yet(experiment)}, so there is nothing to compare."


def invalid(experiment: ExperimentResult, doubted: Collection[str]) -> str:
    faults = [(check.summary or _UNNAMED_FAULT).rstrip(".") for check in experiment.health if check.status == "fail"]
    untrusted = f"cannot be trusted: {'; '.join(list(dict.fromkeys(faults))[:_MOST_NAMED])}."
    if out := verdicts.to_stop(experiment):
        return f"{all_out(experiment, out, doubted)} The rest of the result {untrusted}"
    return f"The result {untrusted}"


def against(experiment: ExperimentResult) -> str:
    """Give the reason for a comparison of one group with a fixed value."""
    row, metric = experiment.results[0], experiment.metrics[0]
    if row.chance_better is None:
        return row.missing or ""
    side, mark = "above" if metric.better == "higher" else "below", numbers.setting(experiment.against or 0, metric)
    chance = numbers.chance(row.chance_better)
    return f"The chance that the true {metric.name} of {row.variant} is {side} {mark} is {chance}."


def missing(row: Row, metric: MetricFacts, *, alone: bool = False) -> str | None:
    """Explain why a row lacks numbers. A row that stands `alone` has no control."""
    sides = [("The challenger" if not alone else "The group", row.units, row.mean)]
    sides += [("The control", row.control_units, row.control_mean)] if not alone else []
    windowed = any(part.window for part in (metric, *metric.parts))
    for lacks, what in (
        (lambda units, _: units == 0, "no units whose window has closed" if windowed else "no units"),
        (lambda _, mean: mean is None, KINDS[metric.kind].undefined),
        (lambda units, _: units == 1, "only one unit, which shows nothing of how units vary"),
    ):
        if who := [name for name, units, mean in sides if lacks(units, mean)]:
            return f"{who[0]} has {what}." if len(who) == 1 else f"Both variants have {what}."
    if metric.q and row.bayes_factor is None:
        rows = numbers.count(math.ceil(round(LEAST_ROWS_BEYOND / min(metric.q, 1 - metric.q), 6)), "row")
        return f"This quantile needs {rows} in each variant, from more than one unit and within one phase."
    if not alone and row.bayes_factor is None:
        return (
            "Too few units of the two variants can be compared: each needs two with data, in a phase that both share."
        )
    if row.standard_error == 0:
        if not (row.mean or row.control_mean):
            return "No unit has an event, so there is no lift and no interval."
        if row.adjusted_mean is not None:
            return "Once the values are adjusted, nothing is left that varies, so there is no interval."
        return "Nothing varies between the units, so there is no interval."
    if alone and row.p_value is None:
        return "Nothing varies between the units, so there is no test."
    if row.chance_better is None:
        return "The prior is improper and the data does not make up for it, so there is no posterior."
    if not alone and row.lift is None:
        return "The control’s mean is 0, so there is no lift, and the difference is judged instead."
    if row.p_value is None:
        return "Nothing varies within a variant, so there is no classical test."
    return None
