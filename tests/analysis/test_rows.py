import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.multitest import multipletests

from tests.analysis.building import Units, analysed, march

pytestmark = pytest.mark.filterwarnings("error")

EVERY_KIND = {"guardrails": ["spend", "speed"], "secondary": ["orders", "basket"]}


def shop(units, rng, orders_each=1.0):
    orders = rng.poisson(orders_each, len(units))
    owners = np.repeat(np.arange(len(units)), orders)
    spend = orders * rng.lognormal(3, 1, len(units))
    return {
        "bought": orders > 0,
        "spend": units.metric(spend, value_before=spend * rng.integers(0, 2, len(units))),
        "orders": orders - rng.choice([0, 1]),
        "basket": units.metric(spend, denominator=orders),
        "speed": units.quantile(rng.lognormal(5, 1, len(owners)).round(rng.choice([-3, 3])), owners, 0.9),
    }


@given(
    st.integers(0, 2**32),
    st.lists(st.sampled_from([0, 1, 2, 5, 60]), min_size=2, max_size=3),
    st.sampled_from(["bought", "spend", "orders", "basket", "speed"]),
)
def test_any_small_experiment_gives_strict_json_and_a_reason_for_whatever_is_missing(seed, sizes, primary):
    rng = np.random.default_rng(seed)
    units = Units(*sizes, days=4, second_phase=rng.choice([None, 2]))
    units.segments = {"device": rng.integers(0, 2, len(units))} if len(units) else {}
    metrics = shop(units, rng, rng.choice([0, 0.1, 3]))
    others = [name for name in metrics if name != primary]
    aggregates = units.aggregates(march(int(rng.choice([14, 28]))), metrics)
    result = analysed(
        aggregates,
        primary=primary,
        guardrails=others[:1],
        secondary=others[1:],
        break_even=rng.choice(["0%", "5%", "-5%"]),
    )
    assert result.reason.endswith(".")
    assert not {"—", "None", "nan"} & set(result.reason.replace(".", " ").split())
    for row in result.results:
        assert (None in (row.lift, row.bayes_factor, row.chance_better, row.p_value)) <= bool(row.missing)
        assert "improper" not in (row.missing or "")


@pytest.fixture(scope="module")
def result():
    rng = np.random.default_rng(1)
    units = Units(1500, 1500, 1500)
    units.segments = {"device": rng.integers(0, 3, len(units))}
    return analysed(units.aggregates(march(14), shop(units, rng)), **EVERY_KIND)


def test_overall_and_segment_rows_are_corrected_as_two_families(result):
    for rows in ([row for row in result.results if (row.segment is None) == overall] for overall in (True, False)):
        expected = multipletests([row.p_value for row in rows], method="holm")[1]
        assert [row.p_adjusted for row in rows] == pytest.approx(expected)
    assert (len(result.results), len(result.segment_tests)) == (5 * 2 * 4, 5 * 2)


def test_each_kind_gets_its_own_test_and_posterior(result):
    assert {row.metric: (row.test, row.posterior.family) for row in result.results if row.segment is None} == {
        "bought": ("chi_squared", "beta"),
        "spend": ("welch", "normal"),
        "speed": ("z", "normal"),
        "orders": ("welch", "t"),
        "basket": ("z", "normal"),
    }


def test_chances_to_be_best_add_up(result):
    for first, second in zip(result.results[:10:2], result.results[1:10:2], strict=True):
        assert first.control_chance_best + first.chance_best + second.chance_best == pytest.approx(1)


def test_a_ratio_shows_both_of_its_parts_and_a_lookback_its_adjusted_means(result):
    rows = {row.metric: row for row in result.results if row.segment is None}
    assert rows["basket"].mean == pytest.approx(rows["basket"].numerator_mean / rows["basket"].denominator_mean)
    assert rows["spend"].difference == pytest.approx(rows["spend"].adjusted_mean - rows["spend"].control_adjusted_mean)
    assert rows["spend"].lift == pytest.approx(rows["spend"].difference / rows["spend"].control_mean)


