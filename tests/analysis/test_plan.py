"""The threshold follows the plan, whatever is done to the config once results have been seen."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.analysis import analyse
from pipeline.analysis.decision.calendar import Calendar, EntryPeriod
from pipeline.model.state import ExperimentState
from tests.analysis.building import Units, after, analysed, check, config, march

pytestmark = pytest.mark.filterwarnings("error")


def night(day, earlier=None, *, primary="week", entry_stops=999, rates=(0.1, 0.1), **keys):
    """200 units enter each arm a day. Days are of March, and "week" has a window of 7 days."""
    keys = {"start": 1, "end": 28} | keys
    first, last = max(keys["start"] or 1, 1), min(day, keys["end"] or day, entry_stops)
    units = Units(*[200 * (last - first + 1)] * 2, days=last - first + 1)
    closed = units.day + first <= day - 7 * (primary == "week")
    metrics = {primary: units.metric(units.hits(*rates), closed)}
    aggregates = units.aggregates(march(day), metrics, days=tuple(map(march, range(first, last + 1))))
    dates = {key: None if keys[key] is None else march(keys[key]) for key in ("start", "end")}
    if not isinstance(earlier, ExperimentState):
        earlier = after(earlier)
    return analyse(config(primary=primary, **keys | dates), "test", aggregates, earlier)


def needed(result):
    return pytest.approx(result.results[0].threshold)


def test_the_threshold_falls_as_windows_close_and_is_lowest_at_the_finish():
    assert [needed(night(day)) for day in (14, 21, 34, 35, 50)] == [24, 12, 6 * 28 / 27, 3.2, 3.2]


def test_without_a_window_the_share_is_squared():
    assert [needed(night(day, primary="bought")) for day in (7, 14, 28)] == [96, 24, 3.2]


def test_values_that_keep_changing_need_more_until_the_finish():
    long = Calendar.of(end=84, min_days=7, keeps_growing=True)
    assert long.threshold([42, 84]).tolist() == [48, 3.2]
    latest = Calendar.of(end=30, min_days=7, keeps_growing=True, is_replaced=True)
    assert latest.threshold([15, 30]).tolist() == [240, 3.2]


def test_without_an_end_there_is_no_easy_look_and_the_threshold_rises_after_28_days():
    assert [needed(night(day, end=None)) for day in (21, 35, 49)] == [12, 6, 30]


def test_the_plan_is_frozen_on_the_first_night_on_which_a_win_is_possible():
    assert night(13).plan is None
    assert (night(14).plan.start, night(14).plan.end) == (march(1), march(28))
    assert needed(night(21, night(13), end=14)) == 3.2
    assert needed(night(21, night(14), end=14)) == 12


def test_an_extension_keeps_the_planned_look_and_earns_no_other():
    extended = night(35, night(21), end=42)
    assert (needed(extended), check(extended, "plan_changed").status) == (3.2, "warn")
    assert needed(night(49, extended, end=42)) == 30


def test_removing_the_end_and_setting_another_is_no_first_end():
    removed = night(22, night(21), end=None)
    assert needed(night(35, removed, end=None)) == 6
    assert needed(night(31, removed, end=24)) == 7


@pytest.mark.parametrize("start", [3, 8])
def test_a_later_start_never_gets_the_lowest_threshold(start):
    assert night(35, night(21), start=start).results[0].threshold >= 20
    assert night(42, night(21), start=start, end=35).results[0].threshold >= 25


@pytest.mark.parametrize("start", [None, -300])
def test_a_start_that_adds_nobody_changes_nothing(start):
    assert needed(night(14, start=start)) == 24
    assert night(13, start=start, rates=(0.1, 0.3)).verdict == "keep_running"
    moved = night(35, night(21), start=start)
    assert (needed(moved), check(moved, "plan_changed")) == (3.2, None)


def test_a_large_min_days_does_not_keep_the_plan_open():
    assert needed(night(22, night(21, min_days=300), end=15, min_days=300)) == 6 * 28 / 15


def test_an_end_that_is_moved_into_the_past_before_the_freeze_is_no_plan():
    assert needed(night(13, night(12), end=6)) == 28


def test_a_first_end_sets_the_plan_only_if_it_is_ahead_or_leaves_nobody_out():
    assert needed(night(31, night(21, end=None), end=24)) == 3.2 * (1 + 21 / 24)
    assert needed(night(22, night(21, end=None, entry_stops=10), end=10)) == 3.2 * 2
    refused = night(22, night(21, end=None), end=14)
    assert needed(refused) == 12
    assert needed(night(23, refused, end=14)) == 12


def test_a_first_end_on_the_heels_of_a_good_night_is_no_plan():
    good = night(14, primary="bought", end=None, rates=(0.1, 0.12))
    assert needed(night(15, good, primary="bought", end=15)) == 6 * (28 / 15) ** 2
    assert needed(night(15, good, primary="bought", end=14)) == 24
    assert needed(night(21, good, primary="bought", end=21)) == 3.2 * (1 + 14 / 21)


def test_a_late_first_end_raises_the_threshold_for_good_unless_a_reason_is_given():
    late = night(15, night(14, end=None))
    assert (needed(late), needed(night(35, late))) == (21 * 1.5, 3.2 * 1.5)
    assert "after 14 days had been seen" in check(late, "plan_changed").message
    assert needed(night(35, late, accept={"plan_changed": "The brief had that day."})) == 3.2


def test_a_reason_sets_the_plan_anew_once():
    accept = {"plan_changed": "The launch was late."}
    anew = night(22, night(21), end=35, accept=accept)
    assert (anew.plan.end, check(anew, "plan_changed").accepted) == (march(35), "The launch was late.")
    assert needed(night(42, anew, end=35, accept=accept)) == 3.2
    again = night(49, anew, end=42, accept=accept)
    assert (needed(again), check(again, "plan_changed").status) == (24, "warn")


def test_nights_without_a_stored_plan_give_their_earliest_end():
    stored = replace(night(30, end=35), plan=None)
    assert needed(night(42, after(stored, first_end=march(28)), end=35)) == 25


def test_a_rerun_of_the_same_night_keeps_its_plan():
    assert needed(night(21, after(night(21)), end=14)) == 12


def test_a_row_from_1970_does_not_switch_off_min_days():
    units = Units(5000, 5000, days=4)
    units.day = np.r_[0, units.day[1:].clip(1)]
    days = (march(1).replace(year=1970), march(1), march(2), march(3))
    result = analysed(units.aggregates(march(3), {"bought": units.hits(0.1, 0.3)}, days=days), start=None)
    assert (result.verdict, result.start) == ("keep_running", march(1))
    assert "until 7 March" in result.reason


def test_data_without_times_gets_one_easy_look():
    units = Units(5000, 5000, days=1)

    def untimed(day, end, earlier=None):
        aggregates = units.aggregates(march(day), {"bought": units.hits(0.1, 0.1)}, days=(None,), sources={})
        return analysed(aggregates, earlier=earlier, end=end and march(end))

    assert [needed(untimed(day, 28)) for day in (20, 28)] == [10, 3.2]
    assert needed(untimed(21, 14, untimed(20, None))) == 3.2
    assert needed(untimed(21, 21, untimed(20, 28))) == 10
    assert needed(untimed(35, 35, untimed(28, 28))) == 10


def test_readings_have_the_threshold_of_the_night_on_which_their_window_closed():
    readings = night(21, ExperimentState(thresholds={march(2): 10})).results[0].readings
    assert [each.threshold for each in readings] == pytest.approx([168, 10, *(168 / day for day in range(3, 15))])


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.integers(-20, 40), st.none() | st.integers(1, 90), st.integers(0, 10), st.integers(0, 30), st.booleans())
def test_no_other_dates_lower_the_threshold_of_the_same_days_of_entry(start, end, wait, guardrail_wait, grows):
    planned = Calendar.of(end=28, min_days=7, waits=[wait, guardrail_wait], keeps_growing=grows)
    moved, nights = replace(planned, entry=EntryPeriod(start, end)), np.arange(1, 150)
    last_counted = np.minimum(nights - wait, end or 999)
    is_lowest = moved.threshold(nights) < 6
    assert not is_lowest.any() or (start == 1 and (last_counted[is_lowest] == 28).all())
    assert (moved.threshold(nights) >= planned.threshold(last_counted + wait))[~is_lowest].all()
