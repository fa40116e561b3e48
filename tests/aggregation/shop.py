"""A small, awkward data set: repeated exposures, ties, events on window edges, empty cells and a clock change."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

ZONE = "Europe/Berlin"

CONFIG = """
timezone = "Europe/Berlin"
exclude = [{ source = "visitors", where = "staff" }]
links = [{ source = "logins", ids = ["visitor", "account"] }]

[sources]
exposures = { path = "exposures.parquet", unit = "visitor", time = "ts" }
events = { path = "events.parquet", unit = "visitor", time = "ts", timezone = "Europe/Berlin", key = "event_id" }
invoices = { path = "invoices.parquet", unit = "account", time = "paid_on" }
visitors = { path = "visitors.parquet", unit = "visitor" }
logins = { path = "logins.parquet" }

[metrics]
bought = { source = "events", kind = "proportion", where = "event = 'buy'", window = "3d", lookback = "2d" }
returned = { source = "events", kind = "proportion", after = "2d", window = "36h" }
views = { source = "events", kind = "count", where = "event = 'view' or event = 'cart'" }
orders = { source = "events", kind = "count", where = "event = 'buy'", window = "2d" }
spend = { source = "events", kind = "sum", value = "amount", where = "event = 'buy'", window = "3d" }
capped = { source = "events", kind = "sum", value = "amount", window = "3d", lookback = "4d", cap = "80%" }
limited = { source = "events", kind = "count", cap = 3 }
basket = { kind = "ratio", numerator = "spend", denominator = "orders", lookback = "3d" }
checkout = { source = "events", kind = "funnel", window = "5d", steps = [
    "event = 'view'", "event = 'cart'", "event = 'view'", "event = 'buy'"] }
large = { source = "events", kind = "quantile", q = 0.75, value = "round(amount)", window = "3d" }
rating = { source = "events", kind = "mean", value = "amount", where = "event = 'buy'", window = "3d" }
active_days = { source = "events", kind = "distinct", value = "ts::date", window = "3d" }
latest = { source = "events", kind = "last", value = "amount", window = "3d" }
first_order = { source = "events", kind = "time_to", where = "event = 'buy'", window = "3d" }
invoiced = { source = "invoices", kind = "sum", value = "total", window = "4d" }

[experiments.ramp]
source = "exposures"
where = "experiment = 'ramp'"
variant = "variant"
control = "a"
split = { a = 1, b = 1 }
phases = [{ from = 2026-03-28, split = { a = 1, b = 1, c = 1 } }]
start = 2026-03-24
end = 2026-04-01
primary = "bought"
secondary = ["returned", "views", "spend", "capped", "limited", "basket", "checkout", "large", "invoiced"]
segments = ["device", "visitors.country"]

[experiments.open]
source = "exposures"
where = "experiment = 'open' or device = 'tv'"
variant = "variant"
control = "a"
primary = "views"
secondary = ["capped", "large", "invoiced", "checkout", "rating", "active_days", "latest", "first_order"]
segments = ["visitors.country"]
"""


@dataclass
class Shop:
    exposures: pd.DataFrame
    events: pd.DataFrame
    invoices: pd.DataFrame
    visitors: pd.DataFrame
    logins: pd.DataFrame

    def write(self, folder):
        for name, rows in vars(self).items():
            if name == "events":
                rows = rows.assign(ts=rows.ts.dt.tz_convert(ZONE).dt.tz_localize(None))
            rows.to_parquet(folder / f"{name}.parquet", index=False)
        (folder / "abreport.toml").write_text(CONFIG)
        return folder / "abreport.toml"


def make_shop(seed, text_ids=True, size=400):
    random = np.random.default_rng(seed)

    def ids(count, most=size, empty=0.02):
        numbers = pd.Series(random.integers(0, most, count), dtype="Int64").mask(random.random(count) < empty)
        return numbers.astype("string") if text_ids else numbers

    def times(count):
        # On a coarse grid, so that ties and window edges are common. It holds Berlin's midnight on either clock.
        hours = random.integers(0, 17, count) * 24 + random.choice([10, 22, 23], count)
        return pd.Timestamp("2026-03-19", tz="UTC") + pd.to_timedelta(hours, unit="h")

    def pick(values, count, weights=None):
        return random.choice(np.array(values, object), count, p=weights)

    rows = size * 5
    exposures = pd.DataFrame(
        {
            "visitor": ids(rows),
            "ts": times(rows),
            "experiment": pick(["ramp", "open", None], rows, [0.5, 0.45, 0.05]),
            "variant": pick(["a", "A ", "b", "c", None], rows, [0.3, 0.05, 0.33, 0.3, 0.02]),
            "device": pick(["phone", "desk", " desk", "tv", None], rows),
        }
    )
    rows = size * 40
    events = pd.DataFrame(
        {
            "event_id": pd.Series(np.arange(rows), dtype="Int64").mask(random.random(rows) < 0.02),
            "visitor": ids(rows, size + 20),
            "ts": pd.Series(times(rows)).mask(random.random(rows) < 0.01),
            "event": pick(["view", "cart", "buy", None], rows, [0.5, 0.25, 0.2, 0.05]),
            "amount": np.where(random.random(rows) < 0.7, np.nan, random.normal(6, 4, rows).round(2)),
        }
    )
    again = events.dropna(subset="event_id").sample(size, random_state=seed)
    events = pd.concat([events, again, again.assign(ts=again.ts + pd.Timedelta("2D"))], ignore_index=True)
    rows = size * 4
    invoices = pd.DataFrame(
        {"account": ids(rows, size // 2), "paid_on": times(rows).date, "total": random.integers(1, 90, rows)}
    )
    visitors = pd.DataFrame({"visitor": ids(size * 2).dropna().drop_duplicates()})
    visitors["country"] = pick(["DE", "NA", "FR", None], len(visitors))
    visitors["staff"] = random.random(len(visitors)) < 0.05
    logins = pd.DataFrame({"visitor": ids(size), "account": ids(size, size // 2)})
    return Shop(exposures, events, invoices, visitors, logins)
