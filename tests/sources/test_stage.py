"""The kept stage saves time and does nothing else. Each test holds a night with it equal to one without."""

import json
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time

import duckdb
import pytest

import pipeline
from pipeline.commands.check import check
from pipeline.config import load
from pipeline.engines import start
from pipeline.model.errors import ConfigError
from pipeline.sources.locations.stores import FileStore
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
    if suffix == "parquet":
        # A column of Parquet has one type, which is text as soon as one value is.
        texts = {key for row in rows for key, value in row.items() if isinstance(value, str)}
        rows = [{key: str(value) if key in texts else value for key, value in row.items()} for row in rows]
    return rows


@pytest.mark.parametrize("seed", range(14))
def test_nights_equal_those_without_a_cache_as_files_come_change_and_go(shop, seed):
    chance = random.Random(seed)
    suffix = ("jsonl.gz", "csv", "jsonl", "csv.gz", "jsonl.xz", "csv", "parquet")[seed % 7]
    usual = {
        "time": chance.choice(["2026-03-{day:02}T10:{minute:02}:00", "03/{day:02}/2026 10:{minute:02}:00"]),
        "amount": chance.choice([7, 7, "1,250"]),
        "fraction": chance.choice(["2,5", "2.5"]),
    }
    if "json" in suffix:
        shop.edit('primary = "spend"', 'primary = "spend"\nsegments = ["props.plan"]')
    for night in range(6):
        for _ in range(1 if night else 4):
            there = sorted(path for path in (shop.folder / "events").rglob("*") if path.is_file())
            if len(there) > 3 and chance.random() < 0.4:
                chance.choice(there).unlink()
            else:
                name = f"part={chance.randint(1, 2)}/{chance.randint(1, 4)}.{suffix}"
                (shop.folder / "events" / name).parent.mkdir(exist_ok=True)
                shop.write(name, random_file(chance, suffix, usual), chance.choice(";;;\t"))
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
        assert shop.night()["rows"][0]["ts"] == f"{meant} 10:00:00"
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


def test_a_column_with_no_value_is_read_alike(shop):
    shop.edit("event = 'buy'", "email > 3")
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
            assert engine.rows(f"select max(amount) from {engine.staged('events', NEEDS).relation}") == [(amount,)]


def test_a_file_that_is_swapped_while_it_is_read_and_swapped_back_is_not_kept(shop, monkeypatch):
    link = shop.folder / "events/1.csv"
    for amount in (1, 2):
        shop.write("1.csv", rows_of(1, amount=amount))
        link.rename(shop.folder / f"version {amount}")

    def point_to(amount):
        link.unlink(missing_ok=True)
        link.symlink_to(shop.folder / f"version {amount}")

    point_to(1)
    fingerprint = FileStore.fingerprint
    with monkeypatch.context() as patch:
        patch.setattr(FileStore, "fingerprint", lambda *arguments: (fingerprint(*arguments), point_to(2))[0])
        assert shop.night()["rows"][0]["amount"] == "2"
    point_to(1)
    assert shop.night()["rows"][0]["amount"] == "1"


def flipped(data):
    """A bit in every block but the file's headers, so that the damage shows only once it is read."""
    changed = bytearray(data)
    changed[3 * 4096 + 100 :: 2**18] = bytes(byte ^ 1 for byte in changed[3 * 4096 + 100 :: 2**18])
    return bytes(changed)


