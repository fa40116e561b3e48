"""Which ids are the same, and which of the rows with one key counts, are properties of a source."""

import uuid

import pytest

import pipeline
from pipeline.commands.check import check

CONFIG = """
[sources]
seen = { path = "seen.csv", unit = "id", time = "ts" }
orders = { path = "orders.csv", unit = "id", time = "ts", key = "order_id" }
[metrics]
spend = { source = "orders", kind = "sum", value = "amount", lookback = false }
refunds = { source = "orders", kind = "count", where = "status = 'refunded'" }
[experiments.test]
source = "seen"
variant = "arm"
control = "a"
primary = "spend"
end = 2026-03-10
"""


@pytest.fixture
def shop(project):
    def write(ids, orders, config=CONFIG):
        seen = "".join(f"{id},2026-03-01 09:00,{'ab'[at % 2]}\n" for at, id in enumerate(ids))
        rows = "".join(",".join(map(str, order)) + "\n" for order in orders)
        return project(
            config, {"seen.csv": f"id,ts,arm\n{seen}", "orders.csv": f"id,order_id,ts,amount,status,v\n{rows}"}
        )

    return write


def result(config):
    found = pipeline.run(config, "2026-03-10", formats="json")["test"]
    row = next(row for row in found.results if row.metric == "spend")
    return (row.control_mean, row.mean), {check.check: check for check in found.health if check.status != "ok"}


def versions(ids):
    """Every order is exported as paid, and those of the first two units again as refunded."""
    paid = [(id, at, "2026-03-02 10:00", 40, "paid", 1) for at, id in enumerate(ids)]
    return paid + [(id, at, "2026-03-02 10:00", 10 + 50 * at, "refunded", 2) for at, id in enumerate(ids[:2])]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("secondary", ["", 'secondary = ["refunds"]'])
def test_rows_that_disagree_count_alike_in_any_order_and_beside_any_metric_and_are_told(shop, order, secondary):
    means, findings = result(shop(range(8), versions(range(8))[::order], CONFIG + secondary))
    assert means == ((10 + 3 * 40) / 4, 40)
    finding = findings["conflicting_duplicates"]
    assert finding.holds_win and "2 values of “order_id”" in finding.message and "“updated”" in finding.message


def test_rows_that_disagree_only_in_what_a_secondary_metric_reads_hold_no_win(shop):
    orders = [(*order[:3], 40, *order[4:]) for order in versions(range(8))]
    assert "conflicting_duplicates" not in result(shop(range(8), orders))[1]
    assert not result(shop(range(8), orders, CONFIG + 'secondary = ["refunds"]'))[1]["conflicting_duplicates"].holds_win


@pytest.mark.parametrize("written", [lambda number: number * 5, lambda number: f"2026-03-0{number + 2} 10:00"])
def test_with_updated_the_latest_version_counts(shop, written):
    orders = [(*order[:5], written(order[5])) for order in versions(range(8))]
    means, findings = result(shop(range(8), orders, CONFIG.replace('"order_id"', '"order_id", updated = "v"')))
    assert means == ((10 + 3 * 40) / 4, (60 + 3 * 40) / 4) and "conflicting_duplicates" not in findings


@pytest.mark.parametrize("spelt", [str, lambda id: id.hex])
def test_uuids_match_in_either_letter_case_as_ids_and_as_keys(shop, spelt):
    ids = [spelt(uuid.UUID(int=0xABCDEF + number)) for number in range(8)]
    orders = [(case(id), case(id), "2026-03-02 10:00", 40, "paid", 1) for id in ids for case in (str.upper, str.title)]
    assert result(shop(ids, orders))[0] == (40, 40)


def test_other_ids_keep_their_letter_case_and_check_says_where_that_loses_rows(shop):
    ids = [f"user{number}" for number in range(8)]
    config = shop(
        ids, [(id.upper() if at < 2 else id, at, "2026-03-02 10:00", 40, "paid", 1) for at, id in enumerate(ids)]
    )
    assert result(config)[0] == (30, 30)
    warnings = [
        finding.text for finding in check(config, "2026-03-10")["Experiment test"] if finding.level == "warning"
    ]
    assert any(text.startswith("2 ids of orders match one of seen only in another letter case") for text in warnings)
