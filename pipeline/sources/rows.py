"""A source's rows as they were saved, before any column is typed for its use."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

Locate = Callable[[tuple[str, ...], str], str | None]
"""From a column's path and one of its values to the file and line where that value first stands."""


Decimal = Literal[".", ",", "likely .", "open"]
"""What a file as a whole says of its decimal mark. `likely .` makes 1.234 a fraction, but leaves 1,234 open."""


@dataclass(frozen=True)
class Rows:
    relation: str
    """The quoted name of a view."""
    columns: Mapping[str, str]
    """Its columns and their types."""
    setup: tuple[str, ...]
    origin: str
    untyped: frozenset[str] = frozenset()
    """Columns that are text only because their file has no types."""
    parsed: bool = False
    """Each scan would parse text again, so the typed columns are worth keeping."""
    decimal: Decimal = "likely ."
    faults: Mapping[str, str] = field(default_factory=dict)
    """Why a column cannot be used, which matters only once it is."""
    locate: Locate = lambda path, value: None
    mend: Callable[[], "Rows"] | None = None
    """What to try when DuckDB cannot read them: gives the same rows from a regular copy, or says what is wrong."""

    def place(self, path: tuple[str, ...], value: str) -> str:
        """Where a value stands, as exactly as can be told."""
        return self.locate(path, value) or self.origin
