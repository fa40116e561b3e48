"""`ask` against pandas on the same rows, and the questions that it must refuse."""

import json
import time
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.multitest import multipletests

import pipeline
from pipeline.aggregation import Aggregator
from pipeline.config import load
from pipeline.model.errors import AbreportError

NIGHT = "2026-03-20"
CONFIG = """
[sources]
exposures = { path = "exposures.parquet", unit = "id", time = "ts" }
events = { path = "events.parquet", unit = "id", time = "ts" }
users = { path = "users.parquet", unit = "id" }
plans = { path = "plans.parquet", unit = "id", time = "ts" }
[metrics]
bought = { source = "events", kind = "proportion", window = "2d" }
orders = { source = "events", kind = "count", window = "2d" }
spend = { source = "events", kind = "sum", value = "amount", window = "2d" }
basket = { kind = "ratio", numerator = "spend", denominator = "orders" }
median = { source = "events", kind = "quantile", q = 0.5, value = "amount", window = "2d" }
[experiments.test]
source = "exposures"
where = "platform <> 'other test'"
variant = "arm"
control = "old"
start = 2026-03-01
end = 2026-03-14
primary = "bought"
"""


@pytest.fixture
def shop(project):
    """People come back on another platform, and those who buy in the new arm then upgrade their plan."""
    random, size = np.random.default_rng(5), 6000

    def days(most, count=size):
        return pd.to_timedelta(random.integers(1, most * 86_400, count), "s")

    people = pd.DataFrame({"id": range(size), "ts": pd.Timestamp("2026-03-01") + days(14)})
    for column, values in {"arm": ["old", "new"], "platform": ["web", "ios"], "age": range(18, 70)}.items():
        people[column] = random.choice(values, size)
    people["country"], people["plan"] = random.choice(["DE", "FR", None], size), random.choice(["free", "pro"], size)
    orders = people.sample(size, replace=True, random_state=1, weights=1 + (people.arm == "new"))[["id", "ts"]]
    orders = orders.assign(ts=orders.ts + days(2), amount=random.gamma(2, 20, size))
    again = people.assign(ts=people.ts + days(3), platform="tv")
    elsewhere = people.assign(ts=people.ts - days(1), platform="other test", arm="old")
    upgraded = people.assign(ts=people.ts + days(1), plan="max")
    config = project(CONFIG)
    tables = {
        "exposures": pd.concat([people, again, elsewhere])[["id", "ts", "arm", "platform", "age"]],
        "events": orders,
        "users": people[["id", "country"]].assign(is_active=people.id.isin(orders.id), gift=people.arm == "new"),
        "plans": pd.concat([people.assign(ts=people.ts - days(90)), upgraded])[["id", "ts", "plan"]],
    }
    for name, rows in tables.items():
        rows.to_parquet(config.with_name(f"{name}.parquet"), index=False)
    return SimpleNamespace(config=config, people=people, orders=orders)


def ask(shop, **question):
    return pipeline.ask("test", shop.config, NIGHT, **question)


def means(shop, people):
    amounts = shop.orders.amount[shop.orders.id.isin(people.id)]
    return {
        "bought": people.id.isin(shop.orders.id).mean(),
        "orders": len(amounts) / len(people),
        "spend": amounts.sum() / len(people),
        "basket": amounts.mean(),
        "median": amounts.median(),
    }


def assert_agrees(shop, row, people):
    for arm, units, mean in (("new", row.units, row.mean), ("old", row.control_units, row.control_mean)):
        own = people[people.arm == arm]
        assert units == len(own)
        assert mean == pytest.approx(means(shop, own)[row.metric], rel=0.01 if row.metric == "median" else 1e-9)


@pytest.mark.parametrize(
    ("question", "query"),
    [
        ({}, "id >= 0"),
        ({"where": "platform = 'ios' or age between 30 and 40"}, "platform == 'ios' or 30 <= age <= 40"),
        ({"where": "(age > 40 and users.country in ('DE', 'FR'))"}, "age > 40 and country in ('DE', 'FR')"),
        ({"where": "users.country is null and plans.plan <> 'free'"}, "country.isna() and plan == 'pro'"),
        ({"entered_from": "2026-03-04", "entered_to": "2026-03-06"}, "'2026-03-04' <= ts < '2026-03-07'"),
    ],
)
def test_a_slice_agrees_with_pandas(shop, question, query):
    metrics = ["bought", "orders", "spend", "basket", "median"]
    answer = ask(shop, metrics=metrics, **question)
    assert [row.metric for row in answer.results] == metrics
    for row in answer.results:
        assert_agrees(shop, row, shop.people.query(query))


