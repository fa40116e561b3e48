"""The questions that `init` and `check` ask of data. Only counts come back."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from typing import Any

from pipeline.config import Config
from pipeline.engines import Engine, start
from pipeline.model.table import Needs
from pipeline.sql_rendering import render


@dataclass(frozen=True)
class Extent:
    rows: int
    units: int
    first_day: date | None
    last_day: date | None


class Inspector:
    def __init__(self, config: Config, engine: Engine) -> None:
        self.config, self.engine = config, engine

    def ask(self, file: str, **values: Any) -> list[tuple[Any, ...]]:
        return self.engine.rows(render(f"inspect/{file}", asked=values))

    def extent(self, source: str) -> Extent:
        ((rows, units, first_day, last_day),) = self.ask("extent", table=self.engine.open(source, Needs()))
        return Extent(rows, int(units or 0), first_day, last_day)

    def matching(self, source: str, conditions: Iterable[str]) -> dict[str, int]:
        """How many rows meet each condition."""
        table = self.engine.open(source, Needs(conditions=frozenset(conditions)))
        return dict(zip(table.conditions, self.ask("matching", table=table)[0], strict=True))

    def shared_ids(self, exposures: str, other: str, wheres: Sequence[str | None] = (None,)) -> list[tuple[int, int]]:
        """For each `where`, the exposed units, and how many of them the other source knows, through a link if any."""
        table = self.engine.open(exposures, Needs(conditions=frozenset(filter(None, wheres))))
        link = self.config.link(exposures, other)
        (counts,) = self.ask(
            "shared_ids",
            table=table,
            conditions=[table.conditions[where] if where else "true" for where in wheres],
            other=self.engine.open(other, Needs()),
            link=link and self.engine.open(link.source, Needs(ids=frozenset(link.ids))),
            ids=link and link.ids,
        )
        return list(zip(counts[::2], counts[1::2], strict=True))


@contextmanager
def inspecting(config: Config) -> Iterator[Inspector]:
    with start(config) as engine:
        yield Inspector(config, engine)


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
