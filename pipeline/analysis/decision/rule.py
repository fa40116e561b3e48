"""The decision rule: which Bayes factor a night needs, which bar an interval must clear, and what follows from that.

`run`, `compare`, the forecast, `plan`, `audit` and `check` each build a `DecisionRule` and ask it. It works on arrays
with any leading axes, so one real night and a million simulated ones take the same code. Challengers are the last axis.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from pipeline.analysis.decision.calendar import ALWAYS, NEVER, Calendar
from pipeline.model.aggregates import Counts, Floats
from pipeline.model.results import Role, gain_to_clear
from pipeline.stats.arrays import Z_ONE_SIDED_95, Flags, quiet
from pipeline.stats.effect import Effect
from pipeline.stats.evidence import DEFAULT_PRIOR, Evidence, LiftPrior, sequential_test
from pipeline.stats.labels import SUBSTANTIAL

__all__ = ["NEVER", "NO_CALL", "Calendar", "Call", "DecisionRule", "Guardrail", "Position", "Ruling", "StandingCall"]

_LIKELY_HARM = 0.05
"""The one-sided p-value under which harm is likely. It is divided among the guardrails that have no margin."""

DETECTABLE = 2.8
"""The plan's minimum detectable effect, in final standard errors: one look at p < 0.05 finds it four times in five."""
_RULED_OUT = Z_ONE_SIDED_95
"""An estimate this many standard errors short of the detectable effect rules it out, at a one-sided 5%."""

GUARDRAIL_PENDING, LIKELY_HARM, FUTILE = "guardrail_pending", "likely_harm", "futile"
"""The names by which `accept` overrules these parts of the rule."""


class Call(IntEnum):
    keep_running = 0
    inconclusive = 1
    keep_control = 2
    ship = 3


@dataclass(frozen=True)
class Position:
    """Where a metric's interval lies against its bar: wholly `above` on the good side, or wholly `below`."""

    gain: Floats
    """The difference, signed so that more is better."""
    above: Flags
    below: Flags
    known: Flags
    """The metric has a result."""
    z: Floats
    """The gain beyond the bar, in standard errors."""


@dataclass(frozen=True)
class StandingCall:
    """The evidence on which the call of the night before rests, as flags [..., challenger]."""

    winner: ArrayLike = False
    ruled_out: Mapping[str, ArrayLike] = field(default_factory=dict)
    """For `keep_control`, the challengers that each metric ruled out."""

    @property
    def holds(self) -> bool:
        return bool(np.any(self.winner) or any(map(np.any, self.ruled_out.values())))


NO_CALL = StandingCall()


@dataclass(frozen=True)
class Guardrail:
    position: Position
    has_margin: bool
    eventless: ArrayLike = False
    """Units have been observed, and neither arm has an event."""
    stale: bool = False
    doubts: Mapping[str, Flags] = field(default_factory=dict)
    """The holds of a guardrail without a margin, by name, whether or not they are overruled."""
    overruled: Collection[str] = ()

    @property
    def is_shown(self) -> Flags:
        """The guardrail has a result, within its margin if it has one, or else has no event at all."""
        return np.asarray(
            np.logical_or(self.position.above if self.has_margin else self.position.known, self.eventless)
        )

    @property
    def allows(self) -> Flags:
        allows = self.is_shown & (not self.stale)
        for name, doubt in self.doubts.items():
            allows = allows if name in self.overruled else allows & ~doubt
        return allows


