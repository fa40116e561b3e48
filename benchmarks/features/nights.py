"""Whole processes. The plain night has one experiment with a primary and a guardrail, and reads local Parquet."""

import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from unittest.mock import patch

import polars as pl

from benchmarks.speed import timing
from benchmarks.speed.calendar import AS_OF
from benchmarks.speed.onboarding import first_steps
from benchmarks.speed.timing import Cost
from benchmarks.speed.workload import METRICS, Workload

Timings = Iterator[tuple[str, Cost, Cost]]
"""Each feature's name and cost, and the cost of what it is held against."""

SOURCES = ("exposures", "events")
KINDS = {
    "funnel": METRICS["checkout"],
    "distinct": 'kind = "distinct"\nvalue = "ts::date"',
    "last": 'kind = "last"\nvalue = "load_ms"\nwhere = "event = \'view\'"',
    "time_to": 'kind = "time_to"\nwhere = "event = \'purchase\'"',
    "quantile": METRICS["slow_view"],
}
FROM_FRAMES = """
import sys, pipeline, polars
frames = {name: polars.read_parquet(f"{sys.argv[1]}/{name}") for name in ("exposures", "events")}
pipeline.run(f"{sys.argv[1]}/abreport.toml", sys.argv[2], formats="json", frames=frames)
"""


def config(workload: Workload, experiments: int = 1, primary: str = METRICS["conversion"]) -> str:
    return replace(workload, experiments=experiments).config((), {"conversion": primary, "errors": METRICS["errors"]})


@cache
def plain(workload: Workload, folder: Path) -> Cost:
    return timing.night(folder, config(workload), repeat=2)


def kinds(workload: Workload, folder: Path) -> Timings:
    yield "the plain night", plain(workload, folder), plain(workload, folder)
    for kind, keys in KINDS.items():
        yield (
            f"a `{kind}` primary",
            timing.night(folder, config(workload, primary=keys), repeat=2),
            plain(workload, folder),
        )


def questions(workload: Workload, folder: Path) -> Timings:
    trigger = 'trigger = { source = "events", where = "event = \'cart\'" }\n'
    yield "a trigger", timing.night(folder, config(workload) + trigger, repeat=2), plain(workload, folder)
    beside_others = timing.night(folder, config(workload, workload.experiments), repeat=2, options=("--only", "test_0"))
    yield f"interactions with {workload.experiments - 1} other experiments", beside_others, plain(workload, folder)


def object_stores(workload: Workload, folder: Path) -> Timings:
    local = plain(workload, folder)
    with _bucket({f"{name}/{path.name}": path for name in SOURCES for path in (folder / name).iterdir()}):
        in_bucket = config(workload).replace('path = "', 'path = "s3://lake/')
        timing.forget(folder)
        yield "Parquet in S3, first night", timing.night(folder, in_bucket), local
        yield "Parquet in S3, later night", timing.night(folder, in_bucket), local
        (drafted := folder / "drafted.toml").unlink(missing_ok=True)
        for command, options in {
            "check": ("--config", folder / "abreport.toml", "--as-of", AS_OF),
            "init": (*(f"s3://lake/{name}/" for name in SOURCES), "--config", drafted),
        }.items():
            yield f"`{command}` there", timing.measure("-m", "pipeline", command, *options, folder=folder), local


def databases(workload: Workload, folder: Path) -> Timings:
    if not (file := folder / "shop.sqlite").exists():
        _write_sqlite(folder, file)
    # With an option in its URL, a SQLite file is read through SQLAlchemy, as any warehouse is.
    for title, database in (("SQLAlchemy, on SQLite", f"sqlite:///{file}?timeout=5"), ("SQLite itself", file)):
        text = config(workload)
        for name in SOURCES:
            text = text.replace(f'path = "{name}/*.parquet"', f"database = '{database}'\ntable = '{name}'")
        yield title, timing.night(folder, text), plain(workload, folder)
        by_day = text.replace('time = "ts"', 'time = "ts"\nupdated = "ts"')
        yield f"{title}, with `updated`, once staged", timing.night(folder, by_day, 2), plain(workload, folder)
    (folder / "abreport.toml").write_text(config(workload))
    from_frames = timing.measure("-c", FROM_FRAMES, folder, AS_OF, folder=folder)
    yield "`pipeline.run` on polars frames, with reading them", from_frames, plain(workload, folder)


def onboarding(workload: Workload, folder: Path) -> Timings:
    """These are held against a first `run` of the speed benchmark's whole config."""
    for title, ((_, first_run), *others) in first_steps(workload, folder):
        for name, cost in others:
            yield f"{name} on {title}, against a first `run`", cost, first_run


@contextmanager
def _bucket(objects: dict[str, Path]) -> Iterator[None]:
    """The bucket `lake` in moto, a mock of S3 on this machine, which is the only place that clients then look."""
    import boto3
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    settings = {"ACCESS_KEY_ID": "dummy", "SECRET_ACCESS_KEY": "dummy", "EC2_METADATA_DISABLED": "true"}
    settings |= {"CONFIG_FILE": os.devnull, "SHARED_CREDENTIALS_FILE": os.devnull, "DEFAULT_REGION": "us-east-1"}
    settings["ENDPOINT_URL"] = "http://{}:{}".format(*server.get_host_and_port())
    environment = {key: value for key, value in os.environ.items() if not key.startswith("AWS_")}
    environment |= {f"AWS_{key}": value for key, value in settings.items()} | {"no_proxy": "127.0.0.1"}
    try:
        with patch.dict(os.environ, environment, clear=True):
            client = boto3.Session().client("s3", endpoint_url=settings["ENDPOINT_URL"])
            client.create_bucket(Bucket="lake")
            for key, path in objects.items():
                client.put_object(Bucket="lake", Key=key, Body=path.read_bytes())
            yield
    finally:
        server.stop()


def _write_sqlite(folder: Path, file: Path) -> None:
    with closing(sqlite3.connect(file)) as database, database:
        for name in SOURCES:
            for day in sorted((folder / name).iterdir()):
                rows = pl.read_parquet(day).with_columns(pl.col("ts").dt.to_string("%Y-%m-%d %H:%M:%S%.6f"))
                database.execute(f"create table if not exists {name} ({', '.join(rows.columns)})")
                database.executemany(f"insert into {name} values ({', '.join('?' * rows.width)})", rows.iter_rows())
