"""From one experiment's aggregates to its result: rows, health checks and the verdict."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pipeline.analysis.experiment import Measurements, analyse, failed, measure_experiments

__all__ = ["Measurements", "analyse", "failed", "measure_experiments"]


def __getattr__(name: str) -> Any:
    # `compare` shares this package's modules, and should not wait for the config's.
    if name in __all__:
        return getattr(import_module(f"{__name__}.experiment"), name)
    raise AttributeError(name)
