"""Posteriors against each other: the chance that a lift is above a value, the expected loss, and the best variant.

Of two complementary chances the smaller is integrated, so that it keeps about eight digits down to 1e-270.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pipeline.model.aggregates import Counts, Floats
from pipeline.stats.arrays import LARGEST, Flags, choose, each, quiet, take
from pipeline.stats.distributions import Beta, PreciseRate, Student
from pipeline.stats.effect import Effect
from pipeline.stats.quadrature import integrate


@dataclass(frozen=True)
class Rates:
    """Independent Beta posteriors."""

    control: Beta
    challenger: Beta


@dataclass(frozen=True)
class Means:
    """Two posterior means, written as `difference = rest - slope * control` with `rest` independent of `control`.

    For independent arms, `rest` is the challenger and `slope` is 1.
    """

    control: Student
    rest: Student
    slope: Floats


@dataclass(frozen=True)
class PosteriorComparison:
    above: Floats
    """The chance that the lift is above the value."""
    below: Floats
    excess: Floats
    """E max(difference, 0), which is valid only where the comparison was with a lift of 0."""
    shortfall: Floats
    """E max(-difference, 0), with the same condition."""

    def turned(self) -> "PosteriorComparison":
        """Swap the two sides, for a metric where lower is better."""
        return PosteriorComparison(self.below, self.above, self.shortfall, self.excess)

    @property
    @quiet
    def odds(self) -> Floats:
        return np.clip(self.above / self.below, 1 / LARGEST, LARGEST)


def independent(control: Beta | Student, challenger: Beta | Student) -> Rates | Means:
    if isinstance(control, Beta) and isinstance(challenger, Beta):
        return Rates(control, challenger)
    assert isinstance(control, Student) and isinstance(challenger, Student)
    return Means(control, challenger, np.ones(()))


@quiet
def jointly_normal(effect: Effect) -> Means:
    """Return the joint normal posterior of an adjusted difference and the raw control mean, which are correlated."""
    spread = effect.posterior_spread
    slope = spread.covariance / spread.baseline
    rest = Student.normal(
        effect.difference + slope * effect.control_mean, spread.difference - slope * spread.covariance
    )
    return Means(Student.normal(effect.control_mean, spread.baseline), rest, slope)


@quiet
def compare_posteriors(pair: Rates | Means, lift: ArrayLike = 0.0) -> PosteriorComparison:
    shapes = [np.shape(lift)]
    each(lambda array: shapes.append(array.shape), pair)
    shape = np.broadcast_shapes(*shapes)
    flat = each(lambda array: np.broadcast_to(array, shape).ravel(), pair)
    lifts = np.broadcast_to(np.asarray(lift, float), shape).ravel()
    compared = _rates(flat, lifts) if isinstance(flat, Rates) else _means(flat, lifts)
    return each(lambda array: array.reshape(shape), compared)


@quiet
def exceeds(posterior: Beta | Student, value: float) -> PosteriorComparison:
    """Compare one posterior with a fixed value."""
    gap = posterior.mean - value
    if isinstance(posterior, Beta):
        point = PreciseRate.at(np.clip(np.full(gap.shape, value), 0, 1))
        chance = posterior.tail(point, gap <= 0)
        loss = posterior.overshoot(point, gap <= 0, chance)
    else:
        u = -np.abs(gap) / posterior.scale
        chance = posterior.below(u)
        loss = np.where(posterior.degrees_of_freedom > 1, posterior.scale * posterior.shortfall(u, chance), np.nan)
    return _from_thin_side(gap > 0, chance, loss, gap)


def _from_thin_side(ahead: Flags, chance: Floats, loss: Floats, gap: Floats) -> PosteriorComparison:
    """Complete a comparison from the `chance` and `loss` of its less likely side, which is "below" where `ahead`."""
    chance, loss = np.clip(chance, 0, 1), np.maximum(loss, 0)
    comparison = PosteriorComparison(1 - chance, chance, np.abs(gap) + loss, loss)
    return choose(ahead, comparison, comparison.turned())


def _rates(pair: Rates, lift: Floats) -> PosteriorComparison:
    # The question is restated as whether one rate, `small`, is below `ratio` ≤ 1 times the other, `large`. The integral
    # runs over a logit, on which neither density has an edge.
    rising = lift >= 0
    ratio = np.where(rising, 1 / (1 + lift), np.maximum(1 + lift, 1e-300))
    large, small = choose(rising, pair.challenger, pair.control), choose(rising, pair.control, pair.challenger)
    gap = ratio * large.mean - small.mean

    # Find where the product of the two densities peaks, and the curvature of each there.
    a, b = large.a + small.a, large.b + ratio * small.b
    root = np.sqrt((a * (1 - ratio) + large.b - ratio * small.b) ** 2 + 4 * ratio * large.b * small.b)
    peak = PreciseRate.from_logit(centre := np.log(2 * a / (root + b - a * (1 - ratio)).clip(large.b)))
    sharp_large = (large.a + large.b) * peak.p * peak.q
    sharp_small = (small.a + small.b) * ratio * peak.p * peak.q**2 / peak.times(ratio).q

    # The sharper posterior supplies the density and the other its tail probability, which is then smooth.
    over_large = sharp_large >= sharp_small
    dense, tailed = choose(over_large, large, small), choose(over_large, small, large)
    dense_ratio, tailed_ratio = np.where(over_large, 1, ratio), np.where(over_large, ratio, 1)
    upper = over_large == (gap > 0)

    def integrand(rows: Counts, x: Floats) -> Floats:
        at = (rows, None)
        point = PreciseRate.from_logit(x)
        here, there, other = point.times(dense_ratio[at]), point.times(tailed_ratio[at]), take(tailed, at)
        density = np.exp(take(dense, at).log_density(here) + (point.log_q - here.log_q))
        tail = other.tail(there, upper[at])
        return np.stack([density * tail, density * (0 if lift.any() else other.overshoot(there, upper[at], tail))])

    marks = np.column_stack([np.log(large.a / large.b), np.log(small.mean / (ratio - small.mean))])
    chance, loss = integrate(
        integrand, centre, 1 / np.sqrt(sharp_large + sharp_small), marks, one_peak=np.isfinite(centre)
    )
    if (beyond := ~over_large & (gap > 0) & (ratio < 1)).any():
        chance = chance + np.where(beyond, small.tail(PreciseRate.at(ratio), True), 0)
    return _from_thin_side(rising == (gap > 0), chance, loss, gap)


def _means(pair: Means, lift: Floats) -> PosteriorComparison:
    control, rest = pair.control, pair.rest
    factor = pair.slope + lift * np.where(control.mean < 0, -1, 1)
    gap = rest.mean - factor * control.mean
    chance, loss = _sum_exceeds(rest, Student(gap, np.abs(factor) * control.scale, control.degrees_of_freedom), gap)
    # The result above takes the control's sign as known. Where the other sign could matter, integrate over both.
    doubt = (lift != 0) & (control.below(-np.abs(control.mean) / control.scale) > 1e-10 * chance)
    comparison = _from_thin_side(gap > 0, chance, loss, gap)
    if doubt.any():
        comparison.above[doubt], comparison.below[doubt] = _either_sign(take(pair, doubt), lift[doubt])
    return comparison


def _sum_exceeds(one: Student, other: Student, gap: Floats) -> tuple[Floats, Floats]:
    """Return the chance that two deviations from their means add up to more than |gap|, and the expected excess."""
    gap, scale = np.abs(gap), np.hypot(one.scale, other.scale)
    if one.is_normal and other.is_normal:
        chance = one.below(-gap / scale)
        return chance, scale * one.shortfall(-gap / scale, chance)
    narrow, wide = choose(one.scale < other.scale, one, other), choose(one.scale < other.scale, other, one)
    # Near one degree of freedom the mean ceases to exist, and with it the expected excess.
    has_mean = np.minimum(one.degrees_of_freedom, other.degrees_of_freedom) > 1.5

    def integrand(rows: Counts, u: Floats) -> Floats:
        first, second = take(narrow, (rows, None)), take(wide, (rows, None))
        v = (first.scale * u - gap[rows, None]) / second.scale
        tail = second.below(v)
        density = first.density(u)
        return np.stack([density * tail, np.where(has_mean[rows, None], density * second.shortfall(v, tail), 0)])

    # Far enough apart, heavy tails give two peaks: either variable alone may bridge the gap.
    one_peak = (gap / scale) ** 2 < np.minimum(one.degrees_of_freedom, other.degrees_of_freedom)
    marks = np.column_stack([np.zeros_like(gap), gap / narrow.scale])
    chance, loss = integrate(integrand, gap * narrow.scale / scale**2, wide.scale / scale, marks, one_peak=one_peak)
    return chance, np.where(has_mean, loss * wide.scale, np.nan)


def _either_sign(pair: Means, lift: Floats) -> Floats:
    """Return the chances that the difference is above and below `lift` times |control|, whatever the control's sign."""

    def integrand(rows: Counts, u: Floats) -> Floats:
        some = take(pair, (rows, None))
        control = some.control.mean + some.control.scale * u
        v = (some.rest.mean - some.slope * control - lift[rows, None] * np.abs(control)) / some.rest.scale
        thin, density = some.rest.below(-np.abs(v)), some.control.density(u)
        return np.stack([density * np.where(side * v > 0, 1 - thin, thin) for side in (1, -1)])

    control, rest = pair.control, pair.rest
    steps = [np.where(side * (at := rest.mean / (pair.slope + side * lift)) > 0, at, np.nan) for side in (1, -1)]
    marks = np.column_stack([-control.mean, np.fmax(*steps) - control.mean, np.fmin(*steps) - control.mean])
    centre = np.zeros_like(lift)
    chances = integrate(integrand, centre, centre + 1, marks / control.scale[:, None], one_peak=centre > 0)
    return np.clip(chances, 0, 1)


