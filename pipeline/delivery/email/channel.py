"""The channel for [mail]: renders the digest, and links to the full pages or attaches them."""

import quopri
from email.headerregistry import Address
from functools import partial
from pathlib import Path

from pipeline.config.mail import Mail, addresses
from pipeline.delivery.channel import MessageDraft
from pipeline.delivery.email.cells import cells
from pipeline.delivery.email.message import Letter, message
from pipeline.delivery.email.pages import pages
from pipeline.delivery.email.smtp import Server
from pipeline.delivery.fitting import shorter_and_shorter
from pipeline.delivery.ledger import Kind
from pipeline.delivery.news import News
from pipeline.delivery.tries import Handover
from pipeline.delivery.writer import Writer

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

    def digest(self, news: News, writer: Writer) -> MessageDraft:
        reports = pages(news, writer, self._mail)
        render = partial(writer.render, digest=news.digest, pages=reports, cells=cells)
        for full, shown in shorter_and_shorter(len(news.digest.entries)):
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
