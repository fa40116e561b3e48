"""Frequentist tests. They are two-sided unless they say otherwise."""

import math
from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc, chdtrc, ndtr, stdtr, xlogy

from pipeline.model.aggregates import Floats
from pipeline.stats.arrays import quiet
from pipeline.stats.distributions import Beta, PreciseRate

_TERMS_AT_ONCE = 1 << 16


@dataclass(frozen=True)
class Test:
    statistic: Floats
    degrees_of_freedom: Floats
    p_value: Floats


@dataclass(frozen=True)
class TableTests:
    """Tests of a table [..., arm, (hits, misses)]."""

    expected: Floats
    chi2: Floats
    p_chi2: Floats
    p_yates: Floats
    p_fisher: Floats


@quiet
def t_test(difference: Floats, variance: Floats, degrees_of_freedom: Floats) -> Test:
    """Run a t-test. With Satterthwaite's degrees of freedom it is Welch's test (Welch 1947)."""
    t = np.where(variance > 0, difference / np.sqrt(variance), np.nan)
    return Test(t, degrees_of_freedom, 2 * stdtr(degrees_of_freedom, -np.abs(t)))


@quiet
def z_test(difference: Floats, variance: Floats) -> Test:
    z = np.where(variance > 0, difference / np.sqrt(variance), np.nan)
    return Test(z, np.full(z.shape, np.nan), 2 * ndtr(-np.abs(z)))


@quiet
def chi_squared(statistic: Floats, degrees_of_freedom: Floats) -> Test:
    p_value = np.where(degrees_of_freedom > 0, chdtrc(degrees_of_freedom, statistic), np.nan)
    return Test(statistic, degrees_of_freedom, p_value)


@quiet
def expected_counts(observed: Floats) -> Floats:
    """Return the counts that a table on the last two axes would hold if its rows and columns were independent."""
    rows, columns = observed.sum(-1, keepdims=True), observed.sum(-2, keepdims=True)
    return rows * columns / rows.sum(-2, keepdims=True)  # type: ignore[no-any-return]


@quiet
def table_tests(observed: Floats) -> TableTests:
    """Run Pearson's chi-squared test, with and without Yates's correction, and Fisher's exact test."""
    expected = expected_counts(observed)
    away = np.abs(observed - expected)
    chi2 = (away**2 / expected).sum((-1, -2))
    yates = (np.maximum(away - 0.5, 0) ** 2 / expected).sum((-1, -2))
    return TableTests(expected, chi2, chdtrc(1, chi2), chdtrc(1, yates), fisher_exact(observed))


@quiet
def fisher_exact(observed: Floats) -> Floats:
    """Return Fisher's p-value: the probability, given the margins, of a table that is no likelier than this one.

    Only tables near enough to the mode to matter are summed, so the work grows as the square root of the counts.
    """
    tables = observed.reshape(-1, 2, 2)
    first, second = tables.sum(2).T
    hits, total = tables[:, :, 0].sum(1), first + second
    mode = np.floor((first + 1) * (hits + 1) / (total + 2))
    shift = mode - tables[:, 0, 0]
    likeliest = tables + shift[:, None, None] * np.array([[1, -1], [-1, 1]])
    deviation = np.sqrt(first * second * hits * (total - hits) / total**3)

    p_value = np.where(np.minimum(first, second) > 0, 0.0, np.nan)
    # Further from the mode than this, the p-value is below the smallest float.
    wanted = (p_value == 0) & (np.abs(shift) < 40 * deviation + 200)
    lengths = 2 ** np.ceil(np.log2(2 * np.abs(shift) + 7 * deviation + 16))
    for length in np.unique(lengths[wanted]).astype(int):
        rows = np.flatnonzero(wanted & (lengths == length))
        for some in np.array_split(rows, min(len(rows), len(rows) * length // _TERMS_AT_ONCE + 1)):
            p_value[some] = _no_likelier(likeliest[some], -shift[some].astype(int), length)
    return p_value.reshape(observed.shape[:-2])


def _no_likelier(likeliest: Floats, offset: np.ndarray, length: int) -> Floats:
    """Sum the hypergeometric tails, walking out from the mode by ratios of neighbouring terms, which lose no digits."""
    a, b, c, d = likeliest.reshape(-1, 4).T[..., None]
    step = np.arange(1.0, length + 1)
    up = np.cumprod(np.maximum(b + 1 - step, 0) * (c + 1 - step) / ((a + step) * (d + step)), 1)
    down = np.cumprod(np.maximum(a + 1 - step, 0) * (d + 1 - step) / ((b + step) * (c + step)), 1)
    chances = np.concatenate([down[:, ::-1], np.ones_like(a), up], 1)
    seen = np.take_along_axis(chances, length + offset[:, None], 1)
    return np.where(chances <= seen * (1 + 1e-10), chances, 0).sum(1) / chances.sum(1)  # type: ignore[no-any-return]


def binomial_test(hits: int, n: int, rate: float) -> float:
    """Return the exact probability of a count no likelier than `hits`, at a rate strictly between 0 and 1."""
    if hits > n * rate:
        hits, rate = n - hits, 1 - rate

    def log_chance(k: int) -> float:
        return float(Beta(np.array(k + 1.0), np.array(n - k + 1.0)).log_density(PreciseRate.at(np.array(rate))))

    seen = log_chance(hits) + 1e-9
    counts = range(max(math.ceil(n * rate), hits + 1), n + 1)
    mirror = counts.start + bisect_left(counts, True, key=lambda k: log_chance(k) <= seen)
    below = betainc(n - hits, hits + 1, 1 - rate)
    return min(1.0, float(below + (betainc(mirror, n - mirror + 1, rate) if mirror <= n else 0)))


def holm(p_values: Floats) -> Floats:
    """Apply Holm's correction to one family of p-values. A NaN does not count as a test, and stays NaN."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted


@quiet
def chance_of_so_few(hits: ArrayLike, misses: ArrayLike, other_hits: ArrayLike, other_misses: ArrayLike) -> Floats:
    """Return the one-sided p-value of so few hits in one group, if both have one rate. Counts need not be whole.

    It is the likelihood-ratio test with Yates's correction, which stays close to Fisher's far into the tail.
    """
    table = np.array(np.broadcast_arrays(hits, misses, other_hits, other_misses), float)
    one, other, all_hits = table[0] + table[1], table[2] + table[3], table[0] + table[2]
    share = all_hits / (one + other)
    expected = np.array([one * share, one * (1 - share), other * share, other * (1 - share)])
    lacking = np.maximum(expected[0] - table[0] - 0.5, 0)
    corrected = np.maximum(expected + np.multiply.outer([-1, 1, 1, -1], lacking), 0)
    statistic = 2 * xlogy(corrected, corrected / expected).sum(0)
    return np.where(lacking > 0, ndtr(-np.sqrt(np.maximum(statistic, 0))), 1.0)
