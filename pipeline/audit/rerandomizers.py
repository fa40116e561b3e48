"""Generators of random A/A splits of a control. Each returns `Moments` indexed [night, run, variant, phase]."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipeline.audit.buckets import Buckets
from pipeline.model.aggregates import Counts, Floats, Moments, QuantileBounds
from pipeline.stats.arrays import Z_95, each, quiet
from pipeline.stats.by_day import accumulate
from pipeline.stats.quantile import as_mean, clustered

_ROUNDING = 1e-11


class BucketRerandomizer:
    """Assigns whole buckets to variants at random. Units are hashed into buckets, so this splits units at random."""

    def __init__(self, nights: Sequence[Buckets], deals: int, weights: Floats, q: float | None) -> None:
        buckets = each(lambda *arrays: np.stack(arrays), *nights)
        moments = buckets.moments
        self._weights, self._q, self._columns, self._ends = weights, q, moments.columns, buckets.ends
        # Products are centred on the control's mean, or rounding would lose the variance of large values.
        self._centre = moments.pool(1).mean[:, None, None]
        n, away = moments.n[..., None], moments.mean - self._centre[:, 0]
        products = moments.scatter + n[..., None] * away[..., :, None] * away[..., None, :]
        sums = np.concatenate([n, n * moments.mean, products.reshape(*moments.n.shape, -1), buckets.histogram], -1)
        # [phase, deal, bucket, night, number]
        self._sums = sums.transpose(2, 1, 0, 3).reshape(weights.shape[1], deals, -1, len(nights), sums.shape[-1]).copy()

    @quiet
    def __call__(self, rng: np.random.Generator, runs: int) -> Moments:
        width = len(self._columns)
        n, total, products, histogram = np.split(self._assign_buckets(rng, runs), np.cumsum([1, width, width**2]), -1)
        mean, products = total / np.maximum(n, 1), products.reshape(*total.shape, width)
        away = mean - self._centre
        scatter = products - n[..., None] * away[..., :, None] * away[..., None, :]
        scatter[np.abs(scatter) < _ROUNDING * np.abs(products)] = 0
        moments = Moments(self._columns, n[..., 0], mean, scatter)
        if self._q is None:
            return moments
        return as_mean(clustered(moments, _Histogram(histogram, self._ends[:, None, None]).bounds(self._q), self._q))

    def _assign_buckets(self, rng: np.random.Generator, runs: int) -> Floats:
        """Return the sums of the buckets that each variant draws, as [night, run, variant, phase, number]."""
        phases, deals, buckets, nights, numbers = self._sums.shape
        variants = np.arange(len(self._weights))
        # Each variant gets its exact share of the buckets, or its size would vary more than a real variant's does.
        order = rng.permuted(np.tile(np.arange(buckets, dtype=np.int16), (runs, 1)), axis=1)
        place = (order + rng.random((runs, 1))) / buckets
        dealt = np.empty((runs, len(variants), phases, nights, numbers))
        for phase, edges in enumerate(self._weights.cumsum(0)[:-1].T):
            variant = np.searchsorted(edges, place, side="right")
            for first, deal in enumerate(rng.permutation(deals)[:runs]):
                holds = (variant[first::deals, None] == variants[:, None]).reshape(-1, buckets).astype(float)
                sums = holds @ self._sums[phase, deal].reshape(buckets, -1)
                dealt[first::deals, :, phase] = sums.reshape(-1, len(variants), nights, numbers)
        return np.ascontiguousarray(np.moveaxis(dealt, 3, 0))


class _Histogram:
    """Approximates groups' quantiles from their rows in each bin, taking values as uniform within a bin."""

    def __init__(self, counts: Floats, ends: Floats) -> None:
        self._reached, self._counts = counts.cumsum(-1), counts
        self._rows = self._reached[..., -1]
        self._lowest, self._highest = (np.broadcast_to(ends[..., side], counts.shape) for side in (0, 1))

    def bounds(self, q: float) -> QuantileBounds:
        reach = Z_95 * np.sqrt(q * (1 - q) / self._rows)
        low, high = (self._quantile(np.clip(share, 0, 1))[0] for share in (q - reach, q + reach))
        estimate, gap = self._quantile(q)
        return QuantileBounds(estimate, low, high, gap, estimate)

    def _quantile(self, share: Floats | float) -> tuple[Floats, Floats]:
        """Return the interpolated quantile, and the gap between the distinct values nearest to it."""
        at = share * (self._rows - 1)
        (under, before, _), (over, _, after) = self._at(np.floor(at)), self._at(np.ceil(at))
        nearest = np.fmin(under - self._at(before)[0], self._at(after)[0] - over)
        return under + at % 1 * (over - under), np.where(over > under, over - under, np.nan_to_num(nearest))

    def _at(self, rank: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the value at a rank (NaN if out of range), and the nearest ranks on each side with another value."""
        place = (self._reached > rank[..., None]).argmax(-1)[..., None]
        reached, count, lowest, highest = (
            np.take_along_axis(array, place, -1)[..., 0]
            for array in (self._reached, self._counts, self._lowest, self._highest)
        )
        amount = highest - (reached - rank - 0.5) / count * (highest - lowest)
        tied = lowest == highest
        return (
            np.where((rank >= 0) & (rank < self._rows), amount, np.nan),
            np.where(tied, reached - count, rank) - 1,
            np.where(tied, reached, rank + 1),
        )


@dataclass(frozen=True)
class CountRerandomizer:
    """Splits data that comes as counts, by drawing each day's hits and misses from a multinomial distribution."""

    by_day: Moments
    """[day] The control's moments by day of entry."""
    phase_of_day: Counts
    weights: Floats
    day_of_night: Counts
    """[night] The index of the last day of entry that each night includes."""

    def __call__(self, rng: np.random.Generator, runs: int) -> Moments:
        all_hits = np.rint(self.by_day.n * self.by_day.mean[:, 0])
        shares = self.weights.T[self.phase_of_day]
        hits, misses = (
            rng.multinomial(units.astype(np.int64), shares, (runs, len(units))).swapaxes(1, 2).astype(float)
            for units in (all_hits, self.by_day.n - all_hits)
        )
        rate = hits / np.maximum(hits + misses, 1)
        days = Moments(("value",), hits + misses, rate[..., None], (rate * misses)[..., None, None])
        return each(lambda array: np.moveaxis(array, 2, 0)[self.day_of_night], accumulate(days, self.phase_of_day))
