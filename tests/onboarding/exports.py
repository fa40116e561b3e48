"""One small experiment, exported as different tools would."""

import json
from datetime import datetime

import numpy as np
import pandas as pd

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


def events(users):
    """(user's row, time, event, amount): a view before entry, the exposure, then a cart, an order and a refund."""
    day = pd.Timedelta(days=1)
    for user in users.itertuples():
        yield user, user.seen - 15 * day, "page", None
        yield user, user.seen, "exposure", None
        yield user, user.seen + day / 2, "cart", 5.0
        if user.bought:
            yield user, user.seen + day, "order", user.amount
        if user.bought and user.Index % 10 == 0:
            yield user, user.seen + 2 * day, "refund", user.amount


def segment(users):
    names = {"exposure": "Experiment Viewed", "cart": "Product Added", "order": "Order Completed"}
    lines = []
    for number, (user, time, event, amount) in enumerate(events(users)):
        shown = {"experiment_id": "19", "experiment_name": "New Checkout", "variation_id": str(user.Index % 2)}
        message = {
            "messageId": f"m{number}",
            "anonymousId": user.user,
            "userId": f"c{user.Index}" if event in ("order", "refund") else None,
            "type": "page" if event == "page" else "track",
            "receivedAt": f"{LAST_DAY}T00:00:00.000Z",
            "timestamp": f"{time:%Y-%m-%dT%H:%M:%S}.000Z",
            "context": {"library": {"version": f"1.{number % 2}"}, "device": {"type": user.device}},
            "properties": shown | {"variation_name": user.arm} if event == "exposure" else {"revenue": amount},
        }
        lines.append(json.dumps(message | ({} if event == "page" else {"event": names.get(event, "Order Refunded")})))
    return "\n".join(lines + lines[:40]) + "\n"


def amplitude(users):
    names = {"exposure": "$exposure", "order": "Purchase", "page": "View Page"}
    lines = (
        {
            "amplitude_id": 10**11 + user.Index,
            "device_id": f"d{user.Index}",
            "user_id": user.user if user.bought else None,
            "event_id": number % 5,
            "server_upload_time": f"{LAST_DAY} 00:00:00.000000",
            "event_time": f"{time:%Y-%m-%d %H:%M:%S}.000000",
            "event_type": names.get(event, event),
            "platform": user.device,
            "version_name": f"2.{user.Index % 3}",
            "event_properties": {"flag_key": "new-checkout", "variant": user.arm}
            if event == "exposure"
            else {"$revenue": amount},
            "user_properties": {"[Experiment] new-checkout": user.arm},
        }
        for number, (user, time, event, amount) in enumerate(events(users))
    )
    return "".join(json.dumps(line) + "\n" for line in lines)


def tables(users):
    """Exposures and orders, as two tables."""
    exposures = users[["user", "seen", "arm", "device"]].set_axis(
        ["User ID", "Assigned At", "Variant", "Device"], axis=1
    )
    orders = users[users.bought].assign(seen=users.seen + pd.Timedelta(days=1))[["user", "seen", "amount"]]
    return exposures, orders.set_axis(["User ID", "Order Date", "Order Total"], axis=1)
