"""What runs the SQL."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from pipeline.sources.extras import missing

if TYPE_CHECKING:
    from pipeline.config import Config
    from pipeline.model.aggregates import Floats
    from pipeline.model.table import Needs, Table


@dataclass(frozen=True)
class Step:
    """A query that later ones read as `step.<name>`."""

    name: str
    select: str
    stored: bool = True
    """False for a view, which is worked out wherever it is read."""
    adds: bool = False
    """Its rows go into the table of that name, which an earlier range of keys has made."""
    joins_as_written: bool = False
    """The right side of each join is the one that is held in memory, whatever the engine guesses of its size."""


class Engine(Protocol):
    """Each method raises DataError for what it cannot read."""

    preamble: str
    """What must run before a script. It holds `engine.setup`, which may hold secrets, so no report shows it."""
    memory: float
    """The bytes that one query should keep within. Infinite where the engine shares out work by itself."""

    def staged(self, source: str, needs: "Needs", *, any_case: bool = False) -> "Table":
        """The source as experiments read it, with `needs` bound. With `any_case`, letter case sets no ids apart."""

    def open(self, source: str, needs: "Needs") -> "Table":
        """All of a source's rows with their own ids, for any `needs`."""

    def quickest(self, source: str, needs: "Needs") -> "Table":
        """As `staged` where that has all rows and the columns for these needs, and else as `open`."""

    def describe(self, source: str, fields: Sequence[str] = (), *, leaves: bool = True) -> "Table":
        """The source with all its columns; those nested `fields` that it has; and with `leaves`, every nested field."""

    def first_columns(self, source: str, rows: int) -> Mapping[str, str]:
        """The columns and types that `describe` would give, going by so many rows."""

    def make(self, step: Step) -> None: ...

    def rows(self, select: str) -> list[tuple[Any, ...]]: ...

    def numbers(self, select: str, width: int) -> "Floats":
        """[row, column] The rows of a query whose `width` columns are all numbers, and none null."""

    def clear(self) -> None:
        """Drop every step."""

    def script(self, steps: list[Step], selects: list[str]) -> str:
        """The same work as text, which runs once the sources are there."""


def make(engine: Engine, steps: Iterable[Step]) -> None:
    for step in steps:
        engine.make(step)


def joined(statements: list[str]) -> str:
    return "".join(f"{statement.strip().rstrip(';')};\n\n" for statement in statements)


def start(config: "Config", copies: Path | None = None, *, keeps_stage: bool = True) -> AbstractContextManager[Engine]:
    """`copies` is a folder in which to leave what had to be copied to be read, so that a script can read it later."""
    if config.engine.spark:
        if not (find_spec("pyspark") and find_spec("grpc")):
            raise missing("spark", "engine.spark")
        from pipeline.engines.spark.engine import start_spark

        return start_spark(config)
    from pipeline.engines.duck_engine import start_duckdb

    return start_duckdb(config, copies, keeps_stage and not copies)
