"""The days on which a deciding metric is short of rows in all variants, and at which step the rows go missing."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import Literal

import numpy as np

from pipeline.analysis.health.short_days import live_span, runs, shortfall
from pipeline.model.aggregates import Floats
from pipeline.model.volumes import FilterVolume, Grid, SourceVolume, Volumes
from pipeline.stats.arrays import Flags

Cause = Literal["source", "filter", "ids", "values"]
"""The source lacks the rows; the filter stops matching them; they reach no unit; or their values are empty."""

_FEWEST_GONE = 10
_LONGEST_CLOSURE = 2
"""Days without exposures that pass for a closed shop where no other source says whether it was."""


@dataclass(frozen=True)
class Gap:
    cause: Cause
    volume: FilterVolume
    days: list[date]
    missing: float
    """The estimated number that is missing: of units where the cause is `ids`, and otherwise of rows."""
    share: float
    """The missing share of the rows that the metric needs."""


def grid(counts: Grid, like: Grid) -> Floats:
    """Return the counts as an array [variant, place], or zeros where the stored table leaves them out."""
    return np.array(counts, float) if counts else np.zeros(np.shape(like))


def counted_days(volumes: Volumes, counted: SourceVolume | FilterVolume) -> Flags:
    """Mark the days on which the rows of a source, or of one filter, can count for the experiment."""
    days = np.arange(volumes.first_day.toordinal(), volumes.last_day.toordinal() + 1)
    return (days >= counted.counted_from.toordinal()) & (days <= counted.counted_through.toordinal())


def find_gaps(volumes: Volumes, exposures: str, sound: Volumes | None) -> list[Gap]:
    """Find each filter's gaps. `exposures` names a source, and `sound` is from the last night with no failed check."""
    return [gap for volume in volumes.filters if volume.usual for gap in _gaps(volumes, volume, exposures, sound)]


def _gaps(volumes: Volumes, volume: FilterVolume, exposures: str, sound: Volumes | None) -> Iterator[Gap]:
    days, source, tally = volumes.days, volumes.sources[volume.source], volume.by_day
    usual = np.sum(volume.usual, 0)
    needed = counted_days(volumes, volume)
    if not needed.any():
        return
    visits = _reference(volumes, exposures)
    references = [visits, usual] if usual.any() else [visits]
    all_rows, matched = np.array(source.rows, float), np.array(volume.matched, float)
    units, rows, empty = (
        np.sum(counts, 0, float) if counts else np.zeros(len(days)) for counts in (tally.units, tally.rows, tally.empty)
    )
    absent = shortfall(days, all_rows, references, needed)
    absent[_holidays(volumes, volume.source, absent > 0, visits)] = 0
    unmatched = shortfall(days, units, [*references, matched], needed)
    # The ids in the exposures' own source cannot stop matching, so rows that go there have changed.
    has_other_ids = (matched > 0) & (volume.source != exposures)
    missing: dict[Cause, Floats] = {
        "source": absent,
        "filter": shortfall(days, matched, [*references, all_rows], needed),
        "ids": np.maximum(unmatched, _gone_since(sound, volumes, volume, units) * has_other_ids),
        "values": shortfall(days, rows - empty, [rows], needed) if empty.any() else empty,
    }
    # Without a single row of a unit, nothing says which days matter more.
    weight = np.where(needed, np.maximum(usual, units + missing["ids"]) if usual[needed].any() else 1, 0)
    explained = np.zeros(len(days), bool)
    # A source that shrinks once entry ends has lost nothing while the metric still gets its own rows.
    has_its_rows = (units > 0) & (units >= usual / 2)
    for cause, lacking in missing.items():
        is_bad = (lacking > 0) & ~explained
        if cause in ("source", "filter"):
            is_bad &= ~has_its_rows
        # A fault goes on through the days that are too quiet to show it by themselves.
        is_empty = needed & ~explained & ((rows - empty if cause == "values" else units) == 0)
        is_empty &= {"source": all_rows, "filter": matched}.get(cause, np.zeros(len(days))) == 0
        for place in np.flatnonzero(is_empty[1:]) + 1:
            is_bad[place] |= is_bad[place - 1]
        explained |= is_bad
        if is_bad.any():
            lost = (weight if cause == "values" else np.maximum(weight - units, 0))[is_bad].sum()
            bad_days = [days[place] for place in np.flatnonzero(is_bad)]
            yield Gap(cause, volume, bad_days, lacking[is_bad].sum(), lost / weight.sum())


def _reference(volumes: Volumes, source: str) -> Floats:
    """Return a source's daily rows as a reference series for `shortfall`: NaN before its first and after its last."""
    rows = np.array(volumes.sources[source].rows, float)
    span, reference = live_span(volumes.days, rows), np.full(len(rows), np.nan)
    reference[span] = rows[span]
    return reference


def _holidays(volumes: Volumes, source: str, is_short: Flags, visits: Floats) -> list[int]:
    """List the single short days outside the exposures' span on which no other source had its usual rows."""
    if not is_short.any():
        return []
    others = [np.array(each.rows) for name, each in volumes.sources.items() if name != source and any(each.rows)]
    single = [run[0] for run in runs(is_short) if len(run) == 1 and np.isnan(visits[run[0]])]
    return [day for day in single if not any(rows[day] > np.median(rows[rows > 0]) / 2 for rows in others)]


def _gone_since(sound: Volumes | None, volumes: Volumes, volume: FilterVolume, units: Floats) -> Floats:
    """Count by day the units that had a row on the last sound night and have none now, if they are over a fifth.

    A row that no longer matches the filter, such as a refunded order, has changed and has not lost its unit.
    """
    earlier = [each for each in (sound.filters if sound else ()) if each.key == volume.key]
    if not (sound and earlier and earlier[0].by_day.units):
        return np.zeros(len(units))
    by_day = dict(
        zip(sound.days, zip(np.sum(earlier[0].by_day.units, 0), earlier[0].matched, strict=True), strict=True)
    )
    before, matched = np.array([by_day.get(day, (0, 0)) for day in volumes.days], float).T
    before -= np.maximum(matched - volume.matched, 0)
    gone = np.where(units < 0.8 * before, before - units, 0)
    return gone if gone.sum() >= _FEWEST_GONE else np.zeros(len(units))


def exposure_gaps(volumes: Volumes, exposures: str) -> dict[date, float]:
    """Return the missing rows of each day on which the exposures pause, and the other sources do not."""
    if exposures not in volumes.sources:
        return {}
    others = [_reference(volumes, name) for name in volumes.sources if name != exposures]
    days, rows = volumes.days, np.array(volumes.sources[exposures].rows, float)
    needed = counted_days(volumes, volumes.sources[exposures]) & ~np.isnan(_reference(volumes, exposures))
    missing = shortfall(days, rows, others, needed)
    # Entry comes in waves, so only a day with next to no rows is a gap.
    gaps = (run for run in runs(missing > 50 * rows) if others or len(run) > _LONGEST_CLOSURE)
    return {days[place]: float(missing[place]) for run in gaps for place in run}
