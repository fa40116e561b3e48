"""Posterior integrals against mpmath, and against exact sums where there are any."""

from fractions import Fraction
from itertools import pairwise
from math import comb

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.integrate import simpson

from pipeline.stats.comparison import Means, Rates, best, compare_posteriors, exceeds, independent
from pipeline.stats.distributions import Beta, Student

pytestmark = pytest.mark.filterwarnings("error")


def exactly(value):
    return pytest.approx(float(value), rel=1e-8, abs=0)


def beta(*parameters):
    return Beta(*map(np.array, map(float, parameters)))


def student(*parameters):
    return Student(*map(np.array, map(float, parameters)))


def integral(function, edges):
    """mpmath judges its error absolutely, so a thin integrand is first scaled up to about 1."""
    edges = sorted(set(edges))
    size = max(function(mp.mpf(x + y) / 2) for x, y in pairwise(edges) if mp.isfinite(x + y))
    return size * mp.quad(lambda x: function(x) / size, edges)


def chance_first_is_less(a, b, c, d):
    """For Beta(a, b) and Beta(c, d) with whole parameters: a hypergeometric tail."""
    ways = sum(comb(c + d - 1, k) * comb(a + b - 1, a + c - 1 - k) for k in range(c))
    return Fraction(ways, comb(a + b + c + d - 2, a + c - 1))


counts = st.one_of(st.integers(1, 5), st.integers(1, 150))


@given(counts, counts, counts, counts)
def test_chances_and_losses_of_rates_are_exact(a, b, c, d):
    found = compare_posteriors(Rates(beta(a, b), beta(c, d)))
    above, first, second = chance_first_is_less(a, b, c, d), Fraction(a, a + b), Fraction(c, c + d)
    excess = second * chance_first_is_less(a, b, c + 1, d) - first * chance_first_is_less(a + 1, b, c, d)
    assert (found.above, found.below) == (exactly(above), exactly(1 - above))
    assert (found.excess, found.shortfall) == (exactly(excess), exactly(excess - second + first))


@pytest.mark.parametrize(
    ("a", "b", "c", "d"),
    [
        (10**8, 9 * 10**8, 10**8 + 250_000, 9 * 10**8),
        (10**6, 10**9, 10**6 + 1_000, 10**9),
        (8_024, 252_543_282, 36_033, 825_436_192),
        (1, 690_586_573, 6, 19),
        (1, 10**9, 30, 10**9),
        (10**9, 400, 10**9, 100),
    ],
)
def test_a_billion_units_keep_eight_digits_in_thin_tails(a, b, c, d):
    with mp.workdps(30):
        term = mp.binomial(c + d - 1, c) * mp.binomial(a + b - 1, a - 1) / mp.binomial(a + b + c + d - 2, a + c - 1)
    # Beyond the first, the terms of the hypergeometric tail follow by ratios that floats hold well.
    k = np.arange(min(a - 1, d - 1, 10**6), dtype=float)
    ratios = (d - 1 - k) * (a - 1 - k) / ((c + 1 + k) * (b + 1 + k))
    assert compare_posteriors(Rates(beta(a, b), beta(c, d))).below == exactly(term * (1 + np.cumprod(ratios).sum()))


@pytest.mark.parametrize(
    ("a", "b", "c", "d", "lift"),
    [
        (2, 40, 11, 74, 0.312),
        (1, 1, 1, 1, 0.05),
        (0.5, 20.5, 3.5, 0.5, 2.0),
        (101, 901, 101, 901, 4.0),
        (101, 901, 301, 701, -0.2),
        (900, 60, 15, 1, 0.01),
        (15, 1, 900, 60, -0.05),
    ],
)
def test_the_chance_of_a_lift_between_rates_agrees_with_mpmath(a, b, c, d, lift):
    def beyond(upper):
        def function(t):
            edge = min(t / (1 + mp.mpf(lift)), 1)
            tail = (
                mp.betainc(b, a, 0, 1 - edge, regularized=True)
                if upper
                else mp.betainc(a, b, 0, edge, regularized=True)
            )
            return t ** (c - 1) * (1 - t) ** (d - 1) * tail

        return integral(function, [*np.linspace(0, 1, 11), min(1 + lift, 1)]) / mp.beta(c, d)

    found = compare_posteriors(Rates(beta(a, b), beta(c, d)), lift)
    with mp.workdps(22):
        thin = beyond(upper=found.below < found.above)
    assert min(found.above, found.below) == exactly(thin)
    assert found.above + found.below == pytest.approx(1)


def t_density(x, mean, scale, df):
    return (1 + ((x - mean) / scale) ** 2 / df) ** (-(df + 1) / mp.mpf(2)) / mp.beta(0.5, df / 2) / mp.sqrt(df) / scale


