"""The cache saves time and does nothing else. Each test holds a night with it equal to one without."""

import errno
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time

import duckdb
import pytest

import pipeline
from pipeline.config import load
from pipeline.engines import start
from pipeline.model.errors import ConfigError
from pipeline.model.table import Needs
from pipeline.sources import cache, cached_session
from tests.sources.nights import NEEDS, Project, rows_of


def random_file(chance, suffix, usual):
    """Mostly written like the others, and sometimes in a way that changes how they all are read, or is an error."""
    day, rows = chance.choice([2, 3, 5, 12, 13, 14]), []
    oddity = chance.choice(["id", "fraction", "fraction", "order", "extra", "empty", "time", "bad", "case", "lacks"])
    for i in range(chance.randint(1, 30)):
        amount = chance.choice([chance.randint(1, 90), chance.randint(1, 90), usual["amount"]])
        ts = usual["time"].format(day=day, minute=i + 1)
        row = {"id": chance.randint(1, 50), "ts": ts, "arm": "old", "event": "buy", "amount": amount}
        rows.append(row | ({"props": {"plan": "pro"} if day > 4 else {"page": i}} if "json" in suffix else {}))
    odd = chance.choice(rows)
    match oddity:
        case "id":
            odd["id"] = "007"
        case "fraction":
            odd["amount"] = usual["fraction"]
        case "order":
            rows = [{key.upper(): row[key] for key in reversed(row)} for row in rows]
        case "extra":
            rows = [row | {"note": "x"} for row in rows]
        case "empty":
            rows = [row | {"amount": ""} for row in rows]
        case "time":
            odd["ts"] = odd["ts"].removesuffix(":00")
        case "bad" if chance.random() < 0.3:
            odd["amount"] = "lots"
        case "case" if chance.random() < 0.3:
            odd["event"] = "Buy"
        case "lacks" if "json" in suffix or chance.random() < 0.3:
            rows = [{key: row[key] for key in row if key != "arm"} for row in rows]
    return rows


@pytest.mark.parametrize("seed", range(6))
def test_nights_equal_those_without_a_cache_as_files_come_change_and_go(shop, monkeypatch, seed):
    chance = random.Random(seed)
    suffix = ("jsonl.gz", "csv", "jsonl", "csv.gz", "jsonl.xz", "csv")[seed % 6]
    monkeypatch.setattr(cached_session, "BATCH_BYTES", chance.choice([1, 1, 1500]))
    usual = {
        "time": chance.choice(["2026-03-{day:02}T10:{minute:02}:00", "03/{day:02}/2026 10:{minute:02}:00"]),
        "amount": chance.choice([7, 7, "1,250"]),
        "fraction": chance.choice(["2,5", "2.5"]),
    }
    if "json" in suffix:
        shop.needs = Needs(NEEDS.ids, NEEDS.labels | {"props.plan"}, NEEDS.conditions, NEEDS.numbers)
    for night in range(6):
        for _ in range(1 if night else 4):
            there = sorted(path for path in (shop.folder / "events").rglob("*") if path.is_file())
            if len(there) > 3 and chance.random() < 0.4:
                chance.choice(there).unlink()
            else:
                name = f"part={chance.randint(1, 2)}/{chance.randint(1, 4)}.{suffix}"
                shop.write(name, random_file(chance, suffix, usual), ";")
        expected = shop.night_without_cache()
        assert shop.night() == expected, f"night {night}"
        if isinstance(expected, dict):
            assert shop.night() == expected and not shop.opened, f"night {night}, again"


@pytest.mark.parametrize("suffix", ["jsonl.gz", "csv", "csv.xz"])
def test_only_the_new_file_is_read_even_where_the_first_rows_mislead(shop, suffix):
    shop.days(2, suffix=suffix)
    shop.write(f"01.{suffix}", rows_of(1, amount=3))
    shop.write(f"03.{suffix}", rows_of(3, id="guest", ts="2026-03-03 10:30"))
    shop.night()
    shop.days(4, suffix=suffix)
    night = shop.night()
    assert set(shop.opened) == {f"04.{suffix}"}
    assert shop.night() == night and not shop.opened
    assert night == shop.night_without_cache() and len(night["rows"]) == 120


