"""Quantiles with a variance clustered by unit (Deng, Knoblich and Lu 2018, with post-adjustment).

A quantile is turned into the mean of one value a unit, which all the other statistics then take as any mean.
"""

from dataclasses import dataclass

import numpy as np

from pipeline.aggregates import Cuts, Floats, Moments
from pipeline.stats.arrays import Z_95, quiet
from pipeline.stats.effect import covariance, estimate, linearise


@dataclass(frozen=True)
class Quantile:
    estimate: Floats
    variance: Floats
    ranks: Moments
    """Each unit's rows below the estimate, and its rows."""


@quiet
def clustered(ranks: Moments, cuts: Cuts, q: float) -> Quantile:
    """Widen the interval that independent rows would have by the design effect of the rows' ranks."""
    below, variance = estimate(ranks)
    rows = ranks.n * ranks.mean[..., ranks.columns.index("denominator")]
    # q (1 - q) without ties. Rows that tie with the estimate count half, so they vary less, and they are at least
    # twice as many as `below` is far from q.
    independent = (below * (1 - below) - np.abs(below - q) / 2) / rows
    design_effect = np.fmax(np.where(independent > 0, variance / independent, 1), 1)
    # A tied quantile moves in whole steps. Where its cuts differ, a step may go either way by chance alone.
    least = np.where(cuts.high > cuts.low, cuts.gap, cuts.gap / 2)
    half_width = np.maximum((cuts.high - cuts.low) / 2, least)
    return Quantile(cuts.estimate, design_effect * (half_width / Z_95) ** 2, ranks)


@quiet
def as_mean(quantile: Quantile, part: Moments | None = None) -> Moments:
    """Moments whose mean and its variance are the quantile's: those of each unit's influence on it.

    With `part`, the ranks of some of the group's units, the mean is their quantile to first order.
    """
    whole = quantile.ranks
    part = whole if part is None else part
    gradient = linearise(whole).gradient
    rank_variance = covariance(whole, gradient, gradient) / whole.n
    slope = np.where(rank_variance > 0, np.sqrt(quantile.variance / rank_variance), 0)
    mean = quantile.estimate - slope * ((part.mean - whole.mean) * gradient).sum(-1)
    variance = np.where(slope > 0, slope**2 * covariance(part, gradient, gradient), quantile.variance * whole.n)

    column = whole.columns.index("denominator")
    rows = whole.n * whole.mean[..., column]
    # When one unit holds every row, its squared rows are the squared total, and nothing is known of other units.
    lone = whole.scatter[..., column, column] + rows**2 / whole.n >= rows**2 * (1 - 1e-9)
    n = np.where(np.isfinite(mean), np.where(lone, np.minimum(part.n, 1), part.n), 0)
    scatter = np.where(n > 1, variance * (n - 1), 0)
    return Moments(("value",), n, np.where(n > 0, mean, 0)[..., None], scatter[..., None, None])
