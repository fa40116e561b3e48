"""What the four commands behind docs/evidence.md share: their seed, and the way in which they print tables."""

import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

SEED = 101
"""The default seed. The product's thresholds were tuned on low seeds, whose figures would flatter it."""


class MarkdownTable(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]


def print_tables(tables: Iterable[MarkdownTable]) -> None:
    """Print each table that has rows, and then the CPU time of the whole command."""
    for title, header, rows in tables:
        if rows:
            lines = header, ["---"] + ["--:"] * (len(header) - 1), *rows
            print(f"## {title}\n", *(f"| {' | '.join(map(str, cells))} |" for cells in lines), "", sep="\n", flush=True)
    print(f"{time.process_time():.0f} s of CPU time.")


def with_progress(names: Iterable[str]) -> Iterator[str]:
    """Yield the name of each case, and log it to stderr, since no table is printed until all cases have run."""
    for name in names:
        print(f"{time.process_time():4.0f} s  {name}", file=sys.stderr, flush=True)
        yield name


def span(values: Sequence[float], form: str) -> str:
    """Return the lowest and highest value as "a to b", or one value where both read the same."""
    return " to ".join(dict.fromkeys(format(end(values), form) for end in (min, max))) if values else ""
