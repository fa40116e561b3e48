"""What it costs to open each type of source, beside DuckDB's own typed read of the same rows.

    python benchmarks/sources.py [ROWS] [NAME…]

Both sides end with the rows in a table and scan it once. CPU seconds, the best of three.
Set ABREPORT_BENCH_POSTGRES to the address of a scratch database to include PostgreSQL; a table is made there.
"""

import os
import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from pipeline.config import Config
from pipeline.engines.duck import Duck, connect
from pipeline.model.table import Needs
from pipeline.sources.project_sources import Sources

EVENTS = """
    create view events as select
        'user_' || hash(i) % 1000000 as user_id,
        timestamp '2026-03-01' + to_seconds(i * 42 * 86400 // {rows}) as ts,
        ['view', 'view', 'view', 'click', 'purchase'][1 + cast(hash(i, 1) % 5 as integer)] as event,
        case when event = 'purchase' then hash(i, 2) % 20000 / 100 end as amount
    from range({rows}) as numbers (i)
"""
NEEDS = Needs(conditions=frozenset({"event = 'purchase'"}), numbers=frozenset({"amount"}))
COLUMNS = "columns = {user_id: '%s', ts: '%s', event: 'varchar', amount: 'double'}"
PLAIN = COLUMNS % ("varchar", "timestamp")
CSV = "read_csv('{}', header = true, auto_detect = false, %s)"
EUROPEAN = "strftime(ts, '%d.%m.%Y %H:%M:%S') as ts, replace(cast(amount as varchar), '.', ',') as amount"

# Name: its file, how that is written, and DuckDB's own read of it.
FILES = {
    "CSV": ("a.csv", "copy events to '{}'", CSV % PLAIN),
    "CSV, whole-number ids": (
        "b.csv",
        "copy (select * replace (user_id[6:] as user_id) from events) to '{}'",
        CSV % (COLUMNS % ("bigint", "timestamp")),
    ),
    "CSV, UUIDs and offsets": (
        "c.csv",
        "copy (select * replace (md5(user_id)::uuid as user_id, ts::timestamptz as ts) from events) to '{}'",
        CSV % (COLUMNS % ("varchar", "timestamptz")),
    ),
    "CSV, European": (
        "d.csv",
        f"copy (select * replace ({EUROPEAN}) from events) to '{{}}' (delimiter ';')",
        CSV % f"{PLAIN}, delim = ';', decimal_separator = ',', timestampformat = '%d.%m.%Y %H:%M:%S'",
    ),
    "CSV, US dates": (
        "e.csv",
        "copy events to '{}' (timestampformat '%m/%d/%Y %H:%M:%S')",
        CSV % f"{PLAIN}, timestampformat = '%m/%d/%Y %H:%M:%S'",
    ),
    "CSV, gzip": ("f.csv.gz", "copy events to '{}'", CSV % PLAIN),
    "JSON Lines": ("g.jsonl", "copy events to '{}'", f"read_json('{{}}', {PLAIN})"),
    "Parquet": ("h.parquet", "copy events to '{}'", None),
}
SHEET_ROWS = 100_000


def best(config: Config, work: Callable[[Duck], object]) -> float:
    seconds = []
    for _ in range(3):
        with connect(config) as duck:
            start = time.process_time()
            work(duck)
            seconds.append(time.process_time() - start)
    return min(seconds)


def scan(duck: Duck, relation: str) -> None:
    duck.connection.execute(f"select count(columns(*)) from {relation}").fetchall()


def report(name: str, rows: int, source: dict[str, str], own: str | None = None) -> None:
    config = Config.model_validate({"sources": {"events": {"unit": "user_id", "time": "ts", **source}}})
    ours = best(
        config, lambda duck: scan(duck, Sources(config, duck.connection, duck.scratch).open("events", NEEDS).relation)
    )
    line = f"{name:24}{rows:>12,}{ours:>9.2f}"
    if own:
        floor = best(config, lambda duck: (duck.connection.execute(f"create table t as from {own}"), scan(duck, "t")))
        line += f"{floor:>9.2f}{ours / floor:>7.2f}"
    print(line, flush=True)


def write_duckdb(data: duckdb.DuckDBPyConnection, path: Path) -> dict[str, str]:
    data.execute(f"attach '{path}' as saved; create table saved.events as from events; detach saved")
    return {"database": str(path), "table": "events"}


def write_adbc(data: duckdb.DuckDBPyConnection, driver: str, address: str) -> dict[str, str]:
    with import_module(f"adbc_driver_{driver}.dbapi").connect(address) as connection, connection.cursor() as cursor:
        cursor.adbc_ingest("abreport_bench", data.sql("from events").to_arrow_reader(), mode="replace")
        connection.commit()
    return {"database": address, "table": "abreport_bench"}


def write_workbook(data: duckdb.DuckDBPyConnection, path: Path) -> dict[str, str]:
    data.sql(f"from events limit {SHEET_ROWS}").df().to_excel(path, index=False)
    return {"path": str(path)}


def main(rows: int, names: list[str]) -> None:
    print(f"{'source':24}{'rows':>12}{'abreport':>9}{'DuckDB':>9}{'ratio':>7}")
    with TemporaryDirectory() as scratch, duckdb.connect() as data:
        folder = Path(scratch)
        data.execute("set timezone = 'UTC'; set enable_progress_bar = false;" + EVENTS.format(rows=rows))
        for name, (file, write, own) in FILES.items():
            if not names or name in names:
                path = str(folder / file)
                data.execute(write.replace("{}", path))
                report(name, rows, {"path": path}, own and own.replace("{}", path))
                Path(path).unlink()
        others = {
            "DuckDB": lambda: write_duckdb(data, folder / "saved.duckdb"),
            "SQLite": lambda: write_adbc(data, "sqlite", str(folder / "saved.sqlite")),
            "xlsx": lambda: write_workbook(data, folder / "saved.xlsx"),
        }
        if address := os.environ.get("ABREPORT_BENCH_POSTGRES"):
            others["PostgreSQL"] = lambda: write_adbc(data, "postgresql", address)
        for name, source in others.items():
            if not names or name in names:
                report(name, min(rows, SHEET_ROWS) if name == "xlsx" else rows, source())


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2_000_000, sys.argv[2:])
