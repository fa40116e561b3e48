from dataclasses import replace

import numpy as np
import pytest

import pipeline
from pipeline.analysis import health
from pipeline.model.aggregates import SourceSpan
from pipeline.model.results import Check
from pipeline.report.digest import entry
from pipeline.report.pages import experiment_files
from tests.analysis.building import END, Units, analysed, march
from tests.report.samples import Page

pytestmark = pytest.mark.filterwarnings("error")

UNITS = Units(28_000, 28_000)


def running(rate=0.104, night=14, units=UNITS, others=None, metrics=None, **keys):
    found = {keys.get("primary", "bought"): units.hits(0.1, rate)} | (others or {})
    return analysed(units.aggregates(march(night), found), metrics, **keys)


def test_a_promising_experiment_is_told_its_chance_and_date():
    result = running(0.1055)
    found = result.forecast
    assert found.by == END and 0.4 < found.chance_win <= found.chance < 0.8 and march(15) < found.likely_on < END
    assert str(entry(result).outlook) == (
        f"Forecast: {found.chance:.0%} chance of a decision by 28 March, and {found.chance_win:.0%} of a win. "
        f"If one comes, expect it around {found.likely_on.day} March."
    )


def test_stopping_is_advised_only_once_half_of_the_data_is_in():
    flat = entry(running(0.1))
    assert flat.headline.startswith("End the test") and "under 1% chance" in str(flat.outlook)
    early = running(0.1, 8, Units(16_000, 16_000, days=8)).forecast
    assert early.chance < 0.05 and not early.unlikely


def test_stopping_is_not_advised_once_entry_has_ended():
    said = entry(running(0.1, 20, primary="week", end=march(14))).outlook
    assert str(said) == "Unlikely to be decided: under 1% chance of a decision by 21 March."


def test_a_clear_win_that_waits_for_min_days_is_expected_on_that_day():
    found = running(0.13, min_days=20).forecast
    assert (found.likely_on, found.chance_win) == (march(20), 1)


def test_a_margin_that_cannot_be_proven_in_time_takes_away_the_chance_of_a_win():
    keys = {"others": {"errors": UNITS.hits(0.01, 0.01)}, "guardrails": ["errors"]}
    assert running(0.13, metrics={"errors": {"margin": "1%"}}, **keys).forecast.chance_win < 0.05
    assert running(0.13, metrics={"errors": {"margin": "20%"}}, **keys).forecast.chance_win > 0.6


def test_a_guardrail_without_a_result_puts_the_win_off_until_it_has_one():
    nobody = UNITS.metric(UNITS.hits(0, 0), counted=np.zeros(len(UNITS), bool))
    keys = {"others": {"refunds": nobody}, "guardrails": ["refunds"]}
    assert march(62) < running(0.13, **keys).forecast.likely_on < march(75)
    assert running(0.13, metrics={"refunds": {"margin": "5%"}}, **keys).forecast is None


def test_a_guardrail_without_events_holds_nothing_back():
    keys = {"others": {"errors": UNITS.hits(0, 0)}, "guardrails": ["errors"], "min_days": 20}
    assert running(0.13, metrics={"errors": {"margin": "1%"}}, **keys).forecast.chance_win == 1


def test_a_planned_ramp_counts_towards_the_forecast():
    units, split = Units(50_000, 5000), {"a": 10, "b": 1}
    found = units.aggregates(march(14), {"bought": units.hits(0.1, 0.107)})
    ramped = replace(found, weights=np.column_stack([found.weights, [0.5, 0.5]]))
    phases = [{"from": march(15), "split": {"a": 1, "b": 1}}]
    assert (
        analysed(ramped, split=split, phases=phases).forecast.chance
        > analysed(found, split=split).forecast.chance + 0.05
    )


def test_there_is_no_forecast_without_an_end_after_a_call_or_from_a_stale_source():
    assert running(end=None).forecast is None and running(0.13).forecast is None
    found = UNITS.aggregates(march(14), {"bought": UNITS.hits(0.1, 0.104)})
    assert analysed(replace(found, sources={"events": SourceSpan(last_day=march(10))})).forecast is None


