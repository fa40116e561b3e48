import os
import subprocess
import sys
import tempfile
from datetime import date

import duckdb
import pytest

from pipeline.aggregation import Aggregator
from pipeline.config import load
from pipeline.engines.duck import scratch

CONFIG = """
[sources]
exposures = { path = "exposures.parquet", unit = "id", time = "ts" }
events = { path = "events.parquet", unit = "id", time = "ts" }
[metrics]
spend = { source = "events", kind = "sum", value = "amount" }
median = { source = "events", kind = "quantile", q = 0.5, value = "amount" }
[experiments.test]
source = "exposures"
variant = "variant"
control = 0
primary = "spend"
secondary = ["median"]
[engine]
memory = "100MB"
"""


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    return tmp_path / "tmp"


def test_work_larger_than_memory_spills_and_leaves_nothing(project, tmp_path, temporary):
    rows = "select 'visitor-number-' || i % 1000000 as id, timestamp '2026-03-02' as ts, i % 2 as variant, i as amount"
    for name, count in (("exposures", 1_000_000), ("events", 2_000_000)):
        duckdb.execute(f"copy ({rows} from range({count}) as numbers (i)) to '{tmp_path / name}.parquet'")
    with Aggregator(load(project(CONFIG))) as aggregator:
        found = aggregator.aggregate(["test"], date(2026, 3, 31))["test"]
        assert list(temporary.glob("*/spill"))
    assert found.metrics["spend"].overall.moments.mean[..., 0].ravel().tolist() == [1_999_998, 2_000_000]
    assert found.metrics["median"].overall.bounds.estimate.ravel().tolist() == [999_999, 1_000_000]
    assert not list(temporary.iterdir())


def test_the_next_run_removes_a_killed_runs_spill_and_not_a_living_ones(temporary):
    killed = "import os; from pipeline.engines.duck import scratch; s = scratch(); s.__enter__(); os._exit(9)"
    subprocess.run([sys.executable, "-c", killed], env=os.environ | {"TMPDIR": str(temporary)})
    (abandoned,) = temporary.iterdir()
    with scratch() as living:
        for folder in (abandoned, living):
            os.utime(folder, (0, 0))
        with scratch():
            assert (abandoned.exists(), living.exists()) == (False, True)
