"""Results as strict JSON, and back."""

from functools import cache
from typing import Any

from pydantic import TypeAdapter

from pipeline.results import ExperimentResult, Night


@cache
def _adapter(shape: type) -> TypeAdapter[Any]:
    return TypeAdapter(shape)


def dump(result: Night | ExperimentResult) -> bytes:
    return _adapter(type(result)).dump_json(result, indent=1) + b"\n"


def parse(text: bytes | str) -> Night:
    night: Night = _adapter(Night).validate_json(text)
    return night
