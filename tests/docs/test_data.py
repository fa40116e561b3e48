"""Each recipe of docs/data.md measures the right number on a few rows."""

import json
from pathlib import Path

import duckdb
import pytest

import pipeline
from tests.docs.pages import follow, sections

SECTIONS = sections("data")
VISITS = "user_id,ts,variant\n1,2026-03-02 10:00,old\n2,2026-03-02 11:00,new\n"
VISITS_SOURCE = '[sources.visits]\npath = "visits.csv"\nunit = "user_id"\ntime = "ts"\n'
REVENUE = '[metrics.revenue]\nsource = "orders"\nkind = "sum"\nvalue = "amount"\n'


def experiment(source, primary, variant="variant", control="old", secondary=()):
    keys = {"source": source, "primary": primary, "variant": variant, "control": control, "secondary": list(secondary)}
    return "[experiments.test]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())


def challengers_means(folder, recipe, files, rest=""):
    """Follow a recipe beside the given files, add the rest of its config, and return each metric's mean."""
    for name, content in files.items():
        (folder / name).write_text(content)
    follow(f"{recipe}\n```toml\n{rest}```", folder)
    [result] = pipeline.run(folder / "abreport.toml", "2026-03-28", formats=["json"]).experiments
    assert result.verdict != "error", result.reason
    return [row.mean for row in result.results]


@pytest.mark.parametrize("tool", ["segment", "ga4", "amplitude", "posthog", "mixpanel"])
def test_init_credits_the_purchase_in_each_tools_export(tool, tmp_path):
    export = (Path(__file__).parent / f"exports/{tool}.jsonl").read_text()
    assert challengers_means(tmp_path, SECTIONS["Exports of analytics tools"], {"export.jsonl": export})[0] == 1


def test_events(tmp_path):
    """Only the challenger's order within the window counts, and not the staff member's."""
    files = {
        "exposures.csv": VISITS + "3,2026-03-02 11:00,new\n",
        "orders.csv": "user_id,ts,amount\n2,2026-03-01 09:00,1\n2,2026-03-03 09:00,20\n2,2026-03-12 09:00,4\n"
        "3,2026-03-03 09:00,500\n",
        "users.csv": "user_id,is_staff,country\n1,no,DE\n2,no,DE\n3,yes,DE\n",
    }
    assert challengers_means(tmp_path, SECTIONS["Events"], files) == [20, 20]


def test_the_checks_page_overrules_a_check_by_its_real_name(tmp_path):
    (tmp_path / "visits.csv").write_text(VISITS)
    metric = '[metrics.visits]\nsource = "visits"\nkind = "count"\n'
    (tmp_path / "abreport.toml").write_text(VISITS_SOURCE + metric + experiment("visits", "visits"))
    follow(sections("checks")["Health checks"], tmp_path)
    [result] = pipeline.run(tmp_path / "abreport.toml", "2026-03-28", formats=["json"]).experiments
    assert "accept" in (tmp_path / "abreport.toml").read_text()
    assert result.health and "unknown_accept" not in [finding.check for finding in result.health]


def test_one_row_a_unit(tmp_path):
    assert challengers_means(tmp_path, SECTIONS["One row a unit"], {}) == [1]


def test_counts(tmp_path):
    rest = experiment("campaign", "clicked", "subject", "plain")
    assert challengers_means(tmp_path, SECTIONS["Counts"], {}, rest) == pytest.approx([248 / 5000])


def test_init_makes_counts_of_orders_and_daily_visitors(tmp_path):
    files = {
        "orders.csv": "order_id,visitor_id,date,revenue,group\n1,501,2026-03-02,20.00,A\n2,502,2026-03-02,18.50,B\n"
        "3,502,2026-03-03,31.00,B\n4,503,2026-03-03,12.00,B\n",
        "visits.csv": "date,group,visitors\n2026-03-02,A,50\n2026-03-02,B,48\n2026-03-03,A,49\n2026-03-03,B,52\n",
    }
    means = challengers_means(tmp_path, "```sh\nabreport init orders.csv visits.csv\n```", files)
    assert means == pytest.approx([2 / 100])


