"""python -m benchmarks.render [time] [size]: what a night's files cost, in CPU time and in bytes."""

import re
import sys
import time
from collections import Counter
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import pipeline
from benchmarks.speed.calendar import AS_OF, END, START
from benchmarks.speed.workload import Workload
from pipeline.commands import demo
from pipeline.history.disk import hold
from pipeline.history.store import Store
from pipeline.model.results import Night
from pipeline.report.pages import archive_page, night_files
from pipeline.report.surroundings import Surroundings

LIMIT = 0.4
"""Seconds an experiment."""

WORKLOAD = Workload(events=200_000, users=10_000, experiments=200, enrolled=0.1)
DIFFERING = 20
"""The experiments of the config in which each has its own source and metrics."""
KINDS = ("json", "csv", "sql", "html", "md", "svg")

OWN_TABLES = """
[sources.events_{n}]
path = "events/*.parquet"
unit = "user_id"
time = "ts"

[metrics.rate_{n}]
source = "events_{n}"
kind = "proportion"
where = "event = 'cart' and load_ms > {n}"
window = "{window}d"

[metrics.spend_{n}]
source = "events_{n}"
kind = "sum"
value = "amount"
where = "amount < {largest}"

[metrics.errors_{n}]
source = "events_{n}"
kind = "count"
where = "event = 'error' and load_ms > {n}"
better = "lower"

[experiments.test_{n}]
source = "exposures"
where = "experiment = 'test_{n}'"
variant = "variant"
control = "control"
start = {start}
end = {end}
primary = "rate_{n}"
guardrails = ["errors_{n}"]
secondary = ["spend_{n}"]
"""


def configs() -> dict[str, str]:
    alike = WORKLOAD.config()
    own = (
        OWN_TABLES.format(n=n, window=2 + n % 6, largest=500 + n, start=START, end=END - timedelta(n % 7))
        for n in range(DIFFERING)
    )
    return {
        "6 metrics, 2 segments": alike,
        "6 metrics": re.sub(r"(?m)^segments = .*\n", "", alike),
        "3 metrics and a source of its own": alike.partition("[metrics.")[0] + "".join(own),
    }


def sizes(folder: Path) -> None:
    WORKLOAD.write(folder)
    print(f"KB an experiment, each with | {' | '.join(KINDS)} | all")
    for number, (name, config) in enumerate(configs().items()):
        (folder / "abreport.toml").write_text(config, encoding="utf-8")
        night = pipeline.run(folder / "abreport.toml", AS_OF, out=(out := folder / f"reports-{number}"))
        written: Counter[str] = Counter()
        for path in filter(Path.is_file, out.rglob("*")):
            written[path.suffix[1:]] += path.stat().st_size
        cells = [*(written[kind] for kind in KINDS), written.total()]
        print(name, *(f"{size / 1000 / len(night.experiments):.0f}" for size in cells), sep=" | ")


def write(night: Night, root: Path) -> tuple[float, float, float]:
    """The CPU seconds of rendering the pages and the CSV, of storing them with results.json, and of the archive."""
    around = Surroundings(root=root, previous=None, latest={}, left=[])
    with hold(root) as disk:
        store, start = Store(disk), time.process_time()
        pages = night_files(night, ("html", "md", "csv"), surroundings=around)
        rendered = time.process_time()
        store.save(night, pages)
        stored = time.process_time()
        archive_page(store.overview())
        return rendered - start, stored - rendered, time.process_time() - stored


def times(folder: Path) -> float:
    """The most seconds an experiment."""
    as_of = demo.write(folder, date(2026, 3, 28))
    night = pipeline.run(folder / "abreport.toml", as_of, formats="json")
    fullest = max(night.experiments, key=lambda experiment: len(experiment.results))
    worst = 0.0
    print("experiments | CPU s to render | to store | for the archive | each")
    for count in (1, 10, 200):
        copies = tuple(replace(fullest, name=f"copy_{number}") for number in range(count))
        runs = [write(replace(night, experiments=copies), folder / f"{count}-{run}") for run in range(3)]
        steps = [median(step) for step in zip(*runs, strict=True)]
        print(count, *(f"{seconds:.3f}" for seconds in (*steps, sum(steps) / count)), sep=" | ")
        worst = max(worst, sum(steps) / count)
    return worst


def main() -> int:
    parts = sys.argv[1:] or ["time", "size"]
    with TemporaryDirectory() as folder:
        is_slow = "time" in parts and times(Path(folder, "demo")) > LIMIT
        if "size" in parts:
            sizes(Path(folder, "workload"))
    return is_slow


if __name__ == "__main__":
    sys.exit(main())
