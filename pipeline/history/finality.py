"""When a finished or closed result stops being counted, and whether a recount has changed it materially."""

import math
from dataclasses import replace
from datetime import date, timedelta
from operator import attrgetter

from pipeline.history import record
from pipeline.model.changes import Record, Recount
from pipeline.model.results import ExperimentResult
from pipeline.model.volumes import STILL_DAYS

STILL, LONGEST = timedelta(STILL_DAYS), timedelta(days=90)
_TOLERATED = 0.001
"""A figure that has moved by less has stood still. One person's deletion should not start the wait again."""
_MATERIAL = 0.1
"""The change in a closed experiment's worth that is told."""
_DEFINES_A_WORTH = attrgetter("name", "kind", "source", "where", "value", "window", "after", "currency")


def with_stillness(tonight: Record, result: ExperimentResult, earlier: Record, day: date) -> Record:
    """Tonight's record, with the night since which the result has stood still."""
    if not (result.finished or result.decision):
        return tonight
    now, then = _figures(result), earlier.figures
    is_still = now.keys() == then.keys() and all(math.isclose(now[key], then[key], rel_tol=_TOLERATED) for key in now)
    if is_still and earlier.still_since:
        return replace(tonight, still_since=earlier.still_since, figures=then)
    return replace(tonight, still_since=day, figures=now)


def is_final(result: ExperimentResult, day: date) -> bool:
    """It has stood still for a week with sound data, or has been over for so long that it is final anyway."""
    ends = (result.finishes_on if result.finished else None, result.decision.on if result.decision else None)
    over_on = min(filter(None, ends), default=None)
    if over_on is None:
        return False
    still_since = record.of(result).still_since or over_on
    return day >= over_on + LONGEST or (day >= still_since + STILL and not _is_unsettled(result))


def can_be_kept(result: ExperimentResult, day: date) -> bool:
    """Its numbers may stand in where its files have gone: it finished a week ago, with sound data."""
    has_waited = result.finished and result.finishes_on is not None and day >= result.finishes_on + STILL
    return result.final or (has_waited and not _is_unsettled(result))


def new_faults(result: ExperimentResult, reported: ExperimentResult) -> set[str]:
    """The checks that find its rows unsound, and did not when it was reported."""

    def faults(each: ExperimentResult) -> set[str]:
        return {check.check for check in each.health if check.status == "fail" or check.short_metrics}

    # Refunds that come in one variant look like a shift, and are what a recount is for.
    return faults(result) - faults(reported) - {"shifted_rows"}


def waits_for_its_rows(reported: ExperimentResult) -> bool:
    """Its win was held since its rows were changing unevenly, so no recount is believed until they stand still."""
    return any(check.check == "changing_rows" and check.holds_win for check in reported.health)


def has_the_same_worth_metrics(result: ExperimentResult, reported: ExperimentResult) -> bool:
    now, then = ([_DEFINES_A_WORTH(one) for one in each.metrics if one.currency] for each in (result, reported))
    return now == then


def material_change(result: ExperimentResult, reported: ExperimentResult, day: date) -> Recount | None:
    now, then = _worth(result), _worth(reported)
    moved = {name: worth for name, worth in then.items() if abs(now.get(name, 0) - worth) > _MATERIAL * abs(worth)}
    if _call(result) == _call(reported) and not moved:
        return None
    return Recount(on=day, verdict=reported.verdict, winner=reported.winner, per_month=moved)


def _call(result: ExperimentResult) -> tuple[str | None, bool, bool]:
    return result.winner, result.verdict == "keep_control", result.verdict == "invalid"


def _worth(result: ExperimentResult) -> dict[str, float]:
    """By metric in money, that of the variant that was kept, where it is shown to be other than nothing."""
    money = {metric.name for metric in result.metrics if metric.currency}
    return {
        row.metric: row.per_month
        for row in result.results
        if result.decision and row.variant == result.decision.variant and row.metric in money and row.per_month
        if result.winner or (row.per_month_low or 0) * (row.per_month_high or 0) > 0
    }


def _watched(result: ExperimentResult) -> set[str]:
    return {metric.name for metric in result.metrics if metric.role in ("primary", "guardrail") or metric.currency}


def _figures(result: ExperimentResult) -> dict[str, float]:
    figures = {f"units: {variant}": float(units) for variant, units in result.units.items()}
    watched = _watched(result)
    for row in (row for row in result.results if row.segment is None and row.metric in watched):
        figures |= {f"{row.metric}: {row.variant}": row.mean or 0.0, row.metric: row.control_mean or 0.0}
    return figures


def _is_unsettled(result: ExperimentResult) -> bool:
    if result.verdict == "invalid" or result.jumped:
        return True
    checks = {check.check: check for check in result.health if not check.accepted}
    stale = checks.get("stale_source")
    # A finding that names no metric is about the exposures.
    is_stale = stale and stale.status != "ok" and (not stale.short_metrics or _watched(result) & {*stale.short_metrics})
    return bool(is_stale) or "changing_rows" in checks
