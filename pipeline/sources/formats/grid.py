"""Finds the header among the rows of a text file or sheet, drops rows of totals, and refuses ragged rows."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pipeline.config.values import fold
from pipeline.model.errors import DataError
from pipeline.sources.locations.stored_file import File

Row = tuple[int, list[str]]
"""The number of the line on which a row starts, and the row's cells."""

HEAD_ROWS = 100
"""The header is looked for in this many rows."""
MOST_COLUMNS = 5_000
_VALUE = re.compile(r"\W*\d[\d\WTZ]*")
_TOTAL = re.compile(r"\s*((grand )?totals?|sum|summe|gesamt(ergebnis)?)(:.*)?\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Grid:
    file: File
    rows: Callable[[], Iterator[Row]]
    header: Row
    line: str = "line"
    """What a message calls a row's number."""
    delimiter: str | None = None

    def body(self) -> Iterator[Row]:
        """Yield the data rows, padded or trimmed to the header's width, without blank rows and trailing totals."""
        start, header = self.header
        width, named = len(header), extent(header)
        filled = (row for row in self.rows() if row[0] > start and "".join(row[1]).strip())
        for number, cells in _without_totals(filled):
            if len(cells) != width:
                if len(cells) < named or extent(cells) > width:
                    raise self._ragged(number, cells, named)
                cells = (cells + [""] * width)[:width]
            yield number, cells

    def write(self, path: Path) -> None:
        with path.open("w", encoding="utf-8", newline="") as stream:
            writer = csv.writer(stream, lineterminator="\n")
            writer.writerow(self.header[1])
            writer.writerows(cells for _, cells in self.body())

    def locate(self, path: tuple[str, ...], value: str) -> str | None:
        names = [fold(name) for name in self.header[1]]
        if fold(path[0]) in names:
            column = names.index(fold(path[0]))
            for number, cells in self.body():
                if cells[column].strip() == value.strip() or (len(path) > 1 and value in cells[column]):
                    return f"{self.file.shown}, {self.line} {number}"
        return None

    def _ragged(self, number: int, cells: list[str], named: int) -> DataError:
        names = self.header[1]
        if len(cells) < named:
            cell = repr(cells[-1][:80])
            fault = f"ends after {cell}, with no cell for column {names[len(cells)].strip()!r}"
        else:
            cell = repr(cells[extent(cells) - 1][:80])
            fault = f"goes on after column {names[named - 1].strip()!r} with {cell}"
        return DataError.hiding(
            f"{self.file.shown}, {self.line} {number} has {len(cells)} cell{'s' * (len(cells) > 1)} where the header "
            f"has {named}: it {fault}. Mend or remove the row; a value that holds the delimiter needs quotes.",
            cell,
        )


def is_total(cells: list[str]) -> bool:
    """Return whether a row is a label such as Total followed only by numbers."""
    label, *rest = [cell for cell in cells if cell.strip()] or [""]
    return bool(_TOTAL.fullmatch(label) and rest) and all(re.search(r"\d|^\W+$", cell) for cell in rest)


def _without_totals(rows: Iterable[Row]) -> Iterator[Row]:
    """Drop trailing rows of totals, which would count all twice. A label that also starts other rows is data."""
    held: list[Row] = []
    is_value = False
    for count, row in enumerate(rows):
        if not is_value and _TOTAL.match(row[1][0] or "".join(row[1])) and is_total(row[1]):
            is_value = count < 2 or any(row[1][0] == cells[0] for _, cells in held)
            if not is_value:
                held.append(row)
                continue
        if held:
            yield from held
            held, is_value = [], True
        yield row


def extent(cells: list[str]) -> int:
    """Count a row's cells up to the last one that is not blank."""
    return max((i for i, cell in enumerate(cells, 1) if cell.strip()), default=0)


def find_header(head: Iterable[Row], expected: frozenset[str]) -> tuple[Row, tuple[int, ...]] | None:
    """Return the likeliest header row and its score, or None if all rows are blank. `expected` are folded names.

    The score is (expected names found, whether there are several columns, rows that are as wide as the header).
    """
    rows = [row for row in head if extent(row[1])]
    if not rows:
        return None
    extents = Counter(extent(cells) for _, cells in rows)
    usual = max(extents, key=lambda length: (extents[length], length))

    def likeness(row: Row) -> tuple[int, ...]:
        filled = [fold(cell) for cell in row[1] if cell.strip()]
        several = len(filled) > 1
        return (
            len(expected.intersection(filled)) if several or usual == 1 else 0,
            extent(row[1]) >= usual and 2 * len(filled) > usual,
            several,
        )

    best = max(map(likeness, rows))
    alike = [row for row in rows if likeness(row) == best]
    # A title such as "Exported;2026-03-01" can be as wide as the header, but has a value in it.
    has_value = [any(_VALUE.fullmatch(cell) for cell in cells) for _, cells in alike]
    header = next((row for i, row in enumerate(alike[:5]) if not has_value[i] and any(has_value[i:])), alike[0])
    width = len(header[1])
    return header, (best[0], width > 1, sum(len(cells) == width for line, cells in rows if line >= header[0]))
