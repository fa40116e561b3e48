"""Funnels, caps, segments, stopped arms and each unit's past, where a plain reading would give a wrong number."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from pipeline.aggregation import Aggregator
from pipeline.config import load
from tests.questions.visitors import START, days, finding, night, people, visits, write

END = "end = 2026-03-14\n"
BOUGHT = """kind = "proportion", where = "event = 'buy'", window = "1d" """


def as_guardrails(metrics):
    """The config's further lines, by which one night measures many deciding metrics."""
    tables = (f'[metrics.{name}]\nsource = "events"\nmargin = "5%"\n{keys}\n' for name, keys in metrics.items())
    return f"guardrails = {list(metrics)}\n" + "".join(tables)


@pytest.mark.parametrize("later", [0, 0.1])
def test_one_row_fills_one_step_of_a_funnel(tmp_path, later):
    entered = people(np.random.default_rng(0), 80, 14)
    twice = entered.groupby("variant").head(10)
    rows = pd.concat([entered, twice.assign(ts=twice.ts + days(later))]).assign(event="view")
    others = {"pattern": ["event like 'v%'", "event = 'view'"], "anything": ["true", "true"]}
    more = as_guardrails({name: f'kind = "funnel"\nsteps = {steps}' for name, steps in others.items()})
    funnel = """kind = "funnel", steps = ["event = 'view'", "event = 'view'"]"""
    found = night(tmp_path, entered, rows, funnel, END + more, "2026-03-21")["test"].results
    assert [(row.control_mean, row.mean) for row in found] == [pytest.approx((0.25, 0.25))] * 3


def test_at_one_time_the_row_that_fits_two_steps_is_kept_for_the_narrower(tmp_path):
    entered = people(np.random.default_rng(0), 20, 14)
    rows = pd.concat([entered.assign(page="pricing"), entered.assign(page="home")])
    funnel = """kind = "funnel", steps = ["page <> ''", "page = 'pricing'"]"""
    assert night(tmp_path, entered, rows, funnel, END, "2026-03-21")["test"].results[0].mean == 1


def test_a_cap_holds_refunds_too(tmp_path):
    entered = people(np.random.default_rng(1), 200, 14)
    rows = entered.assign(amount=np.where(entered.index == entered.index[entered.variant == "new"][0], -9000.0, 20.0))
    row = night(tmp_path, entered, rows, 'kind = "sum", value = "amount", cap = 100', END, "2026-03-21")[
        "test"
    ].results[0]
    assert (row.control_mean, row.mean) == pytest.approx((20, (99 * 20 - 100) / 100))


def test_a_mean_says_how_many_units_have_a_value(tmp_path):
    entered = people(np.random.default_rng(1), 40, 14)
    rows = entered.groupby("variant").head(5).assign(stars=4.0)
    rows = pd.concat([rows, rows.assign(stars=2.0), entered.assign(stars=np.nan)])
    row = night(tmp_path, entered, rows, 'kind = "mean", value = "stars"', END, "2026-03-21")["test"].results[0]
    assert (row.mean, row.units, row.contributors, row.control_contributors) == (3, 20, 5, 5)


def segment_units(result):
    return {row.segment_value: row.units + row.control_units for row in result.results if row.segment}


def test_a_segment_from_a_timed_source_takes_its_latest_value_by_exposure(tmp_path):
    entered = people(np.random.default_rng(2), 200, 14)
    plans = [(entered.head(120), -9, "free"), (entered.head(50), -2, "pro"), (entered, 0.5, "set later")]
    rows = pd.concat(each.assign(ts=each.ts + days(when), event="buy", plan=plan) for each, when, plan in plans)
    result = night(tmp_path, entered, rows, BOUGHT, END + 'segments = ["events.plan"]', "2026-03-21")["test"]
    assert segment_units(result) == {"free": 70, "pro": 50, "(none)": 80}


def test_segment_values_are_merged_by_case_and_accents_and_a_rare_one_is_grouped(tmp_path):
    entered = people(np.random.default_rng(3), 400, 14)
    entered["city"] = np.repeat(["Zürich", "Zu\u0308rich", "ZÜRICH", "Bern", "ada@example.com"], [200, 50, 49, 100, 1])
    result = night(tmp_path, entered, entered.assign(event="buy"), BOUGHT, END + 'segments = ["city"]', "2026-03-21")
    assert segment_units(result["test"]) == {"Zürich": 299, "Bern": 100, "(other)": 1}


def test_a_stopped_arms_people_may_come_back_to_the_control(tmp_path):
    random = np.random.default_rng(4)
    entered = people(random, 18_000, 14, ("old", "new", "bad"))
    entered = entered[(entered.variant != "bad") | (entered.ts < "2026-03-08")]
    back = entered.assign(ts=START + days(13.99), variant=entered.variant.replace("bad", "old"))
    rows = entered[random.random(len(entered)) < entered.variant.map({"old": 0.1, "new": 0.14, "bad": 0.07})]
    ramp = (
        "split = { old = 1, new = 1, bad = 1 }\nphases = [{ from = 2026-03-08, split = { old = 1, new = 1, bad = 0 } }]"
    )
    result = night(tmp_path, pd.concat([entered, back]), rows.assign(event="buy"), BOUGHT, END + ramp, "2026-03-15")[
        "test"
    ]
    assert (result.verdict, result.winner, result.stopped) == ("ship", "new", ("bad",))


