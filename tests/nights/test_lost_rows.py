"""Rows that go or change between nights, in a link, in a source that only the worth reads, or in a segment."""

import numpy as np
import pandas as pd
import pytest

import pipeline
from tests.questions.visitors import finding, people

CONFIG = """
links = [{ source = "logins", ids = ["id", "account"] }]
[sources]
exposures = { path = "exposures.csv", unit = "id", time = "ts" }
logins = { path = "logins.csv" }
orders = { path = "orders.csv", unit = "account", time = "ts" }
payments = { path = "payments.csv", unit = "id", time = "ts" }
[metrics]
main = { source = "orders", window = "1d", METRIC }
views = { source = "orders", kind = "count", where = "event = 'view'", window = "1d" }
revenue = { source = "payments", kind = "sum", value = "amount", window = "1d", currency = "EUR" }
[experiments.test]
source = "exposures"
variant = "variant"
control = "old"
start = 2026-03-01
end = 2026-03-14
primary = "main"
secondary = ["revenue", "views"]
segments = ["platform"]
accept = { stale_source = "Every event comes at entry." }
"""
BOUGHT = """kind = "proportion", where = "event = 'purchase'" """


@pytest.fixture
def run(tmp_path):
    """A night of March, after each table has gone through its function."""
    random = np.random.default_rng(0)
    users = people(random, 6000, 14).assign(account=lambda rows: "a" + rows.id.astype(str))
    users["platform"] = random.choice(["web", "ios"], len(users))
    orders = users[random.random(len(users)) < np.where(users.variant == "new", 0.4, 0.3)]
    orders = orders.assign(event="purchase", amount=50)
    tables = {"exposures": users, "logins": users, "orders": pd.concat([orders, users.assign(event="view")])}

    def night(day, metric=BOUGHT, **changes):
        for name, rows in (tables | {"payments": orders}).items():
            changes.get(name, lambda same: same)(rows).to_csv(tmp_path / f"{name}.csv", index=False)
        (tmp_path / "abreport.toml").write_text(CONFIG.replace("METRIC", metric))
        return pipeline.run(tmp_path / "abreport.toml", pd.Timestamp(2026, 3, day).date(), formats="json")["test"]

    return night


def expired(rows):
    return rows[rows.ts >= "2026-03-03"]


def worth(result):
    return next(row.per_month for row in result.results if row.metric == "revenue")


def test_expired_rows_of_a_link_give_no_numbers(run):
    run(9)
    assert "logins had" in run(13, logins=expired).reason


def test_expired_rows_behind_the_worth_cost_only_the_worth_until_they_are_back(run):
    assert worth(run(9))
    for day in (10, 11):
        result = run(day, payments=expired)
        assert (result.verdict, worth(result), finding(result, "rows_gone").short_metrics) == (
            "ship",
            None,
            ("revenue",),
        )
    assert worth(run(12))


def test_a_finished_result_keeps_the_worth_that_it_had(run):
    before = run(15)
    assert worth(run(22, payments=expired)) == worth(before)


@pytest.mark.parametrize("refund", [{"event": "refunded"}, {"amount": 0}])
def test_refunds_are_no_loss_and_leave_the_worth(run, refund):
    def refunded(rows):
        is_refunded = (rows.id % 3 == 0) & (rows.event == "purchase")
        return pd.concat([rows[~is_refunded], rows[is_refunded].assign(**refund)])

    metric = """kind = "sum", value = "amount", where = "event = 'purchase'", currency = "EUR" """
    run(15, metric)
    result = run(16, metric, orders=refunded)
    assert result.verdict == "ship" and result.results[0].per_month
    assert "provisional" in finding(result, "changing_rows").message


def test_a_check_that_failed_in_a_segment_stands_while_that_cannot_be_read(run):
    def lossy(rows):
        return rows.query("not (variant == 'old' and platform == 'ios' and event == 'purchase')")

    assert finding(run(9, orders=lossy), "lost_rows").short_metrics == ("main",)
    for day in (10, 11):
        result = run(day, orders=lossy, exposures=lambda rows: rows.rename(columns={"platform": "os"}))
        assert result.verdict == "invalid" and finding(result, "lost_rows").message.count("cannot be read") == 1
    assert run(12).verdict == "ship"


def test_a_fault_that_goes_on_lasts_through_its_last_day_however_quiet(run):
    def lossy(rows):
        return rows.query("event == 'view' or ts < '2026-03-06' or (variant == 'new' and ts < '2026-03-12')")

    assert str(finding(run(12, orders=lossy), "lost_rows").bad_days[-1]) == "2026-03-12"


@pytest.mark.parametrize(("second", "verdict"), [("purchase", "invalid"), ("view", "ship")])
def test_doubled_rows_fail_a_funnel_only_where_one_row_fits_two_steps(run, second, verdict):
    def doubled(rows):
        return pd.concat([rows, rows.query("variant == 'new' and id % 2 == 0")])

    assert (
        run(15, f"""kind = "funnel", steps = ["event = 'purchase'", "event = '{second}'"]""", orders=doubled).verdict
        == verdict
    )


def test_an_empty_first_day_is_no_trouble_and_a_second_is(run):
    first, second = (run(day, exposures=expired) for day in (1, 2))
    assert first.verdict == "keep_running" and all(
        check.status == "ok" and not check.accepted for check in first.health
    )
    assert finding(second, "no_events").status == "warn"
