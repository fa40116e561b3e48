"""Slack and Teams, against a real web server."""

import json
import logging
from contextlib import suppress
from dataclasses import replace
from socketserver import BaseRequestHandler, ThreadingTCPServer
from threading import Thread

import pytest

from pipeline.config import load
from pipeline.config.delivery import keeps_secrets
from pipeline.model.errors import ConfigError
from tests.nights.server import SOUND_WIN, edit_night, free_port, text
from tests.nights.shop import FLAT, contents
from tests.nights.web import HANG, HANG_UP, SLOW_BODY, SLOW_HEAD, web

KEY = "s3cr3tpath"
each_service = pytest.mark.parametrize("service", ["slack", "teams"])


@pytest.fixture
def waits(monkeypatch):
    waited = []
    monkeypatch.setattr("pipeline.delivery.retries.sleep", waited.append)
    return waited


@pytest.fixture
def short_deadline(monkeypatch):
    """A server that trickles never meets the socket's own timeout, so there is no need to wait for that."""
    monkeypatch.setattr("pipeline.delivery.retries._HEAD_START", 0.2)


@pytest.fixture
def hook(sound_night, monkeypatch, waits):
    with web() as server:
        monkeypatch.setenv("HOOK", f"{server.url}/digest/T0/{KEY}?sig={KEY}2\n")
        monkeypatch.setenv("ALERTS", f"{server.url}/alerts/{KEY}")
        yield server


def add(shop, service, keys=""):
    shop.mail += f'\n[{service}]\nwebhook = "${{HOOK}}"\n{keys}\n'
    shop.save()


def parts(value):
    """Every object within a payload."""
    if isinstance(value, dict):
        yield value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from parts(inner)


def words(post):
    return " ".join(part["text"] for part in parts(post) if isinstance(part.get("text"), str))


def test_every_channel_gets_a_night_once_and_one_that_fails_costs_no_other(shop, hook, serve):
    server = serve()
    add(shop, "slack")
    add(shop, "teams")
    hook.answers = [(404, "no_service")]
    assert list(shop.send(5).failed) == [("digest", "slack")]
    assert "slack: 127.0.0.1" in text(server.inbox("data")[0]) and "404 no_service" in text(server.inbox("data")[0])
    assert shop.send(5).sent == [("digest", "slack")]
    assert not shop.send(5).sent
    assert len(hook.requests) == 3 and len(server.inbox("board")) == 1
    assert len(shop.send(5, again=True).sent) == 4


def test_slack_gets_block_kit(shop, hook):
    add(shop, "slack", 'base_url = "https://example.com/r"')
    shop.run(5, formats="html")
    shop.send(5)
    [(_, headers, body)], [post] = hook.requests, hook.posts()
    assert (
        headers.get_content_type() == "application/json"
        and contents(shop.reports / "mail")["2026-03-05/digest-1.slack"] == body
    )
    assert post["text"] == "1 to ship (5 Mar 2026)" and "Ship new" in words(post)
    assert {part.get("type") for part in parts(post["blocks"])} - {None} == {
        "header",
        "plain_text",
        "rich_text",
        "rich_text_section",
        "text",
        "link",
    }
    assert [part["url"] for part in parts(post) if "url" in part] == [
        f"https://example.com/r/2026-03-05/{page}.html" for page in ("checkout", "index")
    ]


def test_teams_gets_an_adaptive_card(shop, hook):
    add(shop, "teams")
    hook.usual = 202, ""
    assert shop.send(5).sent == [("digest", "teams")]
    [post] = hook.posts()
    [attachment] = post["attachments"]
    assert (post["type"], attachment["contentType"]) == ("message", "application/vnd.microsoft.card.adaptive")
    assert {part.get("type") for part in parts(attachment["content"])} - {None} == {
        "AdaptiveCard",
        "RichTextBlock",
        "TextRun",
    }
    assert "Ship new" in words(post)


@each_service
def test_a_title_pings_nobody_and_stays_text(shop, hook, service):
    title = "<!channel> <@U1> <at>All</at> *a* [b](https://example.com) {{DATE(2026-03-01T00:00:00Z)}} & c"
    shop.set("checkout", f'title = "{title}"\nowner = "<!here>"\ntitles = {{ new = "<!everyone>" }}')
    add(shop, service, 'alert_webhook = "${ALERTS}"')
    shop.run(5)
    shop.send(5)
    shop.break_data("checkout")
    shop.run(6)
    shop.send(6)
    assert len(hook.requests) == 3
    for post in hook.posts():
        assert not any(opening in words(post) for opening in ("<!", "<@", "<at", "{{"))
        assert title in words(post).replace("\N{WORD JOINER}", "")
        assert not any(part.get("type") in ("mrkdwn", "TextBlock") or "entities" in part for part in parts(post))


