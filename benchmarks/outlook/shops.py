"""Simulated shops, order by order, in which what a month would truly gain is known."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

import numpy as np

from benchmarks.calibration.settings import MIN_DAYS
from pipeline.analysis import analyse
from pipeline.analysis.replay import Series, read_nightly
from pipeline.analysis.rule import Calendar, DecisionRule
from pipeline.config import Config
from pipeline.model.aggregates import Aggregates, Counts, Floats, MetricAggregates, Moments, Segment
from pipeline.model.results import ExperimentResult
from pipeline.stats.arrays import each
from pipeline.stats.effect import effect
from pipeline.stats.evidence import DEFAULT_PRIOR

START = date(2026, 3, 1)
_WEEK, _MONTH, _PAST = 7, 30, 28
_BUYING, _BASKET, _SPREAD = 0.15, 50.0, 0.8


@dataclass(frozen=True)
class Shop:
    """A unit enters at its first visit. The challenger changes the chance that a visit ends in an order."""

    returning: bool
    """The same customers visit every fifth day on average. Otherwise new ones keep coming, and few come back."""
    lasts: bool = True
    """Otherwise the effect ends with each unit's first week."""
    primary: str = "revenue"
    days: int = 28
    units: int = 16_000
    """The customers, or the new visitors of the whole test."""
    windowed: bool = True
    adjusted: bool = False
    ramp: bool = False
    """From 90/10 to 50/50 on day 8."""

    @property
    def wait(self) -> int:
        return _WEEK if self.windowed else 0

    @property
    def phase_of_day(self) -> Counts:
        return ((np.arange(self.days) >= _WEEK) & self.ramp).astype(int)

    @property
    def weights(self) -> Floats:
        return np.array([[0.9, 0.5], [0.1, 0.5]]) if self.ramp else np.full((2, 1), 0.5)

    def population(self, chance: np.random.Generator, days: int) -> tuple[Floats, Floats]:
        """The visits a day and the time of entry, of those who come within so many days."""
        if not self.returning:
            units = round(self.units * days / self.days)
            return chance.gamma(0.5, 0.04, units), chance.uniform(0, days, units)
        visits = chance.gamma(1.5, 0.2 / 1.5, self.units)
        entry = chance.exponential(1 / visits)
        return visits[entry < days], entry[entry < days]

    def monthly_revenue(self) -> float:
        """That which the effect reaches, in the first 30 days after a launch."""
        chance, totals = np.random.default_rng(0), []
        for _ in range(20):
            visits, entry = self.population(chance, _MONTH)
            totals.append((1 + visits * np.minimum(_MONTH - entry, _MONTH if self.lasts else _WEEK)).sum())
        return float(np.mean(totals)) * _BUYING * _BASKET

    def config(self) -> Config:
        rows: dict[str, Any] = {"source": "rows", "window": "7d" if self.windowed else None}
        rows["lookback"] = f"{_PAST}d" if self.adjusted else False
        metrics = {"bought": {"kind": "proportion"}, "revenue": {"kind": "sum", "value": "amount", "currency": "EUR"}}
        experiment = {
            "source": "rows",
            "variant": "variant",
            "control": "a",
            "primary": self.primary,
            "secondary": [] if self.primary == "revenue" else ["revenue"],
            "start": START,
            "end": START + timedelta(self.days - 1),
            "split": {"a": self.weights[0, 0], "b": self.weights[1, 0]},
            "phases": [{"from": START + timedelta(_WEEK), "split": {"a": 1, "b": 1}}] if self.ramp else [],
        }
        return Config.model_validate(
            {
                "sources": {"rows": {"path": "rows.csv", "unit": "id", "time": "at"}},
                "metrics": {name: rows | keys for name, keys in metrics.items()},
                "experiments": {"shop": experiment},
            }
        )


SHOPS = {
    "new": Shop(returning=False),
    "new, first week only": Shop(returning=False, lasts=False),
    "new, conversion decides": Shop(returning=False, primary="bought"),
    "new, 14 days": Shop(returning=False, days=14),
    "new, no window": Shop(returning=False, windowed=False),
    "returning": Shop(returning=True),
    "returning, first week only": Shop(returning=True, lasts=False),
    "returning, conversion decides": Shop(returning=True, primary="bought"),
    "returning, 14 days": Shop(returning=True, days=14),
    "returning, 14 days, first week only": Shop(returning=True, days=14, lasts=False),
    "returning, 63 days": Shop(returning=True, days=63),
    "returning, no window": Shop(returning=True, windowed=False),
    "returning, adjusted": Shop(returning=True, adjusted=True),
    "returning, ramp": Shop(returning=True, ramp=True),
}


