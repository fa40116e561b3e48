"""Exports that parse and are wrong, from their rows to the verdict."""

import re
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import fisher_exact

from benchmarks.faults.reading import DATA_CHECKS, read
from benchmarks.faults.shops import START, Shop, simulate
from pipeline.analysis.health import short_days
from pipeline.analysis.health.short_days import shortfall
from pipeline.report.blocks import Figure, PageTable, flattened
from pipeline.report.sections.health import section
from pipeline.stats.classical import chance_of_so_few

pytestmark = pytest.mark.filterwarnings("error")

WIN = {"lifts": (0.4, 0.4, 0.4)}
HARM = WIN | {"harm": 0.6}
REVENUE = {"primary": "revenue"}


def night(shop=None, keys=None, **changes):
    """The finished experiment, after each table's rows have gone through its function in `changes`."""
    project = simulate(Shop(**{"visitors": 12_000, "days": 14} | (shop or {})), np.random.default_rng(5))
    project.document["experiments"]["test"] |= keys or {}
    tables = {name: change(project.tables[name]) for name, change in changes.items()}
    [result] = read(replace(project, tables=project.tables | tables, nights=project.nights[-1:]))["test"]
    return result


def findings(result):
    return {check.check: check for check in result.health if check.status != "ok" and check.check in DATA_CHECKS}


def without(condition):
    return lambda rows: rows.drop(rows.query(condition).index)


def twice(condition):
    return lambda rows: pd.concat([rows, rows.query(condition)])


def changed(column, condition, value):
    return lambda rows: rows.assign(**{column: rows[column].mask(rows.eval(condition), value)})


def with_robot(rows):
    robot = rows[rows.variant == "old"].head(1)
    return pd.concat([rows, *(robot.assign(ts=robot.ts + timedelta(seconds=second)) for second in range(1, 600))])


def with_stray(rows):
    return pd.concat([rows, rows.head(1).assign(user=-1, ts=pd.Timestamp("1970-01-01 00:00:01"))])


@pytest.mark.parametrize(
    ("shop", "verdict"),
    [
        (HARM, "keep_control"),
        ({"lifts": (0, 1.5, 0), "week": 2}, "ship"),
        (WIN | {"week": 3, "holiday": (9, 0), "strangers": 0}, "ship"),
        (WIN | REVENUE | {"holiday": (16, 0)}, "ship"),
    ],
    ids=["harm", "one platform of an office's week", "closed days", "a holiday after entry"],
)
def test_sound_data_raises_nothing(shop, verdict):
    result = night(shop)
    assert (result.verdict, findings(result)) == (verdict, {})


@pytest.mark.parametrize(
    ("shop", "changes", "name", "says"),
    [
        (HARM, {"errors": changed("event", "day >= 0", "Fault")}, "blind_guardrail", "matches no row"),
        (HARM, {"errors": lambda rows: rows.assign(user=-1 - rows.user)}, "blind_guardrail", "has the id of a unit"),
        (HARM, {"errors": changed("user", "day >= 8", -1)}, "blind_guardrail", "from 9 March to"),
        (HARM, {"errors": without("day < 12")}, "blind_guardrail", "from 1 March to 12 March 2026"),
        (HARM | REVENUE, {"errors": changed("amount", "day >= 0", np.nan)}, "blind_guardrail", "empty in all"),
        (HARM, {"errors": without("variant == 'new'")}, "lost_rows", "new has 0 rows of errors"),
        (HARM, {"errors": with_robot}, "largest_unit", "the control would be kept"),
        ({}, {"orders": without("variant == 'old' and platform == 'ios'")}, "lost_rows", "platform is “ios”"),
        ({}, {"orders": without("variant == 'old' and 4 <= day < 7")}, "lost_rows", "from 5 March to 7 March"),
        ({}, {"orders": without("variant == 'new' and platform == 'web'")}, "lost_rows", "platform is “web”"),
        (REVENUE, {"orders": changed("amount", "variant == 'old' and user % 4 == 0", np.nan)}, "empty_values", "old,"),
        (REVENUE, {"orders": twice("variant == 'new' and user % 4 == 0")}, "duplicate_rows", "repeat another"),
        (
            {},
            {"exposures": without("(variant == 'old') == (platform == 'web') and user % 4 == 0")},
            "segment_mix",
            "mix",
        ),
    ],
)
def test_a_fault_that_could_make_a_call_voids_it(shop, changes, name, says):
    result = night(shop, **changes)
    finding = findings(result)[name]
    assert (result.verdict, finding.status) == ("invalid", "fail")
    assert says in finding.message
    assert finding.summary in result.reason
    assert not re.search("unit|challenger|guardrail|source|accept", finding.summary)


