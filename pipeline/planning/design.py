"""An experiment that has not been run, and its chance of a win under the rule."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy.special import ndtri

from pipeline.analysis.decision.replay import Series, read_nightly
from pipeline.analysis.decision.rule import Calendar, DecisionRule
from pipeline.analysis.measurement.baseline import Baseline
from pipeline.model.aggregates import Counts, Floats, Moments
from pipeline.stats.arrays import Flags, quiet
from pipeline.stats.effect import effect
from pipeline.stats.evidence import DEFAULT_PRIOR, LiftPrior
from pipeline.stats.power import sd_factor

_RUNS = 2000
_MOST_NIGHTS = 60


@dataclass(frozen=True, kw_only=True)
class Design:
    primary: Baseline
    guardrails: tuple[Baseline, ...] = ()
    split: tuple[float, ...] = (0.5, 0.5)
    """The variants' shares, the control's first."""
    break_even: float = 0.0
    min_days: int = 7
    timed: bool = True
    """The data has times. Without them, it can win only once finished."""
    is_replaced: bool = False
    """The primary is a latest value without a window."""
    prior: LiftPrior = DEFAULT_PRIOR

    @property
    def wait(self) -> int:
        return max(metric.wait for metric in (self.primary, *self.guardrails))

    @property
    def tested(self) -> int:
        """The challenger that is given the lift: the one with the fewest units, for which a win is hardest."""
        return int(np.argmin(self.split[1:]))

    def rule(self, days: int) -> DecisionRule:
        """Build the decision rule for so many days of entry."""
        waits = [metric.wait for metric in (self.primary, *self.guardrails)]
        return DecisionRule(
            calendar=Calendar.of(
                end=days,
                min_days=self.min_days,
                waits=waits,
                keeps_growing=self.primary.keeps_growing,
                is_replaced=self.is_replaced,
            ),
            challengers=len(self.split) - 1,
            break_even=self.break_even,
            margins={metric.name or "": metric.margin for metric in self.guardrails},
            prior=self.prior,
            growth={None: self.primary.growth} | {metric.name or "": metric.growth for metric in self.guardrails},
        )


@dataclass(frozen=True)
class DesignProspect:
    power: float
    """The chance that the challenger is called the winner on some night."""
    usual_night: int | None
    """By this night, half of those wins have come."""
    allowed: tuple[float, ...]
    """For each guardrail, the chance that on the last night it does not hold the win back."""
    usual_night_alone: int | None
    """By this night, half of the same wins would have come without guardrails."""
    delays: tuple[float, ...]
    """For each guardrail, the mean number of nights read on which it held one of those wins."""
    futile_night: int | None
    """By this night, half of all runs have been told to end."""


def prospect(design: Design, gain: float, entering: Floats) -> DesignProspect:
    """Simulate the design with `entering` units a day in all. One challenger has the gain, and nothing else moves."""
    last = len(entering) + design.wait
    # A long test changes little from one night to the next, and skipping some can only understate its power.
    nights = np.unique(np.linspace(last, 1, _MOST_NIGHTS if design.timed else 1).round().astype(np.int64))
    entered = np.r_[0, entering.cumsum()]
    primary = _series(design, design.primary, gain, entered, nights, 0)
    guardrails = {
        each.name or "": _series(design, each, 0.0, entered, nights, seed)
        for seed, each in enumerate(design.guardrails, 1)
    }
    rule = design.rule(len(entering))
    replay = read_nightly(rule, nights, primary, guardrails)
    wins = replay.ruling.winner == design.tested
    won, alone = wins.any(0), replay.primary.above[..., design.tested] & rule.calendar.allows_win(nights)[:, None]
    waiting = (alone & ~np.logical_or.accumulate(wins))[:, won]
    return DesignProspect(
        power=float(won.mean()),
        usual_night=_median_night(nights, wins[:, won]),
        usual_night_alone=_median_night(nights, alone[:, won]),
        delays=tuple(
            float((waiting & ~each.allows[:, won, design.tested]).sum() / max(won.sum(), 1))
            for each in replay.guardrails.values()
        ),
        futile_night=_median_night(nights, replay.futile),
        allowed=tuple(
            float((each.allows & ~each.position.below)[-1, :, design.tested].mean())
            for each in replay.guardrails.values()
        ),
    )


def _median_night(nights: Counts, happens: Flags) -> int | None:
    """Return the night by which over half of the runs have had the event. `happens` is [night, run]."""
    by_then = np.logical_or.accumulate(happens).sum(1) > happens.shape[1] / 2
    return int(nights[by_then.argmax()]) if by_then.any() else None


@quiet
def _series(design: Design, metric: Baseline, gain: float, entered: Floats, nights: Counts, seed: int) -> Series:
    """Return the effects that the expected moments give, with each run's noise added to the means."""
    counted = entered[np.clip(nights - metric.wait, 0, len(entered) - 1)]
    lift = -gain if metric.lower_is_better else gain
    lifted = np.arange(len(design.split)) == design.tested + 1
    wider = sd_factor(np.array(metric.mean), lift, is_rate=metric.is_rate, has_negatives=metric.has_negatives)
    variance = metric.variance * np.where(lifted, wider, 1) ** 2
    n = counted[:, None, None] * np.array(design.split)
    mean = np.where(n > 0, metric.mean + lifted * lift * abs(metric.mean), 0)
    scatter = variance * np.maximum(n - 1, 0)
    arms = Moments(("value",), n[..., None], mean[..., None, None], scatter[..., None, None, None])
    expected = effect(arms[:, :, :1], arms[:, :, 1:], has_negatives=metric.has_negatives)

    part = counted / max(counted[-1], 1e-9)
    noise = _walks(part, len(design.split), design.tested, seed) / part[:, None, None] * np.sqrt(variance / n[-1])
    noisy = replace(
        expected,
        control_mean=expected.control_mean + noise[..., :1],
        difference=expected.difference + noise[..., 1:] - noise[..., :1],
    )
    return Series(noisy, metric.lower_is_better)


def _walks(times: Floats, variants: int, tested: int, seed: int) -> Floats:
    """Return Brownian motions [night, run, variant] at times up to 1, bridged to the same ends whatever the times."""
    ends, steps = _draws(variants, tested, seed)
    free = (steps[-len(times) :] * np.sqrt(np.diff(times, prepend=0))[:, None, None]).cumsum(0)
    return free + times[:, None, None] * (ends - free[-1])  # type: ignore[no-any-return]


@lru_cache(maxsize=8)
def _draws(variants: int, tested: int, seed: int) -> tuple[Floats, Floats]:
    """Return seeded normal draws. Power turns mostly on where two arms end, so those ends lie on an even lattice."""
    chance = np.random.default_rng(seed)
    ends = chance.standard_normal((_RUNS, variants))
    place = np.arange(_RUNS) + 0.5
    lattice = ndtri(np.column_stack([place / _RUNS, place * (5**0.5 - 1) / 2 % 1]))
    ends[:, [0, tested + 1]] = chance.permutation(lattice)
    return ends, chance.standard_normal((_MOST_NIGHTS, _RUNS, variants))