def test_two_kinds_of_id(tmp_path):
    files = {
        "visits.csv": VISITS.replace("user_id,ts", "visitor_id,seen_at"),
        "logins.csv": "visitor_id,account_id\n2,77\n",
        "orders.csv": "account_id,ordered_at,amount\n77,2026-03-03 09:00,20\n",
    }
    rest = REVENUE + experiment("visits", "revenue")
    assert challengers_means(tmp_path, SECTIONS["Two kinds of id"], files, rest) == [20]


def test_one_file_for_each_variant(tmp_path):
    files = {"old.csv": "user_id,amount\n1,12\n", "new.csv": "user_id,amount\n2,15\n"}
    rest = REVENUE.replace("orders", "users") + experiment("users", "revenue")
    assert challengers_means(tmp_path, SECTIONS["One file for each variant"], files, rest) == [15]


def test_a_database(tmp_path):
    with duckdb.connect(tmp_path / "shop.duckdb") as shop:
        shop.sql("create table orders (user_id int, created_at timestamp, status text, cents int)")
        shop.sql("insert into orders values (2, '2026-03-03 09:00', 'paid', 4950), (2, '2026-03-04 09:00', 'void', 9)")
    rest = VISITS_SOURCE + REVENUE + experiment("visits", "revenue")
    assert challengers_means(tmp_path, SECTIONS["A database"], {"visits.csv": VISITS}, rest) == [49.5]


def test_several_currencies(tmp_path):
    files = {
        "visits.csv": VISITS,
        "sales.csv": "user_id,ts,total,currency\n2,2026-03-03 09:00,10,EUR\n2,2026-03-04 09:00,20,USD\n",
        "rates.csv": "currency,rate\nEUR,1\nUSD,0.5\n",
    }
    rest = VISITS_SOURCE + REVENUE + experiment("visits", "revenue")
    assert challengers_means(tmp_path, SECTIONS["Several currencies"], files, rest) == [20]


def test_common_metrics(tmp_path):
    """Of the challenger's two users, one fills a cart and orders twice, and the other returns in the second week."""
    files = {
        "visits.csv": VISITS + "3,2026-03-02 11:00,new\n",
        "events.csv": "user_id,ts,event,amount,load_ms\n1,2026-03-02 12:00,order,30,50\n2,2026-03-02 12:00,cart,,100\n"
        "2,2026-03-02 13:00,order,30,\n2,2026-03-03 13:00,order,30,\n3,2026-03-10 13:00,view,,200\n",
    }
    capped = 30 + 0.999 * (60 - 30)
    expected = {
        **{"conversion": 0.5, "orders": 1, "revenue": capped / 2, "order_value": capped / 2},
        **{"second_week_retention": 0.5, "checkout_funnel": 0.5, "slow_loads": 190},
    }
    primary, *others = expected
    rest = VISITS_SOURCE + VISITS_SOURCE.replace("visits", "events") + experiment("visits", primary, secondary=others)
    assert challengers_means(tmp_path, SECTIONS["Common metrics"], files, rest) == pytest.approx([*expected.values()])


UPDATED_ORDERS, _, SEPARATE_REFUNDS = SECTIONS["Refunds and late events"].partition("If refunds come in a file")


def test_refunds_as_new_rows_of_an_order(tmp_path):
    files = {
        "exposures.csv": VISITS,
        "orders.csv": "order_id,user_id,ts,updated_at,status,amount\n7,2,2026-03-02 12:00,2026-03-02 12:00,paid,30\n"
        "8,2,2026-03-02 13:00,2026-03-02 13:00,paid,20\n7,2,2026-03-02 12:00,2026-03-09 12:00,refunded,30\n",
    }
    assert challengers_means(tmp_path, UPDATED_ORDERS, files) == [20]


def test_refunds_in_a_file_of_their_own(tmp_path):
    files = {
        "visits.csv": VISITS,
        "sales.csv": "order_id,user_id,ts,amount\n7,2,2026-03-02 12:00,30\n8,2,2026-03-02 13:00,20\n",
        "refunds.csv": "order_id,amount\n7,10\n7,5\n",
    }
    rest = VISITS_SOURCE + REVENUE + experiment("visits", "revenue")
    assert challengers_means(tmp_path, SEPARATE_REFUNDS, files, rest) == [35]
