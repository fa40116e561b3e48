"""The queries of `sql/inspect/`, with which `init`, `check` and `analyse` describe a source's rows, ids and columns."""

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
    """A source's number of rows, and the first and last day of its `time` column."""

    rows: int
    first_day: date | None
    last_day: date | None


class Inspector:
    """Runs the queries on one engine. It caches steps there, so do not clear that engine while it is in use."""

    def __init__(self, config: Config, engine: Engine, opener: Callable[[str, Needs], Table] | None = None) -> None:
        """`opener` opens a source for the queries. The default, `engine.open`, does not use the stage."""
        self.config, self.engine, self.open = config, engine, opener or engine.open
        self._id_steps: dict[tuple[str, tuple[str | None, ...]], str] = {}
        self._extents: dict[str, Extent] = {}

    def ask(self, file: str, **values: Any) -> list[tuple[Any, ...]]:
        """Run sql/inspect/`file`.sql, which sees `values` as `asked`, and return its rows."""
        return self.engine.rows(render(f"inspect/{file}", asked=values))

    def renamed(self, table: Table, columns: Mapping[str, str]) -> str:
        """Return a subquery on the table that selects each SQL expression of `columns` under its name."""
        return f"({render('inspect/renamed', asked={'table': table, 'columns': columns})}\n)"

    def repeats(self, relation: str, keys: Sequence[str], others: Sequence[str]) -> tuple[int, int, int]:
        """Count the rows that have a key, the distinct keys, and the distinct combinations of key and `others`."""
        return self.ask("repeats", relation=relation, key_columns=keys, columns=[*keys, *others])[0]

    def extent(self, source: str) -> Extent:
        if source not in self._extents:
            self._extents[source] = Extent(*self.ask("extent", table=self.open(source, Needs()))[0])
        return self._extents[source]

    def units(self, source: str) -> tuple[int, int]:
        """Count a source's units, and its rows without an id."""
        table = self.open(source, Needs())
        ((units, without_id),) = self.ask("units", table=table, relation=table.unit and self._ids(source))
        return int(units or 0), int(without_id or 0)

    def matching(self, source: str, conditions: Iterable[str]) -> dict[str, int]:
        """Count the rows that meet each condition."""
        table = self.open(source, Needs(conditions=frozenset(conditions)))
        return dict(zip(table.conditions, self.ask("matching", table=table)[0], strict=True))

    def filled(self, source: str, metrics: Sequence[Metric]) -> list[int]:
        """Count, for each metric, the rows that it selects and in which its `value` is not null."""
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
        """Count, for each `where`, the exposed units and those that `other` has rows for, through a link if any."""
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
        """Count the ids of `other` that match an id of `source` only if letter case is ignored."""
        tables = [self.open(each, Needs()) for each in (source, other)]
        relations = {"relation": self._ids(source), "other_relation": self._ids(other)}
        return int(self.ask("ids_in_other_case", id_of_key=tables[0].id_of_key, **relations)[0][0])

    def _ids(self, source: str, wheres: tuple[str | None, ...] = ()) -> str:
        """Return the name of a step with one row per id of the source. It is slow to make, so queries share it."""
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
    """Return the name that users see for a DuckDB column type, such as "whole number" for BIGINT."""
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
