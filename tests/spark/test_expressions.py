"""A `where` or a `value` means on Spark what it means in DuckDB, or is refused."""

import re
from contextlib import ExitStack
from decimal import Decimal
from functools import partial

import duckdb
import pytest

from pipeline.config import load
from pipeline.engines import start
from pipeline.model.errors import DataError
from pipeline.model.table import Needs
from tests.spark.engines import on_spark

pytestmark = pytest.mark.spark

ROWS = r"""
select
    id, n::integer as n, small::tinyint as small, x::double as x, f::float as f, price::decimal(38, 18) as price, word,
    flag, local::timestamp as local, local::timestamp_ns + interval 3 hours as later,
    local::timestamp_ns as nanos, (local || '+01')::timestamptz as instant, local::date as day,
    {'plan': word, 'seats': n} as account, map(['Plan', 'seats'], [word, n::varchar]) as tags,
    json_object('plan', word, 'seats', n)::varchar as props, [n, null, 3] as items, n::varchar as "odd `name`",
    unhex(md5(word)) as bytes
from (values
    (1, 7, 100, '2.5', 0.1, 1.123456789012, 'it''s', true, '2026-03-28 23:30:00.25'),
    (2, -7, -100, '-2.5', 2.5, -2.5, 'a\b', false, '2026-03-29 02:30:00'),
    (3, 0, 0, '1.005', 0, 0, chr(160) || ' Köln ', null, '2026-10-25 02:30:00'),
    (4, 40000, 1, 'nan', 1e7, 19.99, '', true, '2025-12-31 00:00:00'),
    (5, null, null, null, null, null, null, null, null),
    (6, 3, 3, '12345678', 0.3, 0.5, '${env:HOME} {0} 100%', false, '2026-01-04 12:00:00'),
    (7, 1, 2, '1e-7', 1.1, 3.5, '7d', true, '2026-02-01 00:00:01')
) as rows (id, n, small, x, f, price, word, flag, local)
"""
SAME = r"""
n / 2; n // 2; n % 3; n / 0; x / n; x // 2; price / 3; price * n; small * 1000; -n + 2 * (n - 1); n - (n - 1); f * 3
f > 0.1; f = 0.1; f in (0.1, 0.3); f between 0.1 and 0.3; f / 3; x > 0; x <> x; n ** 2; abs(n); sign(x); exp(small / 50)
x::integer; price::integer; try_cast(word as integer); try_cast(word as double); '2.5'::integer + n; flag::integer
n::boolean; x::decimal(18, 2) + n::decimal(9, 1); round(x); round(x, 2); round(price, 1); round(n, -1); floor(x)
ceil(price); floor(x * 1e30); ln(n); log(n); log2(n); sqrt(n); isnan(x); isinf(n / 0); isfinite(n / 0)
least(n, x); greatest(n, x, 1); coalesce(x, n, 0); nullif(n, 0); if(flag, n, 1); case n when 7 then 1 else 2.5 end
flag is true; not flag or n > 0; flag = 1; n is distinct from 7; n not in (7, null); not n between 0 and 3; n & 1
x::varchar; f::varchar; price::varchar; flag::varchar; local::varchar; instant::varchar; day::varchar; word || x
concat(word, n, x); concat_ws('-', word, n); word = 'it''s'; word = 'a\b'; word = '${env:HOME} {0} 100%'; word < 'b'
word like 'a\b'; word not like '%\%'; word ilike '%KÖ%'; word like '%!%' escape '!'; trim(word); rtrim(word, 's ')
upper(word); length(word); left(word, -1); right(word, 2); substr(word, 2, 2); split_part(word, '\', 2); md5(word)
replace(word, 'a', '$1'); strpos(word, 'b'); contains(word, '\'); starts_with(word, 'it'); ends_with(word, chr(32))
regexp_matches(word, '^\w\\'); regexp_matches(word, 'KÖ', 'i'); regexp_full_match(word, 'i|\dd'); word ~ 't'
regexp_extract(word, '(\d+)(.)', 2); regexp_replace(word, '\W', '', 'g'); regexp_replace(word, 's$', 'z')
account.plan; account.seats * 2; tags['plan']; tags.seats > 3; props->>'plan'; (props->>'seats')::integer
props.seats * 2; items[1]; items[-1]; items[9]; list_contains(items, 7); len(items); "odd `name`" = '7'; n -- why
day - date '2026-01-01'; day + n; day - 1; local >= '2026-03-29'
date_diff('day', local, later); date_diff('hour', day, local); date_diff('month', date '2025-12-31', day); nanos = local
date_diff('second', local, instant); epoch(local); epoch(later - local); later - local > interval 2 hours
epoch_ms(local); date(local); instant::date; instant < local; local::date = day
year(day); month(local); day(local); hour(instant); minute(local); dayofweek(day); isodow(day); week(day); quarter(day)
dayofyear(day); extract(dow from local); extract(second from local); extract(epoch from day); date_part('hour', local)
strftime(local, '%a %-d.%m.%Y at %H')
epoch_us(local)
"""
SAME_AS_TEXT = r"""
day + interval 1 month; local - interval '36 hours'; local at time zone 'Europe/Berlin'
instant at time zone 'Asia/Kolkata'; timezone('America/New_York', local); date_trunc('week', local)
date_trunc('day', instant); try_strptime(strftime(day, '%-m/%-d/%Y'), '%m/%d/%Y'); to_timestamp(n + 0.5); epoch_ms(n)
bytes::uuid; ('2026-03-01T10:00:00+02:00' || left(word, 0))::timestamptz
('2026-03-01T10:00:00+02:00' || left(word, 0))::timestamp
"""
REFUSED = r"""
hash(word) % 2; regexp_matches(word, '[[:alpha:]]'); regexp_replace(word, 'a', 'b') = ''; substr(word, 0, 2) = ''
date_diff('week', day, local); extract(millisecond from local); word[1] = 'a'; jaccard('ab', 'b' || word); random() < n
"""


