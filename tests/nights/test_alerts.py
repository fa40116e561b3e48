"""What `alert_to` hears, and how often."""

import json
from dataclasses import replace

import pytest

from pipeline.config import load
from pipeline.history.store import open_store
from pipeline.model.errors import Fault
from pipeline.model.results import Check
from tests.nights.server import SOUND_WIN, edit_night, text
from tests.nights.shop import FLAT, contents, march

WARNING = Check(check="missing_days", status="warn", message="Days are missing.")
SPLIT = Check(check="sample_ratio", status="fail", message="The split is off.")
BLIND = Check(check="blind_guardrail", status="fail", message="A guardrail is blind.")


def alerted(shop, *nights):
    """Send a night for each list of findings, or without a result for None. Gives the days that had an alert."""
    shop.add("checkout", FLAT)
    days = []
    for day, checks in enumerate(nights, 1):
        shop.run(day)
        verdict = "error" if checks is None else "invalid" if {SPLIT, BLIND} & set(checks) else "keep_running"
        found = {"verdict": verdict, "health": tuple(checks or ())}
        edit_night(shop, day, lambda one, found=found: [replace(one, **found)])
        days += [day for _ in range(2) for kind, _ in shop.send(day).sent if kind == "alert"]
    return days


def on(*days):
    return [replace(WARNING, bad_days=tuple(map(march, days)))]


@pytest.mark.parametrize(
    ("when", "nights", "days"),
    [
        ("always", [[WARNING]] * 3, [1]),
        ("always", [[WARNING], [], [WARNING]], [1, 3]),
        ("always", [[WARNING], None, [WARNING]], [1, 2]),
        ("always", [on(1), on(1, 2), on(1, 2), on(1, 2, 4)], [1, 4]),
        ("always", [[SPLIT]] * 2, [1, 2]),
        ("changes", [[SPLIT], [SPLIT], [SPLIT, BLIND], [BLIND]], [1, 3]),
    ],
    ids=["warning", "returns", "night without a result", "another outage", "fail", "each fail"],
)
def test_a_warning_is_told_once_and_each_fail_is_told(shop, serve, when, nights, days):
    serve(when=when)
    assert alerted(shop, *nights) == days


def test_a_warning_is_not_repeated_beside_a_later_fail(shop, serve):
    server = serve()
    alerted(shop, [WARNING], [WARNING, SPLIT])
    first, second = server.inbox("data")
    assert first["Subject"].startswith("Needs a look: 1 with a warning") and WARNING.message in text(first)
    assert SPLIT.message in text(second) and WARNING.message not in text(second)


def test_a_warning_that_did_not_arrive_is_told_the_next_night(shop, serve):
    serve().recipient_answers["data@example.com"] = ["550 No"] * 2
    assert alerted(shop, [WARNING], [WARNING], [WARNING]) == [2]


def test_a_rerun_that_finds_new_trouble_is_told_the_same_night(shop, serve):
    server = serve()
    alerted(shop, [WARNING])
    alerted(shop, [WARNING, SPLIT])
    assert [SPLIT.message in text(alert) for alert in server.inbox("data")] == [False, True]


def test_an_alert_in_a_record_without_troubles_is_not_repeated(shop, serve):
    serve()
    receipt = {"format": 1, "recipients": ["data@example.com"], "seen": {"checkout": {"since": "2026-03-01"}}}
    (shop.reports / "mail/2026-03-01").mkdir(parents=True)
    (shop.reports / "mail/2026-03-01/alert-1.json").write_text(json.dumps(receipt))
    assert alerted(shop, [SPLIT], [SPLIT]) == [2]


def test_a_raw_cell_reaches_only_the_alert(shop, serve):
    shop.add("checkout", [100, "jo@private.example", 100])
    server = serve()
    shop.run(3)
    shop.send(3)
    assert "jo@private.example" in text(server.inbox("data")[0])
    files = contents(shop.reports)
    copies = [name for name, content in files.items() if b"jo@priv" in content.replace(b"=\r\n", b"")]
    assert sorted(copies) == [".abreport/faults/2026-03-03.json", ".abreport/mail/2026-03-03/alert-1.eml"]
    assert all((shop.reports / copy).stat().st_mode & 0o077 == 0 for copy in copies)


def test_an_alert_that_an_earlier_release_kept_moves_to_the_private_folder(shop, serve):
    shop.add("checkout")
    serve()
    shop.run(3)
    (shop.reports / "mail/2026-03-01").mkdir(parents=True)
    (shop.reports / "mail/2026-03-01/alert-1.slack").write_text("a raw cell")
    shop.send(3)
    holders = [name for name, content in contents(shop.reports).items() if content == b"a raw cell"]
    assert holders == [".abreport/mail/2026-03-01/alert-1.slack"]


@pytest.mark.parametrize(("when", "alerts"), [("always", 2), ("changes", 1)])
def test_a_broken_secondary_metric_is_told_though_the_verdict_stands(shop, serve, when, alerts):
    shop.add("checkout", SOUND_WIN)
    server = serve(when=when)
    fault = Fault(cost="metric", experiment="checkout", summary="checkout lacks likes.", detail="Row 2 has 'plenty'.")
    for day in (5, 6):
        shop.run(day)
        with open_store(load(shop.config), None) as store:
            store.save_faults(march(day), [fault])
        shop.send(day)
    assert "Ship new" in text(server.inbox("board")[0]) and "plenty" not in text(server.inbox("board")[0])
    assert [fault.detail in text(alert) for alert in server.inbox("data")] == [True] * alerts


def with_template(shop, name, source):
    (shop.folder / "own" / name).parent.mkdir(parents=True)
    (shop.folder / "own" / name).write_text(source)
    shop.mail += '[report]\ntemplates = "own"\n'
    shop.save()


@pytest.mark.parametrize("name", ["mail/digest.html", "mail/alert.txt", "experiment.html"])
def test_a_broken_template_costs_no_message_and_is_told_once(shop, serve, name):
    shop.add("checkout", SOUND_WIN)
    shop.add("search", FLAT, views=2000)
    server = serve(attach_mb=5)
    with_template(shop, name, "\n{{ no_such_value }}")
    shop.run(5, formats="html")
    assert shop.send(5).faults
    shop.send(5)
    [digest], [alert] = server.inbox("board"), server.inbox("data")
    assert "Ship new" in text(digest, "html") and len(list(digest.iter_attachments())) == 2
    assert text(alert).count(f"{name}, line 2") == 1 and "sample_ratio" in text(alert)


def test_send_exits_with_1_for_a_broken_template(shop, serve, abreport):
    shop.add("checkout", SOUND_WIN)
    serve()
    with_template(shop, "mail/digest.txt", "{% if %}")
    shop.run(5)
    done = abreport("send", "--as-of", "2026-03-05")
    assert done.returncode == 1 and "digest.txt, line 1" in done.stderr
