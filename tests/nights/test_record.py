"""The log of an experiment's definition, and what else its record keeps for later nights."""

import random
import shutil
from itertools import pairwise

import pytest

from pipeline.config import load
from pipeline.history.past import Past
from pipeline.history.store import open_store
from tests.nights.shop import FADES, STORED, WINS, contents, decision, march


def log(result):
    return [(change.on.day, change.key, change.before, change.after) for change in result.record.changes]


def earlier(shop, day):
    config = load(shop.config)
    with open_store(config, None) as store:
        return Past(store, config, march(day)).histories["checkout"].state


def test_a_change_stays_on_the_page_through_errors_and_after_the_result_is_final(shop):
    shop.add("checkout", WINS, 'break_even = "7.5%"')
    shop.run(4)
    shop.set("checkout", 'break_even = "1%"')
    shop.run(5)
    shop.break_data("checkout")
    shop.run(6, formats="md")
    shop.mend_data("checkout")
    shop.run(36, since=35, formats="md")
    for day in (6, 36):
        assert log(shop.stored(day)["checkout"]) == [(5, "break_even", "7.5%", "1%")]
        assert "went from “7.5%” to “1%”" in (shop.night(day) / "checkout.md").read_text("utf-8")


def test_the_log_outlasts_a_closing_that_is_taken_back(shop):
    shop.add("checkout", WINS, 'break_even = "2%"')
    shop.run(4)
    shop.set("checkout", decision(5))
    shop.run(7, since=5)
    shop.set("checkout", "")
    assert log(shop.run(8)["checkout"]) == [(5, "break_even", "2%", None)]


def test_neither_a_rerun_nor_a_replay_hides_a_change(shop):
    shop.add("checkout", WINS, 'break_even = "9%"')
    shop.run(5, since=4)
    shop.set("checkout", 'break_even = "1%"')
    [change] = shop.run(5, since=4)["checkout"].record.changes
    assert (change.on, change.rerun_after) == (march(4), march(5))
    for setting in ("2%", "1%", "1%"):
        shop.set("checkout", f'break_even = "{setting}"')
        shop.run(5)
    assert [entry[2:] for entry in log(shop.run(6)["checkout"])] == [("9%", "1%"), ("1%", "2%"), ("2%", "1%")]


def test_whatever_the_order_of_edits_and_reruns_the_log_is_an_unbroken_chain(shop):
    draw, day, settings = random.Random(1), 3, []
    shop.add("checkout", WINS)
    for _ in range(15):
        day += draw.choice((0, 1))
        settings.append(draw.choice(("1%", "2%", "3%")))
        shop.set("checkout", f'break_even = "{settings[-1]}"')
        last = shop.run(day)["checkout"]
    expected = [(before, after) for before, after in pairwise(settings) if before != after]
    assert [entry[2:] for entry in log(last)] == expected


def test_the_log_has_no_sql_of_a_source_and_no_absolute_path(shop):
    shop.add("checkout", WINS)
    shop.run(4)
    plain = shop.config.read_text()
    edits = [f'path = "{shop.folder}/checkout.csv"', "sql = \"select *, 'pepper77' as salt from 'checkout.csv'\""]
    for day, edit in enumerate(edits, 5):
        shop.config.write_text(plain.replace('path = "checkout.csv"', edit))
        last = shop.run(day)["checkout"]
    assert {change.key for change in last.record.changes} == {"sources.checkout.path", "sources.checkout.sql"}
    assert "pepper77" not in repr(last.record) and shop.folder.name not in repr(last.record)


def test_an_accept_is_logged_and_takes_back_no_call(shop):
    shop.add("checkout", WINS)
    shop.run(4)
    shop.set("checkout", 'accept = { jump = "A sale." }')
    tonight = shop.run(5)["checkout"]
    assert tonight.standing and not tonight.definition_changed
    assert log(tonight) == [(5, "accept.jump", None, "A sale.")]


def test_the_analysis_is_told_of_the_last_sound_night_the_first_end_and_past_thresholds(shop):
    shop.add("checkout", WINS)
    shop.run(4, since=3)
    shop.add("checkout", WINS, views=1500)
    assert shop.run(5)["checkout"].verdict == "invalid"
    known = earlier(shop, 6)
    assert (known.seen.as_of, known.sound.as_of) == (march(5), march(4))
    assert known.thresholds == {march(day): shop.stored(day)["checkout"].results[0].threshold for day in (3, 4, 5)}
    shop.config.write_text(shop.config.read_text().replace("2026-03-28", "2026-03-30"))
    shop.run(6)
    known = earlier(shop, 7)
    assert (known.sound, known.first_end) == (None, march(28))


@pytest.mark.parametrize(
    ("old", "new", "logged"),
    [
        ("2026-03-28", "2026-03-30", ("end", "2026-03-28", "2026-03-30")),
        ("min_days = 2", "min_days = 3", ("definition",)),
    ],
)
def test_a_format_1_night_gives_what_it_knows_and_is_left_as_it_was(shop, old, new, logged):
    shutil.copytree(STORED, shop.reports)
    shop.add("checkout", FADES)
    assert earlier(shop, 5).sound.as_of == march(4)
    shop.config.write_text(shop.config.read_text().replace(old, new))
    assert earlier(shop, 5).first_end == march(28)
    [entry] = log(shop.run(5)["checkout"])
    assert entry[1 : 1 + len(logged)] == logged
    assert contents(shop.night(4)) == contents(STORED / "2026-03-04")
