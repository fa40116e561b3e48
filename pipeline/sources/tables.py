"""One source's rows as a `Table`: find the columns that are asked for, type them, and shape the result."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import duckdb

from pipeline.config.source import Source
from pipeline.model.errors import DataError
from pipeline.model.table import Needs, Table, Time
from pipeline.sources import fields
from pipeline.sources.converting import Converter, Reading, needs_reading
from pipeline.sources.fields import Field, UnknownColumn
from pipeline.sources.rows import Rows
from pipeline.sources.session import Session, gist
from pipeline.sources.shaping import Named, Relation, Request, shape
from pipeline.sources.syntax import BadSyntax, Mention, Use, columns_in
from pipeline.sql_rendering import name, render

Extent = Literal["needed", "all", "nested"]
"""Which columns a table has: `nested` is all, with their nested fields, and with typed text that holds times read."""
_ENOUGH_MIDNIGHTS = 10
_QUOTE_NAMES = 'A name that has spaces or is a keyword needs double quotes, as in "group".'


def table_of(session: Session, source: Source, needs: Needs, extent: Extent, converter: Converter) -> Table:
    rows = converter.rows
    request = Request.of(source, needs, lambda sql, use: _mentions(session, rows, sql, use))
    named = {column: _reading(session, rows, source, column, asker) for column, asker in request.columns().items()}
    readings = list(dict.fromkeys(named.values()))
    if extent != "needed":
        roles = dict(reversed(readings))
        every = [(field, roles.get(field, "any")) for field in _every_field(session, rows, extent)]
        readings = list(dict.fromkeys(every + readings))
    to_read = [
        (field, use)
        for field, use in readings
        if needs_reading(field, use) or (extent == "nested" and use == "any" and field.type == "VARCHAR")
    ]
    earlier = converter.earlier(readings) if extent == "needed" else None
    typed = earlier or converter.convert(readings, to_read, renamed=extent != "needed")

    def type_of(sql: str, written: str) -> str:
        try:
            return session.columns(render("sources/type_of", rows=typed, text=sql))["found"]
        except duckdb.Error as error:
            raise DataError(f"{rows.origin}: `{written}` cannot be worked out: {gist(error)}") from None

    columns = {column: typed.columns[reading] for column, reading in named.items()}
    types = rows.columns if typed.relation == rows.relation else session.columns(typed.relation)
    table = shape(request, Relation(typed.relation, types, typed.setup, rows.origin, columns, type_of))
    for (sql, _), mentions in request.mentions.items() if rows.parsed else ():
        for mention in mentions:
            reading = named[mention.path, mention.use]
            if mention.equals and mention.use == "text":
                compared = {"relation": table.relation, "column": typed.columns[reading].sql, "texts": mention.equals}
                for (value,) in session.fetch("other_case", compared=compared):
                    raise _other_case(rows, reading[0], sql, value)
    return replace(table, time=_dates_if_midnight(session, table))


def _other_case(rows: Rows, field: Field, sql: str, value: str) -> DataError:
    return DataError(
        f"{rows.place(field.path, value)}: column {field.name!r} has {value!r}, which `{sql}` misses only by its "
        f"letter case. Compare lower({field.name}) to count such rows, or {field.name}::text to keep them apart."
    )


def _dates_if_midnight(session: Session, table: Table) -> Time | None:
    """Many programs save a date as its midnight. Taken for times, those would come before a day's entries."""
    if not table.time or table.time.kind != "local" or session.fetch("first_clock_time", table=table):
        return table.time
    is_dates = session.count(table.relation) >= _ENOUGH_MIDNIGHTS
    return Time(f"cast({table.time.sql} as date)", "date") if is_dates else table.time


def _mentions(session: Session, rows: Rows, sql: str, use: Use) -> list[Mention]:
    if fields.matching(sql, rows.columns):
        # A column's name alone needs no quotes, whatever is in it.
        return [Mention((sql,), 0, len(sql.encode()), use)]
    try:
        return columns_in(session, sql, use)
    except BadSyntax as error:
        raise DataError(f"{rows.origin}: `{sql}` is not valid SQL: {error}. {_QUOTE_NAMES}") from None


def _reading(session: Session, rows: Rows, source: Source, column: Named, asker: str) -> Reading:
    path, use = column
    try:
        field = fields.find(session, rows, path)
    except UnknownColumn as error:
        raise DataError(f"{rows.origin}, for {asker}: {error}") from None
    is_time = use in ("any", "measure") and source.time and fields.matching(source.time, [field.name])
    return field, "time" if is_time else use


def _every_field(session: Session, rows: Rows, extent: Extent) -> Iterator[Field]:
    for column, kind in rows.columns.items():
        field = Field((column,), name(column), kind, column in rows.untyped)
        yield field
        if extent == "nested":
            yield from fields.leaves(session, rows, field)
