"""A few rows in, a few numbers out."""

from datetime import UTC, date, datetime, timedelta
from string import ascii_letters
from zoneinfo import ZoneInfo

import duckdb
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.aggregation import Aggregator, clock
from pipeline.config import load
from pipeline.model.errors import DataError

EVENTS = """
[sources]
exposures = { path = "exposures.csv", unit = "user", time = "ts" }
events = { path = "events.csv", unit = "user", time = "ts" }
[metrics.spend]
source = "events"
kind = "sum"
value = "amount"
[experiments.test]
source = "exposures"
variant = "variant"
control = "a"
primary = "spend"
"""
ROWS = """
[metrics]
spend = { source = "users", kind = "sum", value = "amount" }
[experiments.test]
source = "users"
variant = "variant"
control = "a"
primary = "spend"
{more}
[sources.users]
path = "users.csv"
"""
TWO = "user,ts,variant\nu1,2026-03-02 10:00:00,a\nu2,2026-03-02 10:00:00,b\n"


def rows_config(more="", source=""):
    return ROWS.replace("{more}", more) + source


@pytest.fixture
def aggregate(project):
    def run(config, as_of=date(2026, 3, 31), **files):
        loaded = load(project(config, {f"{name}.csv": text for name, text in files.items()}))
        with Aggregator(loaded) as aggregator:
            found = aggregator.aggregate(loaded.experiments, as_of)
        return found if len(found) > 1 else found["test"]

    return run


def means(found, metric="spend"):
    return found.metrics[metric].overall.moments.pool(2).mean[:, 0, 0].tolist()


def test_an_experiment_that_has_not_started_has_no_units(aggregate):
    config = 'timezone = "Europe/Berlin"\n' + EVENTS + "start = 2026-06-01\nsplit = { a = 1, b = 1 }"
    found = aggregate(config, exposures=TWO, events="user,ts,amount\n")
    assert (found.variants, found.days, found.entered.tolist()) == (("a", "b"), (None,), [[0], [0]])


def test_files_with_only_a_header_give_no_units(aggregate):
    found = aggregate(EVENTS + 'segments = ["user"]', exposures="user,ts,variant\n", events="user,ts,amount\n")
    assert found.entered.sum() == 0
    assert not found.sources["events"].has_rows


def test_a_misspelt_control_is_an_error_that_names_the_variants(aggregate):
    error = aggregate(rows_config(), users="variant,amount\nold,1\nnew,2\n")
    assert isinstance(error, DataError)
    assert all(word in str(error) for word in ("users.csv", "'old'", "'new'", "control"))


@pytest.mark.parametrize("values", [70, 300, 1500])
def test_an_id_typed_as_the_variant_is_refused(aggregate, values):
    error = aggregate(rows_config(), users="variant,amount\na,1\n" + "".join(f"v{n},1\n" for n in range(values)))
    assert "Set `variant`" in str(error)


def test_a_repeated_id_is_an_error_that_suggests_key_and_key_mends_it(aggregate):
    users = "id,variant,amount\nu1,a,1\nu2,b,3\nu2,b,3\nu3,a,9\nu3,b,9\n"
    assert 'key = "id"' in str(aggregate(rows_config(source='unit = "id"'), users=users))
    found = aggregate(rows_config(source='unit = "id"\nkey = "id"'), users=users)
    assert (means(found), found.excluded["several_variants"]) == ([1, 3], 1)


@pytest.mark.parametrize("key", ["", 'key = "id"'])
def test_one_file_can_hold_a_row_for_each_unit_and_experiment(aggregate, key):
    other = '[experiments.other]\nsource = "users"\nvariant = "variant"\ncontrol = "a"\nprimary = "spend"\n'
    config = rows_config(f"where = \"test = 'x'\"\n{other}where = \"test = 'y'\"", f'unit = "id"\n{key}')
    found = aggregate(config, users="id,test,variant,amount\nu1,x,a,1\nu2,x,b,2\nu1,y,b,30\nu2,y,a,40\n")
    assert (means(found["test"]), means(found["other"])) == ([1, 2], [40, 30])


def test_a_user_id_typed_as_a_segment_names_no_user(aggregate):
    users = "id,variant,amount\n" + "".join(f"u{n},{'ab'[n % 2]},{n}\n" for n in range(500))
    found = aggregate(rows_config('segments = ["id"]'), users=users)
    assert found.metrics["spend"].segments["id"].values == ("(other)",)


def test_past_20_values_the_rarest_are_grouped(aggregate):
    users = "town,variant,amount\n" + "".join(f"t{n},a,1\nt{n},b,1\n" * (30 - n) for n in range(25))
    towns = aggregate(rows_config('segments = ["town"]'), users=users).metrics["spend"].segments["town"]
    assert towns.values == (*(f"t{n}" for n in range(20)), "(other)")
    assert towns.moments.n[0, -1, 0] == 10 + 9 + 8 + 7 + 6


