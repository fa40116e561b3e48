"""Arrays into the rows of a result, with the corrections that span them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pipeline.analysis import reasons
from pipeline.analysis.columns import Columns, columns, observed
from pipeline.analysis.measuring import OVERALL, Measured
from pipeline.analysis.readings import Running, lift_curves, readings
from pipeline.model.results import Distribution, ExperimentResult, Row, SegmentTest
from pipeline.stats.arrays import plain, quiet, take
from pipeline.stats.classical import expected_counts, holm
from pipeline.stats.distributions import Beta, Student
from pipeline.stats.variation import heterogeneity


def tabulate(result: ExperimentResult, metrics: Sequence[Measured], running: Running | None = None) -> ExperimentResult:
    """The result with its metrics, its rows (overall ones first) and its tests of segments."""
    challengers = list(result.units)[1:]
    prior = metrics[0].headline_prior
    lift_prior = tuple(zip(prior.taus, prior.weights, strict=True))
    result = replace(
        result, metrics=tuple(metric.facts for metric in metrics), lift_prior=lift_prior, no_effect=prior.no_effect
    )
    if not challengers:
        return result
    tables = [columns(metric) for metric in metrics]
    _adjust(tables)
    rows = [
        row for metric, table in zip(metrics, tables, strict=True) for row in _rows(metric, table, challengers, running)
    ]
    rows.sort(key=lambda row: row.segment is not None)
    return replace(result, results=tuple(rows), segment_tests=_segment_tests(metrics, challengers))


def _adjust(tables: Sequence[Columns]) -> None:
    """Holm's correction, over the overall rows as one family and the segment rows as another."""
    p_values = np.concatenate([table["p_value"] for table in tables], 1)
    widths = [table["p_value"].shape[1] for table in tables]
    overall = np.concatenate([np.arange(width) == 0 for width in widths])
    for family in (overall, ~overall):
        p_values[:, family] = holm(p_values[:, family].ravel()).reshape(len(p_values), -1)
    for table, adjusted in zip(tables, np.split(p_values, np.cumsum(widths)[:-1], 1), strict=True):
        table["p_adjusted"] = adjusted


def _rows(metric: Measured, table: Columns, challengers: Sequence[str], running: Running | None) -> Iterator[Row]:
    shape = len(challengers), len(metric.segment_values)
    whole = (array if array.shape == shape else np.full(shape, array) for array in table.values())
    values = zip(*(plain(array.T.ravel()) for array in whole), strict=True)
    details = _details(metric, running)
    for segment, value in metric.segment_values:
        for index, variant in enumerate(challengers):
            fields = dict(zip(table, next(values), strict=True))
            if segment is None:
                fields |= {name: each[index] for name, each in details.items()}
            fields |= {"metric": metric.facts.name, "role": metric.facts.role, "variant": variant}
            row = Row(segment=segment, segment_value=value, **fields)
            if None in (row.lift_low, row.bayes_factor, row.chance_better, row.p_value):
                row = replace(row, missing=reasons.missing(row, metric.facts))
            yield row


@quiet
def _details(metric: Measured, running: Running | None) -> dict[str, list[Any]]:
    """What only overall rows carry, for each challenger."""
    control, challenger = (distributions(take(arm, OVERALL)) for arm in metric.arms)
    details: dict[str, list[Any]] = {"control_posterior": control, "posterior": challenger}
    if metric.groups.covariates:
        removed = 1 - metric.effect.pooled.difference[OVERALL] / metric.effect.unadjusted[OVERALL]
        details["variance_removed"] = plain(np.maximum(removed, 0))
    if metric.contributors is not None:
        first, *others = metric.contributors.astype(int).tolist()
        details |= {"contributors": others, "control_contributors": [first] * len(others)}
    if metric.has_counts_table:
        seen = observed(metric)[OVERALL]
        for name, tables in (("observed", seen), ("expected", expected_counts(seen))):
            details[name] = [
                tuple(map(tuple, table)) if cells.sum(1).all() else None
                for table, cells in zip(plain(tables), seen, strict=True)
            ]
    if metric.facts.role == "primary":
        details["lift_curve"] = lift_curves(metric)
        if running:
            details["readings"] = readings(metric, running)
    return details


def distributions(posterior: Beta | Student) -> list[Distribution | None]:
    family: Any = "beta" if isinstance(posterior, Beta) else "normal" if posterior.is_normal else "t"
    parameters = list(vars(posterior).values())[: 2 + (family == "t")]
    return [
        None if None in each else Distribution(family=family, parameters=each)
        for each in zip(*map(plain, parameters), strict=True)
    ]


def _segment_tests(metrics: Sequence[Measured], challengers: Sequence[str]) -> tuple[SegmentTest, ...]:
    names, p_values = [], []
    for metric in metrics:
        segments = np.array([segment for segment, _ in metric.segment_values])
        for segment in dict.fromkeys(segments[1:]):
            names += [(metric.facts.name, variant, segment) for variant in challengers]
            p_values += list(heterogeneity(take(metric.effect, np.s_[:, segments == segment])).p_value)
    p_array = np.array(p_values, float)
    return tuple(
        SegmentTest(metric=metric, variant=variant, segment=segment, p_value=p_value, p_adjusted=adjusted)
        for (metric, variant, segment), p_value, adjusted in zip(
            names, plain(p_array), plain(holm(p_array)), strict=True
        )
    )
