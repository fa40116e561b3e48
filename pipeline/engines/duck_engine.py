"""The aggregation's steps, run in DuckDB."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import duckdb

from pipeline.config import Config
from pipeline.engines import KEPT, Step, joined
from pipeline.engines.duck import Duck, connect, preamble
from pipeline.model.errors import DataError
from pipeline.model.table import Needs, Table
from pipeline.sources.cache import Cache
from pipeline.sources.locations.stored_file import for_reader
from pipeline.sources.opening import Sources
from pipeline.sql_rendering import literal, render

_SMALL = 1_000_000
_FRESH_SCHEMA = ("drop schema if exists step cascade", "create schema step")


class DuckEngine:
    def __init__(self, config: Config, duck: Duck, copies: Path | None, cache: Cache | None) -> None:
        self._connection, self._scratch = duck.connection, duck.scratch
        self._sources = Sources(config, duck.connection, copies or duck.scratch / "copies", cache)
        self.preamble = joined(preamble(config))
        [(memory, self._threads)] = self.rows(render("checks/settings"))
        self.memory = float(memory)
        self._tables: list[Table] = []
        self._is_large: dict[str, bool] = {}
        self.clear()

    def open(self, source: str, needs: Needs) -> Table:
        table = self._sources.open(source, needs)
        self._tables.append(table)
        return table

    @property
    def is_large(self) -> bool:
        return any(self._has_many_rows(table.relation) for table in self._tables)

    def _has_many_rows(self, relation: str) -> bool:
        if relation not in self._is_large:
            [(self._is_large[relation],)] = self.rows(render("checks/is_large", rows=relation, most=_SMALL))
        return self._is_large[relation]

    def describe(self, source: str, fields: Sequence[str] = (), *, leaves: bool = True) -> Table:
        return self._sources.describe(source, fields, leaves=leaves)

    def first_columns(self, source: str, rows: int) -> Mapping[str, str]:
        return self._sources.first_columns(source, rows)

    def make(self, step: Step) -> None:
        # Threads add up in an order of their own, which moves the last digits from run to run. Small data can do
        # without them, and then gives the same bytes every time.
        if not self.is_large:
            self.rows("set threads = 1")
        if step.files:
            step = self._filed(step)
        with self._as_written() if step.joins_as_written else nullcontext():
            self.rows(_create(step))

    def _filed(self, step: Step) -> Step:
        """Write its files, and give the view of them."""
        folder = self._scratch / step.relation
        [(written,)] = self.rows(render("tuning/filed", step=step, folder=folder))
        if not written:
            return replace(step, select=f"select *, 0 as shard from (\n{step.select}\n) limit 0")
        files = literal(for_reader(folder) + "/*/*.parquet")
        return replace(step, select=f"from read_parquet({files}, hive_partitioning = true)", stored=False)

    @contextmanager
    def _as_written(self) -> Iterator[None]:
        # DuckDB guesses that each filter keeps a fifth of the rows, and so takes filtered events for the smaller side.
        self.rows("set disabled_optimizers = 'build_side_probe_side'")
        try:
            yield
        finally:
            self.rows("reset disabled_optimizers")

    def rows(self, select: str) -> list[tuple[Any, ...]]:
        try:
            return self._connection.execute(select).fetchall()
        except (duckdb.ConversionException, duckdb.OutOfRangeException) as error:
            fault = f"A `where` or `value` fails on a row of {' or '.join(table.origin for table in self._tables)}"
            fix = "Mend the row, or leave it out with `where`."
            raise DataError(f"{fault}: {self._sources.explain(error)}. {fix}", public=f"{fault}. {fix}") from None
        except duckdb.Error as error:
            raise self._sources.explain(error) from None

    def clear(self) -> None:
        self._tables = []
        self.rows(";".join([*_FRESH_SCHEMA, f"create schema if not exists {KEPT}", f"set threads = {self._threads}"]))

    def script(self, steps: list[Step], selects: list[str]) -> str:
        return joined([*_FRESH_SCHEMA, *map(_create, steps), *selects])


def _create(step: Step) -> str:
    if step.adds:
        return f"insert into {step.relation}\n{step.select}"
    return f"create or replace {'table' if step.stored else 'view'} {step.relation} as\n{step.select}"


@contextmanager
def start_duckdb(config: Config, copies: Path | None) -> Iterator[DuckEngine]:
    # A script that is to run later must read the user's own files.
    with nullcontext() if copies else closing(Cache(config.folder)) as cache, connect(config) as duck:
        yield DuckEngine(config, duck, copies, cache)
