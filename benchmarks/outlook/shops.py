"""Simulated shops, order by order, in which what a month would truly gain is known."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

import numpy as np

from benchmarks.calibration.settings import MIN_DAYS
from pipeline.analysis import analyse
from pipeline.analysis.decision.replay import Series, read_nightly
from pipeline.analysis.decision.rule import Calendar, DecisionRule
from pipeline.config import Config
from pipeline.model.aggregates import Aggregates, Counts, Floats, MetricAggregates, Moments, Segment
from pipeline.model.results import ExperimentResult
from pipeline.report.effects import ShownEffect
from pipeline.report.wording.outlook import counted, if_it_lasts
from pipeline.stats.arrays import each
from pipeline.stats.effect import effect
from pipeline.stats.evidence import DEFAULT_PRIOR

START = date(2026, 3, 1)
_WEEK, _MONTH, _PAST = 7, 30, 28
_BUYING, _BASKET, _SPREAD = 0.15, 50.0, 0.8


@dataclass(frozen=True)
class Shop:
    """A unit enters at its first visit. The challenger changes the chance that a visit ends in an order."""

    returning: float
    """The share of units that are regulars. The rest are new visitors, who keep coming."""
    lasts: float = 1
    """The share of the lift that is left after each unit's first week."""
    primary: str = "revenue"
    days: int = 28
    units: int = 16_000
    """The regulars, and the new visitors of the whole test."""
    window: int = _WEEK
    """The metrics' window in days, or 0 for none."""
    adjusted: bool = False
    ramp: bool = False
    """Whether the split goes from 90/10 to 50/50 on day 8."""
    regulars_visits: float = 0.2
    newcomers_visits: float = 0.02
    """The mean visits a day after the first."""
    trigger: float = 1
    """The chance that a visit meets the change. A unit enters at the first that does."""
    spread: float = 1
    """The size of true lifts, as a multiple of what the prior expects."""

    @property
    def phase_of_day(self) -> Counts:
        return ((np.arange(self.days) >= _WEEK) & self.ramp).astype(int)

    @property
    def weights(self) -> Floats:
        return np.array([[0.9, 0.5], [0.1, 0.5]]) if self.ramp else np.full((2, 1), 0.5)

    def population(self, chance: np.random.Generator, days: int) -> tuple[Floats, Floats]:
        """Draw the visits a day and the time of entry of each unit that enters within so many days."""
        regulars = chance.gamma(1.5, self.regulars_visits / 1.5, round(self.units * self.returning))
        newcomers = round(self.units * (1 - self.returning) * days / self.days)
        visits = np.r_[regulars, chance.gamma(0.5, self.newcomers_visits / 0.5, newcomers)]
        entry = np.r_[chance.exponential(1 / regulars), chance.uniform(0, days, newcomers)]
        if self.trigger < 1:
            missed = chance.random(len(entry)) > self.trigger
            entry[missed] += chance.exponential(1 / (visits[missed] * self.trigger))
        return visits[entry < days], entry[entry < days]

    def monthly_revenue(self) -> float:
        """Return the revenue that the effect would act on in the first 30 days after a launch."""
        chance, totals = np.random.default_rng(0), []
        for _ in range(20):
            visits, entry = self.population(chance, _MONTH)
            early = np.minimum(_MONTH - entry, _WEEK)
            totals.append((1 + visits * (early + self.lasts * (_MONTH - entry - early))).sum())
        return float(np.mean(totals)) * _BUYING * _BASKET

    def config(self) -> Config:
        rows: dict[str, Any] = {"source": "rows", "window": f"{self.window}d" if self.window else None}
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
    "new": Shop(returning=0),
    "new, first week only": Shop(returning=0, lasts=0),
    "new, conversion decides": Shop(returning=0, primary="bought"),
    "new, 14 days": Shop(returning=0, days=14),
    "new, no window": Shop(returning=0, window=0),
    "returning": Shop(returning=1),
    "returning, first week only": Shop(returning=1, lasts=0),
    "returning, conversion decides": Shop(returning=1, primary="bought"),
    "returning, 14 days": Shop(returning=1, days=14),
    "returning, 14 days, first week only": Shop(returning=1, days=14, lasts=0),
    "returning, 63 days": Shop(returning=1, days=63),
    "returning, no window": Shop(returning=1, window=0),
    "returning, no window, first week only": Shop(returning=1, window=0, lasts=0),
    "returning, adjusted": Shop(returning=1, adjusted=True),
    "returning, ramp": Shop(returning=1, ramp=True),
    "returning, every 15th day, 21 days": Shop(returning=1, regulars_visits=1 / 15, days=21),
    "returning, every 2nd day, 14 days, first week only": Shop(returning=1, regulars_visits=0.5, days=14, lasts=0),
    "returning, 3-day window, 14 days": Shop(returning=1, window=3, days=14),
    "returning, 14-day window, first week only": Shop(returning=1, window=14, lasts=0),
    "returning, half of the lift lasts": Shop(returning=1, lasts=0.5),
    "half returning": Shop(returning=0.5),
    "new, every 10th day": Shop(returning=0, newcomers_visits=0.1),
    "new, every 10th day, no window": Shop(returning=0, newcomers_visits=0.1, window=0),
    "returning, lifts half as large": Shop(returning=1, spread=0.5),
    "returning, lifts twice as large, first week only": Shop(returning=1, spread=2, lasts=0),
    "returning, trigger": Shop(returning=1, trigger=0.3),
    "returning, trigger, first week only": Shop(returning=1, trigger=0.3, lasts=0),
    "new, every 10th day, trigger": Shop(returning=0, newcomers_visits=0.1, trigger=0.3),
}


