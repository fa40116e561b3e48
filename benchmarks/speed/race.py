"""abreport against its peers on one workload, with a check that all give the same numbers."""

import json
import math
from pathlib import Path
from typing import Any

from benchmarks.speed import timing
from benchmarks.speed.calendar import AS_OF
from benchmarks.speed.workload import Workload

PEERS = {"polars": "tea-tasting on polars", "duckdb": "tea-tasting on a DuckDB query an experiment"}


def race(workload: Workload, folder: Path, repeat: int = 1, suffix: str = "parquet") -> dict[str, timing.Cost]:
    """A night with one new day of events and exposures, a first night with no stage, and the peers."""
    config = workload.config().replace(".parquet", f".{suffix}")
    usual = min((timing.usual_night(folder, config) for _ in range(repeat)), key=lambda cost: cost.wall)
    first = min((timing.first_night(folder, config) for _ in range(repeat)), key=lambda cost: cost.wall)
    return {"abreport, with one new day": usual, "abreport's first night": first} | peers(
        workload, folder, suffix, repeat
    )


def peers(workload: Workload, folder: Path, suffix: str, repeat: int = 1) -> dict[str, timing.Cost]:
    """After abreport's own night in that folder."""
    costs, ours = {}, _rows(folder / "reports" / str(AS_OF) / "results.json")
    windows = "mixed" if workload.mixed_windows else "one"
    for name, title in PEERS.items():
        costs[title] = timing.peer(name, folder, workload.experiments, windows, suffix, repeat=repeat)
        theirs = _rows(folder / f"{name}.json")
        if wrong := [key for key in ours.keys() | theirs.keys() if not _agree(ours.get(key), theirs.get(key))]:
            raise SystemExit(f"{title} disagrees on {len(wrong)} rows, such as {wrong[0]}")
    return costs


def _agree(ours: dict[str, Any] | None, theirs: dict[str, Any] | None) -> bool:
    if ours is None or theirs is None:
        return False
    pairs = [(ours["difference"], theirs["difference"]), (ours["p_value"], theirs["p_value"])]
    if ours["adjusted_for_past"]:
        # The peers have no such adjustment, so only the plain means can be compared.
        pairs = [(ours["mean"] - ours["control_mean"], theirs["difference"])]
    return all(math.isclose(*pair, rel_tol=1e-6, abs_tol=1e-9) for pair in pairs)


def _rows(results: Path) -> dict[tuple[str, ...], dict[str, Any]]:
    rows = {}
    for experiment in json.loads(results.read_text())["experiments"]:
        metrics = {metric["name"]: metric for metric in experiment.get("metrics", ())}
        for row in experiment["results"]:
            key = experiment["name"], row["metric"], row["segment"], row["segment_value"]
            rows[key] = metrics.get(row["metric"], {}) | row
    return rows
