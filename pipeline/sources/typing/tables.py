"""One source's rows as a `Table`: find the columns that are asked for, type them, and shape the result."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date

import duckdb

from pipeline.config.source import Source
from pipeline.model.errors import DataError
from pipeline.model.table import Needs, Table
from pipeline.sources.session import Rows, Session, explained
from pipeline.sources.typing import column_types as types
from pipeline.sources.typing import fields
from pipeline.sources.typing.bare_dates import Midnights
from pipeline.sources.typing.column_types import Column
from pipeline.sources.typing.converting import Converter, Reading, needs_reading
from pipeline.sources.typing.fields import Field, UnknownColumn
from pipeline.sources.typing.mentions import BadSyntax, Mention, Use, spliced
from pipeline.sql_rendering import expression, name, render

Named = tuple[tuple[str, ...], Use]
"""A column's path as the config spells it, and its use."""


@dataclass(frozen=True)
class Request:
    source: Source
    needs: Needs
    mentions: Mapping[tuple[str, Use], list[Mention]]
    """The columns in each of the user's expressions."""

    @classmethod
    def of(cls, source: Source, needs: Needs, columns_in: Callable[[str, Use], list[Mention]]) -> "Request":
        value: Use = "count" if source.units else "number"
        expressions: list[tuple[str, Use]] = [(sql, value) for sql in sorted(needs.numbers)]
        expressions += [(sql, "flag") for sql in sorted(needs.conditions)]
        expressions += [(sql, "any") for sql in sorted(needs.values)]
        return cls(source, needs, {(sql, use): columns_in(sql, use) for sql, use in expressions})

    def columns(self) -> dict[Named, str]:
        """Every column that is needed, and what in the config asks for it."""
        source = self.source
        keys: list[tuple[str | None, Use, str]] = [
            (source.unit, "id", "`unit`"),
            (source.time, "time", "`time`"),
            (source.key, "id", "`key`"),
            (source.units, "count", "`units`"),
        ]
        keys += [(column, "id", "a link") for column in sorted(self.needs.ids)]
        keys += [(column, "label", "a variant or segment") for column in sorted(self.needs.labels)]
        columns = {(_path(column), use): asker for column, use, asker in keys if column}
        for (sql, _), mentions in self.mentions.items():
            for mention in mentions:
                columns.setdefault((mention.path, mention.use), f"`{sql}`")
        return columns


@dataclass(frozen=True)
class Relation:
    """A typed relation of any engine."""

    name: str
    types: Mapping[str, str]
    setup: tuple[str, ...]
    origin: str
    columns: Mapping[Named, Column]
    """For each of `Request.columns`."""
    zone: str
    """The project's."""
    type_of: Callable[[str, str], str]
    """The type of an expression over it, given that and the user's own spelling of it for a message."""


def shape(request: Request, relation: Relation) -> Table:
    source, needs = request.source, request.needs

    def column(name: str, use: Use) -> tuple[Column, str]:
        return relation.columns[_path(name), use], f"{relation.origin}: column {name!r}"

    def computed(sql: str, use: Use) -> tuple[Column, str]:
        changes = []
        for mention in request.mentions[sql, use]:
            named = types.composed(relation.columns[mention.path, mention.use], sql)
            if use == "any" and fields.matching(source.time or "", [".".join(mention.path)]):
                named = types.on_clock(named, source.timezone or relation.zone, relation.zone)
            changes.append((mention.start, mention.end, types.as_mentioned(named, mention)))
        typed = expression(spliced(sql, changes))
        return Column(typed, relation.type_of(typed, sql)), f"{relation.origin}: `{sql}`"

    return Table(
        relation=relation.name,
        columns=relation.types,
        setup=relation.setup,
        origin=relation.origin,
        unit=types.as_id(*column(source.unit, "id")) if source.unit else None,
        time=types.as_time(*column(source.time, "time")) if source.time else None,
        key=types.as_id(*column(source.key, "id")) if source.key else None,
        units=types.as_count(*column(source.units, "count")) if source.units else None,
        ids={name: types.as_id(*column(name, "id")) for name in needs.ids},
        labels={name: types.as_label(*column(name, "label")) for name in needs.labels},
        conditions={sql: types.as_condition(*computed(sql, use)) for sql, use in request.mentions if use == "flag"},
        numbers={
            sql: types.as_number(*computed(sql, use)) for sql, use in request.mentions if use in ("number", "count")
        },
        values={sql: types.as_value(*computed(sql, use)) for sql, use in request.mentions if use == "any"},
    )


