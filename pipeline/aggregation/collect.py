"""From the rows that SQL returns to each metric's arrays."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from pipeline.aggregation.census import Census
from pipeline.aggregation.measures import Recipe
from pipeline.aggregation.plan import Plan, Trial
from pipeline.model.aggregates import Cuts, Floats, MetricAggregates, Moments, Slices

Rows = Sequence[tuple[Any, ...]]
"""Each starts with arm, cut, slice and phase. Rows of moments go on with day, ripeness and units."""

_OTHER = "(other)"


@dataclass(frozen=True)
class Returned:
    """One experiment's rows."""

    moments: Rows
    ceilings: Sequence[Rows]
    quantiles: Sequence[Rows]
    quantile_moments: Sequence[Rows]


def collect(plan: Plan, trial: Trial, census: Census, returned: Returned) -> dict[str, MetricAggregates]:
    segments = trial.experiment.segments
    cuts = [_Cut(plan, trial, census, returned, number) for number in range(len(segments) + 1)]
    metrics = {}
    for name, recipe in trial.recipes.items():
        by_day = cuts[0].moments(recipe)
        # For all units together, the middle axis holds days. Each belongs to one phase, so pooling loses nothing.
        overall = by_day.pool(1)[:, None]
        metrics[name] = MetricAggregates(
            overall=Slices((None,), overall, cuts[0].order_statistics(recipe)),
            by_day=by_day.pool(2),
            segments={
                segment: Slices(tuple(cut.places), cut.moments(recipe), cut.order_statistics(recipe))
                for segment, cut in zip(segments, cuts[1:], strict=True)
            },
            has_negatives=cuts[0].has_negatives(recipe),
            cap=_cap(plan, recipe, returned) if plan.config.metrics[name].cap else None,
        )
    return metrics


def _cap(plan: Plan, recipe: Recipe, returned: Returned) -> float | None:
    value = plan.measures.values[recipe.values["value"]]
    return value.limit if value.ceiling is None else next((row[4] for row in returned.ceilings[value.ceiling]), None)


class _Cut:
    """The rows of one cut, laid out as [variant, segment value or day, phase, ripeness, number]."""

    def __init__(self, plan: Plan, trial: Trial, census: Census, returned: Returned, cut: int) -> None:
        self._plan, self._returned, self._cut = plan, returned, cut
        along: list[Any] = self._segment_values() if cut else census.days or [0]
        self.places = {value: at for at, value in enumerate(along)}
        self._shape = (len(census.entered), len(self.places), len(trial.phases), len(plan.deadlines) + 1)
        measures = plan.measures
        self._numbers = self._lay_out(
            returned.moments, 1 + len(measures.values) + len(measures.pairs) + len(measures.sums)
        )

    def moments(self, recipe: Recipe) -> Moments:
        ripe = np.s_[:, :, :, self._plan.ripeness(recipe.ripe) :]
        found = self._of_values(recipe) if recipe.quantile is None else self._of_ranks(recipe.quantile)
        return found[ripe].pool(3)

    def order_statistics(self, recipe: Recipe) -> Cuts | None:
        if recipe.quantile is None:
            return None
        arms, slices, phases, _ = self._shape
        found = np.full((5, arms, slices if self._cut else 1, phases + 1), np.nan)
        for arm, cut, value, phase, *numbers in self._returned.quantiles[recipe.quantile]:
            if cut == self._cut:
                found[:, arm, self.places[value] if cut else 0, phase] = numbers
        estimate, low, high, gap, _ = found[..., :-1]
        return Cuts(estimate, low, high, gap, raw=found[0, ..., -1 if self._plan.phased else 0])

    def has_negatives(self, recipe: Recipe) -> bool:
        if recipe.quantile is not None:
            return any(row[-1] < 0 for row in self._returned.quantiles[recipe.quantile])
        measures = self._plan.measures
        lowest = self._numbers[..., 1 + len(measures.values) + len(measures.pairs) :]
        own = [at for name, at in recipe.values.items() if not name.endswith("_before")]
        return bool((lowest[..., [at in own for at in measures.sums]] < 0).any())

    def _segment_values(self) -> list[str]:
        units: Counter[str] = Counter()
        for _, cut, value, _, _, _, n, *_ in self._returned.moments:
            if cut == self._cut:
                units[value] += n
        return sorted(units, key=lambda value: (value == _OTHER, -units[value], value))

    def _lay_out(self, rows: Rows, width: int) -> Floats:
        numbers = np.zeros((*self._shape, width))
        for arm, cut, value, phase, day, ripeness, *found in rows:
            if cut == self._cut:
                numbers[arm, self.places[value if cut else day], phase, ripeness] = found
        return numbers

    def _of_values(self, recipe: Recipe) -> Moments:
        measures, values = self._plan.measures, list(recipe.values.values())
        n, mean = self._numbers[..., 0], self._numbers[..., [1 + at for at in values]]
        scatter = np.zeros((*mean.shape, len(values)))
        for (row, left), (column, right) in product(enumerate(values), repeat=2):
            pair = (min(left, right), max(left, right))
            if pair in measures.pairs:
                scatter[..., row, column] = self._numbers[..., 1 + len(measures.values) + measures.pairs.index(pair)]
            else:
                scatter[..., row, column] = n * mean[..., row] * (1 - mean[..., row])
        return Moments(tuple(recipe.values), n, mean, scatter)

    def _of_ranks(self, quantile: int) -> Moments:
        numbers = self._lay_out(self._returned.quantile_moments[quantile], 6)
        scatter = numbers[..., [[3, 4], [4, 5]]]
        with_rows = Moments(("value", "denominator"), numbers[..., 0], numbers[..., 1:3], scatter)
        without = self._numbers[..., 0] - with_rows.n
        return with_rows + Moments(with_rows.columns, without, 0 * with_rows.mean, 0 * scatter)
