"""Runs sql/questions/, which breaks each primary down by period since entry and by other experiments' variants."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pipeline.aggregation import steps
from pipeline.aggregation.census import Census
from pipeline.aggregation.companions import Exposed, interacting
from pipeline.aggregation.metric_planner import plan_metrics
from pipeline.aggregation.metrics import UnitValue
from pipeline.aggregation.plan import OWN_COLUMNS, ExperimentQuery, Plan
from pipeline.aggregation.questions.breakdowns import (
    MOMENT_COLUMNS,
    PrimaryBreakdown,
    parts_of,
    plan_breakdown,
    with_idle_units,
)
from pipeline.aggregation.questions.overlaps import OverlapCounter
from pipeline.engines import Engine, make
from pipeline.model.aggregates import Moments, Overlaps, sum_by_phase
from pipeline.sql_rendering import Names, render


@dataclass(frozen=True)
class BreakdownMoments:
    periods: dict[int, Moments] = field(default_factory=dict)
    overlaps: tuple[Overlaps, ...] = ()


def break_down_primaries(plan: Plan, engine: Engine, censuses: Mapping[str, Census]) -> dict[str, BreakdownMoments]:
    """Return the `periods` and `overlaps` of `Aggregates`, by experiment. The steps through `moments` must have run."""
    if not (questions := [] if plan.needs_no_join else _questions(plan, censuses)):
        return {}
    parts = {(each.query.number, span): wanted for each in questions for span, wanted in parts_of(each).items()}
    metrics, columns = plan_metrics(parts, Names(OWN_COLUMNS), needs_no_join=False, purpose="for questions")

    def values(query: ExperimentQuery, span: str) -> list[UnitValue]:
        """Return the primary's values for a span, with the same caps as in the experiment's main result."""
        planned, own = columns.get((query.number, span)), query.metrics[query.experiment.primary].values
        pairs = planned.outcomes.items() if planned else ()
        return [replace(value, cap=own[column].cap, limit=own[column].limit) for column, value in pairs]

    questions = [
        replace(q, in_window=values(q.query, "window"), in_period=values(q.query, "period")) for q in questions
    ]
    overlaps = OverlapCounter(plan, engine, questions) if any(each.others for each in questions) else None
    lengths = sorted({length for each in questions for length in each.periods} | ({0} if overlaps else set()))
    numbered = {each.query.number: each for each in questions}
    by_experiment = [numbered.get(query.number) for query in plan.experiments]
    by_period: dict[int, list[tuple[Any, ...]]] = defaultdict(list)
    for number, part in enumerate(plan.in_ranges()):
        make(engine, steps.primary_totals(part, metrics, questions=by_experiment, lengths=lengths))
        for experiment, *row in engine.rows(render("questions/period_moments", questions=by_experiment)):
            by_period[experiment].append((number, *row))
        if overlaps:
            overlaps.count_range(part)
    return {
        each.query.name: BreakdownMoments(
            _periods(each, censuses[each.query.name], by_period[each.query.number], len(plan.profile.key_ranges)),
            overlaps.of(each) if overlaps and each.others else (),
        )
        for each in questions
    }


def _questions(plan: Plan, censuses: Mapping[str, Census]) -> list[PrimaryBreakdown]:
    by_name = {query.name: query for query in plan.experiments if not isinstance(query.experiment, Exposed)}
    others = interacting(plan.config, [query.name for query in plan.reported], by_name)
    asked = (
        plan_breakdown(plan, query, censuses[query.name], [by_name[name] for name in others[query.name]])
        for query in plan.reported
    )
    return [question for question in asked if question]


def _periods(question: PrimaryBreakdown, census: Census, rows: steps.Rows, ranges: int) -> dict[int, Moments]:
    completed = np.array([(question.last_complete - day).days for day in census.days])
    periods = {}
    for length, count in question.periods.items():
        has_completed = completed >= length * np.arange(1, count + 1)[:, None]
        units = sum_by_phase(census.entered[:, None] * has_completed, census.phase_of_day, len(question.query.phases))
        active = np.zeros((ranges, *units.shape, MOMENT_COLUMNS))
        for key_range, arm, phase, days, period, *numbers in rows:
            if days == length:
                active[key_range, arm, period, phase] = numbers
        periods[length] = with_idle_units(units, active, question.in_period)
    return periods
