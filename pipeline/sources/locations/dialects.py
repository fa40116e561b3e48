"""Columns that a database's driver would hand over with a loss, and the SQL by which the database spells them out."""

import re
from typing import Any

from pipeline.config.source import Source
from pipeline.sql_rendering import render

_MYSQL_TIMESTAMP = 7
"""The code of the type TIMESTAMP in MySQL's protocol."""
# unix_timestamp returns a TIMESTAMP's stored instant, even in the hour that repeats when summer time ends.
_MYSQL_INSTANT = (
    "concat(timestamp '1970-01-01 00:00:00'"
    " + interval cast(nullif(unix_timestamp({}), 0) * 1000000 as signed) microsecond, 'Z')"
)
_CLICKHOUSE_WRAPPERS = re.compile(r"((Nullable|LowCardinality)\()*")


def needs_spelling_out(dialect: str) -> bool:
    return dialect.startswith(("mysql", "mariadb", "clickhouse"))


def spelled_out(connection: Any, source: Source, query: str) -> str:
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
    quoted = {name: "`" + name.replace("`", "``") + "`" for name in forms}
    selected = [f"{form.format(f'own_query.{quoted[name]}')} as {quoted[name]}" for name, form in forms.items()]
    return render("sources/warehouse_query", query=query, selected=selected)


def _clickhouse_form(kind: str, source: Source) -> str:
    bare = _CLICKHOUSE_WRAPPERS.sub("", kind)
    if bare.startswith("DateTime"):
        # A DateTime is an instant. If its type names no zone and the source has a `timezone`, it stays local.
        return "toString({})" if source.timezone and "'" not in bare else "concat(toString({}, 'UTC'), 'Z')"
    return "toJSONString({})" if bare.startswith(("Map", "Tuple", "Array", "JSON")) else "{}"
