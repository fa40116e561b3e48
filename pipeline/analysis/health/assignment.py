"""Checks that units were assigned at random, as planned, and once."""

from collections import Counter

import numpy as np

from pipeline.analysis.health.context import CheckContext
from pipeline.model.aggregates import Floats
from pipeline.model.results import Check
from pipeline.stats import split
from pipeline.stats.arrays import plain
from pipeline.text import numbers

_WARN = 0.001
_FAIL = 0.0001
_MOST_NAMED = 3


def sample_ratio(context: CheckContext) -> Check:
    aggregates, titles = context.aggregates, context.titles
    phases = aggregates.phase_of_day[:, None] == np.arange(aggregates.weights.shape[1])
    entered, weights = aggregates.entered @ phases.astype(float), aggregates.weights
    if len(entered) == 1:
        # Without a `split`, only the data names the challengers. One that got no traffic is still an empty arm.
        entered, weights = np.vstack([entered, 0 * entered]), np.full((2, 1), 0.5)
        titles = [*titles, "the challenger"]
    p_value = plain(split.sample_ratio(entered, weights).p_value)
    if p_value is None or p_value >= _WARN:
        said = "The variants’ sizes fit the planned split." if context.units else "No unit has entered yet."
        return Check(check="sample_ratio", status="ok", p_value=p_value, message=said)

    expected = entered.sum(0) * weights
    misfit = (entered - expected) ** 2 / np.maximum(expected, 1e-9)
    phase = int(misfit.sum(0).argmax())
    variant = int((entered[:, phase] / np.maximum(expected[:, phase], 1e-9) + (expected[:, phase] == 0)).argmin())
    planned = np.broadcast_to(weights, entered.shape)[variant, phase]
    seen, promised = _apart(entered[variant, phase] / entered[:, phase].sum(), planned)
    when = (
        f" in the phase from {numbers.day(aggregates.days[phases[:, phase].argmax()])}"
        if (phases.any(0).sum() > 1)
        else ""
    )
    said = (
        f"The split is off{when}: {titles[variant]} has {seen} of the units "
        f"({numbers.count(entered[variant, phase])} of {numbers.count(entered[:, phase].sum())}), "
        f"where {promised} was planned. "
    )
    said += (
        "Chance does not explain that, so the groups may differ in who is in them, and no comparison can be trusted. "
        if p_value < _FAIL
        else "Chance rarely does that. If units are being lost, the result is biased. "
    )
    said += "Look for units lost in assignment or logging, or set “split” to the weights that were really used."
    return Check(check="sample_ratio", status="fail" if p_value < _FAIL else "warn", p_value=p_value, message=said)


def _apart(seen: float, planned: float) -> tuple[str, str]:
    """Two shares, with enough digits to tell them apart: millions of units show a very small gap."""
    for decimals in range(1, 6):
        if round(seen * 100, decimals) != round(planned * 100, decimals):
            break
    return numbers.percent(round(seen, decimals + 2)), numbers.percent(round(planned, decimals + 2))


def split_changed(context: CheckContext) -> Check | None:
    aggregates = context.aggregates
    if aggregates.days[0] is None:
        return None
    p_value = plain(split.split_changed(aggregates.entered, aggregates.phase_of_day).p_value)
    if p_value is None or p_value >= _FAIL:
        return Check(
            check="split_changed", status="ok", p_value=p_value, message="The split is steady from day to day."
        )
    index, before, after = split.sharpest_change(aggregates.entered, aggregates.phase_of_day)
    change: Floats = after - before
    variant = 1 + int(np.abs(change[1:]).argmax())
    day, (was, now) = aggregates.days[index], _apart(before[variant], after[variant])
    said = (
        f"The split changed around {numbers.day(day)}: {context.titles[variant]} had {was} of new units before, and "
        f"{now} from then on. Units who enter on different days behave differently, so that alone can look like an "
        f"effect. If it was planned, list it under “phases” (from = {day}); if not, set “start” to a day after the "
        "last change."
    )
    return Check(check="split_changed", status="fail", p_value=p_value, message=said)


def several_variants(context: CheckContext) -> Check | None:
    if context.result.shape == "counts":
        return None
    at_once = context.aggregates.excluded.get("several_variants", 0)
    mixed, everyone = context.aggregates.switched + at_once, context.units + at_once
    if not mixed:
        return Check(check="several_variants", status="ok", message="No unit saw more than one variant.")
    seen = f"{_part(mixed, everyone)} saw more than one variant"
    if mixed * 100 < everyone:
        return Check(check="several_variants", status="ok", message=f"{seen}, too few to matter.")
    fails = mixed * 10 >= everyone
    harm = "The groups are too mixed to be compared." if fails else "That blurs the difference between the variants."
    said = f"{seen}. {harm} Make sure that assignment sticks to one id, and that “where” picks this experiment alone."
    return Check(check="several_variants", status="fail" if fails else "warn", message=said)


def unknown_variant(context: CheckContext) -> Check:
    left_out = context.aggregates.excluded.get("unknown_variant", 0)
    if not left_out:
        return Check(check="unknown_variant", status="ok", message="Every unit has a known variant.")
    common = Counter(context.aggregates.unknown_variants).most_common(_MOST_NAMED + 1)
    names = [f"“{name}”" if name else "an empty one" for name, _ in common[:_MOST_NAMED]]
    if len(common) > _MOST_NAMED:
        names.append("others")
    which = f" ({numbers.listing(names)})" if names else ""
    said = (
        f"{_part(left_out, context.units + left_out)} had a variant that is not in the split{which}. They are left "
        "out, which biases the result only if they belong to one of the variants. Add a real variant to “split”, or "
        "mend the logging."
    )
    return Check(check="unknown_variant", status="warn", message=said)


def carry_over(context: CheckContext) -> Check | None:
    if context.result.shape != "events" or not context.experiment.start or context.aggregates.days[0] is None:
        return None
    carried = context.aggregates.carried_over
    if carried * 100 < max(context.units, 1):
        return Check(check="carry_over", status="ok", message="Under 1% of units saw another variant before the start.")
    said = (
        f"{_part(carried, context.units)} saw another variant before the start. What they saw then may still affect "
        "them, and blur or mimic an effect. Check “start”; after a restart, wait for the old effect to fade or use "
        "new units."
    )
    return Check(check="carry_over", status="warn", message=said)


def _part(units: int, of: int) -> str:
    return f"{numbers.count(units, 'unit')} ({numbers.share(units / of)})"
