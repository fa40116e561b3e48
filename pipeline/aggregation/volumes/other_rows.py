"""The units' rows that the primary does not read, which can show a variant that logs less of everything."""

import numpy as np

from pipeline.aggregation import clock, steps
from pipeline.aggregation.census import Census
from pipeline.aggregation.metrics import ALL_ROWS
from pipeline.aggregation.plan import Plan
from pipeline.aggregation.volumes.readings import FilterUse
from pipeline.engines import Engine
from pipeline.model.aggregates import Moments
from pipeline.model.volumes import Volumes
from pipeline.sql_rendering import render

_LARGE_GAP, _LEAST_Z = 1.15, 2
"""These rows cost a scan, so they are counted only where the primary's rows differ as a loss would make them."""


def count_other_rows(
    plan: Plan, engine: Engine, readings: list[FilterUse], census: Census, volumes: Volumes
) -> Moments | None:
    """[variant, phase] A unit's number of other rows in the source of the primary's first filter."""
    reading, primary = readings[0], volumes.filters[0]
    conditions = [each.filter.condition for each in readings if each.part == reading.part]
    is_own = reading.reader is plan.experiments[reading.experiment].reader
    if plan.needs_no_join or ALL_ROWS in conditions or not (primary.matched and primary.total.rows):
        return None
    if sum(primary.matched) == sum(volumes.sources[primary.source].rows) or not _differ(volumes, census):
        return None
    if is_own and (where := plan.experiments[reading.experiment].where):
        conditions.append(where)
    phases = np.arange(len(plan.experiments[reading.experiment].phases))
    units = census.entered @ (census.phase_of_day[:, None] == phases).astype(float)
    totals = np.zeros((*units.shape, 2))
    values = {"reading": reading, "since": clock.moved(plan.origin, -clock.DAY), "condition": " or ".join(conditions)}
    for part in plan.in_ranges():
        engine.make(steps.unit_windows(part, reading.source))
        for arm, phase, *sums in engine.rows(render("volumes/other_rows", plan=part, **values)):
            totals[arm, phase] += sums
    mean = totals[..., :1] / np.maximum(units, 1)[..., None]
    return Moments(("value",), units, mean, (totals[..., 1:] - mean * totals[..., :1])[..., None])


def _differ(volumes: Volumes, census: Census) -> bool:
    rows, units = np.array(volumes.filters[0].total.rows)[:, 0] + 0.5, np.maximum(census.entered.sum(1), 1)
    gaps = np.abs(np.log(rows[1:] / units[1:] * units[0] / rows[0]))
    return bool(((gaps > np.log(_LARGE_GAP)) & (gaps > _LEAST_Z * np.sqrt(1 / rows[0] + 1 / rows[1:]))).any())
