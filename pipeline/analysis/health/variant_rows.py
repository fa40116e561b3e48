"""Checks that every variant's rows are logged alike: none lost, emptied or doubled in one of them.

Each tests the whole experiment, every run of days and every segment value, and counts units and not rows.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date

import numpy as np

from pipeline.analysis.decision.rule import Call
from pipeline.analysis.health.context import CheckContext
from pipeline.analysis.health.gaps import grid
from pipeline.analysis.health.short_days import SHORT, UNLIKELY
from pipeline.analysis.health.wording import about_rows, on_days, passed, sentences
from pipeline.model.aggregates import Floats
from pipeline.model.filters import are_disjoint
from pipeline.model.kinds import KINDS
from pipeline.model.results import Check
from pipeline.model.volumes import FilterVolume, Grid, Tally
from pipeline.stats.arrays import Flags, finite_or, quiet
from pipeline.stats.classical import chance_of_so_few
from pipeline.text import numbers

_COMMONER = 2
"""How many times commoner empty or repeated rows must be in one variant. A real effect seldom does as much."""
_COMMONER_BY_DATE = 3
"""The same factor for rows without a time of day, where two events of one day look like copies."""


@dataclass(frozen=True)
class ArmFault:
    """A fault in one variant's rows of one filter: on some days, in a segment value, or throughout."""

    volume: FilterVolume
    arm: int
    other: int
    p_value: float
    seen: float
    expected: float
    """The row count that the other variant's rate predicts, where `seen` is the observed one."""
    days: tuple[date, ...] = ()
    segment: tuple[str, str] | None = None

    @property
    def place(self) -> str:
        if self.segment:
            return f" where {self.segment[0]} is “{self.segment[1]}”"
        return f" {on_days(self.days)}" if self.days else ""


def lost_rows(context: CheckContext) -> Check | None:
    def seen(fault: ArmFault) -> str:
        return (
            f"{context.titles[fault.arm]} has {numbers.count(fault.seen, 'row')} of "
            f"{context.title(fault.volume.metric)}{fault.place}, and {about_rows(fault.expected)} would match "
            f"{context.titles[fault.other]}."
        )

    return _check(
        context,
        "lost_rows",
        _lost,
        seen,
        adds_rows=False,
        if_sound="No variant lacks rows on a day or in a segment.",
        summary="part of the data on {metric} is missing for {variant}",
        mend="Look for an app, a page or an export that does not log them.",
    )


def empty_values(context: CheckContext) -> Check | None:
    def find(context: CheckContext, volume: FilterVolume, arm: int, other: int) -> Iterator[ArmFault]:
        return _commoner(context, volume, arm, other, lambda tally: (tally.empty, tally.units_empty), _COMMONER)

    def seen(fault: ArmFault) -> str:
        return (
            f"The value of {context.title(fault.volume.metric)} is empty in {numbers.count(fault.seen, 'row')} of "
            f"{context.titles[fault.arm]}{fault.place}, and would be in {numbers.count(fault.expected)} at the rate "
            f"of {context.titles[fault.other]}."
        )

    if not any(context.config.metrics[volume.part].value for volume in context.filters):
        return None
    return _check(
        context,
        "empty_values",
        find,
        seen,
        adds_rows=False,
        if_sound="Empty values are no commoner in one variant.",
        summary="many values of {metric} are blank for {variant}",
        mend="Find where that variant drops the value.",
    )


def duplicate_rows(context: CheckContext) -> Check | None:
    def find(context: CheckContext, volume: FilterVolume, arm: int, other: int) -> Iterator[ArmFault]:
        has_clock = volume.matched and not context.aggregates.sources[volume.source].dated
        factor = _COMMONER if has_clock else _COMMONER_BY_DATE
        return _commoner(context, volume, arm, other, lambda tally: (tally.duplicates, tally.units_duplicated), factor)

    def seen(fault: ArmFault) -> str:
        return (
            f"{context.titles[fault.arm]} has {numbers.count(fault.seen, 'row')} of "
            f"{context.title(fault.volume.metric)} that repeat another exactly{fault.place}, and would have "
            f"{numbers.count(fault.expected)} at the rate of {context.titles[fault.other]}."
        )

    if context.result.shape != "events":
        return None
    return _check(
        context,
        "duplicate_rows",
        find,
        seen,
        adds_rows=True,
        if_sound="Exact duplicates are no commoner in one variant.",
        summary="part of the data on {metric} was recorded twice for {variant}",
        mend="Find where that variant logs twice, or set the source’s “key”.",
    )


