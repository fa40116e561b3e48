"""make traffic ARGS=FILE: print the table "Traffic" of docs/evidence.md, which has the units that each rule needs.

FILE is Parquet or CSV with one row a purchase, and three columns in this order: the customer, the time and the amount.
Customers who have bought before a pretend start enter over 28 days, and the challenger's revenue is raised by the lift.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtri

from benchmarks.calibration.regulars import NONZERO, covariates, default_effect, from_sums
from benchmarks.calibration.settings import MIN_DAYS, NIGHTS
from benchmarks.calibration.simulation import first_calls, growthbook_wins
from benchmarks.tables import SEED, MarkdownTable, print_tables
from pipeline.analysis.decision.rule import Calendar, DecisionRule
from pipeline.model.aggregates import DAYS_IN, Column, Floats, Moments
from pipeline.stats.arrays import Flags, each, quiet
from pipeline.stats.effect import Effect, effect

FOUND = 0.7
_PAST, _WINDOW, _STARTS, _BATCH = 91, 7, 6, 250
_FORTNIGHT = "value_before"
_NIGHT = np.arange(1, NIGHTS + 1)


@dataclass(frozen=True)
class Customers:
    """Every customer at each of several pretend starts, from which an experiment's units are drawn."""

    columns: tuple[Column, ...]
    products: Floats
    """[customer, night × pair of columns] The cross products, with a leading column of 1. They are 0 before entry."""
    has_window: bool

    def draw(self, chance: np.random.Generator, units: float, runs: int, lift: float) -> Moments:
        """Draw 50/50 experiments with replacement, and return their moments as [night, run, variant, phase]."""
        width = len(self.columns) + 1
        times_drawn = chance.poisson(units / 2 / len(self.products), (runs * 2, len(self.products)))
        upper = (times_drawn @ self.products).reshape(runs, 2, NIGHTS, 1, -1).transpose(2, 0, 1, 3, 4)
        sums, (rows, others) = np.empty((*upper.shape[:-1], width, width)), np.triu_indices(width)
        sums[..., rows, others] = sums[..., others, rows] = upper
        sums[:, :, 1, :, 1, :] *= 1 + lift
        sums[:, :, 1, :, :, 1] *= 1 + lift
        return from_sums(self.columns, sums)


def customers(purchases: pd.DataFrame, chance: np.random.Generator, *, has_window: bool) -> Customers:
    who, when, amount = (purchases.iloc[:, place] for place in range(3))
    when = pd.to_datetime(when)
    at = pd.factorize(who)[0], (when - when.min().normalize()).dt.days.to_numpy() + 1
    # Both arrays are [customer, day], and become running totals of all that came before each day.
    spent, bought = np.zeros((2, at[0].max() + 1, at[1].max() + 1))
    np.add.at(spent, at, amount.to_numpy(float))
    np.add.at(bought, at, 1)
    spent, bought = spent.cumsum(1), bought.cumsum(1)
    if (last_start := spent.shape[1] - 1 - NIGHTS - _WINDOW) < _PAST:
        raise SystemExit(f"The purchases must span {_PAST + NIGHTS + _WINDOW} days.")

    starts = np.linspace(_PAST, last_start, _STARTS).astype(int)
    customer, place = np.nonzero(bought[:, starts])
    customer, start = customer[:, None], starts[place, None]
    entry = start + chance.integers(NIGHTS, size=start.shape)
    days_in = start + _NIGHT - entry

    def before(running: Floats, days: int) -> Floats:
        return running[customer, entry] - running[customer, entry - days]

    value = spent[customer, entry + (_WINDOW if has_window else days_in)] - spent[customer, entry]
    past = covariates((before(bought, 28), before(bought, 91)), (before(spent, 28), before(spent, 91).clip(0)))
    past = past if has_window else {name: column * days_in for name, column in past.items()}
    columns = {"value": value, _FORTNIGHT: before(spent, 14), NONZERO: value != 0, **past, DAYS_IN: days_in}
    table = np.stack(np.broadcast_arrays(1.0, *columns.values()), -1) * (days_in > 0)[..., None]
    rows, others = np.triu_indices(table.shape[-1])
    return Customers(tuple(columns), (table[..., rows] * table[..., others]).reshape(len(table), -1), has_window)


