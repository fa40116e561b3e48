"""From a source's keys and `Needs` to the columns that they name, and from those columns, typed, to a `Table`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from pipeline.config.source import Source
from pipeline.model.table import Needs, Table
from pipeline.sources import column_types as types
from pipeline.sources.column_types import Column
from pipeline.sources.syntax import Mention, Use, replace
from pipeline.sql_rendering import expression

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
    type_of: Callable[[str, str], str]
    """The type of an expression over it, given that and the user's own spelling of it for a message."""


def shape(request: Request, relation: Relation) -> Table:
    source, needs = request.source, request.needs

    def column(name: str, use: Use) -> tuple[Column, str]:
        return relation.columns[_path(name), use], f"{relation.origin}: column {name!r}"

    def computed(sql: str, use: Use) -> tuple[Column, str]:
        changes = [
            (mention.start, mention.end, types.as_mentioned(relation.columns[mention.path, mention.use], mention))
            for mention in request.mentions[sql, use]
        ]
        typed = expression(replace(sql, changes))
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
        numbers={sql: types.as_number(*computed(sql, use)) for sql, use in request.mentions if use != "flag"},
    )


def _path(column: str) -> tuple[str, ...]:
    return tuple(column.split("."))
