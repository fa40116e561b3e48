from dataclasses import replace

import numpy as np
import pytest

from pipeline.analysis import failed
from pipeline.model.aggregates import SourceSpan
from pipeline.model.errors import DataError
from tests.analysis.building import END, Units, analysed, config, march, scaled

pytestmark = pytest.mark.filterwarnings("error")

TWO = Units(5000, 5000)
THREE = Units(5000, 5000, 5000)
WINNING = TWO.hits(0.10, 0.14)


def test_a_win_says_what_it_gains_and_which_guardrail_loss_remains_possible():
    result = analysed(
        TWO.aggregates(march(14), {"bought": WINNING, "errors": TWO.hits(0.2, 0.2)}), guardrails=["errors"]
    )
    assert (result.verdict, result.winner, result.pick.variant, result.holds) == ("ship", "b", "b", ())
    assert result.reason == "New raises Conversion by about 40%; a rise in Errors of up to 14% is not ruled out."


def test_of_several_winners_the_best_estimate_ships_and_the_reason_says_how_sure_that_is():
    result = analysed(THREE.aggregates(march(14), {"bought": THREE.hits(0.10, 0.135, 0.14)}))
    assert result.winner == "c"
    assert result.pick.chance_wrong == pytest.approx(1 - result.results[1].chance_best)
    assert "its chance of being the best of the 3 variants is 77%" in result.reason


def test_a_challenger_that_breaks_a_guardrail_leaves_the_win_to_the_next():
    metrics = {"bought": THREE.hits(0.10, 0.14, 0.18), "errors": THREE.hits(0.1, 0.1, 0.2)}
    assert analysed(THREE.aggregates(march(14), metrics), guardrails=["errors"]).winner == "b"


def test_strong_evidence_of_a_tiny_effect_says_that_it_is_tiny():
    result = analysed(scaled(TWO.aggregates(march(14), {"bought": TWO.hits(0.5, 0.501)}), 10_000))
    assert (result.results[0].label, result.reason) == ("decisive", "New raises Conversion by a tiny 0.200%.")


@pytest.mark.parametrize(
    ("rates", "errors", "break_even", "reason"),
    [
        ((0.14, 0.10), 0.1, "0%", "New lowers Conversion by about 29%."),
        ((0.5, 0.55), 0.1, "25%", "New raises Conversion by about 10.0%, short of the 25% needed to break even."),
        ((0.5, 0.5), 0.1, "10%", "New improves Conversion by less than the 10% needed to break even, if at all."),
        ((0.5, 0.4), 0.1, "-2%", "New lowers Conversion by about 20.0%, beyond the 2% loss that is acceptable."),
        (
            (0.1, 0.14),
            0.15,
            "0%",
            "New raises Errors by about 50%, despite its gain in Conversion.",
        ),
    ],
)
def test_keeping_the_control_says_what_rules_the_challenger_out(rates, errors, break_even, reason):
    aggregates = TWO.aggregates(march(14), {"bought": TWO.hits(*rates), "errors": TWO.hits(0.1, errors)})
    result = analysed(aggregates, guardrails=["errors"], break_even=break_even)
    assert (result.verdict, result.reason) == ("keep_control", reason)


def test_a_negative_break_even_ships_a_change_that_is_shown_to_cost_little():
    result = analysed(TWO.aggregates(march(14), {"bought": TWO.hits(0.5, 0.5)}), break_even="-10%")
    assert result.verdict == "ship"
    assert result.reason.startswith("New may mean a fall in Conversion of up to")


def test_where_lower_is_better_the_break_even_is_a_fall():
    aggregates = TWO.aggregates(march(14), {"errors": TWO.hits(0.5, 0.4)})
    verdicts = [analysed(aggregates, primary="errors", break_even=bar).verdict for bar in ("10%", "20%", "30%")]
    assert verdicts == ["ship", "keep_running", "keep_control"]
    row = analysed(aggregates, primary="errors", break_even="20%").results[0]
    assert (row.favours, row.chance_above_break_even) == ("better", pytest.approx(0.5, abs=0.01))


def test_thresholds_grow_with_challengers_and_guardrails_and_fall_once_finished():
    level = THREE.hits(0.1, 0.1, 0.1)
    metrics = dict.fromkeys(("bought", "errors", "spend", "orders"), level)
    for as_of, base in ((march(14), 6 / 0.5**2), (END, 3.2)):
        result = analysed(THREE.aggregates(as_of, metrics), guardrails=["errors", "spend"], secondary=["orders"])
        expected = {"bought": 2 * base, "errors": 4 * base, "spend": 4 * base, "orders": 2 * base}
        assert {row.metric: row.threshold for row in result.results} == expected


