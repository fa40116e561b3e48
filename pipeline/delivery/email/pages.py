"""How a reader gets from the digest to the full pages: by links, or as attachments."""

import logging
from dataclasses import dataclass, field
from datetime import date
from urllib.parse import quote

from pipeline.config import Config
from pipeline.config.mail import Mail
from pipeline.delivery.news import News
from pipeline.history.store import Store
from pipeline.report.digest import Entry

log = logging.getLogger("abreport")


@dataclass(frozen=True)
class Pages:
    index: str | None = None
    """The address of the night's digest page."""
    links: dict[str, str] = field(default_factory=dict)
    """By page name."""
    attached: dict[str, bytes] = field(default_factory=dict)
    """By file name."""
    left_out: int = 0
    """Pages that would not fit within `limit_mb`."""
    limit_mb: float = 0


def link(mail: Mail, store: Store, day: date, page: str) -> str | None:
    """A page's address, if it is served and that night wrote it."""
    served = mail.base_url and (store.folder(day) / f"{page}.html").exists()
    return f"{mail.base_url}/{day}/{quote(page)}.html" if served else None


def pages(news: News, store: Store, mail: Mail, config: Config) -> Pages:
    # The page of an experiment with no result holds only the technical detail, which is not for these readers.
    entries = [entry for entry in news.digest.entries if entry.verdict != "error"]
    if index := link(mail, store, news.digest.as_of, "index"):
        links = {entry.page: link(mail, store, news.nights[entry.experiment.name], entry.page) for entry in entries}
        return Pages(index, {page: address for page, address in links.items() if address})
    if mail.base_url:
        log.warning("%s was run without the html format, so its pages are attached, not linked.", news.digest.as_of)
    attached, room = {}, mail.attach_mb * 1e6
    for entry in entries if room else ():
        page = _page(entry, news.nights[entry.experiment.name], store, config)
        if (room := room - len(page)) < 0:
            break
        attached[f"{entry.page}.html"] = page
    left_out = len(entries) - len(attached) if mail.attach_mb else 0
    return Pages(attached=attached, left_out=left_out, limit_mb=mail.attach_mb)


def _page(entry: Entry, day: date, store: Store, config: Config) -> bytes:
    try:
        return (store.folder(day) / f"{entry.page}.html").read_bytes()
    except OSError:
        from pipeline.report.pages import experiment_files

        return experiment_files(entry.experiment, ("html",), config)[f"{entry.page}.html"]
