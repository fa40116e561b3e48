import json
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtr
from statsmodels.stats.proportion import samplesize_proportions_2indep_onetail

from benchmarks.planning import CASES, delivered
from pipeline import planning
from pipeline.model.errors import ConfigError
from pipeline.stats.power import least_with_power

plan = cache(planning.plan)
USUAL = {"baseline": "10%", "lift": "5%", "daily": "2,000"}


@pytest.mark.parametrize("name", CASES)
def test_a_plan_delivers_its_stated_power_within_three_points(name):
    found = CASES[name].plan()
    assert found.power_asked <= found.power < found.power_asked + 0.03
    assert delivered(CASES[name], found, 5000) == pytest.approx(found.power, abs=0.03)


def test_reading_every_night_costs_under_a_fifth_more_units_than_one_look():
    one_look = samplesize_proportions_2indep_onetail(0.005, 0.1, 0.8)
    assert 1 < plan(**USUAL).units_per_variant / one_look < 1.2


def test_one_day_fewer_would_not_do():
    days = plan(**USUAL).days
    assert plan(**USUAL, days=days - 1).power < 0.8 <= plan(**USUAL, days=days).power


def test_the_lift_and_the_traffic_that_are_solved_for_agree():
    lift = plan(baseline=30, sd=90, days=21, daily=4000).lift
    assert plan(baseline=30, sd=90, days=21, lift=lift).daily == pytest.approx(4000, rel=0.03)


def test_cents_and_euros_give_the_same_plan():
    euros, cents = (plan(baseline=3 * scale, sd=20 * scale, lift=0.1, daily=5000) for scale in (1, 100))
    assert (euros.days, euros.power) == (cents.days, cents.power)


def test_no_plan_is_shorter_than_min_days():
    assert plan(baseline=0.1, lift=0.5, daily=10**6).days == 7
    assert plan(baseline=0.1, lift=0.5, daily=10**6, min_days=0).days == 1


def test_a_window_delays_the_last_night_and_needs_no_more_days_of_entry():
    plain, waiting = plan(**USUAL), plan(**USUAL, window="36h")
    assert waiting.last_night == waiting.days + 2
    assert abs(waiting.days - plain.days) <= 1


def test_a_fall_may_be_typed_with_or_without_its_sign():
    falls = [plan(baseline="10%", lift=lift, daily=2000, better="lower") for lift in ("5%", "-5%")]
    assert falls[0] == falls[1]
    assert falls[0].lift == -0.05


def test_a_negative_break_even_plans_a_test_of_no_harm():
    assert plan(baseline="10%", lift="0%", break_even="-5%", daily=2000).days == pytest.approx(64, abs=6)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"baseline": None}, "Name an experiment or a metric"),
        ({"baseline": "30"}, "for a mean, add its --sd"),
        ({"baseline": "0", "sd": "1"}, "has no lift"),
        ({"sd": "-1"}, "--sd"),
        ({"baseline": "nan"}, "--baseline"),
        ({"lift": "5"}, "with its sign"),
        ({"lift": "-5%"}, "--better lower"),
        ({"lift": "1000%"}, "at most 900%"),
        ({"lift": "0.001%"}, "Even 3,650 days"),
        ({"lift": None, "daily": None}, "Give the --lift"),
        ({"lift": None, "daily": "1", "days": "2"}, "no lift has"),
        ({"break_even": "5%"}, "above the break-even of 5%"),
        ({"daily": "0"}, "--daily"),
        ({"daily": "2000.5"}, "Write how many new units enter a day"),
        ({"days": "2.5"}, "--days"),
        ({"power": "80"}, "from 50% to 99%"),
        ({"split": "100"}, "such as 90/10"),
        ({"split": "90/10", "challengers": "3"}, "Give --split alone"),
        ({"window": "soon"}, "--window"),
        ({"name": "checkout"}, "--baseline is for a plan from numbers"),
    ],
)
def test_a_wrong_option_is_named_with_its_fix(change, message):
    with pytest.raises(ConfigError, match=message):
        plan(**USUAL | change)


@given(st.floats(0.5, 5000), st.integers(1, 3000), st.floats(0.5, 0.99))
def test_the_search_finds_the_first_whole_number_that_is_enough(scale, guess, target):
    def power(x):
        return ndtr(3 * np.sqrt(x / scale) - 2.2)

    first = next((x for x in range(7, 3651) if power(x) >= target), None)
    assert least_with_power(power, target, guess, 7, 3650, whole=True) == first


def test_the_command_answers_in_a_sentence_and_gives_the_same_json_each_time(abreport):
    call = ("plan", "--baseline", "10%", "--lift", "5%", "--daily", "2000")
    found = json.loads(abreport(*call, "--json").stdout)
    assert (found["days"], found["power"]) == (plan(**USUAL).days, plan(**USUAL).power)
    assert found["units_per_variant"] == 1000 * found["days"]
    assert abreport(*call).stdout.startswith(f"To find a lift of +5%, run for {found['days']} days")


def test_a_plan_from_numbers_does_not_wait_for_the_database():
    code = "import sys, pipeline.planning as p; p.plan(baseline=0.1, lift=0.5)"
    code += "; print({'duckdb', 'pandas'} & {*sys.modules})"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
