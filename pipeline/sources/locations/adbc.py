"""Reads PostgreSQL and SQLite through their ADBC drivers, streaming the rows once into a Parquet file."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any

from pipeline.config.source import Source
from pipeline.model.errors import DataError
from pipeline.sources.extras import import_extra
from pipeline.sources.locations import days
from pipeline.sources.locations.frames import ROWS_A_BATCH, copy_batches
from pipeline.sources.session import Rows, Session
from pipeline.sources.typing.fields import table_among
from pipeline.sources.typing.mentions import query_of
from pipeline.sources.usage import Usage
from pipeline.sql_rendering import render

_POSTGRES_DAY = "to_char({}, 'YYYY-MM-DD')"
_POSTGRES_CASTS = {"money": "::numeric::text", "numeric": "::text", "character": "::text", "citext": "::text"}
"""Casts by PostgreSQL type. Without them, money would arrive in cents, and char(n) with its padding."""


@dataclass(frozen=True)
class Postgres:
    source: Source
    address: str

    def fetch(self, session: Session, usage: Usage, origin: str) -> Rows:
        with _cursor("adbc_driver_postgresql", "postgres", self.address) as cursor:
            query, fields, kinds, time = self._describe(cursor)
            used = usage.columns(kinds)
            casts = {
                field.name: _POSTGRES_CASTS.get(kinds[field.name], "::text" if _lacks_arrow_type(field) else "")
                for field in fields
                if field.name in used
            }
            casts |= {days.DAY: ""} if usage.days else {}
            fetched = {"casts": casts, "time": usage.since and time, "since": usage.since}
            query = render("sources/postgres", query=days.of_days(query, usage, time, _POSTGRES_DAY), fetched=fetched)
            rows = _copy(session, cursor, query, origin)
        return replace(
            rows,
            untyped=frozenset(column for column in used if kinds[column] in ("numeric", "money")),
            caseless=frozenset(column for column in used if kinds[column] == "citext"),
            unfetched=tuple(column for column in kinds if column not in used),
        )

    def days(self, usage: Usage) -> Any:
        with _cursor("adbc_driver_postgresql", "postgres", self.address) as cursor:
            query, _, kinds, time = self._describe(cursor)
            cursor.execute(days.days_query(query, self.source, kinds, usage, time, _POSTGRES_DAY))
            return cursor.fetchall()

    def _describe(self, cursor: Any) -> tuple[str, list[Any], dict[str, str], str | None]:
        """Return the source's query, its Arrow fields, their PostgreSQL types, and the name of its time column."""
        cursor.execute("set transaction read only")
        query = _query(cursor, self.source, "postgres_tables")
        fields = _fields(cursor, query)
        cursor.execute(render("sources/postgres_types", query=query, columns=[field.name for field in fields]))
        # A type from an extension is named with its schema, where that is not on the search path.
        kinds = {field.name: kind.rpartition(".")[2] for field, kind in zip(fields, cursor.fetchone(), strict=True)}
        times = (column for column, kind in kinds.items() if re.fullmatch(r"date|timestamp[\w ]*", kind))
        return query, fields, kinds, days.time_among(self.source, times)


@dataclass(frozen=True)
class Sqlite:
    """A SQLite column can hold values of any type, so all are taken as text and typed like those of a CSV."""

    source: Source
    path: Path

    def fetch(self, session: Session, usage: Usage, origin: str) -> Rows:
        with self._table() as (cursor, query, columns):
            used = usage.columns(columns)
            query = days.of_days(query, usage, days.time_among(self.source, columns), "date({})", is_typed=False)
            select = render("sources/sqlite", query=query, columns=[*used, *([days.DAY] if usage.days else [])])
            rows = _copy(session, cursor, select, origin)
        # The driver gives the columns of an empty table as integers.
        rows = session.rows("text", render("sources/as_text", rows=rows), origin, rows.setup)
        unfetched = tuple(column for column in columns if column not in used)
        return replace(rows, untyped=frozenset(rows.columns), parsed=True, unfetched=unfetched)

    def days(self, usage: Usage) -> Any:
        with self._table() as (cursor, query, columns):
            time = days.time_among(self.source, columns)
            query = days.days_query(query, self.source, columns, Usage(), time, "date({})")
            cursor.execute(render("sources/sqlite", query=query, columns=["row_day", "all_rows", "latest"]))
            return cursor.fetchall()

    @contextmanager
    def _table(self) -> Iterator[tuple[Any, str, list[str]]]:
        """Yield a read-only cursor, the source's query and its column names."""
        with _cursor("adbc_driver_sqlite", "sqlite", f"{self.path.as_uri()}?mode=ro") as cursor:
            query = _query(cursor, self.source, "sqlite_tables")
            columns = [field.name for field in _fields(cursor, query)]
            cursor.adbc_statement.set_options(**{"adbc.sqlite.query.batch_rows": str(ROWS_A_BATCH)})
            yield cursor, query, columns


@contextmanager
def _cursor(driver: str, extra: str, address: str) -> Iterator[Any]:
    arrow, adbc = (import_extra(module, extra, "this `database`") for module in ("pyarrow", f"{driver}.dbapi"))
    faults = (import_module("adbc_driver_manager").Error, arrow.ArrowException, OSError)
    try:
        connection = adbc.connect(address)
    except faults as error:
        raise DataError(_summary_of(error)) from None
    try:
        with connection, connection.cursor() as cursor:
            yield cursor
    except faults as error:
        raise DataError.quoting("its database refused the query, or broke off", _summary_of(error)) from None


def _query(cursor: Any, source: Source, tables: str) -> str:
    if not source.table:
        return query_of(source)
    cursor.execute(render(f"sources/{tables}"))
    return f"select * from {table_among(cursor.fetchall(), source.table)}"


def _fields(cursor: Any, query: str) -> list[Any]:
    cursor.execute(render("sources/query", named={}, query=query) + " limit 0")
    return list(cursor.fetch_arrow_table().schema)


def _lacks_arrow_type(field: Any) -> bool:
    """Return whether Arrow lacks an exact type for the field, so that the driver would return raw bytes."""
    return hasattr(field.type, "extension_name") or "interval" in str(field.type)


def _copy(session: Session, cursor: Any, query: str, origin: str) -> Rows:
    cursor.execute(query)
    batches = cursor.fetch_record_batch()
    return copy_batches(session, batches.schema, batches, origin)


def _summary_of(error: Exception) -> str:
    message = re.split(r"\n(?:LINE \d+:|Query was)|\s*[Qq]uery was:|\. SQLSTATE", str(error))[0]
    return " ".join(re.sub(r"^[A-Z_]+: (\[\w+\] )?", "", message).split())
