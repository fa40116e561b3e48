"""Amounts in several currencies are never added up, and that costs only the metric that would add them."""

import json
import sqlite3
import time
from contextlib import closing
from datetime import date

import pandas as pd
import pytest

from pipeline.aggregation import Aggregator
from pipeline.config import load
from pipeline.config.currencies import currency_column
from tests.sources.nights import rows_of


def outcome(shop):
    """The primary's total or its error, and the secondary metrics that are broken."""
    # A file that was changed a moment ago is not kept.
    time.sleep(0.06)
    shop.opened.clear()
    with Aggregator(load(shop.config)) as aggregator:
        found = aggregator.aggregate(["test"], date(2026, 3, 20))["test"]
    if isinstance(found, Exception):
        return str(found), {}
    moments = found.metrics["spend"].overall.moments
    return round(float((moments.n * moments.mean[..., 0]).sum()), 6), {k: str(v) for k, v in found.broken.items()}


SPENT = sum(row["amount"] for row in rows_of(1) if row["event"] == "buy")
MIXED = "the metric spend would add up amounts in several currencies"


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_a_new_currency_is_found_without_reading_old_files(shop, monkeypatch, suffix):
    for day, currency in ((1, "EUR"), (2, " eur"), (3, "")):
        shop.write(f"{day}.{suffix}", rows_of(day, currency=currency)[:-1] + rows_of(day, currency="NULL")[-1:])
    assert outcome(shop) == (3 * SPENT, {})
    shop.write(f"4.{suffix}", rows_of(4, currency="JPY"))
    kept = outcome(shop)
    assert f"{MIXED}, since currency has 'EUR', 'JPY'" in kept[0]
    assert list(shop.opened) == [f"4.{suffix}"]
    monkeypatch.setenv("ABREPORT_CACHE_SIZE", "0")
    assert outcome(shop) == kept


@pytest.mark.parametrize(
    ("old", "new", "total"),
    [
        ('"amount"', "\"amount * case currency when 'EUR' then 1 when 'JPY' then 0.5 end\"", 1.5),
        ("'buy'", "'buy' and currency = 'EUR'", 1),
        ("'buy'", "'buy' and id < 200", 1),
        ("start = 2026-03-01", "start = 2026-03-02", 1),
        ("start = 2026-03-01", "start = 2026-03-01\nend = 2026-03-01", 1),
        ('"amount"', '"amount_usd"\ncurrency = "USD"', 2),
        ('"amount"', '"items"', 2),
    ],
)
def test_what_adds_no_two_currencies_is_let_through(shop, old, new, total):
    for day, currency in ((1, "EUR"), (2, "JPY")):
        rows = rows_of(day, currency=currency)
        shop.write(f"{day}.csv", [row | dict.fromkeys(("amount_usd", "items"), row["amount"]) for row in rows])
    shop.edit(old, new)
    assert outcome(shop) == (total * SPENT, {})


def test_the_fault_costs_only_the_metrics_that_have_it(shop):
    shop.write("1.csv", [row | {"currency": "EUR" if row["event"] == "buy" else "JPY"} for row in rows_of(1)])
    metrics = {
        "sum": 'source = "events", kind = "sum", value = "amount"',
        "mean": 'source = "events", kind = "mean", value = "id", currency = "EUR"',
        "median": 'source = "events", kind = "quantile", q = 0.5, value = "amount"',
        "last": 'source = "events", kind = "last", value = "amount"',
        "ids": 'source = "events", kind = "sum", value = "id"',
        "prices": 'source = "events", kind = "distinct", value = "amount"',
        "ratio": 'kind = "ratio", numerator = "ids", denominator = "prices", currency = "EUR"',
    }
    lines = "".join(f"{name} = {{ {keys} }}\n" for name, keys in metrics.items())
    shop.edit("[metrics.spend]", f"[metrics]\n{lines}[metrics.spend]")
    shop.edit('primary = "spend"', f'primary = "spend"\nsecondary = {list(metrics)}')
    total, broken = outcome(shop)
    assert (total, set(broken)) == (SPENT, {"sum", "mean", "median", "last", "ratio"})


@pytest.mark.parametrize(
    ("suffix", "nest"),
    [
        ("jsonl", dict),
        ("parquet", dict),
        ("parquet", json.dumps),
        ("parquet", lambda keys: [{"key": key, "value": {"string_value": str(value)}} for key, value in keys.items()]),
    ],
)
def test_a_currency_beside_a_nested_amount_is_found(shop, suffix, nest):
    shop.edit('"amount"', '"props.value"\ncurrency = "EUR"')
    for day, more in enumerate(({}, {"currency": "EUR"}, {"currency": "JPY"}), 1):
        shop.write(f"{day}.{suffix}", [row | {"props": nest({"value": row["amount"]} | more)} for row in rows_of(day)])
        found, _ = outcome(shop)
        assert found == day * SPENT if day < 3 else "props.currency has 'EUR', 'JPY'" in found
    assert nest is dict or list(shop.opened) == [f"3.{suffix}"]


@pytest.mark.parametrize(
    "origin", ['database = "shop.db"\ntable = "events"', 'sql = "select * from raw"', 'path = "events"']
)
def test_the_currency_is_fetched_though_the_config_never_names_it(shop, origin):
    rows = [row for day, code in ((2, "EUR"), (3, "JPY")) for row in rows_of(day, currencyCode=code)]
    shop.write("1.csv", rows_of(1))
    shop.write("2.csv", rows)
    with closing(sqlite3.connect(shop.folder / "shop.db")) as database:
        pd.DataFrame(rows).to_sql("events", database, index=False)
    shop.edit('path = "events"', origin)
    shop.edit("[metrics.spend]", '[sources.raw]\npath = "events"\n[metrics.spend]')
    assert MIXED in outcome(shop)[0]


@pytest.mark.parametrize(
    ("amount", "columns", "found"),
    [
        ("total_price", ["presentment_currency", "Currency"], "Currency"),
        ("refund_amount", ["currency", "refund_currency"], "refund_currency"),
        ("amount", ["refund_currency", "preferred_currency", "concurrency"], None),
        ("amount", ["order_currency_code"], "order_currency_code"),
    ],
)
def test_which_column_is_an_amounts_currency(amount, columns, found):
    assert currency_column(amount, columns) == found
