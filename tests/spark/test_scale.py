"""From Spark's own record of what it ran: more experiments cost no more scans, and units stay on the executors."""

import re
from collections import Counter
from datetime import date

import duckdb
import pytest

from pipeline.aggregation import Aggregator
from pipeline.config import load
from tests.spark.engines import on_spark

pytestmark = pytest.mark.spark

UNITS = 3000
FILES = {
    "exposures": "i as exposed_id, i % 6 as test, ['a', 'b'][i // 6 % 2 + 1] as variant",
    "events": "i as event_id, timestamp '2026-03-05' as event_time, i % 50 as amount",
    "strangers": "-1 - i as stranger_id",
}
CONFIG = """
[sources]
exposures = { path = "exposures.parquet", unit = "exposed_id" }
events = { path = "events.parquet", unit = "event_id", time = "event_time" }
strangers = { path = "strangers.parquet", unit = "stranger_id" }
[metrics]
spend = { source = "events", kind = "sum", value = "amount" }
never = { source = "strangers", kind = "count" }
"""
EXPERIMENT = """
[experiments.test_{0}]
source = "exposures"
where = "test = {0}"
variant = "variant"
control = "a"
start = 2026-03-0{1}
primary = "spend"
secondary = ["never"]
"""


def work(config, monkeypatch):
    """The nodes of every plan that Spark ran, and the most rows that one query gave to Python."""
    with Aggregator(config) as aggregator:
        session = aggregator.engine.session
        kind, sizes = type(session.range(1)), []
        collect, record = kind.collect, session._jsparkSession.sharedState().statusStore()
        monkeypatch.setattr(kind, "collect", lambda frame: sizes.append(len(rows := collect(frame))) or rows)
        events = session.sparkContext._jsc.sc().listenerBus()
        events.waitUntilEmpty()
        first = record.executionsList().last().executionId() + 1
        found = aggregator.aggregate(config.experiments, date(2026, 3, 5))
        assert [each.sources["strangers"].matched for each in found.values()] == [False] * len(found)
        events.waitUntilEmpty()
        runs = range(first, record.executionsList().last().executionId() + 1)
        graphs = [record.planGraph(run).allNodes() for run in runs]
        return [nodes.apply(at).desc() for nodes in graphs for at in range(nodes.size())], max(sizes)


def scans(nodes):
    files = (node for node in nodes if node.startswith("FileScan parquet"))
    return Counter((re.findall(r"^FileScan parquet \[(\w*)", node))[0] for node in files)


def test_six_experiments_take_the_scans_of_two_and_no_unit_is_collected(address, project, tmp_path, monkeypatch):
    if address.startswith("sc://"):
        pytest.skip("Spark Connect does not show what the server ran")
    for name, columns in FILES.items():
        duckdb.sql(f"select {columns} from range({UNITS}) as t (i)").write_parquet(str(tmp_path / f"{name}.parquet"))
    configs = [CONFIG + "".join(EXPERIMENT.format(n, n % 4 + 1) for n in range(count)) for count in (2, 6)]
    (few, _), (many, rows) = (work(on_spark(load(project(config)), address), monkeypatch) for config in configs)
    assert {"exposed_id", "event_id", "stranger_id"} <= set(scans(many))
    assert scans(many) == scans(few)
    assert rows <= 6 * 2
    # A window with no partition would take its rows to one executor. Only the kinds of exposure are numbered so.
    whole = [node for node in many if re.match(r"Window \[row_number\(\) windowspecdefinition\(\S+ (ASC|DESC)", node)]
    assert [node for node in whole if "windowspecdefinition(experiment" not in node] == []
