"""Each primary by the variants of the other experiments that its units are in."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from pipeline.aggregation import steps
from pipeline.aggregation.plan import ExperimentQuery, Plan
from pipeline.aggregation.questions.question import NUMBERS, Question, of_all_units
from pipeline.engines import Engine
from pipeline.model.aggregates import Counts, Floats, Moments, Overlap
from pipeline.sql_rendering import render


class Overlaps:
    """The units that two groups share. A group is an experiment's variant in one phase."""

    def __init__(self, plan: Plan, engine: Engine, questions: Sequence[Question]) -> None:
        self._plan, self._engine = plan, engine
        self._variants = [
            tuple(map(plan.profile.variants[query.name].name, plan.profile.arms[query.name].codes))
            for query in plan.experiments
        ]
        sizes = (len(self._variants[query.number]) * len(query.phases) for query in plan.experiments)
        self._first_group = list(accumulate(sizes, initial=0))
        self._units = np.zeros((self._first_group[-1],) * 2)
        self._active: list[Floats] = []
        engine.make(steps.overlap_groups(plan, questions=questions, first_group=self._first_group))

    def count_range(self, part: Plan) -> None:
        """After `primary_totals` for a range of units."""
        self._engine.make(steps.overlap_members(part))
        one, another, units = self._rows("overlap_units", 3).astype(int).T
        for own, other in ((one, another), (another, one)):
            # Only those count whose window for the primary has closed, which is when the number is odd.
            np.add.at(self._units, (own // 2, other // 2), units * (own % 2))
        self._active.append(self._rows("overlap_moments", 2 + NUMBERS))

    def of(self, question: Question) -> dict[str, Overlap]:
        own = self._groups(question.query)
        first, after = own.min(), own.max() + 1
        active = np.zeros((len(self._active), own.size, len(self._units), NUMBERS))
        for table, rows in zip(active, self._active, strict=True):
            rows = rows[(first <= rows[:, 0]) & (rows[:, 0] < after)]
            table[rows[:, 0].astype(int) - first, rows[:, 1].astype(int)] = rows[:, 2:]
        moments = of_all_units(self._units[first:after], active, question.in_window)
        return {
            other.name: Overlap(self._variants[other.number], cells)
            for other in question.others
            if (cells := self._crossed(moments, own - first, other)).n.any()
        }

    def _rows(self, file: str, width: int) -> Floats:
        return np.array(self._engine.rows(render(f"questions/{file}")), float).reshape(-1, width)

    def _groups(self, query: ExperimentQuery) -> Counts:
        """[variant, phase]"""
        return np.arange(*self._first_group[query.number : query.number + 2]).reshape(-1, len(query.phases))

    def _crossed(self, moments: Moments, own: Counts, other: ExperimentQuery) -> Moments:
        """[variant, other variant, pair of phases] from [own group, any group]."""
        theirs = self._groups(other)
        phase, other_phase = np.divmod(np.arange(own.shape[1] * theirs.shape[1]), theirs.shape[1])
        return moments[own[:, None, phase], theirs[None, :, other_phase]]
