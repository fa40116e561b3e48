"""Reads CSV and other delimited text. DuckDB reads well-formed files in place, and a cleaned copy of the others."""

import csv
import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from pathlib import Path

from pipeline.config.source import Source
from pipeline.config.values import fold
from pipeline.model.errors import DataError
from pipeline.sources.formats.file_set import FileSet
from pipeline.sources.formats.grid import HEAD_ROWS, MOST_COLUMNS, Grid, Row, find_header, is_total
from pipeline.sources.formats.text import LONGEST_LINE, Text
from pipeline.sources.locations.stored_file import File, folder_columns
from pipeline.sources.session import DecimalMark, Rows, Session
from pipeline.sql_rendering import Names, render
from pipeline.sql_rendering import name as quoted

_DELIMITERS = ("\t", ";", "|", ",")
"""The delimiters in order of preference. A comma is last because it is the likeliest to be part of a value."""
_TAIL_BYTES = 4096
_FRACTION = re.compile(r"\s*-?[$€£]?\d+([.,])(?:\d\d?|\d{4,})\s*[€%]?\s*")


@dataclass(frozen=True)
class Layout:
    header: tuple[str, ...]
    delimiter: str = ","
    skip: int = 0
    compression: str = "none"

    @property
    def width(self) -> int:
        return len(self.header)

    @cached_property
    def names(self) -> list[str]:
        """Return a distinct, quoted SQL name for each heading."""
        names = Names(["abreport_file", "file_index"])
        return [quoted(names.new(cell)) for cell in self.header]


@dataclass(frozen=True)
class CsvFile:
    """A grid of cells, with the CSV file (the original or a cleaned copy) from which DuckDB reads it."""

    grid: Grid
    path: Path
    layout: Layout

    @classmethod
    def copied(cls, session: Session, grid: Grid) -> "CsvFile":
        grid.write(copy := session.copy_path(".csv", grid.file.partitions))
        return cls(grid, copy, Layout(tuple(grid.header[1])))


def read_delimited(files: FileSet, source: Source, origin: str, expected: frozenset[str]) -> Rows:
    texts = (Text.of(files.local(file), source.encoding) for file in files.files)
    readables = [each for text in texts if (each := _readable(files.session, text, source, expected))]
    if not readables:
        raise DataError(f"{files.files[0].shown} is empty. It needs at least a header.")
    is_uniform = len({readable.grid.delimiter for readable in readables}) == 1
    decimal = _decimal_of(readables[0].grid) if is_uniform else "open"

    def from_copies() -> Rows:
        copies = [CsvFile.copied(files.session, readable.grid) for readable in readables]
        return replace(rows_of(files, origin, copies, regular=True), decimal=decimal)

    rows = rows_of(files, origin, readables, regular=False)
    return replace(rows, decimal=decimal, from_copies=from_copies)


def rows_of(files: FileSet, origin: str, readables: list[CsvFile], regular: bool) -> Rows:
    """Unite the files' rows by column name. With `regular`, the files are known to have no blank rows."""
    of_file = {readable.grid.file: readable for readable in readables}
    groups: dict[tuple[Layout, tuple[str, ...]], list[File]] = defaultdict(list)
    for readable in readables:
        groups[readable.layout, readable.grid.file.keys].append(readable.grid.file)
    names: dict[str, str] = {}
    faults: dict[str, str] = {}
    parts = []
    for (layout, keys), group in groups.items():
        columns = _columns(layout, group[0], names, faults)
        columns |= {names.setdefault(fold(key), key): sql for key, sql in folder_columns(keys, columns).items()}
        parts.append((layout, group, columns))
    for _, group, columns in parts:
        faults |= {name: group[0].lacks(name) for name in names.values() if name not in columns}
    rows = files.text_rows(
        "text",
        origin,
        parts,
        lambda parts: render("sources/delimited", parts=parts, regular=regular),
        lambda file: of_file[file].path,
        lambda file: (of_file[file].layout.header, of_file[file].grid.delimiter),
    )
    return replace(
        rows,
        faults=faults,
        locate=lambda path, value: next(filter(None, (each.grid.locate(path, value) for each in readables)), None),
    )


