"""Breaks each primary down by the variants of the other experiments that its units are in, to test for interactions."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from pipeline.aggregation import steps
from pipeline.aggregation.plan import Plan
from pipeline.aggregation.questions.breakdowns import MOMENT_COLUMNS, PrimaryBreakdown, with_idle_units
from pipeline.engines import Engine
from pipeline.model.aggregates import Floats, Overlaps
from pipeline.sql_rendering import render


class OverlapCounter:
    """Counts the units that two groups share. A group is an experiment's variant in one phase."""

    def __init__(self, plan: Plan, engine: Engine, questions: Sequence[PrimaryBreakdown]) -> None:
        self._engine = engine
        self._variants = [
            tuple(map(plan.profile.variants[query.name].name, plan.profile.arms[query.name].codes))
            for query in plan.experiments
        ]
        self._shapes = [(len(self._variants[query.number]), len(query.phases)) for query in plan.experiments]
        self._first_group = np.cumsum([0, *(variants * phases for variants, phases in self._shapes)])
        self._units = np.zeros((self._first_group[-1],) * 2)
        self._active: list[Floats] = []
        """For each range of keys, the rows of overlap_moments.sql in the order of their first column."""
        windows_needed = {
            each.query.number: plan.closed_windows(each.query.metrics[each.query.experiment.primary].last_entry)
            for each in questions
            if each.others
        }
        never = len(plan.deadlines) + 1
        experiments = [
            (number, int(self._first_group[number]), phases, windows_needed.get(number, never))
            for number, (_, phases) in enumerate(self._shapes)
        ]
        engine.make(steps.overlap_groups(plan, experiments=experiments))

    def count_range(self, part: Plan) -> None:
        """Add one key range's units. `steps.primary_totals` must have run for that range."""
        self._engine.make(steps.overlap_members(part))
        one, another, units = self._engine.numbers(render("questions/overlap_units"), 3).astype(int).T
        for own, other in ((one, another), (another, one)):
            # A unit counts only once its window for the primary has closed, which an odd `overlap_group` marks.
            np.add.at(self._units, (own // 2, other // 2), units * (own % 2))
        rows = self._engine.numbers(render("questions/overlap_moments"), 2 + MOMENT_COLUMNS)
        self._active.append(rows[rows[:, 0].argsort()])

    def of(self, question: PrimaryBreakdown) -> tuple[Overlaps, ...]:
        first, after = self._first_group[question.query.number : question.query.number + 2]
        active = np.zeros((len(self._active), after - first, len(self._units), MOMENT_COLUMNS))
        for table, rows in zip(active, self._active, strict=True):
            rows = rows[bisect_left(rows[:, 0], first) : bisect_left(rows[:, 0], after)]
            table[rows[:, 0].astype(int) - first, rows[:, 1].astype(int)] = rows[:, 2:]
        moments = with_idle_units(self._units[first:after], active, question.in_window)
        shares_units = np.add.reduceat(self._units[first:after].sum(0), self._first_group[:-1]) > 0
        alike = defaultdict(list)
        for other in (other for other in question.others if shares_units[other.number]):
            alike[self._shapes[other.number]].append(other)

        own, stacks = np.arange(after - first).reshape(self._shapes[question.query.number]), []
        for (variants, phases), others in alike.items():
            numbers = [other.number for other in others]
            theirs = self._first_group[numbers][:, None, None] + np.arange(variants * phases).reshape(variants, phases)
            phase, other_phase = np.divmod(np.arange(own.shape[1] * phases), phases)
            crossed = moments[own[:, phase][None, :, None], theirs[:, :, other_phase][:, None]]
            names = tuple(other.name for other in others)
            stacks.append(Overlaps(names, tuple(self._variants[number] for number in numbers), crossed))
        return tuple(stacks)
