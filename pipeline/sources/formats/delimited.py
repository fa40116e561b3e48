"""CSV and its kin, and workbooks by way of CSV. DuckDB reads regular files in place, and a regular copy of others."""

import csv
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple

from pipeline.config.source import Source
from pipeline.config.values import fold
from pipeline.model.errors import DataError
from pipeline.sources.formats.grid import HEAD_ROWS, MOST_COLUMNS, Grid, Row, find_header, is_total
from pipeline.sources.formats.text import LONGEST_LINE, Text
from pipeline.sources.formats.text_files import TextFiles, TextPart
from pipeline.sources.locations.stored_file import File, Part, folder_columns
from pipeline.sources.session import Decimal, Rows, Session
from pipeline.sql_rendering import Names, render
from pipeline.sql_rendering import name as quoted

_DELIMITERS = ("\t", ";", "|", ",")
"""In this order, because a comma is the likeliest to be part of a value."""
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
        """What the SQL calls each column: its heading, made plain and distinct."""
        names = Names(["abreport_file"])
        return [quoted(names.new(cell)) for cell in self.header]


@dataclass(frozen=True)
class Readable:
    """A grid, and a file from which DuckDB can read it."""

    grid: Grid
    path: Callable[[], Path]
    """A copy is made when it is first asked for."""
    layout: Layout

    @classmethod
    def copied(cls, session: Session, grid: Grid) -> "Readable":
        @cache
        def path() -> Path:
            grid.write(copy := session.copy_path(".csv", grid.file.partitions))
            return copy

        return cls(grid, path, Layout(tuple(grid.header[1])))


class _Survey(NamedTuple):
    """How one file is written."""

    encoding: str
    delimiter: str
    start: int
    header: list[str]
    way: Literal["gzip", "none", "copy"]
    """Its compression as DuckDB is to read it, or that it needs a regular copy."""


def read_delimited(files: TextFiles, source: Source, origin: str, expected: frozenset[str]) -> Rows:
    utf8 = cache(lambda text: text.file.path if text.is_utf8 else text.copy(files.session, ".csv"))
    surveys = files.learn(
        "layout", lambda file: _survey(Text.of(files.local(file), source.encoding), source, expected, utf8)
    )
    readables = {file: _readable(files, file, _Survey(*survey), utf8) for file, survey in surveys.items() if survey}
    if not readables:
        raise DataError(f"{files.files[0].shown} is empty. It needs at least a header.")
    decimal: Decimal = "open"
    if len({readable.grid.delimiter for readable in readables.values()}) == 1:
        first = next(iter(readables))
        decimal = files.learn("decimal", lambda file: _decimal_of(readables[file].grid), [first])[first]

    def from_copies() -> Rows:
        copies = [Readable.copied(files.session, readable.grid) for readable in readables.values()]
        return replace(rows_of(files, origin, copies, regular=True), decimal=decimal)

    rows = rows_of(files, origin, list(readables.values()), regular=False)
    return replace(rows, decimal=decimal, from_copies=from_copies)


def rows_of(files: TextFiles, origin: str, readables: list[Readable], regular: bool) -> Rows:
    """With `regular`, the files are known to have no blank rows."""
    paths = {readable.grid.file: readable.path for readable in readables}
    # A fault that copying finds is told now, and in the order of the files.
    files.learn(f"can be copied, {regular=}", lambda file: bool(paths[file]()), list(paths))
    groups: dict[tuple[Layout, tuple[str, ...]], list[File]] = defaultdict(list)
    for readable in readables:
        groups[readable.layout, readable.grid.file.keys].append(readable.grid.file)
    names: dict[str, str] = {}
    faults: dict[str, str] = {}
    parts = []
    for (layout, keys), group in groups.items():
        columns = _columns(layout, group[0], names, faults)
        columns |= {names.setdefault(fold(key), key): sql for key, sql in folder_columns(keys, columns).items()}
        parts.append(TextPart(layout, group, columns))
    for part in parts:
        faults |= {name: part.files[0].lacks(name) for name in names.values() if name not in part.columns}

    def select(parts: list[Part]) -> str:
        return render("sources/delimited", parts=parts, regular=regular)

    return replace(
        files.rows("text", origin, parts, select, lambda file: paths[file](), copied=regular),
        faults=faults,
        locate=lambda path, value: next(filter(None, (each.grid.locate(path, value) for each in readables)), None),
    )


def _decimal_of(grid: Grid) -> Decimal:
    """The mark that a file's first numbers have, if they agree with each other and with its delimiter."""
    cells = [cell for _, row in islice(grid.rows(), HEAD_ROWS) for cell in row]
    marks = {match[1] for cell in cells if (match := _FRACTION.fullmatch(cell))}
    if marks == {"."} and grid.delimiter != ";":
        return "."
    if marks == {","} and grid.delimiter != ",":
        return ","
    return "likely ." if grid.delimiter == "," and "," not in marks else "open"


def _columns(layout: Layout, file: File, names: dict[str, str], faults: dict[str, str]) -> dict[str, str]:
    """A file's columns, under the `names` that earlier files gave them."""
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


def _survey(text: Text, source: Source, expected: frozenset[str], utf8: Callable[[Text], Path]) -> _Survey | None:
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
    survey = partial(_Survey, text.encoding, delimiter, start, header)
    if any(line.count('"') % 2 for line in lines[:start]):
        # DuckDB would count the lines above the first row in another way.
        return survey("copy")
    if text.is_utf8 and text.gzipped:
        return survey("gzip")
    has_total = any(is_total(cells) for _, cells in _rows(_last_lines(utf8(text)), delimiter, file, strict=False))
    return survey("copy" if has_total else "none")


def _readable(files: TextFiles, file: File, survey: _Survey, utf8: Callable[[Text], Path]) -> Readable:
    encoding, delimiter, start, header, way = survey

    def text() -> Text:
        return Text(files.local(file), encoding)

    grid = Grid(file, lambda: _rows(text().lines(), delimiter, file, start=start), (start, header), delimiter=delimiter)
    if way == "copy":
        return Readable.copied(files.session, grid)
    return Readable(grid, lambda: utf8(text()), Layout(tuple(header), delimiter, start - 1, way))


def _last_lines(path: Path) -> list[str]:
    with path.open("rb") as stream:
        stream.seek(max(0, path.stat().st_size - 4096))
        return [line for line in stream.read().decode(errors="ignore").splitlines() if re.search(r"\w", line)][-1:]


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
