"""Results as strict JSON, and back."""

from functools import cache
from typing import TYPE_CHECKING

from pydantic_core import to_json

from pipeline.results import ExperimentResult, Night

if TYPE_CHECKING:
    from pydantic import TypeAdapter


def dump(result: Night | ExperimentResult) -> bytes:
    return to_json(result, indent=1, inf_nan_mode="null") + b"\n"


@cache
def _reader() -> "TypeAdapter[Night]":
    # Imported here because `compare --json` only writes, and pydantic would add a fifth to its time.
    from pydantic import TypeAdapter

    return TypeAdapter(Night)


def parse(text: bytes | str) -> Night:
    return _reader().validate_json(text)
