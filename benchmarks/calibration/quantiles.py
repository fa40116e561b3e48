"""Simulated load times, for a quantile whose rows are clustered by unit."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri
from scipy.stats import binom

from benchmarks.calibration.worlds import NO_NOISE, Chance, Population, Traffic, normal_grid
from pipeline.model.aggregates import Counts, Floats, Moments, QuantileBounds
from pipeline.stats.arrays import Z_95, each
from pipeline.stats.quantile import as_mean, clustered

# A unit has 1 to 10 rows, and half of the variance of their logarithm is the unit's own.
_ROWS, _ROW_SHARES = np.array([1, 3, 10]), np.array([0.6, 0.3, 0.1])
_SIGMA = 0.6


def _load_time(z: Floats) -> Floats:
    return 1000 * np.exp(_SIGMA * z)


@dataclass(frozen=True)
class QuantileOfRows:
    """A percentile of load time, with every row drawn. Runs of one batch share their units' numbers of rows."""

    q: float = 0.9
    tied: bool = False
    """Times are rounded to whole steps, with an edge exactly at the percentile: the hardest case for a quantile."""

    def draw(self, chance: Chance, traffic: Traffic, lift: float) -> Moments:
        if chance is NO_NOISE:
            return QuantileOfRanks(self.q).draw(chance, traffic, lift)
        units = chance.poisson(traffic.daily).cumsum().clip(1)
        rows = chance.choice(_ROWS, units[-1], p=_ROW_SHARES)
        ends = rows.cumsum()
        own = chance.standard_normal((traffic.runs, len(rows)), np.float32).repeat(rows, 1)
        z = (own + chance.standard_normal(own.shape, np.float32)) / 2**0.5
        times = _load_time(z) * (1 + lift)
        if self.tied:
            times = np.ceil(times * (5 / float(_load_time(ndtri(self.q)))))
        nights = [self._night(times[:, : ends[n - 1]], rows[:n]) for n in units]
        return each(lambda *arrays: np.stack(arrays, 1)[:, :, None], *nights)

    def _night(self, times: Floats, rows: Counts) -> Moments:
        ordered, total = np.sort(times), times.shape[1]
        reach = Z_95 * np.sqrt(self.q * (1 - self.q) / total)
        at = np.clip([self.q, self.q - reach, self.q + reach], 0, 1) * (total - 1)
        under, over = ordered[:, np.floor(at).astype(int)], ordered[:, np.ceil(at).astype(int)]
        estimate, low, high = (under + at % 1 * (over - under)).T
        mark = estimate[:, None].astype(np.float32)
        away = np.abs(times - mark)
        gap = np.where(away > 0, away, np.float32(np.inf)).min(1)
        halves = (times < mark).view(np.int8) + (times <= mark).view(np.int8)
        below = np.add.reduceat(halves, rows.cumsum() - rows, 1, dtype=np.int8) / 2

        mean, spread = below.mean(1), rows - rows.mean()
        shared = below @ spread
        own = np.einsum("ru,ru->r", below, below) - len(rows) * mean**2
        scatter = np.stack([own, shared, shared, np.full_like(own, spread @ spread)], 1).reshape(-1, 2, 2)
        means = np.column_stack([mean, np.full_like(mean, rows.mean())])
        ranks = Moments(("value", "denominator"), np.full_like(mean, len(rows)), means, scatter)
        return as_mean(clustered(ranks, QuantileBounds(estimate, low, high, gap, estimate), self.q))


@dataclass(frozen=True)
class QuantileOfRanks:
    """The same percentile where there are too many rows to draw.

    Units are counted by their rows, and by how many of those are below the true percentile. The estimate follows from
    that share (Bahadur's representation), and its two bounds lie a gamma-distributed number of spacings away. The
    settings run both classes at 5,000 units, where this approximation is at its worst.
    """

    q: float = 0.9

    def draw(self, chance: Chance, traffic: Traffic, lift: float) -> Moments:
        z, weights = normal_grid(-6, 6, 121)
        row_is_below = ndtr(2**0.5 * ndtri(self.q) - z)
        rows, share = _ROWS.repeat(_ROWS + 1), _ROW_SHARES.repeat(_ROWS + 1)
        below = np.concatenate([np.arange(most + 1) for most in _ROWS])
        shares = share * (weights @ binom.pmf(below, rows, row_is_below[:, None]))
        ranks = Population(lambda _: shares, {"value": below, "denominator": rows}).draw(chance, traffic, 0)

        total = ranks.n * ranks.mean[..., 1]
        at = 2 * self.q - ranks.mean[..., 0] / ranks.mean[..., 1]
        spacings = Z_95 * np.sqrt(self.q * (1 - self.q) * total)
        places = at, at - chance.gamma(spacings) / total, at + chance.gamma(spacings) / total
        estimate, low, high = (_load_time(ndtri(np.minimum(p, 1 - 1 / total))) * (1 + lift) for p in places)
        ranks.mean[..., 0] = self.q * ranks.mean[..., 1]
        return as_mean(clustered(ranks, QuantileBounds(estimate, low, high, 0 * estimate, estimate), self.q))
