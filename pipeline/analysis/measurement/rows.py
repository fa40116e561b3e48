"""An experiment's metrics as the rows of its result, with Holm's corrections across them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from pipeline.analysis.decision import reasons
from pipeline.analysis.measurement.metrics import Measured
from pipeline.analysis.measurement.readings import RunningEffects, readings
from pipeline.model.results import ExperimentResult, Row, SegmentTest
from pipeline.stats.arrays import plain
from pipeline.stats.classical import holm


def tabulate(
    result: ExperimentResult, metrics: Sequence[Measured], running: RunningEffects | None = None
) -> ExperimentResult:
    """Add the metrics, the rows (overall ones first) and the tests of segments to a result."""
    challengers = list(result.units)[1:]
    prior = metrics[0].headline_prior
    lift_prior = tuple(zip(prior.taus, prior.weights, strict=True))
    result = replace(
        result, metrics=tuple(metric.facts for metric in metrics), lift_prior=lift_prior, no_effect=prior.no_effect
    )
    if not challengers:
        return result
    adjusted = iter(_adjusted_p_values(metrics))
    rows = [row for metric in metrics for row in _rows(metric, challengers, adjusted, running)]
    rows.sort(key=lambda row: row.segment is not None)
    return replace(result, results=tuple(rows), segment_tests=_segment_tests(metrics, challengers))


def _adjusted_p_values(metrics: Sequence[Measured]) -> list[float | None]:
    """Return each row's p-value under Holm's correction. Overall rows are one family, and segment rows another."""
    p_values = np.concatenate([metric.table.p_values for metric in metrics], 1)
    overall = np.array([segment is None for metric in metrics for segment, _ in metric.segment_values])
    for family in (overall, ~overall):
        p_values[:, family] = holm(p_values[:, family].ravel()).reshape(len(p_values), -1)
    return list(plain(p_values.T.ravel()))


def _rows(
    metric: Measured, challengers: Sequence[str], adjusted: Iterator[float | None], running: RunningEffects | None
) -> Iterator[Row]:
    facts, table = metric.facts, metric.table
    details = dict(zip(challengers, _details(metric, running), strict=True))
    for ((segment, value), variant), values in zip(
        product(metric.segment_values, challengers), table.rows, strict=True
    ):
        fields = dict(zip(table.fields, values, strict=True))
        fields.update(metric=facts.name, role=facts.role, variant=variant, p_adjusted=next(adjusted))
        fields.update(details[variant] if segment is None else {"segment": segment, "segment_value": value})
        row = Row(**fields)
        if None in (row.lift_low, row.bayes_factor, row.chance_better, row.p_value):
            row = replace(row, missing=reasons.missing(row, facts))
        yield row


def _details(metric: Measured, running: RunningEffects | None) -> list[dict[str, Any]]:
    """Return the fields that only overall rows have, for each challenger."""
    details = metric.table.details
    if running and metric.facts.role == "primary":
        return [fields | {"readings": by_day} for fields, by_day in zip(details, readings(running), strict=True)]
    return details


def _segment_tests(metrics: Sequence[Measured], challengers: Sequence[str]) -> tuple[SegmentTest, ...]:
    tests = {
        (metric.facts.name, variant, segment): p_value
        for metric in metrics
        for segment, by_challenger in metric.table.segment_p_values.items()
        for variant, p_value in zip(challengers, by_challenger, strict=True)
    }
    p_values = np.array(list(tests.values()), float)
    return tuple(
        SegmentTest(metric=metric, variant=variant, segment=segment, p_value=p_value, p_adjusted=adjusted)
        for (metric, variant, segment), p_value, adjusted in zip(
            tests, plain(p_values), plain(holm(p_values)), strict=True
        )
    )
