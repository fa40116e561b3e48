"""The rule that turns intervals into a verdict. Challengers lie along the last axis."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pipeline.model.aggregates import Counts, Floats
from pipeline.stats.arrays import Flags, each
from pipeline.stats.effect import Effect
from pipeline.stats.evidence import Evidence
from pipeline.stats.labels import STRONG, SUBSTANTIAL

YOUNG_DAYS = 14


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


def threshold(settled: ArrayLike, challengers: int, guardrails: int = 1, *, young: ArrayLike = False) -> Floats:
    """The Bayes factor needed. `settled`: the experiment is finished, or an earlier call stands.

    `young`: the primary has no window, and fewer than YOUNG_DAYS have passed since the first entry. Its units are still
    gathering events, so each early night shares little with the next, and is almost a fresh chance of a false winner.
    """
    alone = np.where(settled, SUBSTANTIAL, np.where(young, 2 * STRONG, STRONG))
    return np.asarray(alone * max(challengers, 1) * guardrails)


def position(effect: Effect, evidence: Evidence, bar: ArrayLike = 0.0, *, lower_is_better: bool = False) -> Position:
    """`bar` is a gain: the break-even, or minus a margin. Without a lift, the difference is held against 0."""
    has_lift = ~np.isnan(evidence.lift_low)
    low = np.where(has_lift, evidence.lift_low, evidence.difference_low)
    high = np.where(has_lift, evidence.lift_high, evidence.difference_high)
    gain, low, high = (-effect.difference, -high, -low) if lower_is_better else (effect.difference, low, high)
    mark = np.where(has_lift, bar, 0.0)
    return Position(gain, above=low > mark, below=high < mark, known=~np.isnan(evidence.bayes_factor))


def decide(primary: Position, guardrails: Sequence[Guardrail] = (), *, ripe: ArrayLike, finished: ArrayLike) -> Ruling:
    """`ripe`: the first `min_days` have had their window. It and `finished` have no challenger axis."""
    out, wins = primary.below, primary.above & np.logical_or(ripe, finished)[..., None]
    for guardrail in guardrails:
        out, wins = out | guardrail.position.below, wins & guardrail.allows
    wins = wins & ~out
    ships = wins.any(-1)
    undecided = np.where(finished, Call.inconclusive, Call.keep_running)
    call = np.where(ships, Call.ship, np.where(out.all(-1) & out.any(-1), Call.keep_control, undecided))
    best = np.where(wins, primary.gain, -np.inf).argmax(-1) if wins.size else 0
    return Ruling(call, np.where(ships, best, -1), wins, out)


def replay(planned: Ruling, settled: Ruling) -> Ruling:
    """[night, ...] Each night's ruling: the one at the settled threshold while the night before's call stands."""
    standing = np.zeros(planned.call.shape, bool)
    called = planned.called, settled.called
    for night in range(1, len(standing)):
        standing[night] = np.where(standing[night - 1], called[1][night - 1], called[0][night - 1])

    def tonight(lenient: NDArray[Any], strict: NDArray[Any]) -> NDArray[Any]:
        return np.where(standing if strict.ndim == standing.ndim else standing[..., None], lenient, strict)

    return each(tonight, settled, planned)
