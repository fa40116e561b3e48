"""Delivery, against a real SMTP server."""

import socket
import subprocess
import sys
import time

import pytest

from pipeline.config import load
from pipeline.model.errors import ConfigError, DataError
from tests.nights.server import PASSWORD, free_port, parse, text
from tests.nights.shop import contents

BOARD, PRODUCT = "board@example.com", "product@example.com"

pytestmark = pytest.mark.usefixtures("sound_night")


def fault(delivery):
    return delivery.failed["digest", BOARD]


@pytest.mark.parametrize("security", ["starttls", "tls", "none"])
def test_a_night_arrives_over_each_kind_of_connection(shop, serve, security):
    server = serve(security)
    assert shop.send(5).sent == [("digest", BOARD), ("digest", PRODUCT)]
    [message] = server.inbox("board")
    assert message["Subject"] == "1 to ship (5 Mar 2026)"
    assert "Ship new" in text(message) and "Ship new" in text(message, "html")
    assert server.logins == ([] if security == "none" else [PASSWORD])


def test_each_recipient_gets_a_night_once_unless_again(shop, serve):
    server = serve(to=[BOARD, "The Board <BOARD@example.com>; product@example.com"])
    for _ in range(2):
        shop.run(5)
        shop.send(5)
    assert [len(recipients) for recipients, _ in server.received] == [2]
    shop.send(5, again=True)
    first, second = server.inbox("product")
    assert first["Message-ID"] != second["Message-ID"]


def test_what_was_mailed_is_kept_as_sent_whatever_is_rerun(shop, serve):
    server = serve()
    shop.send(5)
    kept = contents(shop.reports / "mail")
    assert kept["2026-03-05/digest-1.eml"] == server.received[0][1]
    shop.add("checkout", 70)
    shop.run(5)
    shop.send(5, again=True)
    shop.send(5, dry_run=True)
    assert kept.items() <= contents(shop.reports / "mail").items()


def test_a_server_that_is_down_loses_no_mail(shop, serve):
    server = serve(port=free_port())
    assert "Cannot reach 127.0.0.1" in fault(shop.send(5))
    shop.mail = server.table()
    shop.save()
    assert not shop.send(5).failed
    assert len(server.inbox("board")) == 1


def test_a_silent_server_is_given_up_on(shop, serve):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        serve(port=silent.getsockname()[1], timeout=0.05, alert_to=None)
        assert "timed out" in fault(shop.send(5))


def test_a_temporary_refusal_is_tried_again(shop, serve):
    server = serve()
    server.data_answers = ["451 4.3.0 Try later"]
    server.recipient_answers[PRODUCT] = ["450 4.2.0 Greylisted"] * 2
    assert not shop.send(5).failed
    assert [recipients for recipients, _ in server.received] == [[BOARD], [PRODUCT]]


def test_retries_are_bounded_and_leave_no_record_of_sending(shop, serve):
    server = serve(alert_to=None)
    server.data_answers = ["451 4.3.0 Try later"] * 10
    assert "451 4.3.0 Try later. Tried 3 times." in fault(shop.send(5))
    assert len(server.data_answers) == 7
    assert not contents(shop.reports / "mail")


def test_a_refused_recipient_is_reported_and_only_that_one_is_tried_again(shop, serve, abreport):
    server = serve()
    server.recipient_answers[BOARD] = ["550 5.1.1 No such user"]
    done = abreport("send", "--as-of", "2026-03-05")
    assert done.returncode == 1
    assert BOARD in done.stderr and "550 5.1.1 No such user" in done.stderr
    assert server.asked.count(BOARD) == 1
    assert "550 5.1.1 No such user" in text(server.inbox("data")[0])
    server.asked.clear()
    assert not shop.send(5).failed
    assert server.asked == [BOARD]
    assert len(server.inbox("board")) == len(server.inbox("product")) == 1


@pytest.mark.parametrize("answer", ["452 4.5.3 Too many recipients", "552 5.5.3 Too many recipients"])
def test_a_limit_on_recipients_leaves_nobody_out(shop, serve, answer):
    readers = [f"reader{number}@example.com" for number in range(11)]
    server = serve(to=readers, alert_to=None)
    server.most_recipients, server.too_many = 2, answer
    server.recipient_answers[readers[3]] = ["552 5.2.2 Mailbox full"] * 2
    assert list(shop.send(5).failed) == [("digest", readers[3])]
    assert not shop.send(5).failed
    assert sorted(name for recipients, _ in server.received for name in recipients) == sorted(readers)


