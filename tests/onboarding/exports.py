"""One small experiment, exported as different tools would."""

import json
from datetime import datetime

import numpy as np
import pandas as pd
import pytest

LAST_DAY = "2026-03-28"


def people(count=600, seed=0):
    """A row a user: a third of them buy, a day after entry."""
    random = np.random.RandomState(seed)
    seen = datetime(2026, 3, 1) + pd.to_timedelta(random.randint(0, 14 * 86400, count), "s")
    bought = random.rand(count) < 1 / 3
    return pd.DataFrame(
        {
            "user": [f"u{n}" for n in range(count)],
            "seen": seen,
            "arm": np.resize(["control", "treatment"], count),
            "device": random.choice(["phone", "desktop"], count),
            "bought": bought,
            "amount": np.where(bought, random.randint(500, 9000, count) / 100, 0),
        }
    )


USERS = people()
RATE = USERS.groupby("arm").bought.mean()
SPEND = USERS.groupby("arm").amount.mean()
EVEN = {"control": 300, "treatment": 300}


def means(result, metric=None):
    row = next(row for row in result.results if row.metric == metric or not metric)
    return pytest.approx([row.control_mean, row.mean])


def events(users):
    """(user's row, time, event, amount): a view before entry, the exposure, then a cart, an order and a refund."""
    day = pd.Timedelta(days=1)
    for user in users.itertuples():
        yield user, user.seen - 15 * day, "page", None
        yield user, user.seen, "exposure", None
        yield user, user.seen + day / 2, "cart", 5.0
        if user.bought:
            yield user, user.seen + day, "order", user.amount
        if user.bought and user.Index % 5 == 0:
            yield user, user.seen + 2 * day, "refund", user.amount


def segment(users):
    names = {"exposure": "Experiment Viewed", "cart": "Product Added", "order": "Order Completed"}
    lines = []
    for number, (user, time, event, amount) in enumerate(events(users)):
        shown = {"experiment_id": "19", "experiment_name": "New Checkout", "variation_id": str(user.Index % 2)}
        message = {
            "messageId": f"m{number}",
            # A server knows only the account.
            "anonymousId": None if event == "order" and user.Index % 3 else user.user,
            "userId": f"c{user.Index}" if event in ("cart", "order", "refund") else None,
            "type": "page" if event == "page" else "track",
            "receivedAt": f"{LAST_DAY}T00:00:00.000Z",
            "timestamp": f"{time:%Y-%m-%dT%H:%M:%S}.000Z",
            "context": {"library": {"version": f"1.{number % 2}"}, "device": {"type": user.device}},
            "properties": shown | {"variation_name": user.arm} if event == "exposure" else {"revenue": amount},
        }
        lines.append(json.dumps(message | ({} if event == "page" else {"event": names.get(event, "Order Refunded")})))
    return "\n".join(lines + lines[:40]) + "\n"


def amplitude(users):
    names = {"exposure": "[Experiment] Exposure", "order": "Purchase", "page": "View Page"}
    lines = (
        {
            "amplitude_id": 10**11 + user.Index,
            "device_id": f"{'server' if event == 'order' else 'd'}{user.Index}",
            "user_id": user.user if user.bought and event not in ("page", "exposure") else None,
            "event_id": number % 5,
            "server_upload_time": f"{LAST_DAY} 00:00:00.000000",
            "event_time": f"{time:%Y-%m-%d %H:%M:%S}.000000",
            "event_type": names.get(event, event),
            "platform": user.device,
            "version_name": f"2.{user.Index % 3}",
            "event_properties": {"[Experiment] Flag Key": "new-checkout", "[Experiment] Variant": user.arm}
            if event == "exposure"
            else {"$revenue": amount},
            "user_properties": {"[Experiment] new-checkout": user.arm},
        }
        for number, (user, time, event, amount) in enumerate(events(users))
    )
    return "".join(json.dumps(line) + "\n" for line in lines)


def posthog(users):
    """A second flag that does nothing, visitors outside the rollout, and a new id from login on."""
    rows = []
    for user, time, event, amount in events(users):
        flags = {"$feature/new-checkout": user.arm, "$feature/dark-mode": user.Index % 4 < 2}
        shared = flags | {f"$active_{number}": "yes" for number in range(60)}
        if event == "exposure":
            for flag, response in flags.items():
                called = {"$feature_flag": flag.partition("/")[2], "$feature_flag_response": response}
                rows.append((user.user, time, "$feature_flag_called", shared | called))
            outside = {"$feature_flag": "new-checkout", "$feature_flag_response": False}
            rows.append((f"outside-{user.user}", time, "$feature_flag_called", outside))
        elif event == "order":
            again = {"$feature_flag": "new-checkout", "$feature_flag_response": user.arm}
            rows.append((f"c{user.Index}", time, "$identify", {"$anon_distinct_id": user.user}))
            rows.append((f"c{user.Index}", time, "$feature_flag_called", again))
            rows.append((f"c{user.Index}", time, "purchase", shared | {"revenue": amount}))
        else:
            rows.append((user.user, time, event, shared))
    table = pd.DataFrame(rows, columns=["distinct_id", "timestamp", "event", "properties"])
    return table.assign(properties=table.properties.map(json.dumps), uuid=[f"e-{row}" for row in table.index])


def mixpanel(users):
    names = {"exposure": "$experiment_started", "order": "Purchase"}
    lines = []
    for number, (user, time, event, amount) in enumerate(events(users)):
        properties = {"time": int(time.timestamp()), "$insert_id": f"i{number}", "revenue": amount}
        if event != "order":
            properties |= {"distinct_id": f"$device:{user.user}", "$device_id": user.user}
        if event in ("cart", "order"):
            properties |= {"distinct_id": f"c{user.Index}", "$user_id": f"c{user.Index}"}
        if event == "exposure":
            properties |= {"Experiment name": "New checkout", "Variant name": user.arm}
        lines.append(json.dumps({"event": names.get(event, event), "properties": properties}) + "\n")
    return "".join(lines + lines[:40])


def ga4(users):
    names = {"exposure": "experience_impression", "order": "purchase", "page": "page_view"}
    rows = []
    for user, time, event, amount in events(users):
        shown = {"string_value": f"New-Checkout-{user.arm}", "double_value": None}
        value = {"string_value": None, "double_value": amount}
        parameter = (
            {"key": "exp_variant_string", "value": shown} if event == "exposure" else {"key": "value", "value": value}
        )
        rows.append(
            {
                "event_date": f"{time:%Y%m%d}",
                "event_timestamp": int(time.timestamp()) * 10**6,
                "event_name": names.get(event, event),
                "event_params": [parameter],
                "user_pseudo_id": f"1234567890.{1772000000 + user.Index}",
                "user_id": f"c{user.Index}" if event == "order" else None,
                "app_info": {"version": f"1.{user.Index // 2 % 2}"},
                "device": {"category": user.device},
            }
        )
    return pd.DataFrame(rows)


def tables(users):
    """Exposures and orders, as two tables."""
    exposures = users[["user", "seen", "arm", "device"]].set_axis(
        ["User ID", "Assigned At", "Variant", "Device"], axis=1
    )
    orders = users[users.bought].assign(seen=users.seen + pd.Timedelta(days=1))[["user", "seen", "amount"]]
    return exposures, orders.set_axis(["User ID", "Order Date", "Order Total"], axis=1)