@each_service
@pytest.mark.parametrize(("count", "title"), [(60, "Test"), (400, "Test"), (3, "東" * 9000)], ids=["60", "400", "long"])
def test_a_post_keeps_within_the_services_limits(shop, hook, service, count, title):
    add(shop, service, 'alert_webhook = "${ALERTS}"')

    def many(one):
        sound = [replace(one, name=f"e{n}", title=f"{title} {n}.") for n in range(count)]
        return [*sound, replace(one, verdict="error", reason="Line\n\n" * 300)]

    edit_night(shop, 5, many)
    assert len(shop.send(5).sent) == 2
    for _, _, body in hook.requests:
        post = json.loads(body)
        assert all(0 < len(part["text"]) <= 3000 for part in parts(post) if isinstance(part.get("text"), str))
        assert len(body) < 28_000 if service == "teams" else len(post["blocks"]) <= 50 and len(words(post)) < 13_000
    digest, alert = map(words, hook.posts())
    assert ("more did not fit" in digest) == (count == 400) and "more lines did not fit" in alert
    told = json.loads((shop.reports / "mail/2026-03-05/digest-1.json").read_bytes())["seen"]
    assert len(told.keys() - {"checkout"}) == digest.count("Ship new")


@pytest.mark.parametrize(
    ("answer", "wait"),
    [
        ((429, "rate_limited", ("Retry-After", "30")), 30),
        ((429, "", ("Retry-After", "soon")), 2),
        ((200, "Microsoft Teams endpoint returned HTTP error 429 with ContextId 1"), 2),
        ((503, ""), 2),
    ],
)
def test_a_service_that_throttles_is_waited_for(shop, hook, waits, answer, wait):
    add(shop, "teams")
    hook.answers = [answer]
    assert shop.send(5).sent and waits == [wait] and len(hook.requests) == 2


@pytest.mark.parametrize(
    ("answer", "says", "tries"),
    [
        ((429, "rate_limited"), "429 rate_limited. Tried 3 times.", 3),
        ((429, "", ("Retry-After", "3600")), "wait of 3,600 seconds", 1),
        ((410, "channel_is_archived"), "410 channel_is_archived. Check that slack.webhook", 1),
        ((200, "Microsoft Teams endpoint returned HTTP error 413"), "refused the post: 413", 1),
        ((302, "", ("Location", "/elsewhere")), "refused the post: 302", 1),
    ],
)
def test_a_refused_post_leaves_no_record_and_is_sent_next_time(shop, hook, answer, says, tries):
    add(shop, "slack")
    hook.answers = [answer] * tries
    assert says in shop.send(5).failed["digest", "slack"]
    assert len(hook.requests) == tries and not contents(shop.reports / "mail")
    assert shop.send(5).sent


@pytest.mark.parametrize("answer", [HANG, HANG_UP, (504, "")])
def test_a_post_that_is_never_confirmed_is_repeated_only_by_the_next_send(shop, hook, caplog, answer):
    add(shop, "slack", "timeout = 0.5")
    hook.answers = [answer]
    assert "did not confirm" in shop.send(5).failed["digest", "slack"] and len(hook.requests) == 1
    assert shop.send(5).sent and "may arrive twice" in caplog.text


def test_a_call_that_may_have_arrived_is_corrected_too(shop, hook):
    add(shop, "slack")
    hook.answers = [HANG_UP]
    shop.send(5)
    shop.add("checkout", FLAT)
    shop.run(5)
    shop.send(5)
    assert "Do not act on “Ship new”" in words(hook.posts()[1])


@pytest.mark.parametrize("lost", [1, 2])
def test_a_call_that_may_have_arrived_is_withdrawn_on_a_later_night_and_only_once(shop, hook, lost):
    add(shop, "slack", 'when = "changes"')
    hook.answers = [HANG_UP] * lost
    shop.send(5)
    shop.add("checkout", SOUND_WIN, 'break_even = "60%"')
    for day in (6, 7, 8):
        shop.run(day)
        shop.send(day)
    withdrawals = ["Do not act on “Ship new”" in words(post) for post in hook.posts()]
    assert withdrawals == [False] + [True] * lost


@pytest.mark.parametrize(("answer", "sent"), [(SLOW_HEAD, ["teams"]), (SLOW_BODY, ["slack", "teams"])])
def test_an_answer_that_trickles_in_does_not_block_the_next_channel(shop, hook, short_deadline, answer, sent):
    add(shop, "slack", "timeout = 0.3")
    add(shop, "teams")
    hook.answers = [answer]
    assert [reader for _, reader in shop.send(5).sent] == sent


