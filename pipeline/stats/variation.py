"""Tests of whether an effect is the same everywhere: between segments, over time, and beside another experiment."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from pipeline.model.aggregates import Counts, Floats, Moments
from pipeline.stats.arrays import Z_95, quiet
from pipeline.stats.classical import Test, chi_squared, z_test
from pipeline.stats.effect import Effect, covariance, estimate, linearise

_CUTS = np.array([0.25, 0.5, 0.75])
"""The information fractions at which the earlier entrants are compared with all units."""

JUMPED = 0.0001
"""The p-value under which a change between two nights is not put down to chance."""
_EXTRA_NOISE = 0.3
"""Extra noise, in standard errors: without a window, new events move a lift even at the same precision."""
_LARGEST_ERROR = 0.2
"""Above this relative standard error, a lift rests on so few events that each makes it leap, so it is not tested."""
_LEAST_UNITS = 30
_WORSE = 0.01
LOOK_AHEAD = 21
"""The days for which a gain that wore off must be able to bear its latest loss, before it counts again."""


@dataclass(frozen=True)
class Drift:
    p_value: Floats
    cut: Counts
    """The look up to which the effect differed most from the rest."""


def _comparable(effect: Effect) -> tuple[Floats, Floats]:
    """Return the effect and its precision, on a scale where the same lift on different baselines is the same number.

    That is the difference over the midpoint of the arms, which stays bounded when the control has few hits. Where
    values can be negative a baseline can be near 0, and the difference itself is taken.
    """
    level = 1.0 if effect.has_negatives else (effect.control_adjusted + effect.adjusted) / 2
    size, precision = effect.difference / level, (level / effect.standard_error) ** 2
    known = np.isfinite(size + precision) & (np.asarray(level) > 0)
    return np.where(known, size, 0), np.where(known, precision, 0)


@quiet
def heterogeneity(effects: Effect) -> Test:
    """Run Cochran's Q test over the last axis, whose entries are separate groups of units."""
    size, precision = _comparable(effects)
    common = (precision * size).sum(-1, keepdims=True) / precision.sum(-1, keepdims=True)
    return chi_squared((precision * (size - common) ** 2).sum(-1), (precision > 0).sum(-1) - 1.0)


@quiet
def cohort_drift(running: Effect) -> Drift:
    """Test whether the effect drifts, from running results along the last axis: each look holds all earlier units.

    With a steady effect, the gap between an earlier estimate and the last has the difference of their variances, so
    running totals are all that is needed. Three looks are tested, with Bonferroni's correction.
    """
    size, precision = _comparable(running)
    share = precision / precision[..., -1:]
    usable = (share >= 0.1) & (share <= 0.9)
    z = np.where(usable, np.abs(size - size[..., -1:]) * np.sqrt(precision / (1 - share)), np.nan)
    looks = np.where(usable[..., None, :], np.abs(share[..., None, :] - _CUTS[:, None]), np.inf).argmin(-1)
    tried = np.take_along_axis(z, looks, -1)
    distinct = 1 + (np.diff(looks) != 0).sum(-1)
    cut = np.take_along_axis(looks, tried.argmax(-1)[..., None], -1)[..., 0]
    return Drift(np.minimum(2 * distinct * ndtr(-tried.max(-1)), 1), cut)


@quiet
def jump(lifts: Floats, errors: Floats) -> Floats:
    """Return the p-value of each change in a lift from one night to the next, along the last axis.

    The later night holds the earlier one's data, so the change has the difference of their variances.
    """
    variance = np.abs(np.diff(errors**2)) + (_EXTRA_NOISE * errors[..., 1:]) ** 2
    steady = np.maximum(errors[..., 1:], errors[..., :-1]) <= _LARGEST_ERROR
    return np.where(steady, 2 * ndtr(-np.abs(np.diff(lifts)) / np.sqrt(variance)), 1)


@dataclass(frozen=True)
class Course:
    """How an effect goes on after the first period since entry."""

    worst: int
    """The later period with the strongest sign of harm."""
    p_value: float
    """The one-sided p-value of that harm, with Bonferroni's correction for the later periods."""
    starts_with_a_gain: bool
    """The first period is proven better."""
    adds_up_to_a_gain: bool
    """The periods' differences together are proven better, their errors taken as independent."""
    stays_ahead: bool
    """The total would stay a gain if the latest period's lower bound went on for `LOOK_AHEAD` more days."""

    @property
    def turns_worse(self) -> bool:
        return self.starts_with_a_gain and self.p_value < _WORSE

    def has_worn_off(self, *, before: bool) -> bool:
        """Say whether the gain has worn off, given the answer of the night `before`.

        While a loss goes on, the total is proven a gain again whenever its periods grow more precise, until the next
        one is added. So that alone does not undo the finding.
        """
        if before:
            return not (self.adds_up_to_a_gain and self.stays_ahead)
        return self.turns_worse and not self.adds_up_to_a_gain


@quiet
def wearing_off(periods: Effect, *, lower_is_better: bool, days: int = 7) -> Course:
    """Describe one challenger's course from its effect in each period since entry. A period is `days` long."""
    gain, error = periods.difference * (-1 if lower_is_better else 1), periods.standard_error
    known = error > 0
    z = np.where(known, gain / error, np.inf)
    worst = 1 + int(z[1:].argmin())
    p_value = min(float(ndtr(z[worst])) * max(int(known[1:].sum()), 1), 1.0)
    total, latest = gain[known].sum(), np.flatnonzero(np.isfinite(error)).max(initial=0)
    return Course(
        worst,
        p_value,
        bool(known[0] and z[0] > Z_95),
        bool(total > Z_95 * np.sqrt((error[known] ** 2).sum())),
        bool(total + LOOK_AHEAD / days * (gain[latest] - Z_95 * error[latest]) > 0),
    )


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
