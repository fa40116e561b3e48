import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.multitest import multipletests

from pipeline.stats import split
from pipeline.stats.classical import binomial_test, fisher_exact, holm, table_tests
from pipeline.stats.labels import label

pytestmark = pytest.mark.filterwarnings("error")

cell = st.one_of(st.integers(0, 6), st.integers(0, 3000))


@given(st.lists(st.tuples(cell, cell, cell, cell), min_size=1, max_size=8))
def test_tests_of_tables_agree_with_scipy(cells):
    tables = np.array(cells).reshape(-1, 2, 2)
    found = table_tests(tables.astype(float))
    for index, table in enumerate(tables):
        if table.sum(1).all():
            assert found.p_fisher[index] == pytest.approx(stats.fisher_exact(table).pvalue, rel=1e-8, abs=1e-290)
        if table.sum(1).all() and table.sum(0).all():
            for ours, correction in ((found.p_chi2, False), (found.p_yates, True)):
                assert ours[index] == pytest.approx(stats.chi2_contingency(table, correction).pvalue, rel=1e-8)
        else:
            assert np.isnan(found.p_chi2[index])


def test_fishers_test_takes_a_billion_units_an_arm():
    hits = 10**8 + 40_000
    table = np.array([[10**8, 9 * 10**8], [hits, 10**9 - hits]], float)
    assert fisher_exact(table) == pytest.approx(stats.chi2_contingency(table).pvalue, rel=1e-6)
    assert fisher_exact(np.array([[1e8, 9e8], [2e8, 8e8]])) == 0
    assert fisher_exact(np.array([[0, 1e9], [5, 1e9 - 5]])) == pytest.approx(2 / 32)


@given(st.integers(1, 500), st.floats(0, 1), st.sampled_from([0.001, 0.2, 0.5, 0.8]))
def test_the_binomial_test_agrees_with_scipy(n, share, rate):
    hits = round(n * share)
    assert binomial_test(hits, n, rate) == pytest.approx(stats.binomtest(hits, n, rate).pvalue, rel=1e-8, abs=1e-290)


def test_holm_agrees_with_statsmodels_and_counts_only_real_tests():
    p_values = np.array([0.04, np.nan, 0.001, 0.03, 0.9, 0.03])
    found = holm(p_values)
    assert np.isnan(found[1])
    assert np.delete(found, 1) == pytest.approx(multipletests(np.delete(p_values, 1), method="holm")[1])


def test_labels_change_where_the_scale_says():
    factors = np.array([1, 3.19, 3.2, 10, 100, 100.1, 1 / 50, np.nan])
    expected = ["indecisive", "indecisive", "substantial", "strong", "strong", "decisive", "strong", None]
    assert label(factors).tolist() == expected


def test_the_sample_ratio_is_summed_over_phases_in_which_a_variant_may_have_no_weight():
    entered = np.array([[890.0, 310], [110, 350], [0, 340]])
    weights = np.array([[0.9, 1 / 3], [0.1, 1 / 3], [0, 1 / 3]])
    statistic = stats.chisquare([890, 110], [900, 100]).statistic + stats.chisquare([310, 350, 340]).statistic
    assert split.sample_ratio(entered, weights).p_value == pytest.approx(stats.chi2.sf(statistic, 3))


def test_a_changed_split_is_tested_as_scipy_tests_independence():
    entered = np.array([[500, 480, 300], [500, 530, 310]])
    found = split.split_changed(entered, np.zeros(3, int))
    assert found.p_value == pytest.approx(stats.chi2_contingency(entered).pvalue)


def test_thin_days_raise_no_false_alarm_of_a_changed_split():
    rng = np.random.default_rng(0)
    daily = np.outer([0.97, 0.03], np.r_[2000, np.full(40, 20), np.full(20, 0.3)])
    p_values = [split.split_changed(rng.poisson(daily), np.zeros(61, int)).p_value for _ in range(2000)]
    assert np.mean(np.array(p_values) < 0.01) < 0.018
