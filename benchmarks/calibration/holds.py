"""What the holds and futility do to the reference experiment, and what a late first `end` does to false winners.

Metrics are rates with exact binomial draws, and are read nightly by the product's own rule.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from benchmarks.calibration import worlds
from benchmarks.calibration.settings import MIN_DAYS, NIGHTS, REFERENCE
from benchmarks.calibration.simulation import detectable_lift, first_calls
from pipeline.analysis.decision.calendar import Calendar
from pipeline.analysis.decision.replay import Series, read_nightly
from pipeline.analysis.decision.rule import DETECTABLE, FUTILE, GUARDRAIL_PENDING, Call, DecisionRule
from pipeline.model.aggregates import Counts, Floats
from pipeline.stats.arrays import Flags, take
from pipeline.stats.effect import Effect, effect

MOST_OUTRUN = 0.25
RATE, ERROR_RATE, STRONG_LIFT = 0.10, 0.02, 0.15
_A_DAY = REFERENCE.units // NIGHTS // 2
_SIZES, _SHARES = (0.0, 0.01, 0.03, 0.1), (0.5, 0.15, 0.25, 0.1)
"""The mix of effects: half are nothing, and the rest are normal about 0 with these spreads."""

WITHOUT = {GUARDRAIL_PENDING: "to compare", FUTILE: "to compare"}
"""Overruling these leaves the rule as it would be without them."""


def _draw(chance: np.random.Generator, rate: float, lifts: Floats, nights: int = NIGHTS) -> Effect:
    """[night, run, challenger]"""
    rates = rate * np.column_stack([np.ones(len(lifts)), 1 + lifts])
    hits = chance.binomial(_A_DAY, rates, (nights, *rates.shape)).cumsum(0)[..., None]
    units = _A_DAY * np.arange(1, nights + 1)[:, None, None, None]
    arms = worlds.moments_of(np.stack([units - hits, hits], -1).astype(float), {"value": np.array([0.0, 1.0])})
    return effect(arms[:, :, :1], arms[:, :, 1:])


@dataclass(frozen=True)
class Decisions:
    """[run] The first action that each run is given, which its team follows."""

    ships: Flags
    night: Counts


def decide(lifts: Floats, harms: list[float], overruled: dict[str, str], seed: int) -> Decisions:
    """`harms` has each guardrail's true rise. One seed gives the same data whatever is overruled."""
    chance, nights = np.random.default_rng(seed), np.arange(1, NIGHTS + 1)
    primary = Series(_draw(chance, RATE, lifts))
    guardrails = {
        f"errors {number}": Series(_draw(chance, ERROR_RATE, np.full(len(lifts), harm)), lower_is_better=True)
        for number, harm in enumerate(harms)
    }
    rule = DecisionRule(calendar=REFERENCE.calendar, margins=dict.fromkeys(guardrails), overruled=overruled)
    replay = read_nightly(rule, nights, primary, guardrails)
    first = ((replay.ruling.call != Call.keep_running) | replay.futile).argmax(0)
    return Decisions(replay.ruling.call[first, np.arange(len(lifts))] == Call.ship, nights[first])


def cases(runs: int, seed: int) -> Iterator[tuple[str, Floats, list[float]]]:
    """Each case's name, its runs' lifts, and its guardrails' harms. The outrun guardrail is first."""
    chance = np.random.default_rng([seed, 1])
    strong, lift = np.full(runs, STRONG_LIFT), detectable_lift(REFERENCE)
    harm = DETECTABLE * (2 * (1 - ERROR_RATE) / ERROR_RATE / (_A_DAY * NIGHTS)) ** 0.5
    mix = chance.normal(0, chance.choice(_SIZES, runs, p=_SHARES))
    yield f"+{STRONG_LIFT:.0%}, errors up {harm:.1%}", strong, [harm]
    yield "the same, beside 4 sound guardrails", strong, [harm, 0, 0, 0, 0]
    yield f"+{STRONG_LIFT:.0%}, 1 sound guardrail", strong, [0]
    yield f"+{STRONG_LIFT:.0%}, 5 sound guardrails", strong, [0] * 5
    yield f"+{lift:.1%}, no guardrail", np.full(runs, lift), []
    yield "no effect, no guardrail", np.zeros(runs), []
    yield "the mix, 1 sound guardrail", mix, [0]


def late_end(runs: int, seed: int, least_factor: float, *, is_penalised: bool = True) -> float:
    """The false winners of someone who watches an experiment without an `end`, for up to eight weeks.

    Once a gain has a Bayes factor of `least_factor`, they set the earliest `end` that can still be the plan: a week
    on, or that very night where the factor is at most 1. Any win counts, before the `end` or after.
    """
    watched, notice = 2 * NIGHTS, 7
    effects = _draw(np.random.default_rng([seed, 2]), RATE, np.zeros(runs), watched + notice)
    nights = np.arange(1, watched + notice + 1)
    wins, evidence = first_calls(DecisionRule(calendar=Calendar.of(end=None, min_days=MIN_DAYS)), nights, effects)
    factor = evidence.bayes_factor[..., 0]
    tempted = (factor >= least_factor) & (effects.difference[..., 0] > 0) & (nights >= MIN_DAYS)[:, None]
    seen = np.where(tempted[:watched].any(0), tempted.argmax(0) + 1, watched)
    won = (wins[..., 0] & (nights[:, None] <= seen)).any(0)
    for night in np.unique(seen):
        chosen = np.flatnonzero(seen == night)
        for leans in (False, True):
            some, end = chosen[(factor[night - 1, chosen] > 1) == leans], night + notice * leans
            calendar = replace(Calendar.of(end=end, min_days=MIN_DAYS), days_seen=night * is_penalised)
            later = take(effects, np.s_[night - 1 : end, some])
            won[some] |= first_calls(DecisionRule(calendar=calendar), nights[night - 1 : end], later)[0].any((0, 2))
    return float(won.mean())
