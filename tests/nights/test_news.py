"""What the mails say, and to whom."""

import quopri
import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.delivery.email.bar_cells import cells
from pipeline.report.charts import bars
from pipeline.report.pages import experiment_files
from tests.nights.server import edit_night, text
from tests.nights.shop import FLAT, LOSES, WINS, march

DECISION = 'decision = { on = 2026-03-06, variant = "new" }'


def nights(shop, *days):
    for day in days:
        shop.run(day)
        shop.send(day)


def dates(messages):
    return [int(re.search(r"\((\d+) Mar", message["Subject"])[1]) for message in messages]


def changes(message):
    return re.findall(r"^- (.*?)\r?$", text(message), re.MULTILINE)


def test_the_digest_leads_with_what_changed_since_the_last_mail_not_the_last_night(shop, serve):
    shop.add("checkout", WINS)
    shop.add("search", FLAT)
    server = serve()
    nights(shop, 1)
    shop.run(4, since=2)
    nights(shop, 5, 6)
    assert list(map(changes, server.inbox("board"))) == [
        [],
        ["checkout: Ship new (was “Keep running new against old”)"],
        [],
    ]


def test_when_changes_sends_only_on_nights_with_news(shop, serve):
    shop.add("checkout", WINS)
    server = serve(when="changes")
    nights(shop, 1, 2, 3)
    shop.set("checkout", 'break_even = "1%"')
    nights(shop, 4, 5)
    assert dates(server.inbox("board")) == [1, 2, 4]
    assert "definition changed" in changes(server.inbox("board")[-1])[0]


def test_when_changes_alerts_as_trouble_begins_and_when_it_returns(shop, serve):
    shop.add("checkout", FLAT)
    server = serve(when="changes")
    shop.break_data("checkout")
    nights(shop, 1, 2)
    shop.mend_data("checkout")
    nights(shop, 3)
    shop.break_data("checkout")
    nights(shop, 4, 5)
    assert dates(server.inbox("data")) == [1, 4]


def test_a_reader_who_missed_the_news_gets_it_the_next_night(shop, serve):
    shop.add("checkout", WINS)
    server = serve(when="changes")
    nights(shop, 1)
    server.recipient_answers["board@example.com"] = ["552 Mailbox full"]
    nights(shop, 2, 3, 4)
    assert (dates(server.inbox("product")), dates(server.inbox("board"))) == ([1, 2], [1, 3])


def test_a_closed_experiment_is_mailed_once_more(shop, serve):
    shop.add("checkout", WINS, DECISION)
    shop.add("search", FLAT)
    server = serve()
    nights(shop, 5, 6, 7)
    assert [message["Subject"].partition(" (")[0] for message in server.inbox("board")] == [
        "1 to ship, 1 running",
        "1 running, 1 closed",
        "1 running",
    ]
    assert "checkout" not in text(server.inbox("board")[-1])


@pytest.mark.parametrize("earlier", [[], [5]], ids=["first mail", "later mail"])
def test_a_closing_night_whose_mail_failed_is_told_the_next_night(shop, serve, earlier):
    shop.add("checkout", WINS, DECISION)
    server = serve(alert_to=None)
    nights(shop, *earlier)
    server.data_answers = ["554 No"]
    nights(shop, 6, 7, 8)
    assert dates(server.inbox("board")) == [*earlier, 7]
    assert "Closed 6 March 2026" in text(server.inbox("board")[-1])


def test_an_experiment_joins_the_mail_on_the_night_it_starts(shop, serve):
    shop.add("checkout", FLAT)
    shop.add("search", FLAT)
    server = serve(when="changes")
    shop.config.write_text(shop.config.read_text().replace("start = 2026-03-01", "start = 2026-03-03", 1))
    nights(shop, 1, 2, 3)
    first, second = server.inbox("board")
    assert "checkout" not in text(first) and changes(second) == ["checkout: New"]


def test_a_new_winner_is_news(shop, serve):
    shop.add("checkout", WINS)
    server = serve(when="changes")
    nights(shop, 3)
    data = shop.folder / "checkout.csv"
    data.write_text(data.read_text().replace("new", "newer"))
    nights(shop, 4, 5)
    assert list(map(changes, server.inbox("board"))) == [[], ["checkout: Ship newer (was “Ship new”)"]]


