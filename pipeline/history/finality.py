"""When a finished or closed result stops being counted, and whether a recount has changed it materially."""

import math
from dataclasses import replace
from datetime import date, timedelta
from operator import attrgetter

from pipeline.history import record
from pipeline.model.records import Record, Recount
from pipeline.model.results import ExperimentResult
from pipeline.model.volumes import STILL_DAYS

STILL, LONGEST = timedelta(STILL_DAYS), timedelta(days=90)
_TOLERATED = 0.001
"""The relative change below which a figure counts as unchanged, so that one deleted user does not restart the wait."""
_MATERIAL = 0.1
"""The relative change in a closed experiment's worth above which readers are told."""
_DEFINES_A_WORTH = attrgetter("name", "kind", "source", "where", "value", "window", "after", "currency")


def with_stillness(tonight: Record, result: ExperimentResult, earlier: Record, day: date) -> Record:
    """Return tonight's record with `still_since`, the night since which the result's figures have not changed."""
    if not (result.finished or result.decision):
        return tonight
    now, then = _figures(result), earlier.figures
    is_still = now.keys() == then.keys() and all(math.isclose(now[key], then[key], rel_tol=_TOLERATED) for key in now)
    if is_still and earlier.still_since:
        return replace(tonight, still_since=earlier.still_since, figures=then)
    return replace(tonight, still_since=day, figures=now)


def is_final(result: ExperimentResult, day: date) -> bool:
    """Return whether the result has been unchanged for a week with sound data, or ended 90 or more days ago."""
    ends = (result.finishes_on if result.finished else None, result.decision.on if result.decision else None)
    over_on = min(filter(None, ends), default=None)
    if over_on is None:
        return False
    still_since = record.of(result).still_since or over_on
    return day >= over_on + LONGEST or (day >= still_since + STILL and not _is_unsettled(result))


def can_be_kept(result: ExperimentResult, day: date) -> bool:
    """Return whether the result may be kept when its data is gone: it is final, or finished soundly a week ago."""
    has_waited = result.finished and result.finishes_on is not None and day >= result.finishes_on + STILL
    return result.final or (has_waited and not _is_unsettled(result))


def new_faults(result: ExperimentResult, reported: ExperimentResult) -> set[str]:
    """Return the names of the checks that find the rows unsound now, and did not when the result was reported."""

    def faults(each: ExperimentResult) -> set[str]:
        return {check.check for check in each.health if check.status == "fail" or check.short_metrics}

    # Refunds that arrive in one variant look like `shifted_rows`, but they are what a recount is for.
    return faults(result) - faults(reported) - {"shifted_rows"}


def waits_for_its_rows(reported: ExperimentResult) -> bool:
    """Return whether `changing_rows` held the reported win, in which case recounts are ignored until one is final."""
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
    """Return the kept variant's monthly worth by money metric. Without a winner, its range must exclude 0."""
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
