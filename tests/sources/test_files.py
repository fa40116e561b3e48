"""Files as people save them give what clean ones give, or a message that says where the fault is."""

import csv
import gzip
import io
from datetime import date, datetime

import duckdb
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.model.errors import DataError
from pipeline.sources.formats.text import LONGEST_LINE

CLEAN = "id,city,amount\n1,Köln,2.5\n2,Zürich,1234\n"
EUROPEAN = "ID ;City;Amount\n1;Köln;2,5\n2;Zürich;1.234\n"
JSON = '{"id": 1, "city": "Köln", "amount": 2.5}\n{"amount": "1234", "id": 2.0, "city": "Zürich"}\n'
WIDE = "".join(line + ",x" * 9 + "\n" for line in CLEAN.splitlines())


def workbook(*, corner=(1, 1), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for i, row in enumerate(rows, corner[0]):
            for j, value in enumerate(row, corner[1]):
                sheet.cell(i, j, value)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


SHEET = [["id", "city", "amount"], [1, "Köln", 2.5], [2.0, "Zürich", "1234"]]
SAVED = {
    "clean.csv": CLEAN,
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "windows.csv": EUROPEAN.replace("\n", "\r\n").encode("cp1252"),
    "unicode.txt": CLEAN.replace(",", "\t").encode("utf-16"),
    "no-bom.csv": CLEAN.encode("utf-16-le"),
    "total.csv": CLEAN + "Total,,1236.5\n",
    "total.csv.gz": gzip.compress(f"{CLEAN}Total,,1236.5\n".encode()),
    "mac.csv": CLEAN.replace("\n", "\r"),
    "mixed-endings.csv": CLEAN.replace("\n", "\r\n", 1),
    "mixed-endings-2.csv": CLEAN.replace("2.5\n", "2.5\r\n"),
    "doubled-endings.csv": CLEAN.replace("\n", "\r\r\n"),
    "pipes.csv": CLEAN.replace(",", "|").rstrip(),
    "spaced.csv": CLEAN.replace(",", " , "),
    "sep.csv": "sep=;\n" + EUROPEAN,
    "titled.csv": '"Export,\nMarch",,\nMade,2026-03-01,12:00\n\n,,\n' + CLEAN,
    "blank-rows.csv": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "wide-blank-rows.csv": WIDE + "," * 11 + "\n",
    "trailing-commas.csv": CLEAN.replace("5\n", "5,\n").replace("4\n", "4,\n"),
    "joined.csv": CLEAN.replace("2.5\n", "2.5\nid,city,amount\n"),
    "totals.csv": CLEAN + "Total,,1236.5\n",
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "packed-utf16.csv.gz": gzip.compress(CLEAN.encode("utf-16")),
    "o'dd [1] *.csv": CLEAN,
    "lines.jsonl": JSON,
    "bom.ndjson": JSON.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
    "packed.jsonl.gz": gzip.compress(JSON.encode()),
    "array.json": "[\n" + JSON.replace("}\n{", "},\n{") + "]",
    "book.xlsx": workbook(Cover=[["Results"]], Data=[["Export"], [], *SHEET, ["Total", None, 1236.5]], corner=(3, 2)),
    "typed.parquet": "from (values (1.0::double, 'Köln', '2.5'), (2, 'Zürich', '1234')) t(id, city, amount)",
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_gives_the_same_however_it_was_saved(read, name):
    source = read({name: SAVED[name]}, unit="id")
    assert (source.units(), source.labels("city"), source.numbers("amount")) == (
        ["1", "2"],
        ["Köln", "Zürich"],
        [2.5, 1234],
    )


def test_any_table_that_is_written_is_read_back(read):
    cells = st.text(st.sampled_from('ab#é ,;|\t"\n'), max_size=4).map(lambda text: f"<{text}>")

    @settings(max_examples=25)
    @given(
        rows=st.lists(st.tuples(cells, cells), max_size=5),
        delimiter=st.sampled_from(",;|\t"),
        ending=st.sampled_from(["\n", "\r\n"]),
        above=st.lists(st.sampled_from(["", "Export", "a, b", "#"]), max_size=3),
    )
    def check(rows, delimiter, ending, above):
        text = io.StringIO()
        text.writelines(line + ending for line in above)
        csv.writer(text, delimiter=delimiter, lineterminator=ending).writerows([("id", "note"), *rows])
        source = read({"rows.csv": text.getvalue()}, unit="id")
        assert list(zip(source.units(), source.labels("note"), strict=True)) == rows

    check()


def test_no_row_is_taken_for_a_comment_or_a_total(read):
    assert read({"rows.csv": "id,n\n#1,1\n2,1\n3,1\n"}, unit="id").units() == ["#1", "2", "3"]
    for arms in (["a", "total"], ["a", "a", "total", "total"], ["a", "a", "total", "b", "total"]):
        assert read({"rows.csv": "arm,n\n" + "".join(f"{arm},1\n" for arm in arms)}).labels("arm") == arms


def test_other_columns_can_settle_the_decimal_mark(read):
    assert read({"rows.csv": 'a,b\n"1,234",2.50\n'}).numbers("a") == [1234]
    assert read({"rows.csv": "a;b\n1.234;2,50\n"}).numbers("a") == [1234]
    with pytest.raises(DataError, match="decimal"):
        read({"rows.csv": "a;version\n1.234;2.5\n"}).numbers("a")


def test_a_value_that_a_where_misses_by_its_case_is_asked_about(read):
    source = read({"rows.csv": "id,event\n1,buy\n2,Buy\n"})
    with pytest.raises(DataError, match=r"line 3: column 'event' has 'Buy'.*lower\(event\)"):
        source.where("event = 'buy'")
    assert source.where("lower(event) = 'buy'") == source.where("event in ('buy', 'Buy')") == [True, True]
    assert source.where("event::text = 'buy'") == [True, False]


def test_a_where_finds_accents_as_a_mac_writes_them(read):
    source = read({"rows.csv": "id,city\n1,Ko\u0308ln\n2,Köln\n3,Koln\n"})
    assert source.where("city = 'Köln'") == source.where("city like 'Kö%'") == [True, True, False]


def test_dates_saved_as_midnights_are_dates(read):
    days = "ts\n" + "2026-03-02 00:00:00\n" * 10
    assert read({"rows.csv": days}, time="ts").times() == ("date", ["2026-03-02"] * 10)
    assert read({"rows.csv": days + "2026-03-02 00:00:01\n"}, time="ts").times()[0] == "local"


def test_a_stated_encoding_and_delimiter_are_used(read):
    files = {"rows.csv": "city;a|b\nŁódź;1|2\n".encode("cp1250")}
    assert read(files, encoding="cp1250", delimiter="|").labels("city;a") == ["Łódź;1"]


BROKEN = {
    "short.csv": (CLEAN + "3,Bern\n4,Genf,1\n", "line 4 has 2 cells where the header has 3: it ends after 'Bern'"),
    "long.csv": (CLEAN + "3,Bern,1,5\n", "line 4 has 4 cells.*after column 'amount' with '5'"),
    "late.csv": (CLEAN + "3,Bern,1\n" * 50_000 + "4,Be", "line 50004 has 2 cells"),
    "quote.csv": (CLEAN + '3,"Bern,1\n4,Genf,2\n', 'line 4: a value opens with "'),
    "lines.csv": ('Title\nid,city,amount\n1,"a\nb",1\n\n2,c,x\n', "line 6: column 'amount' has 'x'"),
    "endless.csv": (CLEAN + "x" * (LONGEST_LINE + 1), "line 4 is longer than the limit of 2,000,000"),
    "wide.csv": ("id," + ",".join(f"c{i}" for i in range(5001)), "more than the limit of 5,000"),
    "late-byte.csv": (
        b"id,amount\n" + (b"1" * 998 + b",1\n") * 4100 + b"\xe9,1\n",
        "line 4102: the byte 0xe9.*encoding",
    ),
    "empty.csv": ("\n", "is empty"),
    "cut.csv.gz": (gzip.compress(CLEAN.encode())[:-12], "cut short"),
    "binary.csv": (bytes(range(256)) * 4, "not text"),
    "cut.parquet": (b"PAR1" + b"\0" * 20, "cut.parquet"),
    "cut.jsonl": (JSON + '{"id": 3, "am', "line 3 is not a whole JSON object"),
    "list.jsonl": (JSON + "[1]\n", "line 3 is not a whole JSON object"),
    "comma.json": ('[{"id": 1, "amount": 2},]', "is not valid JSON: at byte"),
    "word.jsonl": (JSON + '{"id": 3, "amount": "x"}', "line 3: column 'amount' has 'x'"),
    "cases.jsonl": (JSON + '{"id": 3, "Amount": 1}', "has both"),
    "two.xlsx": (workbook(A=SHEET, B=SHEET), 'several sheets: A, B. Pick one, as sheet = "A"'),
    "error.xlsx": (
        workbook(A=[*SHEET, [3, "", "#DIV/0!"]], corner=(2, 3)),
        "sheet A, row 5: column 'amount' has '#DIV",
    ),
    "formula.xlsx": (workbook(A=[*SHEET, [3, "", "=C2*2"], [4, "", 1]]), "row 4: column 'amount' has '=C2"),
    "long-id.xlsx": (workbook(A=[*SHEET, [1.234567890123456e17, "", 1]]), "row 4.*cut its digits"),
    "cut.xlsx": (workbook(A=SHEET)[:200], "cannot be read as a workbook"),
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_file_is_refused_with_the_place_of_its_fault(read, name):
    content, says = BROKEN[name]
    with pytest.raises(DataError, match=says) as refusal:
        read({name: content}, unit="id").numbers("amount")
    assert name in str(refusal.value)


def test_a_chart_on_a_sheet_of_its_own_is_passed_over(read):
    book = openpyxl.load_workbook(io.BytesIO(workbook(Data=SHEET)))
    chart = openpyxl.chart.BarChart()
    chart.add_data(openpyxl.chart.Reference(book["Data"], 3, 2, 3, 3))
    book.create_chartsheet("Chart", 0).add_chart(chart)
    book.save(saved := io.BytesIO())
    assert read({"book.xlsx": saved.getvalue()}, unit="id").units() == ["1", "2"]


def test_a_sheet_is_picked_by_name_and_its_times_kept(read):
    files = {
        "book.xlsx": workbook(A=SHEET, Days=[["ts", "ok"], [date(2026, 3, 2), True], [datetime(2026, 3, 2, 9), False]])
    }
    source = read(files, sheet="days", time="ts")
    assert source.times() == ("local", ["2026-03-02 00:00:00", "2026-03-02 09:00:00"])
    assert source.where("ok") == [True, False]
    with pytest.raises(DataError, match=r"no sheet 'C'. It has: A, Days"):
        read(files, sheet="C").open()


@pytest.mark.parametrize("path", ["data", "data/", "data/*", "data/*.csv", "**/*.csv"])
def test_each_file_is_read_by_its_own_header(read, path):
    files = {"data/a.csv": "id,amount\n1,2\n", "data/b.csv": "Export\nAMOUNT;extra;id\n3;x;4\n", "data/c.csv": ""}
    source = read(files | {"data/_SUCCESS": "", "data/.a.csv.crc": "x"}, path=path, unit="id")
    assert (source.units(), source.numbers("amount")) == (["1", "4"], [2, 3])
    with pytest.raises(DataError, match=r"data/a.csv has no column 'extra'"):
        source.labels("extra")


@pytest.mark.parametrize(
    ("suffix", "content"),
    [("csv", "x,n\n1,2\n".encode("utf-16")), ("jsonl", '{"x": 1}'), ("parquet", "select 1 as x")],
)
def test_folders_give_columns_but_overwrite_none(read, suffix, content):
    folders = [
        "day=2026-03-01/x=9/month=03/land=S%C3%BCd",
        "day=2026-03-02/x=9/month=04/land=__HIVE_DEFAULT_PARTITION__",
    ]
    source = read({f"lake/{folder}/part.{suffix}": content for folder in folders}, path="lake", time="day")
    assert source.times() == ("date", ["2026-03-01", "2026-03-02"])
    assert source.numbers("x") == [1, 1]
    assert source.where("month = 3") == source.where("month = '03'") == [True, False]
    assert source.labels("land") == ["Süd", None]


def test_a_path_that_finds_nothing_says_what_is_near(read):
    with pytest.raises(DataError, match=r"evnts.csv: no such file.*Did you mean 'events.csv'"):
        read({"events.csv": CLEAN}, path="evnts.csv").open()


def test_typed_files_stay_a_plain_view_of_bare_columns(read):
    source = read({"rows.parquet": "select 7 as ID, timestamptz '2026-03-01' as ts, 'x' as e"}, unit="id", time="ts")
    table = source.open(conditions=["e = 'x'"])
    assert (table.unit.sql, table.unit.whole, table.time.sql, table.time.kind) == ('"ID"', True, '"ts"', "instant")
    assert [statement.split()[:3] for statement in table.setup] == [["create", "temp", "view"]]


def test_parquet_files_are_matched_by_column_name(read):
    files = {
        "a.parquet": "select 1 as n, 1772445600 as ts",
        "b.parquet": "select 1772445600000 as ts, 2.5 as n, 1 as b",
    }
    source = read(files, path="*.parquet", time="ts")
    assert source.numbers("n") == [1, 2.5]
    assert source.times() == ("instant", ["2026-03-02 10:00:00+00"] * 2)
    with pytest.raises(DataError, match=r"a.parquet has no column 'b'"):
        source.numbers("b")


def test_a_float_that_cannot_be_an_id_is_refused(read):
    with pytest.raises(DataError, match="not an exact whole number"):
        read({"rows.parquet": "select 1e17 as id"}, unit="id").units()


def test_maps_and_late_json_keys_are_nested_fields(read):
    assert read({"rows.parquet": "select map {'Price': '1,5'} as p"}).numbers("p.price") == [1.5]
    lines = '{"user": {"id": "a"}, "p": {}}\n' * 5000 + '{"user": {"id": "b"}, "p": {"n": 2}, "late": 3}\n'
    source = read({"rows.jsonl": lines}, unit="user.id")
    assert (source.units()[-1], source.numbers("p.n * late")[-1]) == ("b", 6)


def test_setup_makes_the_same_table_in_a_new_connection(read):
    source = read({"rows.csv": EUROPEAN}, unit="id")
    table = source.open(numbers=["amount"])
    with duckdb.connect() as fresh:
        fresh.execute(";\n".join(table.setup))
        assert fresh.execute(f"select sum({table.numbers['amount']}) from {table.relation}").fetchall() == [(1236.5,)]


def test_plain_text_is_read_in_place_and_may_turn_out_to_be_utf8(read, tmp_path):
    source = read({"rows.csv": "id,city\n" + f"1,{'x' * 1000}\n" * 4100 + "2,Köln\n"})
    assert source.labels("city")[-1] == "Köln"
    assert str(tmp_path / "rows.csv") in source.open().setup[0]


@pytest.mark.parametrize("second", ["7d_kept", "2026"])
def test_a_header_may_have_digits(read, second):
    assert read({"rows.csv": f"arm,{second}\na,yes\nb,no\n"}).labels("arm") == ["a", "b"]


def test_a_value_that_is_no_object_has_no_fields(read):
    assert read({"rows.jsonl": '{"p": {"a": 1}}\n{"p": "x"}\n{"p": null}\n'}).numbers("p.a") == [1, None, None]