def t_below(x, mean, scale, df):
    thin = mp.betainc(df / 2, 0.5, 0, df / (df + ((x - mean) / scale) ** 2), regularized=True) / 2
    return thin if x < mean else 1 - thin


@pytest.mark.parametrize(
    ("control", "challenger", "lift"),
    [
        ((1, 0.5, 5), (2, 0.2, 50), 0),
        ((10, 1, 100), (70, 1, 100), 0),
        ((10, 0.01, 3), (14, 2, 12), 0),
        ((10, 0.1, 400), (12, 0.1, 300), 0.05),
        ((-10, 1, 30), (-5, 1, 30), 0.2),
        ((-0.1, 1, 101), (3.4, 1, 101), 1.5),
    ],
)
def test_chances_between_means_agree_with_mpmath(control, challenger, lift):
    def function(c):
        return t_density(c, *control) * t_below(c + lift * abs(c), *challenger)

    edges = [-mp.inf, 0, *np.linspace(control[0], challenger[0], 7), mp.inf]
    edges += [control[0] + side * control[1] for side in (-3, 3)]
    assert compare_posteriors(independent(student(*control), student(*challenger)), lift).below == exactly(
        integral(function, edges)
    )


def test_the_expected_loss_between_means_agrees_with_mpmath():
    control, challenger = (1, 0.5, 5), (2, 0.2, 9)

    # E max(C - T, 0) is the area where T is below x and C is above it.
    def function(x):
        return t_below(x, *challenger) * t_below(-x, -control[0], *control[1:])

    found = compare_posteriors(independent(student(*control), student(*challenger)))
    assert found.shortfall == exactly(integral(function, [-mp.inf, 0, 1, 2, 3, mp.inf]))
    assert found.excess == exactly(found.shortfall + 1)


@pytest.mark.parametrize("lift", [0, 0.1, -0.4, 3])
def test_a_correlated_normal_posterior_agrees_with_mpmath(lift):
    pair = Means(student(0.8, 0.5, np.inf), student(0.9, 0.1, np.inf), np.array(0.6))

    def function(c):
        return mp.npdf(c, 0.8, 0.5) * mp.ncdf(0.9 - 0.6 * c - lift * abs(c), 0, 0.1)

    assert compare_posteriors(pair, lift).above == exactly(integral(function, [-mp.inf, -1, 0, 0.5, 1, 2, 4, mp.inf]))


def test_a_prior_near_zero_with_no_hits_still_gives_even_odds():
    assert compare_posteriors(Rates(beta(0.001, 50), beta(0.001, 50))).above == exactly(0.5)


def test_one_posterior_against_a_value_agrees_with_scipy():
    for posterior, peer, value in ((beta(11, 3), stats.beta(11, 3), 0.6), (student(3, 2, 7), stats.t(7, 3, 2), 9)):
        found = exceeds(posterior, value)
        assert found.above == exactly(peer.sf(value))
        assert found.shortfall == pytest.approx(peer.expect(lambda x, value=value: value - x, ub=value), rel=1e-6)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("family", ["beta", "t"])
def test_the_chance_to_be_best_agrees_with_plain_quadrature(family, sign):
    if family == "beta":
        parameters, peer, x = ([3, 12, 110, 1], [41, 75, 900, 9]), stats.beta, np.linspace(0, 1, 200_001)
        variants, peers = Beta(*np.array(parameters, float)), peer(*np.array(parameters)[..., None])
    else:
        variants, x = Student(*np.array([[5, 5.5, 5.2], [0.3, 1, 0.05], [30, 25, 900]])), np.linspace(-20, 30, 200_001)
        peers = stats.t(*(part[:, None] for part in (variants.degrees_of_freedom, variants.mean, variants.scale)))
    beaten, density = peers.cdf(x) if sign > 0 else peers.sf(x), peers.pdf(x)
    wins = np.array([density[i] * np.delete(beaten, i, 0).prod(0) for i in range(len(density))])
    found = best(variants, lower_is_better=sign < 0)
    assert found.chance == pytest.approx(simpson(wins, x=x), abs=1e-9)
    assert found.expected_loss == pytest.approx(sign * (simpson(wins * x, x=x).sum() - variants.mean), abs=1e-8)


@given(st.integers(0, 2**32))
def test_any_pair_of_rates_gives_a_falling_curve_of_chances(seed):
    rng = np.random.default_rng(seed)
    n = np.round(10 ** rng.uniform(0, 9, 2))
    hits = np.round(n * rng.choice([0, 1e-6, 0.01, 0.5, 1], 2))
    lifts = np.array([-1, -0.9, -0.1, -1e-4, 0, 1e-4, 0.1, 5, 1e4])
    found = compare_posteriors(Rates(*(beta(h + 1, m - h + 1) for h, m in zip(hits, n, strict=True))), lifts)
    assert found.above[0] == pytest.approx(1)
    assert (np.diff(found.above) <= 1e-9).all()
