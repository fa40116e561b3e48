"""Power analysis for `plan` and `audit`: how a lift changes a metric's variance, and the search for enough power."""

import math
from collections.abc import Callable

import numpy as np
from scipy.special import ndtri

from pipeline.model.aggregates import Floats
from pipeline.stats.arrays import quiet

USUAL_POWER = 0.8

_LARGEST_GAIN = 100.0
# The search's tolerance on the probit of power: 0.01 is about 0.3 points of power.
_NEAR_ENOUGH = 0.01


def largest_gain(mean: float, *, is_rate: bool, lower_is_better: bool) -> float:
    """Return the largest possible gain: a rate stops at 1, and a metric that should fall is taken to stop at 0."""
    if lower_is_better:
        return 1.0
    return min(1 / mean - 1, _LARGEST_GAIN) if is_rate else _LARGEST_GAIN


@quiet
def sd_factor(mean: Floats, lift: float, *, is_rate: bool, has_negatives: bool) -> Floats:
    """Return the factor by which a lift changes the standard deviation of a unit's value.

    An amount's variance is taken to grow with its mean, as it does when more units buy. That is halfway between adding
    the same to every value and multiplying each.
    """
    if not is_rate:
        return np.full(mean.shape, 1.0 if has_negatives else math.sqrt(max(1 + lift, 0)))
    moved = np.clip(mean * (1 + lift), 0, 1)
    return np.where(mean * (1 - mean) > 0, np.sqrt(moved * (1 - moved) / (mean * (1 - mean))), 1.0)


def least_with_power(
    power: Callable[[float], float], target: float, guess: float, low: float, high: float, *, whole: bool = False
) -> float | None:
    """Find the least x from `low` (above 0) to `high` at which a rising power reaches the target, or None.

    Each evaluation is a simulation, so the search interpolates where power is nearly linear: its probit against log x.
    """
    short = enough = None
    x = guess
    while True:
        x = min(max(math.ceil(x) if whole else x, low), high)
        spare = float(ndtri(np.clip(power(x), 0.001, 0.999)) - ndtri(target))
        if spare >= 0 and (x <= low or (spare < _NEAR_ENOUGH and not whole)):
            return x
        if spare < 0 and x >= high:
            return None
        short, enough = (short, (x, spare)) if spare >= 0 else ((x, spare), enough)
        if not (short and enough):
            x *= math.exp(-math.copysign(max(0.6 * abs(spare), 0.03), spare))
            x = math.floor(x) if whole and enough else x
        elif enough[0] - short[0] <= (1 if whole else 0.002 * enough[0]):
            return enough[0]
        else:
            part = min(max((_NEAR_ENOUGH / 2 - short[1]) / (enough[1] - short[1]), 0.1), 0.9)
            x = short[0] * (enough[0] / short[0]) ** part
            x = min(x, enough[0] - 1) if whole else x
