"""The channel for [mail]: renders the digest, and links to the full pages or attaches them."""

import logging
import quopri
from dataclasses import dataclass, field
from email.headerregistry import Address
from functools import partial
from pathlib import Path

from pipeline.config.delivery import Mail, addresses
from pipeline.delivery.channel import MessageDraft, shorter_layouts
from pipeline.delivery.email.bar_cells import cells
from pipeline.delivery.email.message import Letter, message
from pipeline.delivery.email.smtp import Server
from pipeline.delivery.ledger import Kind
from pipeline.delivery.news import News
from pipeline.delivery.renderer import MessageRenderer
from pipeline.delivery.retries import Handover

log = logging.getLogger("abreport")

HTML_LIMIT = 96_000
"""Gmail clips a message whose encoded size passes 102 KB."""


class MailChannel:
    name, suffix = "mail", ".eml"

    def __init__(self, mail: Mail, folder: Path) -> None:
        self._mail, self._server = mail, Server(mail, folder)
        self.only_news, self.base_url = mail.when == "changes", mail.base_url

    def readers(self, kind: Kind) -> list[str]:
        """Return bare addresses, each once, however often and in whatever case it is listed."""
        return list({address.addr_spec.lower(): address.addr_spec for address in self._listed(kind)}.values())

    def batches(self, readers: list[str]) -> list[list[str]]:
        """Addresses outside ASCII get a message of their own, so that a server that lacks SMTPUTF8 costs only them."""
        plain = [reader for reader in readers if reader.isascii()]
        return [batch for batch in (plain, [reader for reader in readers if not reader.isascii()]) if batch]

    def digest(self, news: News, renderer: MessageRenderer) -> MessageDraft:
        reports = _full_reports(news, renderer, self._mail)
        render = partial(renderer.render, digest=news.digest, pages=reports, cells=cells)
        for full, shown in shorter_layouts(len(news.digest.entries)):
            html = render("mail/digest.html", full=full, shown=shown)
            html = "\n".join(filter(None, (line.strip() for line in html.splitlines())))
            if len(quopri.encodestring(html.replace("\n", "\r\n").encode())) <= HTML_LIMIT:
                break
        return self._draft("digest", Letter(news.subject, render("mail/digest.txt"), html, reports.attached))

    def notice(self, kind: Kind, subject: str, text: str) -> MessageDraft:
        return self._draft(kind, Letter(subject, text))

    def deliver(self, kind: Kind, content: bytes, readers: list[str], handover: Handover) -> dict[str, str]:
        return self._server.deliver(content, readers, handover)

    def _draft(self, kind: Kind, letter: Letter) -> MessageDraft:
        return MessageDraft(letter.subject, partial(message, letter, self._mail, self._listed(kind)))

    def _listed(self, kind: Kind) -> list[Address]:
        lists = self._mail.to if kind == "digest" else self._mail.alert_to
        return [address for text in lists for address in addresses(text)]


@dataclass(frozen=True)
class FullReports:
    """How a reader gets from the digest to the full pages: by links, or as attachments."""

    index: str | None = None
    """The address of the night's digest page."""
    links: dict[str, str] = field(default_factory=dict)
    """The address of each experiment's page, by page name."""
    attached: dict[str, bytes] = field(default_factory=dict)
    """The attached pages, by file name."""
    left_out: int = 0
    """The number of pages that did not fit within `limit_mb`."""
    limit_mb: float = 0


def _full_reports(news: News, renderer: MessageRenderer, mail: Mail) -> FullReports:
    if index := renderer.link(mail.base_url, news.digest.as_of, "index"):
        return FullReports(index, news.links(mail.base_url, renderer))
    if mail.base_url:
        log.warning("%s was run without the html format, so its pages are attached, not linked.", news.digest.as_of)
    entries = news.with_pages if mail.attach_mb else []
    attached: dict[str, bytes] = {}
    room = mail.attach_mb * 1e6
    for place, entry in enumerate(entries):
        if page := renderer.page(entry.experiment.name, news.nights[entry.experiment.name]):
            if (room := room - len(page)) < 0:
                return FullReports(attached=attached, left_out=len(entries) - place, limit_mb=mail.attach_mb)
            attached[f"{entry.page}.html"] = page
    return FullReports(attached=attached, limit_mb=mail.attach_mb)