class Run:
    """One experiment in a shop. Nights are counted from 1."""

    def __init__(self, shop: Shop, seed: int, lift: float | None = None) -> None:
        chance, self.shop = np.random.default_rng(seed), shop
        size = chance.choice([0, *DEFAULT_PRIOR.taus], p=DEFAULT_PRIOR.shares)
        self.lift = float(min(np.exp(chance.normal(0, size)), 3) - 1) if lift is None else lift
        visits, entry = shop.population(chance, shop.days)
        self.day = entry.astype(int)
        self.variant = (chance.random(len(entry)) < shop.weights[1, shop.phase_of_day[self.day]]).astype(int)

        def orders(chances: Floats) -> Counts:
            return np.repeat(np.arange(len(entry)), chance.poisson(chances))

        changed, rest = 1 + self.lift * self.variant, np.maximum(shop.days - entry - _WEEK, 0)
        at_entry = np.flatnonzero(chance.random(len(entry)) < _BUYING * changed)
        early = orders(visits * _WEEK * _BUYING * changed)
        later = orders(visits * rest * _BUYING * (changed if shop.lasts else 1))
        self.buyer = np.r_[at_entry, early, later]
        self.age = np.r_[0.0 * at_entry, chance.uniform(0, _WEEK, len(early)), _WEEK + chance.uniform(0, rest[later])]
        self.time = entry[self.buyer] + self.age
        self.amount = _BASKET * chance.lognormal(-(_SPREAD**2) / 2, _SPREAD, len(self.buyer))
        self.past = chance.poisson(visits * _PAST * _BUYING).astype(float) if shop.adjusted else None

    def _values(self, metric: str, counted: Any) -> Floats:
        revenue = np.bincount(self.buyer, self.amount * counted, len(self.day)).astype(float)
        return revenue if metric == "revenue" else (revenue > 0).astype(float)

    def _columns(self, metric: str, night: int) -> dict[str, Floats]:
        counted = self.age < _WEEK if self.shop.windowed else self.time < min(night, self.shop.days)
        return {"value": self._values(metric, counted)} | ({} if self.past is None else {"value_before": self.past})

    def _by_day(self, columns: dict[str, Floats]) -> Moments:
        """[variant, day of entry]"""
        cell, cells = self.variant * self.shop.days + self.day, 2 * self.shop.days
        n = np.bincount(cell, minlength=cells).astype(float)
        sums = np.array([np.bincount(cell, column, cells) for column in columns.values()]).T
        products = np.array([[np.bincount(cell, a * b, cells) for a in columns.values()] for b in columns.values()]).T
        mean = sums / np.maximum(n, 1)[:, None]
        moments = Moments(tuple(columns), n, mean, products - sums[:, :, None] * mean[:, None])
        return each(lambda array: array.reshape(2, self.shop.days, *array.shape[1:]), moments)

    def _closed(self, by_day: Moments, nights: Any, also: Any = True) -> Moments:
        kept = (np.arange(self.shop.days) < nights - self.shop.wait) & also
        return Moments(
            by_day.columns, by_day.n * kept, by_day.mean * kept[..., None], by_day.scatter * kept[..., None, None]
        )

    def _by_phase(self, by_day: Moments, nights: Any) -> Moments:
        phases = self.shop.phase_of_day
        return self._closed(by_day[:, None], nights, phases == np.unique(phases)[:, None]).pool(-1)

    def nightly(self) -> Moments:
        """[night, variant, phase] The primary."""
        nights = np.arange(1, self.shop.days + self.shop.wait + 1)
        if self.shop.windowed:
            return self._by_phase(self._by_day(self._columns(self.shop.primary, 0)), nights.reshape(-1, 1, 1, 1))
        each_night = (self._by_phase(self._by_day(self._columns(self.shop.primary, night)), night) for night in nights)
        return each(lambda *arrays: np.stack(arrays), *each_night)

    def result(self, night: int) -> ExperimentResult:
        shop, seen, metrics = self.shop, min(night, self.shop.days), {}
        config = shop.config()
        for name in config.experiments["shop"].roles:
            columns = self._columns(name, night)
            by_day = self._by_day(columns)
            other_span = {
                "to_date" if shop.windowed else "first_week": self._values(
                    name, (self.time < seen) & (shop.windowed | (self.age < _WEEK))
                )
            }
            beside = {"value": columns["value"], "primary_value": self._columns(shop.primary, night)["value"]}
            metrics[name] = MetricAggregates(
                Segment((None,), self._by_phase(by_day, night)[:, None]),
                self._closed(by_day, night)[:, :seen],
                to_date=self._closed(self._by_day(columns | other_span), night)[:, :seen],
                with_primary=None if name == shop.primary else self._closed(self._by_day(beside), night).pool(1),
            )
        aggregates = Aggregates(
            as_of=START + timedelta(night - 1),
            variants=("a", "b"),
            weights=shop.weights,
            days=tuple(START + timedelta(day) for day in range(seen)),
            phase_of_day=shop.phase_of_day[:seen],
            entered=by_day.n[:, :seen].astype(int),
            metrics=metrics,
        )
        return analyse(config, "shop", aggregates)


def first_wins(shop: Shop, seeds: range) -> dict[int, int]:
    """For each run that is won, the night of its first win."""
    arms = each(lambda *arrays: np.stack(arrays, 1), *(Run(shop, seed).nightly() for seed in seeds))
    calendar = Calendar.of(end=shop.days, min_days=MIN_DAYS, waits=[shop.wait], keeps_growing=not shop.windowed)
    nights, effects = np.arange(1, len(arms.n) + 1), effect(arms[:, :, :1], arms[:, :, 1:])
    won = read_nightly(DecisionRule(calendar=calendar), nights, Series(effects), {}).ruling.winner >= 0
    return {seed: int(nights[won[:, run].argmax()]) for run, seed in enumerate(seeds) if won[:, run].any()}


def worths(shop: Shop, runs: int, batch: int = 250) -> Floats:
    """[(measured primary, true lift, expected lift, true worth, worth, low, high), winner] Of revenue."""
    monthly, winners = shop.monthly_revenue(), []
    for first in range(0, runs, batch):
        for seed, night in first_wins(shop, range(first, min(first + batch, runs))).items():
            run = Run(shop, seed)
            primary, revenue = (rows := run.result(night).results)[0], rows[-1]
            claimed = revenue.per_month, revenue.per_month_low, revenue.per_month_high
            winners.append((primary.lift, run.lift, revenue.expected_lift, run.lift * monthly, *claimed))
    return np.array(winners, float).T
