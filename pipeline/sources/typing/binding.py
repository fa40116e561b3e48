"""Binds users' SQL to a source's typed columns. An error here belongs to one expression, and shows before any pass."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date
from functools import cache, cached_property

import duckdb

from pipeline.config.source import Source
from pipeline.model.errors import DataError
from pipeline.model.table import Needs, Table, Time
from pipeline.sources.session import Rows, Session, as_data_error
from pipeline.sources.typing import column_types as types
from pipeline.sources.typing import fields
from pipeline.sources.typing.bare_dates import BareDates
from pipeline.sources.typing.column_types import Column
from pipeline.sources.typing.fields import Field
from pipeline.sources.typing.mentions import BadSyntax, Mention, Use, composed_between, spliced
from pipeline.sources.typing.schema import (
    ColumnUse,
    TypedRows,
    columns_named,
    currencies_of,
    expressions,
    mentions_in,
    path_of,
)
from pipeline.sql_rendering import expression, render

_QUOTE_NAMES = 'A name that has spaces or is a keyword needs double quotes, as in "group".'
_AS_USED: dict[Use, Callable[[Column, str], str]] = {
    "flag": types.as_condition,
    "number": types.as_number,
    "count": types.as_number,
    "any": types.as_value,
}


@dataclass(frozen=True)
class SourceContext:
    """What binding needs to know of a source beside its typed rows."""

    source: Source
    origin: str
    zone: str
    """The project's time zone."""
    since: date | None
    """The first day in use."""
    rows: Callable[[], Rows]
    """Returns the untyped rows, which are opened only to name the file and line in an error."""


class Binder:
    def __init__(self, session: Session, context: SourceContext, typed: TypedRows) -> None:
        self._session, self._context, self.typed = session, context, typed
        self._columns = {each.named: each for each in typed.schema.columns}
        self._expression = cache(self._bind)

    def covers(self, needs: Needs) -> bool:
        """Return whether the rows were typed with every column that these needs name."""
        return self._named_by(needs).keys() <= self._columns.keys()

    def table(self, needs: Needs) -> Table:
        bound = {(sql, use): self._expression(sql, use) for sql, use in expressions(self._context.source, needs)}
        ids = {name: types.as_id(*self._named(name, "id", "a link")) for name in needs.ids}
        labels = {name: types.as_label(*self._named(name, "label", "a variant or segment")) for name in needs.labels}
        return replace(
            self._own,
            columns_read=frozenset(
                self._column(*each).sql for each in self._named_by(replace(needs, amounts=frozenset())).items()
            ),
            currencies={sql: self._currencies(sql) for sql in needs.amounts},
            ids=ids,
            labels=labels,
            conditions={sql: typed for (sql, use), typed in bound.items() if use == "flag"},
            numbers={sql: typed for (sql, use), typed in bound.items() if use in ("number", "count")},
            values={sql: typed for (sql, use), typed in bound.items() if use == "any"},
        )

    def _currencies(self, amount: str) -> dict[str, str]:
        found = (self._columns[named] for named in currencies_of(amount, self.typed.schema.names))
        return {".".join(each.named[0]): each.column.sql for each in found if each.column}

    def _named_by(self, needs: Needs) -> dict[ColumnUse, str]:
        return columns_named(self._context.source, needs, self.typed.schema.names)

    @cached_property
    def _own(self) -> Table:
        source = self._context.source
        return Table(
            relation=self.typed.relation,
            columns=self._session.columns(self.typed.relation),
            setup=self.typed.setup,
            origin=self._context.origin,
            unit=types.as_id(*self._named(source.unit, "id")) if source.unit else None,
            time=self._time(source.time) if source.time else None,
            key=types.as_id(*self._named(source.key, "id")) if source.key else None,
            updated=self._named(source.updated, "measure")[0].sql if source.key and source.updated else None,
            units=types.as_count(*self._named(source.units, "count")) if source.units else None,
            ids={},
            labels={},
            conditions={},
            numbers={},
        )

    def _time(self, name: str) -> Time:
        context, (column, what) = self._context, self._named(name, "time")
        zones = (*self.typed.schema.zones, context.source.timezone or context.zone, context.zone)
        found = self._field((path_of(name), "time"))
        bare_dates = BareDates(self._session, context.origin, context.rows, found, column, zones, context.since)
        return bare_dates.resolve(self.typed.relation, types.as_time(column, what))

    def _named(self, name: str, use: Use, needed_by: str = "") -> tuple[Column, str]:
        """Return a typed column, and how an error message names it."""
        return self._column((path_of(name), use), needed_by), f"{self._context.origin}: column {name!r}"

    def _column(self, named: ColumnUse, needed_by: str) -> Column:
        typed = self._columns[named]
        if typed.fault:
            raise typed.fault.error(self._context.origin, needed_by)
        assert typed.column
        return typed.column

    def _field(self, named: ColumnUse) -> Field:
        reading = self._columns[named].reading
        assert reading
        return reading[0]

    def _bind(self, sql: str, use: Use) -> str:
        """Rewrite a user's expression over the typed columns, and check that its type suits its use."""
        context, changes = self._context, []
        try:
            mentions = mentions_in(sql, use, self.typed.schema.names)
        except BadSyntax as error:
            raise DataError(f"{context.origin}: `{sql}` is not valid SQL: {error}. {_QUOTE_NAMES}") from None
        for mention in mentions:
            column = types.nfc_normalized(self._column((mention.path, mention.use), f"`{sql}`"), sql)
            if use == "any" and fields.matching(context.source.time or "", [".".join(mention.path)]):
                column = types.in_zone(column, context.source.timezone or context.zone, context.zone)
            changes.append((mention.start, mention.end, types.as_mentioned(column, mention)))
        if any(self._column((mention.path, mention.use), "").parsed for mention in mentions):
            changes += composed_between(sql, mentions)
        typed = expression(spliced(sql, changes))
        try:
            kind = self._session.columns(render("sources/type_of", rows=self.typed, text=typed))["found"]
        except duckdb.Error as error:
            raise as_data_error(error).within(f"{context.origin}: `{sql}` cannot be worked out") from None
        for mention in mentions:
            if self.typed.schema.parsed and mention.equals and mention.use == "text":
                self._refuse_other_case(sql, mention)
        return _AS_USED[use](Column(typed, kind), f"{context.origin}: `{sql}`")

    def _refuse_other_case(self, sql: str, mention: Mention) -> None:
        """Refuse data that has `Buy` where the config tests for `buy`, since such rows would be dropped silently."""
        named = mention.path, mention.use
        compared = {"relation": self._distinct_values(self._column(named, "").sql), "texts": mention.equals}
        for (value,) in self._session.fetch("other_case", compared=compared):
            found = self._field(named)
            raise DataError.hiding(
                f"{self._context.rows().place(found.path, value)}: column {found.name!r} has {value!r}, which `{sql}` "
                f"misses only by its letter case. Compare lower({found.name}) to count such rows, or "
                f"{found.name}::text to keep them apart.",
                repr(value),
            )

    def _distinct_values(self, column: str) -> str:
        """Return a cached table of a column's distinct values, so that many conditions on it cost one scan."""
        return self._session.cached_table(f"select distinct {column} as written from {self.typed.relation}")
