"""Rows of past days that change or go between nights, as with late events and refunds: their record and checks."""

from dataclasses import replace
from datetime import date

import numpy as np

from pipeline.model.aggregates import Floats
from pipeline.model.results import ExperimentResult
from pipeline.model.volumes import FilterVolume, Revisions, Volumes, lost_days
from pipeline.stats.arrays import finite_or, quiet

LONGEST_DELAY = 90
_ROUNDING = 0.01
"""A change of under this part of one row is rounding error."""


def with_revisions(volumes: Volumes, tonight: date, earlier: ExperimentResult | None) -> Volumes:
    """Add to each filter's record of revisions what has changed since an earlier result of the same definition."""
    if not (earlier and earlier.volumes and earlier.as_of):
        return volumes
    before = earlier.volumes
    # A final result was counted earlier than its `as_of` says, and a closed one later.
    counted_on = min(earlier.as_of, (earlier.record and earlier.record.counted_on) or earlier.as_of)
    old = {each.key: each for each in before.filters}
    filters = tuple(
        replace(each, revisions=_revised(before, old[each.key], counted_on, volumes, each, tonight))
        if each.key in old and each.by_day.rows and len(each.by_day.rows) == len(old[each.key].by_day.rows)
        else each
        for each in volumes.filters
    )
    return replace(volumes, filters=filters)


def sizes(volume: FilterVolume, typical_amount: float) -> Floats:
    """Return a filter's rows [variant, day] or, given a typical amount, its amounts in rows of that size."""
    if typical_amount and volume.by_day.amount:
        return np.asarray(np.divide(volume.by_day.amount, typical_amount))
    return np.array(volume.by_day.rows, float)


@quiet
def _revised(
    before: Volumes, old: FilterVolume, counted_on: date, now: Volumes, new: FilterVolume, tonight: date
) -> Revisions | None:
    first = max(before.first_day, now.first_day).toordinal()
    days = np.arange(first, min(before.last_day, now.last_day, old.counted_through, counted_on).toordinal() + 1)
    then, at = days - before.first_day.toordinal(), days - now.first_day.toordinal()
    typical = new.by_day.typical_amount if old.by_day.amount else 0
    had, has = sizes(old, typical)[:, then], sizes(new, typical)[:, at]
    change = np.where(np.abs(has - had) > _ROUNDING, has - had, 0)
    known = old.revisions or Revisions()
    if not (change.any() or old.revisions):
        return None
    delays = np.minimum(tonight.toordinal() - days, LONGEST_DELAY)
    by_delay = np.zeros((2, len(has), max(delays.max(initial=0) + 1, *map(len, known.change), 0)))
    for total, so_far, added in zip(by_delay, (known.change, known.watched), (change, np.abs(has)), strict=True):
        total[:, : len(so_far[0]) if so_far else 0] = so_far or 0
        np.add.at(total.T, delays, added.T)

    # One unit's rows change together. Many rows that go with few units are one piece of evidence, such as a robot.
    units_gone = np.array(old.by_day.units)[:, then] - np.array(new.by_day.units)[:, at]
    together = np.sum(new.total.rows) / max(np.sum(new.total.units), 1)
    variances = np.abs(change) * np.where(units_gone > 0, np.maximum(-change / units_gone, together), together)
    rows = np.maximum(np.abs(had), np.abs(has))
    share = finite_or(rows[1:] / (rows[:1] + rows[1:]), 0)
    excess = (change[1:] - share * (change[:1] + change[1:])).sum(1)
    variance = (share * (1 - share) * (variances[:1] + variances[1:])).sum(1)
    changes, watched = (tuple(map(tuple, each.round(1).tolist())) for each in by_delay)
    return Revisions(
        changed_on=tonight if change.any() else known.changed_on,
        change=changes,
        watched=watched,
        excess=tuple((excess + (known.excess or 0)).round(2).tolist()),
        variance=tuple((variance + (known.variance or 0)).round(2).tolist()),
    )


def with_lost_rows_remembered(volumes: Volumes, before: Volumes | None) -> Volumes:
    """Keep the earlier count of each day on which a source of the worth lost rows, for later nights to see."""
    for_worth = dict(volumes.for_worth)
    for lost in lost_days(before, volumes, for_worth=True) if before else ():
        rows = list(for_worth[lost.source].rows)
        rows[max((lost.day - volumes.first_day).days, 0)] = lost.rows_before
        for_worth[lost.source] = replace(for_worth[lost.source], rows=tuple(rows))
    return replace(volumes, for_worth=for_worth)
