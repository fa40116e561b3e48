"""Find the columns that a config names in a source's rows, and type each for its use."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Self

from pipeline.config.currencies import currency_column
from pipeline.config.source import Source
from pipeline.model.errors import DataError
from pipeline.model.table import Needs
from pipeline.sources.session import Decimal, Rows, Session
from pipeline.sources.typing import fields
from pipeline.sources.typing.column_types import Column
from pipeline.sources.typing.converting import Converter, Inferred, Reading, needs_reading
from pipeline.sources.typing.fields import Field, UnknownColumn
from pipeline.sources.typing.inference import Misfit
from pipeline.sources.typing.mentions import BadSyntax, Mention, Use
from pipeline.sources.typing.value_formats import ValueFormat
from pipeline.sources.usage import Usage
from pipeline.sql_rendering import name

Named = tuple[tuple[str, ...], Use]
"""A column's path as the config spells it, and its use."""

_MIDNIGHT_WITH_OFFSET = re.compile(r"[T ]00:00(:00([.,]0+)?)?\s*(UTC|GMT)?[-+]")


@dataclass(frozen=True)
class ColumnFault:
    """Why a column cannot be used. It costs only the metrics and segments that name the column."""

    message: str
    public: str
    is_unknown: bool
    is_misfit: bool

    @classmethod
    def of(cls, error: DataError) -> Self:
        return cls(str(error), error.public, isinstance(error, UnknownColumn), isinstance(error, Misfit))

    def error(self, origin: str, asker: str) -> DataError:
        if self.is_unknown:
            return UnknownColumn(self.message, public=self.public).within(f"{origin}, for {asker}")
        return (Misfit if self.is_misfit else DataError)(self.message, public=self.public)


@dataclass(frozen=True)
class TypedColumn:
    named: Named
    reading: Reading | None = None
    value_format: ValueFormat | None = None
    column: Column | None = None
    fault: ColumnFault | None = None
    """It has either a column or a fault."""


@dataclass(frozen=True)
class Schema:
    """All that typing found out about a source. The stage keeps it beside the rows."""

    names: tuple[str, ...]
    """All of the source's columns, in use or not."""
    columns: tuple[TypedColumn, ...]
    parsed: bool
    decimal: Decimal
    zones: tuple[str, ...]
    caseless: frozenset[str]
    mixed: Mapping[str, str] = field(default_factory=dict)
    """These five are as in `Rows`."""

    def reads_like(self, other: "Schema") -> bool:
        """Whether rows that were typed by either can stand in one table."""
        own, others = (
            [(each.named, each.column, each.column and (each.reading, each.value_format)) for each in schema.columns]
            for schema in (self, other)
        )
        return own == others

    def settled_formats(self) -> dict[Reading, Inferred]:
        """The formats and faults that no further rows can overturn, as long as those rows fit."""
        settled: dict[Reading, Inferred] = {}
        for each in self.columns:
            if each.reading and each.fault and each.fault.is_misfit:
                settled[each.reading] = each.fault.error("", "")
            elif each.reading and each.value_format and not each.value_format.is_provisional:
                settled[each.reading] = each.value_format
        return settled


@dataclass(frozen=True)
class TypedRows:
    relation: str
    setup: tuple[str, ...]
    schema: Schema


@dataclass(frozen=True)
class Selection:
    """Which columns are typed."""

    needs: Needs = field(default_factory=Needs)
    for_stage: bool = False
    """The relation has no other columns, and a fault in one of the `needs` is recorded and not raised."""
    others: Usage | None = None
    """Which further columns are typed by their values alone."""
    reads_times: bool = False
    """Typed text that holds times is read as times."""
    leaves: bool = False
    """Each nested field is a column."""
    fields: tuple[str, ...] = ()
    """These nested fields are columns, where they exist."""
    first_rows: int | None = None
    """The relation has only this many rows, and the columns and types that those show."""


def own_columns(source: Source) -> dict[Named, str]:
    """The columns that a source's own keys name, each with the key that asks for it."""
    keys: list[tuple[str | None, Use, str]] = [
        (source.unit, "id", "`unit`"),
        (source.time, "time", "`time`"),
        (source.key, "id", "`key`"),
        (source.key and source.updated, "measure", "`updated`"),
        (source.units, "count", "`units`"),
    ]
    return {(path_of(column), use): asker for column, use, asker in keys if column}


def expressions(source: Source, needs: Needs) -> list[tuple[str, Use]]:
    """The user's expressions, each with the use of its value."""
    uses: list[tuple[frozenset[str], Use]] = [
        (needs.numbers, "count" if source.units else "number"),
        (needs.conditions, "flag"),
        (needs.values, "any"),
    ]
    return [(sql, use) for texts, use in uses for sql in sorted(texts)]


