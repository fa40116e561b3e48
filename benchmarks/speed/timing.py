"""Time a whole process."""

import compileall
import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from benchmarks.speed.calendar import AS_OF


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    gigabytes: float

    def __str__(self) -> str:
        return f"{self.wall:.2f} | {self.cpu:.1f} | {self.gigabytes:.2f}"


def measure(*arguments: object, repeat: int = 1, folder: Path | None = None, keeps_reports: bool = False) -> Cost:
    """Time `python arguments`, and return the quickest run. A `folder` holds the cache, and loses its reports first."""
    _compile_package()
    costs = []
    environment = os.environ | ({"ABREPORT_CACHE_DIR": str(folder / "cache")} if folder else {})
    for _ in range(repeat):
        if folder and not keeps_reports:
            shutil.rmtree(folder / "reports", ignore_errors=True)
        command, start = [sys.executable, *map(str, arguments)], time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"failed: {arguments}")
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        costs.append(Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak / 1e9))
    return min(costs, key=lambda cost: cost.wall)


@cache
def _compile_package() -> None:
    """Write the bytecode that an installed package has, as the peers do. A checkout may be forbidden to write it."""
    compileall.compile_dir(Path(__file__).parents[2] / "pipeline", quiet=1)


def forget(folder: Path) -> None:
    """Make the next night in this folder a first night."""
    shutil.rmtree(folder / "cache", ignore_errors=True)


def night(folder: Path, config: str, repeat: int = 1, options: tuple[object, ...] = ()) -> Cost:
    (folder / "abreport.toml").write_text(config)
    call = ["run", "--config", folder / "abreport.toml", "--as-of", AS_OF, "--format", "json", *options]
    return measure("-m", "pipeline", *call, repeat=repeat, folder=folder)


def first_night(folder: Path, config: str) -> Cost:
    forget(folder)
    return night(folder, config)


def usual_night(folder: Path, config: str) -> Cost:
    """A night after one that lacked each source's last file. A source that is one file is all new."""
    newest = [max(source.iterdir()) for source in (folder / "exposures", folder / "events") if source.exists()]
    newest = [path for path in newest if len(list(path.parent.iterdir())) > 1]
    for path in newest:
        path.rename(folder / f"{path.parent.name}.aside")
    try:
        first_night(folder, config)
    finally:
        for path in newest:
            (folder / f"{path.parent.name}.aside").rename(path)
    for path in () if newest else folder.glob("e*/*"):
        path.touch()
    return night(folder, config)


def ask(folder: Path, *options: str) -> Cost:
    """Time a question to the first experiment of the folder's config."""
    call = "ask", "test_0", "--config", folder / "abreport.toml", "--as-of", AS_OF, *options
    return measure("-m", "pipeline", *call, folder=folder)


def peer(name: str, folder: Path, *arguments: object, repeat: int = 1) -> Cost:
    return measure("-m", "benchmarks.speed.peers", name, folder, *arguments, repeat=repeat)
