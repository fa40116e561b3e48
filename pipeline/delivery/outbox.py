"""Send a night's messages to those who have not had them, and keep the record."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from pipeline.config.mail import Mail, addresses
from pipeline.delivery.email.messages import Letter, message
from pipeline.delivery.email.smtp import deliver
from pipeline.delivery.ledger import Kind, Record, Seen
from pipeline.history.disk import Disk

log = logging.getLogger("abreport")


@dataclass
class Delivery:
    """What a call of `send` did."""

    sent: list[tuple[Kind, str]] = field(default_factory=list)
    """(kind of message, recipient)"""
    failed: dict[tuple[Kind, str], str] = field(default_factory=dict)
    """Why each of the others did not get theirs."""
    previews: list[Path] = field(default_factory=list)
    """What a dry run wrote."""


def listed(mail: Mail, kind: Kind) -> Sequence[str]:
    return mail.to if kind == "digest" else mail.alert_to


def recipients(mail: Mail, kind: Kind) -> list[str]:
    """Bare addresses, each once however often and in whatever case it is listed."""
    every = [address.addr_spec for text in listed(mail, kind) for address in addresses(text)]
    return list({address.lower(): address for address in every}.values())


class Outbox:
    def __init__(self, mail: Mail, folder: Path, disk: Disk, record: Record, *, dry_run: bool, again: bool) -> None:
        self.mail, self._folder, self._disk, self.record = mail, folder, disk, record
        self._dry_run, self._again = dry_run, again
        self.delivery = Delivery()

    def waiting(self, kind: Kind) -> list[str]:
        """Who is still to get tonight's message of this kind."""
        everyone = recipients(self.mail, kind)
        reached = set() if self._again or self._dry_run else self.record.reached(kind)
        if done := [name for name in everyone if name.lower() in reached]:
            log.info("The %s was already sent to %s. `abreport send --again` repeats it.", _noun(kind), ", ".join(done))
        return [name for name in everyone if name.lower() not in reached]

    def skips(self, kind: Kind, readers: list[str], *, is_new: bool) -> bool:
        """Whether a message is held back for having no news. A dry run says so, and writes it all the same."""
        if is_new or self._again or self.mail.when == "always":
            return False
        log.info('No %s for %s: nothing has changed, and mail.when is "changes".', kind, ", ".join(readers))
        return not self._dry_run

    def post(self, kind: Kind, letter: Letter, to: list[str], seen: dict[str, Seen] | None = None) -> None:
        built = message(letter, self.mail, listed(self.mail, kind), self.record.sent(kind))
        if self._dry_run:
            self._preview(kind, built, to)
            return
        if self.record.unconfirmed(kind) and not self.record.sent(kind):
            log.warning("An earlier try to send this %s was never confirmed, so it may arrive twice.", _noun(kind))
        faults = deliver(self.mail, self._folder, built, to, partial(self.record.keeping, kind, built, seen or {}))
        report(kind, letter, to, faults)
        self.delivery.sent += [(kind, name) for name in to if name not in faults]
        self.delivery.failed |= {(kind, name): fault for name, fault in faults.items()}

    def _preview(self, kind: Kind, built: bytes, to: list[str]) -> None:
        others = sum(path.name.startswith(f"preview-{kind}") for path in self.delivery.previews)
        path = self.record.folder / f"preview-{kind}{f'-{others + 1}' if others else ''}.eml"
        self._disk.put_file(path, built)
        self.delivery.previews.append(path)
        log.info("Dry run: nothing was sent. The %s for %s is in %s", _noun(kind), ", ".join(to), path)


def report(kind: Kind, letter: Letter, to: list[str], faults: dict[str, str]) -> None:
    if sent := [name for name in to if name not in faults]:
        log.info('Sent "%s" to %s.', letter.subject, ", ".join(sent))
    for fault in dict.fromkeys(faults.values()):
        names = ", ".join(name for name in faults if faults[name] == fault)
        log.error("The %s was not sent to %s. %s", _noun(kind), names, fault)


def _noun(kind: Kind) -> str:
    return "digest" if kind == "digest" else "alert"
