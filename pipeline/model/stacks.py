"""Batches similar items, since a numpy call costs about as much for a thousand numbers as for one."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import TypeVar

Key = TypeVar("Key")
Item = TypeVar("Item")
Result = TypeVar("Result")

_FULL_STACK = 2000
"""A larger stack would take more memory, and save no more time."""


def in_stacks(
    work: Callable[[list[Item]], Iterable[Result]],
    items: Mapping[Key, Item],
    likeness: Callable[[Item], Hashable],
    size: Callable[[Item], int] = lambda item: 1,
) -> dict[Key, Result]:
    """Return each item's result. `work` takes a list of items of equal `likeness`, and returns a result for each."""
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
