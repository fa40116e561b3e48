"""Holds `Session`, the DuckDB connection as sources use it; `Rows`, a source before typing; and error wording."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, Literal

import duckdb

from pipeline.model.errors import DataError, TooLargeError
from pipeline.sql_rendering import name, render, slug

_OUR_COLUMN = re.compile(r"column '([^']*)'")
_OWN_SQL_ERROR = re.compile(r", which (is not a|cannot be added)|^A value no longer fits")

UNREADABLE = (duckdb.InvalidInputException, duckdb.ConversionException)
"""The errors that DuckDB raises for text that it cannot parse, or a value that does not fit its column's format."""

PART = "abreport_part"
"""The name of the column that holds each row's index in `Rows.parts`."""

Locate = Callable[[tuple[str, ...], str], str | None]
"""Takes a column's path and a value, and returns the file and line where that value first occurs."""


DecimalMark = Literal[".", ",", "likely .", "open"]
"""The decimal mark that a file suggests. `likely .` reads 1.234 as a fraction but leaves 1,234 undecided."""


@dataclass(frozen=True)
class Rows:
    relation: str
    """The quoted name of the view that holds a source's rows, before any column is typed."""
    columns: Mapping[str, str]
    """The DuckDB type of each column."""
    setup: tuple[str, ...]
    """The SQL statements that recreate the view, for printed scripts."""
    origin: str
    untyped: frozenset[str] = frozenset()
    """Columns that are text only because their file has no types."""
    parsed: bool = False
    """Whether each scan would parse text again, in which case the typed columns are stored in a table."""
    decimal: DecimalMark = "likely ."
    faults: Mapping[str, str] = field(default_factory=dict)
    """An error message for each unusable column. It is raised only if the config uses that column."""
    mixed: Mapping[str, str] = field(default_factory=dict)
    """An error message for each column or nested field, by lower-case name, whose files disagree on its type."""
    caseless: frozenset[str] = frozenset()
    """The columns that their database compares without regard to letter case."""
    zones: tuple[str, ...] = ()
    """The time zones that the times were in before they were stored as UTC, where known."""
    unfetched: tuple[str, ...] = ()
    """The columns of the source's table that were not fetched, because the config does not use them."""
    parts: Mapping[str, str] = field(default_factory=dict)
    """A digest of the layout of each file or day that was read. If it is not empty, the view has the column PART."""
    each_file: Callable[[], Iterator[tuple[str, "Rows"]]] = lambda: iter(())
    """Yields the name and the rows of each file, so that an error can name the file at fault."""
    locate: Locate = lambda path, value: None
    from_copies: Callable[[], "Rows"] | None = None
    """The fallback if DuckDB cannot parse the files. It reads cleaned copies, or raises an error naming the line."""
    with_every_key: Callable[[], "Rows"] | None = None
    """Set if the columns come from the first JSON objects only. It reads the rows with the keys of all objects."""

    def place(self, path: tuple[str, ...], value: str) -> str:
        """Return the file and line at which a value occurs, or else the source's origin."""
        return self.locate(path, value) or self.origin


def inline_sql(file: str, **values: Any) -> str:
    """Render sql/sources/`file`.sql, and return the one expression that it selects, on one line."""
    lines = render(f"sources/{file}", **values).partition("\nselect\n")[2].split("\n")
    return " ".join(filter(None, (line.strip(" ") for line in lines)))


def summary_of(error: Exception) -> str:
    """Return DuckDB's message without its error class, its echo of our SQL or its advice on DuckDB's options."""
    message = re.split(r"\n\s*(?:LINE \d+:|Possible (?:fix|solution)|Candidate )", str(error))[0]
    return " ".join(re.sub(r"^[\w ]+ Error: ", "", message).split())


def without_values(message: str) -> str:
    """Remove data from an error message: quoted values, and the number in an error that by_type.sql raises."""
    return re.sub(r"(?<!\w)'.*'|(?<=has )\S+(?=, which)", "…", _OUR_COLUMN.sub(r'column "\1"', message))


