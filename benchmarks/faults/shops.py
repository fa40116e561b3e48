"""Simulated shops with sound data. Orders and errors keep their unit's variant and platform, to aim faults at."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.faults.reading import Project

START = date(2026, 3, 1)
PLATFORMS = ("web", "ios", "android")
_SOURCE = {"unit": "user", "time": "ts"}
_WEEKS = ([1, 1, 1, 1, 1, 1, 1], [1.5, 1, 0.8, 0.8, 0.9, 1.1, 1.5], [0.1, 1, 1, 1, 1, 0.9, 0.1], [0, 1, 1, 1, 1, 1, 1])
"""Weekly rhythms of traffic, from Sunday on: even, busy at weekends, an office's, and closed on Sundays."""


@dataclass(frozen=True, kw_only=True)
class Shop:
    visitors: int
    days: int = 21
    """The days of entry."""
    share: float = 0.5
    """The challenger's share of the units."""
    lifts: tuple[float, float, float] = (0, 0, 0)
    """The true lift in orders on each of PLATFORMS."""
    harm: float = 0
    """The rise in errors."""
    primary: str = "bought"
    week: int = 0
    holiday: tuple[int, float] | None = None
    """A holiday's day, and the share of a usual day's traffic that comes."""
    strangers: float = 1
    """Rows of people outside the experiment, for each row of a unit."""
    spread: float = 0.5
    """The standard deviation of the logarithm of an order's amount."""


def any_calendar(random: np.random.Generator) -> dict[str, Any]:
    holiday = (int(random.integers(2, 28)), float(random.choice([0, 0.1, 0.4, 4]))) if random.random() < 0.5 else None
    return {"week": int(random.integers(len(_WEEKS))), "holiday": holiday, "strangers": random.choice([0, 1, 5])}


def simulate(shop: Shop, random: np.random.Generator) -> Project:
    level = np.resize(np.array(_WEEKS[shop.week], float), 60)
    if shop.holiday:
        level[shop.holiday[0]] *= shop.holiday[1]

    def during(days: int, rows: int) -> np.ndarray:
        return random.choice(days, rows, p=level[:days] / level[:days].sum()) + random.random(rows)

    people = pd.DataFrame(
        {
            "user": np.arange(shop.visitors),
            "day": during(shop.days, shop.visitors),
            "variant": np.where(random.random(shop.visitors) < shop.share, "new", "old"),
            "platform": random.choice(PLATFORMS, shop.visitors, p=[0.5, 0.3, 0.2]),
        }
    )
    is_new = (people.variant == "new").to_numpy()

    def events(name: str, rate: np.ndarray) -> pd.DataFrame:
        rows = people.loc[people.index.repeat(random.poisson(rate * random.gamma(1, 1, len(people))))]
        rows = rows.assign(day=rows.day + np.minimum(random.exponential(1.5, len(rows)), 20) + 1e-4)
        rows = rows[random.random(len(rows)) < level[rows.day.astype(int)] / np.median(level)]
        others = round(shop.strangers * len(rows) * 40 / shop.days)
        strangers = pd.DataFrame({"user": np.arange(others) + 10**7, "day": during(40, others)})
        rows = pd.concat([rows, strangers], ignore_index=True)
        return _timed(rows.assign(event=name, amount=random.lognormal(3.5, shop.spread, len(rows)).round(2)))

    lift = people.platform.map(dict(zip(PLATFORMS, shop.lifts, strict=True))).to_numpy()
    buying = np.where(people.platform == "web", 0.2, 0.1)
    tables = {
        "exposures": _timed(people),
        "orders": events("purchase", buying * (1 + lift * is_new)),
        "errors": events("error", 0.08 * (1 + shop.harm * is_new)),
    }
    # New visitors have no past to adjust for.
    week = {"window": "7d", "lookback": False}
    purchases = week | {"source": "orders", "where": "event = 'purchase'"}
    errors = week | {"source": "errors", "where": "event = 'error'", "better": "lower"}
    experiment = {
        "source": "exposures",
        "variant": "variant",
        "control": "old",
        "split": {"old": 1 - shop.share, "new": shop.share},
        "start": START,
        "end": START + timedelta(shop.days - 1),
        "primary": shop.primary,
        "guardrails": ["error_cost" if shop.primary == "revenue" else "errors"],
        "segments": ["platform"],
    }
    document = {
        "sources": dict.fromkeys(tables, _SOURCE),
        "metrics": {
            "bought": purchases | {"kind": "proportion"},
            "orders": purchases | {"kind": "count"},
            "revenue": purchases | {"kind": "sum", "value": "amount"},
            "errors": errors | {"kind": "count"},
            "error_cost": errors | {"kind": "sum", "value": "amount"},
        },
        "experiments": {"test": experiment},
    }
    return Project(tables, document, [START + timedelta(night) for night in range(shop.days + 7)])


def _timed(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(ts=pd.Timestamp(START) + pd.to_timedelta((rows.day * 86400).astype(int), unit="s"))
