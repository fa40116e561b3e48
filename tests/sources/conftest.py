from contextlib import ExitStack

import pytest

from pipeline.sources.typing import converter, fields
from tests.sources.nights import Project
from tests.sources.reader import Reader


@pytest.fixture
def read(tmp_path):
    """Write files, and open them as the source `rows`, whose keys are given. `others` are further sources."""
    with ExitStack() as stack:
        yield lambda files=None, **keys: Reader(stack, tmp_path, files or {}, **keys)


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """A project whose tiny files are kept and sampled, as large ones are."""
    monkeypatch.setattr("pipeline.sources.stage.sources.SMALLEST_SOURCE", 1)
    for module in (converter, fields):
        monkeypatch.setattr(module, "SAMPLE_ROWS", 20)
    return Project(tmp_path, monkeypatch)
