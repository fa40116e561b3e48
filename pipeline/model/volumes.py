"""The table of volumes: how many rows the deciding metrics had. It is stored with each night.

Every `[day]` runs over `Volumes.days`, and is empty for a source without times. A row of counts stands for its units.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import accumulate

Grid = tuple[tuple[int, ...], ...]
"""[variant, place], where a place is a day or a segment's value. Empty where all would be 0."""

STILL_DAYS = 7
"""Rows that have not changed for so many days are taken to have settled."""
_LOST_SHARE = 0.05
_FEWEST_LOST = 3
"""One person's deletion can take a row or two from a quiet day."""
_STRAY_SHARE = 0.05
_FEW_ROWS = 5


@dataclass(frozen=True, kw_only=True)
class Tally:
    """Counts of the units' rows within a metric's window, by variant and by day or segment value.

    One unit's rows are not independent, so the statistical tests use only each unit's first row in a place.
    """

    rows: Grid = ()
    empty: Grid = ()
    """Rows whose value is empty."""
    duplicates: Grid = ()
    """Rows that repeat another's id, time and value."""
    units: Grid = ()
    """Units that have a row."""
    units_empty: Grid = ()
    units_duplicated: Grid = ()
    """Units whose first row is empty, and those whose first row is repeated."""
    amount: tuple[tuple[float, ...], ...] = ()
    """The sum of the values, by day only."""
    typical_amount: float = 0.0
    """The size-weighted mean of one row's value."""


@dataclass(frozen=True, kw_only=True)
class Revisions:
    """How the rows of past days have changed from night to night so far, as late events and refunds change them.

    A change is in rows or, for an amount, in rows of a typical amount. A delay is the days from a row to the night.
    """

    changed_on: date | None = None
    """The latest night that saw a change."""
    change: tuple[tuple[float, ...], ...] = ()
    """[variant, delay] The net change that was seen at this delay."""
    watched: tuple[tuple[float, ...], ...] = ()
    """[variant, delay] The rows on the days that have been observed at this delay, which `change` is relative to."""
    excess: tuple[float, ...] = ()
    variance: tuple[float, ...] = ()
    """[challenger] Its change beyond its share of its own and the control's together, and the null variance of that."""


@dataclass(frozen=True, kw_only=True)
class SegmentTally:
    values: tuple[str, ...]
    tally: Tally


@dataclass(frozen=True, kw_only=True)
class FilterVolume:
    """The rows that one deciding metric reads. A ratio has one for each part, and a funnel for each step."""

    metric: str
    part: str
    """The metric itself, or a ratio's numerator or denominator."""
    step: int = 0
    source: str
    counted_from: date = date.min
    counted_through: date = date.max
    """The days on which its rows can count. Other metrics of its source may have other windows."""
    matched: tuple[int, ...] = ()
    """[day] The source's rows that the filter matches, whoever they belong to."""
    matched_in_all: int = 0
    """The sum of `matched` or, if that is 0, the matching rows in the whole source."""
    by_day: Tally = Tally()
    usual: tuple[tuple[float, ...], ...] = ()
    """[variant, day] The units expected to have a row, given how many had entered and how long ago."""
    total: Tally = Tally()
    """The tally over all units and days, whose grids have one place."""
    by_segment: dict[str, SegmentTally] = field(default_factory=dict)
    revisions: Revisions | None = None

    @property
    def key(self) -> tuple[str, str, int]:
        return self.metric, self.part, self.step


@dataclass(frozen=True, kw_only=True)
class SourceVolume:
    rows: tuple[int, ...]
    """[day] All of the source's rows, unfiltered."""
    counted_from: date
    counted_through: date
    """The days on which its rows can count for the experiment."""
    entered: tuple[int, ...] = ()
    """[day] Only for a link, whose `rows` are then the linked ids of the units that entered on each day."""


@dataclass(frozen=True, kw_only=True)
class LinkVolume:
    """How a link joins an experiment's units to the ids of a deciding metric's source."""

    ids: int
    ids_in_several_variants: int
    units: int
    most_units: int
    """The most units that any one id is linked to."""


