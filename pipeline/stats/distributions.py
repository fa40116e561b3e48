"""The Beta and Student distributions that posteriors take, accurate in their tails and at any number of units."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import betainc, betaincc, betaincinv, expit, gammaln, log_expit, ndtr, ndtri, stdtr, stdtrit

from pipeline.model.aggregates import Floats
from pipeline.stats.arrays import Flags, quiet

_LOG_2_PI = np.log(2 * np.pi)


def _stirling_error(x: Floats) -> Floats:
    """Return log Γ(x) less Stirling's formula. Differences of log Γ keep only six decimals at a billion units."""
    series = (1 / 12 - (1 / 360 - (1 / 1260 - 1 / (1680 * x**2)) / x**2) / x**2) / x
    return np.where(x > 15, series, gammaln(x) - (x - 0.5) * np.log(x) + x - _LOG_2_PI / 2)


@dataclass(frozen=True)
class PreciseRate:
    """A rate p, held with q = 1 - p and the logarithms of both, so that it keeps its digits near 0 and near 1."""

    p: Floats
    q: Floats
    log_p: Floats
    log_q: Floats

    @classmethod
    def at(cls, p: Floats) -> Self:
        return cls(p, 1 - p, np.log(p), np.log1p(-p))

    @classmethod
    def from_logit(cls, x: Floats) -> Self:
        return cls(expit(x), expit(-x), log_expit(x), log_expit(-x))

    def times(self, factor: Floats) -> Self:
        """Multiply the rate by a factor of at most 1."""
        if (factor == 1).all():
            return self
        q = self.q + self.p * (1 - factor)
        return type(self)(self.p * factor, q, self.log_p + np.log(factor), np.where(factor < 1, np.log(q), self.log_q))


@dataclass(frozen=True)
class Beta:
    a: Floats
    b: Floats

    @property
    def mean(self) -> Floats:
        return self.a / (self.a + self.b)

    @property
    def scale(self) -> Floats:
        n = self.a + self.b
        return np.sqrt(self.a * self.b / (n + 1)) / n

    def quantile(self, share: float) -> Floats:
        return np.asarray(betaincinv(self.a, self.b, share), float)

    def above_mean(self, point: PreciseRate) -> Floats:
        n = self.a + self.b
        return np.where(self.a < self.b, point.p - self.a / n, self.b / n - point.q)

    @quiet
    def log_density(self, point: PreciseRate) -> Floats:
        """Return the log density of the rate's logit, which is finite even where the rate's own density is not."""
        a, b, n = self.a, self.b, self.a + self.b
        away = self.above_mean(point) * n
        rise = np.where(away > -a / 2, np.log1p(away / a), point.log_p - np.log(a / n))
        fall = np.where(away < b / 2, np.log1p(-away / b), point.log_q - np.log(b / n))
        peak = (np.log(a * b / n) - _LOG_2_PI) / 2 + _stirling_error(n) - _stirling_error(a) - _stirling_error(b)
        return peak + a * rise + b * fall  # type: ignore[no-any-return]

    @quiet
    def tail(self, point: PreciseRate, upper: Flags | bool) -> Floats:
        """Return the probability of a rate above the point where `upper`, and otherwise of a rate below it."""
        # The thinner tail is computed, and the other is 1 minus it.
        flip, a, b, x, rest = self._facing(point)
        thin = betainc(a, b, x)
        if (rounded := (rest < 1e-3) & (a > 1e5)).any():
            thin[rounded] = betaincc(b[rounded], a[rounded], rest[rounded])
        if (tiny := x < 1e-200).any():
            thin = np.where(tiny, np.exp(self.log_density(point)) / a, thin)
        return np.where(flip == upper, thin, 1 - thin)

    @quiet
    def overshoot(self, point: PreciseRate, upper: Flags | bool, tail: Floats) -> Floats:
        """Return the expected excess of the rate beyond the point, on the side whose probability is `tail`."""
        n = self.a + self.b
        expected: Floats = np.exp(self.log_density(point)) / n + np.where(upper, -tail, tail) * self.above_mean(point)
        # Very near 0 or 1 those two terms cancel, so the excess is taken from the incomplete beta function.
        if (near := expected < 1e-4 * tail * np.abs(self.above_mean(point))).any():
            _, a, b, x, _ = (part[near] for part in self._facing(point))
            edge = x * tail[near] - a / (a + b) * betainc(a + 1, b, x)
            expected[near] = np.where(x < a / (a + b) / 2, edge, expected[near])
        return expected

    def _facing(self, point: PreciseRate) -> tuple[Flags, Floats, Floats, Floats, Floats]:
        """Return (is mirrored, a, b, p, q), after mirroring the distribution wherever the point is above the mean."""
        flip = self.above_mean(point) > 0
        a, b = np.where(flip, self.b, self.a), np.where(flip, self.a, self.b)
        return flip, a, b, np.where(flip, point.q, point.p), np.where(flip, point.p, point.q)


@dataclass(frozen=True)
class Student:
    """Student's t distribution, which with infinite degrees of freedom is the normal distribution."""

    mean: Floats
    scale: Floats
    degrees_of_freedom: Floats

    @classmethod
    def normal(cls, mean: Floats, variance: Floats) -> Self:
        scale = np.sqrt(np.where(variance > 0, variance, np.nan))
        return cls(*np.broadcast_arrays(mean, scale, np.inf))

    @property
    def is_normal(self) -> bool:
        return not np.isfinite(self.degrees_of_freedom).any()

    def quantile(self, share: float) -> Floats:
        return self.mean + self.scale * (ndtri(share) if self.is_normal else stdtrit(self.degrees_of_freedom, share))

    @quiet
    def density(self, u: Floats) -> Floats:
        """Return the density at the standardised value `u`, which is (x - mean) / scale in the methods below too."""
        if self.is_normal:
            return np.exp(-(u**2 + _LOG_2_PI) / 2)  # type: ignore[no-any-return]
        half = self.degrees_of_freedom / 2
        peak = half * np.log1p(0.5 / half) - 0.5 + _stirling_error(half + 0.5) - _stirling_error(half) - _LOG_2_PI / 2
        return np.exp(peak - (half + 0.5) * np.log1p(u**2 / (2 * half)))  # type: ignore[no-any-return]

    def below(self, u: Floats) -> Floats:
        return ndtr(u) if self.is_normal else stdtr(self.degrees_of_freedom, u)

    @quiet
    def shortfall(self, u: Floats, below: Floats) -> Floats:
        """Return E max(u - U, 0) for the standardised variable U, given the probability `below` that U is below u."""
        inverse = 1 / self.degrees_of_freedom
        return u * below + self.density(u) * (1 + u**2 * inverse) / (1 - inverse)
