"""Checks that units were assigned at random, as planned, and once."""

from collections import Counter
from typing import Literal

import numpy as np

from pipeline.analysis.health.context import CheckContext
from pipeline.analysis.health.gaps import counted_days
from pipeline.analysis.health.short_days import UNLIKELY, live_span, shortfall
from pipeline.analysis.health.wording import about_rows, passed
from pipeline.model.aggregates import Floats
from pipeline.model.results import Check
from pipeline.stats import split
from pipeline.stats.arrays import plain
from pipeline.text import numbers

_WARN = 0.001
"""The p-values at which a sample ratio mismatch warns and fails. They are low because it is tested every night."""
_FAIL = 0.0001
_MOST_NAMED = 3
_VERY_MANY = 20
"""A linked id is suspect when it has this many times the units of the average other id."""
_MANY_MIXED, _FEWEST_MIXED = 0.1, 10


def sample_ratio(context: CheckContext) -> Check:
    aggregates, titles = context.aggregates, context.titles
    entered, weights = aggregates.entered_by_phase, aggregates.weights
    if len(entered) == 1:
        # Without a `split`, only the data names the challengers. One that got no traffic is still an empty arm.
        entered, weights = np.vstack([entered, 0 * entered]), np.full((2, 1), 0.5)
        titles = [*titles, "the challenger"]
    p_value = plain(split.sample_ratio(entered, weights).p_value)
    if p_value is None or p_value >= _WARN:
        message = "The variants’ sizes fit the planned split." if context.units else "No unit has entered yet."
        return passed("sample_ratio", message, p_value)

    expected = entered.sum(0) * weights
    misfit = (entered - expected) ** 2 / np.maximum(expected, 1e-9)
    phase = int(misfit.sum(0).argmax())
    variant = int(np.where(expected > 0, entered / np.maximum(expected, 1e-9), np.inf)[:, phase].argmin())
    planned = np.broadcast_to(weights, entered.shape)[variant, phase]
    seen, promised = _apart(entered[variant, phase] / entered[:, phase].sum(), planned)
    has_phases, first_day = (
        len(set(aggregates.phase_of_day)) > 1,
        aggregates.days[(aggregates.phase_of_day == phase).argmax()],
    )
    when = f" in the phase from {numbers.day(first_day)}" if has_phases else ""
    message = (
        f"The split is off{when}: {titles[variant]} has {seen} of the units "
        f"({numbers.count(entered[variant, phase])} of {numbers.count(entered[:, phase].sum())}), "
        f"where {promised} was planned. "
    )
    message += (
        "Chance does not explain that, so the groups may differ in who is in them, and no comparison can be trusted. "
        if p_value < _FAIL
        else "Chance rarely does that. If units are being lost, the result is biased. "
    )
    message += "Look for units lost in assignment or logging, or set “split” to the weights that were really used."
    summary = f"{context.result.unit_name} were not split between the versions as planned"
    status: Literal["warn", "fail"] = "fail" if p_value < _FAIL else "warn"
    return Check(check="sample_ratio", status=status, p_value=p_value, message=message, summary=summary)


def _apart(seen: float, planned: float) -> tuple[str, str]:
    """Format two shares with enough digits to tell them apart, since millions of units can show a very small gap."""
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
        return passed("split_changed", "The split is steady from day to day.", p_value)
    index, before, after = split.sharpest_change(aggregates.entered, aggregates.phase_of_day)
    change: Floats = after - before
    variant = 1 + int(np.abs(change[1:]).argmax())
    day, (was, now) = aggregates.days[index], _apart(before[variant], after[variant])
    message = (
        f"The split changed around {numbers.day(day)}: {context.titles[variant]} had {was} of new units before, and "
        f"{now} from then on. Units who enter on different days behave differently, so that alone can look like an "
        f"effect. If it was planned, list it under “phases” (from = {day}); if not, set “start” to a day after the "
        "last change."
    )
    summary = f"the share of {context.result.unit_name} who got each version changed around {numbers.day(day)}"
    return Check(check="split_changed", status="fail", p_value=p_value, message=message, summary=summary)


def several_variants(context: CheckContext) -> Check | None:
    if context.result.shape == "counts":
        return None
    at_once = context.aggregates.excluded.get("several_variants", 0)
    mixed, everyone = context.aggregates.switched + at_once, context.units + at_once
    if not mixed:
        return passed("several_variants", "No unit saw more than one variant.")
    seen = f"{_part(mixed, everyone)} saw more than one variant"
    if mixed * 100 < everyone:
        return passed("several_variants", f"{seen}, too few to matter.")
    fails = mixed * 10 >= everyone
    harm = "The groups are too mixed to be compared." if fails else "That blurs the difference between the variants."
    message = (
        f"{seen}. {harm} Make sure that assignment sticks to one id, and that “where” picks this experiment alone."
    )
    summary = f"{numbers.share(mixed / everyone)} of {context.result.unit_name} saw more than one version"
    return Check(check="several_variants", status="fail" if fails else "warn", message=message, summary=summary)