@pytest.mark.parametrize(
    ("change", "name", "days"),
    [
        (without("4 <= day < 7"), "missing_days", [4, 5, 6]),
        (twice("6 <= day < 7"), "doubled_days", [6]),
        (changed("event", "9 <= day < 11", "order_completed"), "unmatched_days", [9, 10]),
        (without("variant == 'new' and 5 <= day < 6"), "lost_rows", [5]),
    ],
)
def test_any_other_fault_warns_marks_its_days_and_lets_the_win_stand(change, name, days):
    result = night(WIN, {"secondary": ["revenue"]}, orders=change)
    [finding] = findings(result).values()
    assert (result.verdict, finding.check, finding.status) == ("ship", name, "warn")
    assert finding.bad_days == tuple(START + timedelta(day) for day in days)
    assert finding.short_metrics == ("bought", "revenue")
    charts = [block for block in flattened(section(result).blocks) if isinstance(block, Figure)]
    assert [sum(mark.style == "area bad" for mark in chart.plot.marks) for chart in charts] == [1, 0]


def test_an_accepted_finding_holds_nothing_and_stays_on_the_page():
    accept = {"lost_rows": "The old checkout is not in the app.", "lost_row": "A typo."}
    result = night(WIN, {"accept": accept}, orders=without("variant == 'old' and platform == 'ios'"))
    assert (result.verdict, findings(result)) == ("ship", {})
    shown = section(result).blocks[0]
    assert isinstance(shown, PageTable)
    rows = {name.text: cells for name, *cells in shown.rows}
    (_, unknown), (status, accepted) = rows["Unknown accept"], rows["Lost rows"]
    assert "Did you mean “lost_rows”?" in unknown.text
    assert (status.text, accepted.notes[-1]) == ("Accepted", "Accepted because: The old checkout is not in the app.")


def test_a_ramp_with_a_stopped_arm_raises_nothing():
    def ramped(rows):
        rows = without("variant == 'new' and day < 7 and user % 9 > 0")(rows)
        return changed("variant", "variant == 'old' and day < 7 and user % 2 == 0", "bad")(rows)

    split, later = {"old": 9, "new": 2, "bad": 9}, {"old": 1, "new": 1, "bad": 0}
    result = night(None, {"split": split, "phases": [{"from": START + timedelta(7), "split": later}]}, exposures=ramped)
    assert [check.check for check in result.health if check.status != "ok"] == []


def test_stray_rows_move_no_first_day_and_no_freshness():
    def stopped(rows):
        return with_stray(pd.concat([rows[rows.day < 10], rows[rows.day.between(20, 21)].head(1)]))

    result = night(WIN, {"start": None}, exposures=with_stray, orders=stopped)
    assert result.start == START
    assert result.volumes.first_day == START - timedelta(28)
    assert "no rows after 10 March 2026" in next(each.message for each in result.health if each.check == "stale_source")


@pytest.mark.parametrize(("return_visits", "is_told"), [(False, True), (True, False)])
def test_entry_that_stops_is_told_unless_no_new_people_are_left(return_visits, is_told):
    def stopped(rows):
        late, early = rows[rows.day >= 8], rows[rows.day < 8]
        returning = early.head(len(late)).assign(ts=late.ts.to_numpy())
        return pd.concat([early.assign(live=True), (returning if return_visits else late).assign(live=return_visits)])

    assert ("entry_stopped" in findings(night(None, {"where": "live"}, exposures=stopped))) == is_told


def test_a_placeholder_in_a_link_is_told():
    project = simulate(Shop(visitors=2000, days=14), np.random.default_rng(1))
    users = project.tables["exposures"].user
    project.tables["logins"] = pd.DataFrame({"user": users, "account": users.where(users % 3 > 0, -1)})
    project.tables["orders"] = project.tables["orders"].rename(columns={"user": "account"})
    project.document["sources"] |= {"logins": {}, "orders": {"unit": "account", "time": "ts"}}
    project.document["links"] = [{"source": "logins", "ids": ["user", "account"]}]
    [result] = read(replace(project, nights=project.nights[-1:]))["test"]
    assert "one id is joined to 667 units" in findings(result)["shared_ids"].message


@given(st.integers(0, 40), st.integers(20, 3000), st.integers(41, 400), st.integers(20, 3000))
def test_the_test_of_shares_stays_near_fishers(hits, misses, other_hits, other_misses):
    exact = fisher_exact([[hits, misses], [other_hits, other_misses]], alternative="less").pvalue
    ours = float(chance_of_so_few(hits, misses, other_hits, other_misses))
    if exact > 1e-12:
        assert exact / 4 < ours < exact * 4


@given(st.integers(0, 10_000), st.sampled_from([0.3, 4, 60, 5000]), st.sampled_from([0, 0.1, 1]))
def test_a_quiet_weekly_or_restless_series_has_no_short_day(seed, rate, weekend):
    random, days = np.random.default_rng(seed), [START + timedelta(day) for day in range(56)]
    level = rate * np.array([weekend if day.weekday() >= 5 else 1 for day in days]) * random.lognormal(0, 0.3, 56)
    assert not shortfall(days, random.poisson(level).astype(float), [], np.arange(56) >= 28).any()


