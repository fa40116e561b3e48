"""Time each feature on a small and a large input, and print one table of ratios to a plain night on the same rows."""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path

from benchmarks.features.frames import analysing
from benchmarks.features.nights import databases, kinds, object_stores, onboarding, questions
from benchmarks.features.programme import asking, programme, staging
from benchmarks.speed.workload import Workload

PARTS = {
    part.__name__: part
    for part in (kinds, questions, staging, asking, programme, object_stores, databases, onboarding, analysing)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[*PARTS], help=f"any of: {', '.join(PARTS)} (default: all)")
    parser.add_argument("--events", type=int, nargs="+", default=[100_000, 5_000_000], help="the sizes of input")
    parser.add_argument("--seed", type=int, default=2027, help="of the generated data")
    parser.add_argument("--cpu", action="store_true", help="compare CPU time, as on a busy machine, and not the clock")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the generated data here for the next run")
    options = parser.parse_args()
    headings = [f"{events:,} events: s | × plain" for events in options.events]
    print(f"| feature | {' | '.join(headings)} |\n|---|{'--:|--:|' * len(headings)}", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.parts:
            cells: dict[str, list[str]] = defaultdict(list)
            for events in options.events:
                workload = Workload(events=events, users=events // 20, seed=options.seed)
                for title, *costs in PARTS[name](workload, workload.ready(options.keep or Path(scratch))):
                    own, plain = (cost.cpu if options.cpu else cost.wall for cost in costs)
                    cells[title].append(f"{own:.2f} | {own / plain:.2f}")
            for title, row in cells.items():
                print(f"| {title} | {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
