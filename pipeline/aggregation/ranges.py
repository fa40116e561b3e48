"""Splits the units' keys into ranges, which are aggregated one after another so that each fits in memory."""

import math
from itertools import pairwise

import numpy as np

from pipeline.aggregation.plan import Plan
from pipeline.engines import Engine
from pipeline.sql_rendering import render

# These estimates of memory are generous, because a step that spills to disk loses the key order that makes it fast.
_BYTES_AN_EXPOSURE, _BYTES_A_TOTAL = 100, 12
_AFTER_ALL_KEYS = 2**31 - 1


def key_ranges(plan: Plan, engine: Engine, exposures: int, finer: int) -> tuple[range | None, ...]:
    """Return ranges with about equal exposures. Their number is what the memory calls for, times `finer`."""
    totals = sum(len(source.totals) for source in plan.metrics.sources)
    count = math.ceil(exposures * (_BYTES_AN_EXPOSURE + _BYTES_A_TOTAL * totals) / engine.memory) * finer
    if count <= 1 or plan.needs_no_join or not plan.has_keys:
        return (None,)
    bands = engine.rows(render("tuning/key_bands", width=max(exposures // 10_000, 1)))
    if not bands:
        return (None,)
    first_keys, sizes = np.array(bands).T
    cuts = np.searchsorted(sizes.cumsum(), sizes.sum() * np.arange(1, count) / count)
    edges = dict.fromkeys([0, *first_keys[cuts].tolist(), _AFTER_ALL_KEYS])
    return tuple(range(*pair) for pair in pairwise(edges))
