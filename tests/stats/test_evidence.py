from functools import cache

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.stats.effect import effect
from pipeline.stats.evidence import DEFAULT_PRIOR, LiftPrior, bayes_factor, critical_z, sequential_test
from tests.stats.units import arm, moments, rate, stack

pytestmark = pytest.mark.filterwarnings("error")


POINTS = pytest.mark.parametrize(("z", "s"), [(0, 0.01), (2.5, 1), (3, 0.004), (12, 0.05)])


@cache
def averaged_likelihood_ratio(z, s, prior):
    def function(lift):
        density = sum(2 * weight * mp.npdf(lift, 0, tau) for tau, weight in zip(prior.taus, prior.weights, strict=True))
        return density * mp.exp(z * lift / s - (lift / s) ** 2 / 2)

    return float(mp.quad(function, sorted({0, *prior.taus, s, z * s, (z + 8) * s, mp.inf})))


@POINTS
def test_the_bayes_factor_is_the_likelihood_ratio_averaged_over_the_prior(z, s):
    expected = averaged_likelihood_ratio(z, s, DEFAULT_PRIOR)
    assert bayes_factor(np.array(z), np.array(s)) == pytest.approx(expected, rel=1e-8)


@POINTS
def test_another_prior_gives_its_own_average_up_to_what_the_default_allows(z, s):
    prior = LiftPrior((0.02, 0.5), (0.9, 0.1))
    expected = min(averaged_likelihood_ratio(z, s, prior), averaged_likelihood_ratio(z, max(s, 0.01), DEFAULT_PRIOR))
    assert bayes_factor(np.array(z), np.array(s), prior) == pytest.approx(expected, rel=1e-8)


def test_the_critical_z_meets_the_threshold_at_any_precision():
    s, threshold = np.logspace(-12, 0, 200)[:, None], np.array([3.2, 10, 5000])
    assert bayes_factor(critical_z(threshold, s), s) == pytest.approx(np.tile(threshold, (200, 1)), rel=1e-10)


def test_overwhelming_evidence_stays_a_number():
    assert sequential_test(effect(rate(10**8, 10**9), rate(2 * 10**8, 10**9)), 10).bayes_factor == 1e300


def random_effect(rng, columns, phases):
    shift, lift = rng.choice([0, 0.3, -3, 20]), rng.choice([0, 0.3, -0.5, 4])

    def group(gain):
        keenness = rng.gamma(1, 1, rng.integers(2, 200))
        drawn = {name: rng.poisson(keenness) + 1.0 * name.startswith("den") for name in columns}
        return moments(**drawn | {"value": drawn["value"] * (1 + gain) + shift - 1})

    return effect(*(stack([group(gain) for _ in range(phases)]) for gain in (0, lift)), has_negatives=True)


@given(st.integers(0, 2**32), st.booleans(), st.booleans(), st.integers(1, 3))
def test_the_interval_holds_the_estimate_and_excludes_zero_exactly_at_the_threshold(seed, ratio, lookback, phases):
    columns = ["value"] + ["denominator"] * ratio
    columns += [f"{name}_before" for name in columns] * lookback
    found = random_effect(np.random.default_rng(seed), columns, phases)
    factor = sequential_test(found, 10).bayes_factor
    thresholds = np.maximum([3.2, 10, factor * 0.999, factor * 1.001], 1.01)
    evidence = sequential_test(found, thresholds)
    assert ((evidence.difference_low > 0) | (evidence.difference_high < 0)).tolist() == (factor >= thresholds).tolist()
    if found.control_mean:
        assert ((evidence.lift_low > 0) | (evidence.lift_high < 0)).tolist() == (factor >= thresholds).tolist()
        assert ((evidence.lift_low <= found.lift) & (found.lift <= evidence.lift_high)).all()


def test_each_end_of_the_interval_is_a_lift_that_the_data_just_rejects():
    rng = np.random.default_rng(1)
    control, challenger = rng.normal(-10, 3, 400), rng.normal(-9, 9, 100)
    found = effect(arm(value=control), arm(value=challenger), has_negatives=True)
    evidence = sequential_test(found, 10)
    z = (evidence.difference_high - found.difference) / found.standard_error
    for lift in (evidence.lift_low, evidence.lift_high):
        error = np.sqrt(challenger.var(ddof=1) / 100 + (1 - lift) ** 2 * control.var(ddof=1) / 400)
        assert abs(challenger.mean() - (1 - lift) * control.mean()) / error == pytest.approx(z)


def test_an_adjusted_interval_has_the_coverage_of_its_z():
    rng = np.random.default_rng(2)

    def drawn(gain):
        before = rng.normal(4, 8, (3000, 300))
        value = gain * 4 + before + rng.normal(0, 2, before.shape)
        return stack([arm(value=now, value_before=past) for now, past in zip(value, before, strict=True)])

    # The raw control mean is far less certain than the adjusted difference, and a lift of 50% makes that matter.
    found = effect(drawn(0), drawn(0.5), has_negatives=True)
    evidence = sequential_test(found, 3.2)
    z = np.mean((evidence.difference_high - found.difference) / found.standard_error)
    covered = np.mean((evidence.lift_low < 0.5) & (evidence.lift_high > 0.5))
    assert covered == pytest.approx(float(2 * mp.ncdf(z) - 1), abs=0.012)


def test_a_metric_without_negative_values_stops_at_minus_100_percent():
    assert sequential_test(effect(rate(30, 1000), rate(0, 1000)), 10).lift_low == -1
