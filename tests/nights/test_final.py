"""Results outlive their files: final results, late decisions and reruns."""

import json
import shutil
from dataclasses import replace

import pytest

from pipeline.aggregation import Aggregator
from tests.nights.shop import FADES, LOSES, STORED, WINS, decision, march

FINAL = 35
"""The shop's experiments finish on day 28."""


@pytest.fixture
def queried(monkeypatch):
    """The names of the experiments whose data is read."""
    names, aggregate = [], Aggregator.aggregate
    monkeypatch.setattr(
        Aggregator, "aggregate", lambda self, due, *rest: names.extend(due) or aggregate(self, due, *rest)
    )
    return names


def test_a_result_is_final_a_week_after_its_finish_and_then_costs_no_query(shop, queried):
    shop.add("checkout", WINS)
    shop.run(28)
    assert not shop.run(FINAL - 1)["checkout"].final
    final = shop.run(FINAL)["checkout"]
    queried.clear()
    shop.break_data("checkout")
    shop.set("checkout", 'title = "Renamed"')
    later = shop.run(60, since=59, formats="html")["checkout"]
    assert not queried and not shop.faults
    assert final.final and (later.final, later.carried, later.title) == (True, False, "Renamed")
    assert (later.results, later.health, later.verdict_since) == (final.results, final.health, final.verdict_since)
    assert (later.as_of, later.record.counted_on) == (march(60), march(FINAL))
    assert (shop.night(60) / "checkout.html").exists()


@pytest.mark.parametrize(
    ("keys", "only"), [('break_even = "1%"', ()), ('accept = { jump = "Sale." }', ()), ("", "checkout")]
)
def test_a_new_definition_an_accept_or_only_counts_a_final_result_again(shop, keys, only):
    shop.add("checkout", WINS)
    assert [shop.run(day)["checkout"].final for day in (28, FINAL)] == [False, True]
    shop.add("checkout", WINS + 1, keys)
    again = shop.run(40, only=only)["checkout"]
    assert (again.results[0].mean, again.final) == (pytest.approx(0.161), False)
    assert [shop.run(day)["checkout"].record.counted_on for day in (47, 48)] == [march(47)] * 2


@pytest.mark.parametrize("day", [28, FINAL])
def test_an_accept_takes_effect_on_a_rerun_of_the_same_night(shop, day):
    shop.add("checkout", WINS, views=1200)
    before = shop.run(day)["checkout"]
    assert (before.verdict, before.final) == ("invalid", False)
    shop.set("checkout", 'accept = { sample_ratio = "Planned." }')
    after = shop.run(day)["checkout"]
    assert (after.verdict, after.definition) == ("ship", before.definition)


def test_a_check_that_fails_only_after_the_finish_is_not_made_final(shop):
    shop.add("checkout", WINS)
    shop.run(28)
    shop.add("checkout", WINS, views=1200)
    assert shop.run(FINAL)["checkout"].verdict == "invalid"
    shop.add("checkout", WINS)
    mended = shop.run(FINAL + 1)["checkout"]
    assert (mended.verdict, mended.final) == ("ship", False)
    assert shop.run(FINAL + 8)["checkout"].final


@pytest.mark.parametrize("keys", [{"views": 800}, {"clicks": [WINS] * 20}], ids=["invalid", "stalled"])
def test_unsound_data_is_final_only_after_90_days_and_a_rerun_still_counts_it(shop, keys):
    shop.add("checkout", **{"clicks": WINS} | keys)
    assert [shop.run(day)["checkout"].final for day in (28, FINAL, 117, 118, 119)] == [False] * 3 + [True] * 2
    shop.add("checkout", WINS)
    assert shop.run(119)["checkout"].units == {"old": 28_000, "new": 28_000}


