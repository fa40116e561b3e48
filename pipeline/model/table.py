"""`Needs` is what the aggregation asks of a source, and `Table` is the typed view that it gets, in any format."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Use = Literal["ids", "labels", "conditions", "numbers", "values"]
"""The name of a field of `Needs`."""


@dataclass(frozen=True)
class Needs:
    """How a source is used, beyond its own keys, such as `unit` and `time`. No other column is read or judged."""

    ids: frozenset[str] = frozenset()
    """Columns that are joined on."""
    labels: frozenset[str] = frozenset()
    """Columns that name a variant or a segment value."""
    conditions: frozenset[str] = frozenset()
    """Users' SQL that is true or false."""
    numbers: frozenset[str] = frozenset()
    """Users' SQL that gives a number."""
    values: frozenset[str] = frozenset()
    """Users' SQL of any type, whose values are only compared for equality."""
    amounts: frozenset[str] = frozenset()
    """Those of `numbers` that are money. The columns that name their currency are read too, where there are any."""


@dataclass(frozen=True)
class Id:
    sql: str
    """Text, or a whole number if `whole`. Null where the row has no id."""
    whole: bool
    caseless: bool = False
    """Ids that differ only in letter case are the same."""


@dataclass(frozen=True)
class Time:
    sql: str
    """The bare column wherever the data is already typed, so that filters on it skip files."""
    kind: Literal["date", "local", "instant"]
    """A DATE, a TIMESTAMP that names no zone, or a TIMESTAMPTZ."""


@dataclass(frozen=True)
class Table:
    """An open source. Every `sql` is an expression over `relation`, as is each of the user's own."""

    relation: str
    """The quoted name of a view or table."""
    columns: Mapping[str, str]
    """Its columns and their types."""
    setup: tuple[str, ...]
    """The statements that make `relation` in a new connection, with no secret in them."""
    origin: str
    """The source's name in messages: its path as configured, or its database table."""
    unit: Id | None
    time: Time | None
    key: Id | None
    units: str | None
    ids: Mapping[str, Id]
    """For each of `Needs.ids`."""
    labels: Mapping[str, str]
    """For each of `Needs.labels`, its text. The aggregation trims it and matches case, on the distinct values."""
    conditions: Mapping[str, str]
    """For each of `Needs.conditions`, a boolean."""
    numbers: Mapping[str, str]
    """For each of `Needs.numbers`, a number of any type."""
    values: Mapping[str, str] = field(default_factory=dict)
    """For each of `Needs.values`, null where it is empty. In it, the source's `time` is on the project's clock."""
    currencies: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """For each of `Needs.amounts`, the name and the text of each column that names its currency."""
    updated: str | None = None
    """With a `key`, the number or time that is highest in a row's latest version."""
    columns_read: frozenset[str] = frozenset()
    """The quoted names of the columns that its own keys and its needs read."""
    id_of_key: str = "{}"
    """In a staged table, integer keys stand for the ids. Formatted with a key's SQL, this gives the id."""

    @property
    def has_keys(self) -> bool:
        return self.id_of_key != "{}"

    @property
    def joined_ids(self) -> list[Id]:
        return [id for id in (self.unit, *self.ids.values()) if id]
