"""The examples of docs/programme.md run in order, and each design finds the effect that was simulated."""

import json

import numpy as np
import pandas as pd
import pytest

from tests.docs.pages import follow, page

UNITS = {"checkout": 3000, "rewrite": 8000, "search": 4000, "pricing": 10_000, "spring": 4000, "banner": 4000}
TRUE_LIFTS = {"checkout": 0.3, "rewrite": 0, "search": 0.3, "pricing": 0.3, "spring": 0.1, "banner": 0, "forgotten": 0}


def write_data(folder):
    """Simulate separate users for each design over 15 days. Half of them order, unless the design says otherwise."""
    random, exposures, events = np.random.default_rng(1), [], []
    for name, count in (UNITS | {"forgotten": 500, "ops_cache": 500}).items():
        seconds = random.integers(15 * 86400, size=count)
        users = pd.DataFrame({"user_id": [f"{name}{number}" for number in range(count)]})
        users["ts"] = pd.Timestamp("2026-03-01") + pd.to_timedelta(seconds, "s")
        share = {"search": np.where(seconds < 7 * 86400, 0.1, 0.5), "spring": 0.9}.get(name, 0.5)
        is_new = random.random(count) < share
        exposures.append(users.assign(experiment=name, variant=np.where(is_new, "new", "old")))
        chance = 0.5 * (1 + TRUE_LIFTS.get(name, 0) * is_new)
        if name == "pricing":
            triggers = random.random(count) < 0.2
            events.append(users[triggers].assign(event="pricing"))
            chance = np.where(triggers, chance, 0.1)
        if name == "banner":
            has_coupon = random.random(count) < 0.5
            exposures.append(users.assign(experiment="coupon", variant=np.where(has_coupon, "new", "old")))
            chance = np.where(is_new == has_coupon, 0.5, 0.65)
        for event, chances in {"order": chance, "error": 0.3}.items():
            events.append(users[random.random(count) < chances].assign(event=event))
    pd.concat(exposures).to_csv(folder / "exposures.csv", index=False)
    pd.concat(events).to_csv(folder / "events.csv", index=False)


def test_each_design_finds_the_effect_that_was_simulated(tmp_path):
    write_data(tmp_path)
    follow(page("programme"), tmp_path, config="teams/payments.toml")
    night = json.loads((tmp_path / "reports/2026-03-15/results.json").read_text(encoding="utf-8"))
    results = {result["name"]: result for result in night["experiments"]}
    assert results.keys() == {*TRUE_LIFTS, "coupon"}
    for name, lift in TRUE_LIFTS.items():
        row = results[name]["results"][0]
        findings = [check["check"] for check in results[name]["health"] if check["status"] != "ok"]
        assert row["lift_low"] < lift < row["lift_high"], name
        assert findings == (["interaction"] if name == "banner" else []), name
    winners = {name for name, result in results.items() if result["verdict"] == "ship"}
    assert winners == {"checkout", "rewrite", "search", "pricing"}
    assert results["pricing"]["triggered_share"] == pytest.approx(0.2, abs=0.01)
    overall_lift = 0.2 * 0.15 / (0.2 * 0.5 + 0.8 * 0.1)
    assert results["pricing"]["results"][0]["overall_lift"] == pytest.approx(overall_lift, abs=0.05)
