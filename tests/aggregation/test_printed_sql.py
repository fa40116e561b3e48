"""`abreport sql` prints what an analyst can read, run, and hold against results.json."""

import re
from datetime import date
from functools import partial

import duckdb
import numpy as np
import pandas as pd
import pytest

import pipeline
from pipeline.aggregation.metrics import MetricRows
from pipeline.commands import demo
from pipeline.commands.sql import script
from pipeline.model.kinds import KINDS
from pipeline.sql_rendering import Names, fragment
from tests.aggregation.shop import make_shop

WITHOUT_JOINS = """
[sources]
users = { path = "users.csv" }
counts = { path = "counts.csv", units = "views" }
[metrics]
order = { source = "users", kind = "proportion", where = "paid" }
"Umsatz €" = { source = "users", kind = "sum", value = "amount", where = "paid", cap = "90%" }
variant = { source = "users", kind = "count", where = "amount > 9" }
weight = { kind = "ratio", numerator = "Umsatz €", denominator = "order" }
median = { source = "users", kind = "quantile", q = 0.5, value = "amount", where = "paid" }
clicked = { source = "counts", kind = "proportion", value = "clicks" }
[experiments.rows]
source = "users"
variant = "arm"
control = "a"
primary = "order"
secondary = ["Umsatz €", "variant", "weight", "median"]
[experiments.counts]
source = "counts"
variant = "arm"
control = "a"
primary = "clicked"
"""


def assert_means_are_those_of_the_results(config, experiment):
    with duckdb.connect() as connection:
        printed = {
            (metric, variant): rest
            for metric, variant, *rest in connection.execute(
                script(experiment.name, config, "2026-04-03")[0]
            ).fetchall()
        }
    stored = {}
    for row in (row for row in experiment.results if row.segment is None):
        stored[row.metric, experiment.control] = pytest.approx([row.control_units, row.control_mean])
        stored[row.metric, row.variant] = pytest.approx([row.units, row.mean])
    assert printed == stored


def test_the_last_select_gives_the_means_of_events_in_results_json(tmp_path):
    config = make_shop(1).write(tmp_path)
    for experiment in pipeline.run(config, "2026-04-03", formats="json").experiments:
        assert_means_are_those_of_the_results(config, experiment)


def test_so_it_does_for_rows_of_units_and_for_counts_whatever_the_metrics_are_called(project):
    random = np.random.default_rng(0)
    users = pd.DataFrame({"arm": ["a", "b"] * 150, "paid": random.random(300) < 0.5, "amount": random.gamma(2, 5, 300)})
    files = {"users.csv": users.to_csv(index=False), "counts.csv": "arm,views,clicks\na,900,40\nb,800,50\nb,10,1\n"}
    config = project(WITHOUT_JOINS, files)
    for experiment in pipeline.run(config, "2026-04-03", formats="json").experiments:
        assert_means_are_those_of_the_results(config, experiment)


def test_the_demos_sql_names_its_metrics_and_has_a_row_for_each_unit(tmp_path, monkeypatch):
    monkeypatch.setattr(demo, "simulate", partial(demo.simulate, visitors=5000))
    demo.write(tmp_path, date(2026, 3, 28))
    checkout = pipeline.run(tmp_path / "abreport.toml", "2026-03-28", only="checkout", formats="json")["checkout"]
    printed = script("checkout", tmp_path / "abreport.toml", "2026-03-28")[0]
    assert printed.endswith(checkout.sql) and str(tmp_path) not in checkout.sql
    sql = printed.replace(str(tmp_path), "")
    assert re.findall(r"\b[a-z_]+_\d+\b|\bc\d+\b|(?<![.\d])\d{9,}", sql) == []
    with duckdb.connect() as connection:
        connection.execute(printed)
        units = connection.execute("select * from step.unit_metrics").df()
    assert units.unit_id.is_unique
    assert units.variant.value_counts().to_dict() == checkout.units
    assert {metric.name for metric in checkout.metrics} <= set(units)


@pytest.mark.parametrize(
    "kind",
    [kind for kind in KINDS.values() if "source" in kind.required and "q" not in kind.required],
    ids=lambda kind: kind.name,
)
def test_every_kind_that_adds_up_rows_has_its_own_sql(kind):
    rows = MetricRows(("is_view", "is_buy"), "amount", "happened_at")
    assert "is_view" in fragment(f"kinds/{kind.name}", "value", rows)


def test_names_that_would_be_the_same_are_told_apart():
    names = Names(["cell"])
    assert [names.new(text) for text in ("Cell", "Café au lait", "cafe-au-lait", "7d", "収益")] == [
        "cell_2",
        "cafe_au_lait",
        "cafe_au_lait_2",
        "the_7d",
        "unnamed",
    ]
