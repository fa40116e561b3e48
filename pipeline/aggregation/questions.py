"""A second look at each primary's rows alone: by time since entry, and by the variants of other experiments."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from itertools import permutations
from typing import Any

import numpy as np

from pipeline.aggregation import steps
from pipeline.aggregation.census import Census
from pipeline.aggregation.companions import Exposed, may_interact
from pipeline.aggregation.metric_planner import plan_metrics
from pipeline.aggregation.metrics import Part, UnitValue
from pipeline.aggregation.plan import OWN_COLUMNS, ExperimentQuery, Plan
from pipeline.config import limits
from pipeline.engines import Engine, make
from pipeline.model.aggregates import OUTCOMES, Floats, Moments, Overlap
from pipeline.model.kinds import KINDS
from pipeline.sql_rendering import Names, render

WEEK = 7

PairRows = defaultdict[tuple[str, int, int], list[tuple[Any, ...]]]
"""By file, experiment and other experiment."""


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


@dataclass(frozen=True)
class Answers:
    periods: dict[int, Moments] = field(default_factory=dict)
    overlaps: dict[str, Overlap] = field(default_factory=dict)


def ask(plan: Plan, engine: Engine, censuses: Mapping[str, Census]) -> dict[str, Answers]:
    """By experiment. The steps through `moments` have been made."""
    asked = (_question(plan, query, censuses[query.name]) for query in plan.reported if not plan.needs_no_join)
    questions = [question for question in asked if question]
    if not questions:
        return {}
    parts = {(each.query.number, span): wanted for each in questions for span, wanted in _parts(each).items()}
    metrics, columns = plan_metrics(parts, Names(OWN_COLUMNS), needs_no_join=False, purpose="for questions")

    def values(query: ExperimentQuery, span: str) -> list[UnitValue]:
        """With the caps that all of the experiment's units gave."""
        planned, own = columns.get((query.number, span)), query.metrics[query.experiment.primary].values
        pairs = planned.outcomes.items() if planned else ()
        return [replace(value, cap=own[column].cap, limit=own[column].limit) for column, value in pairs]

    questions = [
        replace(q, in_window=values(q.query, "window"), in_period=values(q.query, "period")) for q in questions
    ]
    lengths = sorted(
        {length for each in questions for length in each.periods} | {0 for each in questions if each.others}
    )
    by_period: dict[int, list[tuple[Any, ...]]] = defaultdict(list)
    by_pair: PairRows = defaultdict(list)
    groups = {}
    if 0 in lengths:
        engine.make(steps.overlap_groups(plan, questions=questions))
        listed = engine.rows("select distinct overlap_group, experiment, arm, phase from step.overlap_groups")
        groups = {group: rest for group, *rest in listed}
    for key_range in plan.key_ranges:
        make(engine, steps.in_range(plan, key_range))
        make(engine, steps.primary_totals(plan, metrics, questions=questions, lengths=lengths))
        for experiment, *row in engine.rows(render("questions/period_moments", questions=questions)):
            by_period[experiment].append(tuple(row))
        if groups:
            engine.make(steps.overlap_members(plan))
            for file, own, other, numbers in _pairs(engine):
                (experiment, arm, phase), (neighbour, other_arm, other_phase) = groups[own], groups[other]
                by_pair[file, experiment, neighbour].append((arm, phase, other_arm, other_phase, numbers))
    return {
        each.query.name: Answers(
            _periods(each, censuses[each.query.name], by_period[each.query.number]),
            _overlaps(plan, each, by_pair),
        )
        for each in questions
    }


def _pairs(engine: Engine) -> Iterator[tuple[str, int, int, list[float]]]:
    """The rows of both files about pairs of groups, each with a group that is asked about first."""
    for first, second, *numbers in engine.rows(render("questions/overlap_units")):
        yield from (("overlap_units", own, other, numbers) for own, other in permutations((first, second)) if own % 2)
    for own, other, *numbers in engine.rows(render("questions/overlap_moments")):
        yield "overlap_moments", own, other, numbers