@dataclass(frozen=True)
class Ruling:
    call: Counts
    """[...] A `Call`."""
    winner: Counts
    """[...] The index of the challenger to ship, or -1."""
    wins: Flags
    """[..., challenger] The challenger meets every condition of a win."""
    out: Flags
    """[..., challenger] The challenger is ruled out by the evidence."""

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
    """[challenger] The challenger gets no more units, and cannot win."""
    makes_calls: bool = True
    """False for a holdout, which is only measured."""
    growth: Mapping[str | None, float] = field(default_factory=dict)
    """The exponent b in `events = age ** b`, by guardrail, and under None for the primary.

    It is 0 with a window, or where events come at once, and 1 where they come at a steady rate.
    """
    ramp: Sequence[tuple[float, ArrayLike]] = ((ALWAYS, 1.0),)
    """Each phase's first day of entry, and [challenger] the information that a unit brings under its split."""
    overruled: Mapping[str, str] = field(default_factory=dict)
    """The names in `accept`, each with its reason."""

    def threshold(self, nights: ArrayLike, role: Role = "primary", *, standing: ArrayLike = False) -> Floats:
        """Return the Bayes factor that a metric needs on each night, with Bonferroni's correction.

        Where `standing`, the metric `supports` an earlier call and needs less, so that a call does not flicker.
        """
        alone = np.where(standing, SUBSTANTIAL, self.calendar.threshold(nights))
        return np.asarray(alone * max(self.challengers, 1) * (len(self.margins) if role == "guardrail" else 1))

    def final_threshold(self, role: Role) -> float:
        """Return the threshold on the night that the experiment finishes or, without an end, the lowest of all."""
        calendar = self.calendar
        return float(
            self.threshold(calendar.finishes_on if calendar.finishes_on < NEVER else calendar.planned_finish, role)
        )

    def supports(self, standing: StandingCall, role: Role, metric: str, is_above: ArrayLike) -> Flags:
        """Mark where a metric's estimate is on the side of its bar on which the standing call rests."""
        had_to_clear = role == "primary" or self.margins.get(metric) is not None
        for_win = np.logical_and(standing.winner, had_to_clear)
        return np.where(is_above, for_win, standing.ruled_out.get(metric, False)).astype(bool)

    def bar(self, role: Role, metric: str = "") -> float:
        """Return the gain that a metric's interval must lie above."""
        return gain_to_clear(role, self.break_even, self.margins.get(metric))

    @quiet
    def share_in(self, nights: ArrayLike, guardrail: str | None = None, *, through: float | None = None) -> Floats:
        """Return the information fraction [..., challenger] of the primary or a guardrail.

        The data is planned `through` a last day of entry, by default the frozen plan's. Without times the fraction is
        1.
        """
        calendar = self.calendar
        if not calendar.is_timed:
            return np.ones((*np.shape(nights), 1))
        waits = dict(zip(self.margins, calendar.waits[1:], strict=False))
        wait = waits.get(guardrail or "", calendar.waits[0])
        first, planned = calendar.entry.start, through or calendar.plan.last_planned
        counted = np.minimum(np.subtract(nights, wait), calendar.entry.end or NEVER)[..., None]

        share = self._information(first, counted) / self._information(calendar.plan.start, planned)
        # Without a window, both the units and the events of each grow with the days.
        power = self.growth.get(guardrail, float(guardrail is None and calendar.keeps_growing))
        share = share * ((counted - first + 1) / (planned - calendar.plan.start + 1)) ** power
        return np.asarray(np.nan_to_num(share).clip(0, 1))

    def _information(self, first: float, last: ArrayLike) -> Floats:
        """Return the information [..., challenger] that these days of entry bring, at even traffic in each phase."""
        total, ends = np.zeros(1), [*(start - 1 for start, _ in self.ramp[1:]), NEVER]
        for (start, per_unit), end in zip(self.ramp, ends, strict=True):
            days = np.minimum(last, end) - max(first, start) + 1
            total = total + np.maximum(days, 0) * np.asarray(per_unit)
        return total

    @quiet
    def test(
        self, effect: Effect, threshold: ArrayLike, bar: ArrayLike, *, lower_is_better: bool
    ) -> tuple[Evidence, Position]:
        """Return the interval at a threshold, and where it lies. Without a lift, the difference is compared with 0."""
        evidence = sequential_test(effect, threshold, self.prior)
        has_lift = ~np.isnan(evidence.lift_low)
        low = np.where(has_lift, evidence.lift_low, evidence.difference_low)
        high = np.where(has_lift, evidence.lift_high, evidence.difference_high)
        gain, low, high = (-effect.difference, -high, -low) if lower_is_better else (effect.difference, low, high)
        mark = np.where(has_lift, bar, 0.0)
        known = ~np.isnan(evidence.bayes_factor)
        z = (gain - mark * np.abs(effect.control_mean)) / effect.standard_error
        return evidence, Position(gain, above=low > mark, below=high < mark, known=known, z=z)

    def guardrail(
        self,
        metric: str,
        position: Position,
        nights: ArrayLike,
        *,
        eventless: ArrayLike = False,
        stale: bool = False,
        standing: StandingCall = NO_CALL,
    ) -> Guardrail:
        """Assess a guardrail. Without a margin, harm that is likely or not yet ruled out holds only a new win."""
        if self.margins[metric] is not None:
            return Guardrail(position, has_margin=True, eventless=eventless, stale=stale)
        without_margin = sum(margin is None for margin in self.margins.values())
        is_new = np.logical_not(standing.winner)
        doubts = {
            LIKELY_HARM: (position.z < ndtri(_LIKELY_HARM / without_margin)) & is_new,
            GUARDRAIL_PENDING: is_pending(position.z, self.share_in(nights, metric)) & is_new,
        }
        return Guardrail(position, False, eventless, stale, doubts, self.overruled)

    def is_futile(self, nights: ArrayLike, primary: Position, ruling: Ruling) -> Flags:
        """Mark where the detectable gain is ruled out for every challenger that is still in, before the finish."""
        calendar, end = self.calendar, self.calendar.entry.end
        if end is None or not (calendar.is_timed and self.makes_calls) or FUTILE in self.overruled:
            return np.zeros(ruling.call.shape, bool)
        # An extended experiment looks for a smaller effect than its plan did.
        share = self.share_in(nights, through=max(end, calendar.plan.last_planned))
        gone = np.logical_or(ruling.out, self.stopped)
        hopeless = primary.z < DETECTABLE * np.sqrt(share) - _RULED_OUT
        is_open = np.equal(ruling.call, Call.keep_running) & calendar.allows_win(nights)
        return np.asarray(is_open & (gone | hopeless).all(-1) & ~gone.all(-1))

    def decide(
        self, nights: ArrayLike, primary: Position, guardrails: Sequence[Guardrail] = (), held: ArrayLike = False
    ) -> Ruling:
        """Make the call. `nights` broadcasts without the challenger axis, and a `held` challenger cannot win."""
        out, wins = primary.below, primary.above & self.calendar.allows_win(nights)[..., None] & np.logical_not(held)
        for guardrail in guardrails:
            out, wins = out | guardrail.position.below, wins & guardrail.allows
        gone = np.logical_or(out, self.stopped)
        out, wins = out & self.makes_calls, wins & ~gone & self.makes_calls
        ships = wins.any(-1)
        undecided = np.where(self.calendar.is_finished(nights), Call.inconclusive, Call.keep_running)
        call = np.where(ships, Call.ship, np.where(gone.all(-1) & out.any(-1), Call.keep_control, undecided))
        best = np.where(wins, primary.gain, -np.inf).argmax(-1) if wins.size else 0
        return Ruling(call, np.where(ships, best, -1), wins, out)


def is_pending(z: Floats, share: Floats) -> Flags:
    """Mark where, at this information fraction of a guardrail, the plan's detectable harm is not yet ruled out."""
    return np.asarray(np.less(share, 1 - 1e-9) & (z + DETECTABLE * np.sqrt(share) <= _RULED_OUT))
