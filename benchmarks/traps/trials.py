"""The traps, in which no challenger should ship, and sound experiments, in which the checks should hold nothing."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from benchmarks.traps.nights import Events, Trial
from pipeline.model.aggregates import Counts, Floats


def _people(random: Generator, fewest: int, most: int, days: int) -> tuple[Floats, Counts]:
    units = int(np.exp(random.uniform(np.log(fewest), np.log(most))))
    return random.uniform(0, days, units), random.permutation(np.arange(units) % 2)


def _events(random: Generator, unit: Counts, at: Floats, amount: Floats | None = None) -> Events:
    amount = random.lognormal(3.5, 0.6, len(unit)) if amount is None else amount
    return Events(unit, at, amount, at, np.full(len(unit), np.inf)).where(np.argsort(at))


def _soon(random: Generator, entered_at: Floats, rate: Floats | float) -> Events:
    """Draw the events of new visitors, which come within days of their entry."""
    unit = np.repeat(np.arange(len(entered_at)), random.poisson(rate * random.gamma(1, 1, len(entered_at))))
    return _events(random, unit, entered_at[unit] + random.exponential(0.7, len(unit)))


def _steady(random: Generator, units: int, daily: float, days: int) -> Events:
    """Draw the events of regulars, who each have a steady rate of their own."""
    unit = np.repeat(np.arange(units), random.poisson(daily * days * random.gamma(2, 0.5, units)))
    return _events(random, unit, random.uniform(0, days, len(unit)))


def _scaled(random: Generator, rows: Events, factor: Floats) -> Events:
    """Drop rows at random, so that each row's chance of staying is in proportion to its factor."""
    return rows.where(random.random(len(factor)) * factor.max() < factor)


def _metric(kind: str, window: int, source: str = "events") -> dict[str, Any]:
    keys = {"source": source, "kind": kind} | ({"value": "amount"} if kind == "sum" else {})
    return keys | ({"window": f"{window}d"} if window else {})


def _trial(random: Generator, people: tuple[Floats, Counts], rows: Events, days: int, **keys: Any) -> Trial:
    kind = str(random.choice(keys.get("kinds", ["proportion", "count", "sum"])))
    window = int(random.choice(keys.get("windows", [1, 3, 7])))
    nights = range(5, days + window + 1)
    return Trial(*people, {"events": rows}, {"main": _metric(kind, window)}, days, nights)


