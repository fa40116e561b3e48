"""The benchmark's seeded data, and the config that analyses it."""

import gzip
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import astuple, dataclass, replace
from datetime import date
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.speed.calendar import DAYS, END, FIRST_DAY, SEGMENTS, START, WITHOUT_WINDOW

DAY = 86_400_000_000
EVENTS = {"view": 0.70, "click": 0.15, "cart": 0.08, "purchase": 0.04, "error": 0.03}

METRICS = {
    "conversion": 'kind = "proportion"\nwhere = "event = \'purchase\'"',
    "revenue": 'kind = "sum"\nvalue = "amount"\nwhere = "event = \'purchase\'"\nlookback = "14d"',
    "views": 'kind = "count"\nwhere = "event = \'view\'"\nlookback = "14d"',
    "carts": 'kind = "count"\nwhere = "event = \'cart\'"',
    "errors": 'kind = "count"\nwhere = "event = \'error\'"\nbetter = "lower"\nmargin = "10%"',
    "orders": 'kind = "count"\nwhere = "event = \'purchase\'"',
    "takings": 'kind = "sum"\nvalue = "amount"\nwhere = "event = \'purchase\'"',
    "order_value": 'kind = "ratio"\nnumerator = "takings"\ndenominator = "orders"',
    "capped": 'kind = "sum"\nvalue = "amount"\nwhere = "event = \'purchase\'"\ncap = "99.9%"',
    "checkout": 'kind = "funnel"\nsteps = ["event = \'view\'", "event = \'cart\'", "event = \'purchase\'"]',
    "large_order": 'kind = "quantile"\nq = 0.9\nvalue = "amount"\nwhere = "event = \'purchase\'"',
    "slow_view": 'kind = "quantile"\nq = 0.9\nvalue = "load_ms"\nwhere = "event = \'view\'"',
}
SECONDARY = ("revenue", "views", "order_value", "carts")


