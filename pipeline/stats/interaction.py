"""Whether two experiments' effects depend on each other."""

import numpy as np

from pipeline.model.aggregates import Floats, Moments
from pipeline.stats.arrays import quiet
from pipeline.stats.classical import z_test
from pipeline.stats.effect import covariance, estimate, linearise

_LEAST_UNITS = 30


@quiet
def interaction_p_values(cells: Moments) -> Floats:
    """Test each 2×2 table of two experiments' cells [..., variant, other variant, stratum] for an interaction.

    Effects that multiply do not add, and effects that add do not multiply. So both the difference of differences and
    the ratio of ratios are tested, and the larger p-value is returned, as [..., challenger, other challenger].
    """
    rows, columns = (np.arange(1, size) for size in cells.n.shape[-3:-1])
    corners = np.stack(np.broadcast_arrays(0 * rows[:, None], 0, rows[:, None], rows[:, None]), -1)
    others = np.stack(np.broadcast_arrays(0 * columns, columns, 0, columns), -1)
    leading = (slice(None),) * (cells.n.ndim - 3)
    table = cells[*leading, corners, others[None]]  # [..., challenger, other challenger, corner, stratum]
    used = (table.n >= _LEAST_UNITS).all(-2, keepdims=True)
    means, own = estimate(table)
    together = table.pool(-2)
    gradient = linearise(together).gradient
    # A small cell that has missed the rare large values understates its own variance.
    variances = np.fmax(own, covariance(together, gradient, gradient)[..., None, :] / table.n)
    weights = np.where(used, 1 / (1 / table.n).sum(-2, keepdims=True), 0)
    weights /= weights.sum(-1, keepdims=True)
    mean, variance = (np.where(used, each, 0).sum(-1) for each in (weights * means, weights**2 * variances))
    signs = np.array([1, -1, -1, 1])
    additive = z_test(mean @ signs, variance.sum(-1)).p_value
    multiplicative = z_test(np.log(mean) @ signs, (variance / mean**2).sum(-1)).p_value
    return np.where(np.isnan(additive), np.nan, np.fmax(additive, multiplicative))
