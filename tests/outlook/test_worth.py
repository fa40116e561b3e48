"""A month's worth from raw events, beside the gain that was planted in them.

Both variants get the same people and the same orders, so that only the planted effect sets them apart.
"""

import numpy as np
import pandas as pd
import pytest

import pipeline
from benchmarks.outlook.shops import SHOPS, Run, worths
from tests.questions.visitors import night

START = pd.Timestamp("2026-03-01")
BASKET, LIFT = 50.0, 0.3
REVENUE = {"value": "amount", "where": "amount > 0", "currency": "EUR", "window": "7d"}


def shop(entry, daily, days, lasts=True, lift=LIFT):
    """Each unit orders at entry, and then at its daily rate. The challenger's orders are larger."""
    chance = np.random.default_rng(0)
    repeat = np.repeat(np.arange(len(entry)), chance.poisson(daily * np.maximum(days - entry, 0)))
    unit, time = np.r_[np.arange(len(entry)), repeat], np.r_[entry, chance.uniform(entry[repeat], days)]
    amount, reached = chance.gamma(9, BASKET / 9, len(unit)), (time - entry[unit] < 7) | lasts
    old = pd.DataFrame({"id": unit, "at": START + pd.to_timedelta(np.floor(time * 86400), "s"), "amount": amount})
    new = old.assign(id=unit + len(entry), amount=amount * (1 + lift * reached))
    return pd.concat([old.assign(group="old"), new.assign(group="new")])[np.r_[time, time] < days]


def regulars(units=2000, daily=0.2):
    return np.random.default_rng(1).exponential(1 / daily, units)


def newcomers(days, each_day=100):
    return np.random.default_rng(1).uniform(0, days, each_day * days)


def analyse(events, days, metrics=None, **keys):
    keys |= {"unit": "id", "time": "at", "start": START.date(), "end": (START + pd.Timedelta(days=days - 1)).date()}
    return pipeline.analyse(events, variant="group", control="old", metrics=metrics or {"revenue": REVENUE}, **keys)


@pytest.mark.parametrize("window", ["7d", None])
@pytest.mark.parametrize(("days", "lasts"), [(14, True), (14, False), (63, True), (63, False)])
def test_returning_customers_gain_what_a_months_orders_would(days, lasts, window):
    events = shop(regulars(), 0.2, days + 7, lasts)
    (row,) = analyse(events, days, {"revenue": REVENUE | {"window": window}}).results
    orders = 0.2 * 30 if lasts else 1 + 0.2 * 7
    assert row.per_month == pytest.approx(4000 * orders * BASKET * LIFT, rel=0.06)
    assert row.per_month_low < row.per_month < row.per_month_high and row.one_off is not lasts


@pytest.mark.parametrize(("days", "daily", "lasts"), [(14, 0, True), (42, 0.1, False), (21, 0.1, True)])
def test_new_visitors_gain_what_a_months_newcomers_would(days, daily, lasts):
    result = analyse(shop(newcomers(days + 7), daily, days + 7, lasts), days)
    # On average a newcomer has 15 days of the month left, and 15.8 with the last week's windows.
    orders = 1 + daily * (15.8 if lasts else 7)
    assert result.results[0].per_month == pytest.approx(6000 * orders * BASKET * LIFT, rel=0.1)
    assert result.monthly_units == pytest.approx(6000, rel=0.05) and not result.results[0].one_off


def test_a_narrow_win_is_not_pulled_between_an_effect_that_lasts_and_one_that_ends():
    ends, lasts = (analyse(shop(regulars(), 0.2, 14, lasts, lift=0.06), 14).results[0] for lasts in (False, True))
    assert 2.5 < ends.difference / ends.standard_error < 3.5
    assert ends.per_month == pytest.approx(4000 * (1 + 0.2 * 7) * BASKET * ends.expected_lift, rel=0.15)
    # Later days that bear the lift out take back some of its shrinkage.
    assert lasts.expected_lift < lasts.per_month / (4000 * 0.2 * 30 * BASKET) < lasts.lift


@pytest.mark.parametrize("lasts", [True, False])
def test_regulars_get_a_worth_once_their_later_days_are_seen(lasts):
    def read(days):
        return analyse(shop(regulars(), 0.2, days, lasts), days, {"revenue": REVENUE | {"window": None}}).results[0]

    assert all(row.per_month is None and "too little" in row.per_month_missing for row in map(read, (7, 8)))
    orders = 0.2 * 30 if lasts else 1 + 0.2 * 7
    assert read(10).per_month == pytest.approx(4000 * orders * BASKET * LIFT, rel=0.15)


def test_after_one_week_the_later_part_is_guessed_only_where_it_is_minor():
    def read(daily):
        return analyse(shop(newcomers(7, 1000), daily, 7), 7, {"revenue": REVENUE | {"window": None}}).results[0]

    seldom, often = read(0.02), read(0.1)
    ends, lasts = (60_000 * (1 + 0.02 * days) * BASKET * LIFT for days in (6.2, 15))
    assert seldom.per_month_low < ends < seldom.per_month < lasts < seldom.per_month_high
    assert often.per_month is None and "too little" in often.per_month_missing


