"""A database with a SQLAlchemy dialect, shown on a MariaDB server of our own."""

import getpass
import socket
import subprocess
import tempfile
import time

import pymysql
import pytest

from pipeline.config import load
from pipeline.engines import start
from pipeline.model.errors import DataError
from pipeline.model.table import Needs
from tests.sources.reader import SHOP
from tests.sources.updated import assert_only_changed_days_are_fetched

PASSWORD = "s3cr@t/p%41ss:word"
STATEMENTS = f"""
    create database shop;
    use shop;
    create user analyst@'127.0.0.1' identified by '{PASSWORD}';
    create table orders (
        email varchar(40), ts datetime(6), total decimal(12, 3), status enum('paid', 'open'), gift bit, props json,
        token binary(16), note text
    );
    insert into orders values
        ('007', '2026-03-01 10:00:00.5', 1.234, 'paid', 1, '{{"n": 2}}', unhex(repeat('a0', 16)), '50%'),
        ('7', '2025-11-30 10:00', 20, 'open', 0, null, null, null),
        ('old', '2025-11-01 10:00', 5, 'paid', 0, null, null, null),
        ('never', null, null, null, null, null, null, null);
    create sequence visits;
    grant all on shop.* to analyst@'127.0.0.1'
"""


@pytest.fixture(scope="module")
def mariadb(program):
    """Gives its address, with the password left to the environment, and its administrator's cursor."""
    server, install = program("mariadbd", "/usr/sbin"), program("mariadb-install-db")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        options = ["--no-defaults", f"--datadir={folder}/data", f"--user={getpass.getuser()}", "--skip-name-resolve"]
        options.append("--innodb-log-file-size=4M")
        subprocess.run([install, *options, "--auth-root-authentication-method=normal"], check=True, capture_output=True)
        options += ["--bind-address=127.0.0.1", f"--port={port}", f"--socket={folder}/socket"]
        with subprocess.Popen([server, *options], stderr=subprocess.DEVNULL) as process:
            try:
                with _connected(f"{folder}/socket") as connection, connection.cursor() as cursor:
                    for statement in STATEMENTS.split(";"):
                        cursor.execute(statement)
                    yield f"mysql://analyst:${{DB_PASSWORD}}@127.0.0.1:{port}/shop", cursor
            finally:
                process.kill()


def _connected(path):
    for _ in range(600):
        try:
            return pymysql.connect(unix_socket=path, user="root", autocommit=True)
        except pymysql.OperationalError:
            time.sleep(0.1)
    pytest.fail("MariaDB did not start")


