"""What was mailed, and to whom: mail/DATE/ in the output folder, apart from the night that a rerun replaces.

`digest-1.eml` is the message as it was sent, and `digest-1.json` its Receipt. Neither is ever changed.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from functools import cache
from itertools import count
from pathlib import Path
from smtplib import SMTPResponseException
from typing import Literal

from pydantic import BaseModel

from pipeline.history.disk import Disk
from pipeline.history.store import dated_folders
from pipeline.model.errors import AbreportError, DataError
from pipeline.model.results import Verdict

Kind = Literal["digest", "alert", "failure"]

log = logging.getLogger("abreport")


class Seen(BaseModel, frozen=True):
    """An experiment as a reader was last told of it."""

    verdict: Verdict | None = None
    winner: str | None = None
    definition: str | None = None
    decision: tuple[date, str] | None = None
    since: date | None = None
    """In an alert, the night on which the trouble began."""


class Receipt(BaseModel, frozen=True):
    format: Literal[1] = 1
    recipients: list[str]
    seen: dict[str, Seen]


class Record:
    def __init__(self, disk: Disk, day: date) -> None:
        self._disk, self._day = disk, day
        self.folder = disk.root / "mail" / day.isoformat()
        self._earlier = cache(self._readable)

    def sent(self, kind: Kind) -> int:
        """How many messages of this kind the server has taken tonight."""
        return len(_receipts(self.folder, kind))

    def reached(self, kind: Kind) -> set[str]:
        """Who has had tonight's message of this kind, in lower case."""
        return {name.lower() for path in _receipts(self.folder, kind) for name in _read(path).recipients}

    def unconfirmed(self, kind: Kind) -> bool:
        return any(self.folder.glob(f"{kind}-*.unconfirmed"))

    def last_seen(self, kind: Kind, recipient: str) -> dict[str, Seen] | None:
        """What this reader knows from the last such message of an earlier night. None if there was none."""
        for day in reversed(dated_folders(self.folder.parent)):
            for receipt in self._earlier(kind, day) if day < self._day else ():
                if recipient.lower() in map(str.lower, receipt.recipients):
                    return receipt.seen
        return None

    @contextmanager
    def keeping(self, kind: Kind, message: bytes, seen: dict[str, Seen], recipients: list[str]) -> Iterator[None]:
        """Record a message around its handing over.

        All is written first, so a full disk stops the mail before it leaves. Afterwards only a rename is needed, which
        keeps short the moment in which a message is delivered and not yet recorded.
        """
        stems = (self.folder / f"{kind}-{number}" for number in count(1))
        stem = next(stem for stem in stems if not any(self.folder.glob(f"{stem.name}.*")))
        copy, pending = stem.with_suffix(".eml"), stem.with_suffix(".unconfirmed")
        self._disk.put_file(
            pending, Receipt(recipients=recipients, seen=seen).model_dump_json(indent=1, exclude_none=True).encode()
        )
        try:
            self._disk.put_file(copy, message)
        except AbreportError:
            pending.unlink()
            raise
        try:
            yield
        except SMTPResponseException:
            copy.unlink()
            pending.unlink()
            raise
        self._disk.rename(pending, stem.with_suffix(".json"))

    def _readable(self, kind: Kind, day: date) -> list[Receipt]:
        """A night's receipts, the latest first."""
        receipts = []
        for path in reversed(_receipts(self.folder.with_name(day.isoformat()), kind)):
            try:
                receipts.append(_read(path))
            except DataError:
                log.warning("%s is damaged, so changes are counted from the mail before it.", path)
        return receipts


def _receipts(folder: Path, kind: Kind) -> list[Path]:
    return sorted(folder.glob(f"{kind}-*.json"), key=lambda path: (len(path.name), path.name))


def _read(path: Path) -> Receipt:
    try:
        return Receipt.model_validate_json(path.read_bytes())
    except (OSError, ValueError):
        raise DataError(
            f"{path} is damaged, so it is not known who has had this night. `abreport send --again` mails everyone."
        ) from None
