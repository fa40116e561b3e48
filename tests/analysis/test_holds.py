"""A win waits for its guardrails, its numerator and its worth, and a flat test is ended."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from pipeline.analysis import analyse, health
from pipeline.analysis.decision.rule import Calendar, DecisionRule
from pipeline.analysis.experiment import failed
from pipeline.model.aggregates import SourceSpan
from pipeline.model.errors import DataError
from pipeline.model.results import Check
from pipeline.report.digest import entry
from pipeline.text import verdicts
from tests.analysis.building import END, Units, after, analysed, check, config, march

pytestmark = pytest.mark.filterwarnings("error")

NO_JUMP = {"jump": "made up"}


def night(day, bought, errors=None, *, earlier=None, accept=None, **keys):
    """1,000 units enter each arm a day. The control's rates are 10%, and the challengers' are given."""
    bought = np.atleast_1d(bought)
    units = Units(*[1000 * day] * (1 + len(bought)), days=day)
    metrics = {"bought": units.hits(0.1, *bought)}
    if errors is not None:
        metrics["errors"], keys["guardrails"] = units.hits(0.1, *np.atleast_1d(errors)), ["errors"]
    state = after(earlier, comparable=earlier, sound=earlier)
    return analyse(
        config(accept=NO_JUMP | (accept or {}), **keys), "test", units.aggregates(march(day), metrics), state
    )


def test_a_guardrail_holds_a_win_until_the_plans_detectable_harm_is_ruled_out():
    held = night(7, 0.14, 0.1)
    # At the end, one standard error is 2.5% of the baseline. 2.8 times the root of 10/28 is the first above 1.645.
    said = "a rise of 7.1% in Errors is not yet ruled out, so a win waits until about 10 March"
    assert held.verdict == "keep_running" and said in entry(held).sentence and not entry(held).warnings
    assert (check(held, "guardrail_pending").until, held.forecast.chance_win > 0.9) == (march(10), True)
    assert check(held, "guardrail_pending").is_routine_wait
    assert [night(day, 0.14, 0.1).verdict for day in (9, 10)] == ["keep_running", "ship"]
    assert night(7, 0.14, 0.09).verdict == "ship"


def test_that_hold_ends_with_the_plan_and_spares_a_win_that_stands():
    assert [night(day, 0.14, 0.1036).verdict for day in (27, 28)] == ["keep_running", "ship"]
    assert night(11, 0.14, 0.104, earlier=night(10, 0.14, 0.1)).verdict == "ship"


def test_an_earlier_end_does_not_dodge_that_hold():
    assert night(8, 0.14, 0.1, earlier=night(7, 0.14, 0.1), end=march(8)).verdict == "inconclusive"


@pytest.mark.parametrize(("day", "errors", "name"), [(7, 0.1, "guardrail_pending"), (28, 0.105, "likely_harm")])
def test_accept_overrules_a_guardrails_hold(day, errors, name):
    assert check(night(day, 0.14, errors), name).holds_win
    result = night(day, 0.14, errors, accept={name: "Errors are cheap."})
    assert (result.verdict, check(result, name).accepted) == ("ship", "Errors are cheap.")


def test_a_held_challenger_leaves_the_win_to_another():
    assert night(7, [0.16, 0.14], [0.1, 0.085]).winner == "c"


def test_the_share_of_data_follows_windows_ramps_and_growth():
    rule = DecisionRule(calendar=Calendar.of(end=28, min_days=7, waits=[0, 7]), margins={"errors": None})
    assert (rule.share_in(14).item(), rule.share_in(14, "errors").item()) == (0.5, 0.25)
    assert replace(rule, growth={None: 1}).share_in(14).item() == 0.25
    ramp = replace(rule, ramp=[(1, 0.01 * 0.99), (15, 0.25)])
    assert ramp.share_in([14, 28]).ravel() == pytest.approx([0.0099 / 0.2599, 1])


def test_a_guardrail_whose_events_keep_coming_has_less_of_its_data():
    units = Units(14_000, 14_000)
    steady = np.tile(np.random.default_rng(0).random(14_000) < 0.02 * (13.5 - units.day[:14_000]), 2)
    aggregates = units.aggregates(march(14), {"bought": units.hits(0.1, 0.14), "errors": steady})
    assert check(analysed(aggregates, guardrails=["errors"]), "guardrail_pending").until > march(15)


def baskets(small, large, as_of=END, **keys):
    """A tenth of the control makes an order of 20, and a tenth one of 80. The challenger has these (share, amount)."""
    units = Units(14_000, 14_000)
    smalls, larges = units.hits(0.1, small[0]), ~units.hits(0.9, 1 - large[0])
    spend = smalls * np.where(units.variant, small[1], 20) + larges * np.where(units.variant, large[1], 80)
    metrics = {"basket": units.metric(spend, denominator=1.0 * (smalls | larges))}
    return analysed(units.aggregates(as_of, metrics), primary="basket", **keys)


def test_a_ratio_does_not_win_while_its_numerator_falls():
    held = baskets((0.07, 20), (0.1, 80))
    assert held.verdict == "inconclusive" and "but Revenue itself has fallen by about 6.0%" in held.reason
    assert baskets((0.07, 20), (0.1, 80), accept={"falling_numerator": "Postage."}).verdict == "ship"
    assert baskets((0.07, 20), (0.1, 80), break_even="-10%").verdict == "ship"
    assert baskets((0.1, 22), (0.1, 88)).verdict == "ship"
    assert baskets((0.08, 20), (0.1, 80), standing=True).verdict == "ship"
    assert baskets((0.03, 20), (0.1, 80), standing=True).verdict == "inconclusive"


def test_an_early_ratio_needs_more_than_a_level_numerator():
    level = (0.07, 20), (0.1, 87)
    early = baskets(*level, as_of=march(14))
    assert "Revenue itself may have fallen, so a win waits until about" in early.reason
    assert march(15) < check(early, "falling_numerator").until < END and baskets(*level).verdict == "ship"


def test_no_win_stands_beside_a_proven_cost():
    units = Units(14_000, 14_000)

    def selling_at(price, metrics=None, **keys):
        bought = units.hits(0.1, 0.14)
        found = {"bought": bought, "spend": bought * np.where(units.variant, price, 50.0)}
        return analysed(units.aggregates(END, found), metrics, **(keys or {"secondary": ["spend"]}))

    held = selling_at(28)
    assert held.verdict == "inconclusive" and "Revenue has got worse, by about 22%, so shipping" in held.reason
    assert selling_at(28, secondary=["spend"], standing=True).verdict == "inconclusive"
    assert selling_at(35).verdict == "ship"
    assert selling_at(28, secondary=["spend"], accept={"proven_cost": "A launch offer."}).verdict == "ship"
    assert selling_at(28, {"spend": {"margin": "50%"}}, guardrails=["spend"]).verdict == "ship"


def test_a_flat_test_is_futile_once_the_detectable_gain_is_ruled_out():
    assert [night(day, 0.1).futile for day in (9, 10, 27, 28)] == [False, True, True, False]
    assert verdicts.headline(night(14, 0.1)) == "End the test, keep Old"
    assert not night(6, 0.093).futile and night(7, 0.093).futile
    assert night(14, [0.1, 0.06]).futile and not night(14, [0.1, 0.105]).futile
    assert night(14, 0.105, break_even="5%").futile and not night(14, 0.1, break_even="-5%").futile


@pytest.mark.parametrize("keys", [{"end": None}, {"holdout": True}, {"accept": {"futile": "It also trains a model."}}])
def test_nothing_is_futile_without_an_end_or_against_its_owners_word(keys):
    assert not night(20, 0.1, **keys).futile


def test_futility_stands_until_a_gain_is_proven_or_the_dates_change():
    flat = night(14, 0.1)
    assert night(15, 0.106, earlier=flat).futile and not night(15, 0.106).futile
    assert night(15, 0.12, earlier=flat).verdict == "ship"
    assert not night(15, 0.1, earlier=flat, end=march(90)).futile


def test_a_stale_source_starts_no_futility():
    units = Units(14_000, 14_000)
    aggregates = units.aggregates(march(14), {"bought": units.hits(0.1, 0.1)})
    stale = replace(aggregates, sources=aggregates.sources | {"events": SourceSpan(last_day=march(5))})
    assert analysed(aggregates).futile and not analysed(stale).futile


@pytest.mark.parametrize(("spoiled", "stops"), [(("bought",), True), (("bought", "errors"), False), ((), False)])
def test_a_stop_outlives_a_fault_in_another_metric(monkeypatch, spoiled, stops):
    fault = Check(check="lost_rows", status="fail", message="", summary="orders are missing", short_metrics=spoiled)
    monkeypatch.setattr(health, "CHECKS", (lambda _: fault,))
    result = night(14, 0.14, 0.18)
    assert result.verdict == "invalid" and (verdicts.headline(result) == "Stop New, and fix the data") == stops
    assert result.reason.startswith("New raises Errors by about 80%. The rest of the result cannot") == stops


def test_a_stop_outlives_data_that_cannot_be_read():
    stop = night(14, 0.1, 0.18)
    result = failed(config(), "test", DataError("A file is cut short."), march(15), after(stop, comparable=stop))
    assert (result.verdict, verdicts.headline(result)) == ("error", "Stop New, and fix the data")
    assert entry(result).sentence.startswith("New raises Errors by about 80%. There is no newer result")


def test_a_source_that_settles_puts_off_the_finish_and_is_not_stale():
    plain, units = config(), Units(14_000, 14_000)
    events = plain.sources["events"].model_copy(update={"settles": timedelta(days=3)})
    settling = plain.model_copy(update={"sources": plain.sources | {"events": events}})
    aggregates = units.aggregates(march(14), {"bought": units.hits(0.1, 0.1)})
    aggregates = replace(aggregates, sources=aggregates.sources | {"events": SourceSpan(last_day=march(11))})
    results = [analyse(each, "test", aggregates) for each in (plain, settling)]
    assert [(each.finishes_on, check(each, "stale_source").status) for each in results] == [
        (END, "warn"),
        (march(31), "ok"),
    ]


@pytest.mark.parametrize("first", [(9900, 100), (10_000, 0)])
def test_a_lift_is_the_same_in_every_phase_whatever_their_baselines(first):
    units = Units(first[0] + 5000, first[1] + 5000, second_phase=7)
    is_late = np.concatenate([np.arange(size + 5000) >= size for size in first])
    units.day = np.arange(len(units)) % 7 + 7 * is_late
    rate = np.where(is_late, 0.3, 0.1) * np.where(units.variant, 1.2, 1)
    aggregates = units.aggregates(march(14), {"bought": np.arange(len(units)) % 100 < np.round(100 * rate)})
    aggregates = replace(aggregates, weights=np.array([[first[0], 5000], [first[1], 5000]]) / 10_000)
    phases = [{"from": march(8), "split": {"a": 1, "b": 1}}]
    result = analysed(aggregates, split=dict(zip("ab", first, strict=True)), phases=phases, min_days=10)
    assert result.results[0].lift == pytest.approx(0.2)
    # The days of the control alone do not count towards `min_days`.
    assert result.verdict == ("ship" if first[1] else "keep_running")
