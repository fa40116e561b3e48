"""Projects whose data is sound, on which a finding of a health check is a false alarm."""

import tomllib
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from benchmarks.faults import shops
from benchmarks.faults.reading import Project
from pipeline.commands import demo
from pipeline.commands.demo.experiments import EXPERIMENTS
from pipeline.config.defaults import WrittenExperiment

NIGHTS = 28
_AT_ONCE = 5
"""The number of experiments in one project. They share a pass of the SQL, which saves time."""


def _nights(first: date) -> list[date]:
    return [first + timedelta(night) for night in range(NIGHTS)]


def _any_shop(random: Generator, calendar: dict[str, Any], **size: Any) -> Project:
    """Return a shop with no effect, with an effect everywhere, or with a large one on a single platform."""
    lifts = [(0, 0, 0), (0.2, 0.2, 0.2), tuple(random.permutation([1.0, 0, 0]))][random.integers(3)]
    shop = shops.Shop(
        lifts=lifts,
        harm=random.choice([0, 0, 0.5]),
        primary=str(random.choice(["bought", "orders", "revenue"])),
        spread=random.choice([0.5, 1.2]),
        **calendar,
        **size,
    )
    return shops.simulate(shop, random)


def small(random: Generator) -> Project:
    calendar, sizes = shops.any_calendar(random), 10 ** random.uniform(2.3, 3.5, _AT_ONCE)
    return _together([_any_shop(random, calendar, visitors=int(size)) for size in sizes])


def lopsided(random: Generator) -> Project:
    calendar, sizes = shops.any_calendar(random), 10 ** random.uniform(3.3, 4.3, _AT_ONCE)
    return _together(
        [_any_shop(random, calendar, visitors=int(size), share=random.choice([0.02, 0.1, 0.95])) for size in sizes]
    )


def with_page_views(random: Generator) -> Project:
    """Return shops with 20% to 40% more orders, whose source also holds page views, for the check `other_rows`.

    The variant does not change browsing, except that each order comes with one view of a confirmation page.
    """

    def shop() -> Project:
        lifts, primary = (random.uniform(0.2, 0.4),) * 3, str(random.choice(["bought", "orders", "revenue"]))
        keys = shops.Shop(visitors=int(random.integers(8_000, 30_000)), days=14, lifts=lifts, primary=primary)
        project = shops.simulate(keys, random)
        people, orders = project.tables["exposures"], project.tables["orders"]
        browsing = people.loc[people.index.repeat(random.poisson(random.gamma(0.5, 6, len(people))))]
        views = pd.concat([browsing, orders]).assign(event="view", amount=np.nan)
        views["ts"] += pd.to_timedelta(random.integers(1, 3600, len(views)), unit="s")
        return replace(project, tables=project.tables | {"orders": pd.concat([orders, views])})

    return _last_night_only(_together([shop() for _ in range(_AT_ONCE)]))


def with_units_in_both(random: Generator) -> Project:
    """Return 90/10 shops in which 0.01% to 1% of units enter both variants at once, for the check `uneven_exclusion`.

    Those units are picked at random, so leaving them out biases nothing.
    """

    def shop() -> Project:
        project = _any_shop(random, {"days": 14}, visitors=int(10 ** random.uniform(3.7, 4.7)), share=0.1)
        people = project.tables["exposures"]
        twice = people[random.random(len(people)) < 10 ** random.uniform(-4, -2)]
        twice = twice.assign(variant=twice.variant.map({"old": "new", "new": "old"}))
        return replace(project, tables=project.tables | {"exposures": pd.concat([people, twice])})

    return _last_night_only(_together([shop() for _ in range(_AT_ONCE)]))


def _last_night_only(project: Project) -> Project:
    return replace(project, nights=project.nights[-1:])


def _together(projects: list[Project]) -> Project:
    """Join shops of one calendar into a project. They share a table of exposures, and keep their other sources."""
    exposures, tables = [], {}
    document: dict[str, Any] = {"metrics": {}, "experiments": {}}
    for number, project in enumerate(projects):
        test, metrics = project.document["experiments"]["test"], project.document["metrics"]
        exposures.append(project.tables["exposures"].assign(test=number))
        for name in (test["primary"], *test["guardrails"]):
            source = f"{metrics[name]['source']}_{number}"
            tables[source] = project.tables[metrics[name]["source"]]
            document["metrics"][f"{name}_{number}"] = metrics[name] | {"source": source}
        document["experiments"][f"test_{number}"] = test | {
            "where": f"test = {number}",
            "primary": f"{test['primary']}_{number}",
            "guardrails": [f"{name}_{number}" for name in test["guardrails"]],
        }
    tables["exposures"] = pd.concat(exposures)
    document["sources"] = {name: {"unit": "user", "time": "ts"} for name in tables}
    return Project(tables, document, projects[0].nights)


