"""The DuckDB connection as sources use it, and a source's rows in it before any column is typed."""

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
_OUR_FAULT = re.compile(r", which (is not a|cannot be added)|^A value no longer fits")

UNREADABLE = (duckdb.InvalidInputException, duckdb.ConversionException)
"""What DuckDB raises for text that it cannot parse, or a value that belies its column's format."""

PART = "abreport_part"
"""The column that says which of `Rows.parts` a row came from."""

Locate = Callable[[tuple[str, ...], str], str | None]
"""From a column's path and one of its values to the file and line where that value first stands."""


Decimal = Literal[".", ",", "likely .", "open"]
"""What a file as a whole says of its decimal mark. `likely .` makes 1.234 a fraction, but leaves 1,234 open."""


@dataclass(frozen=True)
class Rows:
    relation: str
    """The quoted name of a view."""
    columns: Mapping[str, str]
    """Its columns and their types."""
    setup: tuple[str, ...]
    origin: str
    untyped: frozenset[str] = frozenset()
    """Columns that are text only because their file has no types."""
    parsed: bool = False
    """Each scan would parse text again, so the typed columns are worth keeping."""
    decimal: Decimal = "likely ."
    faults: Mapping[str, str] = field(default_factory=dict)
    """Why a column cannot be used, which matters only once it is."""
    mixed: Mapping[str, str] = field(default_factory=dict)
    """The same for a column or nested field, by its name in lower case, whose files disagree on its type."""
    caseless: frozenset[str] = frozenset()
    """Columns in which their database takes no heed of letter case."""
    zones: tuple[str, ...] = ()
    """The zones that its times were in before they were stored as UTC, as far as that is known."""
    unfetched: tuple[str, ...] = ()
    """Further columns of its table, which were left where they are."""
    parts: Mapping[str, str] = field(default_factory=dict)
    """The files or days that the rows came from, each with a digest of its layout. Where there are any, the relation
    also has the column PART, which counts them from 0."""
    each_file: Callable[[], Iterator[tuple[str, "Rows"]]] = lambda: iter(())
    """The name and the rows of each of its files, to find where a fault lies."""
    locate: Locate = lambda path, value: None
    from_copies: Callable[[], "Rows"] | None = None
    """What to try when DuckDB cannot read them: gives the same rows from a regular copy, or says what is wrong."""
    with_every_key: Callable[[], "Rows"] | None = None
    """Where its columns are the keys that its files' first objects have: gives the rows with those of all objects."""

    def place(self, path: tuple[str, ...], value: str) -> str:
        """Where a value stands, as exactly as can be told."""
        return self.locate(path, value) or self.origin


def expression(file: str, **values: Any) -> str:
    """The one expression that sql/sources/`file`.sql selects, on one line."""
    lines = render(f"sources/{file}", **values).partition("\nselect\n")[2].split("\n")
    return " ".join(filter(None, (line.strip(" ") for line in lines)))


def gist(error: Exception) -> str:
    """A database's message, without its kind, its echo of our SQL or its advice on its own options."""
    message = re.split(r"\n\s*(?:LINE \d+:|Possible (?:fix|solution)|Candidate )", str(error))[0]
    return " ".join(re.sub(r"^[\w ]+ Error: ", "", message).split())


def without_values(message: str) -> str:
    """A database's message without what it quotes, and without the number in one of by_type.sql's own."""
    return re.sub(r"(?<!\w)'.*'|(?<=has )\S+(?=, which)", "…", _OUR_COLUMN.sub(r'column "\1"', message))


def explained(error: duckdb.Error) -> DataError:
    """DuckDB's message. One that arose on a row may quote that row in any form, so it is not public."""
    said = gist(error)
    if isinstance(error, duckdb.OutOfMemoryException):
        return TooLargeError(f"The work does not fit in engine.memory and the free disk space: {said}")
    if isinstance(error, duckdb.IOException):
        return DataError(said)
    if isinstance(error, duckdb.BinderException | duckdb.CatalogException) or _OUR_FAULT.search(said):
        return DataError(said, public=without_values(said))
    return DataError(said, public="A row or a file cannot be read; the log of the run says which.")


def digest(*things: object) -> str:
    return hashlib.sha256(repr(things).encode()).hexdigest()[:32]


def creation(kind: str, relation: str, query: str) -> str:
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

    def recall(self, file: str, **values: Any) -> list[tuple[Any, ...]]:
        """The same as `fetch`, for a question that is asked again and again and costs a scan."""
        if (query := render(f"sources/{file}", **values)) not in self._answers:
            self._answers[query] = self.fetch(file, **values)
        return self._answers[query]

    def remember(self, query: str) -> str:
        """The name of a table of a query's rows, which is made the first time that it is asked for."""
        if query not in self._tables:
            self._tables[query], _ = self.create("table", "(remembered)", query)
        return self._tables[query]

    def create(self, kind: str, stem: str, query: str) -> tuple[str, str]:
        """Make a view or table under a new name. Gives that name, quoted, and the statement."""
        relation = name(self._unique(stem))
        statement = creation(kind, relation, query)
        try:
            self.connection.execute(statement)
        except duckdb.Error:
            # The name is free again, so that it does not show how many tries were needed.
            self._named[stem.lower()] -= 1
            raise
        return relation, statement

    def drop(self, relation: str) -> None:
        """Drop what was created as a table."""
        self.connection.execute(f"drop table {relation}")

    def _unique(self, stem: str) -> str:
        """Names differ from every CTE's by their brackets, and from each other by a number where they must."""
        self._named[stem.lower()] += 1
        return stem if (number := self._named[stem.lower()]) == 1 else f"{stem} #{number}"

    def rows(self, stem: str, query: str, origin: str, after: Iterable[str] = ()) -> Rows:
        """A query's rows as a view. `after` are the statements that it depends on."""
        relation, statement = self.create("view", f"{slug(Path(origin).name)} ({stem})", query)
        columns = {column: kind for column, kind in self.columns(relation).items() if column != PART}
        return Rows(relation, columns, (*dict.fromkeys(after), statement), origin)

    def columns(self, query: str) -> dict[str, str]:
        """The names and types that a query or relation gives. No row is read."""
        return {row[0]: row[1] for row in self.connection.execute(f"describe {query}").fetchall()}

    def count(self, relation: str) -> int:
        return int(self.connection.execute(f"select count(*) from {relation}").fetchall()[0][0])

    def copy_path(self, suffix: str, folders: tuple[str, ...] = ()) -> Path:
        """A new file name, for a copy of what DuckDB cannot read where it is."""
        folder = self._copies.joinpath(*folders)
        folder.mkdir(parents=True, exist_ok=True)
        return folder / f"copy_{next(self._numbers)}{suffix}"