def _check(
    context: CheckContext,
    name: str,
    find: Callable[[CheckContext, FilterVolume, int, int], Iterator[ArmFault]],
    seen: Callable[[ArmFault], str],
    *,
    adds_rows: bool,
    if_sound: str,
    summary: str,
    mend: str,
) -> Check | None:
    """Run `find` on each filter, for each challenger against the control and the reverse, and word the faults."""
    challengers = range(1, len(context.titles))
    if not (context.filters and challengers and context.units):
        return None
    pairs = [pair for challenger in challengers for pair in ((0, challenger), (challenger, 0))]
    faults = [
        fault
        for volume in context.filters
        for arm, other in pairs
        if volume.total.rows
        for fault in sorted(find(context, volume, arm, other), key=lambda fault: fault.p_value)[:1]
    ]
    if not faults:
        return passed(name, if_sound)
    grave = [fault for fault in faults if _could_decide(context, fault, adds_rows)]
    first = min(grave or faults, key=lambda fault: fault.p_value)
    named = {(fault.volume.metric, fault.arm): fault for fault in [first, *faults, first]}
    harm = "That alone could make a call, or hide harm." if grave else "It favours no challenger, so a win stands."
    return Check(
        check=name,
        status="fail" if grave else "warn",
        p_value=first.p_value,
        message=f"{sentences(map(seen, named.values()))} {harm} {mend} If the variants really differ so, say "
        "why under “accept”.",
        summary=summary.format(metric=context.title(first.volume.metric), variant=context.titles[first.arm])
        + first.place,
        short_metrics=context.metrics_like(*(fault.volume for fault in faults)),
        bad_days=tuple(sorted({day for fault in faults for day in fault.days})),
    )


def _could_decide(context: CheckContext, fault: ArmFault, adds_rows: bool) -> bool:
    """Say whether a fault favours a challenger, or hurts one on a metric by which tonight's call passes it over."""
    defined, part = (context.config.metrics[name] for name in (fault.volume.metric, fault.volume.part))
    kind = KINDS[part.kind]
    # A copy can fill a funnel's step only where one row fits two steps.
    if adds_rows and (not kind.counts_copies or (part.steps and are_disjoint(part.steps))):
        return False
    metric = context.metric(fault.volume.metric)
    side = int(fault.volume.part == defined.denominator)
    if kind.more_rows == "move_either_way":
        return True
    is_negative = kind.more_rows == "add_their_sign" and metric.groups[:, 0].pool(0).mean[side] < 0
    rises = -1 if is_negative or kind.more_rows == "lower" else 1
    helps_arm = rises * (-1) ** (side + metric.lower_is_better + (not adds_rows)) > 0
    if helps_arm == (fault.arm > 0):
        return True
    challenger, ruling = max(fault.arm, fault.other) - 1, context.ruling
    if not ruling.called or ruling.winner == challenger:
        return False
    return bool(metric.position.below[challenger, 0]) or (ruling.call == Call.ship and metric is context.metrics[0])


def _total(counts: Grid) -> int:
    return sum(map(sum, counts))


def _with_value(tally: Tally, volume: FilterVolume) -> tuple[Floats, Floats]:
    """Return the units and rows [variant, place]. Where most values are empty, the empty ones are left out."""
    units, rows = np.array(tally.units, float), np.array(tally.rows, float)
    if 2 * _total(volume.total.empty) > _total(volume.total.rows):
        return units - grid(tally.units_empty, tally.units), rows - grid(tally.empty, tally.rows)
    return units, rows