@pytest.fixture
def database(mariadb, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", PASSWORD)
    return mariadb[0]


def test_types_keep_their_meaning(read, database):
    source = read(database=database, table="Orders", unit="email", time="ts")
    assert source.units() == ["007", "7", "old", "never"]
    assert source.times()[1][:2] == ["2026-03-01 10:00:00.5", "2025-11-30 10:00:00"]
    assert source.numbers("total * props.n") == [2.468, None, None, None]
    assert source.where("gift and status = 'paid'") == [True, False, False, False]
    assert source.labels("token")[0] == "a0a0a0a0-a0a0-a0a0-a0a0-a0a0a0a0a0a0"
    assert "s3cr" not in repr(source.open())


@pytest.mark.parametrize("keys", [{"table": "moments"}, {"sql": "select * from moments where id < 9 -- all"}])
def test_a_timestamp_is_an_instant_whatever_the_zone_of_the_session(read, mariadb, database, monkeypatch, keys):
    _, cursor = mariadb
    cursor.execute("set time_zone = '+00:00'")
    cursor.execute("create or replace table moments (id int, ts timestamp(3) null, wall datetime, `5%` int)")
    cursor.execute("insert into moments values (1, '2026-03-01 23:30:00.25', '2026-03-01 23:30', 5), (2, 0, null, 6)")
    monkeypatch.setenv("ZONE", "+09:00")
    keys = keys | {"database": database, "connect_args": {"init_command": "set time_zone = '${ZONE}'"}}
    assert read(**keys, time="ts").times() == ("instant", ["2026-03-01 23:30:00.25+00", None])
    assert read(**keys, time="wall").times() == ("local", ["2026-03-01 23:30:00", None])
    assert read(**keys).numbers("5%") == [5, 6]


def test_connect_args_reach_the_driver_and_no_message(read, database, monkeypatch):
    address = database.replace(":${DB_PASSWORD}", "")
    source = read(database=address, connect_args={"password": "${DB_PASSWORD}", "connect_timeout": 5}, table="orders")
    assert len(source.numbers("total")) == 4
    with pytest.raises(DataError, match="cannot be reached") as refusal:
        read(database=database, connect_args={"init_command": "${DB_PASSWORD}"}, table="orders").open()
    assert "s3cr" not in str(refusal.value)


def test_a_dialect_with_a_limit_is_asked_for_no_more_rows_at_once(read, database, monkeypatch):
    from pipeline.sources.locations.sqlalchemy_databases import _ROWS_A_FETCH

    monkeypatch.setitem(_ROWS_A_FETCH, "mysql", _ROWS_A_FETCH["redshift"])
    sizes, fetchmany = [], pymysql.cursors.SSCursor.fetchmany
    monkeypatch.setattr(pymysql.cursors.SSCursor, "fetchmany", lambda it, n: sizes.append(n) or fetchmany(it, n))
    assert read(database=database, sql="select seq from seq_1_to_2500").numbers("seq") == list(range(1, 2501))
    assert max(sizes) == 1000


def test_a_query_is_in_the_databases_own_dialect(read, database):
    sql = "select `total`, date_format(ts, '%Y:%m') as month from orders where note like '50%';"
    assert read(database=database, sql=sql).labels("month") == ["2026:03"]
    assert read(database=database, sql="select total from orders where false").numbers("total") == []


def test_only_the_columns_and_days_in_use_are_fetched(mariadb, database, project):
    _, cursor = mariadb
    cursor.execute("set global log_output = 'table', global general_log = 1")
    with start(load(project(SHOP.format(database=database, orders="shop.orders")))) as engine:
        table = engine.open("orders", Needs(numbers=frozenset(["total"])))
        assert engine.rows(f"select {table.unit.sql} from {table.relation}") == [("007",), ("7",), ("never",)]
    cursor.execute("select argument from mysql.general_log where argument like '%own_query.`total`%' limit 1")
    [(query,)] = cursor.fetchall()
    assert "status" in query
    assert "note" not in query


@pytest.mark.parametrize(
    ("keys", "says"),
    [
        ({"table": "ordrs"}, "Did you mean 'orders'"),
        ({"table": "orders", "unit": "emial"}, "Did you mean 'email'"),
        ({"sql": "select nextval(visits) as n"}, "READ ONLY"),
        ({"sql": "drop table orders"}, "refused the query"),
        ({"table": "orders", "database": "snowflake://me:s3cr@127.0.0.1/db"}, "pip install snowflake-sqlalchemy"),
    ],
)
def test_a_source_that_cannot_work_says_why(read, database, keys, says):
    with pytest.raises(DataError, match=says) as refusal:
        read(**{"database": database} | keys).open()
    assert "s3cr" not in str(refusal.value)


@pytest.mark.parametrize("password", ["${WRONG}", "hunter2", "hunter2@x"])
def test_a_refused_login_shows_no_password(read, database, monkeypatch, password):
    monkeypatch.setenv("WRONG", "hunter2@/x")
    address = database.replace("${DB_PASSWORD}", password.replace("@", "%40"))
    with pytest.raises(DataError, match=r"cannot be reached.*Access denied") as refusal:
        read(database=address, table="orders").open()
    assert "hunter2" not in str(refusal.value) + refusal.value.public


def test_a_dropped_connection_is_an_error_and_not_fewer_rows(read, mariadb, database, monkeypatch):
    from pipeline.sources.locations import sqlalchemy_databases

    _, cursor = mariadb
    copy_batches = sqlalchemy_databases.copy_batches

    def after_a_kill(*arguments):
        cursor.execute("kill user analyst")
        return copy_batches(*arguments)

    monkeypatch.setattr(sqlalchemy_databases, "copy_batches", after_a_kill)
    with pytest.raises(DataError, match="connection to its database was lost"):
        read(database=database, sql="select seq, repeat('x', 1000) as filler from seq_1_to_1000000").open()


def test_with_updated_only_the_changed_days_are_fetched(shop, monkeypatch, mariadb, database):
    assert_only_changed_days_are_fetched(shop, monkeypatch, database, mariadb[1].execute)