def _question(plan: Plan, query: ExperimentQuery, census: Census) -> Question | None:
    kinds = [KINDS[part.metric.kind] for part in query.primary_parts]
    if not census.days or kinds[0].estimand == "quantile":
        return None
    readers = [query.reader, *(part.route.reader for part in query.primary_parts)]
    wait = plan.config.wait(query.experiment.primary)
    last = min(plan.as_of, query.last_day + wait)
    if all(reader.dated for reader in readers[1:]) or (query.reader.dated and not query.trigger):
        # The day of entry is itself a whole first day.
        last += timedelta(1)
    days = (last - census.days[0]).days
    periods = {}
    if all(reader.table.time for reader in readers) and all(kind.accumulates for kind in kinds):
        periods = {length: days // length for length in ((WEEK,) if days >= 2 * WEEK else (WEEK, 1)) if days >= length}
    candidates = (other for other in plan.experiments if not isinstance(other.experiment, Exposed))
    others = [other for other in candidates if may_interact(plan.config, query.name, other.name)]
    return Question(query, others, periods, last) if periods or others else None


def _parts(question: Question) -> dict[str, list[Part]]:
    def plain(**keys: Any) -> list[Part]:
        keys |= {"lookback": None, "cap": None, "currency": None}
        return [
            replace(part, metric=part.metric.model_copy(update=keys), role="secondary", is_adjusted=False)
            for part in question.query.primary_parts
        ]

    # The periods cut a window that never closes.
    parts = {"window": plain()} if question.others else {}
    return parts | ({"period": plain(after=None, window=timedelta(limits.DAYS))} if question.periods else {})


def _periods(question: Question, census: Census, rows: Iterable[tuple[Any, ...]]) -> dict[int, Moments]:
    completed = np.array([(question.last_complete - day).days for day in census.days])
    in_phase = census.phase_of_day[:, None] == np.arange(len(question.query.phases))
    periods = {}
    for length, count in question.periods.items():
        has_completed = completed >= length * np.arange(1, count + 1)[:, None]
        units = (census.entered[:, None, :] * has_completed) @ in_phase.astype(float)
        active = [((arm, period, phase), numbers) for arm, phase, days, period, *numbers in rows if days == length]
        periods[length] = _moments(units, active, question.in_period)
    return periods


def _overlaps(plan: Plan, question: Question, rows: PairRows) -> dict[str, Overlap]:
    query, overlaps = question.query, {}
    for other in question.others:
        codes, phases = plan.profile.arms[other.name].codes, len(other.phases)
        units = np.zeros((len(plan.profile.arms[query.name].codes), len(codes), len(query.phases) * phases))
        shared, active = (
            [
                ((arm, other_arm, phase * phases + other_phase), numbers)
                for arm, phase, other_arm, other_phase, numbers in rows[file, query.number, other.number]
            ]
            for file in ("overlap_units", "overlap_moments")
        )
        for at, (count,) in shared:
            units[at] += count
        if units.any():
            variants = tuple(map(plan.profile.variants[other.name].name, codes))
            overlaps[other.name] = Overlap(variants, _moments(units, active, question.in_window))
    return overlaps


def _moments(
    units: Floats, active: Iterable[tuple[tuple[int, ...], list[float]]], values: Sequence[UnitValue]
) -> Moments:
    """From each group's units, and the moments of those with events, of which every range gives a row."""
    width, by_range = len(values), [np.zeros((*units.shape, 6))]
    for at, numbers in active:
        if by_range[-1][at][0]:
            by_range.append(np.zeros_like(by_range[0]))
        by_range[-1][at] = numbers
    table = np.stack(by_range)
    scatter = table[..., :1, None] * table[..., [[3, 4], [4, 5]]]
    with_events = Moments(
        OUTCOMES[:width], table[..., 0], table[..., 1 : 1 + width], scatter[..., :width, :width]
    ).pool(0)
    idle = np.broadcast_to([value.without_events for value in values], with_events.mean.shape)
    return with_events + Moments(with_events.columns, units - with_events.n, idle, 0 * with_events.scatter)
