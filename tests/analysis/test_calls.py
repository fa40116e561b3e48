"""Standing calls, and what holds a win back."""

from dataclasses import replace

import numpy as np
import pytest

from pipeline.analysis import health
from pipeline.analysis.decision.replay import Series, read_nightly
from pipeline.analysis.decision.rule import Calendar, Call, DecisionRule
from pipeline.model.aggregates import SourceSpan
from pipeline.model.results import Check
from pipeline.stats.arrays import each
from pipeline.stats.effect import effect
from tests.analysis.building import END, Units, analysed, check, march
from tests.stats.units import stack

pytestmark = pytest.mark.filterwarnings("error")

TWO, THREE = Units(5000, 5000), Units(5000, 5000, 5000)
# Against 10%, with 5,000 units an arm.
CLEAR_RISE, SUBSTANTIAL_RISE, SUBSTANTIAL_FALL, CLEAR_FALL = 0.14, 0.115, 0.086, 0.06
# These tests change the rates from night to night as no real data does.
NO_JUMP = {"jump": "made up"}


def night(bought, errors=0.1, earlier=None, margin=None, day=14, accept=NO_JUMP):
    aggregates = TWO.aggregates(march(day), {"bought": TWO.hits(0.1, bought), "errors": TWO.hits(0.1, errors)})
    return analysed(aggregates, {"errors": {"margin": margin}}, earlier=earlier, guardrails=["errors"], accept=accept)


def test_a_standing_call_lowers_only_the_threshold_that_supports_it():
    ship, keep = night(CLEAR_RISE), night(CLEAR_FALL)
    assert [night(SUBSTANTIAL_RISE, earlier=then).verdict for then in (ship, keep)] == ["ship", "keep_running"]
    assert [night(SUBSTANTIAL_FALL, earlier=then).verdict for then in (ship, keep)] == ["keep_running", "keep_control"]
    assert night(0.1, SUBSTANTIAL_RISE, keep).verdict == "keep_running"
    assert night(0.1, SUBSTANTIAL_RISE, night(0.1, CLEAR_RISE)).verdict == "keep_control"


def test_a_standing_win_is_its_winners_alone():
    def three(*rates, earlier=None):
        return analysed(
            THREE.aggregates(march(14), {"bought": THREE.hits(0.1, *rates)}), earlier=earlier, accept=NO_JUMP
        )

    result = three(0.1, 0.118, earlier=three(CLEAR_RISE, 0.1))
    assert (result.verdict, result.results[1].threshold) == ("keep_running", 48)
    assert three(0.118, 0.119, earlier=three(CLEAR_RISE, 0.1)).winner == "b"


def test_likely_harm_holds_a_new_win_and_only_proven_harm_withdraws_one():
    held, ship = night(CLEAR_RISE, 0.111), night(CLEAR_RISE)
    assert (held.verdict, held.holds) == ("keep_running", ("Errors has probably got worse, by about 11%.",))
    assert night(CLEAR_RISE, 0.109, day=28).verdict == "ship"
    assert night(CLEAR_RISE, 0.111, margin="40%").verdict == "ship"
    assert night(CLEAR_RISE, SUBSTANTIAL_RISE, ship).verdict == "ship"
    assert night(CLEAR_RISE, CLEAR_RISE, ship).verdict == "keep_control"


def test_the_chance_of_a_hold_is_shared_among_the_guardrails_without_a_margin():
    metrics = {"bought": TWO.hits(0.1, 0.14), "errors": TWO.hits(0.1, 0.111), "orders": TWO.hits(0.1, 0.1)}
    assert analysed(TWO.aggregates(END, metrics), guardrails=["errors", "orders"]).verdict == "ship"


@pytest.mark.parametrize(
    ("day", "until", "verdict", "wait"),
    [
        (14, None, "keep_running", ", so a win waits until that is cleared up"),
        (14, march(20), "keep_running", ", so a win waits until about 20 March"),
        (28, None, "inconclusive", ""),
    ],
)
def test_a_check_can_hold_a_win(monkeypatch, day, until, verdict, wait):
    finding = Check(check="jump", status="warn", message="", summary="the lift jumped overnight", holds_win=True)
    monkeypatch.setattr(health, "CHECKS", (lambda _: replace(finding, until=until),))
    result = night(CLEAR_RISE, day=day, accept={})
    assert (result.verdict, result.winner, result.holds) == (verdict, None, (f"The lift jumped overnight{wait}.",))
    assert "but the lift jumped overnight" in result.reason