def _decimal_of(grid: Grid) -> DecimalMark:
    """Return the decimal mark of a file's first numbers, if they agree with each other and suit its delimiter."""
    cells = [cell for _, row in islice(grid.rows(), HEAD_ROWS) for cell in row]
    marks = {match[1] for cell in cells if (match := _FRACTION.fullmatch(cell))}
    if marks == {"."} and grid.delimiter != ";":
        return "."
    if marks == {","} and grid.delimiter != ",":
        return ","
    return "likely ." if grid.delimiter == "," and "," not in marks else "open"


def _columns(layout: Layout, file: File, names: dict[str, str], faults: dict[str, str]) -> dict[str, str]:
    """Map a file's column names to SQL. `names` holds the spellings of earlier files; it and `faults` are updated."""
    if layout.width > MOST_COLUMNS:
        raise DataError(f"{file.shown} has {layout.width:,} columns, more than the limit of {MOST_COLUMNS:,}.")
    columns: dict[str, str] = {}
    for i, cell in enumerate(layout.header):
        written = cell.strip() or f"column{i + 1}"
        name = names.setdefault(fold(written), written)
        if name in columns:
            faults[name] = f"{file.shown} has two columns named {name!r}. Rename one."
        columns.setdefault(name, layout.names[i])
    return columns


def _readable(session: Session, text: Text, source: Source, expected: frozenset[str]) -> CsvFile | None:
    """Detect a file's delimiter and header, and copy it if DuckDB needs that. Return None if it has no header."""
    file = text.file
    lines = list(islice(text.lines(), 2 * HEAD_ROWS))
    headers = {
        delimiter: candidate
        for delimiter in ([source.delimiter] if source.delimiter else _DELIMITERS)
        if (candidate := find_header(_rows(lines, delimiter, file, strict=False), expected))
    }
    if not headers:
        return None
    delimiter = max(headers, key=lambda delimiter: headers[delimiter][1])
    start, header = headers[delimiter][0]
    grid = Grid(file, lambda: _rows(text.lines(), delimiter, file, start=start), (start, header), delimiter=delimiter)
    if any(line.count('"') % 2 for line in lines[:start]):
        # DuckDB would miscount the lines to skip if one above the header has an unclosed quote.
        return CsvFile.copied(session, grid)
    path = file.path if text.is_utf8 else text.copy(session, ".csv")
    is_gzipped = text.is_utf8 and text.gzipped
    last_line = _last_line(path, file if is_gzipped else None)
    if any(is_total(cells) for _, cells in _rows(last_line, delimiter, file, strict=False)):
        return CsvFile.copied(session, grid)
    return CsvFile(grid, path, Layout(tuple(header), delimiter, start - 1, "gzip" if is_gzipped else "none"))


def _last_line(path: Path, gzipped: File | None) -> list[str]:
    """Return the last line with a word in it, if the file ends in one. A gzipped file must be read to its end."""
    with gzipped.open() if gzipped else path.open("rb") as stream:
        if not gzipped:
            stream.seek(max(0, path.stat().st_size - _TAIL_BYTES))
        tail = b"".join(deque(iter(partial(stream.read, 2**20), b""), maxlen=2))[-_TAIL_BYTES:]
    return [line for line in tail.decode(errors="ignore").splitlines() if re.search(r"\w", line)][-1:]


def _rows(lines: Iterable[str], delimiter: str, file: File, strict: bool = True, start: int = 1) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    reader = csv.reader(islice(lines, start - 1, None), delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = start
    try:
        for cells in reader:
            yield line, cells
            line = start + reader.line_num
    except csv.Error:
        raise DataError(
            f'{file.shown}, line {line}: a value opens with " and does not close with one. '
            'Close it, and write a " inside a value as "".'
        ) from None