def test_a_closed_experiment_is_recounted_until_it_stands_still_and_a_material_change_is_told_once(shop, queried):
    shop.add("checkout", WINS, decision(15))
    closing = shop.run(15)["checkout"]
    shop.add("checkout", WINS + 1, decision(15))
    slight = shop.run(16)["checkout"]
    assert (closing.carried, slight.carried, slight.results[0].mean) == (False, True, pytest.approx(0.161))
    shop.add("checkout", LOSES, decision(15))
    undone, after = (shop.run(day, formats="html")["checkout"] for day in (17, 18))
    assert (undone.carried, undone.verdict, after.carried, after.verdict) == (
        False,
        "keep_control",
        True,
        "keep_control",
    )
    assert ["no longer wins" in (shop.night(day) / "index.html").read_text("utf-8") for day in (17, 18)] == [
        True,
        False,
    ]
    assert [shop.run(day)["checkout"].final for day in (23, 24)] == [False, True]
    queried.clear()
    assert shop.run(25)["checkout"].record.recount.on == march(17) and not queried


@pytest.mark.parametrize("harm", [lambda shop: shop.expire("checkout", 3), lambda shop: shop.break_data("checkout")])
def test_a_closed_experiment_that_cannot_be_recounted_keeps_its_numbers_in_silence(shop, harm):
    shop.add("checkout", WINS, decision(15))
    closing = shop.run(15)["checkout"]
    harm(shop)
    for day in (16, 22):
        kept = shop.run(day)["checkout"]
        assert (kept.carried, kept.units, kept.final, shop.faults) == (True, closing.units, day == 22, [])


def test_files_that_expire_within_the_week_leave_the_finished_result_final(shop):
    shop.add("checkout", WINS)
    finished = shop.run(28)["checkout"]
    shop.expire("checkout", 10)
    assert shop.run(30)["checkout"].verdict == "error"
    final = shop.run(FINAL)["checkout"]
    assert (final.final, final.results, shop.faults) == (True, finished.results, [])


def test_a_final_result_that_cannot_be_counted_again_stays_and_is_a_fault(shop):
    shop.add("checkout", WINS)
    final = shop.run(FINAL)["checkout"]
    shop.expire("checkout", 10)
    assert shop.run(40, only="checkout")["checkout"].results == final.results
    assert [fault.cost for fault in shop.faults] == ["rerun"]
    shop.set("checkout", 'break_even = "1%"')
    assert shop.run(41)["checkout"].verdict == "error"


@pytest.mark.parametrize(
    ("old", "new", "days"),
    [("checkout.csv", "checkout*.csv", 10), ('time = "day"', 'time = "day"\ntime_format = "%Y-%m-%d"', 30)],
)
def test_editing_a_source_does_not_recount_a_final_result_on_what_is_left(shop, old, new, days):
    shop.add("checkout", WINS)
    shop.run(FINAL)
    shop.expire("checkout", days)
    shop.config.write_text(shop.config.read_text().replace(old, new))
    assert "counted are gone" in shop.run(40)["checkout"].reason


def test_rows_that_a_stored_night_counted_and_that_are_gone_give_no_numbers_until_accepted(shop):
    shop.add("checkout", WINS)
    shop.run(10)
    shop.expire("checkout", 4)
    for day in (11, 12):
        gone = shop.run(day)["checkout"]
        assert gone.verdict == "error" and "night of 2026-03-10 counted are gone" in gone.reason
    shop.set("checkout", 'accept = { rows_gone = "They were robots." }')
    accepted = shop.run(12)["checkout"]
    assert (accepted.verdict, accepted.units["new"]) == ("ship", 8000)
    assert [check.accepted for check in accepted.health if check.check == "rows_gone"] == ["They were robots."]


def test_one_lost_day_is_seen_though_the_total_has_grown(shop):
    shop.add("checkout", WINS)
    shop.run(10)
    shop.expire("checkout", 1)
    assert "checkout had 2,000 rows on 2026-03-01, and has 0" in shop.run(20)["checkout"].reason


@pytest.mark.parametrize("keys", ["where = \"day >= '2026-03-05'\"", decision(4)])
def test_a_config_that_picks_fewer_rows_is_no_loss(shop, keys):
    shop.add("checkout", WINS)
    shop.run(10)
    shop.set("checkout", keys)
    assert 0 < shop.run(10)["checkout"].units["new"] < 10_000 and not shop.faults


