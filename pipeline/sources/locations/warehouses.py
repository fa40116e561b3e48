"""Any database that has a SQLAlchemy dialect. Its values are fetched as text, and typed like those of a CSV."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec
from typing import Any
from uuid import UUID

from pipeline.config.source import Source
from pipeline.config.values import fold
from pipeline.model.errors import DataError
from pipeline.sources.extras import library
from pipeline.sources.locations.adbc import ROWS_A_BATCH, copy_batches
from pipeline.sources.locations.queries import query_of
from pipeline.sources.session import Rows, Session
from pipeline.sources.typing.fields import matching, unknown
from pipeline.sources.usage import Usage
from pipeline.sql_rendering import render

_DRIVERS = {
    "mysql": "pymysql",
    "mariadb": "pymysql",
    "bigquery": "sqlalchemy-bigquery",
    "snowflake": "snowflake-sqlalchemy",
    "redshift": "sqlalchemy-redshift",
    "clickhouse": "clickhouse-sqlalchemy",
}
_HAVE_READ_ONLY = ("mysql", "mariadb", "postgresql", "redshift", "oracle")


def read_warehouse(session: Session, source: Source, address: str, usage: Usage, origin: str) -> Rows:
    sa, arrow = (library(module, "sqlalchemy", "this `database`") for module in ("sqlalchemy", "pyarrow"))
    cursor: Any = None
    with _connect(sa, address) as connection:
        try:
            if connection.dialect.name in _HAVE_READ_ONLY:
                connection.exec_driver_sql("set transaction read only")
            if source.table:
                select, unfetched = _select(sa, connection, source.table, usage)
                result = connection.execution_options(stream_results=True).execute(select)
            else:
                query, unfetched = render("sources/warehouse_query", query=query_of(source)), ()
                result = connection.execution_options(stream_results=True, no_parameters=True).exec_driver_sql(query)
            cursor = result.cursor
            schema = arrow.schema([(str(column), arrow.string()) for column in result.keys()])  # noqa: SIM118
            batches = (
                arrow.record_batch([list(map(_text, cells)) for cells in zip(*batch, strict=True)], schema=schema)
                for batch in result.partitions(ROWS_A_BATCH)
            )
            rows = copy_batches(session, schema, batches, origin)
        except DataError:
            raise
        except Exception as error:
            # Not every dialect turns its client's errors into SQLAlchemy's.
            if getattr(error, "connection_invalidated", False):
                with suppress(AttributeError):
                    # Else PyMySQL tries to read on when it is collected, and prints a traceback.
                    cursor._result.unbuffered_active = False
                raise DataError("the connection to its database was lost before all rows had come.") from None
            raise DataError.quoting("its database refused the query", _gist(error)) from None
    return replace(rows, untyped=frozenset(rows.columns), parsed=True, unfetched=unfetched)


def _connect(sa: Any, address: str) -> Any:
    if not find_spec("MySQLdb"):
        address = re.sub(r"^(mysql|mariadb)://", r"\1+pymysql://", address)
    try:
        engine = sa.create_engine(address, poolclass=sa.NullPool)
    except (ImportError, sa.exc.NoSuchModuleError) as error:
        dialect, _, driver = address.partition("://")[0].partition("+")
        package = _DRIVERS.get(dialect) if not isinstance(error, ImportError) else None
        fix = f"Run: pip install {package or driver}" if package or driver else "Install its SQLAlchemy dialect."
        raise DataError(f"the driver for {dialect} is not installed ({error}). {fix}") from None
    except (sa.exc.ArgumentError, ValueError):
        raise DataError("write its `database` as dialect://user:${PASSWORD}@host:port/name.") from None
    except Exception as error:
        raise DataError(f"its database cannot be reached: {_gist(error)}") from None
    try:
        return engine.connect()
    except Exception as error:
        raise DataError(f"its database cannot be reached: {_gist(error)}") from None


def _select(sa: Any, connection: Any, wanted: str, usage: Usage) -> tuple[Any, tuple[str, ...]]:
    """The query for the columns and days in use, and the columns that it leaves out."""
    schema, _, bare = re.sub('["`]', "", wanted).rpartition(".")
    inspector = sa.inspect(connection)
    if not inspector.has_table(bare, schema or None):
        tables = inspector.get_table_names(schema or None)
        with suppress(NotImplementedError):
            tables += inspector.get_view_names(schema or None)
        if not (matches := matching(bare, tables)):
            raise DataError(unknown("table", wanted, tables))
        bare = matches[0]
    kinds = {column["name"]: column["type"] for column in inspector.get_columns(bare, schema or None)}
    table = sa.table(bare, *map(sa.column, kinds), schema=schema or None)
    columns = usage.columns(kinds)
    select = sa.select(*(table.c[column] for column in columns))
    if time := usage.time_among(column for column, kind in kinds.items() if _is_time(sa, kind)):
        # As a literal, every database reads a date as the column's own type.
        since = sa.literal_column(f"{'date ' if connection.dialect.name == 'oracle' else ''}'{usage.since}'")
        select = select.where(sa.or_(table.c[time] >= since, table.c[time].is_(None)))
    return select, tuple(column for column in kinds if column not in columns)


def _is_time(sa: Any, kind: Any) -> bool:
    return isinstance(kind, sa.Date | sa.DateTime) or fold(type(kind).__name__).startswith(("timestamp", "datetime"))


def _text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bytes | memoryview):
        data = bytes(value)
        if data.isascii() and data.decode().isprintable():
            return data.decode()
        return str(UUID(bytes=data)) if len(data) == 16 else data.hex()
    return json.dumps(value, default=str) if isinstance(value, dict | list) else str(value)


def _gist(error: Exception) -> str:
    """The driver's own words, without SQLAlchemy's echo of the query."""
    cause = getattr(error, "orig", None) or error
    return " ".join(" ".join(map(str, cause.args)).split()) or type(cause).__name__
