from contextlib import ExitStack

import pytest

from tests.sources.reader import Reader


@pytest.fixture
def read(tmp_path):
    """Write files, and open them as the source `rows`, whose keys are given. `others` are further sources."""
    with ExitStack() as stack:
        yield lambda files=None, **keys: Reader(stack, tmp_path, files or {}, **keys)
