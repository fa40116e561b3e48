import pytest

from tests.nights.server import PASSWORD, Server
from tests.nights.shop import Shop


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path)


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
