"""Helpers that treat a frozen dataclass of arrays as one array, to be indexed, stacked or converted for JSON."""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Flags = NDArray[np.bool_]

Value = TypeVar("Value")
Function = TypeVar("Function", bound=Callable[..., Any])

_ARRAYS = (np.ndarray, np.generic)

LARGEST = 1e300
"""Bayes factors and odds stop here, so that they stay numbers in JSON."""
Z_95, Z_ONE_SIDED_95 = 1.959963984540054, 1.645


def quiet(function: Function) -> Function:
    """Silence numpy's warnings in a function whose NaN and infinity are answers: an empty arm, an unbounded end."""
    return np.errstate(all="ignore")(function)


def each(change: Callable[..., Any], value: Value, *others: Value) -> Value:
    """Apply `change` to each array in a nested dataclass, passing the matching arrays of `others` with it."""
    if isinstance(value, _ARRAYS):
        return change(value, *others)  # type: ignore[no-any-return]
    if not (names := getattr(value, "__dataclass_fields__", None)):
        return value
    if others:
        values = (value, *others)
        return type(value)(*[each(change, *[getattr(one, name) for one in values]) for name in names])
    parts = [getattr(value, name) for name in names]
    return type(value)(*[change(part) if isinstance(part, _ARRAYS) else each(change, part) for part in parts])


def take(value: Value, index: Any) -> Value:
    return each(itemgetter(index), value)


def stacked(values: Sequence[Value]) -> Value:
    """Stack dataclasses of one shape into one, along a new first axis."""
    return each(lambda *arrays: np.array(arrays), *values)


def choose(condition: Flags, value: Value, other: Value) -> Value:
    return each(lambda first, second: np.where(condition, first, second), value, other)


def finite_or(array: NDArray[np.float64], otherwise: float) -> NDArray[np.float64]:
    return np.where(np.isfinite(array), array, otherwise)


def plain(array: NDArray[Any]) -> Any:
    """Convert an array to nested Python lists, with None for what is not finite, and no negative zero."""
    if array.dtype.kind != "f":
        return array.tolist()
    known = np.isfinite(array)
    return (array + 0.0 if known.all() else np.where(known, array + 0.0, np.array(None))).tolist()
