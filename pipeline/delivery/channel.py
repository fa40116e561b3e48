"""What the outbox asks of a way to reach readers."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Protocol

from pipeline.delivery.ledger import Kind
from pipeline.delivery.news import News
from pipeline.delivery.tries import Handover
from pipeline.delivery.writer import Writer


@dataclass(frozen=True)
class MessageDraft:
    subject: str
    content: Callable[[list[str], int], bytes]
    """The message as it goes to these readers, who have had so many of its kind tonight."""
    left_out: Collection[str] = ()
    """The experiments for which it had no room."""


class Channel(Protocol):
    name: str
    """Its table in the config."""
    suffix: str
    """Of the file that keeps a message."""
    only_news: bool
    base_url: str | None

    def readers(self, kind: Kind) -> list[str]:
        """Who gets this kind of message, by their names in the ledger."""

    def batches(self, readers: list[str]) -> list[list[str]]:
        """Those who can share one message."""

    def digest(self, news: News, writer: Writer) -> MessageDraft: ...

    def notice(self, kind: Kind, subject: str, text: str) -> MessageDraft:
        """A message of plain text."""

    def deliver(self, kind: Kind, content: bytes, readers: list[str], handover: Handover) -> dict[str, str]:
        """Gives the reason for each reader left without."""
