"""Many simulated runs of an experiment, read every night by the rule. Arrays are [night, run, challenger]."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pipeline.stats.arrays import Flags
from pipeline.stats.effect import Effect
from pipeline.stats.evidence import DEFAULT_PRIOR, Evidence, LiftPrior, weigh
from pipeline.stats.rule import Guardrail, Position, Ruling, decide, position, replay, threshold


@dataclass(frozen=True)
class Calendar:
    """[night]"""

    ripe: Flags
    finished: Flags
    young: Flags


@dataclass(frozen=True)
class Series:
    """One metric's effects on every night."""

    effect: Effect
    bar: float | None = None
    """A gain: the break-even, or minus a margin. None for a guardrail without one."""
    lower_is_better: bool = False

    def read(self, needed: NDArray[np.float64], prior: LiftPrior) -> tuple[Evidence, Position]:
        evidence = weigh(self.effect, needed[:, None, None], prior)
        return evidence, position(self.effect, evidence, self.bar or 0.0, lower_is_better=self.lower_is_better)


@dataclass(frozen=True)
class Replay:
    ruling: Ruling
    evidence: Evidence
    """The primary's, as it would be shown if no call stood."""
    guardrails: list[Guardrail]
    """Likewise."""


def read_nightly(
    primary: Series, calendar: Calendar, guardrails: Sequence[Series] = (), prior: LiftPrior = DEFAULT_PRIOR
) -> Replay:
    challengers = primary.effect.difference.shape[-1]

    def rule(settled: Flags) -> Replay:
        evidence, found = primary.read(threshold(settled, challengers, young=calendar.young), prior)
        needed = threshold(settled, challengers, len(guardrails))
        guards = [Guardrail(each.read(needed, prior)[1], has_margin=each.bar is not None) for each in guardrails]
        ruling = decide(found, guards, ripe=calendar.ripe[:, None], finished=calendar.finished[:, None])
        return Replay(ruling, evidence, guards)

    planned, standing = rule(calendar.finished), rule(np.ones_like(calendar.finished))
    return Replay(replay(planned.ruling, standing.ruling), planned.evidence, planned.guardrails)
