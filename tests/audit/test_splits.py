"""Dealing buckets must give what splitting the units one by one would."""

from datetime import date

import numpy as np
import pytest
from scipy.stats import ks_2samp

from pipeline.aggregation import Aggregator
from pipeline.audit.buckets import Hashing, bucket
from pipeline.audit.rerandomizers import BucketRerandomizer
from pipeline.config import load
from pipeline.stats.effect import effect
from tests.aggregation.shop import make_shop
from tests.audit.visitors import entries, experiment, first_days, purchases, write

UNEVEN = np.array([[0.9], [0.1]])


def bucketed(aggregator, names, night, hashing):
    return bucket(aggregator.plan(names, night), aggregator.engine, dict.fromkeys(names, hashing))


@pytest.mark.parametrize("night", [date(2026, 3, 31), date(2026, 4, 3)])
def test_on_any_night_each_deals_buckets_add_up_to_the_control_that_the_report_shows(tmp_path, night):
    with Aggregator(load(make_shop(1).write(tmp_path))) as aggregator:
        shown = aggregator.aggregate(["ramp", "open"], night)
        dealt = bucketed(aggregator, list(shown), night, Hashing(0, 20, 2, 0.5))
    for name, aggregates in shown.items():
        for metric, found in aggregates.metrics.items():
            control, buckets = found.overall.moments[0, 0], dealt[name][metric]
            for deal in (np.s_[:20], np.s_[20:]):
                pooled = buckets.moments[deal].pool(0)
                assert pooled.n[:, None] * pooled.mean == pytest.approx(control.n[:, None] * control.mean)
                if found.overall.bounds:
                    assert buckets.histogram[deal].sum((0, 2)) == pytest.approx(control.n * control.mean[:, 1])
                else:
                    assert pooled.n == pytest.approx(control.n)
                    assert pooled.scatter == pytest.approx(control.scatter)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    exposures = entries(6000)
    events = purchases(exposures, sigma=2.5)
    config = """
    [metrics]
    spend = { source = "events", kind = "sum", value = "amount", window = "1d" }
    large = { source = "events", kind = "quantile", q = 0.9, value = "amount", window = "1d" }
    tied = { source = "events", kind = "quantile", q = 0.5, value = "floor(ln(amount))", window = "1d" }
    """ + experiment(primary='"spend"', secondary='["large", "tied"]')
    hashing = Hashing.of(3000, UNEVEN, 4000, 0)
    with Aggregator(load(write(tmp_path_factory.mktemp("shop"), config, exposures, events))) as aggregator:
        buckets = bucketed(aggregator, ["test"], date(2026, 3, 20), hashing)["test"]

    def deal(metric, q=None):
        return BucketRerandomizer([buckets[metric]], hashing.deals, UNEVEN, q)(np.random.default_rng(0), 4000)[0]

    rows, control = first_days(exposures, events)
    return deal, rows, np.random.default_rng(1).random((4000, len(control))) < 0.1


def test_heavy_tails_on_an_uneven_split_stray_as_far_as_when_units_are_split_one_by_one(shop):
    deal, rows, small = shop
    spend = np.bincount(rows.id, rows.amount, small.shape[1])
    splits = deal("spend")
    assert ks_2samp(splits.n[:, 1, 0], small.sum(1)).pvalue > 0.001

    def z(inside):
        ours, theirs = spend[inside], spend[~inside]
        own = ours.var(ddof=1) / len(ours) + theirs.var(ddof=1) / len(theirs)
        return (ours.mean() - theirs.mean()) / max(own, spend.var(ddof=1) * (1 / len(ours) + 1 / len(theirs))) ** 0.5

    found = effect(splits[:, 0], splits[:, 1])
    dealt, split = found.difference / found.standard_error, np.array([z(inside) for inside in small])
    assert ks_2samp(dealt, split).pvalue > 0.001
    assert np.quantile(dealt, [0.02, 0.98]) == pytest.approx(np.quantile(split, [0.02, 0.98]), abs=0.1)


def test_a_splits_quantile_and_its_error_are_those_of_its_rows(shop):
    deal, rows, small = shop
    ids, amounts, arm = rows.id.to_numpy(), rows.amount.to_numpy(), deal("large", 0.9)[:, 1, 0]

    def exact(own):
        reach = 1.96 * (0.09 / len(own)) ** 0.5
        estimate, low, high = np.quantile(own, [0.9, 0.9 - reach, 0.9 + reach])
        return estimate, (high - low) / 2 / 1.96

    estimates, errors = np.array([exact(amounts[inside[ids]]) for inside in small]).T
    shares = [0.02, 0.25, 0.5, 0.75, 0.98]
    assert np.quantile(arm.mean, shares) == pytest.approx(np.quantile(estimates, shares), abs=0.2 * estimates.std())
    # Clustering can only widen an error, and these rows are independent.
    assert 0.98 < np.median(np.sqrt(arm.scatter[:, 0, 0] / (arm.n - 1) / arm.n)) / np.median(errors) < 1.12


def test_a_tied_quantile_flips_between_whole_values_as_often_as_its_rows_do(shop):
    deal, rows, small = shop
    ids, amounts = rows.id.to_numpy(), np.floor(np.log(rows.amount.to_numpy()))
    exact, dealt = np.array([np.median(amounts[inside[ids]]) for inside in small]), deal("tied", 0.5).mean[:, 1].ravel()
    assert set(dealt) == set(exact) == {2, 2.5, 3}
    assert dealt.mean() == pytest.approx(exact.mean(), abs=0.04)