class Run:
    """One experiment in a shop. Nights are counted from 1."""

    def __init__(self, shop: Shop, seed: int, lift: float | None = None) -> None:
        chance, self.shop = np.random.default_rng(seed), shop
        size = chance.choice([0, *DEFAULT_PRIOR.taus], p=DEFAULT_PRIOR.shares)
        self.lift = float(min(np.exp(chance.normal(0, size * shop.spread)), 3) - 1) if lift is None else lift
        visits, entry = shop.population(chance, shop.days)
        self.visits, self.entry, self.day = visits, entry, entry.astype(int)
        self.variant = (chance.random(len(entry)) < shop.weights[1, shop.phase_of_day[self.day]]).astype(int)

        def orders(chances: Floats) -> Counts:
            return np.repeat(np.arange(len(entry)), chance.poisson(chances))

        changed = 1 + self.lift * self.variant
        rest = np.maximum(np.maximum(shop.days - entry, shop.window) - _WEEK, 0)
        at_entry = np.flatnonzero(chance.random(len(entry)) < _BUYING * changed)
        early = orders(visits * _WEEK * _BUYING * changed)
        later = orders(visits * rest * _BUYING * (1 + shop.lasts * (changed - 1)))
        self.buyer = np.r_[at_entry, early, later]
        self.age = np.r_[0.0 * at_entry, chance.uniform(0, _WEEK, len(early)), _WEEK + chance.uniform(0, rest[later])]
        self.time = entry[self.buyer] + self.age
        self.amount = _BASKET * chance.lognormal(-(_SPREAD**2) / 2, _SPREAD, len(self.buyer))
        self.past = chance.poisson(visits * _PAST * _BUYING).astype(float) if shop.adjusted else None

    def true_lift(self, night: int) -> float:
        """Return the true lift in the revenue that a night counts. After a unit's first week, only `lasts` is left."""
        shop = self.shop
        counted = self.day < night - shop.window
        days = shop.window or min(night, shop.days) - self.entry
        early = (1 + self.visits * np.minimum(days, _WEEK))[counted].sum()
        later = (self.visits * np.maximum(days - _WEEK, 0))[counted].sum()
        return float(self.lift * (early + shop.lasts * later) / (early + later))

    def _values(self, metric: str, counted: Any) -> Floats:
        revenue = np.bincount(self.buyer, self.amount * counted, len(self.day)).astype(float)
        return revenue if metric == "revenue" else (revenue > 0).astype(float)

    def _columns(self, metric: str, night: int) -> dict[str, Floats]:
        counted = self.age < self.shop.window if self.shop.window else self.time < min(night, self.shop.days)
        return {"value": self._values(metric, counted)} | ({} if self.past is None else {"value_before": self.past})

    def _by_day(self, columns: dict[str, Floats]) -> Moments:
        """Return the moments of the units' columns, as [variant, day of entry]."""
        cell, cells = self.variant * self.shop.days + self.day, 2 * self.shop.days
        n = np.bincount(cell, minlength=cells).astype(float)
        sums = np.array([np.bincount(cell, column, cells) for column in columns.values()]).T
        products = np.array([[np.bincount(cell, a * b, cells) for a in columns.values()] for b in columns.values()]).T
        mean = sums / np.maximum(n, 1)[:, None]
        moments = Moments(tuple(columns), n, mean, products - sums[:, :, None] * mean[:, None])
        return each(lambda array: array.reshape(2, self.shop.days, *array.shape[1:]), moments)

    def _closed(self, by_day: Moments, nights: Any, also: Any = True) -> Moments:
        kept = (np.arange(self.shop.days) < nights - self.shop.window) & also
        return Moments(
            by_day.columns, by_day.n * kept, by_day.mean * kept[..., None], by_day.scatter * kept[..., None, None]
        )

    def _by_phase(self, by_day: Moments, nights: Any) -> Moments:
        phases = self.shop.phase_of_day
        return self._closed(by_day[:, None], nights, phases == np.unique(phases)[:, None]).pool(-1)

    def nightly(self) -> Moments:
        """Return the primary's moments, as [night, variant, phase]."""
        nights = np.arange(1, self.shop.days + self.shop.window + 1)
        if self.shop.window:
            return self._by_phase(self._by_day(self._columns(self.shop.primary, 0)), nights.reshape(-1, 1, 1, 1))
        # Each order adds to its arm's total, and to the total of squares, on its own night.
        assert self.shop.primary == "revenue" and not (self.shop.adjusted or self.shop.ramp)
        order = np.lexsort((self.time, self.buyer))
        buyer, amount, night = self.buyer[order], self.amount[order], self.time[order].astype(int)
        earlier = amount.cumsum() - amount
        earlier -= earlier[np.searchsorted(buyer, buyer)]

        def to_date(day: Counts, variant: Counts, values: Floats) -> Floats:
            daily = np.bincount(2 * day + variant, values, 2 * len(nights))[: 2 * len(nights)]
            return daily.reshape(-1, 2, 1).cumsum(0, float)

        n = to_date(self.day, self.variant, np.ones(len(self.day)))
        total, squares = (to_date(night, self.variant[buyer], x) for x in (amount, amount * (amount + 2 * earlier)))
        return Moments(("value",), n, (total / n)[..., None], (squares - total**2 / n)[..., None, None])

    def _by_day_since_entry(self, days: int) -> Moments:
        """Return the primary's moments [variant, day since entry, phase], among units that have completed the day."""
        daily = []
        for day in range(days):
            by_day = self._by_day({"value": self._values(self.shop.primary, self.age.astype(int) == day)})
            daily.append(self._by_phase(by_day, days - day + self.shop.window))
        return each(lambda *arrays: np.stack(arrays, 1), *daily)

    def aggregates(self, night: int) -> Aggregates:
        shop, seen, metrics = self.shop, min(night, self.shop.days), {}
        for name in dict.fromkeys([shop.primary, "revenue"]):
            columns = self._columns(name, night)
            by_day = self._by_day(columns)
            other_span = {
                "to_date" if shop.window else "first_week": self._values(
                    name, (self.time < seen) & (bool(shop.window) | (self.age < _WEEK))
                )
            }
            beside = {"value": columns["value"], "primary_value": self._columns(shop.primary, night)["value"]}
            metrics[name] = MetricAggregates(
                Segment((None,), self._by_phase(by_day, night)[:, None]),
                self._closed(by_day, night)[:, :seen],
                to_date=self._closed(self._by_day(columns | other_span), night)[:, :seen],
                with_primary=None if name == shop.primary else self._closed(self._by_day(beside), night).pool(1),
            )
        return Aggregates(
            as_of=START + timedelta(night - 1),
            variants=("a", "b"),
            weights=shop.weights,
            days=tuple(START + timedelta(day) for day in range(seen)),
            phase_of_day=shop.phase_of_day[:seen],
            entered=by_day.n[:, :seen].astype(int),
            metrics=metrics,
            periods={1: self._by_day_since_entry(night - 1)} if _WEEK <= night <= 2 * _WEEK and not shop.window else {},
        )

    def result(self, night: int) -> ExperimentResult:
        return analyse(self.shop.config(), "shop", self.aggregates(night))


