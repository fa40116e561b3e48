"""What must be added up for each unit. A new metric kind starts in `Measures.add`.

Whatever several metrics or experiments have in common is worked out once, so each thing is kept in a list and known
to SQL by its place there: `pick_0`, `value_1`, `total_2`, `x_3`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import combinations_with_replacement
from typing import TypeVar

from pipeline.aggregation.clock import microseconds
from pipeline.aggregation.readers import Reader
from pipeline.config import Cap, Metric
from pipeline.model.aggregates import Column
from pipeline.model.kinds import KINDS

T = TypeVar("T")


def place(things: list[T], thing: T) -> int:
    """Where a thing stands in a list, to which it is added if it is new."""
    if thing not in things:
        things.append(thing)
    return things.index(thing)


@dataclass(frozen=True)
class Route:
    """A source, and how its ids reach an experiment's units."""

    reader: Reader
    link: Reader | None = None
    ids: tuple[str, ...] = ()
    """The link's columns: the unit's id, then this source's."""


@dataclass
class Feed:
    """The rows of one source that some metric picks. It is scanned once for all of them."""

    route: Route
    experiments: list[int] = field(default_factory=list, compare=False)
    picks: list[tuple[str, ...]] = field(default_factory=list, compare=False)
    """Each is SQL conditions that must all hold."""
    values: list[tuple[int, str]] = field(default_factory=list, compare=False)
    """Each is a pick and SQL for a number, which need make no sense in other rows."""


@dataclass(frozen=True)
class Total:
    """A unit's picked rows within a span: how many, the sum of their value, or with several picks a funnel."""

    feed: int
    picks: tuple[int, ...]
    value: int | None
    since: int
    """Microseconds from entry, inclusive."""
    until: int | None
    """Exclusive. None runs to the experiment's end."""


@dataclass(frozen=True)
class Ceiling:
    """The percentile of a total's non-zero values, among units as ripe as this."""

    total: int
    percentile: float
    ripe: int


@dataclass(frozen=True)
class Value:
    """A total as a metric takes it."""

    total: int
    binary: bool
    limit: float | None = None
    ceiling: int | None = None


@dataclass(frozen=True)
class Quantile:
    rows: Total
    q: float
    ripe: int


@dataclass(frozen=True)
class Recipe:
    """Where one metric of one experiment is found."""

    values: dict[Column, int]
    quantile: int | None
    ripe: int
    """The latest entry whose window has closed."""


@dataclass
class Measures:
    feeds: list[Feed] = field(default_factory=list)
    totals: list[Total] = field(default_factory=list)
    ceilings: list[Ceiling] = field(default_factory=list)
    values: list[Value] = field(default_factory=list)
    quantiles: list[Quantile] = field(default_factory=list)
    pairs: list[tuple[int, int]] = field(default_factory=list)
    """The values whose covariance is needed. A binary value's variance follows from its mean."""

    def add(self, experiment: int, parts: Sequence[tuple[Metric, Route, int, str | None]]) -> Recipe:
        """Plan a metric from its parts, each with its route, its ripeness and a further condition on its rows."""
        values: dict[Column, int] = {}
        names: list[tuple[Column, Column]] = [("value", "value_before"), ("denominator", "denominator_before")]
        for (part, route, ripe, only), (name, name_before) in zip(parts, names, strict=False):
            rows = self._rows(experiment, part, route, only)
            if part.q is not None:
                return Recipe({}, place(self.quantiles, Quantile(rows, part.q, ripe)), ripe)
            total, cap = place(self.totals, rows), part.cap or Cap()
            ceiling = place(self.ceilings, Ceiling(total, cap.percentile, ripe)) if cap.percentile else None
            binary = KINDS[part.kind].is_rate
            values[name] = place(self.values, Value(total, binary, cap.limit, ceiling))
            if part.lookback:
                before = place(self.totals, Total(rows.feed, rows.picks, rows.value, -microseconds(part.lookback), 0))
                values[name_before] = place(self.values, Value(before, binary, cap.limit, ceiling))
        for left, right in combinations_with_replacement(sorted(values.values()), 2):
            if left != right or not self.values[left].binary:
                place(self.pairs, (left, right))
        values = {
            name: values[name]
            for name in ("value", "denominator", "value_before", "denominator_before")
            if name in values
        }
        return Recipe(values, None, min(ripe for _, _, ripe, _ in parts))

    @property
    def sums(self) -> list[int]:
        """The values that need not be whole, or even positive."""
        capped = [value.limit is not None or value.ceiling is not None for value in self.values]
        summed = [self.totals[value.total].value is not None and not value.binary for value in self.values]
        return [number for number in range(len(self.values)) if capped[number] or summed[number]]

    def extent(self, feed: int) -> tuple[int, list[int | None]]:
        """The earliest `since` of a feed's spans, and each `until` that may be the last."""
        spans = [rows for rows in (*self.totals, *(quantile.rows for quantile in self.quantiles)) if rows.feed == feed]
        windows = sorted(span.until for span in spans if span.until is not None)
        open_ended = [None] if len(windows) < len(spans) else []
        return min(span.since for span in spans), [*windows[-1:], *open_ended]

    def _rows(self, experiment: int, metric: Metric, route: Route, only: str | None) -> Total:
        number = place(self.feeds, Feed(route))
        feed, table = self.feeds[number], route.reader.table
        place(feed.experiments, experiment)
        picks = tuple(
            place(feed.picks, tuple(table.conditions[text] for text in (only, metric.where, step) if text))
            for step in metric.steps or [""]
        )
        value = place(feed.values, (picks[0], table.numbers[metric.value])) if metric.value else None
        since = microseconds(metric.after or timedelta())
        return Total(number, picks, value, since, microseconds(metric.wait) if metric.window else None)
