"""abreport: from raw events to a decision report."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pipeline.commands.analyse import analyse
    from pipeline.commands.ask import ask
    from pipeline.commands.compare import compare
    from pipeline.commands.run import run

__all__ = ["analyse", "ask", "compare", "run"]
__version__ = "0.3.0"


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `abreport --help` does not wait for numpy and DuckDB.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"pipeline.commands.{name}"), name)