@pytest.mark.parametrize(
    "by", [["platform"], ["plans.plan"], ["platform", "users.country"], ["plans.plan", "platform"]]
)
def test_rows_by_value_agree_with_pandas_and_are_corrected_together(shop, by):
    rows = ask(shop, by=by, metrics=["spend", "median"], where="age < 60").results
    people = shop.people.query("age < 60").fillna("(none)")
    groups = {" × ".join(values): own for values, own in people.groupby([each.split(".")[-1] for each in by])}
    assert len(rows) == 2 * (1 + len(groups))
    for row in rows:
        assert_agrees(shop, row, groups[row.segment_value] if row.segment else people)
    expected = multipletests([row.p_value for row in rows], method="holm")[1]
    assert [row.p_adjusted for row in rows] == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("question", "said"),
    [
        ({"where": "events.amount > 50"}, "amount is set after entry"),
        ({"where": "amount > 50"}, "amount is set after entry"),
        ({"where": "bought"}, "bought is set after entry"),
        ({"by": "events.amount"}, "amount is set after entry"),
        ({"where": "plans.plan = 'max'"}, "set after entry"),
        ({"where": "platform = 'tv'"}, "set after entry"),
        ({"where": "users.is_active"}, "not split between the variants as planned.*set after entry"),
        ({"where": "users.gift"}, "not split between the variants as planned"),
        ({"by": "users.is_active"}, "differ in their mix.*set after entry"),
        ({"where": "arm = 'new'"}, "names the variant"),
        ({"where": "age > 40 or users.country = 'DE'"}, "both exposures and users"),
        ({"where": "age > 40; drop table x"}, "not valid SQL"),
        ({"where": "platfrom = 'ios'"}, "Did you mean 'platform'"),
        ({"metrics": "spent"}, "spend"),
        ({"by": ["platform", "age", "users.country"]}, "twice at most"),
        ({"entered_from": "2026-03-09", "entered_to": "2026-03-02"}, "is after"),
    ],
)
def test_a_question_that_would_mislead_is_refused(shop, question, said):
    with pytest.raises(AbreportError, match=said):
        ask(shop, **question)


def test_with_one_row_a_unit_its_outcomes_are_refused_and_its_attributes_serve(project):
    rows = "".join(f"{i},{'ab'[i % 2]},{i % 3},{int(i % 5 == 0)}\n" for i in range(600))
    config = project(
        """
        sources.rows = { path = "rows.csv", unit = "id" }
        metrics.paid = { source = "rows", kind = "proportion", where = "has_paid" }
        experiments.test = { source = "rows", variant = "arm", control = "a", primary = "paid" }
        """,
        {"rows.csv": f"id,arm,tier,has_paid\n{rows}"},
    )
    [row] = pipeline.ask("test", config, where="tier >= 1").results
    assert (row.units, row.mean) == (200, pytest.approx(0.2))
    with pytest.raises(AbreportError, match="set after entry"):
        pipeline.ask("test", config, where="has_paid = 1")


def test_an_answer_has_the_nights_numbers_and_no_call(shop):
    [stored] = pipeline.run(shop.config, NIGHT, formats="json").experiments[0].results
    answer = ask(shop)
    [row] = answer.results
    assert (row.lift, row.p_value, row.bayes_factor) == pytest.approx(
        (stored.lift, stored.p_value, stored.bayes_factor)
    )
    assert stored.clears
    assert (answer.verdict, row.clears) == (None, None)
    assert "exploratory" in answer.reason


def test_an_answer_warns_of_an_invalid_night(shop):
    shop.config.write_text(CONFIG + 'segments = ["users.is_active"]')
    assert pipeline.run(shop.config, NIGHT, formats="json").experiments[0].verdict == "invalid"
    assert ask(shop).reason.startswith("Do not trust these numbers")


def test_a_question_leaves_the_stage_as_it_was_and_works_while_it_is_held(shop, tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.sources.stage.sources.SMALLEST_SOURCE", 0)
    monkeypatch.setenv("ABREPORT_CACHE_DIR", str(tmp_path / "cache"))
    time.sleep(0.06)
    pipeline.run(shop.config, NIGHT, formats="json")

    def stored():
        return {path: path.read_bytes() for path in tmp_path.glob("*/*/*") if path.suffix in (".duckdb", ".json")}

    before, question = stored(), {"where": "age > 40 and users.country = 'DE'", "metrics": "spend"}
    [row] = ask(shop, **question).results
    assert sum(path.suffix == ".duckdb" for path in before) == 3
    assert stored() == before
    with Aggregator(load(shop.config)) as night:
        night.engine.clear()
        assert ask(shop, **question).results[0].lift == pytest.approx(row.lift)


def test_the_command_prints_a_table_json_and_a_page(shop, abreport, tmp_path):
    call = ["ask", "test", "--as-of", NIGHT, "--by", "platform", "--metric", "spend"]
    printed = abreport(*call, "--out", "answer").stdout
    assert all(word in printed for word in ("exploratory", "ios", "web", "corrected p"))
    assert "exploratory" in (tmp_path / "answer" / "test.html").read_text()
    assert {row["segment_value"] for row in json.loads(abreport(*call, "--json").stdout)["results"]} == {
        None,
        "ios",
        "web",
    }
    assert not (tmp_path / "reports").exists()
