"""python -m benchmarks.traps: how often does a trap ship, and how often do the checks hold a sound win?"""

import argparse
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from benchmarks.faults.reading import print_row
from benchmarks.traps import trials
from benchmarks.traps.nights import Trial, read
from benchmarks.traps.restart import restarted
from pipeline.model.results import ExperimentResult

Maker = Callable[[Generator], Trial]

_CHECKS_OF_ROWS = ("changing_rows", "shifted_rows")
_TRAPS: tuple[Maker, ...] = (
    trials.outrun_guardrail,
    trials.refunds,
    trials.late_rows,
    trials.novelty,
    trials.ratio,
    trials.partial_loss,
)
_SOUND: tuple[Maker, ...] = (trials.equal_delays_and_refunds, trials.large_and_varying, trials.lasting_gain)


def _trials(make: Maker, runs: int, seed: int) -> Iterator[Trial]:
    return (make(np.random.default_rng([seed, run])) for run in range(runs))


def _shipping_nights(trial: Trial) -> list[int]:
    return [night for night, result in read(trial) if result.verdict == "ship" and night >= trial.seen_from]


def _print_trap(name: str, make: Maker, runs: int, seed: int) -> None:
    by_night, ever, tempted, stopped = Counter[int](), 0, 0, 0
    for trial in _trials(make, runs, seed):
        nights = _shipping_nights(trial)
        by_night.update(nights)
        ever += bool(nights)
        if make is trials.partial_loss:
            unchecked = replace(trial, keys={"accept": {"shifted_rows": "unchecked"}})
            is_tempted = any(result.verdict == "ship" for _, result in read(unchecked))
            tempted, stopped = tempted + is_tempted, stopped + (is_tempted and not nights)
    note = f"{stopped} of {tempted} false wins stopped" if tempted else ""
    print_row(name, runs, max(by_night.values(), default=0), ever, note)


def _holding(result: ExperimentResult) -> set[str]:
    """Those that say that something is wrong. Before the finish, `novelty` may only wait for later weeks."""
    held = (check for check in result.health if check.holds_win or check.status == "fail")
    return {
        each.check for each in held if each.check in _CHECKS_OF_ROWS or (each.check == "novelty" and not each.until)
    }


def _print_sound(name: str, make: Maker, runs: int, seed: int) -> None:
    held, checks, waits = 0, Counter[str](), []
    for trial in _trials(make, runs, seed):
        nights = [result for _, result in read(trial)]
        own = set().union(*map(_holding, nights))
        held += bool(own)
        checks.update(own)
        waiting = (night for night in nights if any(each.check == "novelty" and each.until for each in night.health))
        if any(night.verdict == "ship" for night in nights):
            waits.append(sum(len(night.holds) == 1 for night in waiting))
    by = ", ".join(f"`{check}` {count}" for check, count in checks.most_common())
    print_row(name, runs, len(waits), held, by, f"{np.mean(waits or [0]):.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100, help="of each trap, and of each kind of sound data")
    parser.add_argument("--only", nargs="*", help="names of traps, or of kinds of sound data")
    parser.add_argument("--baskets", type=Path, help="a Parquet file of grocery baskets: household, ts, amount")
    parser.add_argument("--globox", type=Path, help="the folder of GloBox's three tables")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    traps, sound = ({make.__name__: make for make in each} for each in (_TRAPS, _SOUND))
    sound |= {"baskets": partial(trials.baskets, options.baskets)} if options.baskets else {}
    sound |= {"globox": partial(trials.globox, options.globox)} if options.globox else {}
    wanted = options.only or [*traps, "restart", *sound]
    print_row("trap", "runs", "shipped on the worst night", "ever shipped", "")
    for name in (name for name in traps if name in wanted):
        _print_trap(name, traps[name], options.runs, options.seed)
    if "restart" in wanted:
        results = restarted(np.random.default_rng(options.seed), options.runs)
        shipped = sum(nights[-1].verdict == "ship" for nights in results)
        print_row("restart", options.runs, shipped, shipped, "")
    print_row("sound data", "runs", "shipped", "ever held", "by", "nights waited for `novelty`")
    for name in (name for name in sound if name in wanted):
        _print_sound(name, sound[name], options.runs, options.seed)


if __name__ == "__main__":
    main()
