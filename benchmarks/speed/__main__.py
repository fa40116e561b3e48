"""Time whole processes on seeded data, and print tables in Markdown."""

import argparse
import os
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.speed import timing
from benchmarks.speed.growth import grow
from benchmarks.speed.onboarding import first_steps
from benchmarks.speed.race import race
from benchmarks.speed.workload import SECONDARY, Workload


def table(first: str, *columns: str) -> None:
    print(f"\n| {' | '.join([first, *columns])} |\n|---|{'--:|' * len(columns)}", flush=True)


def ratios(title: str, costs: Iterable[tuple[str, timing.Cost]]) -> None:
    table(title, "wall s", "CPU s", "peak GB", "× the first")
    first = None
    for name, cost in costs:
        first = first or cost
        print(f"| {name} | {cost} | {cost.wall / first.wall:.1f} |", flush=True)


def peers(root: Path) -> None:
    workload = Workload()
    folder = workload.ready(root)
    costs = race(workload, folder, 2) | {"only scanning the files": timing.peer("scan", folder, 0, repeat=2)}
    ratios("20 million events, 10 experiments", costs.items())


def text(root: Path) -> None:
    workload = Workload()
    ratios(
        "the same as gzipped JSON Lines",
        race(workload, workload.as_text(workload.ready(root)), suffix="jsonl.gz").items(),
    )


def shapes(root: Path) -> None:
    table("data", "with one new day s", "first night s", "faster peer s", "times as fast")
    medium = Workload(events=5_000_000, users=250_000)
    for title, workload in {
        "5 million events, 250,000 users": medium,
        "one window for all metrics": replace(medium, mixed_windows=False),
        "integer ids": replace(medium, text_ids=False),
        "one file": replace(medium, one_file=True),
        "one user with 1% of events": replace(medium, busiest_share=0.01),
        "50 experiments of 2% of users": replace(medium, experiments=50, enrolled=0.02),
        "one experiment": replace(medium, experiments=1),
        "200,000 events, 10,000 users": Workload(events=200_000, users=10_000),
    }.items():
        ours, first, *theirs = (cost.wall for cost in race(workload, workload.ready(root)).values())
        print(f"| {title} | {ours:.2f} | {first:.2f} | {min(theirs):.2f} | {min(theirs) / ours:.1f} |", flush=True)


def growth(root: Path) -> None:
    ratios("night", grow(root))


def spill(root: Path) -> None:
    def costs() -> Iterator[tuple[str, timing.Cost]]:
        for title, workload, memory in [
            ("20 million events, default memory", Workload(), "1.5GB"),
            ("200 million events, 1GB", Workload(events=200_000_000), "1GB"),
            ("200 million events of 10 million users, 1GB", Workload(events=200_000_000, users=10_000_000), "1GB"),
        ]:
            config = workload.config([*SECONDARY, "large_order"]) + f'[engine]\nmemory = "{memory}"\n'
            yield title, timing.usual_night(workload.ready(root), config)
            yield "the same, on its first night", timing.first_night(workload.ready(root), config)

    ratios("with a quantile metric", costs())


def many(root: Path) -> None:
    few = Workload(events=200_000, users=10_000, experiments=100, enrolled=0.1)
    costs = [
        (f"{each.experiments:,} experiments that overlap", timing.usual_night(each.ready(root), each.config()))
        for each in (few, replace(few, experiments=1000))
    ]
    ratios("200,000 events, 10,000 users", costs)
    tiny = Workload(events=2_000_000, users=100_000, files=50_000)
    ratios(
        "2 million events in 50,000 files",
        [
            ("with one new file", timing.usual_night(tiny.ready(root), tiny.config())),
            ("first night", timing.first_night(tiny.ready(root), tiny.config())),
        ],
    )


def onboarding(root: Path) -> None:
    workload = Workload()
    for form, costs in first_steps(workload, workload.ready(root)):
        ratios(f"from {form}, with an empty cache", costs)


def ask(root: Path) -> None:
    workload = Workload()
    folder = workload.ready(root)
    costs = {"a first night": timing.first_night(folder, workload.config())}
    for title, options in {
        "all 6 metrics, by two columns": ["--by", "device", "--by", "country"],
        "all 6 metrics, with a filter": ["--where", "device <> 'tablet'"],
        "one metric, with a filter": ["--where", "device <> 'tablet'", "--metric", "revenue"],
    }.items():
        costs[f"`ask` for {title}"] = timing.ask(folder, *options)
    ratios("20 million events, 10 experiments", costs.items())


def commands(root: Path) -> None:
    table("command", "wall s")
    for call in (["--help"], ["compare", "a=2/42", "b=11/85"], ["compare", "a=30~5/1000", "b=31~5/1000"]):
        print(f"| `{' '.join(call)}` | {timing.measure('-m', 'pipeline', *call, repeat=5).wall:.2f} |", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (peers, text, shapes, growth, spill, many, onboarding, ask, commands)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["peers"], help=f"any of: {', '.join(parts)} (default: peers)")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the generated data here for the next run")
    options = parser.parse_args()
    print(f"{os.cpu_count()} cores")
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.parts:
            parts[name](options.keep or Path(scratch))