@pytest.mark.parametrize("lasts", [True, False])
def test_with_a_trigger_the_worth_is_that_of_those_who_meet_the_change(tmp_path, lasts):
    exposed = regulars()
    delay = np.random.default_rng(3).exponential(3, 600)
    triggered = exposed[:600] + delay
    orders = shop(triggered, 0.2, 30, lasts).assign(ts=lambda rows: rows["at"], event="buy")
    orders["id"] += np.where(orders.group == "new", 2000 - 600, 0)
    people = pd.DataFrame({"id": np.arange(4000), "variant": np.repeat(["old", "new"], 2000)})
    people["ts"] = START + pd.to_timedelta(np.floor(np.tile(exposed, 2) * 86400), "s")
    # Everyone also orders on exposure, before the change can matter.
    events = pd.concat([orders, people.assign(amount=BASKET, event="first")])[["id", "ts", "amount", "event"]]
    keys = """end = 2026-03-21\ntrigger = { source = "events", where = "event = 'buy'" }\n"""
    result = night(tmp_path, people, events, 'kind = "sum", value = "amount", window = "7d"', keys, "2026-03-28")[
        "test"
    ]
    totals = orders.groupby("group").amount.sum()
    assert result.triggered_share < 0.3
    assert result.results[0].per_month == pytest.approx(2 * (totals["new"] - totals["old"]), rel=0.1)


@pytest.mark.parametrize("name", ["new, conversion decides", "returning, 14 days", "returning, trigger"])
def test_the_worth_and_expected_revenue_of_winners_are_true(name):
    won = worths(SHOPS[name], range(400))
    assert (won.lift.mean(), won.worth.mean()) == pytest.approx((won.true_lift.mean(), won.true_worth.mean()), rel=0.1)
    assert np.mean((won.low <= won.true_worth) & (won.true_worth <= won.high)) > 0.8


def test_traffic_that_was_ramped_up_counts_at_its_later_rate():
    entry = np.r_[newcomers(14, 10), 14 + newcomers(21)]
    assert analyse(shop(entry, 0, 35), 28).monthly_units == pytest.approx(6000, rel=0.05)


def test_after_a_ramp_the_expected_lift_is_not_diluted_by_the_heavy_users_who_came_first():
    rows = [Run(SHOPS["returning, ramp"], seed, lift=0.5).result(35).results[0] for seed in range(20)]
    assert np.mean([row.expected_lift for row in rows]) == pytest.approx(0.5, abs=0.025)


def test_orders_that_only_come_sooner_are_worth_nothing():
    entry = newcomers(56, 40)
    visits = shop(entry, 0, 56).assign(amount=0.0)
    buyers = visits[visits.id % len(entry) % 2 == 0]
    is_late = (buyers.id % len(entry) % 4 == 0) & (buyers.group == "old")
    orders = buyers.assign(amount=BASKET, at=buyers["at"] + pd.to_timedelta(np.where(is_late, 7.5, 1), "D"))
    (row,) = analyse(pd.concat([visits, orders]), 49).results
    assert row.lift > 0.9 and abs(row.per_month) < 0.15 * row.difference * 2400


def test_no_month_is_claimed_where_it_cannot_be_known():
    metrics = {
        "revenue": REVENUE,
        "large": {"where": "amount > 60", "window": "7d"},
        "orders": {"kind": "count", "window": "7d"},
    }
    revenue, rate, count = analyse(shop(regulars(), 0.2, 28), 21, metrics).results
    assert revenue.per_month and (rate.per_month, count.per_month) == (None, None) and rate.expected_lift > 0
    assert "counts each unit once" in rate.per_month_missing and "whether the effect lasts" in count.per_month_missing
    (week,) = analyse(shop(regulars(), 0.2, 14), 7).results
    assert week.per_month is None and "whether the effect lasts" in week.per_month_missing
    (mailing,) = analyse(shop(newcomers(1, 2000), 0.1, 28, lasts=False), 21).results
    assert mailing.per_month is None and "on one day" in mailing.per_month_missing


def test_a_windows_cap_does_not_cut_off_a_regulars_month():
    metrics = {"loose": REVENUE | {"cap": 900}, "tight": REVENUE | {"cap": "99%"}}
    loose, tight = analyse(shop(regulars(), 0.2, 28), 21, metrics).results
    assert loose.per_month == pytest.approx(4000 * 0.2 * 30 * BASKET * LIFT, rel=0.06)
    assert tight.per_month == pytest.approx(loose.per_month, rel=0.15)


@pytest.mark.parametrize(("window", "days"), [(None, 90), ("7d", 90), ("90d", 1)])
def test_a_holdout_is_given_the_measured_gain_of_an_average_month(window, days):
    events = shop(newcomers(1, 300), 0.1, 91)
    (row,) = analyse(events, days, {"revenue": REVENUE | {"window": window}}, holdout=True).results
    totals = events.groupby("group").amount.sum()
    assert row.per_month == pytest.approx(2 * (totals["new"] - totals["old"]) / 3, rel=0.03)
    assert row.expected_lift == pytest.approx(row.lift)


def test_revenue_that_follows_a_narrow_win_is_shrunk_only_as_far_as_it():
    chance, n = np.random.default_rng(2), 20_000
    bought = np.r_[np.arange(n) < 2000, np.arange(n) < 2200]
    baskets = chance.lognormal(3, 1.2, 2000)
    revenue = np.zeros(2 * n)
    revenue[bought] = np.r_[baskets, baskets, np.full(200, baskets.mean())]
    frame = pd.DataFrame({"group": np.repeat(["old", "new"], n), "bought": bought, "revenue": revenue})
    frame["unrelated"] = np.r_[chance.permutation(revenue[:n]), chance.permutation(revenue[n:])]
    rows = pipeline.analyse(frame, variant="group", control="old", metrics=["bought", "revenue", "unrelated"]).results
    primary, follower, unrelated = (row.expected_lift for row in rows)
    assert follower == pytest.approx(primary, rel=0.1) and unrelated < 0.4 * primary