def as_data_error(error: duckdb.Error) -> DataError:
    """Convert DuckDB's error to a DataError. An error about a row may quote it, so its public text is generic."""
    said = summary_of(error)
    if isinstance(error, duckdb.OutOfMemoryException):
        return TooLargeError(f"The work does not fit in engine.memory and the free disk space: {said}")
    if isinstance(error, duckdb.IOException):
        return DataError(said)
    if isinstance(error, duckdb.BinderException | duckdb.CatalogException) or _OWN_SQL_ERROR.search(said):
        return DataError(said, public=without_values(said))
    return DataError(said, public="A row or a file cannot be read; the log of the run says which.")


def digest(*things: object) -> str:
    return hashlib.sha256(repr(things).encode()).hexdigest()[:32]


def create_statement(kind: str, relation: str, query: str) -> str:
    return f"create temp {kind} {relation} as\n{query.strip()}"


class Session:
    def __init__(self, connection: duckdb.DuckDBPyConnection, copies: Path) -> None:
        self.connection = connection
        self._copies = copies
        self._numbers = count(1)
        self._named: Counter[str] = Counter()
        self._tables: dict[str, str] = {}
        self._answers: dict[str, list[tuple[Any, ...]]] = {}

    def fetch(self, file: str, **values: Any) -> list[tuple[Any, ...]]:
        return self.connection.execute(render(f"sources/{file}", **values)).fetchall()

    def fetch_cached(self, file: str, **values: Any) -> list[tuple[Any, ...]]:
        """Like `fetch`, but run each distinct query only once. This is for repeated queries that scan a source."""
        if (query := render(f"sources/{file}", **values)) not in self._answers:
            self._answers[query] = self.fetch(file, **values)
        return self._answers[query]

    def cached_table(self, query: str) -> str:
        """Store a query's rows in a table, once for each distinct query, and return the table's name."""
        if query not in self._tables:
            self._tables[query], _ = self.create("table", "(remembered)", query)
        return self._tables[query]

    def create(self, kind: str, stem: str, query: str) -> tuple[str, str]:
        """Create a temporary view or table under a new name. Return the quoted name and the statement."""
        relation = name(self._unique(stem))
        statement = create_statement(kind, relation, query)
        try:
            self.connection.execute(statement)
        except duckdb.Error:
            # The name is released, so that names in printed scripts do not depend on how many attempts failed.
            self._named[stem.lower()] -= 1
            raise
        return relation, statement

    def drop(self, relation: str) -> None:
        self.connection.execute(f"drop table {relation}")

    def _unique(self, stem: str) -> str:
        """Number a stem from its second use on. Stems have parentheses, so they cannot clash with a CTE's name."""
        self._named[stem.lower()] += 1
        return stem if (number := self._named[stem.lower()]) == 1 else f"{stem} #{number}"

    def rows(self, stem: str, query: str, origin: str, after: Iterable[str] = ()) -> Rows:
        """Create a view of a query. `after` lists the setup statements that the query depends on."""
        relation, statement = self.create("view", f"{slug(Path(origin).name)} ({stem})", query)
        columns = {column: kind for column, kind in self.columns(relation).items() if column != PART}
        return Rows(relation, columns, (*dict.fromkeys(after), statement), origin)

    def columns(self, query: str) -> dict[str, str]:
        """Return the column names and types of a query or relation, without reading a row."""
        return {row[0]: row[1] for row in self.connection.execute(f"describe {query}").fetchall()}

    def count(self, relation: str) -> int:
        return int(self.connection.execute(f"select count(*) from {relation}").fetchall()[0][0])

    def copy_path(self, suffix: str, folders: tuple[str, ...] = ()) -> Path:
        """Return a new path in the scratch folder, for a copy of data that DuckDB cannot read in place."""
        folder = self._copies.joinpath(*folders)
        folder.mkdir(parents=True, exist_ok=True)
        return folder / f"copy_{next(self._numbers)}{suffix}"
