"""What is asked of each primary, and the moments that answer it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Any

import numpy as np

from pipeline.aggregation.census import Census
from pipeline.aggregation.metrics import Part, UnitValue
from pipeline.aggregation.plan import ExperimentQuery, Plan
from pipeline.config import limits
from pipeline.model.aggregates import OUTCOMES, Floats, Moments
from pipeline.model.kinds import KINDS

WEEK = 7
NUMBERS = 6
"""The moments of a group in SQL: its units, two means and three (co)variances."""


@dataclass(frozen=True)
class Question:
    """What is asked of one experiment's primary."""

    query: ExperimentQuery
    others: Sequence[ExperimentQuery]
    """The experiments that may interact with it."""
    periods: Mapping[int, int]
    """For each length of period in days, how many of them its first units have completed."""
    last_complete: date
    """A day of entry has completed so many days as lie between it and this one."""
    in_window: Sequence[UnitValue] = ()
    in_period: Sequence[UnitValue] = ()
    """Its value and any denominator."""


def question_of(
    plan: Plan, query: ExperimentQuery, census: Census, others: Sequence[ExperimentQuery]
) -> Question | None:
    kinds = [KINDS[part.metric.kind] for part in query.primary_parts]
    if not census.days or kinds[0].estimand == "quantile":
        return None
    readers = [query.reader, *(part.route.reader for part in query.primary_parts)]
    wait = plan.config.wait(query.experiment.primary)
    last = min(*(plan.settled_through(query, reader) for reader in readers), query.last_day + wait)
    if all(reader.dated for reader in readers[1:]) or (query.reader.dated and not query.trigger):
        # The day of entry is itself a whole first day.
        last += timedelta(1)
    days = (last - census.days[0]).days
    periods = {}
    if all(reader.table.time for reader in readers) and all(kind.accumulates for kind in kinds):
        periods = {length: days // length for length in ((WEEK,) if days >= 2 * WEEK else (WEEK, 1)) if days >= length}
    return Question(query, others, periods, last) if periods or others else None


def parts_of(question: Question) -> dict[str, list[Part]]:
    def plain(**keys: Any) -> list[Part]:
        keys |= {"lookback": None, "cap": None, "currency": None}
        return [
            replace(part, metric=part.metric.model_copy(update=keys), role="secondary", is_adjusted=False)
            for part in question.query.primary_parts
        ]

    # The periods cut a window that never closes.
    parts = {"window": plain()} if question.others else {}
    return parts | ({"period": plain(after=None, window=timedelta(limits.DAYS))} if question.periods else {})


def of_all_units(units: Floats, active: Floats, values: Sequence[UnitValue]) -> Moments:
    """From each group's units, and [range, group, number] the moments of those with events, as SQL lists them."""
    width = len(values)
    scatter = active[..., :1, None] * active[..., [[3, 4], [4, 5]]]
    with_events = Moments(
        OUTCOMES[:width], active[..., 0], active[..., 1 : 1 + width], scatter[..., :width, :width]
    ).pool(0)
    idle = np.broadcast_to([value.without_events for value in values], with_events.mean.shape)
    return with_events + Moments(with_events.columns, units - with_events.n, idle, 0 * with_events.scatter)