def regulars(rows_of, *, days_of_entry, one_source=False, **metric):
    """2,000 people, each with a row on about every fifth day of four weeks. `rows_of` picks the rows to keep."""
    random, project = np.random.default_rng(2), simulate(Shop(visitors=2000, days=28), np.random.default_rng(1))
    rows = pd.DataFrame({"user": random.integers(0, 2000, 11_000), "day": random.uniform(0, 28, 11_000)})
    rows = rows_of(rows.assign(ts=pd.Timestamp(START) + pd.to_timedelta(rows.day, unit="D"), event="visit"))
    rows["variant"] = np.where(rows.user % 2, "old", "new")
    project.tables.update(orders=rows, exposures=rows[rows.day < days_of_entry])
    project.document["metrics"]["bought"] = {"source": "orders", "kind": "count", "where": "event = 'visit'"} | metric
    test = project.document["experiments"]["test"]
    test |= {"guardrails": [], "segments": [], "source": "orders" if one_source else "exposures"}
    return read(replace(project, nights=[test["end"]]))["test"][0]


@pytest.mark.parametrize(
    ("rows_of", "days_of_entry", "one_source", "names"),
    [
        (without("day < 0"), 1, False, []),
        (without("10 <= day < 13"), 1, False, ["missing_days"]),
        (changed("event", "day >= 15", "view"), 1, False, ["unmatched_days"]),
        (without("10 <= day < 11"), 28, True, []),
        (without("10 <= day < 13"), 28, True, ["missing_days"]),
    ],
)
def test_gaps_are_found_in_a_single_cohort_and_in_a_single_source(rows_of, days_of_entry, one_source, names):
    assert list(findings(regulars(rows_of, days_of_entry=days_of_entry, one_source=one_source))) == names


@pytest.mark.parametrize(
    ("rows", "short"),
    [([900, 0, 0, 0, 0, 0, 0] * 4, []), ([900, 800, 0, 0, 0, 0, 0] * 4, []), ([90, 0, 0] + [90] * 25, [1, 2])],
    ids=["weekly", "two days a week", "a gap after the first day"],
)
def test_rows_that_do_not_come_daily_are_not_missing(rows, short):
    days = [START + timedelta(day) for day in range(28)]
    assert np.flatnonzero(shortfall(days, np.array(rows, float), [], np.ones(28, bool))).tolist() == short


def test_passing_over_a_series_without_a_dip_hides_no_short_day(monkeypatch):
    random, days, series = np.random.default_rng(0), [START + timedelta(day) for day in range(30)], []
    for _ in range(500):
        level = 10 ** random.uniform(0, 4) * np.exp(random.normal(0, random.choice([0, 0.3]), 30).cumsum())
        level[(dip := random.integers(30)) : dip + random.integers(6)] *= random.choice([0, 0.01, 0.15, 0.3])
        first, last = np.sort(random.integers(0, 31, 2))
        series.append((random.poisson(level) * 1.0, [], np.isin(np.arange(30), range(first, last))))
    screened = np.array([shortfall(days, *each) for each in series])
    monkeypatch.setattr(short_days, "_has_a_dip", lambda rows, needed: True)
    assert screened.any(1).sum() > 50 and (screened == [shortfall(days, *each) for each in series]).all()


def test_the_table_stays_small_with_many_rows_from_1970_and_years_later():
    project = simulate(Shop(visitors=2000, days=14), np.random.default_rng(1))
    project.tables["exposures"] = changed("ts", "user < 400", pd.Timestamp("1970-01-01"))(project.tables["exposures"])
    project.document["experiments"]["test"]["start"] = None
    [result] = read(replace(project, nights=[START + timedelta(3000)]))["test"]
    assert len(result.volumes.days) < 800


def test_rows_that_come_after_every_window_has_closed_are_not_unmatched():
    def all_enter_at_once(rows):
        return pd.concat([rows, rows.drop_duplicates("user").assign(day=0, ts=pd.Timestamp(START))])

    assert not findings(regulars(all_enter_at_once, days_of_entry=1, one_source=True, window="7d"))


@pytest.mark.parametrize("strangers", [0, 3])
def test_metrics_of_one_source_each_need_only_their_own_days(strangers):
    project = simulate(Shop(visitors=12_000, days=14, strangers=strangers, **WIN), np.random.default_rng(5))
    windows = {"until_end": {}, "short": {"window": "2h"}, "late": {"after": "3d", "window": "2d"}}
    project.document["metrics"] |= {
        name: {"source": "orders", "kind": "count"} | keys for name, keys in windows.items()
    }
    project.document["experiments"]["test"]["guardrails"] = list(windows)
    results = read(replace(project, nights=project.nights[-6::5]))["test"]
    assert [(result.verdict, findings(result)) for result in results] == [("ship", {})] * 2
