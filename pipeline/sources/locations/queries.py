"""A source's `sql` or `table`, whatever database it is for."""

import re

from pipeline.config.source import Source
from pipeline.config.values import fold
from pipeline.model.errors import DataError
from pipeline.sources.typing.fields import unknown
from pipeline.sql_rendering import name


def query_of(source: Source) -> str:
    """Return a source's `sql` without its closing semicolon, so that it can be a subquery."""
    return re.sub(r";\s*(--[^\n]*\s*)*$", "", str(source.sql))


def table_among(tables: list[tuple[str, ...]], wanted: str) -> str:
    """Return the quoted name of the wanted table. `tables` lists (schema, table), with the preferred schema first."""
    bare = wanted.replace('"', "")
    matches = [(schema, table) for schema, table in tables if fold(bare) in (fold(table), fold(f"{schema}.{table}"))]
    if not matches:
        raise DataError(unknown("table", wanted, [table for _, table in tables]))
    schema, table = next((match for match in matches if match[0] == matches[0][0] and match[1] == bare), matches[0])
    return f"{name(schema)}.{name(table)}"
