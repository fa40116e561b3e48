"""Quantiles with a variance clustered by unit (Deng, Knoblich and Lu 2018, with post-adjustment).

A quantile is turned into the mean of one value a unit, which all the other statistics then take as any mean.
"""

from dataclasses import dataclass

import numpy as np

from pipeline.model.aggregates import Floats, Moments, QuantileBounds, Segment
from pipeline.stats.arrays import Z_95, quiet
from pipeline.stats.effect import covariance, estimate, linearise

LEAST_ROWS_BEYOND = 5
"""With fewer rows expected on one side of a quantile, its interval would reach past the last of them."""


@dataclass(frozen=True)
class Quantile:
    estimate: Floats
    variance: Floats
    """NaN where the rows are too few, or all from one unit."""
    ranks: Moments
    """The moments of each unit's number of rows below the estimate (ties count half), and of its number of rows."""


@quiet
def clustered(ranks: Moments, bounds: QuantileBounds, q: float) -> Quantile:
    """Take the variance from the order statistics' interval for independent rows, times the units' design effect."""
    below, variance = estimate(ranks)
    column = ranks.columns.index("denominator")
    rows = ranks.n * ranks.mean[..., column]
    # Without ties, a row's rank has the variance q (1 - q). Rows that tie with the estimate count half, so they vary
    # less, and their share is at least twice the distance of `below` from q.
    independent = (below * (1 - below) - np.abs(below - q) / 2) / rows
    design_effect = np.fmax(np.where(independent > 0, variance / independent, 1), 1)
    # A tied quantile moves in whole steps. Where its bounds differ, a step may go either way by chance alone.
    least = np.where(bounds.high > bounds.low, bounds.gap, bounds.gap / 2)
    half_width = np.maximum((bounds.high - bounds.low) / 2, least)
    # The units' squared rows add up to the squared total only when one unit holds them all.
    shared = ranks.scatter[..., column, column] + rows**2 / ranks.n < rows**2 * (1 - 1e-9)
    enough = shared & (rows * min(q, 1 - q) > LEAST_ROWS_BEYOND - 1e-6)
    return Quantile(bounds.estimate, np.where(enough, design_effect * (half_width / Z_95) ** 2, np.nan), ranks)


def comparable_moments(segment: Segment, q: float | None) -> Moments:
    """Return a segment's moments or, for a quantile, those of its units' influence on it."""
    return as_mean(clustered(segment.moments, segment.bounds, q)) if segment.bounds and q else segment.moments


@quiet
def as_mean(quantile: Quantile, part: Moments | None = None) -> Moments:
    """Return the moments of each unit's influence on the quantile, whose mean has the quantile's value and variance.

    With `part`, the ranks of some of the group's units, the mean is their quantile to first order.
    """
    whole = quantile.ranks
    # A quantile without a variance is like the mean of one unit, and has no parts.
    known = np.isfinite(quantile.variance)
    part, n = (whole, np.where(known, whole.n, 1)) if part is None else (part, np.where(known, part.n, 0))
    gradient = linearise(whole).gradient
    rank_variance = covariance(whole, gradient, gradient) / whole.n
    slope = np.where(known & (rank_variance > 0), np.sqrt(quantile.variance / rank_variance), 0)
    mean = quantile.estimate - slope * ((part.mean - whole.mean) * gradient).sum(-1)
    variance = np.where(slope > 0, slope**2 * covariance(part, gradient, gradient), quantile.variance * whole.n)
    n = np.where(np.isfinite(mean), n, 0)
    scatter = np.where(n > 1, variance * (n - 1), 0)
    return Moments(("value",), n, np.where(n > 0, mean, 0)[..., None], scatter[..., None, None])
