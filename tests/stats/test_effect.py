"""Differences and their variances against other libraries on the same rows."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import tea_tasting as tt
from scipy import stats

from pipeline.model.aggregates import Moments
from pipeline.stats.by_day import accumulate
from pipeline.stats.classical import t_test, z_test
from pipeline.stats.effect import effect
from pipeline.stats.evidence import sequential_test
from tests.stats.units import arm, moments, rate, stack

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(scope="module")
def shop():
    rng = np.random.default_rng(1)
    variant, keenness = rng.random(3000) < 0.3, rng.gamma(1, 2, 3000)
    orders, orders_before = rng.poisson(keenness * (1 + 0.1 * variant)), rng.poisson(keenness)
    basket = rng.lognormal(3, 0.5, 3000)
    spend, spend_before = (count * basket * rng.lognormal(0, 0.3, 3000) for count in (orders, orders_before))
    columns = {"value": spend, "denominator": orders, "value_before": spend_before, "denominator_before": orders_before}
    return pd.DataFrame(columns | {"variant": variant.astype(int)})


def compared(shop, *columns):
    return effect(*(arm(**{name: rows[name] for name in columns}) for _, rows in shop.groupby("variant")))


def test_a_mean_gets_welchs_test(shop):
    found = compared(shop, "value")
    ours = t_test(found.difference, found.own.difference, found.degrees_of_freedom)
    theirs = stats.ttest_ind(*(shop.value[shop.variant == variant] for variant in (1, 0)), equal_var=False)
    assert (ours.statistic, ours.p_value, ours.degrees_of_freedom) == pytest.approx((*theirs, theirs.df))


def test_lookback_agrees_with_tea_tasting(shop):
    theirs = tt.Experiment(m=tt.Mean("value", "value_before")).analyze(shop)["m"]
    found = compared(shop, "value", "value_before")
    test = t_test(found.difference, found.own.difference, found.degrees_of_freedom)
    assert (found.control_adjusted, found.adjusted) == pytest.approx((theirs.control, theirs.treatment), rel=1e-9)
    assert (found.difference, test.p_value) == pytest.approx((theirs.effect_size, theirs.pvalue), rel=1e-9)
    assert found.control_mean == pytest.approx(shop.value[shop.variant == 0].mean())


@pytest.mark.parametrize("past", [(), ("value_before", "denominator_before")])
def test_ratios_agree_with_tea_tasting(shop, past):
    theirs = tt.Experiment(m=tt.RatioOfMeans("value", "denominator", *past, use_t=False)).analyze(shop)["m"]
    found = compared(shop, "value", "denominator", *past)
    assert found.difference == pytest.approx(theirs.effect_size, rel=1e-9)
    assert z_test(found.difference, found.own.difference).p_value == pytest.approx(theirs.pvalue, rel=1e-9)


def test_phases_agree_with_a_regression_that_has_a_level_for_each(shop):
    phase = np.random.default_rng(2).random(len(shop)) < 0.2 + 0.5 * shop.variant
    value = shop.value + 40 * phase
    found = effect(*(stack([moments(value=value[(shop.variant == v) & (phase == p)]) for p in (0, 1)]) for v in (0, 1)))
    fit = sm.OLS(value, np.column_stack([shop.variant, phase, ~phase]).astype(float)).fit(cov_type="HC2")
    assert found.difference == pytest.approx(fit.params.iloc[0])
    assert np.sqrt(found.own.difference) == pytest.approx(fit.bse.iloc[0], rel=0.01)


def test_a_phase_that_lacks_an_arm_has_no_weight_and_one_with_a_single_unit_keeps_the_result():
    first = rate(100, 1000)[0], rate(130, 1000)[0]
    alone = effect(*(stack([group]) for group in first))
    lacking = effect(stack([first[0], rate(400, 500)[0]]), stack([first[1], rate(0, 0)[0]]))
    assert (lacking.difference, lacking.standard_error) == pytest.approx(
        (float(alone.difference), alone.standard_error)
    )
    begun = effect(stack([first[0], rate(1, 3)[0]]), stack([first[1], rate(0, 1)[0]]))
    assert begun.standard_error == pytest.approx(alone.standard_error, rel=0.01)


@pytest.mark.parametrize(("units", "has_difference"), [(0, False), (1, True)])
def test_an_arm_of_fewer_than_two_units_gives_no_evidence(units, has_difference):
    found = effect(arm(value=[1, 2, 3]), arm(value=[9] * units))
    assert np.isfinite(found.difference) == has_difference
    assert np.isnan([found.standard_error, sequential_test(found, 10).bayes_factor]).all()


def test_rounding_error_in_constant_values_is_no_effect():
    def constant(mean):
        return Moments(("value",), np.array([1e6]), np.array([[mean]]), np.zeros((1, 1, 1)))

    rng = np.random.default_rng(3)
    orders = [rng.poisson(3, 5000) for _ in range(2)]
    for found in (
        effect(constant(0.1), constant(0.1 + 1e-13)),
        effect(*(arm(value=9.99 * count, denominator=count) for count in orders)),
        effect(*(arm(value=0.3 * count, value_before=0.7 * count) for count in orders)),
    ):
        evidence = sequential_test(found, 10)
        assert (found.difference, evidence.bayes_factor, evidence.lift_low, evidence.lift_high) == (
            0,
            1,
            -np.inf,
            np.inf,
        )


def test_a_past_without_events_adjusts_nothing(shop):
    blank = shop.assign(value_before=0, denominator_before=0)
    for columns in (("value",), ("value", "denominator")):
        plain = compared(blank, *columns)
        found = compared(blank, *columns, *(f"{name}_before" for name in columns))
        assert (found.difference, found.standard_error) == pytest.approx(
            (float(plain.difference), plain.standard_error)
        )


def test_running_totals_equal_the_units_so_far_despite_a_large_offset():
    rng = np.random.default_rng(4)
    days = [1e9 + rng.normal(size=size) for size in (5, 0, 40, 1, 7)]
    found = accumulate(stack([moments(value=day) for day in days]), np.array([0, 0, 0, 1, 1]))
    for (day, phase), values in {(1, 0): days[:1], (4, 0): days[:3], (4, 1): days[3:], (2, 1): [[]]}.items():
        expected = moments(value=np.concatenate(values))
        assert found.n[day, phase] == expected.n
        assert found.mean[day, phase] == pytest.approx(expected.mean, abs=1e-5)
        assert found.scatter[day, phase] == pytest.approx(expected.scatter, rel=1e-5)


def test_several_covariates_give_the_least_squares_adjustment_whatever_their_scales():
    rng = np.random.default_rng(5)
    past = rng.normal(size=(4000, 2)) @ [[1e-3, 0], [2e-3, 1e5]]
    value, treated = past @ [300, 1e-5] + rng.normal(size=4000), np.arange(4000) % 2 == 1
    columns = {"value": value, "small": past[:, 0], "large": past[:, 1], "twice": 2 * past[:, 0], "same": 0 * value + 3}
    adjusted = effect(*(arm(**{name: each[rows] for name, each in columns.items()}) for rows in (~treated, treated)))
    residual = value - past @ np.linalg.lstsq(past - past.mean(0), value - value.mean())[0]
    assert adjusted.difference == pytest.approx(residual[treated].mean() - residual[~treated].mean())
    assert adjusted.own.difference == pytest.approx(
        (residual[treated].var(ddof=1) + residual[~treated].var(ddof=1)) / 2000
    )