def listed(text):
    return [sql for line in text.strip().splitlines() for sql in line.split("; ")]


@pytest.fixture(scope="module")
def engines(address, tmp_path_factory):
    folder = tmp_path_factory.mktemp("expressions")
    duckdb.sql(ROWS).write_parquet(str(folder / "rows.parquet"))
    (folder / "abreport.toml").write_text('[sources.rows]\npath = "rows.parquet"\nunit = "id"')
    config = load(folder / "abreport.toml")
    with ExitStack() as stack:
        yield [stack.enter_context(start(each)) for each in (config, on_spark(config, address))]


def values(engine, expressions):
    """Each expression's value in each row. A source takes it only as part of a condition, which is then undone."""
    asked = [f"({sql}\n) is null" for sql in expressions]
    table = engine.open("rows", Needs(conditions=frozenset(asked)))
    bare = [re.sub(r"(?is)(.*) is null", r"\1", table.conditions[sql]) for sql in asked]
    rows = engine.rows(f"select {', '.join(bare)} from {table.relation} order by {table.unit.sql}")
    rows = [[float(value) if isinstance(value, Decimal) else value for value in row] for row in rows]
    return dict(zip(expressions, zip(*rows, strict=True), strict=True))


def test_expressions_have_duckdbs_values(engines):
    expressions = listed(SAME) + [f"({sql})::varchar" for sql in listed(SAME_AS_TEXT)]
    expected, found = (values(each, expressions) for each in engines)
    close = partial(pytest.approx, rel=1e-12, nan_ok=True)
    wrong = [
        f"{sql} gives {value!r}, not {right!r}"
        for sql in expressions
        for value, right in zip(found[sql], expected[sql], strict=True)
        if value != (close(right) if isinstance(right, float) else right)
    ]
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize("sql", listed(REFUSED))
def test_what_would_change_its_meaning_is_refused(engines, sql):
    duck, spark = engines
    duck.open("rows", Needs(conditions=frozenset([sql])))
    with pytest.raises(DataError, match=r"rows\.parquet: `.+` has no sure translation for Spark"):
        spark.open("rows", Needs(conditions=frozenset([sql])))
