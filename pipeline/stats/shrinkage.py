"""Shrinkage against the winner's curse: the true effect's posterior under the headline prior and its point mass.

Each prior scale gives a normal component, with the mean k z and the variance k, for k as in the Bayes factor.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from pipeline.model.aggregates import Floats
from pipeline.stats.arrays import quiet
from pipeline.stats.effect import Effect
from pipeline.stats.evidence import DEFAULT_PRIOR, LiftPrior, relative_error

_TAILS = (0.025, 0.975)
PULL = 10
"""In `fit`, the default prior counts for as much as this many experiments."""

_MOST_STEPS = 5000
_HALVINGS = 18
_NARROWEST = 1e-9
_MOST_CORRELATION = 1 - 1e-9


@dataclass(frozen=True)
class NormalMixture:
    """[..., component] A posterior for the true difference, in standard errors. A `spread` of 0 is a point mass."""

    weight: Floats
    centre: Floats
    spread: Floats

    @classmethod
    def as_measured(cls, z: Floats) -> "NormalMixture":
        """Return the posterior under a flat prior, for an estimate that was not selected for being high."""
        one = np.ones((*z.shape, 1))
        return cls(one, z[..., None], one)

    @property
    def mean(self) -> Floats:
        return np.asarray((self.weight * self.centre).sum(-1))

    def quantile(self, share: Floats) -> Floats:
        """Find a quantile by bisection, or exactly 0 within the point mass. `share` broadcasts over leading axes."""
        is_nothing = (self.centre == 0) & (self.spread == 0)
        none, weight = (self.weight * is_nothing).sum(-1), self.weight * ~is_nothing
        centre, spread = self.centre, np.maximum(self.spread, _NARROWEST)

        def real_below(x: Floats) -> Floats:
            return np.asarray((weight * ndtr((x[..., None] - centre) / spread)).sum(-1))

        negative = real_below(np.zeros(none.shape))
        target = np.where(share > negative, share - none, share)
        low, high = (centre - 8 * spread).min(-1), (centre + 8 * spread).max(-1)
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            short = real_below(middle) < target
            low, high = np.where(short, middle, low), np.where(short, high, middle)
        # Within the remaining bracket, the distribution function is as good as linear.
        at_low, at_high = real_below(low), real_below(high)
        within = np.clip((target - at_low) / np.maximum(at_high - at_low, 1e-300), 0, 1)
        return np.where((share > negative) & (target <= negative), 0, low + within * (high - low))

    def points(self, shares: Floats) -> Floats:
        """Turn evenly spread numbers from 0 to 1 into values that are distributed as this one mixture is."""
        edges = np.r_[0, self.weight.cumsum()]
        component = np.searchsorted(edges[1:-1], shares, "right")
        within = np.clip((shares - edges[component]) / self.weight[component], 1e-9, 1 - 1e-9)
        return np.asarray(self.centre[component] + self.spread[component] * ndtri(within))


@dataclass(frozen=True)
class Dependence:
    """[..., hypothesis] A prior for a second true difference, the follower's, given a first, the leader's.

    The follower's is `slope` times the leader's plus a normal term of its own. Both are in standard errors.
    """

    share: Floats
    slope: Floats
    own_spread: Floats


@dataclass(frozen=True)
class BivariateMixture:
    """[..., component] A normal mixture for two true differences."""

    weight: Floats
    centre: Floats
    """[..., component, (leader, follower)]"""
    covariance: Floats

    def combined(self, of_leader: ArrayLike, of_follower: ArrayLike) -> NormalMixture:
        """Return the posterior of a weighted sum of the two differences."""
        weights = np.stack(np.broadcast_arrays(of_leader, of_follower), -1)[..., None, :]
        variance = np.einsum("...i,...ij,...j", weights, self.covariance, weights)
        return NormalMixture(self.weight, (weights * self.centre).sum(-1), np.sqrt(np.maximum(variance, 0)))


def _ratios(s: Floats, prior: LiftPrior) -> Floats:
    return np.asarray((np.r_[0, prior.taus] / np.asarray(s)[..., None]) ** 2)


def log_densities(z: Floats, s: Floats, prior: LiftPrior = DEFAULT_PRIOR) -> Floats:
    """Return the log density [..., component] of the estimate `z`, where one standard error is a lift of `s`."""
    variance = 1 + _ratios(s, prior)
    return np.asarray(-(np.asarray(z)[..., None] ** 2 / variance + np.log(2 * np.pi * variance)) / 2)


@quiet
def shrunk_posterior(z: Floats, s: Floats, prior: LiftPrior = DEFAULT_PRIOR) -> NormalMixture:
    logs = np.log(prior.shares) + log_densities(z, s, prior)
    ratio = _ratios(s, prior)
    kept = ratio / (1 + ratio)
    weight = np.exp(logs - logs.max(-1, keepdims=True))
    return NormalMixture(weight / weight.sum(-1, keepdims=True), kept * np.asarray(z)[..., None], np.sqrt(kept))


@quiet
def effect_posterior(effect: Effect, prior: LiftPrior = DEFAULT_PRIOR) -> NormalMixture:
    return shrunk_posterior(effect.difference / effect.standard_error, relative_error(effect), prior)


@quiet
def joint_posterior(
    leader: NormalMixture, leader_z: Floats, z: Floats, correlation: Floats, link: Dependence
) -> BivariateMixture:
    """Return the joint posterior of a leader's and a follower's true differences, given the follower's estimate `z`.

    Their errors have this `correlation`, so what is left of `z` without the leader's part is independent evidence. Each
    of the leader's components under each hypothesis is then updated by it as in a Kalman filter.
    """
    rho = np.clip(correlation, -_MOST_CORRELATION, _MOST_CORRELATION)[..., None, None]
    weight, mean, spread = (part[..., :, None] for part in vars(leader).values())
    share, slope, own = (np.asarray(part)[..., None, :] for part in vars(link).values())

    def both(of_leader: ArrayLike, of_follower: ArrayLike) -> Floats:
        return np.stack(np.broadcast_arrays(of_leader, of_follower), -1)

    def outer(vectors: Floats) -> Floats:
        return vectors[..., :, None] * vectors[..., None, :]

    surprise = z[..., None, None] - rho * leader_z[..., None, None] - (slope - rho) * mean
    variance = ((slope - rho) * spread) ** 2 + own**2 + 1 - rho**2
    shared, alone = both(spread, slope * spread), both(0.0, own)
    with_evidence = shared * ((slope - rho) * spread)[..., None] + alone * own[..., None]
    centre = both(mean, slope * mean) + with_evidence * (surprise / variance)[..., None]
    covariance = outer(shared) + outer(alone) - outer(with_evidence) / variance[..., None, None]
    logs = np.log(weight * share) - (surprise**2 / variance + np.log(variance)) / 2
    logs = logs.reshape(*z.shape, logs.shape[-2] * logs.shape[-1])
    weight = np.exp(logs - logs.max(-1, keepdims=True))
    return BivariateMixture(
        weight / weight.sum(-1, keepdims=True),
        centre.reshape(*weight.shape, 2),
        covariance.reshape(*weight.shape, 2, 2),
    )


@quiet
def posterior_given_primary(
    effect: Effect, primary: Effect, slope: Floats, correlation: Floats, prior: LiftPrior = DEFAULT_PRIOR
) -> NormalMixture:
    """Return the posterior of a metric whose difference is `slope` times the primary's, plus a part of its own.

    That part has the headline prior. So revenue that rises only because more people buy is shrunk as far as conversion
    is, and a metric with a slope and a correlation of 0 is shrunk by itself.
    """
    own_spread = np.sqrt(_ratios(relative_error(effect), prior))
    link = Dependence(
        np.asarray(prior.shares), (slope * primary.standard_error / effect.standard_error)[..., None], own_spread
    )
    leader_z, z = (each.difference / each.standard_error for each in (primary, effect))
    return joint_posterior(effect_posterior(primary, prior), leader_z, z, correlation, link).combined(0.0, 1.0)


def summary(beliefs: NormalMixture) -> Floats:
    """Return the posterior mean and the ends of the central 95%, as [(mean, low, high), ...]."""
    tails = np.reshape(_TAILS, (2,) + (1,) * beliefs.mean.ndim)
    return np.concatenate([beliefs.mean[None], beliefs.quantile(tails)])


@quiet
def baseline_given(effect: Effect, difference: Floats) -> Floats:
    """Estimate the control's true mean, given the true difference. Part of a challenger's luck is the control's."""
    spread = effect.spread
    return np.asarray(effect.control_mean + spread.covariance / spread.difference * (effect.difference - difference))


