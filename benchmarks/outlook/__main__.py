"""make worth: print the table "Worth" of docs/evidence.md, then every shop, the expected lifts and the forecasts."""

import argparse
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from benchmarks import asos
from benchmarks.outlook.checks import forecasts, winners
from benchmarks.outlook.shops import SHOPS, Winners, over_truth, worths
from benchmarks.outlook.trials import TRIALS
from benchmarks.tables import SEED, MarkdownTable, print_tables, span, with_progress
from pipeline.model.aggregates import Floats

_NAMED_SHOPS = {
    "new": "New visitors",
    "returning": "Regulars",
    "returning, first week only": "Regulars; the effect ends after a week",
    "half returning": "Half regulars",
    "returning, no window": "Regulars; no window",
    "returning, no window, first week only": "Regulars; no window; the effect ends after a week",
}
"""The shops that have a row of their own on the page, with their titles there."""
_CHANCE_BANDS = 0, 0.1, 0.3, 0.6, 1.01
_SEEDS_APART = 100_000
"""Each run of a shop has a seed of its own, and each `--seed` starts a separate range of them."""


def _over_truth(won: Winners, claimed: Floats, true: Floats) -> list[tuple[float, float]]:
    """Return the mean claim over the mean truth, and its standard error, for all wins and for the narrower half."""
    given = np.isfinite(claimed)
    narrow = given & (won.measured < np.median(won.measured[given]))
    return [over_truth(claimed[among], true[among]) for among in (given, narrow)]


def _worth(shops: Mapping[str, Winners]) -> MarkdownTable:
    ratios = {
        name: [
            ratio for claimed in (won.first_worth, won.bold) for ratio, _ in _over_truth(won, claimed, won.true_worth)
        ]
        for name, won in shops.items()
    }
    groups = {title: [ratios.pop(name)] for name, title in _NAMED_SHOPS.items()}
    groups[f"{len(ratios)} other shops"] = list(ratios.values())
    rows = [[title, *(span(column, ".2f") for column in zip(*group, strict=True))] for title, group in groups.items()]
    return MarkdownTable("Worth", ("shop", "`per_month`", "narrow wins", "the digest's figure", "narrow wins"), rows)


def _each_shop(shops: Mapping[str, Winners]) -> MarkdownTable:
    rows = []
    for name, won in shops.items():
        claims = (won.first_worth, won.bold, won.if_it_lasts)
        pairs = (won.lift, won.true_lift), *((claimed, won.true_worth) for claimed in claims)
        cells = (" / ".join("{:.2f} ± {:.2f}".format(*each) for each in _over_truth(won, *pair)) for pair in pairs)
        given = np.isfinite(won.worth)
        covered = ((won.low <= won.true_worth) & (won.true_worth <= won.high))[given].mean()
        waits = f"{1 - given.mean():.0%}", f"{won.nights_waited.mean():.1f}"
        rows.append([name, len(given), *cells, f"{covered:.0%}", *waits])
    claims_header = "expected lift", "`per_month`", "the digest's figure", "its figure “if it lasts”"
    header = "shop", "winners", *claims_header, "range holds the truth", "no `per_month` yet", "nights until one"
    return MarkdownTable("Each shop: claim over truth, for all wins / the narrower half", header, rows)


def _expected_lifts(runs: int, seed: int) -> MarkdownTable:
    rows = []
    for name in (name for name, trial in TRIALS.items() if trial.window):
        true, *lifts, low, high = winners(TRIALS[name], runs, seed)
        halves = np.s_[:], lifts[0] < np.median(lifts[0])
        ratios = (f"{lift[half].mean() / true[half].mean():.2f}" for half in halves for lift in lifts)
        rows.append([name, len(true), *ratios, f"{np.mean((low <= true) & (true <= high)):.0%}"])
    header = "experiment", "winners", "measured", "expected", "measured, narrow wins", "expected, narrow wins"
    return MarkdownTable("Winners' lifts over their true lifts", (*header, "range holds the truth"), rows)


def _forecasts(runs: int, seed: int) -> MarkdownTable:
    found = {name: forecasts(TRIALS[name], runs, seed) for name in with_progress(TRIALS)}
    rows = []
    for name, (chance, chance_win, called, won, *timing) in ({"all": np.hstack([*found.values()])} | found).items():
        bands = (np.digitize(chance, _CHANCE_BANDS) == band for band in range(1, len(_CHANCE_BANDS)))
        pairs = [*((chance[band], called[band]) for band in bands), (chance_win, won), [t[called > 0] for t in timing]]
        rows.append([name, len(chance), *(" / ".join(f"{each.mean():.0%}" for each in pair) for pair in pairs)])
    header = "experiment", "forecasts", "under 10%", "10–30%", "30–60%", "over 60%", "a win"
    title = "Forecasts: the mean chance of a call / the share that came true"
    return MarkdownTable(title, (*header, "calls before / by the likely date"), rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000, help="experiments in each shop; about one in ten wins")
    parser.add_argument("--seed", type=int, default=SEED)
    parser.add_argument("--asos", type=Path, help="also test priors on the CSV of the ASOS Digital Experiments Dataset")
    options = parser.parse_args()
    if options.runs < 100:
        parser.error("--runs must be at least 100")
    runs, seed = options.runs, options.seed
    predictions = [asos.prediction_table(options.asos, seed)] if options.asos else []
    seeds = range(seed * _SEEDS_APART, seed * _SEEDS_APART + runs)
    shops = {name: worths(SHOPS[name], seeds) for name in with_progress(SHOPS)}
    print_tables([_worth(shops), _each_shop(shops), _expected_lifts(runs, seed), _forecasts(runs, seed), *predictions])


if __name__ == "__main__":
    main()