@pytest.mark.parametrize("trouble", ["none", "echoed", "down", "malformed", "unset"])
def test_the_webhook_is_in_no_file_log_or_message(shop, hook, monkeypatch, caplog, trouble):
    caplog.set_level(logging.DEBUG)
    add(shop, "slack", f'alert_webhook = "{hook.url}/alerts/{KEY}"')
    if trouble == "echoed":
        hook.answers = [(400, f"No /digest/T0/{KEY}, nor signature '{KEY}2'")]
    elif trouble != "none":
        address = {"down": f"http://127.0.0.1:{free_port()}/{KEY}", "malformed": f"{hook.url}/{KEY} x", "unset": ""}
        monkeypatch.setenv("HOOK", address[trouble])
    delivery = shop.send(5)
    shop.send(5, dry_run=True)
    assert bool(delivery.failed) == bool(hook.posts("/alerts")) == (trouble != "none")
    assert KEY not in f"{delivery}{caplog.text}{contents(shop.reports)}{hook.posts()}{load(shop.config)!r}"


@pytest.mark.parametrize(
    "table",
    [
        "[slack]\nwebhook = URL",
        '[slack]\nwebhook = ["URL"]',
        '[teams]\nurl = "URL"',
        '[teams]\nwebhook = "URL',
        "[slack]",
    ],
)
def test_a_wrong_table_is_refused_without_showing_the_webhook(shop, table):
    shop.mail = table.replace("URL", f"https://example.com/{KEY}")
    shop.add("checkout")
    with pytest.raises(ConfigError) as refusal:
        load(shop.config)
    assert KEY not in str(refusal.value)


def test_only_this_machine_is_reached_without_encryption():
    assert all(
        map(keeps_secrets, ["https://a-1.example.com:443/x?sig=a%2F", "http://localhost:80/x", "http://[::1]/x"])
    )
    unsafe = [
        "http://example.com/x",
        "http://localhost.example.com/x",
        "http://localhost@example.com/",
        "file:///x",
        "x",
    ]
    assert not any(map(keeps_secrets, unsafe))


def test_a_post_goes_only_to_a_trusted_service(shop, hook, monkeypatch):
    add(shop, "slack")
    monkeypatch.setenv("no_proxy", "*")
    with web(ca_file=shop.folder / "service.pem") as service:
        monkeypatch.setenv("HOOK", f"{service.url}/{KEY}")
        assert "is not trusted" in shop.send(5).failed["digest", "slack"] and not service.requests
        monkeypatch.setenv("SSL_CERT_FILE", str(shop.folder / "service.pem"))
        assert shop.send(5).sent


def test_each_channel_has_its_own_when(shop, hook):
    add(shop, "slack", 'when = "changes"')
    add(shop, "teams")
    shop.send(5)
    shop.run(6)
    assert shop.send(6).sent == [("digest", "teams")]


def test_a_dry_run_writes_each_payload_and_needs_no_webhook(shop, hook, monkeypatch):
    add(shop, "slack")
    add(shop, "teams")
    monkeypatch.delenv("HOOK")
    previews = shop.send(5, dry_run=True).previews
    assert [path.name for path in previews] == ["preview-digest.slack", "preview-digest.teams"]
    assert all("Ship new" in words(json.loads(path.read_bytes())) for path in previews) and not hook.requests


def test_a_night_that_fails_altogether_reaches_the_alert_webhook_though_mail_is_what_broke(shop, hook, abreport):
    shop.mail = "[mail]\nhost = unquoted\n"
    add(shop, "teams", 'alert_webhook = "${ALERTS}"')
    assert abreport("run", "--as-of", "2026-03-05", "--send").returncode == 2
    [post] = hook.posts("/alerts")
    assert "The nightly run failed" in words(post) and len(hook.requests) == 1


def test_without_any_channel_send_says_what_to_add(shop, hook):
    with pytest.raises(ConfigError, match=r"no \[mail\], \[slack\] or \[teams\]"):
        shop.send(5)


def test_a_mail_server_that_trickles_its_greeting_does_not_block_the_chats(shop, hook, short_deadline):
    class Trickle(BaseRequestHandler):
        def handle(self):
            with suppress(OSError):
                while not hook.closing.wait(0.02):
                    self.request.sendall(b"220-wait\r\n")

    with ThreadingTCPServer(("127.0.0.1", 0), Trickle) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        shop.mail = '[mail]\nfrom = "a@example.com"\nto = "b@example.com"\nhost = "127.0.0.1"\ntimeout = 0.1\n'
        shop.mail += f"port = {server.server_address[1]}\n"
        add(shop, "slack")
        delivery = shop.send(5)
        server.shutdown()
    assert delivery.sent == [("digest", "slack")] and list(delivery.failed) == [("digest", "b@example.com")]
