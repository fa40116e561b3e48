"""Which of several independent posteriors is the best."""

from dataclasses import dataclass

import numpy as np

from pipeline.model.aggregates import Counts, Floats
from pipeline.stats.arrays import each, quiet, take
from pipeline.stats.distributions import Beta, Point, Student
from pipeline.stats.quadrature import integrate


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
            point = Point.from_logit(x)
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
