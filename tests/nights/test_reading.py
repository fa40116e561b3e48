"""What a night reads of the nights before it: each night that it needs, once, and nothing else."""

import json
import shutil

import pytest

from pipeline.history import outline
from pipeline.model import results_json
from tests.nights.shop import FADES, FLAT, LOSES, STORED, WINS, contents


@pytest.fixture
def parsed(monkeypatch):
    """The day and name of each result that is parsed."""
    results, parse = [], results_json.parse

    def watched(text):
        night = parse(text)
        results.extend((night.as_of.day, each.name) for each in night.experiments)
        return night

    monkeypatch.setattr(results_json, "parse", watched)
    return results


def test_a_night_and_its_archive_read_only_the_nights_of_each_experiments_last_result(shop, parsed):
    shop.add("gone", LOSES)
    shop.add("checkout", WINS)
    shop.run(2, since=1)
    del shop.keys["gone"]
    shop.save()
    shop.run(5, since=3)
    shop.add("search", FLAT)
    parsed.clear()
    shop.run(6, formats="html")
    assert sorted(parsed) == [(2, "checkout"), (2, "gone"), (5, "checkout")]


def test_a_series_reads_nothing_back_and_stores_what_single_nights_do(shop, parsed, tmp_path):
    shop.add("checkout", FADES, 'title = "Größe\\u2028neu"')
    shop.add("search", LOSES)
    shop.run(5, since=2, formats="csv,html")
    assert parsed == []
    for day in range(2, 6):
        shop.run(day, formats="csv,html", out=tmp_path / "singly")
    assert contents(shop.reports) == contents(tmp_path / "singly")


def test_the_sql_is_stored_once_in_a_file_that_the_pages_link_to(shop):
    shop.add("Checkout", WINS)
    result = shop.run(4, formats="html,md,csv")["Checkout"]
    files = contents(shop.night(4))
    path = json.loads(files["results.json"])["experiments"][0]["sql_file"]
    assert files[path].decode() == result.sql == shop.stored(4)["Checkout"].sql
    assert [name for name, content in files.items() if b"-- One row per" in content] == [path]
    page = path.removeprefix("sql/").removesuffix(".sql")
    assert f'href="{path}"'.encode() in files[f"{page}.html"] and f"]({path})".encode() in files[f"{page}.md"]


def test_a_night_whose_sql_is_gone_still_counts(shop, caplog):
    shop.add("checkout", WINS)
    shop.run(4)
    shutil.rmtree(shop.night(4) / "sql")
    assert shop.run(5)["checkout"].standing and "damaged" not in caplog.text


def test_a_format_1_night_keeps_its_own_sql_and_a_rerun_knows_its_files(shop):
    shutil.copytree(STORED, shop.reports)
    assert shop.stored(4)["checkout"].sql.startswith("create temp view")
    assert outline.files(shop.night(4)) == {"results.json"}