def with_third_arm(shop, clicks):
    shop.add("checkout", FLAT)
    with (shop.folder / "checkout.csv").open("a") as data:
        data.writelines(f"{march(day)},popup,1000,{clicks}\n" for day in range(1, 32))


def test_an_arm_that_is_out_is_news_once(shop, serve):
    with_third_arm(shop, 60)
    server = serve(when="changes")
    nights(shop, 1, 6, 7)
    _, second = server.inbox("board")
    [change] = changes(second)
    assert change.startswith("checkout: Stop popup, keep running new (was “Keep running")


def test_was_quotes_the_words_that_this_reader_got(shop, serve):
    shop.add("checkout", WINS, 'titles = { new = "Video" }')
    server = serve()
    nights(shop, 3)
    shop.set("checkout", 'titles = { new = "Film" }')
    server.recipient_answers["board@example.com"] = ["550 No"]
    nights(shop, 4)
    shop.break_data("checkout")
    nights(shop, 5)
    assert "(was “Ship Video”)" in changes(server.inbox("board")[-1])[0]
    assert "(was “Ship Film”)" in changes(server.inbox("product")[-1])[0]


def test_an_experiment_that_leaves_the_config_is_mentioned_once_unless_it_was_closed(shop, serve):
    shop.add("checkout", WINS, DECISION)
    shop.add("search", FLAT, 'title = "Faster search"')
    shop.add("banner", FLAT)
    server = serve(when="changes")
    nights(shop, 6)
    del shop.keys["checkout"], shop.keys["search"]
    shop.save()
    nights(shop, 7, 8)
    _, second = server.inbox("board")
    [gone] = changes(second)
    assert gone.startswith("Faster search is no longer reported") and gone in text(second, "html")


@pytest.mark.parametrize("when", ["always", "changes"])
def test_a_rerun_that_withdraws_a_call_corrects_it_once_for_those_who_had_it(shop, serve, when):
    shop.add("checkout", WINS)
    server = serve(when=when)
    server.recipient_answers["product@example.com"] = ["550 No"]
    nights(shop, 5)
    shop.add("checkout", FLAT)
    nights(shop, 5, 5)
    _, correction = server.inbox("board")
    assert correction["Subject"] == "Correction: 1 call withdrawn (5 Mar 2026)"
    assert all("Do not act on “Ship new”" in text(correction, kind) for kind in ("plain", "html"))
    [only] = server.inbox("product")
    assert "Ship new" not in text(only)
    nights(shop, 6)
    assert not any(map(changes, server.inbox("board")[2:]))


def test_a_rerun_that_lets_an_arm_back_in_is_corrected(shop, serve):
    with_third_arm(shop, 60)
    server = serve()
    nights(shop, 6)
    with_third_arm(shop, 100)
    nights(shop, 6)
    assert "Do not act on “Stop popup" in text(server.inbox("board")[1])


@pytest.mark.parametrize(("before", "after"), [(FLAT, WINS), (WINS, WINS - 5)], ids=["new call", "same call"])
def test_a_rerun_that_withdraws_nothing_sends_nothing(shop, serve, before, after):
    server = serve()
    for clicks in (before, after):
        shop.add("checkout", clicks)
        nights(shop, 5)
    assert len(server.inbox("board")) == 1


def test_a_night_that_a_later_mail_has_replaced_is_not_corrected(shop, serve):
    shop.add("checkout", WINS)
    server = serve()
    nights(shop, 5, 6)
    shop.add("checkout", FLAT)
    nights(shop, 5)
    assert dates(server.inbox("board")) == [5, 6]


def test_a_first_mail_leaves_out_what_was_closed_long_ago(shop, serve):
    shop.add("checkout", WINS, DECISION)
    shop.add("search", FLAT)
    server = serve()
    shop.run(6)
    nights(shop, 20)
    assert "checkout" not in text(server.inbox("board")[0])


def test_leadership_sees_no_result_and_alert_to_gets_the_detail(shop, serve):
    shop.add("checkout", WINS)
    shop.add("search", FLAT, views=2000)
    shop.break_data("checkout")
    server = serve(attach_mb=5)
    nights(shop, 5, 5)
    [digest], [alert] = server.inbox("board"), server.inbox("data")
    assert digest["Subject"].startswith("1 invalid, 1 with no result")
    assert not any("checkout.csv" in part.get_content() for part in digest.walk() if not part.is_multipart())
    assert "checkout.csv" in text(alert) and "sample_ratio, fail" in text(alert)


