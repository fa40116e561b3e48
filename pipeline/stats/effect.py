"""A challenger's difference from the control and its variance, for means and ratios, with CUPED and phases."""

from dataclasses import dataclass

import numpy as np

from pipeline.model.aggregates import Column, Floats, Moments
from pipeline.stats.arrays import Flags, choose, each, finite_or, quiet

# Below these relative sizes, a variance or a difference is floating-point rounding error, and counts as 0.
_VARIANCE_NOISE = 1e-13
_VALUE_NOISE = 1e-10
_RIDGE = 1e-9
_UNITS_A_COVARIATE = 10
"""With fewer units for each covariate, as in a small segment, several slopes would fit the noise, so none is used."""


@dataclass(frozen=True)
class Linearised:
    """A group's mean or ratio, and its gradient with respect to the means of the columns (the delta method)."""

    value: Floats
    gradient: Floats


@dataclass(frozen=True)
class Spread:
    """The variances of the estimates from which a lift is made. `control` and `challenger` are of adjusted means."""

    control: Floats
    challenger: Floats
    baseline: Floats
    """The variance of the control's raw mean, by which the difference is divided."""
    covariance: Floats
    """The covariance of the control's adjusted and raw means."""

    @property
    def difference(self) -> Floats:
        return self.control + self.challenger


@dataclass(frozen=True)
class Effect:
    """The comparison of a challenger with the control. Its variances are NaN unless each arm has two units."""

    control_mean: Floats
    """The lift's denominator: the control's unadjusted mean, with phases weighted as in the difference."""
    control_adjusted: Floats
    adjusted: Floats
    difference: Floats
    pooled_mean: Floats
    own: Spread
    """The variances as estimated from each arm's own units."""
    pooled: Spread
    """The variances as estimated from both arms' units taken as one group."""
    unadjusted: Floats
    """What `pooled.difference` would be without covariates."""
    degrees_of_freedom: Floats
    has_negatives: bool

    @property
    def spread(self) -> Spread:
        """The larger of `own` and `pooled`, which costs power only on uneven splits.

        A small arm often misses the rare large values. Its mean and variance are then both too low, and `own` alone
        would make the other arm a false winner.
        """
        return choose(self.pooled.difference > self.own.difference, self.pooled, self.own)

    @property
    def posterior_spread(self) -> Spread:
        """Each arm's own variance, or the pooled one where an arm's is 0: no hits does not prove a rate of 0."""
        return choose(np.minimum(self.own.control, self.own.challenger) > 0, self.own, self.pooled)

    @property
    def standard_error(self) -> Floats:
        return np.sqrt(np.maximum(self.own.difference, self.pooled.difference))

    @property
    @quiet
    def lift(self) -> Floats:
        lift = np.where(self.control_mean != 0, self.difference / np.abs(self.control_mean), np.nan)
        return lift if self.has_negatives else np.maximum(lift, -1)


@quiet
def linearise(group: Moments, top: Column = "value", bottom: Column | None = "denominator") -> Linearised:
    """Linearise the mean of `top`, or the ratio of its total to that of `bottom` where the group has that column."""
    gradient = np.zeros(group.mean.shape)
    above = group.columns.index(top)
    if bottom is None or bottom not in group.columns:
        gradient[..., above] = 1
        return Linearised(np.where(group.n > 0, group.mean[..., above], np.nan), gradient)
    below = group.columns.index(bottom)
    inverse = np.where(group.mean[..., below] != 0, 1 / group.mean[..., below], np.nan)
    value = np.where(np.isnan(inverse), np.nan, group.mean[..., above] / group.mean[..., below])
    gradient[..., above], gradient[..., below] = inverse, -value * inverse
    return Linearised(value, gradient)


@quiet
def covariance(group: Moments, first: Floats, second: Floats) -> Floats:
    """Return the sample covariance of two weighted sums of a unit's columns."""
    terms = first[..., :, None] * group.scatter * second[..., None, :]
    total = np.einsum("...ij->...", terms)
    if len(group.columns) > 1:
        total = np.where(np.abs(total) <= _VARIANCE_NOISE * np.einsum("...ij->...", np.abs(terms)), 0, total)
    return np.where(group.n > 1, total / (group.n - 1), np.nan)


@quiet
def estimate(group: Moments) -> tuple[Floats, Floats]:
    """Return a group's raw mean or ratio, and the variance of that estimate."""
    linearised = linearise(group)
    return linearised.value, covariance(group, linearised.gradient, linearised.gradient) / group.n


@dataclass(frozen=True)
class _Arm:
    """[..., phase] An adjusted mean, with the variances of one unit's adjusted and raw values."""

    mean: Floats
    raw_mean: Floats
    variance: Floats
    raw_variance: Floats
    covariance: Floats


