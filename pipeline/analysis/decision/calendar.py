"""The nights that matter to the decision rule, and the stopping boundary (the threshold) that follows from them.

A night is a number: a date's ordinal, or in a simulation 1, 2, 3 and on.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from pipeline.model.aggregates import Floats
from pipeline.stats.arrays import Flags
from pipeline.stats.labels import STRONG, SUBSTANTIAL

NEVER, ALWAYS = math.inf, -math.inf

DAYS_WITHOUT_END = 28
_BEFORE_FINISH, _AFTER_FINISH = 6.0, 20.0
"""With a share f of the planned days in, the threshold is 6 / f before the planned finish, and 20 f after it."""

# Without a window, units that already count keep changing, so the evidence forgets its past, and a long plan has more
# fresh chances of a false winner. These are the longest plans, in days, for which the thresholds above are enough.
_MEMORY_IF_GROWING, _MEMORY_IF_REPLACED = 42, 3


class EntryPeriod(NamedTuple):
    """The first and last day of entry."""

    start: float
    end: float | None

    @property
    def last_planned(self) -> float:
        return self.start + DAYS_WITHOUT_END - 1 if self.end is None else max(self.end, self.start)


_OPEN_ENDED = EntryPeriod(1, None)


@dataclass(frozen=True, kw_only=True)
class Calendar:
    min_days_met_on: float = ALWAYS
    """From this night on, the units of the first `min_days` have had their primary window, so a win is possible."""
    finishes_on: float = NEVER
    entry: EntryPeriod = _OPEN_ENDED
    """The days of entry as they are configured tonight."""
    plan: EntryPeriod = _OPEN_ENDED
    """The days of entry as they were frozen."""
    is_timed: bool = False
    """The data has times. Without them, the share of the planned data that is in is not known."""
    waits: tuple[int, ...] = (0,)
    """The nights from a day of entry until its windows have closed: the primary's, then each guardrail's."""
    keeps_growing: bool = False
    """The primary counts events without a window."""
    is_replaced: bool = False
    """The primary is a latest value without a window, so a night may share little with the one before."""
    days_seen: int = 0
    """The days of entry whose results had been seen when the plan got its `end`."""

    @classmethod
    def of(
        cls,
        *,
        end: int | None,
        min_days: int,
        start: int | None = 1,
        waits: Sequence[int] = (0,),
        keeps_growing: bool = False,
        is_replaced: bool = False,
    ) -> Self:
        """Make a calendar whose plan is its days of entry. Without a `start`, the data has no times."""
        finishes_on = NEVER if end is None else end + max(waits)
        entry = EntryPeriod(start or 1, end)
        return cls(
            min_days_met_on=NEVER if start is None else min(start + min_days - 1 + waits[0], finishes_on),
            finishes_on=finishes_on,
            entry=entry,
            plan=entry,
            is_timed=start is not None,
            waits=tuple(waits),
            keeps_growing=keeps_growing,
            is_replaced=is_replaced,
        )

    def planned_to_finish(self, night: int) -> Self:
        """Return the calendar as it would be if the plan had always been to finish on this night."""
        entry = EntryPeriod(self.entry.start, night - max(self.waits))
        return replace(self, finishes_on=night, entry=entry, plan=entry, days_seen=0)

    @property
    def planned_finish(self) -> float:
        """The night on which the last planned day's windows have closed."""
        return self.plan.last_planned + max(self.waits)

    def is_finished(self, nights: ArrayLike) -> Flags:
        return np.asarray(np.greater_equal(nights, self.finishes_on))

    def allows_win(self, nights: ArrayLike) -> Flags:
        return np.asarray(np.greater_equal(nights, min(self.min_days_met_on, self.finishes_on)))

    def threshold(self, nights: ArrayLike) -> Floats:
        """Return the Bayes factor that one metric of one challenger needs, with no call standing.

        It falls as the planned data comes in, is lowest on exactly that data, and rises with any other. So the false
        winners of all nights together stay bounded, however many nights there are.
        """
        entry, plan = self.entry, self.plan
        if not self.is_timed:
            return np.where(self.is_finished(nights) & (entry.end == plan.end), SUBSTANTIAL, STRONG)
        planned_days = plan.last_planned - plan.start + 1

        def share_of_plan(first: float, last: ArrayLike) -> Floats:
            share = np.maximum(np.subtract(last, first) + 1, 1) / planned_days
            # Without a window, both the units and the events of each grow with the days.
            return np.asarray(share**2 if self.keeps_growing else share)

        last_counted = np.minimum(np.subtract(nights, self.waits[0]), NEVER if entry.end is None else entry.end)
        before = _BEFORE_FINISH / np.minimum(share_of_plan(max(entry.start, plan.start), last_counted), 1)
        after = _AFTER_FINISH * np.maximum(share_of_plan(min(entry.start, plan.start), last_counted), 1)
        is_unplanned = (last_counted > plan.last_planned) | (entry.start != plan.start)
        has_end = entry.end is not None and plan.end is not None
        is_finish = has_end & (last_counted == plan.last_planned) & np.greater_equal(nights, self.planned_finish)
        memory = _MEMORY_IF_REPLACED if self.is_replaced else _MEMORY_IF_GROWING if self.keeps_growing else math.inf
        running = np.where(is_unplanned, np.maximum(before, after), before) * max(planned_days / memory, 1)
        # Someone who first sets `end` late has seen the earlier results, and could fit the plan to them.
        late_end = 1 + min(self.days_seen / planned_days, 1)
        return np.where(is_finish & ~is_unplanned, SUBSTANTIAL, running) * late_end
