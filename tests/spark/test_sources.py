"""What Spark reads, and what it says of the rest."""

import duckdb
import pytest
from deltalake import write_deltalake

from pipeline import engines
from pipeline.aggregation.plan import Plan
from pipeline.config import load
from pipeline.model.errors import DataError
from pipeline.model.table import Needs
from tests.spark.engines import assert_close, on_spark, results

pytestmark = pytest.mark.spark

EXPOSURES = """
select i % 90 as visitor, strftime(timestamp '2026-03-01' + to_hours(i * 5), '%Y-%m-%dT%H:%M:%S+02:00') as seen,
    ['007', '7'][i % 2 + 1] as variant, ['a b', 'c/d', null][i % 3 + 1] as "app version"
from range(120) as numbers (i)
"""
EVENTS = """
select (i % 97)::double as visitor, epoch_ms(timestamp '2026-03-01' + to_hours(i)) as millis,
    date '2026-03-01' + (i // 24)::integer as day, (i % 13 / 4)::varchar as amount
from range(700) as numbers (i)
"""
CONFIG = """
[sources]
exposures = { path = "lake [1]/exposures", unit = "visitor", time = "seen" }
events = { path = "lake*/events/**/*.parquet", unit = "visitor", time = "millis" }
daily = { unit = "visitor", time = "day", sql = '''
    with latest as (
        select * from events qualify row_number() over (partition by visitor, day order by millis desc) = 1
    )
    select visitor, day, sum(amount::double) / count(*) * (day - date '2026-02-28') as score from latest group by 1, 2
''' }
[metrics]
spend = { source = "events", kind = "sum", value = "amount", where = "day >= '2026-03-03'" }
score = { source = "daily", kind = "sum", value = "score" }
[experiments.test]
source = "exposures"
variant = "variant"
control = "007"
primary = "spend"
secondary = ["score"]
segments = ["app version"]
"""


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lake") / "variant=9"
    (lake := folder / "lake [1]").mkdir(parents=True)
    duckdb.sql(EXPOSURES).write_parquet(str(lake / "exposures"), partition_by=["variant", "app version"])
    duckdb.sql(EVENTS).write_parquet(str(lake / "events"), partition_by=["day"])
    (folder / "abreport.toml").write_text(CONFIG)
    return load(folder / "abreport.toml")


def with_sources(config, **changes):
    sources = {
        name: config.sources["events"].model_copy(update={"path": None} | keys) for name, keys in changes.items()
    }
    return config.model_copy(update={"sources": config.sources | sources})


def test_partitions_untyped_columns_and_queries_give_the_same_results(address, config, tmp_path, monkeypatch):
    # As with a long history and thousands of kinds of exposure, which no other test has.
    monkeypatch.setattr(Plan, "needs_int128", True)
    expected = results(config, "2026-03-28", tmp_path / "duckdb")
    assert list(expected["experiments"][0]["units"]) == ["007", "7"]
    assert_close(results(on_spark(config, address), "2026-03-28", tmp_path / "spark"), expected)


def test_urls_and_tables_of_the_catalog_hold_the_same_rows(address, config, tmp_path):
    (tmp_path / "deep" / "er").mkdir(parents=True)
    duckdb.sql(EVENTS).write_parquet(str(tmp_path / "deep" / "er" / "events.parquet"))
    duckdb.sql(EVENTS).write_parquet(str(tmp_path / "parted"), partition_by=["day"])
    ways = {
        "folder": {"path": f"file://{tmp_path}/deep"},
        "parted": {"path": f"file://{tmp_path}/parted/day=*/*.parquet"},
        "any_depth": {"path": f"file://{tmp_path}/parted/**/*.parquet"},
        "listed": {"table": "Spark_Catalog.default.abreport_events"},
        "queried": {"sql": 'select abreport_events.* from "default".abreport_events'},
    }
    setup = (
        "drop table if exists abreport_events",
        f"create table abreport_events using parquet location '{tmp_path}/deep/er'",
    )
    late = "day > date '2026-03-10'"
    with engines.start(on_spark(with_sources(config, **ways), address, setup)) as spark:
        for name in ways:
            table = spark.open(name, Needs(conditions=frozenset([late])))
            select = f"select count(distinct {table.unit.sql}), count(*) filter (where {table.conditions[late]})"
            assert spark.rows(f"{select} from {table.relation}") == [(97, 460)], name


def test_what_spark_cannot_read_is_named_with_a_way_out(address, config, tmp_path):
    (tmp_path / "a.csv").write_text("visitor,millis\n1,2\n")
    duckdb.sql("select 1 as visitor, 'soon' as millis").write_parquet(str(tmp_path / "a.parquet"))
    duckdb.sql("select 1 as visitor").write_parquet(str(tmp_path / "b.parquet"))
    write_deltalake(tmp_path / "delta", duckdb.sql(EVENTS).to_arrow_table())
    faults = {
        "delta is a Delta table. On Spark, name it as a `table`": {"path": str(tmp_path / "delta")},
        "takes files of a Delta or Iceberg table": {"path": f"file://{tmp_path}/delta"},
        "a.csv is not Parquet.*only DuckDB reads.*engine.setup": {"path": str(tmp_path / "a.csv")},
        "a.jsonl is not Parquet": {"path": f"file://{tmp_path}/a.jsonl"},
        "has a `database`, which only DuckDB reads": {"database": "a.duckdb", "table": "a"},
        "reads from .*a.csv.*only DuckDB": {"sql": "select * from read_csv('a.csv')"},
        "^table nowhere: The table or view `nowhere` cannot be found": {"table": "nowhere"},
        "nowhere.parquet: .*(no such file|does not exist)": {"path": f"file://{tmp_path}/nowhere.parquet"},
        "column 'millis' has 'soon', which is not a date or time": {"path": str(tmp_path / "a.parquet")},
        "b.parquet has no column 'millis'": {"path": str(tmp_path / "*.parquet")},
        "`sql` of source .*no sure translation": {"sql": "select * replace (1 as visitor) from exposures"},
    }
    sources = {f"source_{number}": keys for number, keys in enumerate(faults.values())}
    with engines.start(on_spark(with_sources(config, **sources), address)) as spark:
        for name, message in zip(sources, faults, strict=True):
            with pytest.raises(DataError, match=message):
                spark.open(name, Needs())


def test_a_fault_in_engine_setup_says_so(address, config):
    with (
        pytest.raises(DataError, match=r"^engine\.setup failed on Spark, at statement 1 .*: Syntax error"),
        engines.start(on_spark(config, address, ("install httpfs",))),
    ):
        pass
