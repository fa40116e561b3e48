"""Reads any database that has a SQLAlchemy dialect. Values are fetched as text, and typed like those of a CSV."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import date
from importlib.util import find_spec
from itertools import chain, islice
from typing import Any
from uuid import UUID

from pipeline.config.source import Source
from pipeline.config.values import fold
from pipeline.model.errors import DataError
from pipeline.sources.extras import import_extra
from pipeline.sources.locations import days
from pipeline.sources.locations.frames import ROWS_A_BATCH, copy_batches
from pipeline.sources.session import Rows, Session
from pipeline.sources.typing.fields import matching, unknown_name
from pipeline.sources.typing.mentions import query_of
from pipeline.sources.usage import Usage
from pipeline.sql_rendering import backquoted, literal, render

_DRIVERS = {
    "mysql": "pymysql",
    "mariadb": "pymysql",
    "bigquery": "sqlalchemy-bigquery",
    "snowflake": "snowflake-sqlalchemy",
    "redshift": "sqlalchemy-redshift",
    "clickhouse": "clickhouse-sqlalchemy",
}
_HAVE_READ_ONLY = ("mysql", "mariadb", "postgresql", "redshift", "oracle")
_STREAMING = {"stream_results": True}
_ROWS_A_FETCH = {"redshift": 1000}
"""A Redshift cluster of one node refuses to fetch more from a cursor at once."""
_LOSSY_DIALECTS = ("mysql", "mariadb", "clickhouse")
"""The dialects whose drivers would drop a time's zone or a map's structure. `_lossless_query` prevents that."""
_MYSQL_TIMESTAMP = 7
"""The code of the type TIMESTAMP in MySQL's protocol."""
# unix_timestamp returns a TIMESTAMP's stored instant, even in the hour that repeats when summer time ends.
_MYSQL_INSTANT = (
    "concat(timestamp '1970-01-01 00:00:00'"
    " + interval cast(nullif(unix_timestamp({}), 0) * 1000000 as signed) microsecond, 'Z')"
)
_CLICKHOUSE_WRAPPERS = re.compile(r"((Nullable|LowCardinality)\()*")


@dataclass(frozen=True)
class SqlAlchemyDatabase:
    source: Source
    address: str
    connect_args: Mapping[str, object] = field(default_factory=dict, repr=False)

    def fetch(self, session: Session, usage: Usage, origin: str) -> Rows:
        arrow = import_extra("pyarrow", "sqlalchemy", "this `database`")
        with self._reading() as (sa, connection, cursors):
            dialect = connection.dialect.name
            select, unfetched = (
                _ReflectedTable(sa, connection, self.source).select(usage) if self.source.table else (None, ())
            )
            if select is None or dialect.startswith(_LOSSY_DIALECTS):
                # SQLAlchemy doubles each % for the driver's parameters, of which this query has none.
                query = query_of(self.source) if select is None else str(select.compile(connection)).replace("%%", "%")
                if dialect.startswith(_LOSSY_DIALECTS):
                    query = _lossless_query(connection, self.source, query)
                else:
                    query = render("sources/warehouse_query", query=query, selected=())
                result = connection.exec_driver_sql(query, execution_options=_STREAMING | {"no_parameters": True})
            else:
                result = connection.execute(select, execution_options=_STREAMING)
            cursors.append(result.cursor)
            fetched = chain.from_iterable(result.partitions(_ROWS_A_FETCH.get(dialect, ROWS_A_BATCH)))
            schema = arrow.schema([(str(column), arrow.string()) for column in result.keys()])  # noqa: SIM118
            batches = (
                arrow.record_batch([list(map(_text, cells)) for cells in zip(*batch, strict=True)], schema=schema)
                for batch in iter(lambda: list(islice(fetched, ROWS_A_BATCH)), [])
            )
            rows = copy_batches(session, schema, batches, origin)
        return replace(rows, untyped=frozenset(rows.columns), parsed=True, unfetched=unfetched)

    def days(self, usage: Usage) -> Any:
        with self._reading() as (sa, connection, _):
            return connection.execute(_ReflectedTable(sa, connection, self.source).days(usage)).all()

    @contextmanager
    def _reading(self) -> Iterator[tuple[Any, Any, list[Any]]]:
        """Yield the sqlalchemy module, a connection, and a list to which the caller adds its streaming cursors."""
        sa = import_extra("sqlalchemy", "sqlalchemy", "this `database`")
        cursors: list[Any] = []
        with connect(sa, self.address, self.connect_args) as connection:
            try:
                if connection.dialect.name in _HAVE_READ_ONLY:
                    connection.exec_driver_sql("set transaction read only")
                yield sa, connection, cursors
            except DataError:
                raise
            except Exception as error:
                # Not every dialect turns its client's errors into SQLAlchemy's.
                if getattr(error, "connection_invalidated", False):
                    for cursor in cursors:
                        with suppress(AttributeError):
                            # Without this, PyMySQL reads on when it is garbage-collected, and prints a traceback.
                            cursor._result.unbuffered_active = False
                    raise DataError("the connection to its database was lost before all rows had come.") from None
                raise DataError.quoting("its database refused the query", _summary_of(error)) from None