def unknown_variant(context: CheckContext) -> Check:
    left_out = context.aggregates.excluded.get("unknown_variant", 0)
    if not left_out:
        return passed("unknown_variant", "Every unit has a known variant.")
    common = Counter(context.aggregates.unknown_variants).most_common(_MOST_NAMED + 1)
    names = [f"“{name}”" if name else "an empty one" for name, _ in common[:_MOST_NAMED]]
    if len(common) > _MOST_NAMED:
        names.append("others")
    which = f" ({numbers.listing(names)})" if names else ""
    message = (
        f"{_part(left_out, context.units + left_out)} had a variant that is not in the split{which}. They are left "
        "out, which biases the result only if they belong to one of the variants. Add a real variant to “split”, or "
        "mend the logging."
    )
    share = numbers.share(left_out / (context.units + left_out))
    summary = f"{share} of {context.result.unit_name} got a version that is not part of the test, and are left out"
    return Check(check="unknown_variant", status="warn", message=message, summary=summary)


def carry_over(context: CheckContext) -> Check | None:
    if context.result.shape != "events" or not context.experiment.start or context.aggregates.days[0] is None:
        return None
    carried = context.aggregates.carried_over
    if carried * 100 < max(context.units, 1):
        return passed("carry_over", "Under 1% of units saw another variant before the start.")
    message = (
        f"{_part(carried, context.units)} saw another variant before the start. What they saw then may still affect "
        "them, and blur or mimic an effect. Check “start”; after a restart, wait for the old effect to fade or use "
        "new units."
    )
    share = numbers.share(carried / context.units)
    summary = f"{share} of {context.result.unit_name} had seen another version before the test began"
    return Check(check="carry_over", status="warn", message=message, summary=summary)


def segment_mix(context: CheckContext) -> Check | None:
    segments = context.aggregates.metrics[context.experiment.primary].segments
    tests = []
    for name, segment in segments.items():
        p_value = plain(split.mix_differs(segment.moments.n).p_value)
        tests += [] if p_value is None else [(p_value, name)]
    if not tests:
        return None
    p_value, name = min(tests)
    if p_value >= UNLIKELY:
        return passed("segment_mix", "The variants have the same mix of each segment.")
    by_phase = segments[name].moments.n
    expected = (by_phase.sum(0) * by_phase.sum(1, keepdims=True) / np.maximum(by_phase.sum((0, 1)), 1)).sum(2)
    units = by_phase.sum(2)
    variant, value = np.unravel_index(((units - expected) / np.sqrt(expected + 1)).argmin(), units.shape)
    message = (
        f"The variants differ in their mix of {name}: {context.titles[variant]} has "
        f"{numbers.count(units[variant, value], 'unit')} where it is “{segments[name].values[value]}”, and an even mix "
        f"would give {numbers.count(expected[variant, value])}. Different people behave differently, so that alone can "
        "look like an effect. Look for units lost in assignment or logging there. If a variant can change that column, "
        "take it out of “segments”."
    )
    summary = f"the versions reached different kinds of {context.result.unit_name}, going by {name}"
    return Check(check="segment_mix", status="fail", p_value=p_value, message=message, summary=summary)


def entry_stopped(context: CheckContext) -> Check | None:
    """Warn when this experiment's exposures stop while their source goes on. Running out of new units is no fault."""
    volumes, timing = context.aggregates.volumes, context.timing
    if not (volumes and volumes.exposures and context.units) or timing.is_cohort or timing.stale[None]:
        return None
    days, source = volumes.days, volumes.sources[context.experiment.source]
    exposures, all_rows = np.array(volumes.exposures, float), np.array(source.rows, float)
    missing = shortfall(days, exposures, [all_rows], counted_days(volumes, source))
    stopped = live_span(days, exposures).stop
    if not missing[stopped:].any():
        return None
    message = (
        f"No unit has entered after {numbers.day(days[stopped - 1])}, though the source “{context.experiment.source}” "
        f"goes on, and {about_rows(missing[stopped:].sum())} were expected. The result is waiting for units that "
        "do not come. Check that the experiment is live, and that its “where” still matches"
    )
    return Check(
        check="entry_stopped",
        status="warn",
        message=message + ("; if it was stopped, set “end” to that day." if context.may_end_sooner else "."),
        summary=f"no new {context.result.unit_name} have joined since {numbers.day(days[stopped - 1])}",
    )


def shared_ids(context: CheckContext) -> Check | None:
    links = context.aggregates.volumes.links if context.aggregates.volumes else {}
    if not links:
        return None
    message = []
    for source, link in links.items():
        others = (link.units - link.most_units) / max(link.ids - 1, 1)
        if link.most_units >= max(_VERY_MANY * max(others, 1), link.units / 100):
            message.append(
                f"In the link “{source}”, one id is joined to {numbers.count(link.most_units, 'unit')}, and all its "
                "events go to the one that entered first. If it is a placeholder, take its rows out of the link."
            )
        mixed = link.ids_in_several_variants
        if mixed >= max(_MANY_MIXED * link.ids, _FEWEST_MIXED):
            message.append(
                f"In the link “{source}”, {numbers.count(mixed, 'id')} ({numbers.share(mixed / link.ids)}) are joined "
                "to units of different variants. That blurs the difference. Assign by that id if you can."
            )
    if not message:
        return passed("shared_ids", "Few linked ids are shared between units.")
    summary = f"many {context.result.unit_name} share an account, so what they did cannot be told apart"
    return Check(check="shared_ids", status="warn", message=" ".join(message), summary=summary)


def _part(units: int, of: int) -> str:
    return f"{numbers.count(units, 'unit')} ({numbers.share(units / of)})"
