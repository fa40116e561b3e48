"""Finds the columns that a config names in a source's rows, and types each for its use."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Self

from pipeline.config.currencies import currency_column
from pipeline.config.source import Source
from pipeline.model.errors import DataError
from pipeline.model.table import Needs
from pipeline.sources.session import UNREADABLE, DecimalMark, Rows, Session
from pipeline.sources.typing import fields
from pipeline.sources.typing.column_types import Column
from pipeline.sources.typing.converter import Converter, Inferred, Reading, needs_reading
from pipeline.sources.typing.fields import Field, UnknownColumn
from pipeline.sources.typing.inference import MisfitError
from pipeline.sources.typing.mentions import BadSyntax, Mention, Use
from pipeline.sources.typing.value_formats import ValueFormat
from pipeline.sources.usage import Usage
from pipeline.sql_rendering import name

ColumnUse = tuple[tuple[str, ...], Use]
"""A column's path as the config spells it, and its use."""

_MIDNIGHT_WITH_OFFSET = re.compile(r"[T ]00:00(:00([.,]0+)?)?\s*(UTC|GMT)?[-+]")


@dataclass(frozen=True)
class ColumnFault:
    """Why a column cannot be used, in a form that the stage can store. Only what names the column fails."""

    message: str
    public: str
    is_unknown: bool
    is_misfit: bool

    @classmethod
    def of(cls, error: DataError) -> Self:
        return cls(str(error), error.public, isinstance(error, UnknownColumn), isinstance(error, MisfitError))

    def error(self, origin: str, needed_by: str) -> DataError:
        if self.is_unknown:
            return UnknownColumn(self.message, public=self.public).within(f"{origin}, for {needed_by}")
        return (MisfitError if self.is_misfit else DataError)(self.message, public=self.public)


@dataclass(frozen=True)
class TypedColumn:
    named: ColumnUse
    reading: Reading | None = None
    value_format: ValueFormat | None = None
    column: Column | None = None
    fault: ColumnFault | None = None
    """Exactly one of `column` and `fault` is set."""


@dataclass(frozen=True)
class Schema:
    """The result of typing a source. The stage stores it beside the rows."""

    names: tuple[str, ...]
    """All of the source's columns, in use or not."""
    columns: tuple[TypedColumn, ...]
    parsed: bool
    decimal: DecimalMark
    zones: tuple[str, ...]
    caseless: frozenset[str]
    mixed: Mapping[str, str] = field(default_factory=dict)
    """`parsed`, `decimal`, `zones`, `caseless` and `mixed` are copied from `Rows`."""

    def reads_like(self, other: "Schema") -> bool:
        """Return whether both schemas type their columns alike, so that their rows can share a table."""
        own, others = (
            [(each.named, each.column, each.column and (each.reading, each.value_format)) for each in schema.columns]
            for schema in (self, other)
        )
        return own == others

    def settled_formats(self) -> dict[Reading, Inferred]:
        """Return the formats and errors that further rows cannot change, as long as those rows fit."""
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
    """Says which columns of a source to type, and how."""

    needs: Needs = field(default_factory=Needs)
    for_stage: bool = False
    """Whether the relation is to hold only the needed columns, each under its own name."""
    others: Usage | None = None
    """The further columns to type, by their values alone."""
    reads_times: bool = False
    """Whether to convert text columns of typed files that hold times."""
    leaves: bool = False
    """Whether to make a column of every nested field."""
    fields: tuple[str, ...] = ()
    """The nested fields to make columns of, where they exist."""
    first_rows: int | None = None
    """If set, only this many rows are read, and they decide the columns and types."""


def own_columns(source: Source) -> dict[ColumnUse, str]:
    """Map the columns that a source's own settings name (`unit`, `time`…) to the setting that names each."""
    keys: list[tuple[str | None, Use, str]] = [
        (source.unit, "id", "`unit`"),
        (source.time, "time", "`time`"),
        (source.key, "id", "`key`"),
        (source.key and source.updated, "measure", "`updated`"),
        (source.units, "count", "`units`"),
    ]
    return {(path_of(column), use): needed_by for column, use, needed_by in keys if column}