def test_a_long_list_goes_in_fifties(shop, serve):
    server = serve(to=[f"reader{number}@example.com" for number in range(60)])
    assert len(shop.send(5).sent) == 60
    assert [len(recipients) for recipients, _ in server.received] == [50, 10]


def test_a_domain_outside_ascii_stays_the_same_domain(shop, serve):
    server = serve(to=["board@Straße.example", "product@bücher.example", "root@localhost"])
    server.offers_utf8 = False
    shop.send(5)
    assert server.asked == ["board@xn--strae-oqa.example", "product@xn--bcher-kva.example", "root@localhost"]
    shop.mail = server.table(host="smtp.straße.example")
    shop.save()
    assert load(shop.config).mail.host == "smtp.xn--strae-oqa.example"


def test_an_address_outside_ascii_needs_smtputf8_and_costs_nobody_else(shop, serve):
    server = serve(to=['"Müller, J" <jürgen@example.com>', BOARD], alert_to=None)
    server.offers_utf8 = False
    [(key, reason)] = shop.send(5).failed.items()
    assert key == ("digest", "jürgen@example.com") and "offers no SMTPUTF8" in reason
    server.offers_utf8 = True
    assert shop.send(5).sent == [key]
    (_, plain), (_, international) = server.received
    assert plain.isascii() and parse(plain)["To"] == BOARD
    assert 'To: "Müller, J" <jürgen@example.com>,'.encode() in international


@pytest.mark.parametrize(
    "name",
    [
        "Board of directors, and all others who take an interest in the results of our experiments",
        "Geschäftsführung, Vertrieb und alle anderen, die sich für die Ergebnisse interessieren",
        "Sales; north",
    ],
)
def test_a_name_arrives_whole_however_long(shop, serve, name):
    server = serve(to=[f'"{name}" <{BOARD}>; {PRODUCT}'], **{"from": f'"{name}" <nightly@example.com>'})
    shop.send(5)
    [message] = server.inbox("board")
    assert [(each.display_name, each.addr_spec) for each in message["To"].addresses] == [(name, BOARD), ("", PRODUCT)]
    assert [each.display_name for each in message["From"].addresses] == [name]


def test_a_wrong_password_is_named_and_never_shown(shop, serve, abreport):
    server = serve()
    server.password = "another"
    done = abreport("run", "--as-of", "2026-03-05", "--format", "json", "--send")
    assert done.returncode == 1
    assert "refused the login" in done.stderr and "ABREPORT_SMTP_PASSWORD" in done.stderr
    assert PASSWORD not in done.stdout + done.stderr
    assert not any(PASSWORD.encode() in content for content in contents(shop.reports).values())
    assert not server.received


@pytest.mark.parametrize("mechanisms", ["PLAIN", "LOGIN", "CRAM-MD5"])
def test_a_password_may_hold_any_letters_and_end_in_a_newline(shop, serve, monkeypatch, mechanisms):
    server = serve()
    server.mechanisms = mechanisms
    server.password = "pässwörd€"
    monkeypatch.setenv("ABREPORT_SMTP_PASSWORD", "pässwörd€\n")
    assert not shop.send(5).failed


def test_a_server_that_hangs_up_after_a_wrong_password_is_not_taken_for_down(shop, serve):
    server = serve(alert_to=None)
    server.password, server.hangs_up = "another", True
    assert "refused the login" in fault(shop.send(5))


def test_a_server_that_takes_only_tokens_gets_no_password(shop, serve):
    server = serve()
    server.mechanisms = "XOAUTH2"
    assert "mail.oauth" in fault(shop.send(5))
    assert not server.logins


def test_a_missing_password_is_asked_for(shop, serve, monkeypatch):
    serve()
    monkeypatch.delenv("ABREPORT_SMTP_PASSWORD")
    assert "$ABREPORT_SMTP_PASSWORD is not set" in fault(shop.send(5))


@pytest.mark.parametrize("security", ["starttls", "tls"])
@pytest.mark.parametrize("keys", [{"ca_file": None}, {"certified": "other.example.com"}], ids=["authority", "name"])
def test_a_bad_certificate_gets_neither_password_nor_mail(shop, serve, security, keys):
    server = serve(security, **keys)
    assert "is not trusted" in fault(shop.send(5))
    assert not server.logins and not server.received


