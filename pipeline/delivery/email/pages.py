"""How a reader gets from the digest to the full pages: by links, or as attachments."""

import logging
from dataclasses import dataclass, field

from pipeline.config.mail import Mail
from pipeline.delivery.news import News
from pipeline.delivery.writer import Writer

log = logging.getLogger("abreport")


@dataclass(frozen=True)
class Pages:
    index: str | None = None
    """The address of the night's digest page."""
    links: dict[str, str] = field(default_factory=dict)
    """The address of each experiment's page, by page name."""
    attached: dict[str, bytes] = field(default_factory=dict)
    """The attached pages, by file name."""
    left_out: int = 0
    """The number of pages that did not fit within `limit_mb`."""
    limit_mb: float = 0


def pages(news: News, writer: Writer, mail: Mail) -> Pages:
    if index := writer.link(mail.base_url, news.digest.as_of, "index"):
        return Pages(index, news.links(mail.base_url, writer))
    if mail.base_url:
        log.warning("%s was run without the html format, so its pages are attached, not linked.", news.digest.as_of)
    entries = news.with_pages if mail.attach_mb else []
    attached: dict[str, bytes] = {}
    room = mail.attach_mb * 1e6
    for place, entry in enumerate(entries):
        if page := writer.page(entry.experiment.name, news.nights[entry.experiment.name]):
            if (room := room - len(page)) < 0:
                return Pages(attached=attached, left_out=len(entries) - place, limit_mb=mail.attach_mb)
            attached[f"{entry.page}.html"] = page
    return Pages(attached=attached, limit_mb=mail.attach_mb)
