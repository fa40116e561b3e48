"""The interface that mail, Slack and Teams implement, and the rule by which each shortens a digest that is too long."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Protocol

from pipeline.delivery.ledger import Kind
from pipeline.delivery.news import News
from pipeline.delivery.renderer import MessageRenderer
from pipeline.delivery.retries import Handover


@dataclass(frozen=True)
class MessageDraft:
    subject: str
    content: Callable[[list[str], int], bytes]
    """Builds the message's bytes from its recipients and the number of such messages that they have had tonight."""
    left_out: Collection[str] = ()
    """The names of the experiments that did not fit into the message."""


class Channel(Protocol):
    name: str
    """The name of the channel's table in the config."""
    suffix: str
    """The extension of the file in which the ledger keeps a copy of a message."""
    only_news: bool
    base_url: str | None

    def readers(self, kind: Kind) -> list[str]:
        """Return the recipients of this kind of message, as the ledger names them."""

    def batches(self, readers: list[str]) -> list[list[str]]:
        """Group the recipients that can share one message."""

    def digest(self, news: News, renderer: MessageRenderer) -> MessageDraft: ...

    def notice(self, kind: Kind, subject: str, text: str) -> MessageDraft:
        """Draft a plain-text message."""

    def deliver(self, kind: Kind, content: bytes, readers: list[str], handover: Handover) -> dict[str, str]:
        """Send the message, and return the reason for each recipient that did not get it."""


def shorter_layouts(entries: int) -> Iterator[tuple[int, int]]:
    """Yield ever smaller pairs of (entries shown in full, entries shown at all).

    Entries are ordered by urgency. The last ones lose their detail first, and only then are any left out.
    """
    full = shown = entries
    yield full, shown
    while shown:
        full, shown = (full * 4 // 5, shown) if full else (0, shown * 9 // 10)
        yield full, shown