def connect(sa: Any, address: str, connect_args: Mapping[str, object]) -> Any:
    if not find_spec("MySQLdb"):
        address = re.sub(r"^(mysql|mariadb)://", r"\1+pymysql://", address)
    try:
        engine = sa.create_engine(address, poolclass=sa.NullPool, connect_args=dict(connect_args))
    except (ImportError, sa.exc.NoSuchModuleError) as error:
        dialect, _, driver = address.partition("://")[0].partition("+")
        package = _DRIVERS.get(dialect) if not isinstance(error, ImportError) else None
        fix = f"Run: pip install {package or driver}" if package or driver else "Install its SQLAlchemy dialect."
        raise DataError(f"the driver for {dialect} is not installed ({error}). {fix}") from None
    except (sa.exc.ArgumentError, ValueError) as error:
        if "connect_args" in str(error):
            raise DataError(f"its driver refuses the address: {_summary_of(error)}") from None
        raise DataError("write its `database` as dialect://user:${PASSWORD}@host:port/name.") from None
    except Exception as error:
        raise DataError(f"its database cannot be reached: {_summary_of(error)}") from None
    try:
        return engine.connect()
    except Exception as error:
        raise DataError(f"its database cannot be reached: {_summary_of(error)}") from None


class _ReflectedTable:
    """Builds the queries for a source's `table`, from the columns and types that its database reports."""

    def __init__(self, sa: Any, connection: Any, source: Source) -> None:
        self._sa, self._dialect, self._source = sa, connection.dialect.name, source
        schema, _, bare = re.sub('["`]', "", str(source.table)).rpartition(".")
        inspector = sa.inspect(connection)
        if not inspector.has_table(bare, schema or None):
            tables = inspector.get_table_names(schema or None)
            with suppress(NotImplementedError):
                tables += inspector.get_view_names(schema or None)
            if not (matches := matching(bare, tables)):
                raise DataError(unknown_name("table", str(source.table), tables))
            bare = matches[0]
        self._kinds = {column["name"]: column["type"] for column in inspector.get_columns(bare, schema or None)}
        self._table = sa.table(bare, *map(sa.column, self._kinds), schema=schema or None)
        time = days.time_among(source, (column for column, kind in self._kinds.items() if _is_time(sa, kind)))
        self._time = self._table.c[time] if time else None

    def select(self, usage: Usage) -> tuple[Any, tuple[str, ...]]:
        """Return the query for the columns and days in use, and the columns that it leaves out."""
        sa, columns = self._sa, usage.columns(self._kinds)
        select = self._since(sa.select(*(self._table.c[column] for column in columns)), days.first_day(usage))
        if usage.days:
            select = select.add_columns(self._day().label(days.DAY))
            if self._time is not None:
                listed = self._day().in_([self._literal(day) for day in usage.days if day])
                select = select.where(sa.or_(listed, self._day().is_(None)) if "" in usage.days else listed)
        return select, tuple(column for column in self._kinds if column not in columns)

    def days(self, usage: Usage) -> Any:
        sa, updated = self._sa, self._table.c[days.updated_among(self._source, self._kinds)]
        select = self._since(sa.select(self._day(), sa.func.count(), sa.func.max(updated)), usage.since)
        return select if self._time is None else select.group_by(self._day())

    def _day(self) -> Any:
        if self._time is None:
            return self._sa.null()
        # SQLite has no type for dates, and ClickHouse refuses to cast a null to one.
        by_function = self._dialect.startswith(("sqlite", "clickhouse"))
        return self._sa.func.date(self._time) if by_function else self._sa.cast(self._time, self._sa.Date)

    def _since(self, select: Any, day: date | None) -> Any:
        if self._time is None or not day:
            return select
        return select.where(self._sa.or_(self._time >= self._literal(day), self._time.is_(None)))

    def _literal(self, day: date | str) -> Any:
        """Write a day as a literal, which every database casts to the type of the column that it is compared with."""
        return self._sa.literal_column(f"{'date ' if self._dialect == 'oracle' else ''}{literal(str(day))}")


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


def _summary_of(error: Exception) -> str:
    """Return the driver's own message, without SQLAlchemy's echo of the query."""
    cause = getattr(error, "orig", None) or error
    return " ".join(" ".join(map(str, cause.args)).split()) or type(cause).__name__


def _lossless_query(connection: Any, source: Source, query: str) -> str:
    """Wrap a query so that the driver loses nothing: instants become UTC text, and maps JSON. No row is fetched."""
    plain = connection.execution_options(no_parameters=True)
    whole = render("sources/warehouse_query", query=query, selected=())
    if connection.dialect.name.startswith("clickhouse"):
        forms = {
            name: _clickhouse_form(kind, source) for name, kind, *_ in plain.exec_driver_sql(f"describe (\n{whole}\n)")
        }
    else:
        with plain.exec_driver_sql(f"{whole}\nlimit 0") as result:
            kinds = {name: kind for name, kind, *_ in result.cursor.description}
        forms = {name: _MYSQL_INSTANT if kind == _MYSQL_TIMESTAMP else "{}" for name, kind in kinds.items()}
    selected = [f"{form.format(f'own_query.{backquoted(name)}')} as {backquoted(name)}" for name, form in forms.items()]
    return render("sources/warehouse_query", query=query, selected=selected)


def _clickhouse_form(kind: str, source: Source) -> str:
    bare = _CLICKHOUSE_WRAPPERS.sub("", kind)
    if bare.startswith("DateTime"):
        # A DateTime is an instant. If its type names no zone and the source has a `timezone`, it stays local.
        return "toString({})" if source.timezone and "'" not in bare else "concat(toString({}, 'UTC'), 'Z')"
    return "toJSONString({})" if bare.startswith(("Map", "Tuple", "Array", "JSON")) else "{}"
