"""The test that the checks of rows share."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, xlogy

from pipeline.model.aggregates import Floats
from pipeline.stats.arrays import quiet


@quiet
def chance_of_so_few(hits: ArrayLike, misses: ArrayLike, other_hits: ArrayLike, other_misses: ArrayLike) -> Floats:
    """Return the one-sided p-value of so few hits in one group, if both have one rate. Counts need not be whole.

    It is the likelihood-ratio test with Yates's correction, which stays close to Fisher's far into the tail.
    """
    table = np.array(np.broadcast_arrays(hits, misses, other_hits, other_misses), float)
    one, other, all_hits = table[0] + table[1], table[2] + table[3], table[0] + table[2]
    share = all_hits / (one + other)
    expected = np.array([one * share, one * (1 - share), other * share, other * (1 - share)])
    lacking = np.maximum(expected[0] - table[0] - 0.5, 0)
    corrected = np.maximum(expected + np.multiply.outer([-1, 1, 1, -1], lacking), 0)
    statistic = 2 * xlogy(corrected, corrected / expected).sum(0)
    return np.where(lacking > 0, ndtr(-np.sqrt(np.maximum(statistic, 0))), 1.0)
