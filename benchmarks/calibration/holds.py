"""Simulations of the reference experiment with guardrails, with futility stopping, and with a late first `end`.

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
"""The largest share of strong wins that may ship while their only guardrail suffers the detectable harm."""
RATE, ERROR_RATE, STRONG_LIFT = 0.10, 0.02, 0.15
_A_DAY = REFERENCE.units // NIGHTS // 2
_SIZES, _SHARES = (0.0, 0.01, 0.03, 0.1), (0.5, 0.15, 0.25, 0.1)
"""The mix of effects: half are nothing, and the rest are normal about 0 with these spreads."""

WITHOUT = {GUARDRAIL_PENDING: "to compare", FUTILE: "to compare"}
"""An `accept` table that turns off `guardrail_pending` and futility, to show what those two change."""


def _draw(chance: np.random.Generator, rate: float, lifts: Floats, nights: int = NIGHTS) -> Effect:
    """Draw a rate in both arms, with one true lift for each run, and return the effects [night, run, challenger]."""
    rates = rate * np.column_stack([np.ones(len(lifts)), 1 + lifts])
    hits = chance.binomial(_A_DAY, rates, (nights, *rates.shape)).cumsum(0)[..., None]
    units = _A_DAY * np.arange(1, nights + 1)[:, None, None, None]
    arms = worlds.moments_of(np.stack([units - hits, hits], -1).astype(float), {"value": np.array([0.0, 1.0])})
    return effect(arms[:, :, :1], arms[:, :, 1:])


@dataclass(frozen=True)
class Decisions:
    """For each run, whether the first call or advice to stop was `ship`, and its night. The team follows it."""

    ships: Flags
    night: Counts


def decide(lifts: Floats, harms: list[float], overruled: dict[str, str], seed: int) -> Decisions:
    """Run one experiment for each of `lifts`, with a guardrail for each true rise in `harms`.

    One seed gives the same data whatever is overruled.
    """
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
    """Yield each case's name, its runs' lifts and its guardrails' harms. The first two have a harmed guardrail."""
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


def following_futility(runs: int, seed: int) -> tuple[float, float]:
    """Return the reference's false winners and effects found, for a team that ends every test that is futile."""
    false, found = (decide(np.full(runs, lift), [], {}, seed).ships.mean() for lift in (0, detectable_lift(REFERENCE)))
    return float(false), float(found)


def late_end(runs: int, seed: int, least_factor: float, *, is_penalised: bool = True) -> float:
    """Return the false winners of someone who watches an experiment without an `end`, for up to eight weeks.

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
