"""Forecasts and expected lifts beside what then happened, and the learned priors that risk most false winners."""

import numpy as np

from benchmarks.calibration.settings import NIGHTS, Setting
from benchmarks.outlook.trials import DAYS, Trial, draw
from pipeline.analysis import analyse
from pipeline.analysis.decision.rule import Call
from pipeline.config.prior import LEAST_WEIGHT
from pipeline.model.aggregates import Floats
from pipeline.stats.arrays import take
from pipeline.stats.evidence import LiftPrior
from pipeline.stats.shrinkage import effect_posterior, lifts_given, summary


def forecasts(trial: Trial, runs: int, seed: int = 0) -> Floats:
    """Forecast each run on one random night, and return a column for each forecast.

    The rows are the chance of a call, the chance of a win, and then whether the run was called, won, called before
    the likely date, and called by that date.
    """
    chance, config = np.random.default_rng(seed), trial.config()
    drawn, found = draw(trial, runs, chance), []
    ruling, effects = drawn.ruling(), drawn.effects("primary")
    z = np.abs(effects.difference / effects.standard_error).max(-1)
    called = ruling.called.any(0)
    first = np.where(called, ruling.called.argmax(0), 2 * NIGHTS - 1)
    for run, night in enumerate(chance.integers(trial.wait + 2, NIGHTS + trial.wait - 1, runs).tolist()):
        # Most runs are plainly going nowhere. Thinning them by what is known tonight favours no outcome.
        wanted = night < first[run] and (z[night, run] > 1.5 or run % 10 == 0)
        if wanted and (said := analyse(config, "trial", drawn.aggregates(run, night)).forecast):
            won = called[run] and ruling.call[first[run], run] == Call.ship
            on, likely = DAYS[first[run]], said.likely_on or DAYS[0]
            found.append((said.chance, said.chance_win, called[run], won, on < likely, on <= likely))
    return np.array(found, float).T


def winners(trial: Trial, runs: int, seed: int = 0) -> Floats:
    """Return the lifts on the night of each first win, as [(true, measured, expected, low, high), winner]."""
    drawn = draw(trial, runs, np.random.default_rng(seed))
    ruling, effects = drawn.ruling(), drawn.effects("primary")
    run = np.flatnonzero((ruling.winner >= 0).any(0))
    night = (ruling.winner >= 0).argmax(0)[run]
    at = night, run, ruling.winner[night, run]
    won = take(effects, at)
    expected = lifts_given(won, summary(effect_posterior(won)) * won.standard_error)
    return np.array([drawn.lifts[at[1:]], effects.lift[at], *expected])


def betting_on(size: int) -> LiftPrior:
    """Return the prior that puts as much weight on one of the six scales as a config allows."""
    return LiftPrior(weights=tuple(1 - 5 * LEAST_WEIGHT if place == size else LEAST_WEIGHT for place in range(6)))


# Each setting is paired with the scale that it can just detect, since a bet on that gives the most false winners.
BETS = [
    (Setting("quantile", "50/50", 2_000_000), 0),
    (Setting("conversion", "50/50", 2_000_000), 1),
    (Setting("conversion, no window", "50/50", 2_000_000), 1),
    (Setting("conversion, no window", "50/50", 200_000), 2),
    (Setting("conversion", "50/50", 20_000), 3),
    (Setting("skewed revenue", "10/90", 200_000), 4),
    (Setting("rare conversion", "50/50", 5_000), 5),
]
