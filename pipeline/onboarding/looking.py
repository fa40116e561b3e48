"""The questions that `init` and `check` ask of data. Only counts come back."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from typing import Any

import duckdb

from pipeline.config import Config
from pipeline.engine.duck import Duck, connect
from pipeline.engine.statements import render
from pipeline.sources.opening import Sources
from pipeline.sources.table import Needs


@dataclass(frozen=True)
class Extent:
    rows: int
    units: int
    first_day: date | None
    last_day: date | None


class Look:
    def __init__(self, config: Config, duck: Duck) -> None:
        self.config, self.sources, self._connection = config, Sources(config, duck), duck.connection

    def ask(self, file: str, **values: Any) -> list[tuple[Any, ...]]:
        try:
            return self._connection.execute(render(f"inspect/{file}", look=values)).fetchall()
        except duckdb.InterruptException:
            raise
        except duckdb.Error as error:
            raise self.sources.explain(error) from None

    def extent(self, source: str) -> Extent:
        ((rows, units, first_day, last_day),) = self.ask("extent", table=self.sources.open(source, Needs()))
        return Extent(rows, int(units or 0), first_day, last_day)

    def matching(self, source: str, conditions: Iterable[str]) -> dict[str, int]:
        """How many rows meet each condition."""
        table = self.sources.open(source, Needs(conditions=frozenset(conditions)))
        return dict(zip(table.conditions, self.ask("matching", table=table)[0], strict=True))

    def shared_ids(self, exposures: str, other: str, wheres: Sequence[str | None] = (None,)) -> list[tuple[int, int]]:
        """For each `where`, the exposed units, and how many of them the other source knows, through a link if any."""
        table = self.sources.open(exposures, Needs(conditions=frozenset(filter(None, wheres))))
        link = self.config.link(exposures, other)
        (counts,) = self.ask(
            "shared_ids",
            table=table,
            conditions=[table.conditions[where] if where else "true" for where in wheres],
            other=self.sources.open(other, Needs()),
            link=link and self.sources.open(link.source, Needs(ids=frozenset(link.ids))),
            ids=link and link.ids,
        )
        return list(zip(counts[::2], counts[1::2], strict=True))


@contextmanager
def look_at(config: Config) -> Iterator[Look]:
    with connect(config) as duck:
        yield Look(config, duck)


def kind_of(sql_type: str) -> str:
    """A column's type in plain words."""
    kinds = {
        "nested": ("STRUCT", "MAP", "JSON", "UNION"),
        "whole number": ("BIGINT", "INTEGER", "SMALLINT", "TINYINT", "HUGEINT", "UBIG", "UINT", "USMALL", "UTINY"),
        "number": ("DOUBLE", "FLOAT", "DECIMAL"),
        "yes/no": ("BOOLEAN",),
        "time": ("TIMESTAMP",),
        "date": ("DATE",),
        "text": ("VARCHAR", "ENUM", "UUID"),
        "empty": ('"NULL"',),
    }
    if sql_type.endswith("]"):
        return "list"
    return next((kind for kind, starts in kinds.items() if sql_type.startswith(starts)), sql_type.lower())