def test_a_new_file_changes_how_the_dates_of_old_ones_are_read(shop):
    shop.write("1.csv", rows_of(1, ts="03/02/2026 10:00"))
    for late, meant in (("03/13/2026 10:00", "2026-03-02"), ("13/03/2026 10:00", "2026-02-03")):
        shop.write("2.csv", rows_of(2, ts=late))
        assert shop.night()["rows"][0][1] == f"{meant} 10:00:00"
    (shop.folder / "events/2.csv").unlink()
    assert "no other value tells which" in shop.night()[0]


def test_a_look_at_every_column_is_the_same_and_keeps_none(shop, monkeypatch):
    shop.write("1.jsonl", rows_of(1, amount="", props={"a": 1}))
    shop.write("2.jsonl", rows_of(2, props={"b": "2026-03-01"}, late="yes"))

    def described():
        time.sleep(0.06)
        with start(load(shop.config)) as engine:
            table = engine.describe("events")
            return table.columns, engine.rows(f"select cast(columns(*) as varchar) from {table.relation}")

    columns, rows = described()
    assert (columns["props.b"], columns["amount"], shop.kept()) == ("DATE", "DOUBLE", [])
    monkeypatch.setenv("ABREPORT_CACHE_SIZE", "0")
    assert described() == (columns, rows)


@pytest.mark.parametrize("size", ["0", "1GB"])
def test_columns_are_listed_from_the_first_rows_though_later_ones_settle_the_dates(shop, monkeypatch, size):
    monkeypatch.setenv("ABREPORT_CACHE_SIZE", size)
    shop.write("1.jsonl", rows_of(1, ts="03/02/2026 10:00", props={"a": 1}))
    shop.write("2.jsonl", rows_of(2, ts="03/13/2026 10:00", props={"b": 1}))
    with start(load(shop.config)) as engine:
        columns = engine.first_columns("events", 25)
        assert columns == {name: kind for name, kind in engine.describe("events").columns.items() if name != "props.b"}
    assert (columns["ts"], columns["props.a"]) == ("TIMESTAMP", "BIGINT")


def test_a_column_with_no_value_has_the_same_type(shop):
    shop.needs = Needs(conditions=frozenset(["email > 3"]), values=frozenset(["amount"]))
    shop.write("1.csv", rows_of(1, amount="", email=""))
    assert shop.night() == shop.night_without_cache()


def test_a_bad_cell_is_named_with_its_file_and_line_every_night(shop):
    shop.days(1, 3)
    shop.write("02.jsonl.gz", [*rows_of(2, 25), *rows_of(2, 1, amount="lots")])
    expected = shop.night_without_cache()
    assert expected[0].startswith("events/02.jsonl.gz, line 26: column 'amount' has 'lots'")
    assert [shop.night(), shop.night()] == [expected, expected]


@pytest.mark.parametrize("wait", [0, 0.06])
def test_a_file_that_keeps_its_size_and_its_time_is_seen_to_change(shop, wait):
    path, config = shop.folder / "events/1.csv", load(shop.config)
    for amount in (1, 2, 3):
        shop.write("1.csv", rows_of(1, amount=amount))
        os.utime(path, ns=(0, 0))
        time.sleep(wait)
        with start(config) as engine:
            assert engine.rows(f"select max(amount) from {engine.open('events', NEEDS).relation}") == [(amount,)]


def test_a_file_that_is_swapped_while_it_is_read_and_swapped_back_is_not_kept(shop, monkeypatch):
    link = shop.folder / "events/1.csv"
    for amount in (1, 2):
        shop.write("1.csv", rows_of(1, amount=amount))
        link.rename(shop.folder / f"version {amount}")

    def point_to(amount):
        link.unlink(missing_ok=True)
        link.symlink_to(shop.folder / f"version {amount}")

    point_to(1)
    write = cache.SourceCache.write
    with monkeypatch.context() as patch:
        patch.setattr(cache.SourceCache, "write", lambda *arguments: point_to(2) or write(*arguments))
        assert shop.night()["rows"][0][3] == "2"
    point_to(1)
    assert shop.night()["rows"][0][3] == "1"


