"""The decision rule: which Bayes factor a night needs, which bar an interval must clear, and what follows from that.

`run`, `compare`, the forecast, `plan`, `audit` and `check` each build a `DecisionRule` and ask it. It works on arrays
with any leading axes, so one real night and a million simulated ones take the same code. Challengers are the last axis.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from pipeline.model.aggregates import Counts, Floats
from pipeline.model.results import Role, gain_to_clear
from pipeline.stats.arrays import Flags
from pipeline.stats.effect import Effect
from pipeline.stats.evidence import DEFAULT_PRIOR, Evidence, LiftPrior, sequential_test
from pipeline.stats.labels import STRONG, SUBSTANTIAL

NEVER, ALWAYS = math.inf, -math.inf

_EARLY_DAYS = 14


class Call(IntEnum):
    keep_running = 0
    inconclusive = 1
    keep_control = 2
    ship = 3


@dataclass(frozen=True)
class Position:
    """Where a metric's interval lies against its bar."""

    gain: Floats
    """The difference, signed so that more is better."""
    above: Flags
    """Wholly on the good side."""
    below: Flags
    """Wholly on the bad side."""
    known: Flags
    """There is a result."""


@dataclass(frozen=True)
class Guardrail:
    position: Position
    has_margin: bool
    eventless: ArrayLike = False
    """Units have been observed, and neither arm has an event."""
    stale: bool = False

    @property
    def allows(self) -> Flags:
        shown = self.position.above if self.has_margin else self.position.known
        return np.logical_or(shown, self.eventless) & (not self.stale)


@dataclass(frozen=True)
class Ruling:
    call: Counts
    """[...] a `Call`"""
    winner: Counts
    """[...] the challenger to ship, or -1"""
    wins: Flags
    """[..., challenger]"""
    out: Flags
    """[..., challenger]"""

    @property
    def called(self) -> Flags:
        return np.greater_equal(self.call, Call.keep_control)


@dataclass(frozen=True, kw_only=True)
class Calendar:
    """The nights that matter to the rule. A night is a number: a date's ordinal, or in a simulation 1, 2, 3 and on."""

    min_days_met_on: float = ALWAYS
    """From this night on, the units of the first `min_days` have had their primary window, so a win is possible."""
    finishes_on: float = NEVER
    early_until: float = ALWAYS
    """Before this night a win needs twice the evidence.

    Without a window, units are still gathering events, so each early night shares little with the next, and is almost
    a fresh chance of a false winner.
    """

    @classmethod
    def of(
        cls,
        *,
        end: int | None,
        min_days: int,
        start: int | None = 1,
        first_entry: int | None = 1,
        waits: Sequence[int] = (0,),
        keeps_growing: bool = False,
    ) -> Self:
        """From the days of entry. Data without times has no `first_entry`, and can win only once it is finished.

        `waits` are the nights from a day of entry until its windows have closed: the primary's, then each guardrail's.
        `keeps_growing` says that the primary counts events without a window.
        """
        finishes_on = NEVER if end is None else end + max(waits)
        if start is None or first_entry is None:
            return cls(min_days_met_on=NEVER, finishes_on=finishes_on)
        return cls(
            min_days_met_on=min(start + min_days - 1 + waits[0], finishes_on),
            finishes_on=finishes_on,
            early_until=first_entry + _EARLY_DAYS - 1 if keeps_growing else ALWAYS,
        )

    def is_finished(self, nights: ArrayLike) -> Flags:
        return np.asarray(np.greater_equal(nights, self.finishes_on))

    def allows_win(self, nights: ArrayLike) -> Flags:
        return np.asarray(np.greater_equal(nights, min(self.min_days_met_on, self.finishes_on)))


@dataclass(frozen=True, kw_only=True)
class DecisionRule:
    calendar: Calendar
    challengers: int = 1
    break_even: float = 0.0
    margins: Mapping[str, float | None] = field(default_factory=dict)
    """Every guardrail by name, with its margin if it has one."""
    prior: LiftPrior = DEFAULT_PRIOR

    def threshold(self, nights: ArrayLike, role: Role = "primary", *, standing: bool = False) -> Floats:
        """The Bayes factor that a metric needs on each night. `standing` says that an earlier call still holds."""
        is_early = np.less(nights, self.calendar.early_until) & (role == "primary")
        alone = np.where(
            self.calendar.is_finished(nights) | standing, SUBSTANTIAL, np.where(is_early, 2 * STRONG, STRONG)
        )
        return np.asarray(alone * max(self.challengers, 1) * (len(self.margins) if role == "guardrail" else 1))

    def final_threshold(self, role: Role) -> float:
        """The threshold on the night that the experiment finishes or, without an end, on any late night."""
        return float(self.threshold(min(self.calendar.finishes_on, 1e9), role))

    def bar(self, role: Role, metric: str = "") -> float:
        """The gain that a metric's interval must lie above."""
        return gain_to_clear(role, self.break_even, self.margins.get(metric))

    def test(
        self, effect: Effect, threshold: ArrayLike, bar: ArrayLike, *, lower_is_better: bool
    ) -> tuple[Evidence, Position]:
        """The interval at a threshold, and where it lies. Without a lift, the difference is held against 0."""
        evidence = sequential_test(effect, threshold, self.prior)
        has_lift = ~np.isnan(evidence.lift_low)
        low = np.where(has_lift, evidence.lift_low, evidence.difference_low)
        high = np.where(has_lift, evidence.lift_high, evidence.difference_high)
        gain, low, high = (-effect.difference, -high, -low) if lower_is_better else (effect.difference, low, high)
        mark = np.where(has_lift, bar, 0.0)
        return evidence, Position(gain, above=low > mark, below=high < mark, known=~np.isnan(evidence.bayes_factor))

    def guardrail(
        self, metric: str, position: Position, *, eventless: ArrayLike = False, stale: bool = False
    ) -> Guardrail:
        return Guardrail(position, has_margin=self.margins[metric] is not None, eventless=eventless, stale=stale)

    def decide(self, nights: ArrayLike, primary: Position, guardrails: Sequence[Guardrail] = ()) -> Ruling:
        """`nights` broadcasts against the positions without their challenger axis."""
        out, wins = primary.below, primary.above & self.calendar.allows_win(nights)[..., None]
        for guardrail in guardrails:
            out, wins = out | guardrail.position.below, wins & guardrail.allows
        wins = wins & ~out
        ships = wins.any(-1)
        undecided = np.where(self.calendar.is_finished(nights), Call.inconclusive, Call.keep_running)
        call = np.where(ships, Call.ship, np.where(out.all(-1) & out.any(-1), Call.keep_control, undecided))
        best = np.where(wins, primary.gain, -np.inf).argmax(-1) if wins.size else 0
        return Ruling(call, np.where(ships, best, -1), wins, out)
