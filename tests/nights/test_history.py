"""What earlier nights mean for tonight."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from pipeline.config import load
from pipeline.history.store import open_store
from pipeline.model.errors import ConfigError, DataError
from tests.nights.server import text
from tests.nights.shop import FADES, FLAT, LOSES, STORED, WINS, contents, decision, march


def test_a_night_knows_the_previous_verdict_and_since_when_its_own_holds(shop):
    shop.add("checkout", WINS)
    shop.run(4, since=1)
    found = [shop.stored(day)["checkout"] for day in (1, 2, 3, 4)]
    assert [(each.previous_verdict, each.verdict, each.verdict_since.day) for each in found] == [
        (None, "keep_running", 1),
        ("keep_running", "ship", 2),
        ("ship", "ship", 2),
        ("ship", "ship", 2),
    ]


def test_since_gives_the_same_files_as_a_run_each_night_and_so_does_a_replay(shop):
    shop.add("checkout", FADES)
    shop.run(7, since=3, out=shop.folder / "at-once")
    for day in (3, 4, 5, 6, 7, 4):
        shop.run(day)
    assert contents(shop.reports) == contents(shop.folder / "at-once")


def test_a_call_stands_on_the_finished_threshold(shop):
    shop.add("checkout", FADES)
    assert shop.run(7)["checkout"].verdict == "keep_running"
    assert shop.run(4)["checkout"].verdict == "ship"
    standing = shop.run(7)["checkout"]
    assert (standing.verdict, standing.results[0].threshold) == ("ship", 3.2)


def test_a_call_stands_through_a_night_without_a_result(shop):
    shop.add("checkout", FADES)
    shop.run(4)
    shop.break_data("checkout")
    shop.run(6, since=5)
    shop.mend_data("checkout")
    after = shop.run(7)["checkout"]
    assert (after.previous_verdict, after.verdict, after.verdict_since) == ("error", "ship", march(4))


def test_a_changed_definition_is_said_and_ends_the_standing_call(shop):
    shop.add("checkout", FADES)
    shop.run(4)
    shop.set("checkout", 'break_even = "0.01%"')
    changed = shop.run(7)["checkout"]
    assert changed.definition_changed and not changed.standing and changed.results[0].threshold == 6 * 28 / 7
    assert not shop.run(8)["checkout"].definition_changed


def test_only_updates_its_experiments_and_keeps_the_rest(shop):
    shop.add("checkout", WINS)
    shop.add("search", FLAT)
    before = shop.run(5)
    shop.break_data("checkout")
    shop.add("search", LOSES)
    after = shop.run(5, only="search")
    assert after == shop.stored(5)
    assert after.experiments[0] == before["checkout"] and after.experiments[1].verdict == "keep_control"


def test_history_reaches_past_a_night_that_left_the_experiment_out(shop):
    shop.add("checkout", FADES)
    shop.add("search", FLAT)
    shop.run(4)
    assert [each.name for each in shop.run(5, only=["search"]).experiments] == ["search"]
    assert shop.run(7)["checkout"].verdict == "ship"


def test_only_does_not_replace_a_night_whose_other_experiments_it_cannot_keep(shop):
    shop.add("checkout")
    shop.run(5)
    (shop.night(5) / "results.json").write_text("{")
    with pytest.raises(DataError, match="abreport run --as-of 2026-03-05"):
        shop.run(5, only="checkout")
    assert shop.run(5) == shop.stored(5)


def test_an_unknown_name_suggests_the_nearest(shop):
    shop.add("checkout")
    with pytest.raises(ConfigError, match='did you mean "checkout"'):
        shop.run(5, only=["chekout"])


def test_a_decision_uses_only_earlier_data_and_then_reads_none(shop):
    shop.add("checkout", [WINS] * 5 + [0] * 20, decision(6))
    assert shop.run(5)["checkout"].decision is None
    closed = shop.run(6)["checkout"]
    assert (closed.verdict, closed.units, closed.carried) == ("ship", {"old": 5000, "new": 5000}, False)
    assert not closed.definition_changed
    shop.break_data("checkout")
    later = shop.run(20, since=19)["checkout"]
    assert (later.verdict, later.carried, later.results[0].lift) == ("ship", True, closed.results[0].lift)


def test_a_decision_added_late_closes_the_next_night(shop):
    shop.add("checkout", WINS)
    shop.run(10)
    shop.set("checkout", decision(6))
    closed = shop.run(11)["checkout"]
    assert (closed.units["new"], closed.carried, shop.run(12)["checkout"].carried) == (5000, False, True)


@pytest.mark.parametrize(
    ("edit", "carried"),
    [
        (decision(4), False),
        (decision(6, "old"), False),
        ("", False),
        (decision(6, note="Reworded."), True),
        (decision(6) + '\nbreak_even = "9%"', True),
    ],
)
def test_a_closed_experiment_is_run_again_only_when_the_decision_itself_changes(shop, edit, carried):
    shop.add("checkout", WINS, decision(6))
    shop.run(7, since=6)
    shop.set("checkout", edit)
    assert shop.run(8)["checkout"].carried == carried


def test_a_closing_night_without_a_result_is_tried_again(shop):
    shop.add("checkout", WINS, decision(6))
    shop.break_data("checkout")
    assert shop.run(6)["checkout"].verdict == "error"
    shop.mend_data("checkout")
    closed = shop.run(7)["checkout"]
    assert (closed.verdict, closed.carried) == ("ship", False)


@pytest.mark.parametrize(
    ("damage", "says"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:200]), "is damaged"),
        (lambda path: path.write_bytes(bytes(path.stat().st_size)), "is damaged"),
        (lambda path: path.write_text("[]"), "is damaged"),
        (lambda path: path.write_text(json.dumps({"format": 2, "nights": []})), "Upgrade abreport"),
        (Path.unlink, "Cannot read"),
    ],
)
def test_a_damaged_earlier_night_is_reported_and_passed_over(shop, caplog, damage, says):
    shop.add("checkout", WINS)
    shop.run(2, since=1)
    damage(shop.night(2) / "results.json")
    assert shop.run(3)["checkout"].previous_verdict == "keep_running"
    assert caplog.text.count(says) == 1 and str(shop.night(2)) in caplog.text


def test_the_archive_is_the_same_from_results_alone(shop):
    shop.add("checkout", WINS, decision(3))
    shop.add("search", LOSES)
    shop.run(2, since=1)
    del shop.keys["search"]
    shop.save()
    shop.run(4, since=3)
    with open_store(load(shop.config), None) as store:
        indexed = store.overview()
    for index in shop.reports.glob("*/.outline.jsonl"):
        index.unlink()
    with open_store(load(shop.config), None) as store:
        assert store.overview() == indexed
    assert indexed[1]["search"].results[0].lift == pytest.approx(-0.5)


@pytest.mark.parametrize("stored", [STORED, STORED.with_name("format-1-extended")], ids=lambda path: path.name)
def test_a_stored_format_1_night_and_its_mail_still_count(shop, serve, caplog, stored):
    shutil.copytree(stored, shop.reports)
    shop.add("checkout", FADES)
    server = serve()
    assert not shop.send(4).sent
    assert shop.send(4, dry_run=True).previews
    tonight = shop.run(7, formats="html")["checkout"]
    assert (tonight.verdict, tonight.verdict_since, tonight.definition_changed) == ("ship", march(4), False)
    shop.send(7)
    assert "No verdict has changed" in text(server.inbox("board")[0])
    assert "damaged" not in caplog.text
    assert shop.stored(4)["checkout"].sql
    assert contents(shop.night(4)) == contents(stored / "2026-03-04")


def test_a_frame_stands_in_for_a_file_and_continues_its_history(shop):
    shop.add("checkout", WINS)
    shop.run(4)
    rows = pd.read_csv(shop.folder / "checkout.csv")
    shop.break_data("checkout")
    tonight = shop.run(5, frames={"checkout": rows})["checkout"]
    assert (tonight.verdict, tonight.units["new"], tonight.standing) == ("ship", 5000, True)
