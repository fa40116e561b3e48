import pytest

from tests.nights.web import web
from tests.programme.company import Company


@pytest.fixture
def company(tmp_path):
    return Company(tmp_path)


@pytest.fixture
def hook(monkeypatch):
    with web() as server:
        monkeypatch.setenv("HOOK", server.url)
        yield server
