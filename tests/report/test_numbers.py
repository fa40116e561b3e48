import math
import re
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.model.results import MetricFacts
from pipeline.text import numbers


def metric(**facts):
    return MetricFacts(name="m", title="M", role="primary", kind="sum", **facts)


RATE, EUROS, MILLISECONDS = metric(format="percent"), metric(currency="EUR"), metric(suffix="ms")


def read(text):
    return float(re.sub(r"[^\d.-]", "", text.replace("−", "-")))


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (numbers.lift(0.04234, 0.01, 0.07), "+4.2%"),
        (numbers.lift(0.4234, 0.1, 0.7), "+42%"),
        (numbers.lift(-0.004234, -0.005, -0.003), "−0.42%"),
        (numbers.value(0.123456, RATE, 0.1, 0.15), "12.3%"),
        (numbers.value(0.123456, RATE, 0.123, 0.124), "12.346%"),
        (numbers.value(0.0052, RATE, change=True, signed=True), "+0.52 points"),
        (numbers.value(-3.456, EUROS, -5, -2), "−€3.46"),
        (numbers.value(3.456, metric(currency="CHF"), 3.1, 3.8), "CHF 3.46"),
        (numbers.value(1234.56, MILLISECONDS, 1200, 1270), "1,235 ms"),
        (numbers.value_range(1200, 1270, MILLISECONDS), "1,200 to 1,270 ms"),
        (numbers.value(1e9 + 2.04, metric(), 1e9 + 1, 1e9 + 3), "1,000,000,002.0"),
    ],
)
def test_a_number_is_as_fine_as_its_interval_allows_and_in_its_metrics_format(written, expected):
    assert written == expected


def test_an_unbounded_end_is_said_in_words():
    assert numbers.lift_range(0.12, None) == "+12% or higher"
    assert numbers.lift_range(None, -0.12) == "−12% or lower"
    assert numbers.lift_range(None, None) == numbers.lift_range(-1, None) == numbers.UNBOUNDED


def test_nothing_reads_as_certain():
    assert [numbers.chance(p) for p in (1, 0.9996, 0.994, 0.5, 0)] == [
        "over 99.9%",
        "over 99.9%",
        "99.4%",
        "50%",
        "under 0.1%",
    ]
    assert [numbers.share(part) for part in (1, 0.99996, 0.00004, 0)] == ["100%", "99.996%", "0.004%", "0%"]
    assert numbers.p_equals(0) == "p < 0.0001"
    assert numbers.bayes_factor(1e47) == "over 1,000,000"
    assert numbers.odds(0) == "1 to over 1,000,000"


@given(st.floats(-0.5, 0.5), st.floats(0.001, 2), st.sampled_from([0, 0.01, -0.05, 0.312]))
def test_rounding_never_moves_an_end_onto_zero_or_break_even(low, width, bar):
    shown = read(numbers.lift(low, low, low + width, bar=bar)) / 100
    for mark in (0, bar):
        if abs(low - mark) > 1e-8:
            assert math.copysign(1, low - mark) * (shown - mark) > 1e-12


@given(st.one_of(st.floats(1, 9999), st.floats(3.1, 3.3), st.floats(9.9, 10.1)))
def test_a_bayes_factor_never_reads_as_a_threshold_that_it_has_not_reached(factor):
    shown = read(numbers.bayes_factor(factor))
    assert 0.9 * factor <= shown <= factor * (1 + 1e-9)


@given(st.floats(0.049, 0.051))
def test_a_p_value_stays_on_its_side_of_five_percent(p):
    assert math.isclose(p, 0.05) or (read(numbers.p_value(p)) < 0.05) == (p < 0.05)


@given(st.one_of(st.none(), st.floats()))
def test_no_number_is_written_as_a_programmer_would(number):
    size = None if number is None else abs(number)
    written = [
        *(write(number) for write in (numbers.plain, numbers.count, numbers.percent, numbers.share, numbers.lift)),
        *(write(size) for write in (numbers.chance, numbers.bayes_factor, numbers.odds, numbers.p_value)),
        numbers.value(number, EUROS),
        numbers.value_range(number, 1.0, RATE),
        numbers.loss(size, RATE),
    ]
    assert not re.search(r"nan|inf|None|\de[-+]?\d|−0(\.0+)?(?![.\d])", " ".join(written))


def test_dates_and_lengths_of_time_read_as_people_say_them():
    assert numbers.day(date(2026, 3, 8)) == "8 March 2026"
    assert numbers.day(date(2026, 3, 8), year=False, short=True) == "8 Mar"
    assert [numbers.duration(days) for days in (1, 7, 1.5, 1 / 48)] == ["1 day", "7 days", "36 hours", "30 minutes"]
