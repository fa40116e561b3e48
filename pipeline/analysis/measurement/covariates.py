"""The choice of which metrics are adjusted for each unit's past (CUPED) tonight, and the test for imbalance."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pipeline.model.aggregates import Aggregates, Floats, MetricAggregates, Moments, Segment
from pipeline.model.stacks import in_stacks
from pipeline.stats.adjustment import differences_before_entry, is_worthwhile, without_covariates
from pipeline.stats.arrays import stacked

IMBALANCED = 0.001


@dataclass(frozen=True)
class Imbalance:
    """The strongest sign that the arms differed before entry."""

    p_value: float
    """The p-value with Bonferroni's correction for every covariate and challenger that was tested."""
    metric: str
    challenger: int
    difference: float


class CovariateChoice(NamedTuple):
    aggregates: Aggregates
    """The aggregates without the standard covariates, wherever those would not help or cannot be trusted."""
    imbalance: Imbalance | None


def choose_covariates(experiments: Mapping[str, Aggregates]) -> dict[str, CovariateChoice]:
    """Drop the standard covariates where they do not help, or where the arms differ before entry.

    With such an imbalance the past may hold outcomes, and adjusting for it would take away the effect.
    """
    metrics = {(name, metric): each for name, one in experiments.items() for metric, each in one.metrics.items()}
    offered = {key: each for key, each in metrics.items() if each.units_with_past is not None and not each.unused_past}
    helps = in_stacks(_helps, offered, lambda metric: _shape(metric.overall.moments))
    arms = {key: metric.unused_past or metric.overall.moments[:, 0] for key, metric in metrics.items()}
    before_entry = in_stacks(_before_entry, {key: each for key, each in arms.items() if each.covariates}, _shape)

    def settled(name: str, aggregates: Aggregates) -> CovariateChoice:
        keys = {metric: (name, metric) for metric in aggregates.metrics}
        imbalance = _strongest({metric: before_entry[key] for metric, key in keys.items() if key in before_entry})
        is_trusted = imbalance is None or imbalance.p_value >= IMBALANCED
        plain = {
            metric: _unadjusted(offered[key])
            for metric, key in keys.items()
            if key in offered and not (helps[key] and is_trusted)
        }
        return CovariateChoice(replace(aggregates, metrics={**aggregates.metrics, **plain}), imbalance)

    return {name: settled(name, aggregates) for name, aggregates in experiments.items()}


def with_chosen_covariates(aggregates: Aggregates) -> Aggregates:
    return choose_covariates({"": aggregates})[""].aggregates


def _shape(moments: Moments) -> Hashable:
    return moments.columns, moments.n.shape


def _helps(metrics: Sequence[MetricAggregates]) -> list[bool]:
    everyone = stacked([metric.overall.moments for metric in metrics])[:, :, 0].pool(1)
    nonzero, with_past = np.array([(metric.nonzero, metric.units_with_past) for metric in metrics]).sum(-1).T
    return list(is_worthwhile(everyone, nonzero, with_past))


def _before_entry(arms: Sequence[Moments]) -> list[tuple[Floats, Floats]]:
    return list(zip(*differences_before_entry(stacked(arms)), strict=True))


def _strongest(before_entry: Mapping[str, tuple[Floats, Floats]]) -> Imbalance | None:
    """Pick the smallest p-value, from each metric's differences and p-values as [covariate, challenger]."""
    tests = [
        Imbalance(float(p_values[at]), metric, int(at[1]), float(differences[at]))
        for metric, (differences, p_values) in before_entry.items()
        for at in zip(*np.nonzero(~np.isnan(p_values)), strict=True)
    ]
    if not tests:
        return None
    strongest = min(tests, key=lambda test: test.p_value)
    return replace(strongest, p_value=min(strongest.p_value * len(tests), 1.0))


def _unadjusted(metric: MetricAggregates) -> MetricAggregates:
    def plain(segment: Segment) -> Segment:
        return replace(segment, moments=without_covariates(segment.moments))

    return replace(
        metric,
        overall=plain(metric.overall),
        by_day=without_covariates(metric.by_day),
        segments={name: plain(segment) for name, segment in metric.segments.items()},
        unused_past=metric.overall.moments[:, 0],
    )
