"""The true effect under the headline prior with its point mass at 0: what is left of an estimate once luck is out."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from pipeline.model.aggregates import Floats
from pipeline.stats.arrays import quiet
from pipeline.stats.effect import Effect
from pipeline.stats.evidence import DEFAULT_PRIOR, LiftPrior, relative_error

_TAILS = (0.025, 0.975)
_HALVINGS = 24


@dataclass(frozen=True)
class Belief:
    """[..., component] A normal mixture for the true difference, in standard errors. The first is the point mass."""

    weight: Floats
    centre: Floats
    spread: Floats

    @property
    def mean(self) -> Floats:
        return np.asarray((self.weight * self.centre).sum(-1))

    def quantile(self, share: Floats) -> Floats:
        """`share` broadcasts against the leading axes. Exactly 0 where it falls within the point mass."""
        none, weight, centre, spread = self.weight[..., 0], *(part[..., 1:] for part in vars(self).values())

        def real_below(x: Floats) -> Floats:
            return np.asarray((weight * ndtr((x[..., None] - centre) / spread)).sum(-1))

        negative = real_below(np.zeros(none.shape))
        target = np.where(share > negative, share - none, share)
        low, high = (centre - 8 * spread).min(-1), (centre + 8 * spread).max(-1)
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            short = real_below(middle) < target
            low, high = np.where(short, middle, low), np.where(short, high, middle)
        return np.where((share > negative) & (target <= negative), 0, (low + high) / 2)

    def points(self, shares: Floats) -> Floats:
        """[point] Of one mixture: evenly spread shares become values that are spread as it is."""
        edges = np.r_[0, self.weight.cumsum()]
        component = np.searchsorted(edges[1:-1], shares, "right")
        within = np.clip((shares - edges[component]) / self.weight[component], 1e-9, 1 - 1e-9)
        return np.asarray(self.centre[component] + self.spread[component] * ndtri(within))


@dataclass(frozen=True)
class Expected:
    """Posterior means, and the ends of the central 95%."""

    difference: Floats
    difference_low: Floats
    difference_high: Floats
    lift: Floats
    lift_low: Floats
    lift_high: Floats


def _ratios(s: Floats, prior: LiftPrior) -> Floats:
    return np.asarray((np.r_[0, prior.taus] / np.asarray(s)[..., None]) ** 2)


def log_densities(z: Floats, s: Floats, prior: LiftPrior = DEFAULT_PRIOR) -> Floats:
    """[..., component] Of an estimate `z` standard errors from 0, where one standard error is a lift of `s`."""
    variance = 1 + _ratios(s, prior)
    return np.asarray(-(np.asarray(z)[..., None] ** 2 / variance + np.log(2 * np.pi * variance)) / 2)


@quiet
def belief(z: Floats, s: Floats, prior: LiftPrior = DEFAULT_PRIOR) -> Belief:
    logs = np.log(prior.shares) + log_densities(z, s, prior)
    ratio = _ratios(s, prior)
    kept = ratio / (1 + ratio)
    weight = np.exp(logs - logs.max(-1, keepdims=True))
    return Belief(weight / weight.sum(-1, keepdims=True), kept * np.asarray(z)[..., None], np.sqrt(kept))


@quiet
def belief_in(effect: Effect, prior: LiftPrior = DEFAULT_PRIOR) -> Belief:
    return belief(effect.difference / effect.standard_error, relative_error(effect), prior)


@quiet
def baseline_given(effect: Effect, difference: Floats) -> Floats:
    """The control's mean, had the true difference been this. Part of a challenger's luck is the control's bad luck."""
    spread = effect.spread
    return np.asarray(effect.control_mean + spread.covariance / spread.difference * (effect.difference - difference))


@quiet
def expected(effect: Effect, prior: LiftPrior = DEFAULT_PRIOR) -> Expected:
    beliefs = belief_in(effect, prior)
    tails = np.reshape(_TAILS, (2,) + (1,) * effect.difference.ndim)
    differences = np.concatenate([beliefs.mean[None], beliefs.quantile(tails)]) * effect.standard_error
    # A difference that leaves nothing of the baseline is an unbounded lift.
    sizes = np.maximum(np.sign(effect.control_mean) * baseline_given(effect, differences), 0)
    lifts = differences / sizes
    # Where the baseline could change sign, the lift no longer rises with the difference, and has no meaning.
    apart = differences[1:] - differences[0]
    rises = ((apart == 0) | (np.sign(apart) * (lifts[1:] - lifts[0]) > 1e-9 * np.abs(lifts[0]))).all(0)
    lifts = np.where(np.isnan(effect.lift) | ~rises, np.nan, lifts)
    return Expected(*differences, *(lifts if effect.has_negatives else np.maximum(lifts, -1)))