def _path(column: str) -> tuple[str, ...]:
    return tuple(column.split("."))


@dataclass(frozen=True)
class Extent:
    """Which columns a table has beside those that are needed."""

    every_column: bool = False
    reads_times: bool = False
    """Typed text that holds times is read as times."""
    leaves: bool = False
    """Each nested field is a column."""
    fields: tuple[str, ...] = ()
    """These nested fields are columns, where they exist."""
    first_rows: int | None = None
    """It has only this many rows, and the columns and types that those show."""


_QUOTE_NAMES = 'A name that has spaces or is a keyword needs double quotes, as in "group".'


def table_of(
    session: Session,
    source: Source,
    needs: Needs,
    extent: Extent,
    converter: Converter,
    *,
    since: date | None,
    verify: bool,
) -> Table:
    rows = converter.rows
    request = Request.of(source, needs, lambda sql, use: _mentions(rows, sql, use))
    named = {column: _reading(session, rows, source, column, asker) for column, asker in request.columns().items()}
    readings = list(dict.fromkeys(named.values()))
    if extent.every_column:
        roles = dict(reversed(readings))
        every = [(field, roles.get(field, "any")) for field in _every_field(session, rows, extent)]
        readings = list(dict.fromkeys(every + readings))
    to_read = [
        (field, use)
        for field, use in readings
        if needs_reading(field, use) or (extent.reads_times and use == "any" and field.type == "VARCHAR")
    ]
    earlier = None if extent.every_column else converter.earlier(readings)
    typed = earlier or converter.convert(readings, to_read, renamed=extent.every_column, verify=verify)

    def type_of(sql: str, written: str) -> str:
        try:
            return session.columns(render("sources/type_of", rows=typed, text=sql))["found"]
        except duckdb.Error as error:
            raise explained(error).within(f"{rows.origin}: `{written}` cannot be worked out") from None

    columns = {column: typed.columns[reading] for column, reading in named.items()}
    types = rows.columns if typed.relation == rows.relation else session.columns(typed.relation)
    table = shape(request, Relation(typed.relation, types, typed.setup, rows.origin, columns, converter.zone, type_of))
    for (sql, _), mentions in request.mentions.items() if rows.parsed else ():
        for mention in mentions:
            reading = named[mention.path, mention.use]
            if mention.equals and mention.use == "text":
                compared = {"relation": table.relation, "column": typed.columns[reading].sql, "texts": mention.equals}
                for (value,) in session.fetch("other_case", compared=compared):
                    raise _other_case(rows, reading[0], sql, value)
    if not (table.time and source.time) or extent.first_rows:
        return table
    reading = named[_path(source.time), "time"]
    zones = (source.timezone or converter.zone, converter.zone)
    midnights = Midnights(session, rows, reading[0], typed.columns[reading], zones, since)
    return replace(table, time=midnights.settle(table, table.time))


def _other_case(rows: Rows, field: Field, sql: str, value: str) -> DataError:
    return DataError.hiding(
        f"{rows.place(field.path, value)}: column {field.name!r} has {value!r}, which `{sql}` misses only by its "
        f"letter case. Compare lower({field.name}) to count such rows, or {field.name}::text to keep them apart.",
        repr(value),
    )


def _mentions(rows: Rows, sql: str, use: Use) -> list[Mention]:
    if fields.matching(sql, rows.columns):
        # A column's name alone needs no quotes, whatever is in it.
        return [Mention((sql,), 0, len(sql), use)]
    from pipeline.sources.typing.syntax import columns_in

    try:
        return columns_in(sql, use)
    except BadSyntax as error:
        # It may be the name of a column that the rows do not show yet.
        raise UnknownColumn(f"{rows.origin}: `{sql}` is not valid SQL: {error}. {_QUOTE_NAMES}") from None


def _reading(session: Session, rows: Rows, source: Source, column: Named, asker: str) -> Reading:
    path, use = column
    try:
        field = fields.find(session, rows, path)
    except UnknownColumn as error:
        raise error.within(f"{rows.origin}, for {asker}") from None
    is_time = use in ("any", "measure") and source.time and fields.matching(source.time, [field.name])
    return field, "time" if is_time else use


def _every_field(session: Session, rows: Rows, extent: Extent) -> Iterator[Field]:
    for column, kind in rows.columns.items():
        field = Field((column,), name(column), kind, column in rows.untyped)
        yield field
        if extent.leaves:
            yield from fields.leaves(session, rows, field)
    for path in extent.fields:
        with suppress(UnknownColumn):
            yield fields.find(session, rows, _path(path))
