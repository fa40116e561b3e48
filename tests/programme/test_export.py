"""abreport export"""

import re
import subprocess
import sys
from pathlib import Path

import duckdb
import pandas as pd
import pytest

from pipeline.commands.export import export
from pipeline.commands.export.tables import TABLES
from pipeline.model.errors import ConfigError, DataError
from tests.nights.shop import march
from tests.sources.test_databases import PASSWORD, postgres, server  # noqa: F401

KILLED = """
import os, signal, sys
from pipeline.commands.export import export, targets

class Dying(dict):
    "The process dies when the first table is written and the second is not."
    def __iter__(self):
        yield "experiments"
        os.kill(os.getpid(), signal.SIGKILL)

    def __getitem__(self, table):
        return super().__getitem__(table) if table == "experiments" else os.kill(os.getpid(), signal.SIGKILL)

if sys.argv[1].endswith("folder"):
    os.fsync = lambda file: os.kill(os.getpid(), signal.SIGKILL)
else:
    targets.TABLES = Dying(targets.TABLES)
export(sys.argv[1])
"""


@pytest.fixture(params=["duckdb", "parquet", "postgres"])
def target(request, company):
    """The target, and a function that reads one of its tables."""
    if request.param == "postgres":
        import sqlalchemy

        address = request.getfixturevalue("postgres").replace("postgresql:", "postgresql+psycopg:")
        url = sqlalchemy.make_url(address).set(password=PASSWORD)
        return address, lambda table: pd.read_sql(
            f"select * from {table}", sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
        )
    path = company.folder / ("it's.duckdb" if request.param == "duckdb" else "a folder")

    def read(table):
        with duckdb.connect(":memory:" if path.is_dir() else path) as connection:
            return (
                connection.read_parquet(str(path / f"{table}.parquet")) if path.is_dir() else connection.table(table)
            ).df()

    return path, read


def test_the_tables_hold_every_night_once_and_outlast_a_killed_export(company, target):
    place, read = target
    company.flag("one")
    company.flag("two", rate=0.1)
    company.team(
        "a", '[experiments.two]\n[experiments.one]\nowner = "Zoë\'s"\ndecision = { on = 2026-03-11, variant = "new" }'
    )
    nights = [company.run(day) for day in (10, 11)]
    for _ in range(2):
        export(place, config=company.config)
    experiments, results = read("experiments"), read("results")
    assert [list(each) for each in (experiments, results)] == [list(columns) for columns in TABLES.values()]
    assert len(experiments) == 4 and results.lift.tolist() == [
        each.results[0].lift for night in nights for each in night.experiments
    ]
    [row] = experiments.query("experiment == 'one' and is_latest").itertuples()
    assert (row.owner, row.verdict, row.decision, pd.Timestamp(row.ends_on).date()) == (
        "Zoë's",
        "ship",
        "new",
        march(14),
    )
    assert row.worth == nights[1]["one"].results[0].per_month > 0

    company.run(12)
    assert subprocess.run([sys.executable, "-c", KILLED, place], cwd=company.folder, check=False).returncode == -9
    assert read("experiments").equals(experiments) and read("results").equals(results)
    export(place, config=company.config)
    assert len(read("experiments")) == 6


def test_an_export_overwrites_nothing_that_it_did_not_write(company):
    company.flag("one")
    company.team("a", "[experiments.one]")
    company.run(3)
    with duckdb.connect(path := company.folder / "mine.duckdb") as connection:
        connection.execute("create table Results as select 1 as mine")
    with pytest.raises(DataError, match="did not write"):
        export(path, config=company.config)
    with pytest.raises(ConfigError, match=r"\.duckdb file"):
        export(company.folder / "seen.csv", config=company.config)
    with duckdb.connect(path) as connection:
        assert connection.execute("show tables").fetchall() == [("Results",)]


def test_the_manual_names_every_column_of_experiments():
    manual = (Path(__file__).parents[2] / "docs/formats.md").read_text("utf-8")
    assert set(TABLES["experiments"]) <= set(re.findall(r"`(\w+)`", manual))
