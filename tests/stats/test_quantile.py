import numpy as np
import pytest

from pipeline.stats.effect import effect, estimate
from pipeline.stats.evidence import sequential_test
from pipeline.stats.quantile import as_mean, clustered
from tests.stats.units import cuts, moments, ranks, stack

pytestmark = pytest.mark.filterwarnings("error")


def quantile(values, owners, q, units=None):
    found = cuts(values, q)
    return clustered(moments(**ranks(values, owners, units or owners.max() + 1, found.estimate)), found, q)


@pytest.mark.parametrize("q", [0.5, 0.9])
@pytest.mark.parametrize("own_part", [0, 1.5])
def test_the_standard_error_agrees_with_a_bootstrap_over_units(q, own_part):
    rng = np.random.default_rng(1)
    ratios = []
    for _ in range(20):
        owners = np.repeat(np.arange(2000), rng.geometric(0.25, 2000) - 1)
        values = np.exp(0.3 * (own_part * rng.normal(size=2000)[owners] + rng.normal(size=len(owners))))
        order = values.argsort()
        weights = rng.multinomial(2000, np.full(2000, 1 / 2000), 150)[:, owners[order]].cumsum(1)
        resampled = values[order][(weights >= q * weights[:, -1:]).argmax(1)]
        ratios.append(np.sqrt(quantile(values, owners, q, 2000).variance) / resampled.std())
    assert np.mean(ratios) == pytest.approx(1, abs=0.08)


def test_the_interval_of_a_tied_quantile_is_never_narrower_than_a_step():
    values = np.repeat([1.0, 2, 3], [2000, 6000, 2000])
    assert 2 * 1.96 * np.sqrt(quantile(values, np.arange(10_000), 0.5).variance) >= 1


def test_a_step_is_evidence_only_when_each_arm_is_firmly_on_its_own():
    def factor(control, challenger):
        arms = (np.repeat([10.0, 11], counts) for counts in (control, challenger))
        return sequential_test(
            effect(*(stack([as_mean(quantile(rows, np.arange(10_000), 0.5))]) for rows in arms)), 10
        ).bayes_factor

    assert factor([5010, 4990], [4990, 5010]) < 3.2 < factor([7000, 3000], [3000, 7000])


def test_a_quantile_as_a_mean_keeps_its_estimate_and_variance():
    rng = np.random.default_rng(2)
    found = quantile(rng.normal(size=900), np.arange(900) // 3, 0.75)
    assert estimate(as_mean(found)) == pytest.approx((found.estimate, float(found.variance)))


def test_the_rows_of_one_unit_give_no_variance():
    found = quantile(np.arange(500.0), np.zeros(500, int), 0.5, units=1000)
    assert np.isnan(estimate(as_mean(found))[1])


@pytest.mark.parametrize(("rows", "has_variance"), [(499, False), (500, True)])
def test_a_99th_percentile_needs_five_rows_beyond_it(rows, has_variance):
    value, variance = estimate(as_mean(quantile(np.arange(float(rows)), np.arange(rows), 0.99)))
    assert (value, np.isfinite(variance)) == (pytest.approx(0.99 * (rows - 1)), has_variance)
