"""The exports of analytics tools, each with the same people and orders."""

import gzip
import io
import json
from zipfile import ZipFile

import pandas as pd
import pytest

from tests.onboarding import exports
from tests.onboarding.exports import EVEN, RATE, SPEND, USERS, means


def segment_logs():
    lines = exports.segment(USERS).splitlines(keepends=True)
    names = ["logs/src/1772323200000/1772323201000.9f1c2ab4.gz", "logs/src/1772409600000/1772409607000.77e0d3c1.gz"]
    return {name: gzip.compress("".join(lines[half::2]).encode()) for half, name in enumerate(names)}


def amplitude_zip():
    with ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("187520/187520_2026-03-01_0#0.json.gz", gzip.compress(exports.amplitude(USERS).encode()))
    return {"export.zip": buffer.getvalue()}


def segment_in_a_warehouse():
    messages = pd.json_normalize([json.loads(line) for line in exports.segment(USERS).splitlines()], sep="_")
    renamed = {"anonymousId": "anonymous_id", "userId": "user_id", "messageId": "message_id"}
    return {"tracks.csv": messages.rename(columns=lambda name: renamed.get(name, name.removeprefix("properties_")))}


EXPORTS = {
    "Segment": (segment_logs, "order_completed_revenue", "order_refunded"),
    "Segment, flattened": (segment_in_a_warehouse, "order_completed_revenue", "order_refunded"),
    "Amplitude": (amplitude_zip, "purchase_revenue", "refund"),
    "PostHog": (lambda: {"events.parquet": exports.posthog(USERS)}, "purchase_revenue", "refund"),
    "Mixpanel": (lambda: {"export.jsonl": exports.mixpanel(USERS)}, "purchase_revenue", "refund"),
    "GA4": (lambda: {"events_000.parquet": exports.ga4(USERS)}, "purchase_value", "refund"),
    "GA4, as JSON": (
        lambda: {"events_000": exports.ga4(USERS).to_json(orient="records", lines=True)},
        "purchase_value",
        "refund",
    ),
}


@pytest.mark.parametrize(("files", "revenue", "refunds"), EXPORTS.values(), ids=EXPORTS)
def test_an_export_gives_its_orders_whichever_id_they_came_with(start, files, revenue, refunds):
    config, _, night = start(files(), ["."])
    result = night["new_checkout"]
    assert (result.control.removeprefix("New-Checkout-"), list(result.units.values())) == ("control", [300, 300])
    assert means(result) == list(RATE)
    assert means(result, revenue) == list(SPEND)
    assert config.experiments["new_checkout"].guardrails == (refunds,)
    assert config.metrics[refunds].better == "lower"
    assert (config.metrics[revenue].window.days, config.metrics[revenue].lookback) == (7, None)
    assert not [name for name in config.metrics if "exp" in name or "identify" in name or "flag" in name]


def test_a_flag_is_not_credited_with_anothers_effect(start):
    result = start({"events.parquet": exports.posthog(USERS)})[2]["dark_mode"]
    assert result.control == "false"
    assert means(result) == list(USERS.groupby(USERS.index % 4 < 2).bought.mean())


def test_a_column_named_after_one_experiment_serves_no_other(start):
    exposures, orders = exports.tables(USERS)
    exposures = exposures.rename(columns={"Variant": "variant_banner"})
    both = pd.concat([exposures.assign(experiment="banner"), exposures.assign(experiment="prices")])
    _, text, night = start({"exposures.csv": both, "orders.csv": orders})
    assert [each.name for each in night.experiments] == ["banner"]
    assert "prices" in text


@pytest.mark.parametrize(("column", "prefix"), [("customer_id", "c"), ("anonymous_id", "u")])
def test_a_shops_own_orders_join_a_tools_visitors_by_either_id(start, column, prefix):
    _, orders = exports.tables(USERS)
    orders[column] = orders.pop("User ID").str.replace("u", prefix)
    result = start({"segment.jsonl": exports.segment(USERS), "orders.csv": orders})[2]["new_checkout"]
    assert result.units == EVEN
    assert means(result, "order_total") == list(SPEND)


def test_a_table_for_each_event_shares_the_logins_of_the_others(start):
    (tracks,) = segment_in_a_warehouse().values()
    tables = {f"{event}.csv": tracks[tracks.event == event] for event in ("Experiment Viewed", "Order Completed")}
    logins = tracks[tracks.event == "Product Added"][["anonymous_id", "user_id", "timestamp"]]
    result = start(tables | {"identifies.csv": logins})[2]["new_checkout"]
    assert (result.units, means(result)) == (EVEN, list(RATE))


def test_events_of_no_known_tool_are_followed_across_login_too(start):
    (tracks,) = segment_in_a_warehouse().values()
    events = tracks.rename(columns={"anonymous_id": "cookie_id", "timestamp": "ts"})
    result = start({"events.csv": events})[2]["new_checkout"]
    assert (result.units, means(result)) == (EVEN, list(RATE))


def test_accounts_are_found_among_an_exposures_properties(start):
    messages = [json.loads(line) for line in exports.segment(USERS).splitlines()]
    for message in messages:
        if message.get("event") == "Experiment Viewed":
            message["properties"]["account_id"] = int(message["anonymousId"][1:]) % 120
    result = start({"segment.jsonl": "\n".join(map(json.dumps, messages))})[2]["new_checkout"]
    assert result.units == {"control": 60, "treatment": 60}
