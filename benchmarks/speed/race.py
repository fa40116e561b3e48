"""abreport against its peers on one workload, with a check that all give the same numbers."""

import json
import math
from pathlib import Path
from typing import Any

from benchmarks.speed import timing
from benchmarks.speed.calendar import AS_OF
from benchmarks.speed.workload import Workload

PEERS = {"polars": "tea-tasting on polars", "duckdb": "tea-tasting on a DuckDB query an experiment"}


def race(workload: Workload, folder: Path, repeat: int = 1) -> dict[str, timing.Cost]:
    return {"abreport": timing.night(folder, workload.config(), repeat)} | peers(workload, folder, "parquet", repeat)


def race_from_text(workload: Workload, parquet: Path) -> dict[str, timing.Cost]:
    """From gzipped JSON Lines: a night on which the last day's file is new, a first night, and the peers."""
    folder = workload.as_text(parquet)
    config = workload.config().replace(".parquet", ".jsonl.gz")
    timing.forget(folder)
    first = timing.night(folder, config)
    newest = max((folder / "events").iterdir())
    newest.rename(newest.with_name(f"{newest.name.split('.')[0]}0.jsonl.gz"))
    costs = {"abreport, with one new day": timing.night(folder, config), "abreport's first night": first}
    return costs | peers(workload, folder, "jsonl.gz")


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
