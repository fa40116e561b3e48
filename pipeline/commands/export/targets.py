"""Writes the exported tables to DuckDB, Parquet or a SQLAlchemy database. The old rows stay until the new are ready."""

import os
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection

from pipeline.commands.export.tables import TABLES
from pipeline.model.errors import ConfigError, DataError
from pipeline.sources.extras import import_extra
from pipeline.sources.locations.addresses import Address
from pipeline.sources.locations.sqlalchemy_databases import connect
from pipeline.sql_rendering import literal

_ROWS_A_BATCH = 2_000


def writer(target: str) -> Callable[[DuckDBPyConnection], None]:
    """Return the function that copies the two tables from a DuckDB connection to this target."""
    if "://" in target or target.startswith("${"):
        return partial(_to_database, Address.of(target, "target"))
    path = Path(target).expanduser()
    if path.suffix.lower() in (".duckdb", ".ddb", ".db"):
        return partial(_to_file, _to_duckdb, path)
    if path.is_dir() or not (path.suffix or path.exists()):
        return partial(_to_file, _to_parquet, path)
    raise ConfigError(
        f"{target}: give a .duckdb file, a folder for the two Parquet files, or an address such as "
        "postgresql://user:${PASSWORD}@host/name."
    )


def _refuse_foreign(table: str, columns: Collection[str]) -> None:
    """Raise DataError if an existing table lacks abreport's columns, so that a user's own is not overwritten."""
    if columns and not {"night", "experiment", "as_of", "verdict"} <= {column.lower() for column in columns}:
        raise DataError(f"it has a table {table} that abreport did not write. Rename that, or choose another target.")


def _to_file(write: Callable[[Path, DuckDBPyConnection], None], path: Path, connection: DuckDBPyConnection) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write(path, connection)
    except (duckdb.Error, DataError) as error:
        raise DataError(f"Nothing was exported to {path}: {error}") from None


def _to_duckdb(path: Path, connection: DuckDBPyConnection) -> None:
    connection.execute(f"attach {literal(str(path.absolute()))} as target (type duckdb)")
    connection.begin()
    for table in TABLES:
        listed = (
            "select column_name from duckdb_columns() where (database_name, schema_name, lower(table_name)) = (?, ?, ?)"
        )
        _refuse_foreign(table, [name for (name,) in connection.execute(listed, ["target", "main", table]).fetchall()])
        connection.execute(f"create or replace table target.main.{table} as from {table}")
    connection.commit()


def _to_parquet(folder: Path, connection: DuckDBPyConnection) -> None:
    folder.mkdir(exist_ok=True)
    files = {table: (folder / f".{table}.new", folder / f"{table}.parquet") for table in TABLES}
    for table, (temporary, file) in files.items():
        _refuse_foreign(table, connection.read_parquet(str(file)).columns if file.exists() else ())
        connection.execute(f"copy {table} to {literal(str(temporary.absolute()))} (format parquet, use_tmp_file false)")
        with temporary.open("r+b") as written:
            os.fsync(written.fileno())
    for temporary, file in files.values():
        temporary.replace(file)


def _to_database(address: Address, connection: DuckDBPyConnection) -> None:
    """Rows are replaced in one transaction and the tables stay, so views and grants on them last."""
    sa = import_extra("sqlalchemy", "sqlalchemy", "An export to a database")
    types = {"varchar": sa.Text, "bigint": sa.BigInteger, "double": sa.Double, "boolean": sa.Boolean, "date": sa.Date}
    tables = [
        sa.Table(name, sa.MetaData(), *(sa.Column(column, types[kind]) for column, kind in columns.items()))
        for name, columns in TABLES.items()
    ]
    try:
        with connect(sa, address.text, {}) as database:
            inspector = sa.inspect(database)
            held = {
                table: [column["name"].lower() for column in inspector.get_columns(table.name)]
                for table in tables
                if inspector.has_table(table.name)
            }
            for table, columns in held.items():
                _refuse_foreign(table.name, columns)
            # MySQL commits at each change of a table's definition, so all of those come before any row is deleted.
            for table in tables:
                table.create(database, checkfirst=True)
                for column in (each for each in table.columns if table in held and each.name not in held[table]):
                    definition = sa.schema.CreateColumn(column).compile(database)
                    database.exec_driver_sql(f"alter table {table.name} add {definition}")
            for table in tables:
                database.execute(table.delete())
                connection.execute(f"from {table.name}")
                while rows := connection.fetchmany(_ROWS_A_BATCH):
                    database.execute(table.insert(), [dict(zip(TABLES[table.name], row, strict=True)) for row in rows])
            database.commit()
    except (DataError, sa.exc.SQLAlchemyError) as error:
        cause = str(getattr(error, "orig", None) or error).strip()
        raise address.hidden(DataError(f"Nothing was exported to {address.shown}: {cause}")) from None