@dataclass(frozen=True)
class Best:
    chance: Floats
    """[..., variant] The probability that the variant is the best."""
    expected_loss: Floats
    """[..., variant] The expected loss from choosing the variant and not the best one."""


def best_of_known(variants: Beta | Student, *, lower_is_better: bool = False) -> Best:
    """Apply `best` to posteriors [contest, variant], the control first, leaving out any variant that is NaN."""
    known = np.isfinite(variants.mean + variants.scale)
    chance, loss = np.full((2, *known.shape), np.nan)
    for competing in np.unique(known, axis=0):
        if competing[0] and competing.sum() > 1:
            alike = np.ix_((known == competing).all(1), competing)
            among = best(take(variants, alike), lower_is_better=lower_is_better)
            chance[alike], loss[alike] = among.chance, among.expected_loss
    return Best(chance, loss)


@quiet
def best(variants: Beta | Student, *, lower_is_better: bool = False) -> Best:
    """Find which of the independent posteriors [..., variant] is the best, to an absolute error of 1e-10."""
    sign, shape = -1 if lower_is_better else 1, variants.mean.shape
    count = shape[-1]
    variants = each(lambda array: array.reshape(-1, count).T, variants)
    # From here on arrays are [variant, contest], and there is one integral for each of their entries.
    unit, leader = variants.scale.max(0), np.max(sign * variants.mean, 0)
    if isinstance(variants, Beta):
        centres, widths = np.log(variants.a / variants.b), np.sqrt(1 / variants.a + 1 / variants.b)
    else:
        centres, widths = (variants.mean - variants.mean[0]) / unit, variants.scale / unit

    def integrand(rows: Counts, x: Floats) -> Floats:
        variant, contest = np.divmod(rows, len(unit))
        itself, field = (variant, np.arange(len(rows))), np.s_[:, contest, None]
        everyone = take(variants, field)
        own = take(everyone, itself)
        if isinstance(own, Beta) and isinstance(everyone, Beta):
            point = PreciseRate.from_logit(x)
            density, away = np.exp(own.log_density(point)), own.above_mean(point)
            beaten = everyone.tail(point, lower_is_better)
        else:
            assert isinstance(own, Student) and isinstance(everyone, Student)
            u = (x - centres[field]) / widths[field]
            density, away = own.density(u[itself]) / widths[field][itself], own.scale * u[itself]
            beaten = everyone.below(sign * u)
        beaten[itself] = 1
        wins = density * beaten.prod(0)
        return np.stack([wins, wins * ((sign * own.mean - leader[contest, None]) + sign * away) / unit[contest, None]])

    width, marks = np.minimum(widths, 1.5 * widths.min(0)) / np.sqrt(2), np.tile(centres.T, (count, 1))
    integrals = integrate(
        integrand, centres.ravel(), width.ravel(), marks, one_peak=np.isfinite(centres).ravel(), floor=1e-10
    )
    chance, lead = integrals.reshape(2, count, -1)
    loss = np.maximum(unit * lead.sum(0) + (leader - sign * variants.mean), 0)
    return Best(np.clip(chance, 0, 1).T.reshape(shape), loss.T.reshape(shape))
