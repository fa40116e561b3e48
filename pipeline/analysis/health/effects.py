"""Checks on the effect itself: pre-experiment bias, drift between entry cohorts, a huge lift, an overnight jump."""

from datetime import timedelta

import numpy as np

from pipeline.analysis.decision.rule import Call, Ruling
from pipeline.analysis.health.context import CheckContext
from pipeline.analysis.health.wording import passed
from pipeline.analysis.measurement.covariates import IMBALANCED
from pipeline.model.results import Check, ExperimentResult, Row
from pipeline.stats import variation
from pipeline.text import numbers, verdicts

DRIFTING = 0.001
"""The p-value of `entry_cohorts`. At 0.01, nightly tests would warn one sound experiment in eleven in four weeks."""
_TOO_GOOD = 0.5


def imbalance(context: CheckContext) -> Check | None:
    strongest = context.imbalance
    if strongest is None:
        return None
    metric_title = context.metric(strongest.metric).facts.title
    p_value, variant, difference = strongest.p_value, context.titles[strongest.challenger + 1], strongest.difference
    if p_value >= IMBALANCED:
        return passed("imbalance", "The groups were alike before entry.", p_value)
    message = (
        f"Before entry, {metric_title} was already {'higher' if difference > 0 else 'lower'} in {variant} than in "
        f"{context.titles[0]}, by more than chance explains. That past may hold effects of the variants, so only "
        "a “lookback” with a length is still used. Check that assignment is random, and that exposure is logged before "
        "a variant can act."
    )
    summary = f"the groups already differed in {metric_title} before the test began"
    return Check(check="imbalance", status="warn", p_value=p_value, message=message, summary=summary)


def entry_cohorts(context: CheckContext) -> Check | None:
    """Warn where units that entered early show another effect than those that entered late."""
    running, primary = context.running, context.metrics[0].facts
    if running is None or context.is_invalid:
        return None
    drift = variation.cohort_drift(running.effect)
    tested = np.count_nonzero(~np.isnan(drift.p_value))
    if not tested:
        return None
    challenger = int(np.nanargmin(drift.p_value))
    p_value = min(float(drift.p_value[challenger]) * tested, 1.0)
    if p_value >= DRIFTING:
        return passed("entry_cohorts", "Early and late entrants show the same effect.", p_value)
    looks = [int(drift.cut[challenger]), -1]
    lifts, differences = running.effect.lift[challenger, looks], running.effect.difference[challenger, looks]
    if np.isfinite(lifts).all():
        early, overall = (numbers.lift(float(lift)) for lift in lifts)
    else:
        early, overall = (numbers.value(float(each), primary, change=True, signed=True) for each in differences)
    message = (
        f"The effect of {context.titles[challenger + 1]} on {primary.title} depends on the day of entry: "
        f"{early} among units that entered by {numbers.day(running.totals.days[looks[0]])}, and {overall} among all. "
        "The lasting effect may differ from the one reported. Look for a change in traffic or in the variant, and let "
        "it run longer if you can."
    )
    summary = f"the effect on {primary.title} differs between {context.result.unit_name} who came early and late"
    return Check(check="entry_cohorts", status="warn", p_value=p_value, message=message, summary=summary)


def suspicious_lift(context: CheckContext) -> Check | None:
    return None if context.is_invalid else too_large(context.result, context.ruling)


def too_large(result: ExperimentResult, ruling: Ruling) -> Check | None:
    """Warn of a call that rests on a lift above 50% in the primary (Twyman's law)."""
    if not ruling.called:
        return None
    rows = result.results[: len(ruling.out)]
    deciding = [rows[int(ruling.winner)]] if ruling.call == Call.ship else [row for row in rows if row.clears is False]
    large = [row for row in deciding if abs(row.lift or 0) > _TOO_GOOD]
    if not large:
        return passed("suspicious_lift", "The call rests on no implausibly large lift.")
    row = large[0]
    message = (
        f"{verdicts.variant(result, row.variant)} moves {result.metrics[0].title} by "
        f"{numbers.lift(row.lift, row.lift_low, row.lift_high)}. Real changes are rarely that large, and a fault in "
        "tracking often is. Before acting, check that every variant logs it in the same way."
    )
    summary = f"a change this large in {result.metrics[0].title} is rare, and may be a fault in tracking"
    return Check(check="suspicious_lift", status="warn", message=message, summary=summary)


def _lifts(result: ExperimentResult) -> dict[str, Row]:
    rows = (row for row in result.results if row.role == "primary" and row.segment is None)
    return {row.variant: row for row in rows if row.lift is not None and row.standard_error}


def jump(context: CheckContext) -> Check | None:
    """Hold a win for one night after the lift jumps. By the next, the export is mended or the new lift has stood."""
    result, earlier = context.result, context.earlier.sound or context.earlier.comparable
    if context.is_invalid or earlier is None or earlier.verdict == "invalid" or earlier.decision:
        return None
    now, then = _lifts(result), _lifts(earlier)
    variants = [variant for variant in now if variant in then]
    if not variants:
        return None
    rows = [[night[variant] for night in (then, now)] for variant in variants]
    lifts, errors = (
        np.array([[getattr(row, name) for row in pair] for pair in rows]) for name in ("lift", "standard_error")
    )
    baselines = np.array([[row.control_adjusted_mean or row.control_mean for row in pair] for pair in rows])
    errors = errors / np.abs(baselines)
    # Without a window, the first nights gain units but no precision, and new units still move the lift. So the earlier
    # standard error is taken to be at least what its smaller number of units implies.
    growth = np.array([after.units / before.units for before, after in rows])
    errors[:, 0] = np.maximum(errors[:, 0], errors[:, 1] * np.sqrt(growth))
    p_values = variation.jump(lifts, errors)[:, 0] * len(variants)
    if p_values.min() >= variation.JUMPED:
        return None
    before, after = rows[int(p_values.argmin())]
    message = (
        f"The lift of {verdicts.variant(result, after.variant)} in {result.metrics[0].title} jumped from "
        f"{numbers.lift(before.lift)} on {numbers.day(earlier.as_of)} to {numbers.lift(after.lift)}, far more than "
        "chance explains. One variant’s events may have been late, lost or doubled on one of those nights. Check the "
        "export. A win waits for the next night."
    )
    summary = f"the result for {result.metrics[0].title} jumped overnight, which may be a fault in the data"
    return Check(
        check="jump",
        status="warn",
        p_value=float(p_values.min()),
        message=message,
        summary=summary,
        holds_win=True,
        until=context.tonight + timedelta(1),
    )
