"""The `Engine` protocol, by which the aggregation runs SQL on DuckDB or Spark, and what both engines share."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from pipeline.model.errors import DataError
from pipeline.sources.extras import missing_extra

if TYPE_CHECKING:
    from pipeline.config import Config
    from pipeline.model.aggregates import Floats
    from pipeline.model.table import Needs, Table

_LITERAL = re.compile(r"'((?:[^']|'')*)'|\"([^\"]*)\"")
_HARMLESS = re.compile(
    r"create|replace|temp(orary)?|secret|type|attach|install|load|set|macro|view|table|function|select|from|where"
    r"|not|exists|with|the|and|error",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Step:
    """A query that later ones read as `step.<name>`."""

    name: str
    select: str
    stored: bool = True
    """Whether to store the rows in a table. Otherwise the step is a view, which is computed wherever it is read."""
    adds: bool = False
    """Whether to append the rows to the table of that name, which an earlier range of keys has created."""
    joins_as_written: bool = False
    """Whether the right side of each join must be the hash table's build side, whatever the engine estimates."""


class Engine(Protocol):
    """Runs SQL over a project's sources. Each method raises DataError for what it cannot read."""

    preamble: str
    """The SQL that must run before a script. It holds `engine.setup`, which may hold secrets, so no report shows it."""
    memory: float
    """The bytes that one query should keep within. It is infinite if the engine partitions the work by itself."""

    def staged(self, source: str, needs: "Needs", *, any_case: bool = False) -> "Table":
        """Return the source as experiments read it, with `needs` bound. With `any_case`, ids ignore letter case."""

    def open(self, source: str, needs: "Needs") -> "Table":
        """Return all of a source's rows with their own ids, for any `needs`."""

    def quickest(self, source: str, needs: "Needs") -> "Table":
        """Return `staged` if that has all rows and the columns for these needs, and else `open`."""

    def describe(self, source: str, fields: Sequence[str] = (), *, leaves: bool = True) -> "Table":
        """Return the source with all its columns. Nested `fields` that exist become columns; with `leaves`, all do."""

    def first_columns(self, source: str, rows: int) -> Mapping[str, str]:
        """Return the columns and types that `describe` would give, inferred from the first `rows` rows."""

    def make(self, step: Step) -> None: ...

    def rows(self, select: str) -> list[tuple[Any, ...]]: ...

    def numbers(self, select: str, width: int) -> "Floats":
        """Return the result of a query, whose `width` columns are all non-null numbers, as an array [row, column]."""

    def clear(self) -> None:
        """Drop every step."""

    def script(self, steps: list[Step], selects: list[str]) -> str:
        """Return the steps and selects as a SQL script, which runs after the sources' setup statements."""


def make(engine: Engine, steps: Iterable[Step]) -> None:
    for step in steps:
        engine.make(step)


def joined(statements: list[str]) -> str:
    return "".join(f"{statement.strip().rstrip(';')};\n\n" for statement in statements)


def start(config: "Config", copies: Path | None = None, *, keeps_stage: bool = True) -> AbstractContextManager[Engine]:
    """Start the configured engine. Copies of the data are left in `copies`, if given, for a printed script to read."""
    if config.engine.spark:
        if not (find_spec("pyspark") and find_spec("grpc")):
            raise missing_extra("spark", "engine.spark")
        from pipeline.engines.spark.engine import start_spark

        return start_spark(config)
    from pipeline.engines.duck_engine import start_duckdb

    return start_duckdb(config, copies, keeps_stage and not copies)


def setup_failure(setup: tuple[str, ...], statement: str, said: str, engine: str = "") -> DataError:
    """Build the error for a failed `engine.setup` statement, any word of which may be a secret.

    `said` is the engine's message. Of the statement's words, only the first and a few keywords are left unmasked.
    """
    first, *words = re.findall(r"\w+", statement) or [""]
    if not (first.isalpha() and words and len(first) <= len("checkpoint")):
        first, words = "***", [first, *words]
    literals = [text for pair in _LITERAL.findall(statement) for text in pair if text]
    long = {text for text in (*literals, *words) if len(text) > 5 and not _HARMLESS.fullmatch(text)}
    short = {text for text in (*literals, *words) if text and not _HARMLESS.fullmatch(text)} - long
    patterns = [*map(re.escape, sorted(long, key=len, reverse=True)), *(rf"\b{re.escape(text)}\b" for text in short)]
    if patterns:
        said = re.sub("|".join(patterns), "***", said, flags=re.IGNORECASE)
    return DataError.quoting(
        f"engine.setup failed{engine}, at statement {setup.index(statement) + 1} ({first} …)", said
    )
