"""Which metrics are adjusted for each unit's past tonight."""

from dataclasses import dataclass, replace

import numpy as np

from pipeline.model.aggregates import Aggregates, MetricAggregates, Segment
from pipeline.stats.adjustment import differences_before_entry, is_worthwhile, without_covariates

IMBALANCED = 0.001


@dataclass(frozen=True)
class Imbalance:
    """The strongest sign that the arms differed before entry."""

    p_value: float
    """With Bonferroni's correction, for every covariate and challenger that was tested."""
    metric: str
    challenger: int
    difference: float


def imbalance(aggregates: Aggregates) -> Imbalance | None:
    tests = []
    for name, metric in aggregates.metrics.items():
        differences, p_values = differences_before_entry(metric.unused_past or metric.overall.moments[:, 0])
        tests += [
            Imbalance(float(p_values[at]), name, int(at[1]), float(differences[at]))
            for at in zip(*np.nonzero(~np.isnan(p_values)), strict=True)
        ]
    if not tests:
        return None
    strongest = min(tests, key=lambda test: test.p_value)
    return replace(strongest, p_value=min(strongest.p_value * len(tests), 1.0))


def settle_adjustment(aggregates: Aggregates) -> Aggregates:
    """The aggregates without the standard covariates, wherever those would not help or cannot be trusted.

    Where the arms differ before entry, the past may hold outcomes, and adjusting for it would take away the effect.
    """
    offered = {name: metric for name, metric in aggregates.metrics.items() if has_standard_covariates(metric)}
    useful = {name for name, metric in offered.items() if _helps(metric)}
    if useful and (difference := imbalance(aggregates)) and difference.p_value < IMBALANCED:
        useful.clear()
    plain = {name: _plain(metric) for name, metric in offered.items() if name not in useful}
    return replace(aggregates, metrics={**aggregates.metrics, **plain})


def has_standard_covariates(metric: MetricAggregates) -> bool:
    return metric.units_with_past is not None and metric.unused_past is None


def _helps(metric: MetricAggregates) -> bool:
    assert metric.nonzero is not None and metric.units_with_past is not None
    return bool(is_worthwhile(metric.overall.moments[:, 0].pool(0), metric.nonzero.sum(), metric.units_with_past.sum()))


def _plain(metric: MetricAggregates) -> MetricAggregates:
    def plain(segment: Segment) -> Segment:
        return replace(segment, moments=without_covariates(segment.moments))

    return replace(
        metric,
        overall=plain(metric.overall),
        by_day=without_covariates(metric.by_day),
        segments={name: plain(segment) for name, segment in metric.segments.items()},
        unused_past=metric.overall.moments[:, 0],
    )
