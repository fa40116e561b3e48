"""A second look at each primary's rows alone: by time since entry, and by the variants of other experiments."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pipeline.aggregation import steps
from pipeline.aggregation.census import Census
from pipeline.aggregation.companions import Exposed, interacting
from pipeline.aggregation.metric_planner import plan_metrics
from pipeline.aggregation.metrics import UnitValue
from pipeline.aggregation.plan import OWN_COLUMNS, ExperimentQuery, Plan
from pipeline.aggregation.questions.overlaps import OverlapCounter
from pipeline.aggregation.questions.question import NUMBERS, Question, of_all_units, parts_of, question_of
from pipeline.engines import Engine, make
from pipeline.model.aggregates import Moments, Overlaps
from pipeline.sql_rendering import Names, render


@dataclass(frozen=True)
class Answers:
    periods: dict[int, Moments] = field(default_factory=dict)
    overlaps: tuple[Overlaps, ...] = ()


def ask(plan: Plan, engine: Engine, censuses: Mapping[str, Census]) -> dict[str, Answers]:
    """By experiment. The steps through `moments` have been made."""
    if not (questions := [] if plan.needs_no_join else _questions(plan, censuses)):
        return {}
    parts = {(each.query.number, span): wanted for each in questions for span, wanted in parts_of(each).items()}
    metrics, columns = plan_metrics(parts, Names(OWN_COLUMNS), needs_no_join=False, purpose="for questions")

    def values(query: ExperimentQuery, span: str) -> list[UnitValue]:
        """With the caps that all of the experiment's units gave."""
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
        each.query.name: Answers(
            _periods(each, censuses[each.query.name], by_period[each.query.number], len(plan.profile.key_ranges)),
            overlaps.of(each) if overlaps and each.others else (),
        )
        for each in questions
    }


def _questions(plan: Plan, censuses: Mapping[str, Census]) -> list[Question]:
    by_name = {query.name: query for query in plan.experiments if not isinstance(query.experiment, Exposed)}
    others = interacting(plan.config, [query.name for query in plan.reported], by_name)
    asked = (
        question_of(plan, query, censuses[query.name], [by_name[name] for name in others[query.name]])
        for query in plan.reported
    )
    return [question for question in asked if question]


def _periods(question: Question, census: Census, rows: Sequence[tuple[Any, ...]], ranges: int) -> dict[int, Moments]:
    completed = np.array([(question.last_complete - day).days for day in census.days])
    in_phase = census.phase_of_day[:, None] == np.arange(len(question.query.phases))
    periods = {}
    for length, count in question.periods.items():
        has_completed = completed >= length * np.arange(1, count + 1)[:, None]
        units = (census.entered[:, None, :] * has_completed) @ in_phase.astype(float)
        active = np.zeros((ranges, *units.shape, NUMBERS))
        for key_range, arm, phase, days, period, *numbers in rows:
            if days == length:
                active[key_range, arm, period, phase] = numbers
        periods[length] = of_all_units(units, active, question.in_period)
    return periods
