"""The commands that a new user runs first, each with an empty cache."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.speed import timing
from benchmarks.speed.calendar import AS_OF
from benchmarks.speed.workload import Workload


def first_steps(workload: Workload, parquet: Path) -> Iterator[tuple[str, list[tuple[str, timing.Cost]]]]:
    """For each form of the workload's files, each command's cost. `run` is first."""
    forms = ("Parquet", parquet, ".parquet"), ("JSON Lines", workload.as_text(parquet), ".jsonl.gz")
    for form, folder, suffix in forms:
        yield form, list(_costs(folder, workload.config().replace(".parquet", suffix)))


def _costs(folder: Path, config: str) -> Iterator[tuple[str, timing.Cost]]:
    (folder / "abreport.toml").write_text(config)
    (drafted := folder / "drafted.toml").unlink(missing_ok=True)
    night = ("--config", folder / "abreport.toml", "--as-of", AS_OF)
    calls = {"run": night, "check": night, "init": (folder / "exposures", folder / "events", "--config", drafted)}
    for command, options in calls.items():
        timing.forget(folder)
        yield f"`{command}`", timing.measure("-m", "pipeline", command, *options, folder=folder)