def test_a_night_with_a_jump_starts_no_standing_call():
    jumped = replace(night(CLEAR_FALL), health=(Check(check="jump", status="warn", message=""),))
    assert night(SUBSTANTIAL_FALL, earlier=jumped).verdict == "keep_running"
    stood = replace(jumped, standing=True, previous_verdict="keep_control")
    assert night(SUBSTANTIAL_FALL, earlier=stood).verdict == "keep_control"


@pytest.mark.parametrize("rate", [CLEAR_RISE, CLEAR_FALL, 0.1])
def test_a_holdout_gets_no_call_and_no_advice(rate):
    for day, verdict in ((14, "keep_running"), (28, "inconclusive")):
        result = analysed(TWO.aggregates(march(day), {"bought": TWO.hits(0.1, rate)}), holdout=True)
        assert (result.verdict, result.winner, result.pick, result.forecast) == (verdict, None, None, None)
        assert (result.out, result.holds) == ((), ())


def test_a_stopped_arm_cannot_win_and_does_not_keep_the_rest_running():
    units = Units(5000, 5000, 5000, second_phase=13)

    def stopping_c(*rates):
        aggregates = units.aggregates(march(14), {"bought": units.hits(0.1, *rates)})
        phases = [{"from": march(14), "split": {"a": 1, "b": 1, "c": 0}}]
        return analysed(aggregates, split={"a": 1, "b": 1, "c": 1}, phases=phases)

    assert stopping_c(CLEAR_RISE, 0.2).winner == "b"
    assert (stopping_c(0.1, 0.2).verdict, stopping_c(0.1, 0.2).pick.variant) == ("keep_running", "a")
    assert (stopping_c(CLEAR_FALL, 0.1).verdict, stopping_c(CLEAR_FALL, 0.1).out) == ("keep_control", ("b",))


def test_a_cohort_that_entered_on_one_day_is_not_stale():
    units = Units(5000, 5000, days=1)
    aggregates = units.aggregates(march(14), {"bought": units.hits(0.1, 0.1)})
    sources = aggregates.sources | {"exposures": SourceSpan(last_day=march(1))}
    assert check(analysed(replace(aggregates, sources=sources)), "stale_source").status == "ok"


def test_a_stale_guardrail_that_is_accepted_holds_no_win():
    aggregates = TWO.aggregates(march(14), {"bought": TWO.hits(0.1, CLEAR_RISE), "errors": TWO.hits(0.1, 0.1)})
    stale = replace(aggregates, sources=aggregates.sources | {"logs": SourceSpan(last_day=march(10))})
    assert analysed(stale, guardrails=["errors"]).verdict == "keep_running"
    assert analysed(stale, guardrails=["errors"], accept={"stale_source": "No errors since."}).verdict == "ship"


def test_a_replay_gives_the_verdicts_of_real_nights():
    nights = [(0.14, 0.111), (0.14, 0.1), (0.115, 0.115), (0.086, 0.1), (0.06, 0.1), (0.086, 0.1), (0.1, 0.115)]
    nights += [(0.14, 0.14), (0.14, 0.115), (0.115, 0.1)]
    results = [None]
    for day, rates in enumerate(nights, 14):
        results.append(night(*rates, results[-1], day=day))

    def series(rates, lower_is_better):
        arms = stack([TWO.metric(TWO.hits(0.1, rate)).overall.moments[:, 0] for rate in rates])
        return Series(each(lambda array: array[:, None], effect(arms[:, :1], arms[:, 1:])), lower_is_better)

    rule = DecisionRule(calendar=Calendar.of(end=28, min_days=7, keeps_growing=True), margins={"errors": None})
    bought, errors = zip(*nights, strict=True)
    replay = read_nightly(rule, np.arange(14, 24), series(bought, False), {"errors": series(errors, True)})
    assert [Call(call).name for call in replay.ruling.call[:, 0]] == [result.verdict for result in results[1:]]
    assert {result.verdict for result in results[1:]} == {"ship", "keep_control", "keep_running"}
