"""Users' `where` and `value` mean the same over text as over typed columns."""

from unicodedata import normalize

import pytest

from pipeline.model.errors import DataError

CSV = """\
 Code ,visit,kept,amount,day,plan,Order Value,props
007,1,TRUE,19.99,2026-03-01,pro,5,"{""Price"": 2.5, ""geo"": {""land"": ""NA""}}"
7.0,0,false,NULL,2026-03-02,,6,"{""Price"": ""3""}"
"""
TYPED = """
    select * from (values
        ('007', 1, true, 19.99::double, date '2026-03-01', 'pro', 5, {'Price': 2.5, 'geo': {'land': 'NA'}}),
        ('7', 0, false, 'nan', date '2026-03-02', '', 6, {'Price': 3, 'geo': null})
    ) t(" Code ", visit, kept, amount, day, plan, "Order Value", props)
"""
JSON = """\
{" Code ": "007", "visit": 1, "kept": true, "amount": 19.99, "day": "2026-03-01", "plan": "pro", "Order Value": 5,\
 "props": {"Price": 2.5, "geo": {"land": "NA"}}}
{" Code ": 7, "visit": 0, "kept": false, "day": "2026-03-02", "Order Value": 6, "props": {"Price": "3"}}
"""


@pytest.fixture(params=[{"rows.csv": CSV}, {"rows.parquet": TYPED}, {"rows.jsonl": JSON}], ids=lambda f: next(iter(f)))
def source(read, request):
    return read(request.param)


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_accents_match_however_the_config_and_the_text_compose_them(read, form):
    source = read({"rows.csv": f"größe\nKöln\n{normalize('NFD', 'Köln')}\nKoln\n"})
    assert source.where(normalize(form, "'Köln' = \"größe\" or \"größe\" = 'Zürich'")) == [True, True, False]


def test_conditions_pick_the_same_rows_in_every_format(source):
    first = [
        "code = '007'",
        "code <> '7'",
        "visit = 1",
        "visit",
        "visit = true",
        "visit is true",
        "visit in ('1', '5')",
        "kept",
        "kept = 1",
        "kept = 'true'",
        "amount > 0",
        "amount is not null",
        "amount between 10 and 20 -- a note",
        'amount * visit > "order value"',
        "day < '2026-03-02'",
        "day + interval 1 day = date '2026-03-02'",
        "day + 1 = '2026-03-02'",
        "extract(day from day) = 1",
        "not plan = ''",
        "'é' <> 'è' and upper(PLAN) like 'P%'",
        "props.geo.land = 'NA'",
        "props.price < 3",
        "props['Price'] < 3",
        "case visit when 1 then kept else false end",
        "visit in (select 1)",
        "len(list_filter([1], lambda x: x = visit)) = 1",
    ]
    table = source.open(conditions=first, labels=["code", "visit"])
    picked = {sql: source.select(table, f"coalesce({table.conditions[sql]}, false)") for sql in first}
    assert picked == {sql: [True, False] for sql in first}
    assert source.select(table, table.labels["code"]) == ["007", "7"]
    assert source.select(table, table.labels["visit"]) == ["1", "0"]


def test_values_are_the_same_in_every_format(source):
    meant = {
        "amount": [19.99, None],
        "kept": [1, 0],
        "order value": [5, 6],
        "PROPS.price * 2": [5, 6],
        "props->>'Price'": [2.5, 3],
        'if(kept, 1, "Order Value" / 4)': [1, 1.5],
        "coalesce(amount, 0)": [19.99, 0],
        "visit = 1": [1, 0],
        "visit / visit": [1, None],
        "1": [1, 1],
    }
    assert {sql: source.numbers(sql) for sql in meant} == meant


@pytest.mark.parametrize(
    ("sql", "says"),
    [
        ("amuont > 0", "for `amuont > 0`: there is no column 'amuont'. Did you mean 'amount'"),
        ("props.prize > 0", "Did you mean 'Price'"),
        ("amount >", "is not valid SQL"),
        ("visit; drop table x", "is not valid SQL"),
        ("visit from x", "not one expression"),
        ("sum(amount) > 0", "cannot be worked out"),
        ("upper(plan)", "not true or false"),
    ],
)
def test_sql_that_cannot_work_is_refused_at_once(source, sql, says):
    with pytest.raises(DataError, match=r"rows\.") as refusal:
        source.open(conditions=[sql])
    assert says in str(refusal.value)


def test_infinity_never_reaches_a_result(source):
    with pytest.raises(DataError, match="`1 / visit` gives inf"):
        source.numbers("1 / visit")


def test_every_column_is_described(source):
    table = source.sources.describe("rows")
    assert {"Code": "VARCHAR", "kept": "BOOLEAN", "amount": "DOUBLE", "day": "DATE"}.items() <= table.columns.items()
    assert source.select(table, '"props.Price"') == [2.5, 3]
    assert source.select(table, '"props.geo.land"')[1] is None


def test_a_bad_column_harms_only_what_uses_it(read):
    source = read({"rows.csv": "a,b,c,c\n1,twelve,1,2\n"})
    earlier = source.open(numbers=["a"])
    with pytest.raises(DataError, match="twelve"):
        source.open(numbers=["a", "b"])
    with pytest.raises(DataError, match="two columns named 'c'"):
        source.numbers("c")
    assert source.labels("b") == ["twelve"]
    assert source.select(earlier, earlier.numbers["a"]) == [1]


def test_text_is_parsed_once_for_needs_that_it_already_meets(read):
    source = read({"rows.csv": CSV})
    assert source.open(numbers=["amount", "visit"]).relation == source.open(numbers=["amount * 2"]).relation


def test_columns_are_never_ranked_as_text_by_accident(read):
    assert read({"rows.csv": "a,b\n10,9.5\n"}).where("a > b and a > '9.5' and a - b > 0") == [True]
    assert read({"rows.csv": "a,b\n12/31/2025,01/13/2026\n"}).where("a < b") == [True]
    with pytest.raises(DataError, match="line 3: column 'a' has 'x'"):
        read({"rows.csv": "a,b\n10,9\nx,1\n"}).where("a > b")
    with pytest.raises(DataError, match="decimal"):
        read({"rows.csv": "a;b\n10.500;9.250\n"}).where("a > b")