def test_units_with_one_and_the_same_value_show_no_difference_from_rounding(aggregate):
    users = "town,variant,amount\n" + "".join(f"t{n % 7},{'aab'[n % 3]},0.1\n" for n in range(5000))
    moments = aggregate(rows_config('segments = ["town"]'), users=users).metrics["spend"].overall.moments
    assert (moments.mean.ravel().tolist(), moments.scatter.ravel().tolist()) == ([0.1, 0.1], [0, 0])


def test_a_broken_column_fails_only_the_experiments_that_read_it(aggregate):
    more = '[experiments.other]\nsource = "exposures"\nvariant = "variant"\ncontrol = "a"\nprimary = "orders"\n'
    config = EVENTS + more + '[metrics.orders]\nsource = "events"\nkind = "count"'
    found = aggregate(config, exposures=TWO, events="user,ts,amount\nu1,2026-03-03 10:00:00,twelve\n")
    assert "twelve" in str(found["test"])
    assert means(found["other"], "orders") == [1, 0]


def test_a_value_need_make_sense_only_in_the_rows_that_are_picked(aggregate):
    config = EVENTS.replace('value = "amount"', 'value = "ln(amount)"\nwhere = "amount > 0"')
    events = "user,ts,amount\nu1,2026-03-03 10:00:00,-1\nu2,2026-03-03 10:00:00,1\n"
    assert means(aggregate(config, exposures=TWO, events=events)) == [0, 0]


def test_a_source_tells_its_last_day_its_longest_gap_and_its_rows_without_a_time(aggregate):
    events = "user,ts,amount\n" + "".join(f"u1,2026-03-{day:02} 23:30:00,1\n" for day in (2, 3, 7, 9)) + "u1,,1\n"
    span = aggregate(EVENTS, exposures=TWO, events=events).sources["events"]
    assert (span.last_day, span.longest_gap, span.untimed, span.matched) == (date(2026, 3, 9), 3, 1, True)


@pytest.mark.parametrize(("user", "matched"), [("u1", True), ("someone", False)])
def test_ids_that_match_nothing_are_told_from_units_that_did_nothing(aggregate, user, matched):
    found = aggregate(EVENTS, exposures=TWO, events=f"user,ts,amount\n{user},2026-02-01 10:00:00,1\n")
    assert found.sources["events"].matched is matched


def test_a_decision_keeps_out_its_own_day_and_later(aggregate):
    events = "user,ts,amount\nu1,2026-03-04 23:59:59,1\nu2,2026-03-05 00:00:00,1\n"
    found = aggregate(EVENTS + 'decision = { on = 2026-03-05, variant = "a" }', exposures=TWO, events=events)
    assert (found.as_of, means(found)) == (date(2026, 3, 4), [1, 0])


def test_exposures_without_times_count_events_from_start_through_end(aggregate):
    config = EVENTS.replace(', time = "ts" }', " }", 1) + "start = 2026-03-03\nend = 2026-03-04"
    events = "user,ts,amount\n" + "".join(f"u2,2026-03-0{day} 10:00:00,{10**day}\n" for day in (2, 3, 4, 5))
    assert means(aggregate(config, exposures="user,variant\nu1,a\nu2,b\n", events=events)) == [0, 11000]


def test_entry_is_exact_however_long_the_history(aggregate):
    exposures = TWO + "u3,1901-01-01 00:00:00,b\nu1,2026-03-02 10:00:00.000001,b\n"
    exposures += "".join(f"v{n},2026-03-09 10:00:00,{'ab'[n % 2]}\n" for n in range(2000))
    events = "user,ts,amount\nu1,2026-03-02 10:00:00,1001\nu2,2026-03-02 09:59:59.999999,5\n"
    found = aggregate(EVENTS + 'segments = ["user"]', exposures=exposures, events=events)
    assert (found.entered.sum(axis=1).tolist(), found.switched) == ([1001, 1002], 1)
    assert means(found) == pytest.approx([1, 0])


def test_more_experiments_than_fit_in_one_word_keep_their_own_rows(aggregate):
    head, body = EVENTS.split("[experiments.test]")
    config = head + "".join(f'[experiments.e{n}]{body}where = "test = {n}"\n' for n in range(70))
    exposures = "user,ts,variant,test\n" + "".join(f"u{n},2026-03-02 10:00:00,a,{n}\n" for n in range(70))
    events = "user,ts,amount\n" + "".join(f"u{n},2026-03-03 10:00:00,{n}\n" for n in range(70))
    found = aggregate(config, exposures=exposures, events=events)
    assert [means(one) for one in found.values()] == [[n] for n in range(70)]


