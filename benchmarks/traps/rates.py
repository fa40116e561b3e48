"""Counts of the traps that ship, and of the sound wins that the checks against those traps hold."""

from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np
from numpy.random import Generator

from benchmarks.traps import trials
from benchmarks.traps.nights import Trial, read
from pipeline.model.results import ExperimentResult

TrialMaker = Callable[[Generator], Trial]

TRAPS: dict[str, TrialMaker] = {
    "A 30% gain harms its guardrail": trials.outrun_guardrail,
    "Refunds turn a gain into a loss": trials.refunds,
    "The control's rows come late": trials.late_rows,
    "The control loses 20% to 80% of its rows midway": trials.partial_loss,
    "A first-week gain turns into a loss": trials.novelty,
    "Order value rises as small orders leave": trials.ratio,
    "The same, at 5,000 units an arm": trials.small_ratio,
}
SOUND_WINS: dict[str, TrialMaker] = {
    "equal delays and refunds": trials.equal_delays_and_refunds,
    "large, with a lift that varies by week": trials.large_and_varying,
    "regulars with a lasting gain": trials.lasting_gain,
}


def _trials(make: TrialMaker, runs: int, seed: int) -> Iterator[Trial]:
    return (make(np.random.default_rng([seed, run])) for run in range(runs))


def count_shipped(make: TrialMaker, runs: int, seed: int) -> int:
    """Count the runs that ship on some night on which the trap could be seen."""

    def ships(trial: Trial) -> bool:
        return any(result.verdict == "ship" and night >= trial.seen_from for night, result in read(trial))

    return sum(map(ships, _trials(make, runs, seed)))


def _alarms(result: ExperimentResult) -> set[str]:
    """Return the checks that hold the win as a fault. A `novelty` that has a date only waits for later weeks."""
    return {
        each.check
        for each in result.health
        if each.holds_win
        and (each.check in ("changing_rows", "shifted_rows") or (each.check == "novelty" and not each.until))
    }


def count_held(make: TrialMaker, runs: int, seed: int) -> tuple[int, Counter[str], float]:
    """Return the runs that were ever held as a fault, their checks, and the mean nights that `novelty` delays a win."""
    held, checks, waits = 0, Counter[str](), []
    for trial in _trials(make, runs, seed):
        nights = [result for _, result in read(trial)]
        alarms = set().union(*map(_alarms, nights))
        held += bool(alarms)
        checks.update(alarms)
        waiting = (night for night in nights if any(each.check == "novelty" and each.until for each in night.health))
        if any(night.verdict == "ship" for night in nights):
            waits.append(sum(len(night.holds) == 1 for night in waiting))
    return held, checks, float(np.mean(waits or [0]))
