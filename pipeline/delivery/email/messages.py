"""The three messages: the digest, the alert on experiments in trouble, and the alert on a night that failed."""

import hashlib
import quopri
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from email.header import Header
from email.message import EmailMessage
from email.policy import SMTP
from functools import partial

from pipeline.config import Config
from pipeline.config.mail import Mail, addresses
from pipeline.delivery.email.cells import cells
from pipeline.delivery.email.pages import Pages
from pipeline.delivery.news import News
from pipeline.model.results import ExperimentResult, Night
from pipeline.report.environment import Templates
from pipeline.report.text import one_line
from pipeline.text import numbers, verdicts

HTML_LIMIT = 96_000
"""Gmail clips a message at 102 KB, counted as it is encoded."""


@dataclass(frozen=True)
class Letter:
    """A message without its envelope."""

    subject: str
    text: str
    html: str | None = None
    attachments: Mapping[str, bytes] = field(default_factory=dict)


def digest_letter(news: News, pages: Pages, config: Config) -> Letter:
    view = news.digest
    render = partial(Templates(config).render, digest=view, pages=pages, cells=cells)
    # Entries come in the order of need. To fit, the last ones lose their detail, and only then are any left out.
    full = shown = len(view.entries)
    while True:
        html = render("mail/digest.html", full=full, shown=shown)
        html = "\n".join(filter(None, (line.strip() for line in html.splitlines())))
        if len(quopri.encodestring(html.replace("\n", "\r\n").encode())) <= HTML_LIMIT or not shown:
            break
        full, shown = (full * 4 // 5, shown) if full else (0, shown * 9 // 10)
    return Letter(_dated(view.tally, view.as_of), render("mail/digest.txt"), html, pages.attached)


def in_trouble(night: Night) -> list[ExperimentResult]:
    return [each for each in night.experiments if verdicts.state(each) in ("error", "invalid")]


def alert_letter(
    night: Night, undelivered: Mapping[str, str], links: Mapping[str, str | None], config: Config
) -> Letter:
    troubled = in_trouble(night)
    counts = [verdicts.tally(troubled)] if troubled else []
    counts += [f"digest not sent to {numbers.count(len(undelivered), 'recipient')}"] if undelivered else []
    text = Templates(config).render(
        "mail/alert.txt", as_of=night.as_of, troubled=troubled, undelivered=undelivered, links=links
    )
    return Letter(_dated(f"Needs repair: {', '.join(counts)}", night.as_of), text)


def failure_letter(day: date, cause: str, command: str, config: Config) -> Letter:
    # The built-in template, since one of the user's own may be what failed.
    text = Templates().render("mail/failure.txt", as_of=day, cause=cause, command=command, folder=config.folder)
    return Letter(_dated("The nightly run failed", day), text)


def message(letter: Letter, mail: Mail, to: Sequence[str], number: int) -> bytes:
    """The letter as it goes to the server. `number` counts the messages of its kind already sent that night."""
    [sender] = addresses(mail.sender)
    # The same for a message that is sent twice because the first was never confirmed, so that mailboxes can drop one.
    identity = hashlib.sha256(repr((letter.subject, letter.text, to, number)).encode()).hexdigest()[:32]
    built = EmailMessage(SMTP.clone(cte_type="7bit", refold_source="none"))
    # Left to itself, EmailMessage folds a subject of about 75 characters before its first word, which adds a space.
    subject = Header(one_line(f"{mail.subject or ''} {letter.subject}"), header_name="Subject")
    built.set_raw("Subject", subject.encode())
    built["From"] = sender
    built["To"] = [address for text in to for address in addresses(text)]
    built["Date"] = datetime.now(UTC)
    built["Message-ID"] = f"<{identity}@{sender.domain}>"
    # These keep out-of-office replies away: RFC 3834's header, and Exchange's.
    built["Auto-Submitted"] = "auto-generated"
    built["X-Auto-Response-Suppress"] = "OOF, AutoReply"
    built.set_content(letter.text, cte="quoted-printable")
    if letter.html:
        built.add_alternative(letter.html, subtype="html", cte="quoted-printable")
    for name, page in letter.attachments.items():
        built.add_attachment(page, "text", "html", filename=name, params={"charset": "utf-8"})
    return built.as_bytes()


def _dated(subject: str, day: date) -> str:
    # Without the date, Gmail would fold nights with the same count into one thread and hide their text as quoted.
    return f"{subject} ({numbers.day(day, short=True)})"
