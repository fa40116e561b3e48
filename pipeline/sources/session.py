"""The DuckDB connection as sources use it."""

import re
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from typing import Any

import duckdb

from pipeline.sources.rows import Rows
from pipeline.sql_rendering import name, render


def expression(file: str, **values: Any) -> str:
    """The one expression that sql/sources/`file`.sql selects, on one line."""
    lines = render(f"sources/{file}", **values).partition("\nselect\n")[2].split("\n")
    return " ".join(filter(None, (line.strip(" ") for line in lines)))


def gist(error: Exception) -> str:
    """A database's message, without its kind, its echo of our SQL or its advice on its own options."""
    message = re.split(r"\n\s*(?:LINE \d+:|Possible (?:fix|solution)|Candidate )", str(error))[0]
    return " ".join(re.sub(r"^[\w ]+ Error: ", "", message).split())


class Session:
    def __init__(self, connection: duckdb.DuckDBPyConnection, copies: Path) -> None:
        self.connection = connection
        self._copies = copies
        self._numbers = count(1)

    def fetch(self, file: str, **values: Any) -> list[tuple[Any, ...]]:
        return self.connection.execute(render(f"sources/{file}", **values)).fetchall()

    def create(self, kind: str, stem: str, query: str) -> tuple[str, str]:
        """Make a view or table under a new name that no CTE has. Gives that name, quoted, and the statement."""
        relation = name(f"{stem} #{next(self._numbers)}")
        statement = f"create temp {kind} {relation} as\n{query.strip()}"
        self.connection.execute(statement)
        return relation, statement

    def rows(self, stem: str, query: str, origin: str, after: Iterable[str] = ()) -> Rows:
        """A query's rows as a view. `after` are the statements that it depends on."""
        relation, statement = self.create("view", stem, query)
        return Rows(relation, self.columns(relation), (*dict.fromkeys(after), statement), origin)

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
