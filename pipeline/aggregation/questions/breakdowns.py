"""Decides which breakdowns each primary gets, and turns their rows into `Moments`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Any

import numpy as np

from pipeline.aggregation.census import Census
from pipeline.aggregation.metrics import MetricPart, UnitValue
from pipeline.aggregation.plan import ExperimentQuery, Plan
from pipeline.config import limits
from pipeline.model.aggregates import OUTCOMES, Floats, Moments
from pipeline.model.kinds import KINDS

WEEK = 7
MOMENT_COLUMNS = 6
"""The number of columns in the macro `moments` of sql/questions/: the units, two means and three (co)variances."""


@dataclass(frozen=True)
class PrimaryBreakdown:
    """The breakdowns that one experiment's primary gets. The SQL calls it a `question`."""

    query: ExperimentQuery
    others: Sequence[ExperimentQuery]
    """The experiments that may interact with this one."""
    periods: Mapping[int, int]
    """For each period length in days, how many periods the earliest units have completed."""
    last_complete: date
    """A unit has completed `last_complete - day of entry` days."""
    in_window: Sequence[UnitValue] = ()
    in_period: Sequence[UnitValue] = ()
    """The primary's value and any denominator: over its own window, and over one period."""


def plan_breakdown(
    plan: Plan, query: ExperimentQuery, census: Census, others: Sequence[ExperimentQuery]
) -> PrimaryBreakdown | None:
    kinds = [KINDS[part.metric.kind] for part in query.primary_parts]
    if not census.days or kinds[0].estimand == "quantile":
        return None
    readers = [query.reader, *(part.route.reader for part in query.primary_parts)]
    wait = plan.config.wait(query.experiment.primary)
    last = min(*(plan.settled_through(query, reader) for reader in readers), query.last_day + wait)
    if all(reader.dated for reader in readers[1:]) or (query.reader.dated and not query.trigger):
        # With dates in place of times, the day of entry counts as a complete first day.
        last += timedelta(1)
    days = (last - census.days[0]).days
    periods = {}
    if all(reader.table.time for reader in readers) and all(kind.accumulates for kind in kinds):
        periods = {length: days // length for length in ((WEEK,) if days >= 2 * WEEK else (WEEK, 1)) if days >= length}
    return PrimaryBreakdown(query, others, periods, last) if periods or others else None


def parts_of(question: PrimaryBreakdown) -> dict[str, list[MetricPart]]:
    def plain(**keys: Any) -> list[MetricPart]:
        keys |= {"lookback": None, "cap": None, "currency": None}
        return [
            replace(part, metric=part.metric.model_copy(update=keys), role="secondary", is_adjusted=False)
            for part in question.query.primary_parts
        ]

    # Periods run on past the metric's own window, so they are cut from the longest window there can be.
    parts = {"window": plain()} if question.others else {}
    return parts | ({"period": plain(after=None, window=timedelta(limits.DAYS))} if question.periods else {})


def with_idle_units(units: Floats, active: Floats, values: Sequence[UnitValue]) -> Moments:
    """Return moments over all `units`, given the SQL's [key range, group, column] moments of those with events."""
    width = len(values)
    scatter = active[..., :1, None] * active[..., [[3, 4], [4, 5]]]
    with_events = Moments(
        OUTCOMES[:width], active[..., 0], active[..., 1 : 1 + width], scatter[..., :width, :width]
    ).pool(0)
    idle = np.broadcast_to([value.without_events for value in values], with_events.mean.shape)
    return with_events + Moments(with_events.columns, units - with_events.n, idle, 0 * with_events.scatter)