def test_a_bad_cell_that_only_a_secondary_metric_reads_costs_only_that_metric(tmp_path):
    entered = people(np.random.default_rng(5), 200, 14)
    rows = entered.assign(event="buy", amount=["twelve", *["3"] * 199])
    more = """secondary = ["spend", "visits"]
    [metrics.spend]
    source = "events"
    kind = "sum"
    value = "amount"
    [metrics.visits]
    source = "events"
    kind = "count"
    """
    result = night(tmp_path, entered, rows, BOUGHT, END + more, "2026-03-21")["test"]
    assert [(row.metric, row.mean) for row in result.results] == [("main", 1), ("visits", 1)]


def regulars(seed, lift=1.0):
    random = np.random.default_rng(seed)
    entered = people(random, 1500, 14)
    rows = visits(random, entered, random.gamma(1, 0.2, len(entered)), -100, 22)
    rows["amount"] = random.gamma(9, 5, len(rows)) * np.where((rows.variant == "new") & (rows.age > -3), lift, 1)
    return entered, rows


def test_the_default_adjustment_is_least_squares_on_each_units_past(tmp_path):
    entered, rows = regulars(6)
    result = night(tmp_path, entered, rows, 'kind = "sum", value = "amount", window = "7d"', END, "2026-03-21")["test"]

    def total(since, until, how):
        return entered.id.map(rows[(rows.age >= since) & (rows.age < until)].groupby("id").amount.agg(how)).fillna(0)

    y, counts, sums = total(0, 7, "sum"), *([total(-span, 0, how) for span in (28, 91)] for how in ("size", "sum"))
    x = np.column_stack([*sums, *np.sqrt(counts), counts[1] > 0, np.sqrt(sums[1]), entered.ts.dt.day])
    residual = y - x @ np.linalg.lstsq(x - x.mean(0), y - y.mean())[0]
    means, row = residual.groupby(entered.variant).mean(), result.results[0]
    assert row.difference == pytest.approx(means.new - means.old, rel=1e-5)
    assert row.variance_removed == pytest.approx(1 - residual.var() / y.var(), rel=1e-5)
    assert result.metrics[0].adjusted_for_past


def test_regulars_are_adjusted_on_every_kind_unless_lookback_is_false(tmp_path):
    kinds = {
        "proportion": 'window = "7d"',
        "count": "",
        "distinct": 'value = "ts::date"\nwindow = "7d"',
        "last": 'value = "amount"\nwindow = "7d"',
        "time_to": 'window = "7d"',
        "funnel": 'steps = ["amount > 0", "amount > 40"]\nwindow = "7d"',
    }
    metrics = {kind: f'kind = "{kind}"\n{keys}' for kind, keys in kinds.items()}
    metrics |= {f"plain_{kind}": f"{keys}\nlookback = false" for kind, keys in metrics.items()}
    result = night(tmp_path, *regulars(7), 'kind = "count"', END + as_guardrails(metrics), "2026-03-21")["test"]
    rows = {row.metric: row for row in result.results}
    for kind in kinds:
        adjusted, plain = rows[kind], rows[f"plain_{kind}"]
        assert adjusted.standard_error < 0.95 * plain.standard_error, kind
        assert (adjusted.mean, adjusted.chi2, plain.adjusted_mean) == (pytest.approx(plain.mean), plain.chi2, None)


def test_new_visitors_are_not_adjusted(tmp_path):
    entered, rows = regulars(8)
    row = night(tmp_path, entered, rows[rows.age >= 0], 'kind = "count"', END, "2026-03-21")["test"].results[0]
    assert row.adjusted_mean is None


def test_a_past_that_holds_outcomes_is_not_used_and_is_named(tmp_path):
    result = night(tmp_path, *regulars(9, lift=8), 'kind = "sum", value = "amount", window = "7d"', END, "2026-03-21")[
        "test"
    ]
    assert (result.results[0].adjusted_mean, finding(result, "imbalance").status) == (None, "warn")


def test_a_windows_cap_grows_with_the_days_that_a_total_to_date_covers(tmp_path):
    entered = people(np.random.default_rng(3), 40, 1)
    rows = pd.concat(entered.assign(ts=entered.ts + days(day), event="buy", amount=50.0) for day in range(13))
    config = write(tmp_path, entered, rows, 'kind = "sum", value = "amount", window = "2d", cap = 30', END)
    with Aggregator(load(config)) as aggregator:
        to_date = aggregator.aggregate(["test"], date(2026, 3, 21))["test"].metrics["main"].to_date
    means = dict(zip(to_date.columns, to_date.mean[0, 0], strict=True))
    assert (means["value"], means["to_date"]) == pytest.approx((30, 30 * 13.5 / 2))