def first_wins(shop: Shop, seeds: range) -> dict[int, int]:
    """Return the night of the first win, by the seed of each run that wins."""
    arms = each(lambda *arrays: np.stack(arrays, 1), *(Run(shop, seed).nightly() for seed in seeds))
    calendar = Calendar.of(end=shop.days, min_days=MIN_DAYS, waits=[shop.window], keeps_growing=not shop.window)
    nights, effects = np.arange(1, len(arms.n) + 1), effect(arms[:, :, :1], arms[:, :, 1:])
    won = read_nightly(DecisionRule(calendar=calendar), nights, Series(effects), {}).ruling.winner >= 0
    return {seed: int(nights[won[:, run].argmax()]) for run, seed in enumerate(seeds) if won[:, run].any()}


@dataclass(frozen=True)
class Winners:
    """A shop's winners on the night of their first win, with an entry for each. All but `measured` are of revenue."""

    measured: Floats
    """The primary's lift."""
    true_lift: Floats
    lift: Floats
    true_worth: Floats
    worth: Floats
    """The row's `per_month`, or NaN where it is empty."""
    low: Floats
    high: Floats
    first_worth: Floats
    """The `per_month` of that night, or else of the first later night that has one."""
    nights_waited: Floats
    bold: Floats
    """What the digest prints in bold on that night: the worth without a later part that is not proven."""
    if_it_lasts: Floats
    """The digest's second figure or, where it gives none, the bold one."""


