"""abreport: from raw events to a decision report."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pipeline.commands.compare import compare
    from pipeline.commands.run import run

__all__ = ["compare", "run"]
__version__ = "0.1.0"

_HOMES = {"compare": "pipeline.commands.compare", "run": "pipeline.commands.run"}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `abreport --help` does not wait for numpy and DuckDB.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