def columns_named(source: Source, needs: Needs, names: tuple[str, ...]) -> dict[Named, str]:
    """Every column that is needed of a source with these `names`, and what in the config asks for it."""
    columns = own_columns(source)
    columns |= {(path_of(column), "id"): "a link" for column in sorted(needs.ids)}
    columns |= {(path_of(column), "label"): "a variant or segment" for column in sorted(needs.labels)}
    for sql, use in expressions(source, needs):
        try:
            mentions = mentions_in(sql, use, names)
        except BadSyntax:
            # It may be the name of a column that the rows do not show yet.
            mentions = [Mention((sql,), 0, len(sql), use)]
        for mention in mentions:
            columns.setdefault((mention.path, mention.use), f"`{sql}`")
    for sql in sorted(needs.amounts):
        columns |= dict.fromkeys(currencies_of(sql, names), f"`{sql}`")
    return columns


def currencies_of(amount: str, names: tuple[str, ...]) -> Iterator[Named]:
    """Where an amount's currency would be named: in a column of the source, or beside a nested amount."""
    with suppress(BadSyntax):
        for mention in mentions_in(amount, "number", names):
            written = ".".join(mention.path)
            if column := currency_column(written, names):
                yield (column,), "currency"
            if len(mention.path) > 1 and not fields.matching(written, names):
                yield (*mention.path[:-1], "currency"), "currency"


@lru_cache(maxsize=8192)
def mentions_in(sql: str, use: Use, names: tuple[str, ...]) -> list[Mention]:
    if fields.matching(sql, names):
        # A column's name alone needs no quotes, whatever is in it.
        return [Mention((sql,), 0, len(sql), use)]
    from pipeline.sources.typing.syntax import columns_in

    return columns_in(sql, use)


def path_of(column: str) -> tuple[str, ...]:
    return tuple(column.split("."))


def type_rows(session: Session, source: Source, selection: Selection, converter: Converter, verify: bool) -> TypedRows:
    """A fault in one of the source's own columns is raised, and any other is recorded."""
    rows, own = converter.rows, own_columns(source)
    readings: dict[Named, Reading] = {}
    faults: dict[Named, DataError] = {}
    for named, asker in columns_named(source, selection.needs, tuple(rows.columns)).items():
        try:
            readings[named] = _reading(session, rows, source, named)
        except DataError as error:
            # JSON may have the key further on, which the caller then looks for.
            if named in own or (isinstance(error, UnknownColumn) and rows.with_every_key):
                raise ColumnFault.of(error).error(rows.origin, asker) from None
            faults[named] = error
    if selection.others:
        roles = dict(reversed(readings.values()))
        every = ((each, roles.get(each, "any")) for each in _other_fields(session, rows, selection))
        readings = {(each.path, use): (each, use) for each, use in every} | readings

    to_read = [
        (each, use)
        for each, use in dict.fromkeys(readings.values())
        if needs_reading(each, use) or (selection.reads_times and use == "any" and each.type == "VARCHAR")
    ]
    unreadable = converter.infer(to_read, verify=verify)
    faults |= {named: unreadable[reading] for named, reading in readings.items() if reading in unreadable}
    for named in (named for named in own if named in faults):
        raise faults[named]
    wanted = [reading for reading in dict.fromkeys(readings.values()) if reading not in unreadable]
    renamed = selection.for_stage or bool(selection.others)
    typed = (not renamed and converter.earlier(wanted)) or converter.convert(wanted, to_read, renamed=renamed)

    def typed_column(named: Named) -> TypedColumn:
        if named in faults:
            return TypedColumn(named, readings.get(named), fault=ColumnFault.of(faults[named]))
        value_format = converter.inferred.get(reading := readings[named])
        assert not isinstance(value_format, DataError)
        return TypedColumn(named, reading, value_format, typed.columns[reading])

    zones = rows.zones + (
        _written_offsets(session, rows, readings[path_of(source.time), "time"]) if source.time else ()
    )
    columns = tuple(map(typed_column, sorted(readings | faults)))
    schema = Schema(tuple(rows.columns), columns, rows.parsed, rows.decimal, zones, rows.caseless, rows.mixed)
    return TypedRows(typed.relation, typed.setup, schema)


def _reading(session: Session, rows: Rows, source: Source, named: Named) -> Reading:
    path, use = named
    if use == "currency":
        return fields.currency_at(session, rows, path), use
    found = fields.find(session, rows, path)
    is_time = use in ("any", "measure") and source.time and fields.matching(source.time, [found.name])
    return found, "time" if is_time else use


def _other_fields(session: Session, rows: Rows, selection: Selection) -> Iterator[Field]:
    for column in selection.others.columns(rows.columns) if selection.others else ():
        yield (whole := Field((column,), name(column), rows.columns[column], column in rows.untyped))
        if selection.leaves:
            yield from fields.leaves(session, rows, whole)
    for path in selection.fields:
        with suppress(UnknownColumn):
            yield fields.find(session, rows, path_of(path))


def _written_offsets(session: Session, rows: Rows, time: Reading) -> tuple[str, ...]:
    """The first time as it is written, if it is a midnight with an offset. All may then be dates in that zone."""
    first = session.recall("first_values", rows=rows, cell=time[0]) if time[0].type == "VARCHAR" else ()
    return tuple(value for (value,) in first if _MIDNIGHT_WITH_OFFSET.search(value))