def _lost(context: CheckContext, volume: FilterVolume, arm: int, other: int) -> Iterator[ArmFault]:
    assert context.aggregates.volumes
    pair = [arm, other]
    if volume.by_day.units:
        units, rows = (counts[pair] for counts in _with_value(volume.by_day, volume))
        usual = np.array(volume.usual)[pair]
        entered = _entered_lately(context, volume)[pair]
        spans = _DayRuns(units.sum(0) + usual.sum(0) > 0)
        repeats = spans.repeats(volume)
        inside = spans.sums(np.array([units, usual, entered]))
        outside = [counts.sum(1, keepdims=True) - part for counts, part in zip((units, usual), inside, strict=False)]
        chances, expected = _test_shortage(inside[0] / repeats, outside[0] / repeats, inside[1], outside[1], inside[2])
        if chances.min(initial=1) < UNLIKELY:
            best = int(chances.argmin())
            places = spans.places(best, goes_on=units[0] <= SHORT * expected[best] * units[1])
            lacking = expected[best] * rows[1, places].sum()
            days = tuple(context.aggregates.volumes.days[place] for place in places)
            yield ArmFault(volume, arm, other, float(chances[best]), rows[0, places].sum(), lacking, days=days)
    for name, segment in volume.by_segment.items():
        if segment.tally.units:
            units, rows = (counts[pair] for counts in _with_value(segment.tally, volume))
            entered = _entered_in(context, volume.metric, name, segment.values)[pair]
            rest = [counts.sum(1, keepdims=True) - counts for counts in (units, entered)]
            chances, expected = _test_shortage(units, rest[0], entered, rest[1], entered)
            for at in np.flatnonzero(chances < UNLIKELY):
                lacking = expected[at] * rows[1, at]
                yield ArmFault(
                    volume, arm, other, float(chances[at]), rows[0, at], lacking, segment=(name, segment.values[at])
                )
    if arm and volume.metric != context.experiment.primary:
        # A challenger that logs none of a guardrail's rows has no other days to compare with.
        units, rows = (counts[pair, 0] for counts in _with_value(volume.total, volume))
        entered = context.aggregates.entered.sum(1)[pair]
        chance = 1.0 if units[0] else float(chance_of_so_few(0, entered[0], units[1], entered[1] - units[1]))
        if chance < UNLIKELY and not context.metric(volume.metric).position.below[arm - 1, 0]:
            yield ArmFault(volume, arm, other, chance, 0, rows[1] * entered[0] / entered[1])


@quiet
def _test_shortage(
    units: Floats, rest: Floats, usual: Floats, usual_rest: Floats, entered: Floats
) -> tuple[Floats, Floats]:
    """Return, for each place, the p-value of so few units in the first of two variants, and their expected ratio.

    A place is a run of days or a segment value, and each argument is [variant, place]. `rest` is for all other places,
    and `usual` allows for a ramp or a variant that makes events come sooner. The p-value is 1 unless the variant has
    under a fifth of what is expected.
    """
    tilt = finite_or(usual[0] / usual[1] * usual_rest[1] / usual_rest[0], 1)
    ratio = rest[0] / rest[1] * tilt
    # A variant that is only level with the other here, and far ahead elsewhere, has lost nothing.
    is_behind = ~(units[0] / entered[0] >= units[1] / entered[1] / 2)
    is_short = (units[0] < SHORT * ratio * units[1]) & is_behind
    if not is_short.any():
        return np.ones(len(ratio)), ratio
    # Scaling the other variant's counts down, never up, takes out the tilt and claims no more evidence than there is.
    chances = chance_of_so_few(units[0], rest[0], units[1] * np.minimum(tilt, 1), rest[1] / np.maximum(tilt, 1))
    return np.where(is_short, chances, 1), ratio


