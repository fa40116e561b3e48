"""Small tools for frozen values whose fields are arrays."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from operator import itemgetter
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Flags = NDArray[np.bool_]

Value = TypeVar("Value")
Key = TypeVar("Key")
Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])

_ARRAYS = (np.ndarray, np.generic)
_FULL_STACK = 2000
"""A larger stack would take more memory, and save no more time."""

LARGEST = 1e300
"""Bayes factors and odds stop here, so that they stay numbers in JSON."""
Z_95 = 1.959963984540054


def quiet(function: Function) -> Function:
    """NaN and infinity are answers here (an empty arm, an unbounded end), so numpy need not warn of them."""
    return np.errstate(all="ignore")(function)


def each(change: Callable[..., Any], value: Value, *others: Value) -> Value:
    """The value with `change` applied to each of its arrays, together with the same array of the others."""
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
    """Values of one shape as one, along a new first axis."""
    return each(lambda *arrays: np.array(arrays), *values)


def in_stacks(
    work: Callable[[list[Value]], Iterable[Result]],
    items: Mapping[Key, Value],
    likeness: Callable[[Value], Hashable],
    size: Callable[[Value], int] = lambda item: 1,
) -> dict[Key, Result]:
    """The result for each item, where `work` takes a list of items of the same likeness and gives a result for each."""
    stacks: dict[Hashable, list[Key]] = defaultdict(list)
    filled: Counter[Hashable] = Counter()
    for key, item in items.items():
        alike = likeness(item)
        stacks[alike, filled[alike] // _FULL_STACK].append(key)
        filled[alike] += size(item)
    results: dict[Key, Result] = {}
    for keys in stacks.values():
        results.update(zip(keys, work([items[key] for key in keys]), strict=True))
    return {key: results[key] for key in items}


def choose(condition: Flags, value: Value, other: Value) -> Value:
    return each(lambda first, second: np.where(condition, first, second), value, other)


def finite_or(array: NDArray[np.float64], otherwise: float) -> NDArray[np.float64]:
    return np.where(np.isfinite(array), array, otherwise)


def plain(array: NDArray[Any]) -> Any:
    """Nested lists of Python's own values, with None for what is not finite, and no negative zero."""
    if array.dtype.kind != "f":
        return array.tolist()
    known = np.isfinite(array)
    return (array + 0.0 if known.all() else np.where(known, array + 0.0, np.array(None))).tolist()