def _shop(random: Generator, lift: float, days: int = 21, most: int = 30_000, **keys: Any) -> Trial:
    entered_at, arm = people = _people(random, most // 3, most, days)
    return _trial(random, people, _soon(random, entered_at, random.uniform(0.15, 0.4) * (1 + lift * arm)), days, **keys)


def _with(trial: Trial, rows: Events, **changes: Any) -> Trial:
    return replace(trial, sources=trial.sources | {"events": rows}, **changes)


def _delayed(random: Generator, trial: Trial, shares: list[float]) -> Trial:
    rows = trial.sources["events"]
    is_late = random.random(len(rows.at)) < np.array(shares)[trial.arm[rows.unit]]
    return _with(
        trial, replace(rows, arrives=rows.at + is_late * random.uniform(0, random.uniform(2, 5), len(rows.at)))
    )


def _refunded(random: Generator, trial: Trial, shares: list[float], soonest: int) -> Trial:
    rows = trial.sources["events"]
    is_refunded = random.random(len(rows.at)) < np.array(shares)[trial.arm[rows.unit]]
    refunded = np.where(is_refunded, rows.at + random.uniform(soonest, 2 * soonest, len(rows.at)), np.inf)
    return _with(trial, replace(rows, refunded=refunded), nights=range(5, trial.days + 2 * soonest + 9))


def outrun_guardrail(random: Generator) -> Trial:
    """The primary gains 30%, and errors rise by what the plan can detect: 2.8 to 3.5 final standard errors."""
    trial = _shop(random, 0.3, 28, windows=[1])
    rate = random.uniform(0.1, 0.3)
    counted = rate * (1 - np.exp(-1 / 0.7))
    harm = random.uniform(2.8, 3.5) * np.sqrt(4 * (1 / counted + 1) / len(trial.arm))
    errors = _soon(random, trial.entered_at, rate * (1 + harm * (1 + harm / 4) * trial.arm))
    guardrail = _metric("count", 1, "errors") | {"better": "lower"}
    return replace(trial, sources=trial.sources | {"errors": errors}, metrics=trial.metrics | {"errors": guardrail})


def refunds(random: Generator) -> Trial:
    """15% more is bought, and refunds turn that into a loss. Wins count from a week after refunds begin."""
    soonest, usual = int(random.integers(5, 15)), random.uniform(0.03, 0.1)
    trial = _shop(random, 0.15, 14, 60_000, kinds=["sum", "count"], windows=[1, 3])
    return replace(_refunded(random, trial, [usual, usual + random.uniform(0.18, 0.3)], soonest), seen_from=soonest + 7)


def late_rows(random: Generator) -> Trial:
    """No effect, and 30% to 100% of the control's rows come up to 2 to 5 days late."""
    return _delayed(random, _shop(random, 0, windows=[0, 1, 3]), [random.uniform(0.3, 1), 0])


def regulars(random: Generator, first_week: float, later: float) -> Trial:
    entered_at, arm = people = _people(random, 6_000, 20_000, 28)
    rows = _steady(random, len(arm), random.uniform(0.1, 0.3), 35)
    age = rows.at - entered_at[rows.unit]
    rows, age = rows.where(age >= 0), age[age >= 0]
    rows = _scaled(random, rows, 1 + arm[rows.unit] * np.where(age < 7, first_week, later))
    return _trial(random, people, rows, 28, windows=[0, 7])


def novelty(random: Generator) -> Trial:
    """+20% to +40% in a unit's first week, and −10% to −20% after it."""
    return regulars(random, random.uniform(0.2, 0.4), -random.uniform(0.1, 0.2))


def ratio(random: Generator, fewest: int = 20_000, most: int = 60_000) -> Trial:
    """Order value rises because 30% to 50% of the smaller orders leave, so revenue falls."""
    entered_at, _ = people = _people(random, fewest, most, 21)
    trial = _trial(random, people, _soon(random, entered_at, random.uniform(0.15, 0.4)), 21)
    rows = trial.sources["events"]
    is_small = (trial.arm[rows.unit] == 1) & (rows.amount < np.median(rows.amount))
    parts = {"revenue": _metric("sum", 1), "orders": _metric("count", 1)}
    metrics = parts | {"main": {"kind": "ratio", "numerator": "revenue", "denominator": "orders"}}
    rows = _scaled(random, rows, 1 - is_small * random.uniform(0.3, 0.5))
    return _with(trial, rows, metrics=metrics, nights=range(5, trial.days + 2))


def small_ratio(random: Generator) -> Trial:
    """The same trap at 5,000 units an arm, where the fall in revenue is hard to see."""
    return ratio(random, 10_000, 10_000)


def partial_loss(random: Generator) -> Trial:
    """No effect, and from a day between the 5th and the 18th the control loses 20% to 80% of its rows."""
    trial = _shop(random, 0)
    rows, since = trial.sources["events"], random.integers(4, 18)
    is_hit = (trial.arm[rows.unit] == 0) & (rows.at >= since)
    return _with(trial, _scaled(random, rows, 1 - is_hit * random.uniform(0.2, 0.8)))


def equal_delays_and_refunds(random: Generator) -> Trial:
    trial = _delayed(random, _shop(random, random.uniform(0.1, 0.3), 14), [random.uniform(0.1, 0.9)] * 2)
    return _refunded(random, trial, [random.uniform(0.03, 0.25)] * 2, int(random.integers(3, 8)))


def large_and_varying(random: Generator) -> Trial:
    """The lift of 5% to 15% varies by a third of itself from week to week, and is twice as large in one segment."""
    entered_at, arm = people = _people(random, 100_000, 200_000, 28)
    rows = _soon(random, entered_at, 0.25)
    weekly = random.uniform(0.05, 0.15) * np.maximum(random.normal(1, 1 / 3, 12), 0)
    lift = weekly[(rows.at // 7).astype(int)] * np.where(rows.unit % 3, 0.75, 1.5)
    return _trial(random, people, _scaled(random, rows, 1 + arm[rows.unit] * lift), 28)


def lasting_gain(random: Generator) -> Trial:
    lift = random.uniform(0.1, 0.3)
    return regulars(random, lift, lift)


def _of_real_rows(random: Generator, entered_at: Floats, rows: Events, days: int, windows: list[int]) -> Trial:
    """Split real units at random, and drop some of the control's rows. The checks run only where there is a gain."""
    arm = random.permutation(np.arange(len(entered_at)) % 2)
    rows = _scaled(random, rows, 1 + arm[rows.unit] * random.uniform(0.2, 0.5))
    return _trial(random, (entered_at, arm), rows, days, windows=windows)


def baskets(path: Path, random: Generator) -> Trial:
    """Grocery baskets (household, ts, amount) from a random day on. A household enters just before its first."""
    orders = pd.read_parquet(path)
    at = ((orders.ts - orders.ts.min().normalize()) / pd.Timedelta("1D")).to_numpy() - random.integers(0, 330)
    orders = orders.assign(at=at).query("0.001 <= at < 35")
    first = orders.groupby("household")["at"].min().loc[lambda each: each < 28]
    orders = orders[orders.household.isin(first.index)]
    unit, entered_at = first.index.get_indexer(orders.household), first.to_numpy()
    rows = _events(random, unit, orders["at"].to_numpy(), orders.amount.to_numpy(float))
    return _of_real_rows(random, entered_at - 0.001, rows, 28, [0, 7])


def globox(folder: Path, random: Generator) -> Trial:
    """GloBox's 13 days, which have dates and no times."""
    units, orders = (pd.read_csv(folder / f"{name} table.csv") for name in ("groups", "activity"))
    start = pd.to_datetime(units.join_dt).min()
    entered_at, at = ((pd.to_datetime(each) - start).dt.days.to_numpy(float) for each in (units.join_dt, orders.dt))
    rows = _events(random, pd.Index(units.uid).get_indexer(orders.uid), at + 0.5, orders.spent.to_numpy(float))
    return _of_real_rows(random, entered_at, rows, 13, [0])