@quiet
def lifts_given(effect: Effect, differences: Floats) -> Floats:
    """Convert true differences [(mean, low, high), ...] to lifts, which may pass -100%."""
    # A difference that leaves nothing of the baseline is an unbounded lift.
    sizes = np.maximum(np.sign(effect.control_mean) * baseline_given(effect, differences), 0)
    lifts = differences / sizes
    # Where the baseline could change sign, the lift no longer rises with the difference, and has no meaning.
    apart = differences[1:] - differences[0]
    rises = ((apart == 0) | (np.sign(apart) * (lifts[1:] - lifts[0]) > 1e-9 * np.abs(lifts[0]))).all(0)
    return np.where(np.isnan(effect.lift) | ~rises, np.nan, lifts)


def fit(z: Floats, s: Floats, counts: ArrayLike = 1.0) -> LiftPrior:
    """Fit the prior's weights and point mass to past results (empirical Bayes, as in Stephens 2017).

    EM finds the unique posterior mode under a Dirichlet prior about the default. Each result is `z` standard errors
    from 0, where one standard error is a lift of `s`, and has the weight `counts`.
    """
    logs = log_densities(z, s)
    densities, counts = np.exp(logs - logs.max(-1, keepdims=True)), np.broadcast_to(counts, z.shape)
    shares = default = np.array(DEFAULT_PRIOR.shares)
    for _ in range(_MOST_STEPS):
        claimed = shares * ((counts / (densities @ shares)) @ densities) + PULL * default
        before, shares = shares, claimed / claimed.sum()
        if np.abs(shares - before).max() < 1e-8:
            break
    return LiftPrior(weights=tuple((shares[1:] / shares[1:].sum()).tolist()), no_effect=float(shares[0]))
