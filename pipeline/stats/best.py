"""Which of several independent posteriors is the best."""

from dataclasses import dataclass

import numpy as np

from pipeline.model.aggregates import Counts, Floats
from pipeline.stats.arrays import quiet, take
from pipeline.stats.distributions import Beta, Point, Student
from pipeline.stats.quadrature import integrate


@dataclass(frozen=True)
class Best:
    chance: Floats
    """[variant] of being the best"""
    expected_loss: Floats
    """[variant] of choosing it, against the best"""


@quiet
def best(variants: Beta | Student, *, lower_is_better: bool = False) -> Best:
    """For posteriors [variant], to an absolute error of 1e-10."""
    sign = -1 if lower_is_better else 1
    count, unit = len(variants.mean), variants.scale.max()
    everyone = take(variants, (slice(None), None, None))
    if isinstance(variants, Beta):
        centres, widths = np.log(variants.a / variants.b), np.sqrt(1 / variants.a + 1 / variants.b)
    else:
        centres, widths = (variants.mean - variants.mean[0]) / unit, variants.scale / unit
    leader = np.max(sign * variants.mean)

    def integrand(rows: Counts, x: Floats) -> Floats:
        own = take(variants, (rows, None))
        if isinstance(own, Beta) and isinstance(everyone, Beta):
            point = Point.from_logit(x)
            density, away = np.exp(own.log_density(point)), own.above_mean(point)
            beaten = everyone.tail(point, lower_is_better)
        else:
            assert isinstance(own, Student) and isinstance(everyone, Student)
            u = (x - centres[:, None, None]) / widths[:, None, None]
            mine = u[rows, np.arange(len(rows))]
            density, away, beaten = own.density(mine) / widths[rows, None], own.scale * mine, everyone.below(sign * u)
        beaten[rows, np.arange(len(rows))] = 1
        wins = density * beaten.prod(0)
        return np.stack([wins, wins * ((sign * own.mean - leader) + sign * away) / unit])

    width, marks = np.minimum(widths, 1.5 * widths.min()) / np.sqrt(2), np.tile(centres, (count, 1))
    chance, lead = integrate(integrand, centres, width, marks, one_peak=np.isfinite(centres), floor=1e-10)
    return Best(np.clip(chance, 0, 1), np.maximum(unit * lead.sum() + (leader - sign * variants.mean), 0))
