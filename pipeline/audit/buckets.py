"""One night of the aggregation, with each control's units hashed into buckets that can be dealt out at random."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pipeline.aggregation import steps
from pipeline.aggregation.batch import Batch
from pipeline.aggregation.plan import Trial
from pipeline.engines import Step
from pipeline.model.aggregates import Column, Floats, Moments
from pipeline.sql_rendering import render

_UNITS_IN_BUCKET = 10
_FEWEST_BUCKETS, _MOST_BUCKETS = 20, 2000
LEAST_UNITS = _UNITS_IN_BUCKET * _FEWEST_BUCKETS


@dataclass(frozen=True)
class Hashing:
    """How one experiment's units fall into buckets."""

    seed: int
    buckets: int
    """In one deal."""
    deals: int
    smallest_share: float
    """Of any variant. Its quantile strays furthest, so the bins must reach that far."""
    marks: int = 24

    @classmethod
    def of(cls, units: int, weights: Floats, runs: int, seed: int) -> Self:
        """Splits of the same buckets share those buckets' luck, so there are at least twice as many as runs in all."""
        buckets = min(units // LEAST_UNITS * _FEWEST_BUCKETS, _MOST_BUCKETS)
        wanted = min(max(2 * runs, _MOST_BUCKETS), 10 * _MOST_BUCKETS)
        return cls(seed, buckets, math.ceil(wanted / buckets), float(weights[weights > 0].min()))


@dataclass(frozen=True)
class Buckets:
    """One metric on one night."""

    moments: Moments
    """[bucket, phase]. For a quantile, of the ranks against the whole control's estimate."""
    histogram: Floats
    """[bucket, phase, bin] a quantile's rows. Other metrics have no bins."""
    ends: Floats
    """[phase, bin, (lowest, highest)]"""


class Bucketing(Batch):
    def bucket(self, hashings: Mapping[str, Hashing]) -> dict[str, dict[str, Buckets]]:
        """By experiment and metric."""
        self.survey()
        self.enter()
        for step in steps.measure(self.plan):
            if step.name != "cell_moments":
                # Every experiment's buckets read the totals.
                self.engine.make(replace(step, stored=step.stored or step.name.startswith("totals_")))
        return {trial.name: self._of_trial(trial, hashings[trial.name]) for trial in self.plan.trials}

    def _of_trial(self, trial: Trial, hashing: Hashing) -> dict[str, Buckets]:
        def select(file: str, number: int = 0) -> str:
            return render(f"audit/{file}", plan=self.plan, trial=trial, audit=hashing, number=number)

        shape = (hashing.deals * hashing.buckets, len(trial.phases))
        self.engine.make(Step(f"dealt_{trial.number}", select("dealt")))
        for number in {recipe.quantile for recipe in trial.recipes.values() if recipe.quantile is not None}:
            self.engine.make(Step(f"bins_{trial.number}_{number}", select("bins", number)))
        found = {}
        for number, (name, recipe) in enumerate(trial.recipes.items()):
            if recipe.quantile is None:
                found[name] = self._read(select("moments", number), tuple(recipe.values), shape, 0)
            else:
                bins = 2 * hashing.marks + 1
                ranks = self._read(select("ranks", recipe.quantile), ("value", "denominator"), shape, bins)
                ends = self._laid_out(select("bin_ends", recipe.quantile), (shape[1], bins, 2))
                found[name] = replace(ranks, ends=ends)
        return found

    def _read(self, select: str, columns: tuple[Column, ...], shape: tuple[int, int], bins: int) -> Buckets:
        width, (rows, others) = len(columns), np.triu_indices(len(columns))
        numbers = self._laid_out(select, (*shape, 1 + width + len(rows) + bins))
        n, mean, spread, histogram = np.split(numbers, np.cumsum([1, width, len(rows)]), -1)
        scatter = np.zeros((*shape, width, width))
        scatter[..., rows, others] = scatter[..., others, rows] = n * spread
        return Buckets(Moments(columns, n[..., 0], mean, scatter), histogram, np.zeros((shape[1], bins, 2)))

    def _laid_out(self, select: str, shape: tuple[int, int, int]) -> Floats:
        """Each row's first two numbers say where the rest go."""
        numbers = np.zeros(shape)
        rows = np.array(self.engine.rows(select), float).reshape(-1, 2 + shape[2])
        numbers[rows[:, 0].astype(int), rows[:, 1].astype(int)] = rows[:, 2:]
        return numbers
