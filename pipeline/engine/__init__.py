"""What runs the SQL."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from pipeline.config import Config
    from pipeline.sources.table import Needs, Table


@dataclass(frozen=True)
class Step:
    """A query that later ones read as `step.<name>`."""

    name: str
    select: str
    stored: bool = True
    """False for a view, which is worked out wherever it is read."""


class Engine(Protocol):
    """Each method raises DataError for what it cannot read."""

    def open(self, source: str, needs: "Needs") -> "Table": ...

    def make(self, step: Step) -> None: ...

    def rows(self, select: str) -> list[tuple[Any, ...]]: ...

    def clear(self) -> None:
        """Drop every step."""

    def script(self, tables: list["Table"], steps: list[Step], selects: list[str]) -> str:
        """The same work as text that runs on its own."""


def start(config: "Config") -> AbstractContextManager[Engine]:
    from pipeline.engine.duck_engine import start_duckdb

    return start_duckdb(config)
