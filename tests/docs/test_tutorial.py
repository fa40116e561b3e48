"""The tutorial takes a reader from a CSV file to a delivered digest, and the nightly page adds chat to that project."""

from datetime import datetime, timedelta
from random import Random

from tests.docs.pages import examples, follow, page, sections
from tests.nights.server import Server, text
from tests.nights.web import web


def write_events(folder):
    """Continue the tutorial's first rows for three weeks, in which 30% buy with blue and 40% with green."""
    [start], random, rows = examples(page("tutorial"), "csv"), Random(1), []
    for user in range(3, 3000):
        time = datetime(2026, 3, 1) + timedelta(minutes=random.randrange(21 * 24 * 60 - 10))
        variant = random.choice(["blue", "green"])
        rows.append(f"u{user},{time:%F %R},{variant},visit,\n")
        if random.random() < {"blue": 0.3, "green": 0.4}[variant]:
            rows.append(f"u{user},{time + timedelta(minutes=9):%F %R},{variant},purchase,{random.randrange(20, 80)}\n")
    (folder / "events.csv").write_text(start + "".join(rows))


def test_a_reader_gets_from_a_csv_file_to_a_delivered_digest(tmp_path, monkeypatch):
    write_events(tmp_path)
    server = Server(tmp_path)
    server.password = "your password"
    own_server = f'host = "127.0.0.1"\nport = {server.port}\nca_file = "ca.pem"'
    tutorial = page("tutorial").replace('host = "smtp.example.com"', own_server)
    assert own_server in tutorial
    server.controller.start()
    try:
        follow(tutorial, tmp_path)
    finally:
        server.controller.stop()
    [mail] = server.inbox("you")
    assert "Ship green" in text(mail)
    assert "metrics.visit" not in (tmp_path / "abreport.toml").read_text("utf-8"), "each user's one visit is its entry"
    assert [part.get_filename() for part in mail.iter_attachments()] == ["test.html"]

    with web() as chat:
        monkeypatch.setenv("SLACK_WEBHOOK", chat.url)
        monkeypatch.setenv("TEAMS_WEBHOOK", chat.url)
        follow(sections("nightly")["Slack and Teams"] + "```sh\nabreport send --as-of 2026-03-21\n```", tmp_path)
        assert len(chat.posts()) == 2
