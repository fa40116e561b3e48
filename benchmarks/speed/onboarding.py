"""The commands that a new user runs first, each with an empty cache."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.speed import timing
from benchmarks.speed.calendar import AS_OF


def first_steps(folder: Path, config: str) -> Iterator[tuple[str, timing.Cost]]:
    (folder / "abreport.toml").write_text(config)
    (drafted := folder / "drafted.toml").unlink(missing_ok=True)
    night = ("--config", folder / "abreport.toml", "--as-of", AS_OF)
    calls = {"run": night, "check": night, "init": (folder / "exposures", folder / "events", "--config", drafted)}
    for command, options in calls.items():
        timing.forget(folder)
        yield f"`{command}`", timing.measure("-m", "pipeline", command, *options, folder=folder)
