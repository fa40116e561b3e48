"""Visitors who enter once and then come at a steady rate, and a project that reads them."""

import numpy as np
import pandas as pd

import pipeline

START = pd.Timestamp("2026-03-01")
CONFIG = """
[sources]
exposures = { path = "exposures.parquet", unit = "id", time = "ts" }
events = { path = "events.parquet", unit = "id", time = "ts" }
[metrics]
main = { source = "events", METRIC }
[experiments.test]
source = "exposures"
variant = "variant"
control = "old"
start = 2026-03-01
primary = "main"
"""


def days(amount):
    return pd.to_timedelta(np.round(np.asarray(amount, float) * 86400), unit="s")


def people(random, n, over, variants=("old", "new")):
    when = START + days(random.uniform(0, over - 1e-4, n))
    return pd.DataFrame({"id": np.arange(n), "ts": when, "variant": random.permutation(np.resize(variants, n))})


def visits(random, entered, daily, first, last):
    """`age` is the days since entry."""
    rows = entered.loc[entered.index.repeat(random.poisson(np.asarray(daily) * (last - first), len(entered)))]
    when = START + days(random.uniform(first, last, len(rows)))
    return rows.assign(age=(when - rows.ts.to_numpy()) / pd.Timedelta("1D"), ts=when).reset_index(drop=True)


def write(folder, exposures, events, metric, keys):
    exposures.to_parquet(folder / "exposures.parquet")
    events.drop(columns=["variant", "age"], errors="ignore").to_parquet(folder / "events.parquet")
    (folder / "abreport.toml").write_text(CONFIG.replace("METRIC", metric) + keys)
    return folder / "abreport.toml"


def night(folder, exposures, events, metric, keys, as_of, **options):
    return pipeline.run(write(folder, exposures, events, metric, keys), as_of, formats="json", **options)


def finding(result, name):
    return next((check for check in result.health if check.check == name), None)