@dataclass(frozen=True, kw_only=True)
class Volumes:
    first_day: date
    """Four weeks before the first entry, to give a baseline."""
    last_day: date
    """Tonight, or a week after the last day that counts."""
    sources: dict[str, SourceVolume] = field(default_factory=dict)
    """The experiment's own and its deciding metrics', where they have times."""
    filters: tuple[FilterVolume, ...] = ()
    links: dict[str, LinkVolume] = field(default_factory=dict)
    """By the link's source."""
    linked: dict[str, SourceVolume] = field(default_factory=dict)
    """The same links, by day of entry."""
    for_worth: dict[str, SourceVolume] = field(default_factory=dict)
    """The further sources and links that metrics in money read. A day that has lost rows keeps its earlier count."""
    exposures: tuple[int, ...] = ()
    """[day] The rows that the experiment's `where` matches. Only counted once units have stopped entering."""

    @property
    def days(self) -> list[date]:
        return list(map(date.fromordinal, range(self.first_day.toordinal(), self.last_day.toordinal() + 1)))


@dataclass(frozen=True)
class LostDay:
    source: str
    day: date
    rows_before: int
    rows_now: int


def lost_days(before: Volumes, now: Volumes, *, for_worth: bool = False) -> list[LostDay]:
    """Return the days that an earlier night counted, and that have since lost over 5% of a source's rows.

    Both volumes must come from the same definition. Removing rows that were exported twice does not count as a loss.
    """
    lost = []
    earlier, later = (each.for_worth if for_worth else each.linked | each.sources for each in (before, now))
    for name, source in earlier.items():
        if name not in later:
            continue
        rows_now, entered_now = (
            dict(zip(now.days, each, strict=False)) for each in (later[name].rows, later[name].entered)
        )
        for place, (day, rows) in enumerate(zip(before.days, source.rows, strict=True)):
            if not source.counted_from <= day <= min(source.counted_through, now.last_day):
                continue
            left = rows_now.get(day, 0)
            # Duplicates are counted only among the units' rows, so their share of the source's whole day is a guess.
            tolerance = _LOST_SHARE + min(1.5 * _duplicate_share(before, name, place), 0.7)
            if source.entered and source.entered[place]:
                # Units that have since been excluded take their links with them, and may have had many links each.
                tolerance += 2 * max(1 - entered_now.get(day, 0) / source.entered[place], 0)
            if rows - left > tolerance * rows and rows - left >= _FEWEST_LOST:
                lost.append(LostDay(name, day, rows, left))
    return lost


def _duplicate_share(volumes: Volumes, source: str, place: int) -> float:
    tallies = [each.by_day for each in volumes.filters if each.source == source]
    rows = sum(variant[place] for tally in tallies for variant in tally.rows)
    return sum(variant[place] for tally in tallies for variant in tally.duplicates) / max(rows, 1)


def without_strays(days: Sequence[date], rows: Sequence[int]) -> list[date]:
    """Return the sorted `days` without stray days at either end, which have few `rows` and lie apart from the rest.

    Examples are a row from 1970, a tester's visit before the launch, and one row after an export stopped.
    """
    if not days:
        return []
    numbers = [day.toordinal() for day in days]
    middle = bisect_left(list(accumulate(rows)), sum(rows) / 2)
    last = _last_before_strays(numbers, rows, middle)
    from_end = _last_before_strays([-number for number in reversed(numbers)], rows[::-1], len(days) - 1 - middle)
    return list(days[len(days) - 1 - from_end : last + 1])


def _last_before_strays(days: Sequence[int], rows: Sequence[int], middle: int) -> int:
    """Return the first index from `middle` on after which there are under 5% of the rows that the pace predicts."""
    few, beyond = max(_STRAY_SHARE * sum(rows), 1), sum(rows[middle:])
    for place in range(middle, len(days) - 1):
        beyond -= rows[place]
        if beyond > few:
            continue
        week = bisect_left(days, days[place] - 6)
        pace = min(rows[place], sum(rows[week : place + 1]) / min(7, days[place] - days[0] + 1))
        gap = days[place + 1] - days[place]
        # More than a few rows after a short gap are not strays, but a slow start or a quiet weekend.
        if beyond <= _STRAY_SHARE * pace * gap and (beyond <= _FEW_ROWS or gap > 7):
            return place
    return len(days) - 1
