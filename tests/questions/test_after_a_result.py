"""Whether a gain lasts, what a trigger's gain does to everyone, and whether two experiments interfere."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import ndtri

from pipeline.aggregation import Aggregator
from pipeline.config import load
from pipeline.model.aggregates import Moments
from pipeline.model.errors import ConfigError
from pipeline.stats.effect import effect
from pipeline.stats.variation import interaction_p_values, wearing_off
from tests.questions.visitors import START, days, finding, night, people, visits, write

COUNT = 'kind = "count", window = "7d"'
SPEND = """kind = "sum", value = "amount", where = "event = 'buy'", window = "7d" """
TRIGGER = """end = 2026-03-14\ntrigger = { source = "events", where = "event = 'pricing'" }\n"""
COUPON = """where = "name = 'banner'"
end = 2026-03-14
[experiments.coupon]
source = "exposures"
where = "name = 'coupon'"
variant = "variant"
control = "old"
primary = "main"
end = 2026-03-14
"""


def with_course(random, course, n=12_000):
    entered = people(random, n, 21)
    rows = visits(random, entered, 0.64, 0, 40)
    factor = np.where((rows.variant == "new") & (rows.age >= 0), course(rows.age.clip(0)), 1)
    return entered, rows[random.random(len(rows)) < factor / 1.6]


def test_a_novelty_that_turns_to_harm_is_held_and_its_weeks_are_those_of_its_rows(tmp_path):
    entered, rows = with_course(np.random.default_rng(1), lambda age: 0.9 + 0.7 * np.exp(-age / 2))
    result = night(tmp_path, entered, rows, COUNT, "end = 2026-03-21\n", "2026-03-28")["test"]
    assert result.results[0].lift_low > 0
    assert (result.verdict, finding(result, "wearing_off").holds_win) == ("inconclusive", True)
    assert [week.week for week in result.results[0].by_week] == [1, 2, 3]
    for week in result.results[0].by_week:
        complete = entered[entered.ts + days(7 * week.week) <= START + days(28)]
        counts = complete.id.map(rows[rows.age // 7 == week.week - 1].groupby("id").size()).fillna(0)
        means = counts.groupby(complete.variant).mean()
        assert (week.units, week.lift) == (len(complete), pytest.approx(means.new / means.old - 1))


def test_a_gain_that_only_shrinks_ships(tmp_path):
    entered, rows = with_course(np.random.default_rng(2), lambda age: np.where(age < 7, 1.2, 1.03), 4000)
    result = night(tmp_path, entered, rows, COUNT, "end = 2026-03-21\n", "2026-03-28")["test"]
    assert (result.verdict, finding(result, "wearing_off").status) == ("ship", "ok")


def test_a_one_time_event_that_also_comes_sooner_holds_nothing(tmp_path):
    random = np.random.default_rng(3)
    entered = people(random, 20_000, 21)
    buyers = entered[random.random(len(entered)) < np.where(entered.variant == "new", 0.26, 0.2)]
    rows = buyers.assign(ts=buyers.ts + days(random.exponential(np.where(buyers.variant == "new", 2, 6))))
    result = night(tmp_path, entered, rows, 'kind = "proportion", window = "7d"', "end = 2026-03-21\n", "2026-03-28")[
        "test"
    ]
    assert result.results[0].by_week[1].lift_high < 0
    assert result.verdict == "ship"


def test_a_short_test_is_shown_by_day(tmp_path):
    random = np.random.default_rng(4)
    entered = people(random, 400, 5)
    row = night(tmp_path, entered, visits(random, entered, 1, 0, 9), 'kind = "count"', "", "2026-03-06")[
        "test"
    ].results[0]
    assert (row.by_week, [day.day for day in row.by_day]) == ((), [1, 2, 3, 4, 5])


def triggered_shop(leak=0.0):
    """A fifth reach the page and then spend 30 or 39. Everyone spends about 10 on arriving."""
    random = np.random.default_rng(5)
    entered = people(random, 4000, 13)
    there = entered.groupby("variant").sample(frac=0.2, random_state=1)
    arriving = 10 + leak * (entered.variant == "new") + (random.normal(size=len(entered)) if leak else 0)
    rows = [
        entered.assign(event="buy", amount=arriving),
        entered.head(50).assign(ts=lambda rows: rows.ts - days(1), event="pricing"),
        there.assign(ts=there.ts + days(0.1), event="pricing"),
        there.assign(ts=there.ts + days(0.2), event="buy", amount=np.where(there.variant == "new", 39.0, 30.0)),
    ]
    return entered, pd.concat(rows)


def test_a_trigger_counts_only_those_who_reach_the_page_after_exposure(tmp_path):
    result = night(tmp_path, *triggered_shop(), SPEND, TRIGGER, "2026-03-21")["test"]
    row = result.results[0]
    assert (result.units, result.triggered_share) == ({"old": 400, "new": 400}, pytest.approx(0.2))
    assert (row.control_mean, row.mean, row.overall_lift) == pytest.approx((30, 39, 1.8 / 16))


def test_an_effect_among_the_untriggered_is_named(tmp_path):
    result = night(tmp_path, *triggered_shop(leak=0.5), SPEND, TRIGGER, "2026-03-21")["test"]
    assert finding(result, "untriggered").status == "warn"


def test_a_trigger_that_only_one_variant_fires_voids_the_test(tmp_path):
    entered, rows = triggered_shop()
    rows = rows[(rows.event != "pricing") | (rows.variant == "new")]
    assert night(tmp_path, entered, rows, SPEND, TRIGGER, "2026-03-21")["test"].verdict == "invalid"


def test_a_trigger_is_refused_beside_a_ramp(tmp_path):
    ramp = "split = { old = 9, new = 1 }\nphases = [{ from = 2026-03-05, split = { old = 1, new = 1 } }]"
    with pytest.raises(ConfigError, match="`phases` cannot be told apart"):
        night(tmp_path, *triggered_shop(), SPEND, TRIGGER + ramp, "2026-03-21")


def two_tests(chance, n=30_000):
    random = np.random.default_rng(6)
    first = people(random, n, 14)
    second = first.assign(variant=random.permutation(first.variant))
    both = first.assign(other=second.variant)
    both["bought"] = 1.0 * (random.random(len(both)) < chance(both.variant == "new", both.other == "new"))
    return both, pd.concat([first.assign(name="banner"), second.assign(name="coupon")]), first[both.bought > 0]


@pytest.mark.parametrize("only", [(), "test"])
def test_two_tests_that_cancel_are_named_with_their_table_even_if_one_is_run_alone(tmp_path, only):
    both, exposures, rows = two_tests(lambda one, other: np.where(one != other, 0.135, 0.1))
    result = night(tmp_path, exposures, rows, 'kind = "proportion", window = "1d"', COUPON, "2026-03-15", only=only)[
        "test"
    ]
    assert "coupon" in finding(result, "interaction").message
    table = both.groupby(["variant", "other"]).bought.agg(["size", "mean"])
    for cell in result.interactions[0].cells:
        assert (cell.units, cell.mean) == pytest.approx(tuple(table.loc[cell.variant, cell.other_variant]))


def test_two_effects_that_multiply_do_not_interact(tmp_path):
    _, exposures, rows = two_tests(lambda one, other: 0.15 * (1 + one) * (1 + other))
    result = night(tmp_path, exposures, rows, 'kind = "proportion", window = "1d"', COUPON, "2026-03-15")["test"]
    assert (finding(result, "interaction").status, result.interactions) == ("ok", ())


def test_ranges_give_the_same_weeks_and_tables(tmp_path):
    _, exposures, rows = two_tests(lambda one, other: 0.1, 3000)
    config = load(write(tmp_path, exposures, rows, COUNT, COUPON))
    answers = []
    for memory in (1e12, 250_000):
        with Aggregator(config) as aggregator:
            aggregator.engine.memory = memory
            test = aggregator.aggregate(["test", "coupon"], pd.Timestamp("2026-03-21").date())["test"]
        answers.append([test.periods[7], test.overlaps[0].moments])
    for whole, in_ranges in zip(*answers, strict=True):
        for part in ("n", "mean", "scatter"):
            np.testing.assert_allclose(getattr(in_ranges, part), getattr(whole, part))


def moments(values):
    """Of the last axis."""
    n = np.full(values.shape[:-1], float(values.shape[-1]))
    return Moments(("value",), n, values.mean(-1)[..., None], (n * values.var(-1))[..., None, None])


def test_the_test_of_an_interaction_is_that_of_a_regression():
    values = np.random.default_rng(7).normal(100, 1, (2, 2, 1, 2000))
    values[1, 1] += 0.1
    rows = pd.DataFrame([(a, b, y) for a in (0, 1) for b in (0, 1) for y in values[a, b, 0]], columns=["a", "b", "y"])
    theirs = smf.ols("y ~ a * b", rows).fit().tvalues["a:b"]
    assert -ndtri(interaction_p_values(moments(values))[0, 0] / 2) == pytest.approx(theirs, rel=0.02)


def test_without_an_interaction_or_a_wearing_off_neither_is_found_in_one_experiment_of_a_hundred():
    random, interacting, worn = np.random.default_rng(8), 0, 0
    for lift in np.resize([0, 0.05, 0.2], 600):
        rates = 0.3 * np.outer([1, 1 + lift], [1, 1.1])
        interacting += (
            interaction_p_values(moments(random.poisson(rates[..., None, None], (2, 2, 1, 500))))[0, 0] < 0.002
        )
        weeks = moments(random.poisson(rates[:, :1, None, None], (2, 4, 1, 500)))
        course = wearing_off(effect(weeks[0], weeks[1]), lower_is_better=False)
        worn += course.starts_with_a_gain and course.p_value < 0.01
    assert max(interacting, worn) <= 6


def test_a_trigger_after_the_first_window_has_no_larger_lift_among_all_than_among_its_own(tmp_path):
    entered = people(np.random.default_rng(5), 2000, 3)
    late = entered.head(500).assign(ts=lambda rows: rows.ts + days(8), event="pricing")
    bought = late.assign(event="buy", amount=np.where(late.variant == "new", 39.0, 30.0))
    rows = pd.concat([entered.assign(event="buy", amount=1.0), late, bought])
    row = night(tmp_path, entered, rows, SPEND, TRIGGER, "2026-03-21")["test"].results[0]
    assert (row.lift, row.overall_lift) == pytest.approx((0.3, 0.3))
