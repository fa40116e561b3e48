"""One night's aggregation for an audit, in which the control's units are hashed into buckets.

An A/A split assigns whole buckets to variants, so that no run needs the units' rows. A deal is one independent hashing
of all units into buckets.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pipeline.aggregation import steps
from pipeline.aggregation.plan import ExperimentQuery, Plan
from pipeline.aggregation.single_pass import enroll, scan_events
from pipeline.engines import Engine, Step, make
from pipeline.model.aggregates import OUTCOMES, Column, Floats, Moments
from pipeline.sql_rendering import render

_UNITS_IN_BUCKET = 10
_FEWEST_BUCKETS, _MOST_BUCKETS = 20, 2000
LEAST_UNITS = _UNITS_IN_BUCKET * _FEWEST_BUCKETS


@dataclass(frozen=True)
class Hashing:
    """The parameters with which sql/audit/ hashes one experiment's control into buckets."""

    seed: int
    buckets: int
    """The number of buckets in each deal."""
    deals: int
    smallest_share: float
    """The smallest variant's share of units. Its quantile varies most, so the bins must cover that range."""
    marks: int = 24

    @classmethod
    def of(cls, units: int, weights: Floats, runs: int, seed: int) -> Self:
        """Choose about twice as many buckets in all deals as runs, since splits of the same buckets are correlated."""
        buckets = min(units // LEAST_UNITS * _FEWEST_BUCKETS, _MOST_BUCKETS)
        wanted = min(max(2 * runs, _MOST_BUCKETS), 10 * _MOST_BUCKETS)
        return cls(seed, buckets, math.ceil(wanted / buckets), float(weights[weights > 0].min()))


@dataclass(frozen=True)
class Buckets:
    """One metric's statistics in each bucket on one night."""

    moments: Moments
    """[bucket, phase] For a quantile, the moments of each unit's rows below the control's quantile and in total."""
    histogram: Floats
    """[bucket, phase, bin] The number of a quantile metric's rows in each bin. Other metrics have no bins."""
    ends: Floats
    """[phase, bin, 2] The lowest and the highest value in each bin."""


def bucket(plan: Plan, engine: Engine, hashings: Mapping[str, Hashing]) -> dict[str, dict[str, Buckets]]:
    """Run the plan's SQL steps, and return the buckets' statistics by experiment and metric."""
    plan = scan_events(enroll(plan, engine).plan, engine)
    # Every experiment's unit_metrics reads the totals, so they are stored.
    for number, part in enumerate(plan.in_ranges()):
        make(engine, steps.unit_totals(part, stored=True, adds=number > 0))
    make(engine, steps.percentiles(plan))
    return {query.name: _of_experiment(plan, query, engine, hashings[query.name]) for query in plan.reported}


def _of_experiment(plan: Plan, query: ExperimentQuery, engine: Engine, hashing: Hashing) -> dict[str, Buckets]:
    def select(file: str, **values: object) -> str:
        return render(f"audit/{file}", plan=plan, query=query, audit=hashing, **values)

    shape = (hashing.deals * hashing.buckets, len(query.phases))
    engine.make(steps.unit_metrics(plan, query))
    engine.make(Step("dealt", select("dealt")))
    buckets = {}
    for metric, columns in query.metrics.items():
        if columns.quantile:
            engine.make(Step("bins", select("bins", quantile=columns.quantile)))
            bins = 2 * hashing.marks + 1
            ranks = _read(engine, select("ranks", quantile=columns.quantile), OUTCOMES, shape, bins)
            buckets[metric] = replace(ranks, ends=_read_grid(engine, select("bin_ends"), (shape[1], bins, 2)))
        else:
            buckets[metric] = _read(engine, select("moments", metric=metric), tuple(columns.values), shape, 0)
    return buckets


def _read(engine: Engine, select: str, columns: tuple[Column, ...], shape: tuple[int, int], bins: int) -> Buckets:
    width, (rows, others) = len(columns), np.triu_indices(len(columns))
    numbers = _read_grid(engine, select, (*shape, 1 + width + len(rows) + bins))
    n, mean, covariances, histogram = np.split(numbers, np.cumsum([1, width, len(rows)]), -1)
    scatter = np.zeros((*shape, width, width))
    scatter[..., rows, others] = scatter[..., others, rows] = n * covariances
    return Buckets(Moments(columns, n[..., 0], mean, scatter), histogram, np.zeros((shape[1], bins, 2)))


def _read_grid(engine: Engine, select: str, shape: tuple[int, int, int]) -> Floats:
    """Read a query's rows into an array. A row's first two columns are its indices, and the rest its values."""
    numbers = np.zeros(shape)
    rows = engine.numbers(select, 2 + shape[2])
    numbers[rows[:, 0].astype(int), rows[:, 1].astype(int)] = rows[:, 2:]
    return numbers
