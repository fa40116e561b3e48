"""How a metric without a window grows with the time since a unit's entry."""

import numpy as np

from pipeline.model.aggregates import Floats, Moments
from pipeline.stats.arrays import quiet

_POWERS = np.linspace(0, 2, 21)


@quiet
def growth_powers(by_day: Moments, ages: Floats) -> tuple[float, float] | None:
    """Fit the exponents b in `age ** b` for a unit's mean and variance, from the older half of units against the newer.

    `by_day` is [variant, day of entry], and `ages` [day of entry]. Return None where all units are of one age.
    """
    cohorts = by_day.pool(0)
    older = cohorts.n.cumsum() - cohorts.n / 2 < cohorts.n.sum() / 2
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
