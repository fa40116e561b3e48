"""Units in several parts, worked out in turn. DuckDB spills well up to a few times its memory, and no further."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

# An exposure takes about 100 bytes while entries are found, and a step can be about three times as large as memory.
_BYTES_AN_EXPOSURE = 100 / 3
_SMALLER = 5
"""How many small shards stand for one that spills."""
# The join to events must not spill at all, which would undo their order.
_BYTES_A_UNIT, _BYTES_A_TOTAL = 100, 24


@dataclass(frozen=True)
class Shard:
    """The units whose id's hash leaves `number` when it is divided by `of`."""

    number: int = 0
    of: int = 1


ALL_UNITS = Shard()


def shards(exposures: int, memory: float, finer: int) -> tuple[Shard, ...]:
    """As many as these exposures need, times `finer`."""
    # An odd count leaves the low bits of the hash, by which DuckDB places rows, evenly spread within a shard.
    return _cut_into((math.ceil(exposures * _BYTES_AN_EXPOSURE / memory) | 1) * finer)


def small_shards(shards: Sequence[Shard]) -> tuple[Shard, ...]:
    """So many in their place that none spills."""
    return _cut_into(len(shards) * _SMALLER)


def _cut_into(count: int) -> tuple[Shard, ...]:
    return tuple(Shard(number, count) for number in range(count))


def range_count(units: int, totals: int, memory: float, finer: int) -> int:
    """Into how many ranges of their keys so many units must be cut, each unit with so many totals."""
    return max(math.ceil(units * (_BYTES_A_UNIT + _BYTES_A_TOTAL * totals) / memory), 1) * finer
