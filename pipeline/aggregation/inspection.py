"""The questions that `init` and `check` ask of data. Only counts come back."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from itertools import count
from typing import Any

from pipeline.config import Config, Metric
from pipeline.engines import Engine, Step, start
from pipeline.model.kinds import KINDS
from pipeline.model.table import Needs, Table
from pipeline.sql_rendering import render

_STEP_NUMBERS = count(1)


@dataclass(frozen=True)
class Extent:
    rows: int
    first_day: date | None
    last_day: date | None


class Inspector:
    """It keeps steps in its engine, so that engine must not be cleared between its questions."""

    def __init__(self, config: Config, engine: Engine, opener: Callable[[str, Needs], Table] | None = None) -> None:
        """`opener` gives the tables that the questions are asked of. By default they are read where they lie."""
        self.config, self.engine, self.open = config, engine, opener or engine.open
        self._id_steps: dict[tuple[str, tuple[str | None, ...]], str] = {}
        self._extents: dict[str, Extent] = {}

    def ask(self, file: str, **values: Any) -> list[tuple[Any, ...]]:
        return self.engine.rows(render(f"inspect/{file}", asked=values))

    def renamed(self, table: Table, columns: Mapping[str, str]) -> str:
        """A relation with the SQL of some columns of a table, each under its name."""
        return f"({render('inspect/renamed', asked={'table': table, 'columns': columns})}\n)"

    def repeats(self, relation: str, keys: Sequence[str], others: Sequence[str]) -> tuple[int, int, int]:
        """How many rows have a key, how many keys there are, and how many when the other columns must agree too."""
        return self.ask("repeats", relation=relation, key_columns=keys, columns=[*keys, *others])[0]

    def extent(self, source: str) -> Extent:
        if source not in self._extents:
            self._extents[source] = Extent(*self.ask("extent", table=self.open(source, Needs()))[0])
        return self._extents[source]

    def units(self, source: str) -> tuple[int, int]:
        """How many units a source has, and how many of its rows have no id."""
        table = self.open(source, Needs())
        ((units, without_id),) = self.ask("units", table=table, relation=table.unit and self._ids(source))
        return int(units or 0), int(without_id or 0)

    def matching(self, source: str, conditions: Iterable[str]) -> dict[str, int]:
        """How many rows meet each condition."""
        table = self.open(source, Needs(conditions=frozenset(conditions)))
        return dict(zip(table.conditions, self.ask("matching", table=table)[0], strict=True))

    def filled(self, source: str, metrics: Sequence[Metric]) -> list[int]:
        """For each metric, how many of its rows have a `value`."""
        values = [(KINDS[metric.kind].value_type, str(metric.value)) for metric in metrics]
        needs = Needs(
            conditions=frozenset(metric.where for metric in metrics if metric.where),
            **{use: frozenset(sql for its_use, sql in values if its_use == use) for use, _ in values},
        )
        table = self.open(source, needs)
        amounts = [
            (table.conditions[metric.where] if metric.where else "true", getattr(table, use)[sql])
            for metric, (use, sql) in zip(metrics, values, strict=True)
        ]
        return list(self.ask("filled", table=table, amounts=amounts)[0])

    def shared_ids(self, exposures: str, other: str, wheres: Sequence[str | None] = (None,)) -> list[tuple[int, int]]:
        """For each `where`, the exposed units, and how many of them the other source knows, through a link if any."""
        link = self.config.link(exposures, other)
        pairs = link and self.open(link.source, Needs(ids=frozenset(link.ids)))
        tables = [*(self.open(source, Needs()) for source in (exposures, other)), *([pairs] if pairs else [])]
        (counts,) = self.ask(
            "shared_ids",
            relation=self._ids(exposures, tuple(wheres)),
            conditions=wheres,
            other_relation=self._ids(other),
            link=pairs,
            ids=link and link.ids,
            is_caseless=any(id.caseless for table in tables for id in table.joined_ids),
        )
        return list(zip(counts[::2], counts[1::2], strict=True))

    def ids_in_other_case(self, source: str, other: str) -> int:
        """How many ids of the other source are no id of this one as they are spelt, but are in another letter case."""
        tables = [self.open(each, Needs()) for each in (source, other)]
        relations = {"relation": self._ids(source), "other_relation": self._ids(other)}
        return int(self.ask("ids_in_other_case", id_of_key=tables[0].id_of_key, **relations)[0][0])

    def _ids(self, source: str, wheres: tuple[str | None, ...] = ()) -> str:
        """The step with a row for each of a source's ids, which takes long to make and serves several questions."""
        for (its_source, its_wheres), step in self._id_steps.items():
            if its_source == source and wheres in ((), its_wheres):
                return step
        table = self.open(source, Needs(conditions=frozenset(filter(None, wheres))))
        asked = {"table": table, "conditions": [table.conditions[where] if where else "true" for where in wheres]}
        name = f"inspected_ids_{next(_STEP_NUMBERS)}"
        self.engine.make(Step(name, render("inspect/ids", asked=asked)))
        return self._id_steps.setdefault((source, wheres), f"step.{name}")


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
