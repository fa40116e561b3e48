"""What each challenger is worth: its expected lift, and what that comes to in a month."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pipeline.analysis import traffic
from pipeline.analysis.measuring import OVERALL, Measured
from pipeline.model.aggregates import Aggregates
from pipeline.model.kinds import KINDS
from pipeline.model.results import ExperimentResult
from pipeline.stats.arrays import plain, take
from pipeline.stats.shrinkage import expected

_ENDS = ("", "_low", "_high")


def appraise(result: ExperimentResult, metrics: Sequence[Measured], aggregates: Aggregates | None) -> ExperimentResult:
    """The result with the worth of each overall row. Numbers that cannot be trusted are given none."""
    if result.verdict == "invalid":
        return result
    monthly_units = traffic.monthly_units(aggregates) if aggregates else None
    worth = []
    for metric in metrics:
        shrunk = vars(expected(take(metric.effect, OVERALL), metric.headline_prior))
        units = np.nan if monthly_units is None or not KINDS[metric.facts.kind].adds_up else monthly_units
        fields = {f"expected_lift{end}": shrunk[f"lift{end}"] for end in _ENDS}
        fields |= {f"per_month{end}": shrunk[f"difference{end}"] * units for end in _ENDS}
        worth += [dict(zip(fields, each, strict=True)) for each in zip(*map(plain, fields.values()), strict=True)]
    # Overall rows come first, by metric and then by challenger.
    rows = [replace(row, **fields) for row, fields in zip(result.results, worth, strict=False)]
    return replace(result, results=(*rows, *result.results[len(rows) :]), monthly_units=monthly_units)
