"""Logging in to SMTP with a token, against a real token service and a real mail server."""

import sys
from urllib.parse import parse_qsl

import pytest

from pipeline.config import load
from pipeline.model.errors import ConfigError
from tests.nights.server import free_port
from tests.nights.shop import contents
from tests.nights.web import HANG, HANG_UP, web

SECRET, TOKEN = "s3cret~with&signs", "t0ken-" + "x" * 20


def granted(token):
    return 200, {"token_type": "Bearer", "expires_in": 3599, "access_token": token}


@pytest.fixture
def service():
    with web(granted(TOKEN)) as server:
        yield server


@pytest.fixture
def mailer(shop, sound_night, serve, service, monkeypatch):
    """Start a mail server that takes TOKEN, with a night to send."""
    monkeypatch.setenv("ABREPORT_SMTP_CLIENT_SECRET", SECRET)

    def start(url=service.url, more="", **keys):
        server = serve(**{"user": None, "alert_to": None} | keys)
        server.token = TOKEN
        shop.mail += f'[mail.oauth]\ntoken_url = "{url}/tenant/token"\nclient_id = "app-1"\n{more}\n'
        shop.save()
        return server

    return start


def reason(shop):
    return shop.send(5).failed["digest", "board@example.com"]


@pytest.mark.parametrize("token", [TOKEN, "y" * 700], ids=["short", "too long for a command"])
def test_one_token_from_client_credentials_serves_every_login(shop, mailer, service, token):
    server = mailer()
    service.usual, server.token, server.most_recipients = granted(token), token, 1
    assert len(shop.send(5).sent) == 2
    [(path, _, form)] = service.requests
    assert path == "/tenant/token" and dict(parse_qsl(form.decode())) == {
        "grant_type": "client_credentials",
        "client_id": "app-1",
        "client_secret": SECRET,
        "scope": "https://outlook.office365.com/.default",
    }
    assert server.logins == [f"user=experiments@example.com\1auth=Bearer {token}\1\1"] * 2


def test_a_refused_application_is_named_without_its_secret_and_not_tried_again(shop, mailer, service, caplog):
    server = mailer()
    service.usual = 401, {"error": "invalid_client", "error_description": f"AADSTS7000222: {SECRET}\r\nhas expired."}
    assert "invalid_client: AADSTS7000222: *** has expired" in reason(shop)
    assert len(service.requests) == 1 and not server.logins and SECRET not in caplog.text


def test_a_refused_token_is_never_shown(shop, mailer):
    mailer().token = "another"
    assert "535 5.7.3 *** is wrong. Check that the application may send" in reason(shop)
    assert not any(TOKEN.encode() in content for content in contents(shop.reports).values())


def test_a_busy_service_is_waited_for(shop, mailer, service, monkeypatch):
    mailer()
    waits = []
    monkeypatch.setattr("pipeline.delivery.retries.sleep", waits.append)
    service.answers = [(429, "", ("Retry-After", "7")), HANG_UP]
    assert not shop.send(5).failed and waits == [7, 0]


def test_a_service_that_hangs_or_is_down_is_given_up_on(shop, mailer, service):
    mailer(timeout=0.05)
    service.usual = HANG
    assert "timed out. Tried 3 times." in reason(shop)
    mailer(f"http://127.0.0.1:{free_port()}")
    assert "cannot be reached" in reason(shop)


@pytest.mark.parametrize("answer", [(200, "<html>"), (200, []), (200, {}), (404, ""), (307, "", ("Location", "/else"))])
def test_an_answer_without_a_token_points_at_the_address(shop, mailer, service, answer):
    mailer()
    service.usual = answer
    assert "mail.oauth" in reason(shop) and len(service.requests) == 1


def test_the_secret_goes_only_to_a_trusted_service(shop, mailer, monkeypatch):
    with web(granted(TOKEN), shop.folder / "service.pem") as service:
        mailer(service.url)
        assert "no trusted certificate" in reason(shop) and not service.requests
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(shop.folder / "service.pem"))
        assert not shop.send(5).failed


def test_what_is_missing_is_asked_for(shop, mailer, monkeypatch):
    mailer()
    monkeypatch.setitem(sys.modules, "requests", None)
    assert "abreport[oauth]" in reason(shop)
    monkeypatch.delenv("ABREPORT_SMTP_CLIENT_SECRET")
    assert "$ABREPORT_SMTP_CLIENT_SECRET is not set" in reason(shop)


@pytest.mark.parametrize(
    ("keys", "says"),
    [
        ({"url": "http://login.example.com"}, "https://"),
        ({"more": 'client_secret = "hunter2"'}, "ABREPORT_SMTP_CLIENT_SECRET"),
        ({"security": "none"}, "unencrypted"),
    ],
)
def test_settings_that_would_give_the_secret_away_are_refused(shop, mailer, keys, says):
    mailer(**keys)
    with pytest.raises(ConfigError) as refusal:
        load(shop.config)
    assert says in str(refusal.value) and "hunter2" not in str(refusal.value)
