"""PostgreSQL and SQLite, streamed once through their ADBC drivers into a Parquet file."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from pipeline.config.source import Source
from pipeline.model.errors import DataError
from pipeline.sources.queries import query_of, table_among
from pipeline.sources.session import Rows, Session
from pipeline.sources.stored_file import Part, for_reader
from pipeline.sql_rendering import render

_ROWS_A_BATCH = 65_536


def stream_postgres(session: Session, source: Source, address: str, origin: str) -> Rows:
    with _cursor("adbc_driver_postgresql", "postgres", address) as cursor:
        cursor.execute("set transaction read only")
        query = _query(cursor, source, "postgres_tables")
        fields = _fields(cursor, query)
        # Arrow has no exact type for these, and hands over their bytes or their text.
        kinds = {field.name: getattr(field.type, "type_name", None) for field in fields if _is_foreign(field)}
        columns = {field.name: field.name in kinds for field in fields}
        rows = _copy(session, cursor, render("sources/postgres", query=query, columns=columns), origin)
    return replace(rows, untyped=frozenset(column for column, kind in kinds.items() if kind == "numeric"))


def stream_sqlite(session: Session, source: Source, path: Path, origin: str) -> Rows:
    """A SQLite column can hold values of any type, so all are taken as text and typed like those of a CSV."""
    with _cursor("adbc_driver_sqlite", "sqlite", f"{path.as_uri()}?mode=ro") as cursor:
        query = _query(cursor, source, "sqlite_tables")
        columns = [field.name for field in _fields(cursor, query)]
        cursor.adbc_statement.set_options(**{"adbc.sqlite.query.batch_rows": str(_ROWS_A_BATCH)})
        rows = _copy(session, cursor, render("sources/sqlite", query=query, columns=columns), origin)
    # The driver gives the columns of an empty table as integers.
    rows = session.rows("text", render("sources/as_text", rows=rows), origin, rows.setup)
    return replace(rows, untyped=frozenset(rows.columns), parsed=True)


@contextmanager
def _cursor(driver: str, extra: str, address: str) -> Iterator[Any]:
    try:
        arrow, adbc = import_module("pyarrow"), import_module(f"{driver}.dbapi")
    except ImportError:
        raise DataError(f'its driver is not installed. Run: pip install "abreport[{extra}]"') from None
    try:
        with adbc.connect(address) as connection, connection.cursor() as cursor:
            yield cursor
    except (import_module("adbc_driver_manager").Error, arrow.ArrowException, OSError) as error:
        raise DataError(_gist(error)) from None


def _query(cursor: Any, source: Source, tables: str) -> str:
    if not source.table:
        return query_of(source)
    cursor.execute(render(f"sources/{tables}"))
    return f"select * from {table_among(cursor.fetchall(), source.table)}"


def _fields(cursor: Any, query: str) -> list[Any]:
    cursor.execute(render("sources/query", named={}, query=query) + " limit 0")
    return list(cursor.fetch_arrow_table().schema)


def _is_foreign(field: Any) -> bool:
    return hasattr(field.type, "extension_name") or "interval" in str(field.type)


def _copy(session: Session, cursor: Any, query: str, origin: str) -> Rows:
    path = session.copy_path(".parquet")
    cursor.execute(query)
    batches = cursor.fetch_record_batch()
    with import_module("pyarrow.parquet").ParquetWriter(path, batches.schema) as writer:
        for batch in batches:
            writer.write_batch(batch)
    return session.rows(
        "copy", render("sources/parquet", parquet_parts=[Part(None, [for_reader(path)], {})], folders={}), origin
    )


def _gist(error: Exception) -> str:
    message = re.split(r"\n(?:LINE \d+:|Query was)|\s*[Qq]uery was:|\. SQLSTATE", str(error))[0]
    return " ".join(re.sub(r"^[A-Z_]+: (\[\w+\] )?", "", message).split())
