"""Imports the optional libraries that only some sources need, and says how to install a missing one."""

from importlib import import_module
from importlib.metadata import PackageNotFoundError, requires
from typing import Any

from pipeline.model.errors import DataError


def import_extra(module: str, extra: str, what: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise missing_extra(extra, what) from None


def missing_extra(extra: str, what: str) -> DataError:
    """Build the error for a missing extra. It names the libraries, since pip would seek abreport in a registry."""
    try:
        listed = [requirement.partition(";") for requirement in requires("abreport") or ()]
    except PackageNotFoundError:
        listed = []
    wanted = [f'"{name.strip()}"' for name, _, marker in listed if f"'{extra}'" in marker.replace('"', "'")]
    command = f"pip install {' '.join(wanted)}" if wanted else f'pip install ".[{extra}]" in a clone of abreport'
    return DataError(f"{what} needs the {extra} extra, which is not installed. Run: {command}")
