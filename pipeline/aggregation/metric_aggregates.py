"""Turns the rows that the moment steps return into each metric's `MetricAggregates`."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np

from pipeline.aggregation.census import Census
from pipeline.aggregation.metrics import MetricColumns, QuantileSpec, UnitValue
from pipeline.aggregation.plan import ExperimentQuery, Plan
from pipeline.aggregation.steps import Rows
from pipeline.model.aggregates import OUTCOMES, Column, Floats, MetricAggregates, Moments, QuantileBounds, Segment
from pipeline.model.stacks import in_stacks

_OTHER = "(other)"


@dataclass(frozen=True)
class ReturnedRows:
    """One experiment's rows of metrics/moments.sql, and of the steps for each cap and quantile, by its name."""

    moments: Rows
    caps: Mapping[str, Rows]
    quantile_bounds: Mapping[str, Rows]
    quantile_moments: Mapping[str, Rows]


def collect(plan: Plan, query: ExperimentQuery, census: Census, returned: ReturnedRows) -> dict[str, MetricAggregates]:
    numbers = _column_indexes(plan)
    everyone, *segments = (
        _SegmentRows(plan, query, census, returned, segment, numbers) for segment in range(len(query.segments) + 1)
    )
    primary = None if query.is_companion else query.metrics[query.experiment.primary]

    def likeness(name: str) -> Hashable:
        columns = query.metrics[name]
        spans = columns.last_entry, columns.has_window, columns.to_date is None
        return tuple(columns.values), columns.quantile, spans, columns is primary

    def collect_alike(names: list[str]) -> Iterator[MetricAggregates]:
        stack = [query.metrics[name] for name in names]
        by_phase = everyone.moments(stack)
        # In segment 0 the axis of segment values holds days. A day has one phase, so pooling the phases loses nothing.
        overall, by_day = by_phase.pool(2)[:, :, None], by_phase.pool(3)
        by_segment = [rows.moments(stack) for rows in segments]
        to_date, with_primary = everyone.to_date(stack), primary and everyone.with_primary(stack, primary)
        for at, (name, columns) in enumerate(zip(names, stack, strict=True)):
            yield MetricAggregates(
                overall=Segment((None,), overall[at], everyone.bounds(columns)),
                by_day=by_day[at],
                segments={
                    segment: Segment(tuple(rows.places), moments[at], rows.bounds(columns))
                    for segment, rows, moments in zip(query.segments, segments, by_segment, strict=True)
                },
                has_negatives=everyone.has_negatives(columns),
                cap=_cap(columns, returned) if plan.config.metrics[name].cap else None,
                largest=everyone.largest(columns) if columns.decides else None,
                to_date=to_date[at] if to_date else None,
                with_primary=with_primary[at] if with_primary else None,
                parts=everyone.parts(columns),
                **everyone.tallies(columns),
            )

    return in_stacks(collect_alike, {name: name for name in query.metrics}, likeness)


def _column_indexes(plan: Plan) -> dict[Hashable, int]:
    """Return the index of each statistic in a row of metrics/moments.sql, counted after the row's key columns."""
    metrics = plan.metrics
    keys = [
        "n",
        *(("mean", value.name) for value in metrics.values),
        *(frozenset((left.name, right.name)) for left, right in metrics.covariances.values()),
        *(("lowest", value.name) for value in metrics.amounts),
        *metrics.largest,
    ]
    return {key: at for at, key in enumerate(keys)}


def _cap(columns: MetricColumns, returned: ReturnedRows) -> float | None:
    value = columns.values["value"]
    return next((estimate for (estimate,) in returned.caps[value.cap.name]), None) if value.cap else value.limit


