"""A project whose control is known row by row."""

import numpy as np
import pandas as pd

START = pd.Timestamp("2026-03-01")

SOURCES = """
[sources]
exposures = { path = "exposures.parquet", unit = "id", time = "ts" }
events = { path = "events.parquet", unit = "id", time = "ts" }
"""


def experiment(name="test", days=10, **keys):
    keys = {"start": START.date(), "end": (START + pd.Timedelta(days=days - 1)).date()} | keys
    lines = "".join(f"{key} = {value}\n" for key, value in keys.items())
    return f'[experiments.{name}]\nsource = "exposures"\nvariant = "variant"\ncontrol = "a"\n{lines}'


def write(folder, config, exposures, events):
    """In both tables, `day` counts from the start."""
    for name, rows in (("exposures", exposures), ("events", events)):
        rows.assign(ts=START + pd.to_timedelta(rows.day, unit="D")).to_parquet(folder / f"{name}.parquet")
    (folder / "abreport.toml").write_text(SOURCES + config)
    return folder / "abreport.toml"


def entries(units, days=10, challengers_share=0.5):
    """Evenly over the days, at noon."""
    ids = np.arange(units)
    is_control = ids < units * (1 - challengers_share)
    return pd.DataFrame({"id": ids, "day": ids % days + 0.5, "variant": np.where(is_control, "a", "b")})


def purchases(exposures, seed=0, sigma=1.0):
    """Each unit buys at a rate of its own, as often in the day before entry as in the day after."""
    chance = np.random.default_rng(seed)
    rows = exposures.loc[exposures.index.repeat(chance.poisson(chance.gamma(0.5, 4, len(exposures))))]
    days = rows.day + chance.uniform(-1, 1, len(rows))
    return pd.DataFrame({"id": rows.id, "day": days, "amount": chance.lognormal(3, sigma, len(rows))})


def first_days(exposures, events):
    """The control's rows in the day after entry, by unit."""
    control = exposures[exposures.variant == "a"].set_index("id")
    return events[events.day >= events.id.map(control.day)], control