def test_a_segment_never_moves_the_verdict_and_its_difference_is_found():
    units = Units(4000, 4000)
    device = np.arange(len(units)) // 14 % 2
    units.segments = {"device": device}
    spend = np.random.default_rng(2).normal(10, 1, len(units)) + units.variant * (2 * device - 1)
    result = analysed(units.aggregates(march(14), {"spend": spend}), primary="spend")
    assert (result.verdict, [row.favours for row in result.results[1:]]) == ("keep_running", ["worse", "better"])
    assert result.segment_tests[0].p_adjusted < 1e-9


def test_cents_and_euros_give_the_same_chances():
    units = Units(20, 30)
    spend = np.random.default_rng(3).lognormal(3, 1, len(units))
    euros, cents = (
        analysed(units.aggregates(march(14), {"spend": spend * scale}), primary="spend", break_even="5%").results[0]
        for scale in (1, 100)
    )
    for name in ("bayes_factor", "chance_better", "chance_above_break_even", "break_even_bayes_factor", "p_value"):
        assert getattr(cents, name) == pytest.approx(getattr(euros, name))
    assert cents.expected_loss == pytest.approx(100 * euros.expected_loss)


def test_a_metrics_own_prior_moves_its_posterior_and_not_the_headline():
    units = Units(100, 100)
    aggregates = units.aggregates(march(14), {"bought": units.hits(0.1, 0.2)})
    flat, own = analysed(aggregates).results[0], analysed(aggregates, {"bought": {"prior": [30, 270]}}).results[0]
    assert (own.mean_low, own.mean_high) == pytest.approx(stats.beta(50, 350).interval(0.95))
    assert own.bayes_factor == flat.bayes_factor


def test_a_reading_is_the_result_of_the_units_that_had_entered():
    units = Units(700, 700)
    spend = np.random.default_rng(4).lognormal(3, 1, len(units))
    row = analysed(units.aggregates(march(14), {"spend": spend}), primary="spend").results[0]
    earlier = units.metric(spend, counted=units.day < 5)
    then = analysed(units.aggregates(march(5), {"spend": earlier}), primary="spend").results[0]
    for reading, expected in ((row.readings[4], then), (row.readings[-1], row)):
        for name in ("lift", "lift_low", "lift_high", "bayes_factor", "threshold"):
            assert getattr(reading, name) == pytest.approx(getattr(expected, name))


def test_a_quantiles_readings_follow_its_running_value():
    rng = np.random.default_rng(5)
    units = Units(7000, 7000)
    owners = np.arange(len(units)).repeat(3)
    times = rng.lognormal(5, 0.5, len(owners))
    row = analysed(units.aggregates(march(14), {"speed": units.quantile(times, owners, 0.9)}), primary="speed").results[
        0
    ]
    control, challenger = (np.quantile(times[((units.day < 7) & (units.variant == v))[owners]], 0.9) for v in (0, 1))
    reading = row.readings[6]
    assert reading.lift == pytest.approx(challenger / control - 1, abs=(reading.lift_high - reading.lift_low) / 10)


@pytest.mark.parametrize("primary", ["bought", "spend", "orders", "basket", "speed"])
def test_the_lift_curve_falls_from_near_1_to_near_0_through_the_reported_chances(primary):
    units = Units(2000, 2000)
    metric = shop(units, np.random.default_rng(6))[primary]
    aggregates = units.aggregates(march(14), {primary: metric})
    row = analysed(aggregates, {primary: {"better": "higher"}}, primary=primary, break_even="2%").results[0]
    curve = dict(row.lift_curve)
    assert (curve[0], curve[0.02]) == pytest.approx((row.chance_better, row.chance_above_break_even))
    assert list(curve.values()) == sorted(curve.values(), reverse=True)
    assert row.lift_curve[0][1] > 0.97 > 0.03 > row.lift_curve[-1][1]
