"""The headline Bayes factor against no difference, and the interval that agrees with it."""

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
        """The point mass, then each scale's part of the rest."""
        return self.no_effect, *((1 - self.no_effect) * weight / sum(self.weights) for weight in self.weights)


DEFAULT_PRIOR = LiftPrior()

# A prior that bets on the one size which an experiment can just detect would double its false winners. So other
# weights never count for more than the default's would, at a standard error of at least this lift.
_CEILING_ERROR = 0.01


@dataclass(frozen=True)
class Evidence:
    """An unbounded end is infinite. The lift's ends are NaN where the control's mean is 0."""

    bayes_factor: Floats
    difference_low: Floats
    difference_high: Floats
    lift_low: Floats
    lift_high: Floats


class _Mixture:
    """log B as a function of z, at given relative standard errors. Components lie along a new first axis."""

    def __init__(self, s: Floats, prior: LiftPrior) -> None:
        shape = (-1,) + (1,) * np.ndim(s)
        r = (np.reshape(prior.taus, shape) / s) ** 2
        self.k = r / (1 + r)
        self.root_k = np.sqrt(self.k)
        self.weight = 2 * np.reshape(prior.weights, shape) / sum(prior.weights) / np.sqrt(1 + r)
        self.largest_k = self.k.max(0)

    def at(self, z: Floats) -> tuple[Floats, Floats]:
        """log B and its derivative. The largest exponent is taken out, so that nothing overflows."""
        peak = z**2 * self.largest_k / 2
        terms = self.weight * np.exp(z**2 * self.k / 2 - peak) * ndtr(z * self.root_k)
        total = terms.sum(0)
        rise = z * (self.k * terms).sum(0) + np.exp(-peak) * (self.weight * self.root_k).sum(0) / np.sqrt(2 * np.pi)
        return peak + np.log(total), rise / total


@quiet
def bayes_factor(z: Floats, s: Floats, prior: LiftPrior = DEFAULT_PRIOR) -> Floats:
    """B for an estimate that is `z` standard errors from 0, where one standard error is a lift of `s`."""
    z, s = np.broadcast_arrays(np.abs(z), s)
    most = LARGEST if prior.weights == DEFAULT_PRIOR.weights else bayes_factor(z, np.maximum(s, _CEILING_ERROR))
    return np.minimum(np.exp(_Mixture(s, prior).at(z)[0]), most)


@quiet
def critical_z(threshold: ArrayLike, s: Floats, prior: LiftPrior = DEFAULT_PRIOR) -> Floats:
    """The z at which B meets a threshold above 1. log B is convex in z, so Newton's method cannot miss."""
    target, s = np.broadcast_arrays(np.log(threshold), s)
    mixture = _Mixture(s, prior)
    z: Floats = np.sqrt(2 * (target - np.log(mixture.weight.sum(0))).clip(1) / mixture.largest_k)
    moving = np.ones(z.shape, bool)
    for _ in range(50):
        value, slope = mixture.at(z)
        # Each stops on its own, so that no digit depends on what else is in the array.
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
    """The standard error as a lift, at most 1. NaN where nothing varies."""
    error = effect.standard_error
    return np.where(error > 0, error / np.maximum(np.abs(effect.pooled_mean), error), np.nan)


@quiet
def fieller(difference: Floats, baseline: Floats, spread: Spread, z: Floats) -> tuple[Floats, Floats]:
    """Fieller's interval: the lifts L for which difference - L |baseline| is within z standard errors of 0.

    At L = 0 that is the test of the difference itself, whatever was adjusted, so the two cannot disagree.
    """
    size = np.abs(baseline)
    # The set is a L² - 2 b L + c ≤ 0, here in units of the baseline.
    lift, reach = difference / size, (z / size) ** 2
    shared = np.sign(baseline) * spread.covariance
    a, b, c = 1 - reach * spread.baseline, lift + reach * shared, lift**2 - reach * spread.difference
    # b² - a c, with its largest terms cancelled by hand.
    discriminant = reach * (spread.difference + 2 * lift * shared + lift**2 * spread.baseline) - reach**2 * (
        spread.baseline * spread.difference - shared**2
    )
    far = b + np.copysign(np.sqrt(np.where(a > 0, np.maximum(discriminant, 0), discriminant)), b)
    first, last = np.minimum(far / a, c / far), np.maximum(far / a, c / far)
    # Two rays: the one that holds the estimate, unless 0 lies in the other.
    upper = (lift >= last) & (first < 0)
    lower = (lift <= first) & (last > 0)
    low = np.where(a >= 0, first, np.where(upper, last, -np.inf))
    high = np.where(a >= 0, last, np.where(lower, first, np.inf))
    return low, high


@quiet
def sequential_test(effect: Effect, threshold: ArrayLike, prior: LiftPrior = DEFAULT_PRIOR) -> Evidence:
    """The Bayes factor, and intervals that exclude 0 exactly when it has reached the threshold."""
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
