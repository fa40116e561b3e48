"""The aggregation's steps, run in DuckDB."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb

from pipeline.config import Config
from pipeline.engine import Step
from pipeline.engine.duck import Duck, connect, preamble
from pipeline.sources.opening import Sources
from pipeline.sources.table import Needs, Table

_FRESH_SCHEMA = ("drop schema if exists step cascade", "create schema step")


class DuckEngine:
    def __init__(self, config: Config, duck: Duck, copies: Path | None) -> None:
        self._connection = duck.connection
        self._sources = Sources(config, duck, copies)
        self.preamble = _joined(preamble(config))
        self.clear()

    def open(self, source: str, needs: Needs) -> Table:
        return self._sources.open(source, needs)

    def make(self, step: Step) -> None:
        self.rows(_create(step))

    def rows(self, select: str) -> list[tuple[Any, ...]]:
        try:
            return self._connection.execute(select).fetchall()
        except duckdb.Error as error:
            raise self._sources.explain(error) from None

    def clear(self) -> None:
        self.rows(";".join(_FRESH_SCHEMA))

    def script(self, tables: list[Table], steps: list[Step], selects: list[str]) -> str:
        setup = dict.fromkeys(statement for table in tables for statement in table.setup)
        return _joined([*setup, *_FRESH_SCHEMA, *map(_create, steps), *selects])


def _joined(statements: list[str]) -> str:
    return "".join(f"{statement.strip().rstrip(';')};\n\n" for statement in statements)


def _create(step: Step) -> str:
    return f"create {'table' if step.stored else 'view'} step.{step.name} as\n{step.select}"


@contextmanager
def start_duckdb(config: Config, copies: Path | None) -> Iterator[DuckEngine]:
    with connect(config) as duck:
        yield DuckEngine(config, duck, copies)
