"""The way in which units and outcomes are counted makes no call by itself."""

from unicodedata import normalize

import numpy as np
import pandas as pd
import pytest

import pipeline


def night(project, config, rows):
    path = project(config, {"rows.csv": rows.to_csv(index=False).encode()})
    [result] = pipeline.run(path, as_of="2026-03-28").experiments
    return result, {check.check: check for check in result.health}


def two_devices(weight, heavy, lift):
    """Heavy buyers draw a variant on each of two devices."""
    random, size = np.random.default_rng(1), 30_000
    users = pd.DataFrame({"id": range(size), "arm": np.where(np.arange(size) % 100 < 100 * weight, "new", "old")})
    is_heavy = random.random(size) < heavy
    users["bought"] = (random.random(size) < np.where(is_heavy, 0.9, 0.03 + lift * (users.arm == "new"))).astype(int)
    again = users[is_heavy].assign(arm=np.where(random.random(is_heavy.sum()) < weight, "new", "old"))
    return pd.concat([users, again])


@pytest.mark.parametrize("metric", ['kind = "proportion", where = "bought"', 'kind = "sum", value = "bought * 40"'])
@pytest.mark.parametrize(
    ("weight", "heavy", "lift", "status"),
    [
        (0.1, 0.03, 0, "fail"),
        (0.8, 0.03, 0, "fail"),
        (0.1, 0.03, 0.2, "warn"),
        (0.1, 0.001, 0, "ok"),
        (0.5, 0.03, 0, None),
    ],
)
def test_leaving_out_units_on_an_uneven_split(project, metric, weight, heavy, lift, status):
    config = f"""
        sources.rows = {{ path = "rows.csv", unit = "id", key = "id" }}
        metrics.main = {{ source = "rows", {metric} }}
        [experiments.test]
        source = "rows"
        variant = "arm"
        control = "old"
        split = {{ old = {1 - weight}, new = {weight} }}
        end = 2026-03-14
        primary = "main"
    """
    result, checks = night(project, config, two_devices(weight, heavy, lift))
    assert getattr(checks.get("uneven_exclusion"), "status", None) == status
    assert (result.verdict == "invalid") == (status == "fail")


@pytest.mark.parametrize(
    ("metric", "advice"),
    [
        ('kind = "proportion"', "“after”"),
        ('kind = "funnel", steps = ["id >= 0", "id < 999"]', None),
        ('kind = "time_to"', "“where”"),
        ('kind = "proportion", after = "1s"', None),
        ('kind = "count"', None),
    ],
)
def test_a_metric_that_the_exposure_satisfies_is_told(project, metric, advice):
    rows = pd.DataFrame({"id": range(200), "arm": ["old", "new"] * 100, "ts": "2026-03-02 10:00"})
    config = f"""
        sources.rows = {{ path = "rows.csv", unit = "id", time = "ts" }}
        metrics.main = {{ source = "rows", window = "7d", {metric} }}
        experiments.test = {{ source = "rows", variant = "arm", control = "old", primary = "main" }}
    """
    result, checks = night(project, config, pd.concat([rows, rows[:70].assign(ts="2026-03-04 09:00")]))
    assert (result.verdict == "invalid") == bool(advice)
    assert advice in checks["met_at_entry"].message if advice else "met_at_entry" not in checks


def test_a_variant_in_two_compositions_is_one(project):
    names = [normalize(form, name) for form in ("NFC", "NFD") for name in ("früher", "später")]
    config = """
        sources.rows = { path = "rows.csv", unit = "id" }
        metrics.main = { source = "rows", kind = "proportion", where = "id < 20" }
        experiments.test = { source = "rows", variant = "arm", control = "früher", primary = "main" }
    """
    result, _ = night(project, config, pd.DataFrame({"id": range(100), "arm": names * 25}))
    assert list(result.units.values()) == [50, 50]
