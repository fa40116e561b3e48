"""DuckDB, SQLite and PostgreSQL are only read, and `sql` can build on other sources."""

import glob
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from datetime import date
from pathlib import Path
from urllib.parse import quote

import duckdb
import pytest
from adbc_driver_postgresql import dbapi

from pipeline.aggregation import Aggregator
from pipeline.config import load
from pipeline.config.experiment import Experiment
from pipeline.engines import start
from pipeline.model.errors import DataError
from pipeline.model.table import Needs
from tests.sources.reader import SHOP
from tests.sources.updated import assert_only_changed_days_are_fetched

PASSWORD = "s3cr@t/p%41ss:word"


@pytest.fixture
def warehouse(tmp_path):
    with duckdb.connect(tmp_path / "warehouse.duckdb") as connection:
        connection.execute("""
            create table events as from (values (1, 2.5), (2, 4)) t(id, amount);
            create schema marts;
            create view marts.big as from warehouse.main.events where amount > 3;
        """)
    return "warehouse.duckdb"


@pytest.mark.parametrize(
    "keys",
    [
        {"table": "Marts.Big"},
        {"table": "big"},
        {"sql": "select events.* from events where id = 2; -- the big one"},
        {"sql": "with events as (from events where id > 1) select * from events join marts.big using (id, amount)"},
        {"sql": "from warehouse.events where id in (select id from warehouse.marts.big)"},
    ],
)
def test_a_duckdb_table_or_query_is_read(read, warehouse, keys):
    source = read(database=warehouse, unit="id", **keys)
    assert source.numbers("amount") == [4]
    assert source.open().unit.whole


@pytest.mark.parametrize(
    ("keys", "says"),
    [
        ({"table": "evnts"}, "Did you mean 'events'"),
        ({"sql": "delete from events"}, "one select"),
        ({"sql": "select 1; select 2"}, "one select"),
        ({"table": "events", "database": "other.duckdb"}, "no database file other.duckdb"),
        ({"table": "events", "database": "${ABREPORT_UNSET}"}, "ABREPORT_UNSET, which is not set"),
    ],
)
def test_a_database_source_that_cannot_work_says_why(read, warehouse, keys, says):
    with pytest.raises(DataError, match=says):
        read(**{"database": warehouse} | keys).open()


def test_a_locked_database_says_so(read, warehouse, tmp_path):
    hold = f"import duckdb; held = duckdb.connect({warehouse!r}); print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", hold], cwd=tmp_path, stdin=-1, stdout=-1) as writer:
        writer.stdout.readline()
        with pytest.raises(DataError, match="locked by a program"):
            read(database=warehouse, table="events").open()
        writer.communicate(b"\n")


def test_sql_builds_on_other_sources(read, warehouse):
    others = {"rates": {"path": "rates.csv"}, "events": {"database": warehouse, "table": "events"}}
    sql = "with r as (from Rates) select id, amount * rate as paid from events join r using (id) order by id"
    source = read({"rates.csv": "ID;rate;note\n1;0,5;x\n2;2;\n"}, sql=sql, others=others)
    assert source.numbers("paid") == [1.25, 8]
    table = source.open()
    with duckdb.connect() as fresh:
        for statement in table.setup:
            fresh.execute(statement)
        assert fresh.execute(f"select sum(paid) from {table.relation}").fetchall() == [(9.25,)]


def test_sql_over_a_file_with_no_rows_has_none(read):
    sql = "select sum(amount) as paid from events where event = 'buy' group by id"
    source = read({"events.csv": "id,event,amount\n"}, sql=sql, others={"events": {"path": "events.csv"}})
    assert source.numbers("paid") == []


def test_sources_that_name_each_other_are_refused(read):
    with pytest.raises(DataError, match="rows → other → rows"):
        read(sql="from other", others={"other": {"sql": "from rows"}}).open()


def test_sqlite_columns_are_typed_on_all_their_values(read, tmp_path):
    with closing(sqlite3.connect(tmp_path / "app #1.db")) as connection, connection:
        connection.execute("create table events (id, ts, amount, other)")
        connection.execute("create table nothing_yet (id, event)")
        connection.executemany("insert into events values (?, '2026-03-02 10:00:00', ?, null)", [(7, 20)] * 70_000)
        connection.execute("insert into events values ('007', null, 0.1 + 0.2, x'ff')")
    source = read(database="app #1.db", table="Events", unit="id", time="ts")
    assert source.numbers("amount")[-2:] == [20, 0.1 + 0.2]
    assert source.units()[-2:] == ["7", "007"]
    assert source.times()[1][-2:] == ["2026-03-02 10:00:00", None]
    assert read(database="app #1.db", table="nothing_yet", unit="id").where("event = 'buy'") == []
    with pytest.raises(DataError, match="no such column: amuont"):
        read(database="app #1.db", sql="select amuont from events").open()