def test_a_run_of_years_has_a_forecast():
    assert 0.3 < running(end=march(1500)).forecast.chance < 0.9


def test_a_month_is_the_expected_difference_for_all_who_enter_in_30_days():
    result = running(0.13, others={"spend": 50.0 * UNITS.hits(0.1, 0.13)}, secondary=["spend"])
    bought, spend = result.results
    assert result.monthly_units == 120_000
    assert bought.per_month == pytest.approx(0.03 * 120_000, rel=0.02) and bought.per_month < 0.03 * 120_000
    assert spend.per_month == pytest.approx(50 * bought.per_month)
    assert bought.expected_lift_low < bought.expected_lift < bought.lift < bought.expected_lift_high
    assert "about €178,000 a month in Revenue" in str(entry(result).outlook)


def test_a_metric_that_is_short_of_rows_is_given_no_worth(monkeypatch):
    short = Check(check="missing_days", status="warn", message="", short_metrics=("spend",))
    monkeypatch.setattr(health, "run_checks", lambda context: (short,))
    bought, spend = running(0.13, others={"spend": 50.0 * UNITS.hits(0.1, 0.13)}, secondary=["spend"]).results
    assert bought.per_month > 0 and (spend.per_month, spend.expected_lift) == (None, None)
    assert "rows are missing" in spend.per_month_missing


def test_the_forecast_falls_where_new_people_run_out():
    regulars = Units(28_000, 28_000)
    regulars.day = np.tile(np.random.default_rng(0).geometric(0.25, 28_000) - 1, 2) % 14
    few, steady = running(0.1055, units=regulars).forecast, running(0.1055).forecast
    assert few.chance < steady.chance - 0.1 and steady.likely_on < few.likely_on == END


def test_a_narrow_win_is_shrunk_a_lot_and_its_range_reaches_nothing():
    (row,) = pipeline.compare("a=1000/10000", "b=1105/10000").results
    assert row.clears and row.expected_lift < 0.6 * row.lift and row.per_month is None
    assert -0.01 < row.expected_lift_low <= 0


def test_a_mailing_and_a_ratio_have_no_month():
    mailing = Units(9000, 9000)
    mailing.day[np.arange(len(mailing)) % 9000 > 1000] = 0
    assert running(units=mailing).results[0].per_month is None
    orders = UNITS.hits(0.1, 0.1) * 1.0
    basket = UNITS.metric(orders * np.random.default_rng(0).exponential(40, len(UNITS)), denominator=orders)
    row = running(others={"basket": basket}, secondary=["basket"]).results[1]
    assert row.per_month is None and row.expected_lift is not None


def test_an_invalid_experiment_is_given_no_worth():
    result = analysed(UNITS.aggregates(march(14), {"bought": UNITS.hits(0.1, 0.2)}, weights=np.array([[0.6], [0.4]])))
    assert result.verdict == "invalid" and result.results[0].expected_lift is None and entry(result).outlook is None


@pytest.mark.parametrize("groups", ["a=0/40 b=9/40", "a=1/40 b=30/40", "a=-2~1/50 b=-1~1/50", "a=0.01~1/50 b=1~1/50"])
def test_a_tiny_or_negative_baseline_never_turns_the_expected_lift_round(groups):
    (row,) = pipeline.compare(*groups.split()).results
    assert row.expected_lift is None or 0 < row.expected_lift <= row.lift


def test_money_and_a_title_that_is_markup_reach_the_page_as_text():
    spend = {"spend": 50.0 * UNITS.hits(0.1, 0.13)}
    result = running(0.13, others=spend, metrics={"spend": {"title": "<i>Takings</i>"}}, guardrails=["spend"])
    (page,) = experiment_files(result, ["html"]).values()
    assert "€178,000 a month in <i>Takings</i> (plausibly €145,000 to" in Page(page).text
