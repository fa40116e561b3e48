"""python -m benchmarks.outlook: how true are forecasts and expected lifts, and how safe is a learned prior?"""

import argparse
import time

import numpy as np

from benchmarks.calibration.simulation import simulate
from benchmarks.outlook.checks import BETS, betting_on, entrants, forecasts, winners
from benchmarks.outlook.novelty import COURSES, holds
from benchmarks.outlook.shops import SHOPS, over_truth, worths
from benchmarks.outlook.trials import TRIALS
from pipeline.model.aggregates import Floats
from pipeline.stats.evidence import DEFAULT_PRIOR

_BANDS = (0, 0.1, 0.3, 0.6, 1.01)
_BATCHES = 10
_FIRST_SEED = 100_000
"""Of the shops. The tests take lower ones."""


def _line(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def _print_forecasts(runs: int) -> None:
    _line("experiment", "forecasts", "under 10%", "10–30%", "30–60%", "over 60%", "a win", "before / by the date")
    for name, trial in TRIALS.items():
        said, said_win, called, won, *timing = np.hstack(
            [forecasts(trial, runs // 2 // _BATCHES, seed) for seed in range(_BATCHES)]
        )
        bands = (np.digitize(said, _BANDS) == band for band in range(1, len(_BANDS)))
        pairs = [*((said[band], called[band]) for band in bands), (said_win, won), [t[called > 0] for t in timing]]
        _line(name, f"{len(said):,}", *(" / ".join(f"{100 * each.mean():.0f}" for each in pair) for pair in pairs))


def _print_entry(runs: int) -> None:
    nights = 4, 7, 14
    _line("visitors", *(f"night {night}" for night in nights))
    for name, newcomers in {"all new": 1, "half return": 0.5, "all return": 0}.items():
        cells = (np.quantile(entrants(newcomers, night, runs // 60), [0.5, 0.05, 0.95]) for night in nights)
        _line(name, *("{:.2f} ({:.2f}–{:.2f})".format(*cell) for cell in cells))


def _print_winners(runs: int) -> None:
    _line(
        "experiment", "winners", "measured", "expected", "measured, smaller half", "expected, smaller half", "covered"
    )
    for name, trial in TRIALS.items():
        if trial.window:
            true, *lifts, low, high = np.hstack([winners(trial, runs // _BATCHES, seed) for seed in range(_BATCHES)])
            halves = np.s_[:], lifts[0] < np.median(lifts[0])
            ratios = (f"{lift[half].mean() / true[half].mean():.2f}" for half in halves for lift in lifts)
            _line(name, f"{len(true):,}", *ratios, f"{np.mean((low <= true) & (true <= high)):.0%}")


def _print_worths(runs: int) -> None:
    def cells(measured: Floats, said: Floats, true: Floats) -> tuple[str, str]:
        """Of the winners with a claim, and of their smaller half."""
        given = np.isfinite(said)
        smaller = given & (measured < np.median(measured[given]))
        whole, half = (over_truth(said[among], true[among]) for among in (given, smaller))
        return f"{whole[0]:.2f}", "{:.2f} ± {:.2f}".format(*half)

    _line("shop", "winners", "revenue lift", "smaller half", "worth", "smaller half", "covered", "no worth")
    waiting, every = {}, {}
    for name, shop in SHOPS.items():
        won = every[name] = worths(shop, range(_FIRST_SEED, _FIRST_SEED + runs))
        given = np.isfinite(won.worth)
        ratios = *cells(won.measured, won.lift, won.true_lift), *cells(won.measured, won.worth, won.true_worth)
        covered = ((won.low <= won.true_worth) & (won.true_worth <= won.high))[given].mean()
        _line(name, f"{len(given):,}", *ratios, f"{covered:.0%}", f"{1 - given.mean():.0%}")
        if given.mean() < 0.9:
            waiting[name] = won
    print()
    _line("shop", "first worth", "smaller half", "mean wait, nights", "never")
    for name, won in waiting.items():
        wait, never = won.nights_waited[np.isnan(won.worth)].mean(), np.isnan(won.first_worth).mean()
        _line(name, *cells(won.measured, won.first_worth, won.true_worth), f"{wait:.1f}", f"{never:.0%}")
    print()
    _line("shop", "bold figure", "smaller half", "if it lasts", "smaller half")
    for name, won in every.items():
        _line(
            name, *(cell for said in (won.bold, won.if_it_lasts) for cell in cells(won.measured, said, won.true_worth))
        )


def _print_novelty(runs: int) -> None:
    _line("effect", "ever held", "held at the end", "let go again", "without the memory")
    for name, course in COURSES.items():
        held, alone = holds(course, runs // 6)
        let_go = ((nights[:-1] & ~nights[1:]).any(0) for nights in (held, alone))
        _line(name, *(f"{share.mean():.1%}" for share in (held.any(0), held[-1], *let_go)))


def _print_priors(runs: int) -> None:
    _line("metric", "split", "units", "bet", "false winners, %", "default", "found, %", "default")
    for setting, size in BETS:
        outcomes = [simulate(setting, runs, prior=prior) for prior in (betting_on(size), DEFAULT_PRIOR)]
        false = (f"{100 * each.false_winners['abreport']:.1f}" for each in outcomes)
        found = (f"{100 * (each.found or {})['abreport']:.0f}" for each in outcomes)
        _line(
            setting.metric, setting.split, f"{setting.units:,}", f"{DEFAULT_PRIOR.taus[size] * 100:g}%", *false, *found
        )


def main() -> None:
    tables = {
        "forecasts": _print_forecasts,
        "entry": _print_entry,
        "winners": _print_winners,
        "worths": _print_worths,
        "novelty": _print_novelty,
        "priors": _print_priors,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=12_000)
    parser.add_argument("--only", choices=tables)
    options = parser.parse_args()
    for name in [options.only] if options.only else tables:
        tables[name](options.runs)
        print()
    print(f"{time.process_time():.0f} s of CPU time.")


if __name__ == "__main__":
    main()