def test_quotes_and_braces_in_names_stay_text(aggregate):
    config = rows_config('segments = ["it\'s; --"]').replace('control = "a"', 'control = "o\'ld {{ 1 }}"')
    found = aggregate(config, users="variant,amount,it's; --\no'ld {{ 1 }},1,x'\n'); drop table a,2,x'\n")
    assert (found.variants, means(found)) == (("o'ld {{ 1 }}", "'); drop table a"), [1, 2])


def test_the_sql_command_prints_what_runs_in_another_process_even_for_a_copied_file(project, abreport):
    project(rows_config(), {"users.csv": "variant,amount\na,1\nb,3\n".encode("utf-16")})
    done = abreport("sql", "test", "--as-of", "2026-03-31")
    with duckdb.connect() as connection:
        assert sorted(connection.execute(done.stdout).fetchdf()["mean"]) == [1, 3]
    assert 'did you mean "test"' in abreport("sql", "tset").stderr


@given(
    zone=st.sampled_from(["UTC", "Europe/Berlin", "America/Sao_Paulo", "Australia/Lord_Howe", "Asia/Kathmandu"]),
    day=st.sampled_from(["2018-02-17", "2018-11-03", "2026-03-28", "2026-04-04", "2026-10-03", "2026-10-24"]),
    minutes=st.integers(0, 48 * 4).map(lambda quarters: quarters * 15),
)
def test_offsets_agree_with_zoneinfo_around_clock_changes(zone, day, minutes):
    wall = datetime.fromisoformat(day) + timedelta(minutes=minutes)

    def shifted(shift):
        return next((offset for since, offset in shift.changes if wall >= since), shift.earliest)

    span = (zone, wall - 200 * clock.DAY, wall + 200 * clock.DAY)
    assert shifted(clock.from_wall(*span)) == -wall.replace(tzinfo=ZoneInfo(zone)).utcoffset()
    assert shifted(clock.to_wall(*span)) == wall.replace(tzinfo=UTC).astimezone(ZoneInfo(zone)).utcoffset()


@pytest.mark.parametrize("q", [0.01, 0.5, 0.999])
@pytest.mark.parametrize("shape", ["skewed", "around zero", "far from zero", "tied"])
def test_a_quantile_alone_is_exact_on_any_shape_of_values(aggregate, shape, q):
    draws = np.random.default_rng(3).normal(size=3000)
    amounts = {"skewed": np.exp(draws), "around zero": draws, "far from zero": 1e9 + draws, "tied": draws.round()}[
        shape
    ]
    events = "user,ts,amount\n" + "".join(f"u1,2026-03-03 10:00:00,{amount!r}\n" for amount in amounts.tolist())
    found = aggregate(EVENTS.replace('"sum"', f'"quantile"\nq = {q}'), exposures=TWO, events=events).metrics["spend"]
    spread = 1.96 * np.sqrt(q * (1 - q) / 3000)
    cuts = [
        part[0, 0, 0] for part in (found.overall.bounds.estimate, found.overall.bounds.low, found.overall.bounds.high)
    ]
    assert cuts == pytest.approx(np.quantile(amounts, np.clip([q, q - spread, q + spread], 0, 1)), rel=1e-12)
    assert found.has_negatives == (amounts.min() < 0)


def test_ids_that_share_a_hash_are_never_merged(aggregate):
    ids = [f"abcdefg{left}hijklmn{right}" for left in ascii_letters for right in ascii_letters]
    assert duckdb.execute("select count(distinct hash(id)) from unnest(?) as ids (id)", [ids]).fetchone()[0] < len(ids)
    config = EVENTS + EVENTS[EVENTS.index("[experiments") :].replace(".test", ".again")
    found = aggregate(
        config.replace('"events.csv",', '"events.csv", key = "user",'),
        exposures="user,ts,variant\n" + "".join(f"{id},2026-03-02 10:00:00,a\n" for id in ids[::2]),
        events="user,ts,amount\n" + "".join(f"{id},2026-03-03 10:00:00,1\n" for id in ids),
    )["test"]
    assert (found.entered.sum(), means(found)) == (len(ids) / 2, [1])


def test_exposures_long_before_start_do_not_overflow_the_search_for_entry(aggregate):
    exposures = TWO + "u1,1901-01-01 00:00:01,b\n"
    exposures += "".join(f"v{n},2026-03-09 10:00:00,{'ab'[n % 2]}\n" for n in range(5000))
    found = aggregate(
        EVENTS + 'segments = ["user"]\nstart = 2026-03-01', exposures=exposures, events="user,ts,amount\n"
    )
    assert (found.entered.sum(), found.carried_over) == (5002, 1)