def flipped(data):
    return data[: len(data) // 3] + bytes([data[len(data) // 3] ^ 1]) + data[len(data) // 3 + 1 :]


@pytest.mark.parametrize("target", ["*.parquet", "index"])
@pytest.mark.parametrize("damage", [flipped, lambda data: data[: len(data) // 2], None], ids=["flipped", "cut", "gone"])
def test_a_damaged_cache_is_mended(shop, target, damage):
    shop.days(1, 2)
    night = shop.night()
    for path in list(shop.cache.glob(f"*/{target}")):
        path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    assert shop.night() == night and len(shop.opened) == 2
    assert shop.night() == night and not shop.opened


@pytest.mark.parametrize("fault", [OSError(errno.EROFS, "Read-only"), duckdb.IOException("No space left on device")])
@pytest.mark.parametrize("written", [0, 2])
def test_a_cache_that_fills_up_or_turns_read_only_is_done_without(shop, monkeypatch, fault, written):
    shop.days(1, 2, 3)
    write, calls = cache.SourceCache.write, []

    def failing(*arguments):
        calls.append(1)
        if len(calls) > written:
            raise fault
        return write(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(cache.SourceCache, "write", failing)
        night = shop.night()
    assert len(calls) > written
    assert night == shop.night_without_cache() == shop.night()


def test_a_folder_that_cannot_be_made_or_that_others_can_open_is_not_used(shop):
    shop.days(1, 2)
    shop.cache.write_text("a file")
    night = shop.night()
    shop.cache.unlink()
    assert shop.night() == night == shop.night_without_cache()
    assert all(not path.stat().st_mode & 0o077 for path in (shop.cache, *shop.kept(), shop.kept()[0].parent))
    shop.kept()[0].parent.chmod(0o777)
    assert shop.night() == night and len(shop.opened) == 2


def test_a_second_run_at_once_takes_nothing_from_the_first(shop):
    shop.days(1, 2)
    with start(load(shop.config)) as engine:
        table = engine.open("events", NEEDS)
        shop.write("01.jsonl.gz", rows_of(1, 5))
        assert shop.night() == shop.night_without_cache()
        assert engine.rows(f"select count(id) from {table.relation}") == [(60,)]


KILLED = """
import os, signal, sys
import pipeline
from pipeline.sources import cache
cache.SMALLEST_SOURCE = 1
cache._checksum = lambda path: os.kill(os.getpid(), signal.SIGKILL)
pipeline.run(sys.argv[1], "2026-03-20")
"""


def test_what_a_killed_run_left_is_removed_and_never_read(shop):
    shop.days(1, 2)
    time.sleep(0.06)
    assert subprocess.run([sys.executable, "-c", KILLED, shop.config]).returncode == -signal.SIGKILL
    [left] = shop.kept()
    assert shop.night() == shop.night_without_cache()
    assert shop.kept() and not left.exists()


def test_only_columns_in_use_of_files_that_are_there_are_kept(shop):
    shop.days(1, 2)
    shop.night()
    assert {100, 200} <= shop.kept_ids()
    assert not any(b"example.com" in path.read_bytes() for path in shop.cache.glob("*/*"))
    (shop.folder / "events/01.jsonl.gz").unlink()
    shop.night()
    assert shop.kept_ids() == set(range(200, 230))
    (shop.folder / "events/02.jsonl.gz").unlink()
    shop.night()
    assert not list(shop.cache.iterdir())


def test_projects_share_the_size_limit_and_nothing_else(shop, monkeypatch, tmp_path_factory):
    other = Project(tmp_path_factory.mktemp("other"), monkeypatch)
    monkeypatch.setenv("ABREPORT_CACHE_DIR", str(shop.cache))
    shop.days(*range(1, 9))
    other.write("01.jsonl.gz", rows_of(1, amount=7))
    assert other.night() == other.night_without_cache()
    night = shop.night()
    assert len(list(shop.cache.iterdir())) == 2
    (shop.cache / "notes").mkdir()
    monkeypatch.setenv("ABREPORT_CACHE_SIZE", "9kB")
    assert [shop.night(), shop.night()] == [night, night]
    assert shop.kept() and sum(path.stat().st_size for path in shop.cache.glob("*/*")) <= 9_000
    assert (shop.cache / "notes").exists()


def test_the_cache_is_in_the_users_folder_and_can_be_turned_off(shop, monkeypatch):
    shop.days(1)
    monkeypatch.delenv("ABREPORT_CACHE_DIR")
    monkeypatch.setenv("XDG_CACHE_HOME", str(shop.folder / "xdg"))
    shop.night_without_cache()
    assert not (shop.folder / "xdg").exists()
    shop.night()
    assert list((shop.folder / "xdg/abreport").glob("*/*.parquet"))
    monkeypatch.setenv("ABREPORT_CACHE_SIZE", "plenty")
    with pytest.raises(ConfigError, match="ABREPORT_CACHE_SIZE is 'plenty'"):
        shop.night()


def test_a_small_source_is_not_kept(tmp_path, monkeypatch):
    shop = Project(tmp_path, monkeypatch)
    shop.days(1, 2)
    assert len(shop.night()["rows"]) == 60 and not shop.cache.exists()


def test_results_and_the_printed_sql_show_nothing_of_the_cache(shop, monkeypatch):
    from pipeline.commands.sql import script

    shop.days(1, 2)
    shop.write("03.jsonl.gz", rows_of(3, id="guest"))
    time.sleep(0.06)

    def experiments(out):
        pipeline.run(shop.config, "2026-03-20", out=shop.folder / out, formats="json")
        night = shop.folder / out / "2026-03-20"
        return json.loads((night / "results.json").read_text())["experiments"], (night / "sql/test.sql").read_text()

    first, second = experiments("first"), experiments("second")
    assert shop.kept() and "events (typed)" in first[1]
    text, _ = script("test", shop.config, "2026-03-20")
    monkeypatch.setenv("ABREPORT_CACHE_SIZE", "0")
    assert first == second == experiments("without")
    shutil.rmtree(shop.cache)
    assert "01.jsonl.gz" in text and duckdb.connect().execute(text).fetchall()


@pytest.mark.parametrize("key", ["amount", "Order Value"])
def test_a_key_that_first_comes_late_in_a_file_is_found(shop, key):
    shop.needs = Needs(numbers=frozenset([key]))
    shop.write("1.jsonl", [*rows_of(1, 300, amount=""), *rows_of(1, 1, **{"amount": "", key: 7})])
    night = shop.night()
    assert [row[-1] for row in night["rows"]] == [None] * 300 + ["7"]
    assert night == shop.night() == shop.night_without_cache()


def test_a_key_is_read_in_every_file_and_in_any_letter_case_that_it_later_has(shop):
    shop.needs = Needs(numbers=frozenset(["amount"]))
    shop.write("1.jsonl", [*rows_of(1, 300, amount=""), *rows_of(1, 1, amount=5)])
    shop.write("2.jsonl", [*rows_of(2, 300, amount=1), *rows_of(2, 1, amount="", Amount=7)])
    night = shop.night()
    assert sum(int(row[-1] or 0) for row in night["rows"]) == 312
    assert night == shop.night_without_cache()


def test_a_late_object_with_two_spellings_of_a_key_in_use_is_refused(shop):
    shop.write("1.jsonl", [*rows_of(1, 300), *rows_of(1, 1, EMAIL="a@example.com")])
    assert len(shop.night()["rows"]) == 301
    shop.write("2.jsonl", [*rows_of(2, 300), *rows_of(2, 1, Amount=7)])
    assert "2.jsonl has both" in shop.night()[0]


def test_windows_text_far_into_a_json_file_is_read(shop):
    lines = [json.dumps(row, ensure_ascii=False) for row in (*rows_of(1, 300), *rows_of(1, 1, arm="Köln"))]
    (shop.folder / "events/1.jsonl").write_bytes("\n".join(lines).encode("cp1252"))
    assert "Köln" in shop.night()["rows"][-1]


def test_a_day_of_midnights_is_judged_on_all_of_its_files(shop):
    shop.days(1, 3)
    shop.write("2a.jsonl", rows_of(2, 3, ts="2026-03-02 00:00:00"))
    shop.write("2b.jsonl", rows_of(2, 3, ts="2026-03-02 00:00:00"))
    assert "6 rows of 2026-03-02, in events/2a.jsonl, events/2b.jsonl" in shop.night()[0]
    shop.write("2c.jsonl", rows_of(2))
    assert len(shop.night()["rows"]) == 96
