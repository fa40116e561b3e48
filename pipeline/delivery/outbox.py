"""Builds the configured channels, and sends messages on them while recording each in the ledger."""

import logging
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from pipeline.config import Config
from pipeline.config.delivery import Chat
from pipeline.delivery.channel import Channel, MessageDraft
from pipeline.delivery.chat.channel import ChatChannel
from pipeline.delivery.email.channel import MailChannel
from pipeline.delivery.ledger import Kind, Ledger, Receipt

log = logging.getLogger("abreport")


@dataclass
class Delivery:
    """What a call of `send` did. A recipient is an address, "slack", "teams", or such as "slack (Payments)"."""

    sent: list[tuple[Kind, str]] = field(default_factory=list)
    """Pairs of (kind of message, recipient)."""
    failed: dict[tuple[Kind, str], str] = field(default_factory=dict)
    """The reason for each (kind of message, recipient) that was not delivered."""
    previews: list[Path] = field(default_factory=list)
    """The files that a dry run wrote."""
    faults: list[str] = field(default_factory=list)
    """Faults that did not stop the messages, such as a broken template."""


def channels(config: Config) -> list[Channel]:
    mail: list[Channel] = [MailChannel(config.mail, config.folder)] if config.mail else []
    base_url = config.mail.base_url if config.mail else None
    chats = {"slack": config.slack, "teams": config.teams}
    return [*mail, *(ChatChannel(name, chat, base_url) for name, chat in chats.items() if chat)]


def owners_channels(config: Config, name: str) -> list[Channel]:
    """Return an owner's channels, which take their other settings from [mail], [slack] or [teams]."""
    owner, found = config.owners[name], list[Channel]()
    when = {"when": owner.when} if owner.when else {}
    if config.mail and owner.to:
        mail = config.mail.model_copy(update={"to": owner.to, "alert_to": owner.to} | when)
        found.append(MailChannel(mail, config.folder))
    for service, address, chat in (("slack", owner.slack, config.slack), ("teams", owner.teams, config.teams)):
        if address:
            webhooks = {"webhook": address, "alert_webhook": address}
            own = (chat or Chat(webhook=address)).model_copy(update=webhooks | when)
            found.append(ChatChannel(service, own, config.mail.base_url if config.mail else None, name))
    return found


class Outbox:
    def __init__(self, ledger: Ledger, *, dry_run: bool = False, delivery: Delivery | None = None) -> None:
        self._ledger, self._dry_run = ledger, dry_run
        self.delivery = delivery or Delivery()

    def post(self, channel: Channel, kind: Kind, draft: MessageDraft, readers: list[str], contents: Receipt) -> None:
        for batch in channel.batches(readers):
            content = draft.content(batch, max(len(self._ledger.tonight(kind, reader)) for reader in batch))
            if self._dry_run:
                self._preview(channel, kind, content, batch)
                continue
            if any(self._may_have(kind, reader) for reader in batch):
                log.warning("An earlier try to send this %s was never confirmed, so it may arrive twice.", _noun(kind))
            recording = partial(self._ledger.recording, kind, content, channel.suffix, contents)
            reasons = channel.deliver(kind, content, batch, recording)
            log_outcome(kind, draft, batch, reasons)
            self.delivery.sent += [(kind, reader) for reader in batch if reader not in reasons]
            self.delivery.failed |= {(kind, reader): reason for reader, reason in reasons.items()}

    def _may_have(self, kind: Kind, reader: str) -> bool:
        is_tonights = any(day == self._ledger.day for day, _ in self._ledger.unconfirmed(kind, reader))
        return is_tonights and not self._ledger.tonight(kind, reader)

    def _preview(self, channel: Channel, kind: Kind, content: bytes, readers: list[str]) -> None:
        others = sum(path.match(f"preview-{kind}*{channel.suffix}") for path in self.delivery.previews)
        name = f"{kind}-{others + 1}" if others else kind
        path = self._ledger.preview(name + channel.suffix, content, kind)
        self.delivery.previews.append(path)
        log.info("Dry run: nothing was sent. The %s for %s is in %s", _noun(kind), ", ".join(readers), path)


def log_outcome(kind: Kind, draft: MessageDraft, readers: list[str], reasons: dict[str, str]) -> None:
    if sent := [reader for reader in readers if reader not in reasons]:
        log.info('Sent "%s" to %s.', draft.subject, ", ".join(sent))
    for reason in dict.fromkeys(reasons.values()):
        names = ", ".join(reader for reader in reasons if reasons[reader] == reason)
        log.error("The %s was not sent to %s. %s", _noun(kind), names, reason)


def log_already_sent(kind: Kind, readers: list[str]) -> None:
    log.info("The %s was already sent to %s. `abreport send --again` repeats it.", _noun(kind), ", ".join(readers))


def _noun(kind: Kind) -> str:
    return "digest" if kind == "digest" else "alert"