def test_of_a_sqlite_table_only_the_columns_in_use_are_fetched(tmp_path, project):
    with closing(sqlite3.connect(tmp_path / "app.db")) as connection:
        connection.executescript(
            """create view orders as select 'a' as email, '2026-03-02 10:00' as ts, 5 as total, 'paid' as status,
            abs(-9223372036854775807 - 1) as unused"""
        )
    with start(load(project(SHOP.format(database="app.db", orders="orders")))) as engine:
        table = engine.open("orders", Needs(numbers=frozenset(["total"])))
        assert engine.rows(f"select {table.numbers['total']} from {table.relation}") == [(5,)]
        with pytest.raises(DataError, match="integer overflow"):
            engine.open("orders", Needs(numbers=frozenset(["unused"])))


def test_sqlites_julian_days_are_times(read, tmp_path):
    with closing(sqlite3.connect(tmp_path / "app.db")) as connection, connection:
        connection.execute("create table events as select julianday('2026-03-02 10:00:01.25') as ts")
    for database in ("app.db", "sqlite:///app.db"):
        assert read(database=database, table="events", time="ts").times() == ("local", ["2026-03-02 10:00:01.25"])


def test_a_missing_driver_says_what_to_install(read, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "adbc_driver_sqlite.dbapi", None)
    with closing(sqlite3.connect(tmp_path / "app.db")) as connection:
        connection.execute("create table events (id)")
    with pytest.raises(DataError, match=r'sqlite extra.*pip install "adbc-driver-sqlite'):
        read(database="app.db", table="events").open()


@pytest.fixture(scope="module")
def server(program):
    """A PostgreSQL server of our own on loopback. Gives its address, with the password left to the environment."""
    programs = Path(program("initdb", os.pathsep.join(glob.glob("/usr/lib/postgresql/*/bin")))).resolve().parent  # noqa: PTH207
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:

        def run(name, *arguments):
            subprocess.run([programs / name, "-D", "data", *arguments], cwd=folder, user=user, check=True, stdout=-3)

        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)
        run("initdb", "--no-sync", "-U", "analyst", "-E", "UTF8", "-A", "scram-sha-256", "--pwfile=password")
        run("pg_ctl", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder} -c fsync=off", "start")
        try:
            with dbapi.connect(f"host=127.0.0.1 port={port} user=analyst password={PASSWORD} dbname=postgres") as db:
                with db.cursor() as cursor:
                    for statement in POSTGRES.split(";"):
                        cursor.execute(statement)
                db.commit()
            yield f"postgresql://analyst:${{DB_PASSWORD}}@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


POSTGRES = """
    create type arm as enum ('old', 'new');
    create sequence visits;
    create table "Events" (
        id uuid, ts timestamptz, arm arm, amount numeric(10, 3), props jsonb, place point, tags text[], span interval
    );
    insert into "Events" values
        ('a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '2026-03-02 12:00+02', 'new', 1.234, '{"n": 2}',
         '1,2', '{a}', '1 day'),
        (null, null, null, 'NaN', null, null, null, null);
    create extension citext;
    create domain price as money;
    create table people (email citext, variant char(8), joined timestamp);
    create table orders (email citext, ts timestamp, total price, status citext, note text);
    insert into people values ('Ann@x.org', 'old', '2026-03-01 09:00'), ('bob@x.org', 'new', '2026-03-01 09:00');
    insert into orders values
        ('ann@X.org', '2026-03-01 10:00', 1234.56, 'Paid', ''), ('BOB@x.org', '2026-03-01 10:00', 2, 'PAID', ''),
        ('bob@x.org', '2025-11-30 10:00', 3, 'paid', ''), ('bob@x.org', null, 4, 'open', ''),
        ('bob@x.org', '2025-11-01', 5, 'open', '');
    create view guarded as select *, 1 / length(note) as unused from orders
"""


