"""Statistics of moments by day of entry: their running totals, and their growth with a unit's age."""

import numpy as np

from pipeline.model.aggregates import Counts, Floats, Moments
from pipeline.stats.arrays import Flags, quiet

_POWERS = np.linspace(0, 2, 21)


def accumulate(by_day: Moments, phase_of_day: Counts) -> Moments:
    """Turn [..., day] into running totals [..., day, phase] of all units that had entered by each day."""
    in_phase = phase_of_day[:, None] == np.unique(phase_of_day)
    n = by_day.n[..., None] * in_phase
    # Sums of squares are taken about a mean of the phase, or a large offset would swallow the variance.
    means = np.broadcast_to(by_day.mean[..., None, :], (*n.shape, len(by_day.columns)))
    anchor = np.take_along_axis(means, n.argmax(-2, keepdims=True)[..., None], -3)
    away = means - anchor
    squares = by_day.scatter[..., None, :, :] * in_phase[..., None, None]
    squares = squares + n[..., None, None] * away[..., :, None] * away[..., None, :]

    total = n.cumsum(-2)
    shift = (n[..., None] * away).cumsum(-3) / np.maximum(total, 1)[..., None]
    scatter = squares.cumsum(-4) - total[..., None, None] * shift[..., :, None] * shift[..., None, :]
    return Moments(by_day.columns, total, np.where(total[..., None] > 0, anchor + shift, 0), scatter)


def older_half(units: Floats) -> Flags:
    """Mark the days of entry that hold the first half of the units."""
    return np.asarray(units.cumsum() - units / 2 < units.sum() / 2)


@quiet
def growth_powers(by_day: Moments, ages: Floats) -> tuple[float, float] | None:
    """Fit the exponents b in `age ** b` for a unit's mean and variance, from the older half of units against the newer.

    `by_day` is [variant, day of entry], and `ages` [day of entry]. Return None where all units are of one age.
    """
    cohorts = by_day.pool(0)
    older = older_half(cohorts.n)
    if older.all() or not older.any():
        return None
    column = cohorts.columns.index("denominator" if "denominator" in cohorts.columns else "value")
    old, newer = cohorts[older].pool(0), cohorts[~older].pool(0)
    grown = cohorts.n * ages ** _POWERS[:, None]
    ratios = grown[:, older].sum(1) / old.n / (grown[:, ~older].sum(1) / newer.n)

    def power(ratio: Floats, low: float, high: float) -> float:
        return float(np.clip(np.nan_to_num(np.interp(ratio, ratios, _POWERS)), low, high))

    of_mean = power(old.mean[column] / newer.mean[column], 0, 1)
    variances = old.scatter[column, column] / old.n / (newer.scatter[column, column] / newer.n)
    return of_mean, power(variances, of_mean, 2 * of_mean)