@pytest.mark.parametrize("harm", [lambda shop: shop.expire("checkout", 3), lambda shop: shop.break_data("checkout")])
def test_a_rerun_keeps_stored_numbers_that_it_cannot_match_and_updates_the_rest(shop, harm):
    shop.add("checkout", WINS)
    shop.add("search", WINS)
    before = shop.run(10)
    harm(shop)
    shop.add("search", LOSES)
    after = shop.run(10)
    assert after["checkout"] == before["checkout"] and after["search"].verdict == "keep_control"
    assert [(fault.cost, fault.experiment) for fault in shop.faults] == [("rerun", "checkout")]


def test_a_replay_keeps_an_experiment_that_has_left_the_config_since(shop):
    shop.add("checkout", WINS)
    shop.add("search", WINS)
    shop.run(6, since=5)
    del shop.keys["search"]
    shop.save()
    assert [len(shop.run(day).experiments) for day in (5, 6)] == [2, 1]


@pytest.mark.parametrize(("stored", "on", "units"), [((5, 10), 6, 5000), ((28,), 33, 28_000), ((FINAL,), 38, 28_000)])
def test_a_late_decision_closes_on_the_stored_numbers_of_its_day(shop, stored, on, units):
    shop.add("checkout", WINS)
    for day in stored:
        shop.run(day)
    shop.expire("checkout", 30)
    shop.set("checkout", decision(on))
    closed = shop.run(40)["checkout"]
    assert (closed.verdict, closed.units["new"], closed.decision.on, closed.carried) == (
        "ship",
        units,
        march(on),
        False,
    )
    assert not shop.faults and shop.run(41)["checkout"].carried


@pytest.mark.parametrize("stored", [(), (10,), (3, 10)])
def test_a_late_decision_without_such_numbers_does_not_close_on_none(shop, stored):
    shop.add("checkout", WINS)
    for day in stored:
        shop.run(day)
    shop.expire("checkout", 30)
    shop.set("checkout", decision(6))
    assert [shop.run(day)["checkout"].verdict for day in (40, 41)] == ["error", "error"]


def test_an_experiment_that_was_called_off_before_its_start_closes(shop):
    shop.add("checkout", WINS)
    shop.expire("checkout", 30)
    shop.run(3)
    shop.set("checkout", decision(4, "old"))
    assert shop.run(4)["checkout"].verdict != "error"


def test_a_format_1_night_is_a_witness_to_lost_rows_and_survives_a_rerun(shop):
    shutil.copytree(STORED, shop.reports)
    shop.add("checkout", FADES)
    before = shop.stored(4)["checkout"]
    shop.expire("checkout", 2)
    assert shop.run(5)["checkout"].verdict == "error"
    assert replace(shop.run(4)["checkout"], record=None, registration=None, sql=before.sql) == before


def test_a_long_finished_format_1_result_is_final_and_loses_its_private_sql(shop, queried):
    night = json.loads((STORED / "2026-03-04/results.json").read_text("utf-8"))
    night["as_of"] = str(march(FINAL))
    night["experiments"][0] |= {"as_of": night["as_of"], "finished": True, "sql": "from '/home/ada/counts.csv'"}
    shop.night(FINAL).mkdir(parents=True)
    (shop.night(FINAL) / "results.json").write_text(json.dumps(night))
    shop.add("checkout", FADES)
    final = shop.run(40, formats="html")["checkout"]
    assert not queried and final.final and final.results == shop.stored(FINAL)["checkout"].results
    assert "/home/ada" not in (shop.night(40) / "checkout.html").read_text("utf-8")


def test_a_slight_change_to_a_closed_experiment_is_not_mailed_and_a_material_one_is_mailed_once(shop, serve):
    server, mailed = serve(when="changes"), []
    for day, clicks in ((15, WINS), (16, WINS + 1), (23, WINS + 1)):
        shop.add("checkout", clicks, decision(15))
        shop.add("search", WINS if day == 15 else LOSES, decision(15))
        night = shop.run(day)
        shop.send(day)
        mailed.append(len(server.inbox("board")))
    assert night["checkout"].final and night["search"].final and mailed == [1, 2, 2]