def _only(arms: Moments, *columns: Column) -> Effect:
    kept = arms.only({column: column for column in columns})
    return effect(kept[:, :, :1], kept[:, :, 1:])


def _abreport(effects: Effect, has_window: bool) -> Flags:
    rule = DecisionRule(calendar=Calendar.of(end=NIGHTS, min_days=MIN_DAYS, keeps_growing=not has_window))
    return first_calls(rule, _NIGHT, effects)[0]


def _default(arms: Moments) -> Effect:
    return default_effect(arms.only({column: column for column in arms.columns if column != _FORTNIGHT}))


def _growthbook(arms: Moments, *covariate: Column) -> Flags:
    return growthbook_wins(_only(arms, "value", *covariate), arms.n.sum(2)) & (_NIGHT >= MIN_DAYS)[:, None, None]


RULES: dict[str, Callable[[Moments, bool], Flags]] = {
    "abreport": lambda arms, has_window: _abreport(_default(arms), has_window),
    "abreport, `lookback = false`": lambda arms, has_window: _abreport(_only(arms, "value"), has_window),
    "GrowthBook, one 14-day covariate": lambda arms, _: _growthbook(arms, _FORTNIGHT),
    "GrowthBook": lambda arms, _: _growthbook(arms),
}


@quiet
def found(pool: Customers, rules: list[str], units: float, lift: float, runs: int, seed: int) -> dict[str, float]:
    """Return, for each rule, the share of runs with a win on some night."""
    chance = np.random.default_rng([seed, round(units)])
    sizes = np.diff([*range(0, runs, _BATCH), runs])
    arms = each(lambda *arrays: np.concatenate(arrays, 1), *(pool.draw(chance, units, size, lift) for size in sizes))
    return {rule: float(RULES[rule](arms, pool.has_window).any(0).mean()) for rule in rules}


def units_needed(pool: Customers, lift: float, runs: int, seed: int) -> dict[str, float]:
    """Return the units at which each rule finds the share FOUND of the lifts.

    The units are doubled until the rule passes that share, whose probit is then interpolated in their square root.
    """
    truth = _default(pool.draw(np.random.default_rng(seed), 1e7, 1, 0))
    units = 1e7 * float((1.8 * truth.standard_error / truth.control_mean / lift)[-1, 0, 0]) ** 2
    below: dict[str, tuple[float, float]] = dict.fromkeys(RULES, (0.0, ndtri(0.02)))
    needed: dict[str, float] = {}
    while waiting := [rule for rule in RULES if rule not in needed]:
        for rule, share in found(pool, waiting, units, lift, runs, seed).items():
            point = units**0.5, ndtri(np.clip(share, 0.001, 0.999))
            if share >= FOUND:
                roots, probits = zip(below[rule], point, strict=True)
                needed[rule] = float(np.interp(ndtri(FOUND), probits, roots)) ** 2
            below[rule] = point
        units *= 2
    return needed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--lift", type=float, default=0.05, help="as a fraction above 0")
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=SEED)
    options = parser.parse_args()
    if options.lift <= 0 or options.runs < 20:
        parser.error("--lift must be above 0, and --runs at least 20")
    purchases = pd.read_csv(options.file) if options.file.suffix == ".csv" else pd.read_parquet(options.file)
    rows = []
    for window, has_window in ((f"{_WINDOW} days", True), ("none", False)):
        pool = customers(purchases, np.random.default_rng(options.seed), has_window=has_window)
        needed = units_needed(pool, options.lift, options.runs, options.seed)
        for rule in RULES:
            false = found(pool, [rule], needed[rule], 0, options.runs, options.seed)[rule]
            share = needed["abreport"] / needed[rule]
            rows.append([window, rule, f"{round(needed[rule], -2):,.0f}", f"{share:.0%}", f"{false:.1%}"])
    header = "window", "rule", f"units for {FOUND:.0%} found", "abreport needs", "false winners"
    print_tables([MarkdownTable("Traffic", header, rows)])


if __name__ == "__main__":
    main()
