"""Numbered ids, shards, ranges and events that nights share all give what the plain steps give."""

from dataclasses import fields, is_dataclass
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from pipeline.aggregation import Aggregator
from pipeline.config import load
from pipeline.model.errors import DataError
from tests.aggregation.shop import make_shop

LAST = date(2026, 4, 4)
NIGHTS = [date(2026, 3, 22), date(2026, 3, 29), LAST]
TRIGGERED = """
[experiments.triggered]
source = "exposures"
where = "experiment = 'ramp'"
variant = "variant"
control = "a"
start = 2026-03-20
trigger = { source = "events", where = "event = 'cart'" }
primary = "invoiced"
guardrails = ["returned"]
"""


@pytest.fixture(autouse=True)
def every_source_is_large(monkeypatch):
    monkeypatch.setattr("pipeline.engines.duck_engine._SMALL", 0)


def project(folder, shop):
    path = shop.write(folder)
    path.write_text(path.read_text().replace('"checkout", "large", "invoiced"]', "]") + TRIGGERED)
    return load(path)


def nights(config, days, *, ahead=None, memory=1e9, names=None):
    """Each night's aggregates, and the names of the tables that the nights made."""
    made = []
    with Aggregator(config) as aggregator:
        aggregator.engine.memory = memory
        if ahead:
            aggregator.look_ahead(ahead, LAST)
        make = aggregator.engine.make
        aggregator.engine.make = lambda step: (step.stored and made.append(step.name), make(step))
        return [aggregator.aggregate(names or config.experiments, day) for day in days], made


def scans_events(made):
    return any("source_events" in name for name in made)


def assert_same(found, expected, where=""):
    if is_dataclass(expected):
        found, expected = ({key.name: getattr(each, key.name) for key in fields(each)} for each in (found, expected))
    elif hasattr(expected, "model_dump"):
        found, expected = found.model_dump(), expected.model_dump()
    if isinstance(expected, dict):
        assert found.keys() == expected.keys(), where
        # Two units may be equally far from 0, and the sources' views are numbered as they are opened.
        for key in expected.keys() - {"largest", "sql", "setup"}:
            assert_same(found[key], expected[key], f"{where}.{key}")
    elif isinstance(expected, list):
        assert_same(dict(enumerate(found)), dict(enumerate(expected)), where)
    elif isinstance(expected, np.ndarray | float):
        np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-8, err_msg=where)
    else:
        assert found == expected, where


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    config = project(tmp_path_factory.mktemp("shop"), make_shop(5))
    found, made = nights(config, NIGHTS)
    assert "unit_keys" not in made
    assert all(each.overlaps and each.volumes for each in found[-1].values())
    return config, found


def test_nights_that_share_their_events_equal_nights_on_their_own(plain):
    config, expected = plain
    found, made = nights(config, NIGHTS, ahead=config.experiments)
    assert not scans_events(made)
    assert_same(found, expected)


def test_shards_and_ranges_change_nothing(plain):
    config, expected = plain
    found, made = nights(config, [LAST], memory=60_000)
    assert made.count("unit_keys") > 1 < made.count("cell_volumes")
    assert_same(found, expected[-1:])


@pytest.mark.parametrize("has_ids", [True, False])
def test_exposures_that_are_filed_by_shard_give_the_same_nights(tmp_path, monkeypatch, has_ids):
    monkeypatch.setattr("tempfile.tempdir", str(temporary := tmp_path / "temporary [1]"))
    temporary.mkdir()
    shop = make_shop(8)
    shop.exposures["visitor"] = shop.exposures.visitor.where(np.full(len(shop.exposures), has_ids), "")
    config = project(tmp_path, shop)
    only = config.model_copy(update={"experiments": {"open": config.experiments["open"]}})
    (expected, _), (found, made) = (nights(only, NIGHTS[1:], memory=memory) for memory in (1e9, 20_000))
    assert made.count("entries") > 2 * made.count("unit_keys") > 4
    assert expected[-1]["open"].entered.any() == has_ids
    assert_same(found, expected)


def test_a_night_with_other_units_than_were_numbered_does_its_own_work(tmp_path):
    exposures = pd.DataFrame({"id": range(200), "variant": ["a", "b"] * 100, "ts": pd.Timestamp(LAST - timedelta(9))})
    exposures.to_parquet(tmp_path / "rows.parquet")
    experiment = 'source = "rows", variant = "variant", control = "a", primary = "seen", where = "id {}"'
    (tmp_path / "abreport.toml").write_text(
        'sources.rows = { path = "rows.parquet", unit = "id", time = "ts" }\n'
        'metrics.seen = { source = "rows", kind = "count" }\n'
        f"experiments.few = {{ {experiment.format('< 50')} }}\n"
        f"experiments.all = {{ {experiment.format('>= 0')} }}\n"
    )
    config = load(tmp_path / "abreport.toml")
    with Aggregator(config.model_copy(update={"experiments": {"few": config.experiments["few"]}})) as aggregator:
        aggregator.look_ahead(["few"], LAST)
        assert aggregator.ahead
        aggregator.config = config
        seen = aggregator.aggregate(["all"], LAST)["all"].metrics["seen"].by_day
    assert (seen.n.sum(), seen.mean[..., 0].min()) == (200, 1)


def test_a_bad_row_fails_only_the_nights_that_reach_it(tmp_path):
    shop = make_shop(6)
    shop.invoices["total"] = shop.invoices.total.astype(str).mask(shop.invoices.paid_on == LAST, "oops")
    path = shop.write(tmp_path)
    path.write_text(path.read_text().replace('value = "total"', "value = \"cast(total || '' as double)\""))
    config = load(path)
    (early, last), _ = nights(config, NIGHTS[1:], ahead=config.experiments, names=["open"])
    assert not early["open"].broken
    assert isinstance(last["open"].broken["invoiced"], DataError)


def test_whole_ids_of_two_types_meet_in_every_shard(tmp_path):
    shop = make_shop(7, text_ids=False)
    for rows, kind in ((shop.exposures, "Int32"), (shop.events, "Int64")):
        rows["visitor"] = -rows.visitor.astype(kind)
    config = project(tmp_path, shop)
    (expected,), (found,) = (nights(config, [LAST], memory=memory, names=["open"])[0] for memory in (1e9, 60_000))
    assert expected["open"].metrics["views"].by_day.mean.any()
    assert_same(found, expected)
