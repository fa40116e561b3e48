"""Columns that a database's driver would hand over with a loss, and the SQL by which the database spells them out."""

import re
from typing import Any

from pipeline.config.source import Source
from pipeline.sql_rendering import render

_MYSQL_TIMESTAMP = 7
"""The type's code in MySQL's protocol."""
# For a TIMESTAMP column, unix_timestamp gives the stored instant, even in the hour that the session's zone has twice.
_MYSQL_INSTANT = (
    "concat(timestamp '1970-01-01 00:00:00'"
    " + interval cast(nullif(unix_timestamp({}), 0) * 1000000 as signed) microsecond, 'Z')"
)
_CLICKHOUSE_WRAPPERS = re.compile(r"((Nullable|LowCardinality)\()*")


def needs_spelling_out(dialect: str) -> bool:
    return dialect.startswith(("mysql", "mariadb", "clickhouse"))


def spelled_out(connection: Any, source: Source, query: str) -> str:
    """The query with its instants as text in UTC, and its maps as JSON. To learn their types fetches no row."""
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
    quoted = {name: "`" + name.replace("`", "``") + "`" for name in forms}
    selected = [f"{form.format(f'own_query.{quoted[name]}')} as {quoted[name]}" for name, form in forms.items()]
    return render("sources/warehouse_query", query=query, selected=selected)


def _clickhouse_form(kind: str, source: Source) -> str:
    bare = _CLICKHOUSE_WRAPPERS.sub("", kind)
    if bare.startswith("DateTime"):
        # A DateTime is an instant. One whose type names no zone is left on the server's clock for a `timezone`.
        return "toString({})" if source.timezone and "'" not in bare else "concat(toString({}, 'UTC'), 'Z')"
    return "toJSONString({})" if bare.startswith(("Map", "Tuple", "Array", "JSON")) else "{}"
