"""Numbers, flags, ids and times in text are read as people mean them, or refused with their place."""

import pytest

from pipeline.model.errors import DataError
from pipeline.sources.typing.fields import SAMPLE_ROWS


def column(*values, delimiter=","):
    return {"rows.csv": f"n{delimiter}x\n" + "".join(f'{i}{delimiter}"{value}"\n' for i, value in enumerate(values))}


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (["1", "-2", ""], [1, -2, None]),
        (["19.99", "1e3", ".5", " 7 ", "+3"], [19.99, 1000, 0.5, 7, 3]),
        (["1,5", "1.200,5", "1.234"], [1.5, 1200.5, 1234]),
        (["1,234.5", "1,234", "1,00,000"], [1234.5, 1234, 100000]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["0,123", "1,234"], [0.123, 1.234]),
        (["1 234,5", "1\u202f234", "1\xa0234"], [1234.5, 1234, 1234]),
        (["1'234.50", "1’234"], [1234.5, 1234]),
        (["$5", "-$1,200.50", "$-3", "($4.25)", "US$ 2", "3 USD"], [5, -1200.5, -3, -4.25, 2, 3]),
        (["1,50 €", "−2,00 €", "3,00-"], [1.5, -2, -3]),
        (["12.5%", "100%"], [0.125, 1]),
        (["NULL", "NA", "n/a", "NaN", "#N/A", "\\N", "None", "2"], [None] * 7 + [2]),
        (["yes", "No", "TRUE", "false", "1", "t"], [1, 0, 1, 0, 1, 1]),
        (["1.234", "2"], [1.234, 2]),
        (["", ""], [None, None]),
        ([], []),
    ],
)
def test_numbers_are_read_as_they_are_meant(read, written, meant):
    assert read(column(*written)).numbers("x") == meant


@pytest.mark.parametrize(
    "stray", ["twelve", "inf", "1e999", "1_000", "0x10", "1,2,3", "1.2.3", "5 kg", "--5", "-5-", "(5", "5)", "#DIV/0!"]
)
def test_a_stray_value_is_refused_with_its_file_line_and_column(read, stray):
    with pytest.raises(DataError) as refusal:
        read(column("1", "2.5", stray)).numbers("coalesce(x, 0) * 2")
    assert f"rows.csv, line 4: column 'x' has {stray!r}, which is not a number" in str(refusal.value)


@pytest.mark.parametrize(
    ("value", "delimiter", "point", "comma"), [("1,234", ",", 1234, 1.234), ("1.234", ";", 1.234, 1234)]
)
def test_an_open_decimal_mark_is_asked_for(read, value, delimiter, point, comma):
    files = column("7", value, delimiter=delimiter)
    with pytest.raises(DataError, match=r'line 3.*decimal = "." for the first, or decimal = ","'):
        read(files).numbers("x")
    assert read(files, decimal=".").numbers("x") == [7, point]
    assert read(files, decimal=",").numbers("x") == [7, comma]


def test_two_decimal_marks_in_one_column_are_refused(read):
    with pytest.raises(DataError, match=r"line 3: column 'x' has '2,5', which is not written like"):
        read(column("1.5", "2,5")).numbers("x")


@pytest.mark.parametrize("value", ["12,345", "12.345", "12 345", "12345.0"])
def test_a_count_of_units_has_no_fraction(read, value):
    source = read(column(value, delimiter=";"), units="x")
    assert source.select(source.open(), source.open().units) == [12345]


@pytest.mark.parametrize("value", ["-1", "2.5"])
def test_a_count_that_cannot_be_one_is_refused(read, value):
    source = read(column(value), units="x")
    with pytest.raises(DataError, match=f"column 'x' has {value}, which is not a count"):
        source.select(source.open(), source.open().units)


def test_a_late_value_is_read_like_an_early_one(read):
    def late(usual, last, **keys):
        return read(column(*[usual] * (SAMPLE_ROWS + 5), last), **keys)

    assert late("20", "19.99").numbers("x")[-1] == 19.99
    assert late("", "19.99").numbers("x")[-1] == 19.99
    assert late("1,234", "0,5").numbers("x")[0] == 1.234
    assert late("7", "007", unit="x").units()[-2:] == ["7", "007"]
    assert late("01/02/2026", "13/02/2026", time="x").times()[1][0] == "2026-02-01"
    assert late("2026-03-01 10:00", "2026-03-01 10:00+02", time="x").times()[1][-1] == "2026-03-01 08:00:00+00"
    with pytest.raises(DataError, match="time_format"):
        late("01/01/2026", "01/02/2026", time="x").times()
    with pytest.raises(DataError, match=f"line {SAMPLE_ROWS + 7}: column 'x' has 'twelve'"):
        late("20", "twelve").numbers("x")
    with pytest.raises(DataError, match="'26-03-01'"):
        late("2026-03-01", "26-03-01", time="x").times()


