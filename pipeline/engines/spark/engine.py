"""Implements the `Engine` protocol on a Spark session."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
from pyspark.errors import AnalysisException, IllegalArgumentException, PySparkException
from pyspark.sql import SparkSession

from pipeline.config import Config
from pipeline.engines import Step, joined, setup_failure
from pipeline.engines.duck import Duck
from pipeline.engines.duck import connect as connect_duckdb
from pipeline.engines.spark import SparkError
from pipeline.engines.spark.connection import SPARK_ERRORS, connect, summary_of
from pipeline.engines.spark.dialect.statements import translate
from pipeline.engines.spark.schema_mirror import fetch
from pipeline.engines.spark.sources import SparkSources
from pipeline.model.aggregates import Floats
from pipeline.model.errors import DataError
from pipeline.model.table import Needs, Table

_SETTINGS = {
    "session.timeZone": "UTC",
    "ansi.enabled": "true",
    "caseSensitive": "false",
    "timestampType": "TIMESTAMP_LTZ",
    "timestampNanosTypes.enabled": "true",
    "legacy.timeParserPolicy": "CORRECTED",
    "parser.escapedStringLiterals": "false",
    "decimalOperations.allowPrecisionLoss": "false",
    # With it, a union of checkpoints that were filtered by a subquery fails to plan.
    "constraintPropagation.enabled": "false",
    # A folder named variant=007 is not the number 7.
    "sources.partitionColumnTypeInference.enabled": "false",
}
"""The settings that the translated SQL relies on, whatever the cluster's defaults are."""
_OPTIONAL = ("timestampNanosTypes.enabled", "constraintPropagation.enabled")
"""The settings that a server may refuse. Without them some queries fail, but none gives other numbers."""
_SCHEMA = "abreport_steps"
_FEW_ROWS = 100_000
"""A step of up to this many rows is broadcast to every executor, so that joining it shuffles nothing."""


def preamble(config: Config) -> list[str]:
    settings = [f"set spark.sql.{key} = {value}" for key, value in _SETTINGS.items()]
    # In engine.setup, ${env:NAME} can bring in a secret. Substitution is then turned off, so that ${ is plain text.
    return [*settings, *config.engine.setup, settings[0], "set spark.sql.variable.substitute = false"]


class SparkEngine:
    def __init__(self, config: Config, duck: Duck, session: SparkSession) -> None:
        self.session = session
        self._sources = SparkSources(config, duck, session)
        self.preamble = joined(preamble(config))
        self.memory = float("inf")
        self._steps: list[str] = []
        for statement in preamble(config):
            try:
                session.sql(statement).collect()
            except SPARK_ERRORS as error:
                if statement in config.engine.setup:
                    raise setup_failure(config.engine.setup, statement, summary_of(error), " on Spark") from None
                if not _is_server_refusal(error):
                    raise DataError(f"Spark does not answer: {summary_of(error)}") from None
                if not _can_do_without(session, statement):
                    raise DataError(
                        f"Spark refuses a setting on which the numbers depend, `{statement}`: {summary_of(error)} "
                        "Have the server allow it, or use a cluster that does."
                    ) from None

    def staged(self, source: str, needs: Needs, *, any_case: bool = False) -> Table:
        return self._sources.staged(source, needs, any_case=any_case)

    def quickest(self, source: str, needs: Needs) -> Table:
        return self.open(source, needs)

    def open(self, source: str, needs: Needs) -> Table:
        return self._sources.open(source, needs)

    def describe(self, source: str, fields: Sequence[str] = (), *, leaves: bool = True) -> Table:
        return self._sources.describe(source, fields, leaves=leaves)

    def first_columns(self, source: str, rows: int) -> Mapping[str, str]:
        return self.describe(source).columns

    def make(self, step: Step) -> None:
        try:
            rows = self.session.sql(translate(step.select))
            if step.stored:
                # Unlike a cache, a checkpoint is never worked out again, which could number cells differently.
                rows = rows.localCheckpoint(eager=False)
                rows = rows.hint("broadcast") if rows.count() <= _FEW_ROWS else rows
            rows.createOrReplaceTempView(f"step_{step.name}")
        except SPARK_ERRORS as error:
            raise SparkError(summary_of(error)) from None
        self._steps.append(f"step_{step.name}")

    def rows(self, select: str) -> list[tuple[Any, ...]]:
        return fetch(self.session, translate(select))

    def numbers(self, select: str, width: int) -> Floats:
        return np.array(self.rows(select), float).reshape(-1, width)

    def clear(self) -> None:
        while self._steps:
            with suppress(*SPARK_ERRORS):
                self.session.catalog.dropTempView(self._steps.pop())

    def script(self, steps: list[Step], selects: list[str]) -> str:
        made = (statement for step in steps for statement in _create(step))
        return joined([f"create schema if not exists {_SCHEMA}", *made, *map(translate, selects)])


def _is_server_refusal(error: Exception) -> bool:
    """Return whether the server refused. On Spark Connect, a network failure is also a PySparkException."""
    condition = error.getCondition() if isinstance(error, PySparkException) else None
    is_ours = condition in (None, "RETRIES_EXCEEDED", "NO_ACTIVE_SESSION")
    return isinstance(error, AnalysisException | IllegalArgumentException) or not is_ours


def _can_do_without(session: SparkSession, statement: str) -> bool:
    """Return whether a refused setting is optional, or already has the wanted value."""
    key, _, value = statement.removeprefix("set ").partition(" = ")
    if key.removeprefix("spark.sql.") in _OPTIONAL:
        return True
    with suppress(*SPARK_ERRORS):
        return str(session.conf.get(key)).lower() == value.lower()
    return False


def _create(step: Step) -> list[str]:
    """Return a step's statements for a script. They store tables, since views upon views take minutes to plan."""
    view, table = f"create or replace temporary view step_{step.name} as\n", f"{_SCHEMA}.{step.name}"
    if not step.stored:
        return [view + translate(step.select)]
    create = f"create table {table} using parquet as\n{translate(step.select)}"
    return [f"drop table if exists {table}", create, f"{view}select * from {table}"]


@contextmanager
def start_spark(config: Config) -> Iterator[SparkEngine]:
    with connect_duckdb(config) as duck, connect(config, duck.scratch) as session:
        engine = SparkEngine(config, duck, session)
        try:
            yield engine
        finally:
            engine.clear()
