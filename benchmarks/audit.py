"""python -m benchmarks.audit: the time of 1,000 splits of a control of 100,000 units, over 28 nights."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from pipeline.audit import audit

_UNITS, _EVENTS, _DAYS = 200_000, 2_000_000, 28
_CONFIG = """
[sources]
exposures = { path = "exposures.parquet", unit = "id", time = "ts" }
events = { path = "events.parquet", unit = "id", time = "ts" }

[metrics]
bought = { source = "events", kind = "proportion", where = "amount is not null", window = "7d" }
revenue = { source = "events", kind = "sum", value = "amount", window = "7d", cap = "99.9%", lookback = "7d" }
visits = { source = "events", kind = "count" }
basket = { kind = "ratio", numerator = "revenue", denominator = "bought" }
speed = { source = "events", kind = "quantile", q = 0.9, value = "seconds", better = "lower" }

[experiments.test]
source = "exposures"
variant = "variant"
control = "a"
start = 2026-03-01
end = 2026-03-28
primary = "bought"
secondary = ["revenue", "visits", "basket", "speed"]
"""


def _write(folder: Path) -> None:
    chance = np.random.default_rng(0)

    def times(count: int, earliest: int) -> pd.DatetimeIndex:
        return pd.Timestamp("2026-03-01") + pd.to_timedelta(chance.integers(earliest * 24, _DAYS * 24, count), "h")

    exposures = {"id": np.arange(_UNITS), "ts": times(_UNITS, 0), "variant": ["a", "b"] * (_UNITS // 2)}
    events = {
        "id": (_UNITS * chance.random(_EVENTS) ** 2).astype(int),
        "ts": times(_EVENTS, -7),
        "amount": np.where(chance.random(_EVENTS) < 0.05, chance.lognormal(3, 1.5, _EVENTS), np.nan),
        "seconds": chance.lognormal(0, 0.6, _EVENTS).round(3),
    }
    for name, columns in (("exposures", exposures), ("events", events)):
        pd.DataFrame(columns).to_parquet(folder / f"{name}.parquet")
    (folder / "abreport.toml").write_text(_CONFIG)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        _write(Path(folder))
        wall, cpu = time.perf_counter(), time.process_time()
        found = audit(config=Path(folder, "abreport.toml"), as_of="2026-03-28")
        print(f"{time.perf_counter() - wall:.1f} s, and {time.process_time() - cpu:.1f} s of CPU time")
    for each in found.metrics:
        print(f"{each.metric}: {each.false_winners} false winners; with p < 0.05 nightly, {each.nightly_p_winners}")


if __name__ == "__main__":
    main()
