"""abreport against its peers on one workload, with a check that all give the same numbers."""

import json
import math
from pathlib import Path

from benchmarks.speed import timing
from benchmarks.speed.calendar import AS_OF
from benchmarks.speed.workload import Workload

Numbers = tuple[float, float]
PEERS = {"polars": "tea-tasting on polars", "duckdb": "tea-tasting on a DuckDB query an experiment"}


def race(workload: Workload, folder: Path, repeat: int = 1) -> dict[str, timing.Cost]:
    costs = {"abreport": timing.night(folder, workload.config(), repeat)}
    ours = _numbers(folder / "reports" / str(AS_OF) / "results.json")
    for name, title in PEERS.items():
        costs[title] = timing.peer(name, folder, workload.experiments, repeat)
        theirs = _numbers(folder / f"{name}.json")
        wrong = [key for key in ours.keys() | theirs.keys() if not _agree(ours.get(key), theirs.get(key))]
        if wrong:
            raise SystemExit(f"{title} disagrees on {len(wrong)} rows, such as {wrong[0]}")
    return costs


def _agree(ours: Numbers | None, theirs: Numbers | None) -> bool:
    return None not in (ours, theirs) and all(
        math.isclose(a, b, rel_tol=1e-6, abs_tol=1e-9) for a, b in zip(ours, theirs, strict=True)
    )


def _numbers(results: Path) -> dict[tuple[str, ...], Numbers]:
    return {
        (experiment["name"], row["metric"], row["segment"], row["segment_value"]): (row["difference"], row["p_value"])
        for experiment in json.loads(results.read_text())["experiments"]
        for row in experiment["results"]
    }
