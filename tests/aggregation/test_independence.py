"""An experiment's numbers depend on its own config and data: not on other experiments, ranges or earlier nights."""

import random
import time
import tomllib
from dataclasses import fields, is_dataclass
from datetime import date

import numpy as np
import pytest

from pipeline.aggregation import Aggregator, aggregator
from pipeline.config import Config, load
from pipeline.config.project import ConfigFile
from pipeline.model.errors import DataError
from pipeline.model.table import Needs
from tests.aggregation.shop import CONFIG, ZONE, make_shop

LAST = date(2026, 4, 4)
OTHERS = """
[metrics.mistyped]
source = "events"
kind = "sum"
value = "amonut"

[metrics.fails_on_a_row]
source = "events"
kind = "sum"
value = "cast(event || '' as double)"

[sources.expired]
path = "gone/*.parquet"
unit = "visitor"
time = "ts"
"""
EXPERIMENT = {"source": "exposures", "where": "experiment = 'ramp'", "variant": "variant", "control": "a"}
EXPERIMENTS = {
    "triggered": {"trigger": {"source": "events", "where": "event = 'cart'"}, "primary": "invoiced"},
    "guarded": {"start": date(2026, 3, 22), "primary": "spend", "guardrails": ["returned"], "segments": ["device"]},
    "with_a_typo": {"primary": "orders", "secondary": ["mistyped", "views"], "segments": ["devise"]},
    "with_a_bad_row": {"primary": "orders", "secondary": ["fails_on_a_row", "spend"]},
    "wrong_control": {"primary": "orders", "control": "z"},
    "closed": {"source": "expired", "primary": "orders", "decision": {"variant": "a", "on": date(2026, 4, 1)}},
}


def config_of(folder, names, *, kept=False):
    document = tomllib.loads(CONFIG + OTHERS)
    every = document["experiments"] | {name: EXPERIMENT | keys for name, keys in EXPERIMENTS.items()}
    for name in ("exposures", "events"):
        document["sources"][name]["path"] = name
    config = Config.model_validate(document | {"experiments": {name: every[name] for name in names}})
    return config.loaded_from(ConfigFile(folder / "abreport.toml", config)) if kept else config.at(folder)


def write_part(folder, name, number, rows):
    (folder / name).mkdir(exist_ok=True)
    rows = rows.assign(ts=rows.ts.dt.tz_convert(ZONE).dt.tz_localize(None)) if name == "events" else rows
    rows.to_parquet(folder / name / f"{number}.parquet", index=False)


def night(config, names, memory=1e9):
    with Aggregator(config) as own:
        own.engine.memory = memory
        return own.aggregate(names, LAST)


def assert_same(found, expected, where=""):
    if isinstance(expected, DataError):
        found, expected = str(found), str(expected)
    elif is_dataclass(expected):
        found, expected = ({key.name: getattr(each, key.name) for key in fields(each)} for each in (found, expected))
    elif hasattr(expected, "model_dump"):
        found, expected = found.model_dump(), expected.model_dump()
    if isinstance(expected, dict):
        assert found.keys() == expected.keys(), where
        # Two units may be equally far from 0. Overlaps are with the other experiments, and so depend on them.
        for key in expected.keys() - {"largest", "overlaps", "sql", "setup"}:
            assert_same(found[key], expected[key], f"{where}.{key}")
    elif isinstance(expected, list):
        assert_same(dict(enumerate(found)), dict(enumerate(expected)), where)
    elif isinstance(expected, np.ndarray | float):
        np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-8, err_msg=where)
    else:
        assert found == expected, where


@pytest.mark.parametrize("seed", range(3))
def test_a_result_is_the_same_alone_among_others_in_ranges_and_after_any_history(tmp_path, monkeypatch, seed):
    monkeypatch.setattr("pipeline.sources.stage.sources.SMALLEST_SOURCE", 1)
    chance, shop = random.Random(seed), make_shop(seed, text_ids=seed % 2 == 0, size=200)
    shop.write(tmp_path)
    tables = {"exposures": shop.exposures, "events": shop.events}
    for name, rows in tables.items():
        for number in range(4):
            write_part(tmp_path, name, number, rows[number::8])
    names = chance.sample(["ramp", "open", *EXPERIMENTS], 6)
    among_others = config_of(tmp_path, names, kept=True)
    for _ in range(4):
        time.sleep(0.06)
        with Aggregator(among_others) as own:
            for name in tables:
                own.engine.staged(name, Needs())
        for name, rows in tables.items():
            for number in chance.sample(range(1, 8), 2):
                (tmp_path / name / f"{number}.parquet").unlink(missing_ok=True)
                if chance.random() < 0.7:
                    write_part(
                        tmp_path, name, number, rows[number::8].sample(frac=0.9, random_state=chance.randrange(99))
                    )
    time.sleep(0.06)
    together = night(among_others, names, memory=chance.choice([3e5, 6e5]))
    for name in names:
        assert_same(together[name], night(config_of(tmp_path, [name]), [name])[name], name)


@pytest.fixture
def passes(tmp_path, monkeypatch):
    """The experiments of each pass over a shop's data, as they are made."""
    shop, made, aggregate = make_shop(4, size=100), [], aggregator.aggregate
    shop.write(tmp_path)
    for name in ("exposures", "events"):
        write_part(tmp_path, name, 0, getattr(shop, name))
    monkeypatch.setattr(aggregator, "aggregate", lambda plan, *more: made.append(plan) or aggregate(plan, *more))
    return made


def test_faults_that_binding_finds_cost_no_further_pass(tmp_path, passes):
    found = night(config_of(tmp_path, ["guarded", "with_a_typo", "closed"]), ["guarded", "with_a_typo"])
    assert len(passes) == 1
    assert {extra: "Did you mean" in str(error) for extra, error in found["with_a_typo"].broken.items()} == {
        "mistyped": True,
        "devise": True,
    }
    assert (
        set(found["with_a_typo"].metrics) == {"orders", "views"} and "with_a_typo" in found["guarded"].overlaps[0].names
    )


@pytest.mark.parametrize("faulty", ["with_a_bad_row", "wrong_control"])
def test_a_fault_that_only_rows_show_costs_one_further_pass(tmp_path, passes, faulty):
    found = night(config_of(tmp_path, names := ["guarded", "triggered", faulty]), names)
    assert len(passes) == 2 and not found["guarded"].broken
    assert isinstance(found[faulty], DataError) or list(found[faulty].broken) == ["fails_on_a_row"]


def test_ranges_are_used_where_memory_is_short(tmp_path, passes, monkeypatch):
    made = []
    with Aggregator(config_of(tmp_path, ["guarded"])) as own:
        own.engine.memory, make = 30_000, own.engine.make
        own.engine.make = lambda step: (made.append(step.name), make(step))
        own.aggregate(["guarded"], LAST)
    assert made.count("entries") == made.count("cell_moments") > 1


def test_a_bad_row_fails_only_the_nights_that_reach_it(tmp_path):
    shop = make_shop(6)
    shop.invoices["total"] = shop.invoices.total.astype(str).mask(shop.invoices.paid_on == LAST, "oops")
    path = shop.write(tmp_path)
    path.write_text(path.read_text().replace('value = "total"', "value = \"cast(total || '' as double)\""))
    with Aggregator(load(path)) as own:
        early, last = (own.aggregate(["open"], day)["open"] for day in (date(2026, 3, 29), LAST))
    assert not early.broken
    assert isinstance(last.broken["invoiced"], DataError)