class _DayRuns:
    """Every run of consecutive days among those that count, since a fault may last for any of them."""

    def __init__(self, counts: np.ndarray) -> None:
        self._days = np.flatnonzero(counts)
        edges = np.arange(len(self._days) + 1)
        self._first, self._after = np.nonzero(edges[:, None] < edges)

    def sums(self, by_day: Floats) -> Floats:
        """Add up [..., day] over each run, giving [..., run]."""
        running = np.zeros((*by_day.shape[:-1], len(self._days) + 1))
        running[..., 1:] = by_day[..., self._days].cumsum(-1)
        return np.asarray(running.take(self._after, -1) - running.take(self._first, -1))

    def repeats(self, volume: FilterVolume) -> Floats:
        """Estimate on how many days of each run one unit is counted, since those days are one piece of evidence."""
        days_a_unit = _total(volume.by_day.units) / np.float64(_total(volume.total.units))
        return np.asarray(np.minimum(self._after - self._first, days_a_unit))

    def places(self, span: int, goes_on: Flags) -> list[int]:
        """List the days of a run, and the days after it that look no better, however little evidence they add."""
        after = self._after[span]
        while after < len(self._days) and goes_on[self._days[after]]:
            after += 1
        return list(self._days[self._first[span] : after])


def _entered_lately(context: CheckContext, volume: FilterVolume) -> Floats:
    """Count the units [variant, day] that have entered and whose window may be open."""
    aggregates, part = context.aggregates, context.config.metrics[volume.part]
    assert aggregates.volumes
    entry_days = np.array([day.toordinal() for day in aggregates.days if day])
    age = aggregates.volumes.first_day.toordinal() + np.arange(len(volume.usual[0])) - entry_days[:, None]
    longest = part.wait.days + 1 if part.window else np.inf if context.result.shape == "events" else 0
    return np.asarray(aggregates.entered @ ((age >= 0) & (age <= longest)), float)


def _entered_in(context: CheckContext, metric: str, segment: str, values: tuple[str, ...]) -> Floats:
    """Count the units [variant, segment value]. Until a value has closed windows, it takes the overall split."""
    known = context.aggregates.metrics[metric].segments[segment]
    units = dict(zip(known.values, known.moments.n.sum(-1).T, strict=True))
    shares = context.aggregates.entered.sum(1) / context.units
    return np.array([units.get(value, 0) + shares for value in values]).T


def _commoner(
    context: CheckContext,
    volume: FilterVolume,
    arm: int,
    other: int,
    flagged: Callable[[Tally], tuple[Grid, Grid]],
    factor: float,
) -> Iterator[ArmFault]:
    """Yield each place where the `flagged` rows, counted by the units whose first row is one, are commoner in `arm`."""
    assert context.aggregates.volumes
    pair = [arm, other]

    def counts(tally: Tally) -> Floats:
        """[rows, flagged rows, units, flagged units][variant, place]"""
        rows, units = flagged(tally)
        return np.array([grid(each, tally.rows)[pair] for each in (tally.rows, rows, tally.units, units)])

    def test(table: Floats) -> Iterator[tuple[int, float, float, float]]:
        rows, odd_rows, units, odd = table
        chances = chance_of_so_few(odd[1], units[1] - odd[1], odd[0], units[0] - odd[0])
        chances = np.where(odd[0] * units[1] >= factor * odd[1] * units[0], chances, 1)
        if chances.min(initial=1) < UNLIKELY:
            at = int(chances.argmin())
            yield at, float(chances[at]), odd_rows[0, at], rows[0, at] * odd_rows[1, at] / rows[1, at]

    if not flagged(volume.total)[0]:
        return
    throughout = list(test(counts(volume.total)))
    for _, chance, seen, expected in throughout:
        yield ArmFault(volume, arm, other, chance, seen, expected)
    for name, segment in volume.by_segment.items():
        for at, chance, seen, expected in test(counts(segment.tally)):
            yield ArmFault(volume, arm, other, chance, seen, expected, segment=(name, segment.values[at]))
    if volume.by_day.rows:
        table = counts(volume.by_day)
        spans = _DayRuns(table[0].sum(0) > 0)
        sums = spans.sums(table)
        sums[2:] /= spans.repeats(volume)
        for at, chance, seen, expected in test(sums):
            goes_on = table[1, 0] >= table[0, 0] * seen / sums[0, 0, at] / 2
            days = tuple(context.aggregates.volumes.days[place] for place in spans.places(at, goes_on))
            # Days that hold nearly all of the variant's rows say no more than "throughout".
            if not throughout or sums[0, 0, at] < 0.9 * table[0, 0].sum():
                yield ArmFault(volume, arm, other, chance, seen, expected, days=days)
