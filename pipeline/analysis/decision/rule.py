"""The decision rule: which Bayes factor a night needs, which bar an interval must clear, and what follows from that.

`run`, `compare`, the forecast, `plan`, `audit` and `check` each build a `DecisionRule` and ask it. It works on arrays
with any leading axes, so one real night and a million simulated ones take the same code. Challengers are the last axis.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from pipeline.analysis.decision.calendar import NEVER, Calendar
from pipeline.model.aggregates import Counts, Floats
from pipeline.model.results import Role, gain_to_clear
from pipeline.stats.arrays import Flags, quiet
from pipeline.stats.effect import Effect
from pipeline.stats.evidence import DEFAULT_PRIOR, Evidence, LiftPrior, sequential_test
from pipeline.stats.labels import SUBSTANTIAL

__all__ = ["NEVER", "NO_CALL", "Calendar", "Call", "DecisionRule", "Guardrail", "Position", "Ruling", "Standing"]

_LIKELY_HARM = 0.05
"""A one-sided p-value, shared among the guardrails that have no margin."""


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
    z: Floats
    """The gain in standard errors."""


@dataclass(frozen=True)
class Standing:
    """What the call of the night before rests on, as flags [..., challenger]."""

    winner: ArrayLike = False
    ruled_out: Mapping[str, ArrayLike] = field(default_factory=dict)
    """For `keep_control`, by the metric that showed harm."""

    @property
    def holds(self) -> bool:
        return bool(np.any(self.winner) or any(map(np.any, self.ruled_out.values())))


NO_CALL = Standing()


@dataclass(frozen=True)
class Guardrail:
    position: Position
    has_margin: bool
    eventless: ArrayLike = False
    """Units have been observed, and neither arm has an event."""
    stale: bool = False
    harm_is_likely: ArrayLike = False

    @property
    def allows(self) -> Flags:
        shown = self.position.above if self.has_margin else self.position.known
        return np.logical_or(shown, self.eventless) & (not self.stale) & np.logical_not(self.harm_is_likely)


@dataclass(frozen=True)
class Ruling:
    call: Counts
    """[...] a `Call`"""
    winner: Counts
    """[...] the challenger to ship, or -1"""
    wins: Flags
    """[..., challenger]"""
    out: Flags
    """[..., challenger] ruled out by the evidence"""

    @property
    def called(self) -> Flags:
        return np.greater_equal(self.call, Call.keep_control)


@dataclass(frozen=True, kw_only=True)
class DecisionRule:
    calendar: Calendar
    challengers: int = 1
    break_even: float = 0.0
    margins: Mapping[str, float | None] = field(default_factory=dict)
    """Every guardrail by name, with its margin if it has one."""
    prior: LiftPrior = DEFAULT_PRIOR
    stopped: ArrayLike = False
    """[challenger] It gets no more units, and cannot win."""
    makes_calls: bool = True
    """A holdout is only measured."""

    def threshold(self, nights: ArrayLike, role: Role = "primary", *, standing: ArrayLike = False) -> Floats:
        """The Bayes factor that a metric needs on each night. `standing` marks where it `supports` an earlier call."""
        alone = np.where(standing, SUBSTANTIAL, self.calendar.threshold(nights))
        return np.asarray(alone * max(self.challengers, 1) * (len(self.margins) if role == "guardrail" else 1))

    def final_threshold(self, role: Role) -> float:
        """The threshold on the night that the experiment finishes or, without an end, the lowest of any night."""
        calendar = self.calendar
        return float(
            self.threshold(calendar.finishes_on if calendar.finishes_on < NEVER else calendar.planned_finish, role)
        )

    def supports(self, standing: Standing, role: Role, metric: str, is_above: ArrayLike) -> Flags:
        """Where a metric's estimate, above its bar or not, is on the side that an earlier call rests on."""
        had_to_clear = role == "primary" or self.margins.get(metric) is not None
        for_win = np.logical_and(standing.winner, had_to_clear)
        return np.where(is_above, for_win, standing.ruled_out.get(metric, False)).astype(bool)

    def bar(self, role: Role, metric: str = "") -> float:
        """The gain that a metric's interval must lie above."""
        return gain_to_clear(role, self.break_even, self.margins.get(metric))

    @quiet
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
        known, z = ~np.isnan(evidence.bayes_factor), gain / effect.standard_error
        return evidence, Position(gain, above=low > mark, below=high < mark, known=known, z=z)

    def guardrail(
        self,
        metric: str,
        position: Position,
        *,
        eventless: ArrayLike = False,
        stale: bool = False,
        standing: Standing = NO_CALL,
    ) -> Guardrail:
        """Without a margin, likely harm holds a new win. Only proven harm withdraws one that stands."""
        if self.margins[metric] is not None:
            return Guardrail(position, has_margin=True, eventless=eventless, stale=stale)
        without_margin = sum(margin is None for margin in self.margins.values())
        is_likely = (position.z < ndtri(_LIKELY_HARM / without_margin)) & np.logical_not(standing.winner)
        return Guardrail(position, has_margin=False, eventless=eventless, stale=stale, harm_is_likely=is_likely)

    def decide(self, nights: ArrayLike, primary: Position, guardrails: Sequence[Guardrail] = ()) -> Ruling:
        """`nights` broadcasts against the positions without their challenger axis."""
        out, wins = primary.below, primary.above & self.calendar.allows_win(nights)[..., None]
        for guardrail in guardrails:
            out, wins = out | guardrail.position.below, wins & guardrail.allows
        gone = np.logical_or(out, self.stopped)
        out, wins = out & self.makes_calls, wins & ~gone & self.makes_calls
        ships = wins.any(-1)
        undecided = np.where(self.calendar.is_finished(nights), Call.inconclusive, Call.keep_running)
        call = np.where(ships, Call.ship, np.where(gone.all(-1) & out.any(-1), Call.keep_control, undecided))
        best = np.where(wins, primary.gain, -np.inf).argmax(-1) if wins.size else 0
        return Ruling(call, np.where(ships, best, -1), wins, out)
