"""Picks the reader for a source's `database`, and holds the one for DuckDB files. Databases are only ever read."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

import duckdb

from pipeline.config.source import Source
from pipeline.config.values import fold
from pipeline.model.errors import DataError
from pipeline.sources.locations import days
from pipeline.sources.locations.adbc import Postgres, Sqlite
from pipeline.sources.locations.addresses import Address
from pipeline.sources.locations.days import time_among
from pipeline.sources.locations.lakes import IcebergCatalog
from pipeline.sources.locations.sqlalchemy_databases import SqlAlchemyDatabase
from pipeline.sources.session import Rows, Session
from pipeline.sources.typing.fields import table_among
from pipeline.sources.typing.mentions import query_of, spliced
from pipeline.sources.usage import Usage
from pipeline.sql_rendering import literal, name, render


def read_database(session: Session, source: Source, folder: Path, usage: Usage, origin: str) -> Rows:
    # A source's own `sql` is fetched whole, so that it need not be sent again for another column.
    usage = usage if source.table else Usage()
    with _opened(session, source, folder, origin) as database:
        rows = database.fetch(session, usage, origin)
    return days.numbered(session, rows, usage.days) if usage.days else rows


def list_days(session: Session, source: Source, folder: Path, usage: Usage, origin: str) -> dict[str, str]:
    """Return a version string for each day in use of a table with `updated`. It changes when the day's rows do."""
    with _opened(session, source, folder, origin) as database:
        return days.versions(database.days(usage))


class Database(Protocol):
    """A source's table or query in one kind of database."""

    def fetch(self, session: Session, usage: Usage, origin: str) -> Rows: ...

    def days(self, usage: Usage) -> Iterable[Iterable[Any]]:
        """Return each day with its number of rows and its highest `updated`."""


@contextmanager
def _opened(session: Session, source: Source, folder: Path, origin: str) -> Iterator[Database]:
    address, arguments = Address.of(str(source.database), "database"), dict(source.connect_args)
    try:
        for key, written in source.connect_args.items():
            if isinstance(written, str):
                filled = Address.of(written, f"connect_args.{key}")
                arguments[key] = filled.text
                address.secrets.update(Address.of(f"{key}={written}", key).secrets | filled.secrets)
        database = _database(session, source, address.text, folder)
        if arguments and not isinstance(database, SqlAlchemyDatabase):
            raise DataError("`connect_args` is only for a SQLAlchemy driver. Put the settings in its `database`.")
        yield replace(database, connect_args=arguments) if isinstance(database, SqlAlchemyDatabase) else database
    except DataError as error:
        raise address.hidden(error).within(origin) from None


def _database(session: Session, source: Source, address: str, folder: Path) -> Database:
    if re.match(r"postgres(ql)?://", address):
        return Postgres(source, address)
    if address.startswith("iceberg://"):
        if not source.table:
            raise DataError("an Iceberg catalog runs no `sql`. Name a `table`, and query that source in another's.")
        return IcebergCatalog(address.removeprefix("iceberg://").strip("/"), source.table)
    # SQLAlchemy would make the file if it were missing, and look for it from the current folder.
    address = re.sub(r"^(sqlite|duckdb)(\+\w+)?:///(?=[^?]+$)", "", address)
    if re.match(r"[\w+]+://", address):
        return SqlAlchemyDatabase(source, address)
    if "://" in address or re.search(r"\b(host|server|password|pwd)\s*=|:.*@", address, re.IGNORECASE):
        raise DataError("its `database` must be a DuckDB file, a SQLite file or a URL such as postgresql://host/name.")
    path = (folder / Path(address).expanduser()).resolve()
    if not path.is_file():
        raise DataError.hiding(f"there is no database file {address} (from {folder}).", str(folder))
    with path.open("rb") as stream:
        start = stream.read(16)
    if start == b"SQLite format 3\0":
        return Sqlite(source, path)
    if start[8:12] != b"DUCK":
        raise DataError(f"{address} is neither a DuckDB nor a SQLite database. For other files, use `path`.")
    return _DuckFile(session, source, *_attach(session, path, address))


class _DuckFile:
    _DAY = "cast(cast({} as date) as varchar)"

    def __init__(self, session: Session, source: Source, catalog: str, attach: str) -> None:
        self._session, self._source, self._attach = session, source, attach
        self._query = _query(session, source, catalog)

    def fetch(self, session: Session, usage: Usage, origin: str) -> Rows:
        query = days.of_days(self._query, usage, self._time(), self._DAY) if usage.days else self._query
        return session.rows("table", query, origin, after=[self._attach])

    def days(self, usage: Usage) -> list[tuple[Any, ...]]:
        columns = self._session.columns(self._query)
        query = days.days_query(self._query, self._source, columns, usage, self._time(), self._DAY)
        return self._session.connection.execute(f"select cast(columns(*) as varchar) from ({query})").fetchall()

    def _time(self) -> str | None:
        kinds = self._session.columns(self._query)
        return time_among(self._source, (column for column, kind in kinds.items() if re.match("DATE|TIMESTAMP", kind)))


def _query(session: Session, source: Source, catalog: str) -> str:
    if source.table:
        tables = session.fetch("tables", catalog=catalog)
        query = f"select * from {name(catalog)}.{table_among(tables, source.table)}"
    else:
        from pipeline.sources.typing.syntax import tables_in

        query = query_of(source)
        partly_named = [table for table in tables_in(query) if len(table.path) < 3]
        own = [table for table in partly_named if len(table.path) == 1 or fold(table.path[0]) != fold(catalog)]
        query = spliced(query, [(table.start, table.start, name(catalog) + ".") for table in own])
        query = render("sources/query", named={}, query=query)
    return query


def _attach(session: Session, path: Path, shown: str) -> tuple[str, str]:
    """Attach a DuckDB file read-only. Return its catalog name and the `attach` statement."""
    attached = dict(session.fetch("databases"))
    catalog = next(
        (catalog_name for catalog_name, file in attached.items() if file and Path(file).resolve() == path), None
    )
    if not catalog:
        # The file's views may refer to it by its default catalog name, which is the stem of the file name.
        catalog = path.name.partition(".")[0] or "database"
        while fold(catalog) in {*map(fold, attached), "main"}:
            catalog += "_"
    statement = f"attach if not exists {literal(path)} as {name(catalog)} (read_only)"
    try:
        session.connection.execute(statement)
    except (duckdb.IOException, duckdb.BinderException, duckdb.ConnectionException) as error:
        if not re.search("lock|being used|already", str(error).replace(str(path), "")):
            raise
        raise DataError(
            f"{shown} is locked by a program that has it open for writing. Close that program, or read a copy."
        ) from None
    return catalog, statement
