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
    (result,) = (each for each in night.experiments if "checkout" in each.name)
    assert (result.control.removeprefix("New-Checkout-"), list(result.units.values())) == ("control", [300, 300])
    assert means(result) == list(RATE)
    assert means(result, revenue) == list(SPEND)
    assert config.experiments[result.name].guardrails == ()
    assert config.metrics[refunds].better == "lower"
    assert (config.metrics[revenue].window.days, config.metrics[revenue].lookback) == (7, None)
    assert not [name for name in config.metrics if "exp" in name or "identify" in name or "flag" in name]


def test_a_flag_is_not_credited_with_anothers_effect(start):
    result = start({"events.parquet": exports.posthog(USERS)})[2]["dark-mode"]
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


def test_ga4_is_summed_in_dollars_and_without_its_intraday_copies(start):
    rows = exports.ga4(USERS)
    is_yen = rows.index % 4 == 0
    rows["event_value_in_usd"] = [params[0]["value"]["double_value"] for params in rows.event_params]
    for (parameter,), in_yen, params in zip(rows.event_params.map(list), is_yen, rows.event_params, strict=True):
        if parameter["key"] == "value" and parameter["value"]["double_value"]:
            parameter["value"]["double_value"] *= 150 if in_yen else 1
            params.append({"key": "currency", "value": {"string_value": "JPY" if in_yen else "USD"}})
    halves = {"20260301": rows[::2], "20260302": rows[1::2]}
    files = {f"ga4/events_{kind}{day}.parquet": halves[day] for day in halves for kind in ("", "intraday_")}
    config, _, night = start(files, ["ga4"])
    assert means(night["new_checkout"], "purchase_event_value_in_usd") == list(SPEND)
    assert [metric.currency for metric in config.metrics.values() if metric.kind == "sum"] == ["USD"]


def test_amounts_in_several_currencies_are_summed_apart(start):
    exposures, orders = exports.tables(USERS)
    orders["currency"] = ["JPY" if number % 5 == 0 else "EUR" for number in orders.index]
    _, text, night = start({"exposures.csv": exposures, "orders.csv": orders})
    in_euros = USERS.amount.where(USERS.index % 5 > 0, 0).groupby(USERS.arm).mean()
    assert (means(night["test"]), means(night["test"], "order_total_eur")) == (list(RATE), list(in_euros))
    assert "several currencies" in text


def test_amplitudes_revenue_is_price_times_quantity_where_a_row_has_a_price(start):
    messages = [json.loads(line) for line in exports.amplitude(USERS).splitlines()]
    for number, message in enumerate(each for each in messages if each["event_type"] == "Purchase"):
        amount = message["event_properties"]["$revenue"]
        forms = [{"$revenue": amount}, {"$price": amount}, {"$price": amount / 4, "$quantity": 4}]
        message["event_properties"] = forms[number % 3]
    config, _, night = start({"export.jsonl": "\n".join(map(json.dumps, messages))})
    assert [name for name, metric in config.metrics.items() if metric.kind == "sum"] == ["purchase_revenue"]
    assert means(night["new_checkout"], "purchase_revenue") == list(SPEND)


def alias(distinct_id, other):
    return distinct_id, "$create_alias", {"alias": other}


def identify(distinct_id, anonymous):
    return distinct_id, "$identify", {"$anon_distinct_id": anonymous}


@pytest.mark.parametrize(
    "login",
    [
        lambda visitor, buyer: [alias(visitor, buyer)],
        lambda visitor, buyer: [alias(buyer, visitor)],
        lambda visitor, buyer: [alias(visitor, buyer), identify(buyer, visitor)],
        lambda visitor, buyer: [identify(f"m{buyer}", visitor), alias(visitor, buyer)],
    ],
    ids=["alias", "the other way", "both ways", "through a third id"],
)
def test_posthogs_aliases_and_both_its_exposures_count_but_no_empty_response(start, login):
    rows, minute = [], pd.Timedelta(minutes=1)
    for user in USERS.itertuples():
        exposure = "$experiment_exposure" if user.Index % 3 else "$feature_flag_called"
        events = [
            (user.user, exposure, {"$feature_flag": "pricing", "$feature_flag_response": response})
            for response in (None, user.arm)
        ]
        # Only on its own event is `alias` an id.
        events.append((user.user, "profile saved", {"alias": "u0"}))
        if user.bought:
            events += [*login(user.user, f"c{user.Index}"), (f"c{user.Index}", "purchase", {})]
        rows += [(who, event, json.dumps(more), user.seen + n * minute) for n, (who, event, more) in enumerate(events)]
    events = pd.DataFrame(rows, columns=["distinct_id", "event", "properties", "timestamp"])
    result = start({"events.parquet": events})[2]["pricing"]
    assert (result.units, means(result)) == (EVEN, list(RATE))