@quiet
def cuped_theta(control: Moments, challenger: Moments) -> Floats:
    """Return CUPED's slopes, pinv(Sxx) Sxy, as [..., phase, covariate].

    They are fitted blind to the variant, since each arm's own slopes give false winners in small, skewed samples. A
    slope is 0 for a covariate that does not vary, and in a phase where an arm has no past ratio.
    """
    everyone, covariates = (control + challenger).pool(-1), control.covariates
    outcome = linearise(everyone).gradient[..., None, :]
    pasts = [linearise(everyone, *covariate) for covariate in covariates]
    past, level = np.stack([one.gradient for one in pasts], -2), np.stack([one.value for one in pasts], -1)
    group = everyone[(slice(None),) * everyone.n.ndim + (None,)]
    variances = covariance(group, past, past)
    variances = np.where(variances > (_VALUE_NOISE * level) ** 2, variances, np.nan)
    theta = covariance(group, outcome, past) / variances
    if len(covariates) > 1:
        # Correlations are inverted, not covariances, so that the covariates' units of measure do not matter.
        varies = (variances > 0) & np.isfinite(theta)
        scale = np.sqrt(np.where(varies, variances, 1))
        standard = np.where(varies[..., None], past / scale[..., None], 0)
        correlations = standard @ everyone.scatter @ standard.swapaxes(-1, -2)
        # A slight ridge gives the pseudo-inverse's answer where covariates repeat each other, and is far quicker.
        correlations = finite_or(correlations / (everyone.n - 1)[..., None, None], 0)
        correlations += _RIDGE * np.eye(len(covariates))
        theta = np.linalg.solve(correlations, np.where(varies, theta * scale, 0)[..., None])[..., 0] / scale
        theta = np.where(everyone.n[..., None] >= _UNITS_A_COVARIATE * len(covariates), theta, 0)
    levels = np.stack([linearise(control, *past).value + linearise(challenger, *past).value for past in covariates], -1)
    return np.where(np.isfinite(theta[..., None, :] + levels), theta[..., None, :], 0)


def _arm(group: Moments, both: Moments, theta: Floats | None) -> _Arm:
    raw = linearise(group)
    raw_variance = covariance(group, raw.gradient, raw.gradient)
    if theta is None:
        return _Arm(raw.value, raw.value, raw_variance, raw_variance, raw_variance)
    mean, gradient = raw.value, raw.gradient
    for slope, covariate in zip(np.moveaxis(theta, -1, 0), group.covariates, strict=True):
        past = linearise(group, *covariate)
        mean = mean - slope * finite_or(past.value - linearise(both, *covariate).value, 0)
        gradient = gradient - slope[..., None] * finite_or(past.gradient, 0)
    return _Arm(
        mean, raw.value, covariance(group, gradient, gradient), raw_variance, covariance(group, gradient, raw.gradient)
    )


def _over_phases(values: Floats, used: Flags) -> Floats:
    terms = np.where(used, values, 0)
    return terms[..., 0] if terms.shape[-1] == 1 else np.einsum("...i->...", terms)


@quiet
def effect(
    control: Moments, challenger: Moments, *, has_negatives: bool = False, control_mean: Floats | None = None
) -> Effect:
    """Compare two arms, given as [..., phase], within each phase, and weight the phases by n_c n_t / (n_c + n_t).

    Where there is one phase, `control_mean` replaces the control's mean. That is for a quantile, which is no mean.
    """
    both = control + challenger
    theta = cuped_theta(control, challenger) if both.covariates else None
    first, second, together = (_arm(group, both, theta) for group in (control, challenger, both))

    used = np.isfinite(first.mean + second.mean)
    weight = control.n * challenger.n / both.n
    weight = weight / _over_phases(weight, used)[..., None]
    compared = np.where(used.any(-1), 1.0, np.nan)
    enough = np.minimum(_over_phases(control.n, used), _over_phases(challenger.n, used)) > 1

    def spread(one: _Arm, other: _Arm) -> Spread:
        return Spread(
            control=_over_phases(weight**2 * one.variance / control.n, used),
            challenger=_over_phases(weight**2 * other.variance / challenger.n, used),
            baseline=_over_phases(weight**2 * one.raw_variance / control.n, used),
            covariance=_over_phases(weight**2 * one.covariance / control.n, used),
        )

    # A phase that has only just begun may hold one unit of an arm, which then borrows the variance of both arms.
    first_or_both, second_or_both = choose(control.n > 1, first, together), choose(challenger.n > 1, second, together)
    own, pooled = spread(first_or_both, second_or_both), spread(together, together)
    difference = _over_phases(weight * (second.mean - first.mean), used) * compared
    pooled_mean = linearise(both.pool(-1)).value
    noise = _VALUE_NOISE * np.abs(pooled_mean)
    constant = (np.abs(difference) <= noise) & (own.difference <= (1e-5 * noise) ** 2)
    kept = np.where(enough, np.where(constant, 0.0, 1.0), np.nan)

    # Satterthwaite's degrees of freedom, with a term for each arm and phase.
    variance_of_variance = sum(
        _over_phases((weight**2 * arm.variance / n / own.difference[..., None]) ** 2 / np.maximum(n - 1, 1), used)
        for arm, n in ((first_or_both, control.n), (second_or_both, challenger.n))
    )
    baseline = linearise(control.pool(-1)).value if control_mean is None else control_mean
    if used.shape[-1] > 1:
        has_phases = used.any(-1) & (np.count_nonzero(control.n, axis=-1) > 1)
        baseline = np.where(has_phases, _over_phases(weight * first.raw_mean, used), baseline)
    return Effect(
        control_mean=np.broadcast_to(baseline, difference.shape),
        control_adjusted=_over_phases(weight * first.mean, used) * compared,
        adjusted=_over_phases(weight * second.mean, used) * compared,
        difference=np.where(constant, 0.0 * difference, difference),
        pooled_mean=pooled_mean,
        own=each(lambda variance: variance * kept, own),
        pooled=each(lambda variance: variance * kept, pooled),
        unadjusted=kept * _over_phases(weight**2 * together.raw_variance * (1 / control.n + 1 / challenger.n), used),
        degrees_of_freedom=kept / np.asarray(variance_of_variance),
        has_negatives=has_negatives,
    )
