"""`run`, `check`, `sql` and `audit` on Spark."""

import json
import os
from datetime import date

import duckdb
import pytest

from pipeline.aggregation import Aggregator
from pipeline.audit import audit
from pipeline.commands.check import check
from pipeline.config import load
from tests.spark.engines import on_spark

pytestmark = pytest.mark.spark

AS_OF = date(2026, 3, 8)
USERS = "select i as id, ['a', 'b'][i % 2 + 1] as variant, (i * i % 41)::integer as amount from range(2000) as t (i)"
CONFIG = """
[sources]
users = { path = "users.parquet", unit = "id" }
[metrics]
spend = { source = "users", kind = "sum", value = "amount", where = "amount > 3" }
typical = { source = "users", kind = "quantile", value = "amount", q = 0.5 }
[experiments]
test = { source = "users", variant = "variant", control = "a", primary = "spend", end = 2026-03-07 }
"""


@pytest.fixture
def users(project, tmp_path):
    duckdb.sql(USERS).write_parquet(str(tmp_path / "users.parquet"))
    return lambda more="": project(CONFIG + more)


def test_a_run_starts_its_own_spark_which_prints_nothing_and_leaves_nothing(program, users, abreport, tmp_path):
    program("java")
    broken = '[experiments.broken]\nsource = "gone"\nvariant = "v"\ncontrol = "a"\nprimary = "none"\n'
    broken += '[sources.gone]\ntable = "gone"\n[metrics.none]\nsource = "gone"\nkind = "count"\n'
    users(broken + '[engine]\nspark = "local[1]"\nsetup = ["create table made (n int) using parquet"]')
    options = {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_SUBMIT_OPTS": "-XX:TieredStopAtLevel=1"}
    done = abreport("run", "--as-of", AS_OF, "--format", "json", env=os.environ | options)
    test, broken = json.loads((tmp_path / "reports" / str(AS_OF) / "results.json").read_text())["experiments"]
    assert test["units"] == {"a": 1000, "b": 1000}
    assert broken["reason"].startswith("table gone: The table or view `gone` cannot be found.")
    assert [line for line in done.stderr.splitlines() if "error: " not in line] == []
    assert "WARN" not in done.stdout
    assert sorted(path.name for path in tmp_path.iterdir()) == ["abreport.toml", "reports", "users.parquet"]


def test_check_finds_the_same(address, users):
    config = load(users())
    assert check(on_spark(config, address), AS_OF) == check(config, AS_OF)


def test_the_printed_sql_is_sparks_and_runs_as_it_is(address, users):
    with Aggregator(on_spark(load(users()), address)) as aggregator:
        found = aggregator.aggregate(["test"], AS_OF)["test"]
        session = aggregator.engine.session
        for view in session.sql("show views").collect():
            session.sql(f"drop view `{view.viewName}`")
        statements = (aggregator.engine.preamble + found.setup + found.sql).split(";\n\n")[:-1]
        rows = [session.sql(statement) for statement in statements][-1].collect()
        session.sql("drop schema abreport_steps cascade")
    assert {(row.variant, row.units) for row in rows} == {(variant, 1000) for variant in found.variants}


def test_an_audit_splits_the_control_on_spark(address, users):
    path = users()
    config = CONFIG.replace('primary = "spend"', 'primary = "spend", guardrails = ["typical"]')
    path.write_text(config)
    expected = audit(config=path, as_of=AS_OF, runs=200)
    path.write_text(f'{config}[engine]\nspark = "{address}"')
    found = audit(config=path, as_of=AS_OF, runs=200)
    assert [each.runs for each in found.metrics] == [200, 200]
    assert not found.errors
    assert [(each.metric, each.units) for each in found.metrics] == [(e.metric, e.units) for e in expected.metrics]