@dataclass(frozen=True)
class Workload:
    events: int = 20_000_000
    users: int = 1_000_000
    experiments: int = 10
    enrolled: float = 0.4
    countries: int = 8
    text_ids: bool = True
    one_file: bool = False
    busiest_share: float = 0.0
    """The share of all events that one user makes."""
    mixed_windows: bool = True
    files: int = DAYS
    """About how many files the events are in."""
    seed: int = 7

    def ready(self, root: Path) -> Path:
        """Its folder, written if need be."""
        folder = root / "-".join(map(str, astuple(replace(self, mixed_windows=True))))
        if not (folder / "logins.parquet").exists():
            _apart(self.write, folder)
        return folder

    @staticmethod
    def as_text(folder: Path) -> Path:
        """A folder with the same days as gzipped JSON Lines, written if need be."""
        if not (folder / "text").exists():
            _apart(_write_text, folder)
        return folder / "text"

    @staticmethod
    def as_one_source(folder: Path) -> Path:
        """A folder whose daily events have the exposures among them, as in an analytics tool's export."""
        if not (folder / "together").exists():
            _apart(_write_together, folder)
        return folder / "together"

    def write(self, folder: Path) -> None:
        random = np.random.default_rng(self.seed)
        numbers = pl.Series(random.choice(10**12, self.users, replace=False))
        ids = "u-" + numbers.cast(pl.String).str.zfill(14) if self.text_ids else numbers
        for name, days in (("events", self._events(random, ids)), ("exposures", self._exposures(random, ids))):
            (folder / name).mkdir(parents=True, exist_ok=True)
            size = self.events // self.files + 1 if name == "events" else 2**40
            parts = [pl.concat(days)] if self.one_file else (part for day in days for part in day.iter_slices(size))
            for number, rows in enumerate(parts):
                rows.write_parquet(folder / name / f"{number:05}.parquet")
        pl.DataFrame({"user_id": ids, "account_id": ids}).write_parquet(folder / "logins.parquet")

    def _events(self, random: np.random.Generator, ids: pl.Series) -> Iterable[pl.DataFrame]:
        activity = random.lognormal(0, 1.2, self.users)
        activity[0] += self.busiest_share * activity.sum()
        size = self.events // DAYS
        for day in range(DAYS):
            users = random.permutation(
                np.repeat(np.arange(self.users), random.multinomial(size, activity / activity.sum()))
            )
            kinds = pl.Series(list(EVENTS)).gather(random.choice(len(EVENTS), size, p=list(EVENTS.values())))
            rows = pl.DataFrame(
                {
                    "user_id": ids.gather(users),
                    "ts": _times(FIRST_DAY, np.sort(random.integers(day * DAY, (day + 1) * DAY, size))),
                    "event": kinds,
                    "amount": random.lognormal(3.5, 0.9, size).round(2),
                    "load_ms": random.lognormal(6, 0.7, size).round(1),
                    "event_id": np.arange(day * size, (day + 1) * size),
                }
            )
            yield rows.with_columns(amount=pl.when(pl.col("event") == "purchase").then("amount"), account_id="user_id")

    def _exposures(self, random: np.random.Generator, ids: pl.Series) -> Iterable[pl.DataFrame]:
        device = pl.Series(["phone", "desktop", "tablet"]).gather(random.choice(3, self.users, p=[0.6, 0.3, 0.1]))
        country = pl.Series([f"C{n}" for n in range(self.countries)]).gather(random.choice(self.countries, self.users))
        parts = []
        for number in range(self.experiments):
            enrolled = np.flatnonzero(random.random(self.users) < self.enrolled)
            rows = np.repeat(np.arange(len(enrolled)), 1 + random.poisson(1, len(enrolled)))
            users = enrolled[rows]
            part = {
                "user_id": ids.gather(users),
                "ts": _times(START, random.integers(0, ((END - START).days + 1) * DAY, len(rows))),
                "experiment": f"test_{number}",
                "variant": pl.Series(["control", "treatment"]).gather(random.integers(0, 2, len(enrolled))[rows]),
                "device": device.gather(users),
                "country": country.gather(users),
            }
            parts.append(pl.DataFrame(part))
        days = pl.concat(parts).sort("ts").with_columns(day=pl.col("ts").dt.date())
        return days.partition_by("day", include_key=False)

    def config(self, secondary: Iterable[str] = SECONDARY, metrics: dict[str, str] = METRICS, head: str = "") -> str:
        text = head + "".join(
            f'[sources.{name}]\npath = "{name}/*.parquet"\nunit = "user_id"\ntime = "ts"\n'
            for name in ("exposures", "events")
        )
        for name, keys in metrics.items():
            text += f"[metrics.{name}]\n{keys}\n"
            if "ratio" not in keys:
                text += 'source = "events"\n'
                text += "" if self.mixed_windows and name in WITHOUT_WINDOW else 'window = "7d"\n'
        for number in range(self.experiments):
            text += (
                f'[experiments.test_{number}]\nsource = "exposures"\nwhere = "experiment = \'test_{number}\'"\n'
                f'variant = "variant"\ncontrol = "control"\nstart = {START}\nend = {END}\nprimary = "conversion"\n'
                f"guardrails = ['errors']\nsecondary = {list(secondary)}\nsegments = {list(SEGMENTS)}\n"
            )
        return text


def _apart(write: Callable[[Path], None], folder: Path) -> None:
    # A child's peak memory starts from its parent's, so the parent must stay small.
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        pool.submit(write, folder).result()


def _write_text(folder: Path) -> None:
    for source in ("exposures", "events"):
        (folder / "draft" / source).mkdir(parents=True, exist_ok=True)
        for day in (folder / source).iterdir():
            rows = pl.read_parquet(day).with_columns(pl.col("ts").dt.to_string("%Y-%m-%dT%H:%M:%S%.6fZ"))
            text = gzip.compress(rows.write_ndjson().encode(), compresslevel=1)
            (folder / "draft" / source / f"{day.stem}.jsonl.gz").write_bytes(text)
    (folder / "draft").rename(folder / "text")


def _write_together(folder: Path) -> None:
    exposures = pl.read_parquet(folder / "exposures").with_columns(event=pl.lit("exposure"))
    (folder / "draft" / "events").mkdir(parents=True, exist_ok=True)
    for day in (folder / "events").iterdir():
        events = pl.read_parquet(day)
        same_day = exposures.filter(pl.col("ts").dt.date() == events["ts"][0].date())
        pl.concat([events, same_day], how="diagonal").sort("ts").write_parquet(folder / "draft" / "events" / day.name)
    (folder / "draft").rename(folder / "together")


def _times(first: date, microseconds: np.ndarray) -> np.ndarray:
    return np.datetime64(first, "us") + microseconds.astype("timedelta64[us]")
