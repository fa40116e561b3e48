"""Units in several shards, worked out one after another.

DuckDB spills well up to a few times its memory, and fails far beyond. Each shard costs a further scan of the sources.
"""

import math
from dataclasses import dataclass

# An exposure takes about 100 bytes while entries are found, and a step can be about three times as large as memory.
_BYTES_AN_EXPOSURE = 100 / 3


@dataclass(frozen=True)
class Shard:
    """The units whose id's hash leaves `number` when it is divided by `of`."""

    number: int = 0
    of: int = 1


ALL_UNITS = Shard()


def shards(exposures: int, memory: float, finer: int) -> tuple[Shard, ...]:
    """As many as these exposures need, times `finer`."""
    # An odd count leaves the low bits of the hash, by which DuckDB places rows, evenly spread within a shard.
    count = (math.ceil(exposures * _BYTES_AN_EXPOSURE / memory) | 1) * finer
    return tuple(Shard(number, count) for number in range(count))
