"""Amounts in several currencies, and counts from 1970 on a local clock, on both engines."""

from datetime import date

import duckdb
import pytest

from pipeline.aggregation import Aggregator
from pipeline.config import load
from tests.spark.engines import on_spark

pytestmark = pytest.mark.spark


def test_local_counts_from_1970_and_currencies(address, project):
    path = project("""
        sources.rows = { path = "rows.parquet", unit = "id", time = "seconds", timezone = "America/Los_Angeles" }
        metrics.spend = { source = "rows", kind = "sum", value = "amount", where = "id % 3 = 0" }
        metrics.mixed = { source = "rows", kind = "sum", value = "amount" }
        metrics.nested = { source = "rows", kind = "sum", value = "props.price" }
        [experiments.test]
        source = "rows"
        variant = "arm"
        control = "0"
        start = 2026-03-02
        primary = "spend"
        secondary = ["mixed", "nested"]
    """)
    duckdb.sql("""
        select i as id, 1772323200 + i * 3600 as seconds, i % 2 as arm, i / 4 as amount,
            ['EUR', 'JPY', 'EUR'][i % 3 + 1] as currency, '{"price": 2, "currency": "' || currency || '"}' as props
        from range(90) as numbers (i)
    """).write_parquet(str(path.parent / "rows.parquet"))
    found = []
    for config in (load(path), on_spark(load(path), address)):
        with Aggregator(config) as aggregator:
            aggregates = aggregator.aggregate(["test"], date(2026, 3, 20))["test"]
        assert not isinstance(aggregates, Exception), aggregates
        found.append((aggregates.entered.tolist(), set(aggregates.broken)))
        assert all("several currencies" in str(fault) for fault in aggregates.broken.values())
    # Eight hours later in UTC, the rows from the 17th on fall on or after 2 March.
    assert found == [([[12, 12, 12, 1]] * 2, {"mixed", "nested"})] * 2
