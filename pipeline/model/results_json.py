"""Writes results as strict JSON, and reads a night back."""

from functools import cache

from pydantic import TypeAdapter
from pydantic_core import to_json

from pipeline.model.results import Night


def dump(result: object) -> bytes:
    # Writing needs no schema, and building one takes longer than `compare` spends on its statistics.
    return to_json(result, indent=1, inf_nan_mode="null") + b"\n"


def compact(result: object) -> bytes:
    """Serialise without indentation, which would be a fifth of a night's results.json."""
    return to_json(result, inf_nan_mode="null")


@cache
def _reader() -> TypeAdapter[Night]:
    return TypeAdapter(Night)


def parse(text: bytes | str) -> Night:
    return _reader().validate_json(text)
