"""reports/index.html, and the links between nights."""

import re
from dataclasses import replace
from urllib.parse import unquote

import pytest

from pipeline.config import load
from pipeline.history.store import open_store
from pipeline.report.archive import archive
from pipeline.report.archive.totals import shipped
from tests.nights.shop import WINS, decision, march

IN_MONEY = """
[sources]
seen = { path = "seen.csv", unit = "id", time = "at" }
[metrics]
bought = { source = "seen", kind = "proportion", where = "spent > 0" }
revenue = { source = "seen", kind = "sum", value = "spent", currency = "EUR" }
sales = { source = "seen", kind = "sum", value = "spent", currency = "EUR" }
"""
EXPERIMENT = """
[experiments.{name}]
source = "seen"
variant = "variant"
control = "old"
start = 2026-03-01
primary = "bought"
secondary = ["{money}"]
{keys}
"""


def view(shop):
    config = load(shop.config)
    with open_store(config, None) as store:
        return archive(store.overview(), {}, config.experiments)


def story(links):
    return [(link.detail, link.text) for link in links]


def test_the_story_has_each_winner_and_failed_nights_are_set_apart(shop):
    shop.add("checkout", WINS)
    clicks = {"old": [100] * 14, "new": [160] * 14, "newer": [155] * 6 + [168] * 8}
    rows = [f"{march(day)},{name},1000,{hits}\n" for name in clicks for day, hits in enumerate(clicks[name], 1)]
    (shop.folder / "checkout.csv").write_text("day,variant,views,clicks\n" + "".join(rows))
    shop.run(2, since=1)
    for broken, mended in ((3, 4), (5, 6), (7, 9)):
        shop.break_data("checkout")
        shop.run(mended - 1, since=broken)
        shop.mend_data("checkout")
        shop.run(mended)
    shop.run(14)
    shop.set("checkout", f'break_even = "1%"\n{decision(15, "newer")}')
    shop.run(16, since=15, formats="html")
    [listing] = view(shop).groups["Past"]
    assert story(listing.steps) == [
        ("1 Mar 2026", "Keep running"),
        ("2 Mar 2026", "Ship new"),
        ("14 Mar 2026", "Ship newer"),
        ("15 Mar 2026", "Definition changed"),
        ("15 Mar 2026", listing.entry.headline),
    ]
    assert story(listing.failures) == [
        ("3 Mar 2026", "No result"),
        ("5 Mar 2026", "No result"),
        ("7 Mar 2026 to 8 Mar 2026", "No result"),
    ]
    assert "4 failed nights" in (shop.reports / "index.html").read_text("utf-8")


def test_one_that_leaves_the_config_is_mentioned_once_but_only_leaves_none(shop):
    shop.add("checkout", WINS)
    shop.add("search", WINS)
    shop.run(4)
    shop.run(5, only="checkout")
    assert len(view(shop).groups["Current"]) == 2
    shop.run(5)
    del shop.keys["search"]
    shop.save()
    shop.run(7, since=6, formats="md")
    said = ["no longer reported" in (shop.night(day) / "index.md").read_text("utf-8") for day in (6, 7)]
    assert said == [True, False] and view(shop).groups["Past"][0].has_left


@pytest.fixture
def in_money(shop):
    """Configure experiments whose primary is a rate, and whose worth is in euros."""
    people = [(unit, "new" if unit % 2 else "old", unit // 2 % 10 < 2 + 2 * (unit % 2)) for unit in range(4000)]
    rows = [f"{unit},{march(1 + unit // 200)} 12:00:00,{arm},{20 * buys}\n" for unit, arm, buys in people]
    (shop.folder / "seen.csv").write_text("id,at,variant,spent\n" + "".join(rows))

    def configure(**experiments):
        tables = [EXPERIMENT.format(name=name, money=money, keys=keys) for name, (money, keys) in experiments.items()]
        shop.config.write_text(IN_MONEY + "".join(tables))

    return configure


def test_what_was_shipped_is_totalled_in_money_long_after_it_closed(shop, in_money):
    in_money(one=("revenue", decision(11)), two=("sales", decision(11)), dropped=("sales", decision(11, "old")))
    closed = shop.run(11)
    shop.run(13, since=12)
    claimed = sum(row.per_month for name in ("one", "two") for row in closed[name].results if row.role == "secondary")
    [total] = view(shop).shipped.totals
    amount = float(re.search(r"€([\d,]+) a month", total.amount)[1].replace(",", ""))
    assert amount == pytest.approx(claimed, rel=0.01) and "2 experiments" in total.detail


def test_a_gain_that_comes_only_once_is_left_out_of_the_monthly_total(shop, in_money):
    in_money(one=("revenue", decision(11)))
    closed = shop.run(11)["one"]
    once = replace(closed, results=tuple(replace(row, one_off=True) for row in closed.results))
    both = shipped([closed, once])
    assert both.totals == shipped([closed]).totals and "Not counted: 1 shipped experiment" in both.note


def test_a_holdout_is_set_beside_claims_that_have_left_the_config(shop, in_money):
    held = ("revenue", "holdout = true")
    in_money(one=("revenue", decision(11)), held=held)
    shop.run(11)
    in_money(held=held)
    shop.run(20, since=19, formats="md")
    assert re.search(
        r"1 experiment shipped since it began claimed a gain of about €",
        (shop.night(20) / "index.md").read_text("utf-8"),
    )


def test_pages_link_to_the_archive_the_night_before_and_the_csv_and_no_link_is_dead(shop):
    shop.add("checkout", WINS)
    shop.run(3)
    shop.run(4, formats="html")
    shop.add("search", WINS)
    shop.run(6, formats="html,csv")

    def links(page):
        return {unquote(link) for link in re.findall(r'href="([^"#:]+)"', page.read_text("utf-8"))}

    assert {"../index.html", "../2026-03-04/index.html", "results.csv"} <= links(shop.night(6) / "index.html")
    assert "../2026-03-04/checkout.html" in links(shop.night(6) / "checkout.html")
    assert all((page.parent / link).is_file() for page in shop.reports.rglob("*.html") for link in links(page))


def test_the_story_has_advice_to_end_a_test_and_a_held_win_is_shown_as_held(shop):
    shop.add("flat")
    shop.add("early", WINS)
    shop.config.write_text(shop.config.read_text().rpartition("min_days = 2")[0] + "min_days = 28")
    shop.run(3)
    assert shop.run(20)["flat"].futile
    shop.run(21, formats="html")
    page = (shop.reports / "index.html").read_text("utf-8")
    assert re.search(r"20 Mar 2026</bdi> · End the test", page)
    assert re.findall(r'data-status="(.*?)" data-words="(\w+)', page) == [
        ("running", "flat"),
        ("held running", "early"),
    ]
    assert page.count("Held: ") == 1
