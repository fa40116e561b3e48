"""Conjugate priors and their posteriors."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pipeline.model.aggregates import Floats, Moments
from pipeline.stats.arrays import quiet
from pipeline.stats.distributions import Beta, Student


def hits(group: Moments) -> Floats:
    """Count the units of a proportion whose value is 1."""
    return np.round(group.n * group.mean[..., group.columns.index("value")])


@dataclass(frozen=True)
class BetaPrior:
    a: float = 1.0
    b: float = 1.0

    def marginal(self) -> Beta:
        """Return the prior distribution of the rate, which is NaN if the prior is improper."""
        return _proper(np.array([self.a]), np.array([self.b]))

    def update(self, group: Moments) -> Beta:
        successes = np.where(group.n > 0, hits(group), np.nan)
        return _proper(self.a + successes, self.b + (group.n - successes))


def _proper(a: Floats, b: Floats) -> Beta:
    proper = np.where((a > 0) & (b > 0), 1, np.nan)
    return Beta(a * proper, b * proper)


@dataclass(frozen=True)
class NormalGammaPrior:
    """The precision is Gamma(a, rate b), and the mean is normal about m with p times that precision."""

    m: float | Floats
    p: float
    a: float
    b: float | Floats

    @classmethod
    def weak(cls, everyone: Moments) -> Self:
        """Make a prior in the data's own scale, worth a thousandth of a unit for the mean and one for the variance."""
        column = everyone.columns.index("value")
        variance = everyone.scatter[..., column, column] / np.maximum(everyone.n - 1, 1)
        mean = everyone.mean[..., column]
        return cls(mean, 0.001, 0.5, np.where(variance > (1e-12 * mean) ** 2, variance / 2, 0.0))

    def marginal(self) -> Student:
        """Return the prior distribution of the mean, which is NaN if the prior is improper."""
        return _student(*np.broadcast_arrays(np.atleast_1d(self.m), self.p, self.a, self.b))

    @quiet
    def update(self, group: Moments) -> Student:
        column = group.columns.index("value")
        n, away = np.where(group.n > 0, group.n, np.nan), group.mean[..., column] - self.m
        p = self.p + n
        b = self.b + (group.scatter[..., column, column] + self.p * n / p * away**2) / 2
        return _student(group.mean[..., column] - self.p / p * away, p, self.a + n / 2, b)


@quiet
def _student(m: Floats, p: Floats, a: Floats, b: Floats) -> Student:
    proper = (p > 0) & (a > 0) & (b > 0)
    return Student(m, np.where(proper, np.sqrt(b / (a * p)), np.nan), 2 * a)
