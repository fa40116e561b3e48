import shutil

import pytest

from tests.nights.server import PASSWORD, SOUND_WIN, Server
from tests.nights.shop import Shop


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path)


@pytest.fixture(scope="session")
def _sound_reports(tmp_path_factory):
    shop = Shop(tmp_path_factory.mktemp("sound"))
    shop.add("checkout", SOUND_WIN)
    shop.run(5)
    return shop.reports


@pytest.fixture
def sound_night(shop, _sound_reports):
    """Give the shop a stored night of 5 March, with a win and no warning. The night is run once, and copied."""
    shop.add("checkout", SOUND_WIN)
    shutil.copytree(_sound_reports, shop.reports)


@pytest.fixture
def serve(shop, monkeypatch):
    """Start a server, and point the shop's [mail] at it."""
    monkeypatch.setenv("ABREPORT_SMTP_PASSWORD", PASSWORD)
    monkeypatch.setattr("pipeline.delivery.email.smtp.WAITS", (0, 0))
    started = []

    def start(listens="starttls", certified="127.0.0.1", **keys):
        server = Server(shop.folder, listens, certified)
        server.controller.start()
        started.append(server)
        shop.mail = server.table(**keys)
        shop.save()
        return server

    yield start
    for server in started:
        server.controller.stop()