def expressions(source: Source, needs: Needs) -> list[tuple[str, Use]]:
    """List the user's expressions in `needs`, each with the use of its value."""
    uses: list[tuple[frozenset[str], Use]] = [
        (needs.numbers, "count" if source.units else "number"),
        (needs.conditions, "flag"),
        (needs.values, "any"),
    ]
    return [(sql, use) for texts, use in uses for sql in sorted(texts)]


def columns_named(source: Source, needs: Needs, names: tuple[str, ...]) -> dict[ColumnUse, str]:
    """Map each column that is needed of a source with the columns `names` to what in the config needs it."""
    columns = own_columns(source)
    columns |= {(path_of(column), "id"): "a link" for column in sorted(needs.ids)}
    columns |= {(path_of(column), "label"): "a variant or segment" for column in sorted(needs.labels)}
    for sql, use in expressions(source, needs):
        try:
            mentions = mentions_in(sql, use, names)
        except BadSyntax:
            # Text that does not parse may be the name of a JSON key that the first objects lack.
            mentions = [Mention((sql,), 0, len(sql), use)]
        for mention in mentions:
            columns.setdefault((mention.path, mention.use), f"`{sql}`")
    for sql in sorted(needs.amounts):
        columns |= dict.fromkeys(currencies_of(sql, names), f"`{sql}`")
    return columns


def currencies_of(amount: str, names: tuple[str, ...]) -> Iterator[ColumnUse]:
    """Yield the places that may hold an amount's currency: a column of the source, or a key beside a nested amount."""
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


def _type_rows(session: Session, source: Source, selection: Selection, converter: Converter, verify: bool) -> TypedRows:
    """Type the selected columns. An error in one of the source's own columns is raised, and any other is recorded."""
    rows, own = converter.rows, own_columns(source)
    readings: dict[ColumnUse, Reading] = {}
    faults: dict[ColumnUse, DataError] = {}
    for named, needed_by in columns_named(source, selection.needs, tuple(rows.columns)).items():
        try:
            readings[named] = _reading(session, rows, source, named)
        except DataError as error:
            # A later JSON object may have the key, so the caller reads all keys and tries again.
            if named in own or (isinstance(error, UnknownColumn) and rows.with_every_key):
                raise ColumnFault.of(error).error(rows.origin, needed_by) from None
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

    def typed_column(named: ColumnUse) -> TypedColumn:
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


def _reading(session: Session, rows: Rows, source: Source, named: ColumnUse) -> Reading:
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
    """Return the first time as written, if it is a midnight with an offset. All may then be dates in that zone."""
    first = session.fetch_cached("first_values", rows=rows, cell=time[0]) if time[0].type == "VARCHAR" else ()
    return tuple(value for (value,) in first if _MIDNIGHT_WITH_OFFSET.search(value))


class OpenRows:
    """Types a source's rows. It tries the fast way of reading them first, and reopens them if that fails."""

    def __init__(self, session: Session, source: Source, rows: Rows, convert: Callable[[Rows], Converter]) -> None:
        self._session, self._source, self._convert = session, source, convert
        self.converter = convert(rows)

    @property
    def rows(self) -> Rows:
        return self.converter.rows

    def typed(self, selection: Selection) -> TypedRows:
        try:
            return self._typed(selection, verify=False)
        except UnknownColumn:
            if not self.learn_every_key():
                raise
            return self.typed(selection)
        except UNREADABLE:
            self._make_parseable()
            return self._typed(selection, verify=True)

    def learn_every_key(self) -> bool:
        """Take a JSON source's columns from all objects, not only the first ones. Return whether it was reopened."""
        if read := self.rows.with_every_key:
            self._reopen(read)
        return bool(read)

    def _typed(self, selection: Selection, *, verify: bool) -> TypedRows:
        converter = self.converter.of_first_rows(selection.first_rows) if selection.first_rows else self.converter
        with converter.parsed_once() if selection.reads_times else nullcontext():
            return _type_rows(self._session, self._source, selection, converter, verify)

    def _make_parseable(self) -> None:
        """Reopen the source from cleaned copies if DuckDB cannot parse its files as they are."""
        if self.rows.from_copies:
            try:
                self._session.fetch("parses", rows=self.rows)
            except UNREADABLE:
                self._reopen(self.rows.from_copies)

    def _reopen(self, read: Callable[[], Rows]) -> None:
        self.converter = self._convert(replace(read(), each_file=self.rows.each_file))
