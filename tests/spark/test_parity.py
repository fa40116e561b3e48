"""Spark gives DuckDB's results.json, to 1e-9."""

import numpy as np
import pandas as pd
import pytest

from tests.aggregation.shop import make_shop
from tests.questions.test_parts import CASES, shop
from tests.questions.visitors import night, people, visits
from tests.spark.engines import assert_same_results

pytestmark = pytest.mark.spark


def test_every_metric_kind_and_feature_gives_the_same_results(address, tmp_path):
    ramp, other = assert_same_results(make_shop(1).write(tmp_path), address, "2026-04-03")
    assert len({row["metric"] for row in ramp["results"] if row["lift"]}) >= 10
    assert all(ramp["excluded"].values())
    assert other["results"]


def test_triggers_later_segments_weeks_and_interactions_give_the_same_results(address, tmp_path):
    random = np.random.default_rng(1)
    entered = people(random, 1500, 13)
    rows = visits(random, entered, 0.2, -30, 25)
    rows = rows.assign(event=random.choice(["view", "pricing"], len(rows)), plan=random.choice(["a", "b"], len(rows)))
    exposures = entered.assign(other=random.permutation(entered.variant))
    keys = """end = 2026-03-14
        trigger = { source = "events", where = "event = 'pricing'" }
        segments = ["events.plan"]
        [experiments.other]
        source = "exposures"
        variant = "other"
        control = "old"
        primary = "main"
        end = 2026-03-14
    """
    night(tmp_path, exposures, rows, 'kind = "count", window = "7d", cap = 3', keys, "2026-03-21")
    triggered, _ = assert_same_results(tmp_path / "abreport.toml", address, "2026-03-21")
    assert triggered["triggered_share"] < 1 and triggered["results"][0]["by_week"]
    assert "interaction" in {check["check"] for check in triggered["health"]}


@pytest.mark.parametrize("case", CASES)
def test_parts_are_the_same(address, tmp_path, case):
    night(tmp_path, *shop(n=400), f'{CASES[case][0]}, window = "3d"', "end = 2026-03-14", "2026-03-14")
    [result] = assert_same_results(tmp_path / "abreport.toml", address, "2026-03-14")
    parts = result["results"][0]["parts"]
    assert len(parts) > 1 and all(part["lift_low"] < part["lift_high"] for part in parts)


def test_counts_and_one_row_a_unit_give_the_same_results(address, project, tmp_path):
    random, size = np.random.default_rng(2), 600
    pd.DataFrame(
        {
            "user": np.arange(size, dtype="int32") % 590,
            "arm": random.choice(["it's", "b\\c", "${x}"], size),
            "city": random.choice(np.array(["Köln", "\u00a0Köln ", "", None], object), size),
            "items": random.integers(0, 40_000, size, dtype="int32"),
            "price": np.where(random.random(size) < 0.1, np.nan, 1e9 + random.integers(0, 4, size)),
        }
    ).to_parquet(tmp_path / "users.parquet")
    pd.DataFrame(
        {
            "day": pd.date_range("2026-03-20", periods=12, tz="UTC", unit="us").repeat(2),
            "ad": ["a", "b"] * 12,
            "views": random.integers(2e9, 3e9, 24),
            "clicks": random.integers(0, 1e6, 24).astype(float),
        }
    ).to_parquet(tmp_path / "ads.parquet")
    config = """
        timezone = "America/New_York"
        [sources]
        users = { path = "users.parquet", unit = "user", key = "user" }
        ads = { path = "ads.parquet", units = "views", time = "day" }
        [metrics]
        price = { source = "users", kind = "sum", value = "price", where = "price > 0" }
        area = { source = "users", kind = "sum", value = "items * items / 3", cap = "90%" }
        clicked = { source = "ads", kind = "proportion", value = "clicks" }
        [sources.anonymous]
        sql = "select * exclude (user) from users"
        [metrics.middle]
        source = "anonymous"
        kind = "quantile"
        value = "items // 100"
        q = 0.5
        [experiments]
        rows = { source = "users", variant = "arm", control = "it's", primary = "price", secondary = ["area"] }
        nameless = { source = "anonymous", variant = "arm", control = "it's", primary = "middle", segments = ["city"] }
        counts = { source = "ads", variant = "ad", control = "a", primary = "clicked" }
    """
    rows, nameless, counts = assert_same_results(project(config), address, "2026-03-30")
    assert set(rows["units"]) == {"it's", "b\\c", "${x}"}
    assert {row["segment_value"] for row in nameless["results"]} == {None, "Köln", "(none)"}
    assert counts["units"]["a"] > 2**32
