"""`pipeline.analyse` as in a notebook, where the libraries are imported already. A frame has a row for each unit."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import pipeline
from benchmarks.features.nights import Timings
from benchmarks.speed.calendar import AS_OF
from benchmarks.speed.timing import Cost
from benchmarks.speed.workload import Workload

CONFIG = f"""
sources.users = {{ path = "users.parquet" }}
metrics.bought = {{ source = "users", kind = "proportion", where = "bought <> 0" }}
metrics.revenue = {{ source = "users", kind = "sum", value = "revenue" }}
metrics.views = {{ source = "users", kind = "sum", value = "views" }}
[experiments.test]
source = "users"
variant = "variant"
control = "old"
end = {AS_OF}
primary = "bought"
secondary = ["revenue", "views"]
"""
METRICS = ("bought", "revenue", "views")


def analysing(workload: Workload, _: Path) -> Timings:
    """The frame has as many units as the workload has events."""
    import tea_tasting

    users = _users(workload.events)
    peer = tea_tasting.Experiment({metric: tea_tasting.Mean(metric) for metric in METRICS})
    with TemporaryDirectory() as scratch:
        users.write_parquet(Path(scratch, "users.parquet"))
        Path(scratch, "abreport.toml").write_text(CONFIG)
        plain = _cost(partial(pipeline.run, Path(scratch, "abreport.toml"), AS_OF, formats="json"))
    for library, frame in (("pandas", users.to_pandas()), ("polars", users)):
        ours = _cost(partial(pipeline.analyse, frame, variant="variant", control="old", metrics=METRICS))
        yield f"`analyse` on {library}, against `pipeline.run` on Parquet", ours, plain
        yield f"`analyse` on {library}, against tea-tasting", ours, _cost(partial(peer.analyze, frame, control="old"))


def _users(count: int) -> pl.DataFrame:
    random = np.random.default_rng(7)
    bought = random.random(count) < 0.05
    columns = {
        "user_id": "u-" + pl.Series(random.permutation(count)).cast(pl.String),
        "variant": pl.Series(["old", "new"]).gather(random.integers(0, 2, count)),
        "country": pl.Series([f"C{n}" for n in range(8)]).gather(random.integers(0, 8, count)),
        "bought": bought.astype(int),
        "revenue": bought * random.lognormal(3.5, 0.9, count),
        "views": random.poisson(6, count),
    }
    return pl.DataFrame(columns)


def _cost(call: Callable[[], object]) -> Cost:
    """The quickest of three calls."""
    costs = []
    for _ in range(3):
        wall, cpu = time.perf_counter(), time.process_time()
        call()
        costs.append(Cost(time.perf_counter() - wall, time.process_time() - cpu, gigabytes=0))
    return min(costs, key=lambda cost: cost.wall)