def worths(shop: Shop, seeds: range, batch: int = 250) -> Winners:
    monthly, winners = shop.monthly_revenue(), []
    for first in range(0, len(seeds), batch):
        for seed, night in first_wins(shop, seeds[first : first + batch]).items():
            run = Run(shop, seed)
            result = run.result(night)
            primary, revenue = result.results[0], result.results[-1]
            shown = counted(ShownEffect(result, revenue))
            figures = shown.row.per_month, if_it_lasts(shown) or shown.row.per_month
            first_worth, waited = revenue.per_month, 0
            while first_worth is None and night + waited < shop.days + shop.window:
                waited += 1
                first_worth = run.result(night + waited).results[-1].per_month
            claimed = revenue.per_month, revenue.per_month_low, revenue.per_month_high, first_worth
            lifts = primary.lift, run.true_lift(night), revenue.expected_lift
            winners.append((*lifts, run.lift * monthly, *claimed, waited, *figures))
    return Winners(*np.array(winners, float).T)


def over_truth(said: Floats, true: Floats) -> tuple[float, float]:
    """Return the mean claim over the mean truth, and the standard error of that ratio."""
    ratio = said.sum() / true.sum()
    return float(ratio), float(np.linalg.norm(said - ratio * true) / abs(true.sum()))
