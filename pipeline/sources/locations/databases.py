"""Tables and queries of a database, which is only ever read."""

import re
from pathlib import Path

import duckdb

from pipeline.config.source import Source
from pipeline.config.values import fold
from pipeline.model.errors import DataError
from pipeline.sources.locations.adbc import stream_postgres, stream_sqlite
from pipeline.sources.locations.addresses import Address
from pipeline.sources.locations.queries import query_of, table_among
from pipeline.sources.locations.warehouses import read_warehouse
from pipeline.sources.session import Rows, Session
from pipeline.sources.typing.mentions import spliced
from pipeline.sources.usage import Usage
from pipeline.sql_rendering import literal, name, render


def read_database(session: Session, source: Source, folder: Path, usage: Usage, origin: str) -> Rows:
    address = Address.of(str(source.database), "database")
    try:
        return _read(session, source, address.text, folder, usage, origin)
    except DataError as error:
        raise address.hidden(error).within(origin) from None


def _read(session: Session, source: Source, address: str, folder: Path, usage: Usage, origin: str) -> Rows:
    # A source's own `sql` is fetched whole, so that it need not be sent again for another column.
    usage = usage if source.table else Usage()
    if re.match(r"postgres(ql)?://", address):
        return stream_postgres(session, source, address, usage, origin)
    # SQLAlchemy would make the file if it were missing, and look for it from the current folder.
    address = re.sub(r"^(sqlite|duckdb)(\+\w+)?:///(?=[^?]+$)", "", address)
    if re.match(r"[\w+]+://", address):
        return read_warehouse(session, source, address, usage, origin)
    if "://" in address or re.search(r"\b(host|server|password|pwd)\s*=|:.*@", address, re.IGNORECASE):
        raise DataError("its `database` must be a DuckDB file, a SQLite file or a URL such as postgresql://host/name.")
    path = (folder / Path(address).expanduser()).resolve()
    if not path.is_file():
        raise DataError.hiding(f"there is no database file {address} (from {folder}).", str(folder))
    with path.open("rb") as stream:
        start = stream.read(16)
    if start == b"SQLite format 3\0":
        return stream_sqlite(session, source, path, usage, origin)
    if start[8:12] != b"DUCK":
        raise DataError(f"{address} is neither a DuckDB nor a SQLite database. For other files, use `path`.")
    catalog, attach = _attach(session, path, address)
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
    return session.rows("table", query, origin, after=[attach])


def _attach(session: Session, path: Path, shown: str) -> tuple[str, str]:
    """The name under which the file is attached, and the statement that does so."""
    attached = dict(session.fetch("databases"))
    catalog = next(
        (catalog_name for catalog_name, file in attached.items() if file and Path(file).resolve() == path), None
    )
    if not catalog:
        # Its views may name it as it was named when they were made, which is by its file.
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