def test_a_server_without_starttls_gets_neither_password_nor_mail(shop, serve):
    server = serve("none", security="starttls", user="nightly")
    assert "offers no STARTTLS" in fault(shop.send(5))
    assert not server.logins and not server.received


def test_tls_to_a_plain_port_points_at_the_setting(shop, serve):
    serve("starttls", security="tls")
    assert "mail.security" in fault(shop.send(5))


def test_a_message_that_is_never_confirmed_is_not_repeated_within_the_run(shop, serve):
    server = serve(timeout=0.5, alert_to=None)
    server.after_storing = lambda: time.sleep(0.7)
    assert "did not confirm" in fault(shop.send(5))
    assert len(server.received) == 1


def test_death_as_the_server_accepts_repeats_the_mail_under_the_same_id(shop, serve, caplog):
    server = serve()
    command = [sys.executable, "-m", "pipeline", "send", "--as-of", "2026-03-05"]
    with subprocess.Popen(command, cwd=shop.folder) as process:
        server.after_storing = process.kill
    server.after_storing = None
    shop.send(5)
    shop.send(5)
    first, second = server.inbox("board")
    assert first["Message-ID"] == second["Message-ID"]
    assert "may arrive twice" in caplog.text


def test_newlines_and_markup_in_titles_stay_text(shop, serve):
    shop.set("checkout", r'title = "A\r\nBcc: x@example.com\n.\n<b>ß</b>"')
    server = serve()
    shop.mail += 'subject = "[Shop]\\nBcc: x@example.com"\n'
    shop.save()
    shop.run(5)
    shop.send(5)
    [(recipients, content)] = server.received
    message = parse(content)
    assert recipients == [BOARD, PRODUCT] and "Bcc" not in message and content.isascii()
    assert "A Bcc: x@example.com . <b>ß</b>: Ship new" in text(message)
    assert "&lt;b&gt;ß&lt;/b&gt;" in text(message, "html")


@pytest.mark.parametrize("words", ["Shop " * 9 + "tests", "Shop " * 30 + "tests", "Läden für 東京 " * 6 + "–"])
def test_a_long_subject_arrives_as_it_was_written(shop, serve, words):
    server = serve(subject=words, to=["Geschäftsführung <board@example.com>"])
    shop.send(5)
    [message] = server.inbox("board")
    assert message["Subject"] == f"{words} 1 to ship (5 Mar 2026)"
    assert message["To"] == "Geschäftsführung <board@example.com>"


def test_a_dry_run_writes_the_message_and_does_not_count_as_sent(shop, serve):
    server = serve()
    [preview] = shop.send(5, dry_run=True).previews
    assert not server.asked
    shop.send(5)
    assert text(parse(preview.read_bytes())) == text(server.inbox("board")[0])


def test_a_damaged_receipt_stops_a_second_mail_until_again(shop, serve):
    server = serve()
    shop.send(5)
    (shop.reports / "mail/2026-03-05/digest-1.json").write_text("{")
    with pytest.raises(DataError, match="--again"):
        shop.send(5)
    shop.send(5, again=True)
    assert len(server.received) == 2


def test_a_night_that_was_not_run_is_not_sent(shop, serve):
    serve()
    with pytest.raises(DataError, match=r"holds no night 2026-03-06.*--as-of 2026-03-05"):
        shop.send(6)


@pytest.mark.parametrize(
    ("keys", "says"),
    [
        ({"security": "none"}, "unencrypted"),
        ({"password": "hunter2"}, "ABREPORT_SMTP_PASSWORD"),
        ({"to": []}, "at least one"),
        ({"to": ["board"]}, "'board' is not an address"),
        ({"to": ["board@"]}, "not an address"),
        ({"to": ["a@example.com b@example.com"]}, "not an address"),
        ({"from": "a@example.com, b@example.com"}, "one address"),
        ({"host": "127.0.0.1:587"}, "`port`"),
        ({"base_url": "example.com/reports"}, "https://"),
    ],
)
def test_a_wrong_mail_table_is_refused_with_the_fix(shop, serve, keys, says):
    serve(**keys)
    with pytest.raises(ConfigError) as refusal:
        load(shop.config)
    assert says in str(refusal.value) and "hunter2" not in str(refusal.value)
