"""From the rows that SQL returns to each metric's arrays."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from pipeline.aggregation.census import Census
from pipeline.aggregation.metrics import MetricColumns, Quantile, UnitValue
from pipeline.aggregation.plan import ExperimentQuery, Plan
from pipeline.model.aggregates import OUTCOMES, Column, Floats, MetricAggregates, Moments, QuantileBounds, Segment

Rows = Sequence[tuple[Any, ...]]

_OTHER = "(other)"


@dataclass(frozen=True)
class Returned:
    """One experiment's rows of metrics/moments.sql and, by the name of a cap or quantile, of the steps about that."""

    moments: Rows
    caps: Mapping[str, Rows]
    quantile_bounds: Mapping[str, Rows]
    quantile_moments: Mapping[str, Rows]


def collect(plan: Plan, query: ExperimentQuery, census: Census, returned: Returned) -> dict[str, MetricAggregates]:
    names = list(query.segments)
    everyone, *segments = (_SegmentRows(plan, query, census, returned, number) for number in range(len(names) + 1))
    metrics = {}
    for name, columns in query.metrics.items():
        by_day = everyone.moments(columns)
        # For all units together, the middle axis holds days. Each belongs to one phase, so pooling loses nothing.
        overall = by_day.pool(1)[:, None]
        metrics[name] = MetricAggregates(
            overall=Segment((None,), overall, everyone.bounds(columns)),
            by_day=by_day.pool(2),
            segments={
                segment: Segment(tuple(rows.places), rows.moments(columns), rows.bounds(columns))
                for segment, rows in zip(names, segments, strict=True)
            },
            has_negatives=everyone.has_negatives(columns),
            cap=_cap(columns, returned) if plan.config.metrics[name].cap else None,
            largest=everyone.largest(columns) if columns.decides else None,
            to_date=everyone.to_date(columns),
            with_primary=None
            if query.is_companion
            else everyone.beside(columns, query.metrics[query.experiment.primary]),
            **everyone.tallies(columns),
        )
    return metrics


def _cap(columns: MetricColumns, returned: Returned) -> float | None:
    value = columns.values["value"]
    return next((estimate for (estimate,) in returned.caps[value.cap.name]), None) if value.cap else value.limit


class _SegmentRows:
    """The rows of one segment, laid out as [variant, segment value, phase, closed windows, number].

    Segment 0 is all units together, and has days of entry in place of values.
    """

    def __init__(self, plan: Plan, query: ExperimentQuery, census: Census, returned: Returned, segment: int) -> None:
        self._plan, self._returned, self._segment = plan, returned, segment
        along: Sequence[Any] = self._segment_values() if segment else census.days or [None]
        self.places = {value: at for at, value in enumerate(along)}
        self._shape = (len(census.entered), len(self.places), len(query.phases), len(plan.deadlines) + 1)
        metrics = plan.metrics
        keys = [
            "n",
            *(("mean", value.name) for value in metrics.values),
            *(frozenset((left.name, right.name)) for left, right in metrics.covariances.values()),
            *(("lowest", value.name) for value in metrics.amounts),
            *metrics.largest,
        ]
        numbers = self._lay_out(returned.moments, len(keys))
        self._numbers: dict[object, Floats] = {key: numbers[..., at] for at, key in enumerate(keys)}

    def moments(self, columns: MetricColumns) -> Moments:
        window_closed = np.s_[:, :, :, self._plan.closed_windows(columns.last_entry) :]
        moments = self._of_ranks(columns.quantile) if columns.quantile else self._of_values(columns.values)
        return moments[window_closed].pool(3)

    def bounds(self, columns: MetricColumns) -> QuantileBounds | None:
        if columns.quantile is None:
            return None
        arms, values, phases, _ = self._shape
        # The last place along the phases is for phase -1, all of them together.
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
        return any((self._numbers["lowest", value.name] < 0).any() for value in amounts)

    def largest(self, columns: MetricColumns) -> Floats:
        outcomes = list(columns.outcomes.values())
        names = [self._plan.metrics.largest_of(outcomes[0], shown) for shown in outcomes]
        candidates = np.stack([self._closed(self._numbers[name], columns) for name in names], -1)
        return np.asarray(candidates[np.arange(len(candidates)), np.abs(candidates[..., 0]).argmax(1)])

    def to_date(self, columns: MetricColumns) -> Moments | None:
        if columns.to_date is None:
            return None
        name = "first_week" if columns.last_entry == self._plan.as_of_end else "to_date"
        moments = self._of_values({**columns.values, name: columns.to_date})
        return moments[:, :, :, self._plan.closed_windows(columns.last_entry) :].pool(3).pool(2)

    def beside(self, columns: MetricColumns, primary: MetricColumns) -> Moments | None:
        if columns is primary or columns.quantile or primary.quantile:
            return None
        values = columns.outcomes | {f"primary_{column}": value for column, value in primary.outcomes.items()}
        both_closed = self._plan.closed_windows(min(columns.last_entry, primary.last_entry))
        return self._of_values(values)[:, :, :, both_closed:].pool(3).pool(2).pool(1)

    def tallies(self, columns: MetricColumns) -> dict[str, Any]:
        if columns.quantile:
            with_rows = self._lay_out(self._returned.quantile_moments[columns.quantile.name], 6)[..., 0]
            return {"contributors": self._closed(with_rows, columns).sum(1)}
        counts = {what: self._numbers["n"] * self._numbers["mean", flag.name] for what, flag in columns.tallies.items()}
        return {what: np.rint(self._closed(units, columns).sum(1)) for what, units in counts.items()}

    def _closed(self, numbers: Floats, columns: MetricColumns) -> Floats:
        """[variant, group] Those of the groups whose window has closed."""
        return numbers[..., self._plan.closed_windows(columns.last_entry) :].reshape(len(numbers), -1)

    def _segment_values(self) -> list[str]:
        units: Counter[str] = Counter()
        for _, segment, value, _, _, _, n, *_ in self._returned.moments:
            if segment == self._segment:
                units[value] += n
        return sorted(units, key=lambda value: (value == _OTHER, -units[value], value))

    def _lay_out(self, rows: Rows, width: int) -> Floats:
        table = np.zeros((*self._shape, width))
        for arm, segment, value, phase, day, closed_windows, *numbers in rows:
            if segment == self._segment:
                table[arm, self.places[value if segment else day], phase, closed_windows] = numbers
        return table

    def _of_values(self, values: Mapping[Column, UnitValue]) -> Moments:
        names = [value.name for value in values.values()]
        n, mean = self._numbers["n"], np.stack([self._numbers["mean", name] for name in names], -1)
        scatter = np.zeros((*mean.shape, len(names)))
        for (row, left), (column, right) in product(enumerate(names), repeat=2):
            pair = self._numbers.get(frozenset((left, right)))
            # SQL leaves out the variance of a rate, which follows from its mean.
            scatter[..., row, column] = n * mean[..., row] * (1 - mean[..., row]) if pair is None else pair
        return Moments(tuple(values), n, mean, scatter)

    def _of_ranks(self, quantile: Quantile) -> Moments:
        numbers = self._lay_out(self._returned.quantile_moments[quantile.name], 6)
        scatter = numbers[..., [[3, 4], [4, 5]]]
        with_rows = Moments(OUTCOMES, numbers[..., 0], numbers[..., 1:3], scatter)
        without_rows = self._numbers["n"] - with_rows.n
        return with_rows + Moments(OUTCOMES, without_rows, 0 * with_rows.mean, 0 * scatter)