def test_substantial_evidence_waits_says_why_and_is_enough_once_finished_or_when_a_call_stands():
    aggregates = TWO.aggregates(march(14), {"bought": TWO.hits(0.1, 0.115)})
    result = analysed(aggregates)
    assert (result.verdict, result.results[0].label) == ("keep_running", "substantial")
    assert result.reason == (
        "New looks better on Conversion, by about 15%, but this early that could still be luck; "
        "the final result is due on 28 March."
    )
    assert analysed(aggregates, standing=True).verdict == "ship"
    assert analysed(replace(aggregates, as_of=END)).verdict == "ship"


@pytest.mark.parametrize(("dates_only", "ripe"), [(False, 14), (True, 13)])
def test_a_win_waits_for_the_first_week_to_have_had_its_window(dates_only, ripe):
    units = Units(5000, 5000, days=5)

    def on(day):
        aggregates = units.aggregates(march(day), {"week": units.hits(0.1, 0.14)}, dates_only=dates_only)
        return analysed(aggregates, primary="week")

    assert (on(ripe - 1).verdict, on(ripe).verdict) == ("keep_running", "ship")
    assert f"but a win waits until {ripe} March" in on(ripe - 1).reason
    assert on(ripe).finishes_on == march(21 + ripe)


def test_data_without_times_wins_only_once_finished():
    units = Units(5000, 5000, days=1)
    aggregates = units.aggregates(march(20), {"bought": units.hits(0.1, 0.14)}, days=(None,), sources={})
    assert "only once the test is finished, on 28 March" in analysed(aggregates).reason
    assert "has no end date" in analysed(aggregates, end=None).reason
    assert analysed(replace(aggregates, as_of=END)).verdict == "ship"


def test_a_guardrail_whose_window_is_open_holds_a_win_until_a_named_day():
    refunds = TWO.metric(TWO.hits(0, 0), counted=np.zeros(len(TWO), bool))
    result = analysed(TWO.aggregates(march(31), {"bought": WINNING, "refunds": refunds}), guardrails=["refunds"])
    assert (result.verdict, result.finished) == ("keep_running", False)
    assert "but Refunds has no result until 30 April" in result.reason
    assert result.results[1].missing == "Both variants have no units whose window has closed."


@pytest.mark.parametrize(("longest_gap", "verdict"), [(3, "keep_running"), (4, "ship")])
def test_a_guardrail_source_that_is_silent_for_longer_than_ever_holds_a_win(longest_gap, verdict):
    aggregates = TWO.aggregates(march(14), {"bought": WINNING, "errors": TWO.hits(0.1, 0.1)})
    sources = aggregates.sources | {"logs": SourceSpan(last_day=march(10), longest_gap=longest_gap)}
    result = analysed(replace(aggregates, sources=sources), guardrails=["errors"])
    assert result.verdict == verdict
    assert ("no data after 10 March, so a win waits until" in result.reason) == (verdict != "ship")


@pytest.mark.parametrize(("margin", "verdict"), [("1%", "inconclusive"), ("25%", "ship")])
def test_a_guardrail_with_a_margin_must_be_shown_to_be_within_it(margin, verdict):
    aggregates = TWO.aggregates(END, {"bought": WINNING, "errors": TWO.hits(0.1, 0.1)})
    result = analysed(aggregates, {"errors": {"margin": margin}}, guardrails=["errors"])
    assert result.verdict == verdict
    assert result.holds == ("Errors may be worse by more than the 1% allowed.",) * (verdict != "ship")


def test_a_guardrail_without_any_event_holds_nothing_back():
    speed = TWO.quantile(np.array([]), np.array([], int), 0.9)
    aggregates = TWO.aggregates(END, {"bought": WINNING, "errors": TWO.hits(0, 0), "speed": speed})
    result = analysed(aggregates, {"errors": {"margin": "1%"}}, guardrails=["errors", "speed"])
    assert result.verdict == "ship"
    assert "Errors and speed had no events to judge by" in result.reason


def test_an_inconclusive_test_is_never_called_no_effect_and_offers_a_pick():
    aggregates = TWO.aggregates(END, {"bought": TWO.hits(0.1, 0.106)})
    result = analysed(aggregates)
    row = result.results[0]
    assert result.verdict == "inconclusive"
    assert "neither proven nor ruled out" in result.reason
    assert (result.pick.variant, result.pick.expected_loss) == ("b", row.expected_loss)
    assert result.pick.chance_wrong == pytest.approx(1 - row.chance_better)
    assert analysed(aggregates, break_even="10%").pick.variant == "a"


def test_evidence_of_little_difference_names_the_gain_that_is_still_possible():
    result = analysed(scaled(TWO.aggregates(END, {"bought": TWO.hits(0.1, 0.1)}), 1000))
    assert (result.verdict, result.results[0].favours) == ("inconclusive", "no_difference")
    assert "a rise in Conversion of up to 0.48% is not ruled out" in result.reason


def test_an_experiment_that_could_not_be_read_has_its_reason_and_no_numbers():
    result = failed(config(owner="Growth"), "test", DataError("rows.csv is missing."), END)
    assert (result.verdict, result.reason, result.owner, result.results) == (
        "error",
        "rows.csv is missing.",
        "Growth",
        (),
    )
