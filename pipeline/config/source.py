"""[sources.NAME]: where rows come from."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, Self

from pydantic import Field, PrivateAttr, field_validator, model_validator

from pipeline.config.values import Duration, Name, Section, Text, Zone

Format = Literal["parquet", "csv", "json", "xlsx", "delta", "iceberg"]

_DATABASE_ADDRESS = re.compile(
    r"^jdbc:|^(\w+\+\w+|postgres\w*|mysql|mariadb|mssql|oracle|snowflake|bigquery|redshift|clickhouse|sqlite|duckdb)://"
    r"|^iceberg://|(^|[\s;])(password|pwd)\s*=|^[\w.-]{2,}:[^/\\].*@",
    re.IGNORECASE,
)


def is_url(path: str) -> bool:
    return bool(re.match(r"\w[\w+.-]+://|\$\{\w+\}", path))


@dataclass(frozen=True, eq=False, repr=False)
class Frame:
    """Wraps a data frame so that sources can be compared, since `==` on data frames gives no single boolean."""

    rows: Any


class Source(Section):
    path: Text | None = None
    """A file, folder or glob, relative to the config or at an s3://, gs://, az:// or https:// address."""
    database: Text | None = None
    """A DuckDB or SQLite file, a SQLAlchemy URL or iceberg://CATALOG. ${NAME} comes from the environment."""
    table: Text | None = None
    """A table of the database, or without one of Spark's catalog."""
    sql: Text | None = None
    """A query, of the database if there is one, else of other sources."""
    connect_args: dict[str, str | bool | int | float] = Field(default_factory=dict)
    """Further arguments for the driver of a SQLAlchemy URL. ${NAME} comes from the environment."""
    frame: bool = False
    """Its rows are a data frame that is given to `pipeline.run`."""
    unit: Text | None = None
    """The column that holds the unit's id."""
    time: Text | None = None
    """The column that says when the row happened."""
    timezone: Zone | None = None
    """The zone of times that name none. Default: the project's, and UTC for numbers that count from 1970."""
    time_format: str | None = None
    """How times are written, where the text is ambiguous, such as "%m/%d/%Y"."""
    key: Text | None = None
    """Rows that repeat this column's value count once."""
    updated: Text | None = None
    """A column that grows when a row changes. Of rows with one `key`, the highest counts, and a database's `table` is
    fetched only for the days that changed."""
    settles: Duration | None = None
    """How long after they happen its rows are complete. Its metrics are counted through that much earlier."""
    units: Text | None = None
    """The column that says how many units a row stands for."""
    unit_name: Text | None = None
    """What readers call its units, such as "visitors". Default: from the name of the `unit` column, else "users"."""
    format: Format | None = None
    """What its files are. Default: what their bytes show. "csv" is any delimited text, and "xlsx" any workbook."""
    sheet: Name | None = None
    """The sheet of a workbook, where more than one holds data."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where numbers such as 1,234 leave it open."""
    delimiter: Literal[",", ";", "\t", "|"] | None = None
    """What stands between the cells of a text file. Default: what its first rows show."""
    encoding: str | None = None
    """A text file's encoding, such as "cp1250". Default: UTF-8, UTF-16 or Windows Western, as its bytes show."""

    _held: Frame | None = PrivateAttr(None)
    _sample: frozenset[str] = PrivateAttr(frozenset())

    @property
    def held(self) -> Frame | None:
        """The data frame that replaces its `path`, `database` or `sql`, if a caller passed one."""
        return self._held

    def holding(self, frame: Any) -> Self:
        source = self.model_copy()
        source._held = Frame(frame)
        return source

    @property
    def sample(self) -> frozenset[str]:
        """The display names of the only files of its `path` that are read. It is empty if all are read."""
        return self._sample

    def sampled(self, files: Iterable[str]) -> Self:
        source = self.model_copy()
        source._sample = frozenset(files)
        return source

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        try:
            "".encode(encoding or "utf-8")
        except LookupError:
            raise ValueError('write an encoding such as "utf-8", "utf-16" or "cp1252"') from None
        return encoding

    @field_validator("time_format")
    @classmethod
    def _strptime_codes(cls, time_format: str | None) -> str | None:
        if time_format is not None and "%" not in time_format:
            raise ValueError('write it in strptime codes, such as "%m/%d/%Y" or "%d.%m.%Y %H:%M"')
        return time_format

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        # Refused here, and not as a wrong value of `path`, whose message would repeat it.
        if self.path and _DATABASE_ADDRESS.search(self.path):
            raise ValueError("its `path` is a database's address; write it as `database`, with a `table` or `sql`")
        if self.frame and (self.path or self.database or self.table or self.sql):
            raise ValueError("a source with `frame` has no `path`, `database`, `table` or `sql`")
        if self.path and (others := [key for key in ("database", "table", "sql") if getattr(self, key)]):
            raise ValueError(
                f"`path` and `{others[0]}` cannot stand together; to query a file, name its source in another's `sql`"
            )
        if self.table and self.sql and not self.database:
            raise ValueError("`table` and `sql` cannot stand together")
        if self.database and bool(self.table) == bool(self.sql):
            raise ValueError("a `database` needs either `table` or `sql`")
        if not (self.path or self.database or self.table or self.sql or self.frame):
            raise ValueError("say where its rows are, with `path`, `database` or `sql`")
        if self.connect_args and not self.database:
            raise ValueError("`connect_args` is only for a source with a `database`")
        if self.updated and not (self.key or (self.database and self.table)):
            raise ValueError("`updated` chooses among rows with one `key`; add `key`, the column of the row's own id")
        for key in ("format", "sheet", "delimiter", "encoding"):
            if getattr(self, key) and not self.path:
                raise ValueError(f"`{key}` is only for a source with a `path`")
        return self