@pytest.mark.parametrize("target", ["ids", "[0-9a-f]*"])
@pytest.mark.parametrize("damage", [flipped, lambda data: data[: len(data) // 2], None], ids=["flipped", "cut", "gone"])
def test_a_damaged_stage_changes_nothing_and_is_made_anew(shop, target, damage):
    shop.days(1, 2)
    night = shop.night()
    for path in list(shop.cache.glob(f"*/{target}.duckdb")):
        path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    assert shop.night() == night and len(shop.opened) == 2
    assert shop.night() == shop.night() == night and not shop.opened


def test_damage_that_shows_in_the_middle_of_a_night_changes_no_result(shop, caplog):
    shop.write("1.csv", [row for day in range(1, 21) for row in rows_of(day, 9000, amount=day + 0.25)])
    time.sleep(0.06)
    expected = pipeline.run(shop.config, "2026-03-20", formats="json")["test"].results
    with duckdb.connect(path := shop.kept()[0], read_only=True) as stage:
        [(block,)] = stage.execute("select max(block_id) from pragma_storage_info('rows')").fetchall()
    with path.open("r+b") as file:
        for number in range(block + 1):
            file.seek(3 * 4096 + number * 2**18 + 100)
            file.write(b"damage" * (number in (0, 1)))
    assert pipeline.run(shop.config, "2026-03-20", formats="json")["test"].results == expected
    assert "The cache cannot be used" in caplog.text and not shop.kept()


def test_ids_that_were_put_back_to_an_earlier_night_are_not_joined_to_later_rows(shop):
    shop.days(1)
    shop.night()
    [ids] = shop.cache.glob("*/ids.duckdb")
    earlier = ids.read_bytes()
    shop.days(2)
    night = shop.night()
    ids.write_bytes(earlier)
    assert shop.night() == night


def test_a_stage_that_another_program_has_open_changes_nothing(shop):
    shop.days(1, 2)
    night = shop.night()
    hold = "import duckdb, sys; held = duckdb.connect(sys.argv[1]); print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", hold, shop.kept()[0]], stdin=-1, stdout=-1) as holder:
        holder.stdout.readline()
        assert shop.night() == night
        holder.communicate(b"\n")


@pytest.mark.parametrize("is_first_night", [True, False])
def test_a_disk_that_fills_up_changes_nothing(shop, is_first_night):
    shop.days(1, 2)
    if not is_first_night:
        shop.night()
    shop.days(3)
    expected, limits = shop.night_without_cache(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        night = shop.night()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert night == expected == shop.night()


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
        table = engine.staged("events", NEEDS)
        shop.write("01.jsonl.gz", rows_of(1, 5))
        assert shop.night() == shop.night_without_cache()
        assert engine.rows(f"select count(id) from {table.relation}") == [(60,)]


KILLED = """
import os, signal, sys
import pipeline
from pipeline.sources.stage import manifest, sources
sources.SMALLEST_SOURCE = 1
manifest.Manifest.dump = lambda self: os.kill(os.getpid(), signal.SIGKILL)
pipeline.run(sys.argv[1], "2026-03-20")
"""


def test_what_a_killed_run_left_is_removed_and_never_read(shop):
    shop.days(1, 2)
    time.sleep(0.06)
    assert subprocess.run([sys.executable, "-c", KILLED, shop.config]).returncode == -signal.SIGKILL
    [left] = shop.kept()
    assert shop.night() == shop.night_without_cache()
    assert shop.kept() and not left.exists()


@pytest.mark.parametrize(
    "through", ["", "select * exclude (email) from raw", "select id, ts, arm, event, amount from raw"]
)
def test_only_columns_in_use_of_files_that_are_there_are_kept(shop, through):
    if through:
        shop.edit('path = "events"', f'sql = "{through}"')
        shop.edit("[metrics.spend]", '[sources.raw]\npath = "events"\n[metrics.spend]')
    for day, id in ((1, "first-visitor"), (2, "second-visitor")):
        shop.write(f"{day}.jsonl.gz", rows_of(day, id=id))
    assert shop.night() == shop.night_without_cache() == shop.night() and not shop.opened
    assert shop.holds("first-visitor") and not shop.holds("example.com")
    (shop.folder / "events/1.jsonl.gz").unlink()
    assert len(shop.night()["rows"]) == 30
    assert shop.holds("second-visitor") and not shop.holds("first-visitor")
    (shop.folder / "events/2.jsonl.gz").unlink()
    shop.night()
    assert not list(shop.cache.iterdir())


@pytest.mark.parametrize(
    "query",
    [
        "select distinct * from raw",
        "from raw union from raw",
        "select * from raw where columns('e.ail') is not null",
        "select * from raw qualify row_number() over (partition by raw) = 1",
    ],
)
def test_a_query_that_reads_columns_without_naming_them_gets_them_all(shop, query):
    shop.edit('path = "events"', f'sql = "{query}"')
    shop.edit("[metrics.spend]", '[sources.raw]\npath = "events"\n[metrics.spend]')
    shop.write("1.csv", [*rows_of(1, 1, email="a@example.com"), *rows_of(1, 1, email="b@example.com")])
    assert len(shop.night()["rows"]) == 2


def test_a_column_that_leaves_the_config_leaves_the_stage(shop):
    shop.edit('primary = "spend"', 'primary = "spend"\nsegments = ["email"]')
    shop.days(1)
    shop.night()
    assert shop.holds("example.com")
    shop.edit('segments = ["email"]', "")
    shop.night()
    assert not shop.holds("example.com")


def test_events_from_before_the_days_in_use_are_not_kept_and_check_still_counts_them(shop):
    (shop.folder / "seen.csv").write_text("id,ts,arm\n100,2026-03-01 09:00,old\n101,2026-03-01 09:00,new\n")
    shop.edit('source = "events"\nvariant', 'source = "seen"\nvariant')
    shop.edit("[metrics.spend]", '[sources.seen]\npath = "seen.csv"\nunit = "id"\ntime = "ts"\n[metrics.spend]')
    shop.write("0.csv", rows_of(1, id="long-ago", ts="2024-03-01 10:00:00"))
    shop.days(1, suffix="csv")
    assert len(shop.night()["rows"]) == 30 and not shop.holds("long-ago")
    assert "60 rows" in check(shop.config, "2026-03-20")["Source events"][0].text


def test_a_table_is_sorted_again_once_a_fifth_of_it_is_out_of_order(shop):
    def is_sorted():
        with duckdb.connect(shop.kept()[0], read_only=True) as stage:
            keys = stage.execute("select id from rows").fetchall()
        return keys == sorted(keys)

    seen = []
    for days in (range(1, 9), [9], [10], [11]):
        for day in days:
            shop.write(f"{day:02}.csv", [row | {"id": at} for at, row in enumerate(rows_of(day))])
        shop.night()
        seen.append(is_sorted())
    assert seen == [True, False, False, True]


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_many_tiny_files_with_odd_names_are_each_read_once(shop, suffix):
    for number in range(120):
        shop.write(f'it\'s "{number}" [ö].{suffix}', rows_of(1, 1, id=number))
    assert sorted(int(row["id"]) for row in shop.night()["rows"]) == list(range(120))


def test_the_released_caches_files_are_removed(shop):
    (old := shop.cache / f"source-{'0' * 32}").mkdir(parents=True)
    (old / "rows.parquet").write_text("rows")
    shop.days(1)
    shop.night()
    assert not old.exists()


def test_projects_share_the_size_limit_and_nothing_else(shop, monkeypatch, tmp_path_factory):
    other = Project(tmp_path_factory.mktemp("other"), monkeypatch)
    monkeypatch.setenv("ABREPORT_CACHE_DIR", str(shop.cache))
    shop.days(*range(1, 9))
    other.write("01.jsonl.gz", rows_of(1, amount=7))
    assert other.night() == other.night_without_cache()
    night = shop.night()
    assert len(list(shop.cache.iterdir())) == 2
    (shop.cache / "notes").mkdir()
    monkeypatch.setenv(
        "ABREPORT_CACHE_SIZE", str(size := sum(path.stat().st_size for path in shop.cache.glob("*/*")) * 3 // 4)
    )
    assert [shop.night(), shop.night()] == [night, night]
    assert shop.kept() and sum(path.stat().st_size for path in shop.cache.glob("*/*")) <= size
    assert (shop.cache / "notes").exists()


def test_the_cache_is_in_the_users_folder_and_can_be_turned_off(shop, monkeypatch):
    shop.days(1)
    monkeypatch.delenv("ABREPORT_CACHE_DIR")
    monkeypatch.setenv("XDG_CACHE_HOME", str(shop.folder / "xdg"))
    shop.night_without_cache()
    assert not (shop.folder / "xdg").exists()
    shop.night()
    assert list((shop.folder / "xdg/abreport").glob("*/*.duckdb"))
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
    assert shop.kept() and "events (staged)" in first[1]
    text, _ = script("test", shop.config, "2026-03-20")
    monkeypatch.setenv("ABREPORT_CACHE_SIZE", "0")
    assert first == second == experiments("without")
    shutil.rmtree(shop.cache)
    assert "01.jsonl.gz" in text and duckdb.connect().execute(text).fetchall()


@pytest.mark.parametrize("key", ["amount", "Order Value"])
def test_a_key_that_first_comes_late_in_a_file_is_found(shop, key):
    shop.edit('value = "amount"', f'value = "{key}"')
    shop.write("1.jsonl", [*rows_of(1, 300, amount=""), *rows_of(1, 1, **{"amount": "", key: 7})])
    night = shop.night()
    assert [row[key] for row in night["rows"] if row[key]] == ["7"]
    assert night == shop.night() == shop.night_without_cache()


def test_a_key_is_read_in_every_file_and_in_any_letter_case_that_it_later_has(shop):
    shop.write("1.jsonl", [*rows_of(1, 300, amount=""), *rows_of(1, 1, amount=5)])
    shop.write("2.jsonl", [*rows_of(2, 300, amount=1), *rows_of(2, 1, amount="", Amount=7)])
    night = shop.night()
    assert sum(int(row["amount"] or 0) for row in night["rows"]) == 312
    assert night == shop.night_without_cache()


def test_a_late_object_with_two_spellings_of_a_key_in_use_is_refused(shop):
    shop.write("1.jsonl", [*rows_of(1, 300), *rows_of(1, 1, EMAIL="a@example.com")])
    assert len(shop.night()["rows"]) == 301
    shop.write("2.jsonl", [*rows_of(2, 300), *rows_of(2, 1, Amount=7)])
    assert "2.jsonl has both" in shop.night()[0]


def test_windows_text_far_into_a_json_file_is_read(shop):
    lines = [json.dumps(row, ensure_ascii=False) for row in (*rows_of(1, 300), *rows_of(1, 1, arm="Köln"))]
    (shop.folder / "events/1.jsonl").write_bytes("\n".join(lines).encode("cp1252"))
    assert "Köln" in {row["arm"] for row in shop.night()["rows"]}


def test_a_day_of_midnights_is_judged_on_all_of_its_files(shop):
    shop.days(1, 3)
    shop.write("2a.jsonl", rows_of(2, 3, ts="2026-03-02 00:00:00"))
    shop.write("2b.jsonl", rows_of(2, 3, ts="2026-03-02 00:00:00"))
    assert "6 rows of 2026-03-02, in events/2a.jsonl, events/2b.jsonl" in shop.night()[0]
    shop.write("2c.jsonl", rows_of(2))
    assert len(shop.night()["rows"]) == 96
