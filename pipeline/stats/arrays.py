"""Small tools for frozen values whose fields are arrays."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Flags = NDArray[np.bool_]

Value = TypeVar("Value")
Function = TypeVar("Function", bound=Callable[..., Any])

LARGEST = 1e300
"""Bayes factors and odds stop here, so that they stay numbers in JSON."""
Z_95 = 1.959963984540054


def quiet(function: Function) -> Function:
    """NaN and infinity are answers here (an empty arm, an unbounded end), so numpy need not warn of them."""
    return np.errstate(all="ignore")(function)


def each(change: Callable[..., Any], value: Value, *others: Value) -> Value:
    """The value with `change` applied to each of its arrays, together with the same array of the others."""
    if isinstance(value, np.ndarray | np.generic):
        return change(value, *others)  # type: ignore[no-any-return]
    if not is_dataclass(value) or isinstance(value, type):
        return value
    parts = {f.name: each(change, *(getattr(one, f.name) for one in (value, *others))) for f in fields(value)}
    return replace(value, **parts)


def take(value: Value, index: Any) -> Value:
    return each(lambda array: array[index], value)


def choose(condition: Flags, value: Value, other: Value) -> Value:
    return each(lambda first, second: np.where(condition, first, second), value, other)


def plain(array: NDArray[Any]) -> Any:
    """Nested lists of Python's own values, with None for what is not finite."""
    if array.dtype.kind == "f":
        array = np.where(np.isfinite(array), (array + 0.0).astype(object), np.array(None))
    return array.tolist()