def test_ids_and_labels_are_text(read):
    source = read(column("007", "7", "10522.0", " 8 ", "NA", "1.10", "é\xa0", "12e345", "", " "), unit="x")
    assert source.units() == source.labels("X ") == ["007", "7", "10522", "8", "NA", "1.10", "é", "12e345", None, None]
    assert not source.open().unit.whole


def test_ids_that_are_plain_whole_numbers_are_whole(read):
    source = read(column("9007199254740993", "-1", ""), unit="x")
    assert source.open().unit.whole
    assert source.units() == ["9007199254740993", "-1", None]


def test_an_id_saved_as_a_number_counts_only_if_no_digit_is_lost(read):
    assert read(column("1.0522E+04", "10,522", "10\xa0522"), unit="x").units() == ["10522"] * 3
    assert read(column("1", "1.000", "10.522", delimiter=";"), unit="x").units() == ["1", "1000", "10522"]
    with pytest.raises(DataError, match=r"line 3.*1.23457E\+15.*spreadsheet"):
        read(column("1", "1.23457E+15"), unit="x").units()


@pytest.mark.parametrize(
    ("written", "kind", "meant"),
    [
        (["2026-03-02", "NULL"], "date", ["2026-03-02", None]),
        (["2026-03-02", "2026-03-02T10:00:01.5"], "local", ["2026-03-02 00:00:00", "2026-03-02 10:00:01.5"]),
        (["2026-03-02T10:00:00Z", "2026-03-02 12:00+02:00"], "instant", ["2026-03-02 10:00:00+00"] * 2),
        (["2026-03-02 10:00:00.000000000 UTC", "2026-03-02 05:00:00 -0500"], "instant", ["2026-03-02 10:00:00+00"] * 2),
        (["3/2/2026 1:05 PM", "3/13/2026 12:00 AM"], "local", ["2026-03-02 13:05:00", "2026-03-13 00:00:00"]),
        (["02/03/26", "13/03/26"], "date", ["2026-03-02", "2026-03-13"]),
        (["02.03.2026 10:00"], "local", ["2026-03-02 10:00:00"]),
        (["2026/3/2", "2-Mar-26", "March 2, 2026", "Mon, 02 Mar 2026"], "date", ["2026-03-02"] * 4),
        (
            ["1772445600", "1772445600000", "1772445600000000", "1772445600.0"],
            "instant",
            ["2026-03-02 10:00:00+00"] * 4,
        ),
        (["20260302"], "date", ["2026-03-02"]),
        (["46083"], "date", ["2026-03-02"]),
        (["46083.4166666667"], "local", ["2026-03-02 10:00:00"]),
        ([], "date", []),
    ],
)
def test_times_are_read_as_they_are_meant(read, written, kind, meant):
    assert read(column(*written), time="x").times() == (kind, meant)


def test_an_open_order_of_day_and_month_is_asked_for(read):
    files = column("03/02/2026 10:00")
    with pytest.raises(DataError, match=r'line 2.*time_format = "%m/%d/%Y %H:%M"'):
        read(files, time="x").times()
    assert read(files, time="x", time_format="%m/%d/%Y %H:%M").times()[1] == ["2026-03-02 10:00:00"]
    assert read(files, time="x", time_format="%d/%m/%Y").times()[1] == ["2026-02-03 10:00:00"]


@pytest.mark.parametrize("stray", ["2026-02-30", "soon", "2026-03-02 25:00", "2026-03-02 10:00 CST", "17"])
def test_a_time_that_is_none_is_refused(read, stray):
    with pytest.raises(DataError, match=f"line 3: column 'x' has '{stray}'"):
        read(column("2026-03-01", stray), time="x").times()


def test_times_with_and_without_offsets_meet_in_the_stated_zone(read):
    files = column("2026-03-02 10:00", "2026-03-02 10:00Z")
    with pytest.raises(DataError, match="timezone"):
        read(files, time="x", project_zone="Europe/Berlin").times()
    meant = ["2026-03-02 09:00:00+00", "2026-03-02 10:00:00+00"]
    assert read(files, time="x", timezone="Europe/Berlin").times() == ("instant", meant)


def test_a_time_format_also_reads_typed_numbers(read):
    source = read({"rows.parquet": "select 2026030210 as ts"}, time="ts", time_format="%Y%m%d%H")
    assert source.times() == ("local", ["2026-03-02 10:00:00"])


@pytest.mark.parametrize("written", ["1772445600", "1772445600000"])
def test_a_count_from_1970_is_on_the_clock_of_a_sources_timezone(read, written):
    files = {"rows.csv": f"id,ts\n1,{written}\n"}
    assert read(files, time="ts", timezone="America/Los_Angeles").times() == ("local", ["2026-03-02 10:00:00"])
    assert read(files, time="ts", project_zone="Asia/Tokyo").times() == ("instant", ["2026-03-02 10:00:00+00"])
