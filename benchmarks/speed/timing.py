"""Time a whole process."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from benchmarks.speed.calendar import AS_OF


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    gigabytes: float

    def __str__(self) -> str:
        return f"{self.wall:.2f} | {self.cpu:.1f} | {self.gigabytes:.2f}"


def measure(*arguments: object, repeat: int = 1) -> Cost:
    """The quickest of some runs of `python arguments`."""
    costs = []
    for _ in range(repeat):
        start = time.perf_counter()
        with subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"failed: {arguments}")
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        costs.append(Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak / 1e9))
    return min(costs, key=lambda cost: cost.wall)


def night(folder: Path, config: str, repeat: int = 1) -> Cost:
    (folder / "abreport.toml").write_text(config)
    call = ["run", "--config", folder / "abreport.toml", "--as-of", AS_OF, "--format", "json"]
    return measure("-m", "pipeline", *call, repeat=repeat)


def peer(name: str, folder: Path, *arguments: object, repeat: int = 1) -> Cost:
    return measure("-m", "benchmarks.speed.peers", name, folder, *arguments, repeat=repeat)
