"""Counts the units' rows that the primary does not read, which can reveal a variant that logs less of everything."""

import numpy as np

from pipeline.aggregation import clock, steps
from pipeline.aggregation.census import Census
from pipeline.aggregation.metrics import ALL_ROWS
from pipeline.aggregation.plan import Plan
from pipeline.aggregation.volumes.filter_uses import FilterUse
from pipeline.engines import Engine
from pipeline.model.aggregates import Moments, sum_by_phase
from pipeline.model.volumes import Volumes
from pipeline.sql_rendering import render

_LARGE_GAP, _LEAST_Z = 1.15, 2
"""The count costs a scan, so it is made only if the primary's rows per unit differ by this ratio and z-score."""


def count_other_rows(
    plan: Plan, engine: Engine, readings: list[FilterUse], census: Census, volumes: Volumes
) -> Moments | None:
    """Return [variant, phase] moments of a unit's other rows in the primary's source, or None if not worth counting."""
    reading, primary, query = readings[0], volumes.filters[0], plan.experiments[readings[0].experiment]
    conditions = [each.filter.condition for each in readings if each.part == reading.part]
    if plan.needs_no_join or ALL_ROWS in conditions or not (primary.matched and primary.total.rows):
        return None
    if sum(primary.matched) == sum(volumes.sources[primary.source].rows) or not _row_rates_differ(volumes, census):
        return None
    if reading.reader is query.reader and query.where:
        conditions.append(query.where)
    units = sum_by_phase(census.entered, census.phase_of_day, len(query.phases))
    totals = np.zeros((*units.shape, 2))
    values = {"reading": reading, "since": clock.moved(plan.origin, -clock.DAY), "condition": " or ".join(conditions)}
    for part in plan.in_ranges():
        engine.make(steps.unit_windows(part, reading.source))
        for arm, phase, *sums in engine.rows(render("volumes/other_rows", plan=part, **values)):
            totals[arm, phase] += sums
    mean = totals[..., :1] / np.maximum(units, 1)[..., None]
    return Moments(("value",), units, mean, (totals[..., 1:] - mean * totals[..., :1])[..., None])


def _row_rates_differ(volumes: Volumes, census: Census) -> bool:
    rows, units = np.array(volumes.filters[0].total.rows)[:, 0] + 0.5, np.maximum(census.entered.sum(1), 1)
    gaps = np.abs(np.log(rows[1:] / units[1:] * units[0] / rows[0]))
    return bool(((gaps > np.log(_LARGE_GAP)) & (gaps > _LEAST_Z * np.sqrt(1 / rows[0] + 1 / rows[1:]))).any())
