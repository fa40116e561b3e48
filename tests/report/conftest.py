from datetime import date
from textwrap import dedent
from types import SimpleNamespace

import pytest

import pipeline
from pipeline.commands import demo
from tests.report import samples


def _run(folder):
    night = pipeline.run(folder / "abreport.toml", samples.AS_OF)
    return SimpleNamespace(night=night, root=folder / "reports", folder=folder / "reports" / samples.AS_OF)


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """The demo's night: every kind of metric, and every verdict but `error`."""
    folder = tmp_path_factory.mktemp("shop")
    demo.write(folder, date.fromisoformat(samples.AS_OF))
    return _run(folder)


@pytest.fixture(scope="session")
def awkward(tmp_path_factory):
    folder = tmp_path_factory.mktemp("awkward")
    config, files = samples.awkward()
    for name, text in {"abreport.toml": dedent(config), **files}.items():
        (folder / name).write_text(text, encoding="utf-8", newline="")
    return _run(folder)
