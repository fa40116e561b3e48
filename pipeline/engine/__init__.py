"""What runs the SQL."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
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

    preamble: str
    """What must run before a script. It holds `engine.setup`, which may hold secrets, so no report shows it."""

    def open(self, source: str, needs: "Needs") -> "Table": ...

    def make(self, step: Step) -> None: ...

    def rows(self, select: str) -> list[tuple[Any, ...]]: ...

    def clear(self) -> None:
        """Drop every step."""

    def script(self, tables: list["Table"], steps: list[Step], selects: list[str]) -> str:
        """The same work as text that runs on its own."""


def start(config: "Config", copies: Path | None = None) -> AbstractContextManager[Engine]:
    """`copies` is a folder in which to leave what had to be copied to be read, so that a script can read it later."""
    from pipeline.engine.duck_engine import start_duckdb

    return start_duckdb(config, copies)