@pytest.mark.parametrize("typo", ["primry = 1", "title = unquoted"])
def test_a_night_that_fails_altogether_alerts_once_and_leadership_gets_nothing(shop, serve, abreport, typo):
    shop.add("checkout", WINS, typo)
    server = serve()
    for _ in range(2):
        assert abreport("run", "--as-of", "2026-03-05", "--send").returncode == 2
    [alert] = server.inbox("data")
    assert alert["Subject"].startswith("The nightly run failed") and typo.split()[0] in text(alert)
    assert not server.inbox("board")


def test_an_unwritable_folder_still_alerts(shop, serve, abreport):
    shop.add("checkout", WINS)
    server = serve()
    assert abreport("run", "--as-of", "2026-03-05", "--send", "--out", "checkout.csv").returncode == 1
    assert "Cannot write" in text(server.inbox("data")[0])


def test_with_base_url_the_mail_links_to_pages_that_exist(shop, serve):
    shop.add("checkout", WINS)
    server = serve(base_url="https://example.com/reports/", attach_mb=5)
    shop.run(5, formats="html")
    shop.send(5)
    [message] = server.inbox("board")
    links = re.findall(r'href="https://example.com/reports/([^"]+)"', text(message, "html"))
    assert links == ["2026-03-05/checkout.html", "2026-03-05/index.html"]
    assert all((shop.reports / link).exists() for link in links) and not list(message.iter_attachments())


def test_pages_are_attached_up_to_the_stated_size_with_decisions_first(shop, serve):
    shop.add("search", FLAT)
    shop.add("checkout", LOSES)
    page = experiment_files(shop.run(5)["checkout"], ["html"])["checkout.html"]
    server = serve(attach_mb=round(len(page) * 1.2 / 1e6, 3))
    shop.send(5)
    [message] = server.inbox("board")
    assert [part.get_filename() for part in message.iter_attachments()] == ["checkout.html"]
    assert "1 fitted and 1 did not" in text(message)


def test_an_attached_page_links_only_within_itself(shop, serve):
    shop.add("checkout", WINS)
    server = serve(attach_mb=5)
    shop.run(5, since=4, formats="html,csv")
    shop.send(5)
    [page] = [part.get_content() for part in server.inbox("board")[0].iter_attachments()]
    within = {f"#{name}" for name in re.findall(r' id="([^"]+)"', page)}
    assert "Ship new" in page and set(re.findall(r' (?:href|src)="(?!data:)([^"]*)"', page)) <= within


@pytest.mark.parametrize("count", [50, 600])
def test_the_html_stays_under_gmails_limit_and_needs_nothing_that_mail_programs_drop(shop, serve, count):
    shop.add("checkout", WINS, 'break_even = "1%"\nowner = "Growth team"')
    server = serve()
    one = shop.run(5)["checkout"]
    many = [replace(one, name=f"e{n}", title=f"A shorter checkout, number {n}.") for n in range(count)]
    edit_night(shop, 5, lambda _: many)
    shop.send(5)
    [message] = server.inbox("board")
    html = text(message, "html")
    assert len(quopri.encodestring(html.encode())) < 100_000
    assert not re.search(r"<(svg|img|script|link)|class=|display:\s*(flex|grid)", html)
    assert all(each.title in text(message) for each in many)
    assert all(each.title in html for each in many) if count == 50 else "more did not fit" in html


@given(st.lists(st.integers(-1000, 1000), min_size=4, max_size=4, unique=True).filter(all))
def test_a_bar_never_puts_an_interval_on_the_wrong_side_of_zero_or_break_even(numbers):
    low, point, high = sorted(numbers[:3])
    interval = bars.Interval(point, low, high, numbers[3])
    bar = bars.bar(interval, interval.reach, higher_is_better=True, mark_label="", tone="open", alt="")
    line = [cell.paint for cell in cells(bar) for _ in range(cell.width)]
    painted = [place for place, paint in enumerate(line) if paint in ("interval", "point")]
    assert len(line) == 101 and painted
    for paint, value in (("zero", 0), ("mark", interval.mark)):
        assert (painted[0] > line.index(paint), painted[-1] < line.index(paint)) == (low > value, high < value)
