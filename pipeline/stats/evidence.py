"""The headline Bayes factor against no difference, and the interval that agrees with it.

With no effect, each direction's factor is a martingale in large samples, which is why it can be read every night.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from pipeline.model.aggregates import Floats
from pipeline.stats.arrays import LARGEST, quiet
from pipeline.stats.effect import Effect, Spread


@dataclass(frozen=True)
class LiftPrior:
    """A mixture of half-normal priors on the size of a real lift."""

    taus: tuple[float, ...] = (0.003, 0.01, 0.03, 0.1, 0.3, 1.0)
    weights: tuple[float, ...] = (0.10, 0.15, 0.25, 0.25, 0.15, 0.10)
    no_effect: float = 0.5
    """The point mass at 0. It moves forecasts and expected lifts, and no Bayes factor."""

    @property
    def shares(self) -> tuple[float, ...]:
        """The prior probability of no effect, and then of each scale in `taus`."""
        return self.no_effect, *((1 - self.no_effect) * weight / sum(self.weights) for weight in self.weights)


DEFAULT_PRIOR = LiftPrior()

# A prior that bets on the one size which an experiment can just detect would double its false winners. So a learned
# prior's Bayes factor is capped at the default prior's, taken at a relative standard error of at least this.
_CEILING_ERROR = 0.01


@dataclass(frozen=True)
class Evidence:
    """A Bayes factor and its intervals. An unbounded end is infinite, and a lift's are NaN where the control is 0."""

    bayes_factor: Floats
    difference_low: Floats
    difference_high: Floats
    lift_low: Floats
    lift_high: Floats


class _Mixture:
    """The log Bayes factor as a function of z, with the prior's components along a new first axis.

    B = Σ weight · 2 exp(z² k / 2) Φ(z √k) / √(1 + r), where r = (tau / s)² and k = r / (1 + r).
    """

    def __init__(self, s: Floats, prior: LiftPrior) -> None:
        shape = (-1,) + (1,) * np.ndim(s)
        r = (np.reshape(prior.taus, shape) / s) ** 2
        self.k = r / (1 + r)
        self.root_k = np.sqrt(self.k)
        self.weight = 2 * np.reshape(prior.weights, shape) / sum(prior.weights) / np.sqrt(1 + r)
        self.largest_k = self.k.max(0)

    def at(self, z: Floats) -> tuple[Floats, Floats]:
        """Return log B and its derivative. The largest exponent is factored out, so that nothing overflows."""
        peak = z**2 * self.largest_k / 2
        terms = self.weight * np.exp(z**2 * self.k / 2 - peak) * ndtr(z * self.root_k)
        total = terms.sum(0)
        rise = z * (self.k * terms).sum(0) + np.exp(-peak) * (self.weight * self.root_k).sum(0) / np.sqrt(2 * np.pi)
        return peak + np.log(total), rise / total


@quiet
def bayes_factor(z: Floats, s: Floats, prior: LiftPrior = DEFAULT_PRIOR) -> Floats:
    """Return the Bayes factor of an estimate `z` standard errors from 0, where one standard error is a lift of `s`."""
    z, s = np.broadcast_arrays(np.abs(z), s)
    most = LARGEST if prior.weights == DEFAULT_PRIOR.weights else bayes_factor(z, np.maximum(s, _CEILING_ERROR))
    return np.minimum(np.exp(_Mixture(s, prior).at(z)[0]), most)


@quiet
def critical_z(threshold: ArrayLike, s: Floats, prior: LiftPrior = DEFAULT_PRIOR) -> Floats:
    """Return the z at which the Bayes factor meets a threshold above 1. Its log is convex, so Newton's method works."""
    target, s = np.broadcast_arrays(np.log(threshold), s)
    mixture = _Mixture(s, prior)
    z: Floats = np.sqrt(2 * (target - np.log(mixture.weight.sum(0))).clip(1) / mixture.largest_k)
    moving = np.ones(z.shape, bool)
    for _ in range(50):
        value, slope = mixture.at(z)
        # Each element stops on its own, so that its digits do not depend on what else is in the array.
        step = np.where(moving, (value - target) / slope, 0)
        z = z - step
        moving = np.abs(step) > 1e-7 * z
        if not moving.any():
            break
    if prior.weights == DEFAULT_PRIOR.weights:
        return z
    return np.maximum(z, critical_z(threshold, np.maximum(s, _CEILING_ERROR)))


@quiet
def relative_error(effect: Effect) -> Floats:
    """Return the standard error over the pooled mean, capped at 1, or NaN where nothing varies."""
    error = effect.standard_error
    return np.where(error > 0, error / np.maximum(np.abs(effect.pooled_mean), error), np.nan)


@quiet
def fieller(difference: Floats, baseline: Floats, spread: Spread, z: Floats) -> tuple[Floats, Floats]:
    """Return Fieller's interval: the lifts L for which difference - L |baseline| is within z standard errors of 0.

    At L = 0 that is the test of the difference itself, whatever was adjusted, so the two cannot disagree.
    """
    size = np.abs(baseline)
    # The set is a L² - 2 b L + c ≤ 0, here in units of the baseline.
    lift, reach = difference / size, (z / size) ** 2
    shared = np.sign(baseline) * spread.covariance
    a, b, c = 1 - reach * spread.baseline, lift + reach * shared, lift**2 - reach * spread.difference
    # The discriminant is b² - a c, with its largest terms cancelled algebraically to keep its digits.
    discriminant = reach * (spread.difference + 2 * lift * shared + lift**2 * spread.baseline) - reach**2 * (
        spread.baseline * spread.difference - shared**2
    )
    far = b + np.copysign(np.sqrt(np.where(a > 0, np.maximum(discriminant, 0), discriminant)), b)
    first, last = np.minimum(far / a, c / far), np.maximum(far / a, c / far)
    # Where a < 0 the set is two rays. Return the one that holds the estimate, or no bounds if 0 lies in the other.
    upper = (lift >= last) & (first < 0)
    lower = (lift <= first) & (last > 0)
    low = np.where(a >= 0, first, np.where(upper, last, -np.inf))
    high = np.where(a >= 0, last, np.where(lower, first, np.inf))
    return low, high


@quiet
def sequential_test(effect: Effect, threshold: ArrayLike, prior: LiftPrior = DEFAULT_PRIOR) -> Evidence:
    """Return the Bayes factor, and intervals that exclude 0 exactly when it has reached the threshold."""
    error, s = effect.standard_error, relative_error(effect)
    constant = error == 0
    z = critical_z(threshold, s, prior)
    reach = np.where(constant, np.inf, z * error)
    low, high = fieller(effect.difference, effect.control_mean, effect.spread, z)
    if not effect.has_negatives:
        low, high = np.maximum(low, -1), np.maximum(high, -1)
    known = np.isfinite(effect.lift + error)
    return Evidence(
        bayes_factor=np.where(constant, 1.0, bayes_factor(effect.difference / error, s, prior)),
        difference_low=effect.difference - reach,
        difference_high=effect.difference + reach,
        lift_low=np.where(known, np.where(constant, -np.inf, low), np.nan),
        lift_high=np.where(known, np.where(constant, np.inf, high), np.nan),
    )