def demo_shop(random: Generator) -> Project:
    """Return the demo's shop with 15,000 visitors, and without the experiments that fail a check on purpose."""
    last_day = date(2026, 3, 28)
    tables = demo.simulate(last_day, visitors=15_000, seed=int(random.integers(2**31)))
    document = tomllib.loads(demo._config(last_day))
    defaults = document.pop("defaults")
    document["experiments"] = {
        name: WrittenExperiment(keys, defaults).keys | {"secondary": []}
        for name, keys in document["experiments"].items()
        if not (name in EXPERIMENTS and (EXPERIMENTS[name].unlogged or EXPERIMENTS[name].fades_to))
    }
    by_source = {name: tables[Path(keys["path"]).name] for name, keys in document["sources"].items()}
    return Project(by_source, document, _nights(last_day - timedelta(NIGHTS - 1)))


def _split(units: pd.DataFrame, random: Generator, keys: dict[str, Any]) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Return the exposures and configs of several A/A tests, on all or a fifth of the units, 50/50 or 90/10."""
    exposures, experiments = [], {}
    ids = units.user.unique()
    for number in range(_AT_ONCE):
        share, part = random.choice([0.5, 0.5, 0.1]), random.choice([1, 1, 0.2])
        variants = pd.Series(np.where(random.random(len(ids)) < share, "new", "old"), ids)
        variants = variants[random.random(len(ids)) < part]
        exposures.append(units.assign(test=number, variant=units.user.map(variants)).dropna(subset="variant"))
        primary, guardrail = random.permutation(["revenue", "orders", "bought"])[:2]
        experiments[f"test_{number}"] = keys | {
            "source": "exposures",
            "where": f"test = {number}",
            "variant": "variant",
            "control": "old",
            "split": {"old": 1 - share, "new": share},
            "primary": str(primary),
            "guardrails": [str(guardrail)],
        }
    return pd.concat(exposures), experiments


def _of_real_orders(units: pd.DataFrame, orders: pd.DataFrame, random: Generator, **keys: Any) -> Project:
    exposures, experiments = _split(units, random, keys)
    windows = [{"source": "orders"} | each for each in ({"window": "7d"}, {}, {"after": "1d", "window": "2d"})]
    revenue, count, bought = (windows[place] for place in random.permutation(3))
    document = {
        "sources": {name: {"unit": "user", "time": "ts"} for name in ("exposures", "orders")},
        "metrics": {
            "revenue": revenue | {"kind": "sum", "value": "amount"},
            "orders": count | {"kind": "count"},
            "bought": bought | {"kind": "proportion"},
        },
        "experiments": experiments,
    }
    return Project({"exposures": exposures, "orders": orders}, document, _nights(keys["start"]))


def baskets(path: Path, random: Generator) -> Project:
    """Return A/A tests on grocery baskets (household, ts, amount). From a random day, each visit is an exposure."""
    orders = pd.read_parquet(path).rename(columns={"household": "user"})[["user", "ts", "amount"]]
    start = orders.ts.min().date() + timedelta(int(random.integers(0, 365 - NIGHTS + 1)))
    end = start + timedelta(int(random.choice([13, 20, 27])))
    visits = orders[orders.ts.dt.date.between(start, end)][["user", "ts"]]
    return _of_real_orders(visits, orders, random, start=start, end=end)


def globox(folder: Path, random: Generator) -> Project:
    """Return A/A tests on GloBox's 13 days, which have dates and no times."""
    units = pd.read_csv(folder / "groups table.csv").rename(columns={"uid": "user", "join_dt": "ts"})
    countries = pd.read_csv(folder / "users table.csv").set_index("id").country
    orders = pd.read_csv(folder / "activity table.csv").rename(columns={"uid": "user", "dt": "ts", "spent": "amount"})
    units = units[["user", "ts", "device"]].assign(country=units.user.map(countries))
    units, orders = (rows.assign(ts=pd.to_datetime(rows.ts).dt.date) for rows in (units, orders))
    keys = {"start": units.ts.min(), "end": units.ts.max(), "segments": ["device", "country"]}
    # On later nights the export would really be stale, so `stale_source` would be no false alarm.
    project = _of_real_orders(units, orders, random, **keys)
    return replace(project, nights=[night for night in project.nights if night <= keys["end"]])
