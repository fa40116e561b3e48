"""The questions that `init` and `check` ask of data. Only counts come back."""

from collections.abc import Iterator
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
    matching: dict[str, int]
    """The rows that meet each condition that was asked about."""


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

    def extent(self, source: str, conditions: frozenset[str] = frozenset()) -> Extent:
        table = self.sources.open(source, Needs(conditions=conditions))
        ((*matching, rows, units, first_day, last_day),) = self.ask("extent", table=table)
        return Extent(rows, int(units or 0), first_day, last_day, dict(zip(table.conditions, matching, strict=True)))

    def shared_ids(self, exposures: str, other: str, where: str | None = None) -> tuple[int, int]:
        """How many units the exposures have, and how many of them the other source knows, through a link if any."""
        table = self.sources.open(exposures, Needs(conditions=frozenset([where] if where else [])))
        link = self.config.link(exposures, other)
        ((units, matched),) = self.ask(
            "shared_ids",
            table=table,
            condition=where and table.conditions[where],
            other=self.sources.open(other, Needs()),
            link=link and self.sources.open(link.source, Needs(ids=frozenset(link.ids))),
            ids=link and link.ids,
        )
        return units, matched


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