class _SegmentRows:
    """One segment's rows, as an array of [variant, segment value, phase, closed windows, statistic].

    Segment 0 is all units together, and has days of entry in place of values. A `stack` is a list of metrics with the
    same columns and the same `last_entry`, whose moments are worked out together along a first axis.
    """

    def __init__(
        self,
        plan: Plan,
        query: ExperimentQuery,
        census: Census,
        returned: ReturnedRows,
        segment: int,
        numbers: Mapping[Hashable, int],
    ) -> None:
        self._plan, self._returned, self._segment, self._numbers = plan, returned, segment, numbers
        along: Sequence[Any] = self._segment_values() if segment else census.days or [None]
        self.places = {value: at for at, value in enumerate(along)}
        self._shape = (len(census.entered), len(self.places), len(query.phases), len(plan.deadlines) + 1)
        self._table = self._lay_out(returned.moments, max(numbers.values()) + 1)

    def moments(self, stack: Sequence[MetricColumns]) -> Moments:
        """Return the metrics' moments as [metric, variant, segment value, phase]."""
        first = stack[0]
        if first.quantile:
            ranks = self._rank_moments(first.quantile)[:, :, :, self._plan.closed_windows(first.last_entry) :]
            return ranks.pool(3)[None][[0] * len(stack)]
        return self._value_moments([columns.values for columns in stack], first.last_entry)

    def bounds(self, columns: MetricColumns) -> QuantileBounds | None:
        if columns.quantile is None:
            return None
        arms, values, phases, _ = self._shape
        # The extra index on the phase axis takes phase -1, which is all phases together.
        bounds = np.full((5, arms, values if self._segment else 1, phases + 1), np.nan)
        for arm, segment, value, phase, *numbers in self._returned.quantile_bounds[columns.quantile.name]:
            if segment == self._segment:
                bounds[:, arm, self.places[value] if segment else 0, phase] = numbers
        estimate, low, high, gap, _ = bounds[..., :-1]
        return QuantileBounds(estimate, low, high, gap, raw=bounds[0, ..., -1 if self._plan.has_phases else 0])

    def has_negatives(self, columns: MetricColumns) -> bool:
        if columns.quantile:
            return any(lowest < 0 for *_, lowest in self._returned.quantile_bounds[columns.quantile.name])
        amounts = (value for column, value in columns.values.items() if column in OUTCOMES and not value.is_whole)
        return any((self._number(("lowest", value.name)) < 0).any() for value in amounts)

    def largest(self, columns: MetricColumns) -> Floats:
        outcomes = list(columns.outcomes.values())
        names = [self._plan.metrics.largest_of(outcomes[0], shown) for shown in outcomes]
        candidates = np.stack([self._closed(self._number(name), columns) for name in names], -1)
        return np.asarray(candidates[np.arange(len(candidates)), np.abs(candidates[..., 0]).argmax(1)])

    def to_date(self, stack: Sequence[MetricColumns]) -> Moments | None:
        last_entry = stack[0].last_entry
        name = "to_date" if stack[0].has_window else "first_week"
        values = [{**columns.values, name: columns.to_date} for columns in stack if columns.to_date]
        return self._value_moments(values, last_entry).pool(3) if values else None

    def with_primary(self, stack: Sequence[MetricColumns], primary: MetricColumns) -> Moments | None:
        first = stack[0]
        if first is primary or first.quantile or primary.quantile:
            return None
        of_primary = {f"primary_{column}": value for column, value in primary.outcomes.items()}
        values = [columns.outcomes | of_primary for columns in stack]
        return self._value_moments(values, min(first.last_entry, primary.last_entry)).pool(3).pool(2)

    def parts(self, columns: MetricColumns) -> Moments | None:
        """Return [part, variant, phase] moments of each part's total and the previous part's (1 for the first)."""
        if not columns.parts:
            return None
        n = self._number("n")
        means = [np.ones(n.shape), *(self._number(("mean", total.name)) for total in columns.parts)]
        names = [None, *(total.name for total in columns.parts)]

        def scatter(total: int, before: int) -> Floats:
            pair = frozenset((names[total], names[before]))
            # The SQL omits a pair where `before` is a 0/1 flag, since `total` is 0 wherever that flag is.
            return self._number(pair) if pair in self._numbers else n * means[total] * (1 - means[before])

        places = range(1, len(means))
        mean = np.stack([means[1:], means[:-1]], -1)
        scatters = np.array(
            [[[scatter(at, at), scatter(at, at - 1)], [scatter(at, at - 1), scatter(at - 1, at - 1)]] for at in places]
        )
        cells = Moments(OUTCOMES, np.stack([n] * len(places)), mean, np.moveaxis(scatters, (1, 2), (-2, -1)))
        return cells[:, :, :, :, self._plan.closed_windows(columns.last_entry) :].pool(4).pool(2)

    def tallies(self, columns: MetricColumns) -> dict[str, Any]:
        if columns.quantile:
            with_rows = self._lay_out(self._returned.quantile_moments[columns.quantile.name], 6)[..., 0]
            return {"contributors": self._closed(with_rows, columns).sum(1)}
        counts = {what: self._number("n") * self._number(("mean", flag.name)) for what, flag in columns.tallies.items()}
        return {what: np.rint(self._closed(units, columns).sum(1)) for what, units in counts.items()}

    def _number(self, key: Hashable) -> Floats:
        return self._table[..., self._numbers[key]]

    def _closed(self, numbers: Floats, columns: MetricColumns) -> Floats:
        """Keep the groups whose window for a metric has closed, flattened to [variant, group]."""
        return numbers[..., self._plan.closed_windows(columns.last_entry) :].reshape(len(numbers), -1)

    def _segment_values(self) -> list[str]:
        units: Counter[str] = Counter()
        for row in self._returned.moments:
            _, segment, value, _, _, _, n = row[:7]
            if segment == self._segment:
                units[value] += n
        return sorted(units, key=lambda value: (value == _OTHER, -units[value], value))

    def _lay_out(self, rows: Rows, width: int) -> Floats:
        table = np.zeros((*self._shape, width))
        for row in rows:
            arm, segment, value, phase, day, closed_windows = row[:6]
            if segment == self._segment:
                table[arm, self.places[value if segment else day], phase, closed_windows] = row[6:]
        return table

    def _value_moments(self, stack: Sequence[Mapping[Column, UnitValue]], last_entry: datetime) -> Moments:
        """Return [metric, variant, segment value, phase] moments over the units that entered by `last_entry`."""
        names = [[value.name for value in values.values()] for values in stack]
        means = [[self._numbers["mean", name] for name in own] for own in names]
        pairs = np.array(
            [[[self._numbers.get(frozenset((left, right)), -1) for right in own] for left in own] for own in names]
        )
        table = self._table[..., self._plan.closed_windows(last_entry) :, :]
        n, mean = table[..., [self._numbers["n"]] * len(stack)], table[..., means]
        # SQL leaves out the variance of a rate, which follows from its mean.
        scatter = np.where(pairs < 0, (n[..., None] * mean * (1 - mean))[..., None], table[..., pairs])
        metric_first = (array.transpose(4, 0, 1, 2, 3, *range(5, array.ndim)) for array in (n, mean, scatter))
        return Moments(tuple(stack[0]), *metric_first).pool(4)

    def _rank_moments(self, quantile: QuantileSpec) -> Moments:
        numbers = self._lay_out(self._returned.quantile_moments[quantile.name], 6)
        scatter = numbers[..., [[3, 4], [4, 5]]]
        with_rows = Moments(OUTCOMES, numbers[..., 0], numbers[..., 1:3], scatter)
        without_rows = self._number("n") - with_rows.n
        return with_rows + Moments(OUTCOMES, without_rows, 0 * with_rows.mean, 0 * scatter)