@pytest.fixture
def postgres(server, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", PASSWORD)
    return server


def test_postgres_types_keep_their_meaning(read, postgres):
    source = read(database=postgres, table="events", unit="id", time="ts")
    assert source.units() == ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", None]
    assert source.times() == ("instant", ["2026-03-02 10:00:00+00", None])
    assert source.labels("arm") == ["new", None]
    assert source.numbers("amount * props.n") == [2.468, None]
    assert "s3cr" not in repr(source.open())


def test_postgres_money_padding_and_letter_case_keep_their_meaning(read, postgres, project):
    orders = read(database=postgres, table="orders")
    through_sql = read(sql="from o where status = 'paid'", others={"o": {"database": postgres, "table": "orders"}})
    assert orders.numbers("total") == [1234.56, 2, 3, 4, 5]
    assert orders.where("status = 'paid'") == orders.where("status like 'pa%'") == [True] * 3 + [False] * 2
    assert through_sql.numbers("total") == [1234.56, 2, 3]
    assert read(database=postgres, table="people").where("variant = 'old'") == [True, False]
    config = load(project(SHOP.format(database=postgres, orders="orders")))
    with Aggregator(config) as aggregator:
        aggregates = aggregator.aggregate(["test"], date(2026, 3, 5))["test"]
    assert list(aggregates.metrics["spend"].overall.moments.mean[..., 0].ravel()) == [1234.56, 2]


def test_of_a_postgres_table_only_the_columns_and_days_in_use_are_fetched(postgres, project):
    with start(load(project(SHOP.format(database=postgres, orders="guarded")))) as engine:
        table = engine.open("orders", Needs(numbers=frozenset(["total"])))
        assert engine.rows(f"select {table.numbers['total']} from {table.relation}") == [(1234.56,), (2,), (3,), (4,)]
        with pytest.raises(DataError, match="division by zero"):
            engine.open("orders", Needs(numbers=frozenset(["unused"])))


def test_postgres_is_streamed_once(read, postgres):
    source = read(database=postgres, sql="select random() as a, 1 as b;")
    first = source.numbers("a")
    assert source.numbers("a * b") == first == source.select(source.sources.describe("rows"), "a")


def test_postgres_is_never_written(read, postgres):
    with pytest.raises(DataError, match="read-only transaction"):
        read(database=postgres, sql="select nextval('visits') as n").open()


@pytest.mark.parametrize("password", ["${WRONG}", "hunter2", "hunter2%zz", "hunter2%00"])
def test_no_error_shows_a_password(read, postgres, monkeypatch, password):
    monkeypatch.setenv("WRONG", "hunter2@/x")
    with pytest.raises(DataError, match="table events: ") as refusal:
        read(database=postgres.replace("${DB_PASSWORD}", password), table="events").open()
    assert "hunter2" not in str(refusal.value)


def test_sql_keeps_variants_and_segments_as_they_are_written(read):
    test = Experiment(source="rows", variant="arm", control="no", primary="spend", segments=("version",))
    files = {"users.csv": "arm,version\nyes,1.10\nno,1.1\n"}
    source = read(files, sql="from users", others={"users": {"path": "users.csv"}}, experiments={"test": test})
    assert (source.labels("arm"), source.labels("version")) == (["yes", "no"], ["1.10", "1.1"])


def test_sql_that_misspells_a_source_is_told_the_nearest(read):
    with pytest.raises(DataError, match=r"no source 'evnts'.*'events'"):
        read(sql="from evnts", others={"events": {"path": "events.csv"}}).open()


@pytest.mark.parametrize("kind", ["duckdb", "sqlite", "sqlalchemy"])
def test_with_updated_only_the_changed_days_of_a_file_are_fetched(shop, monkeypatch, kind):
    path = shop.folder / "shop.db"

    def execute(statement):
        with closing((duckdb if kind == "duckdb" else sqlite3).connect(path)) as connection:
            connection.execute(statement)
            connection.commit()

    address = f"sqlite:///{path}?timeout=5" if kind == "sqlalchemy" else "shop.db"
    assert_only_changed_days_are_fetched(shop, monkeypatch, address, execute)


def test_with_updated_only_the_changed_days_of_a_postgres_table_are_fetched(shop, monkeypatch, postgres):
    def execute(statement):
        address = postgres.replace("${DB_PASSWORD}", quote(PASSWORD, safe=""))
        with dbapi.connect(address, autocommit=True) as connection, connection.cursor() as cursor:
            cursor.execute(statement)

    assert_only_changed_days_are_fetched(shop, monkeypatch, postgres, execute)


def test_ids_ignore_letter_case_only_in_the_experiments_that_join_them_to_citext(postgres, project):
    files = {
        "seen.csv": "email,ts,variant\nANN@x.org,2026-03-01 09:00,old\nann@x.org,2026-03-01 09:00,old\nBob@x.org,"
        "2026-03-01 09:00,new\n",
        "visits.csv": "email,ts\nANN@x.org,2026-03-02 09:00\n",
    }
    config = SHOP.format(database=postgres, orders="orders").replace('source = "people"', 'source = "seen"')
    config += 'own = { source = "seen", variant = "variant", control = "old", primary = "visits" }\n'
    config = config.replace(
        "[metrics]",
        'seen = { path = "seen.csv", unit = "email", time = "ts" }\n'
        'visits = { path = "visits.csv", unit = "email", time = "ts" }\n'
        '[metrics]\nvisits = { source = "visits", kind = "count" }',
    )
    with Aggregator(load(project(config, files))) as aggregator:
        found = aggregator.aggregate(["test", "own"], date(2026, 3, 5))
    assert list(found["test"].metrics["spend"].overall.moments.mean[..., 0].ravel()) == [1234.56, 2]
    assert list(found["own"].metrics["visits"].overall.moments.mean[..., 0].ravel()) == [0.5, 0]
