"""Implements the `Engine` protocol on DuckDB."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from pipeline.config import Config
from pipeline.engines import Step, joined
from pipeline.engines.duck import Duck, connect, preamble
from pipeline.model.aggregates import Floats
from pipeline.model.errors import DataError, StageError
from pipeline.model.table import Needs, Table
from pipeline.sources.stage import staging
from pipeline.sources.stage.folder import StageFolder
from pipeline.sources.stage.sources import StagedSources
from pipeline.sql_rendering import render

_FRESH_SCHEMA = ("drop schema if exists step cascade", "create schema step")


class DuckEngine:
    def __init__(self, config: Config, duck: Duck, copies: Path | None, folder: StageFolder | None) -> None:
        self._connection = duck.connection
        self._sources = StagedSources(config, duck.connection, copies or duck.scratch / "copies", folder)
        self.preamble = joined(preamble(config))
        self._tables: dict[str, Table] = {}
        [(memory, self._threads)] = self.rows(render("checks/settings"))
        self.memory = float(memory)
        self._is_large: dict[str, bool] = {}
        self.clear()

    def staged(self, source: str, needs: Needs, *, any_case: bool = False) -> Table:
        return self._track(self._sources.staged(source, needs, any_case=any_case))

    def open(self, source: str, needs: Needs) -> Table:
        return self._track(self._sources.open(source, needs))

    def quickest(self, source: str, needs: Needs) -> Table:
        return self._track(self._sources.quickest(source, needs))

    def _track(self, table: Table) -> Table:
        self._tables[table.relation] = table
        return table

    def _has_many_rows(self, relation: str) -> bool:
        if relation not in self._is_large:
            [(self._is_large[relation],)] = self.rows(render("checks/is_large", rows=relation, most=staging.FEW_ROWS))
        return self._is_large[relation]

    def describe(self, source: str, fields: Sequence[str] = (), *, leaves: bool = True) -> Table:
        return self._sources.describe(source, fields, leaves=leaves)

    def first_columns(self, source: str, rows: int) -> Mapping[str, str]:
        return self._sources.first_columns(source, rows)

    def make(self, step: Step) -> None:
        if not any(map(self._has_many_rows, self._tables)):
            self.rows("set threads = 1")
        with self._as_written() if step.joins_as_written else nullcontext():
            self.rows(_create(step))

    @contextmanager
    def _as_written(self) -> Iterator[None]:
        # DuckDB guesses that each filter keeps a fifth of the rows, and so takes filtered events for the smaller side.
        self.rows("set disabled_optimizers = 'build_side_probe_side'")
        try:
            yield
        finally:
            self.rows("reset disabled_optimizers")

    def rows(self, select: str) -> list[tuple[Any, ...]]:
        with self._explaining(select):
            return self._connection.execute(select).fetchall()

    def numbers(self, select: str, width: int) -> Floats:
        with self._explaining(select):
            return np.array(list(self._connection.execute(select).fetchnumpy().values()), float).reshape(width, -1).T

    @contextmanager
    def _explaining(self, select: str) -> Iterator[None]:
        try:
            yield
        except (duckdb.ConversionException, duckdb.OutOfRangeException) as error:
            tables = [table for table in self._tables.values() if table.relation in select] or self._tables.values()
            fault = (
                f"A `where` or `value` fails on a row of {' or '.join(dict.fromkeys(each.origin for each in tables))}"
            )
            fix = "Mend the row, or leave it out with `where`."
            raise DataError(f"{fault}: {self._sources.explain(error)}. {fix}", public=f"{fault}. {fix}") from None
        except duckdb.Error as error:
            raise self._sources.explain(error) from None

    def clear(self) -> None:
        self._tables = {}
        self.rows(";".join([*_FRESH_SCHEMA, f"set threads = {self._threads}"]))

    def script(self, steps: list[Step], selects: list[str]) -> str:
        return joined([*_FRESH_SCHEMA, *map(_create, steps), *selects])

    def close(self) -> None:
        self._sources.stage.close()


def _create(step: Step) -> str:
    if step.adds:
        return f"insert into step.{step.name}\n{step.select}"
    return f"create or replace {'table' if step.stored else 'view'} step.{step.name} as\n{step.select}"


@contextmanager
def start_duckdb(config: Config, copies: Path | None, keeps_stage: bool) -> Iterator[DuckEngine]:
    """Start DuckDB. A config that was not loaded from a file belongs to no project, so its stage is not cached."""
    folder = StageFolder(config.origin.path) if keeps_stage and config.origin else None
    with closing(folder) if folder else nullcontext():
        try:
            with connect(config) as duck:
                yield (engine := DuckEngine(config, duck, copies, folder))
                engine.close()
        except StageError:
            if folder and folder.is_held:
                with suppress(OSError):
                    folder.empty()
            raise
