"""One project on both engines."""

import json

import pytest

from pipeline import run
from pipeline.config import load


def on_spark(config, address, setup=()):
    return config.model_copy(update={"engine": config.engine.model_copy(update={"spark": address, "setup": setup})})


def results(config, as_of, out):
    """results.json, less its SQL."""
    run(config, as_of, out=out, formats="json")
    found = json.loads((out / as_of / "results.json").read_text())
    for experiment in found["experiments"]:
        assert experiment["verdict"] != "error", experiment["reason"]
        experiment.pop("sql", None)
    return found


def assert_same_results(path, address, as_of):
    config = load(path)
    expected = results(config, as_of, path.parent / "duckdb")
    assert_close(results(on_spark(config, address), as_of, path.parent / "spark"), expected)
    return expected["experiments"]


def assert_close(found, expected, where="results"):
    if isinstance(expected, dict):
        assert list(found) == list(expected), where
        for key in expected:
            assert_close(found[key], expected[key], f"{where}.{key}")
    elif isinstance(expected, list | tuple):
        assert len(found) == len(expected), where
        for place, (one, other) in enumerate(zip(found, expected, strict=True)):
            assert_close(one, other, f"{where}[{place}]")
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=1e-9, abs=1e-12, nan_ok=True), where
    else:
        assert found == expected, where
