"""The ledger of what was sent to whom. It lives in mail/DATE/ in the output folder, which no rerun replaces.

`digest-1.eml`, `.slack` or `.teams` is the message as it was sent, and `digest-1.json` is its Receipt. Neither is ever
changed. The copy of an alert may hold raw cells, ids and paths, so it is kept under the private folder instead.
"""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date
from functools import cache
from itertools import count
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from pipeline.config.values import fold
from pipeline.history.disk import Disk
from pipeline.history.store import dated_folders
from pipeline.model.errors import AbreportError, DataError
from pipeline.model.results import Verdict

Kind = Literal["digest", "alert", "failure"]

log = logging.getLogger("abreport")


class SentEntry(BaseModel, frozen=True):
    """What a digest said about one experiment. Stored receipts must keep opening, so every field has a default."""

    verdict: Verdict | None = None
    winner: str | None = None
    out: tuple[str, ...] | None = None
    headline: str | None = None
    """The action, in the words that were sent."""
    title: str | None = None
    definition: str | None = None
    decision: tuple[date, str] | None = None
    recounted_on: date | None = None
    """The night of the latest material change since the experiment was closed."""
    is_discovered: bool | None = None
    """A discovered flag leaves the digest by itself, so its absence is not reported."""


class Receipt(BaseModel, frozen=True):
    format: Literal[1] = 1
    recipients: list[str] = []
    """Mail addresses, or "slack" or "teams". A webhook's URL is never stored."""
    owner: str | None = None
    """The folded name of the [owners] table that the message was for, or None if it covered all experiments."""
    seen: dict[str, SentEntry] = {}
    """For a digest: what the recipients now know, by experiment."""
    heard: dict[str, date] | None = None
    """For an alert: the night on which each problem was last reported."""

    def names(self, reader: str) -> bool:
        return reader.lower() in map(str.lower, self.recipients)


class Ledger:
    """The ledger as one night sees it, limited to one owner's messages or to those about all experiments."""

    def __init__(self, disk: Disk, day: date, owner: str | None = None) -> None:
        self._disk, self.day, self._owner = disk, day, owner and fold(owner)
        self.folder = disk.root / "mail" / day.isoformat()
        self._days = dated_folders(self.folder.parent)
        self._receipts = cache(self._readable)

    def check(self, kind: Kind) -> None:
        """Raise DataError if a damaged receipt hides who has had tonight's message of this kind."""
        for path in _in_order(self.folder, f"{kind}-*.json"):
            _read(path)

    def tonight(self, kind: Kind, reader: str) -> list[Receipt]:
        """Return the receipts of tonight's messages of this kind that reached the reader, the latest first."""
        return [receipt for receipt in self._receipts(kind, self.day) if receipt.names(reader)]

    def before(self, kind: Kind, reader: str) -> Receipt | None:
        """Return the receipt of the last such message that reached the reader on an earlier night."""
        return self._first(kind, reader, [day for day in reversed(self._days) if day < self.day])

    def after(self, kind: Kind, reader: str) -> Receipt | None:
        return self._first(kind, reader, [day for day in self._days if day > self.day])

    def unconfirmed(self, kind: Kind, reader: str) -> Iterator[tuple[date, Receipt]]:
        """Yield the reader's unconfirmed messages since their last confirmed one, the latest first."""
        for day in sorted({self.day, *(day for day in self._days if day < self.day)}, reverse=True):
            for path in reversed(_in_order(self.folder.with_name(day.isoformat()), f"{kind}-*")):
                with suppress(DataError):
                    receipt = _read(path) if path.suffix in (".json", ".unconfirmed") else Receipt()
                    if receipt.names(reader) and receipt.owner == self._owner:
                        if path.suffix == ".json":
                            return
                        yield day, receipt

    def preview(self, name: str, message: bytes, kind: Kind) -> Path:
        path = self._copies(kind) / f"preview-{name}"
        self._disk.put_file(path, message, private=_is_private(kind))
        return path

    @contextmanager
    def recording(
        self, kind: Kind, message: bytes, suffix: str, contents: Receipt, recipients: list[str]
    ) -> Iterator[None]:
        """Record a message that is sent within this context.

        The copy and the receipt are written first, so a full disk stops the message before it leaves. Afterwards only a
        rename is needed, which keeps short the moment in which a message is delivered but not yet recorded.
        """
        stems = (self.folder / f"{kind}-{number}" for number in count(1))
        stem = next(stem for stem in stems if not any(self.folder.glob(f"{stem.name}.*")))
        copy, pending = self._copies(kind) / (stem.name + suffix), stem.with_suffix(".unconfirmed")
        receipt = contents.model_copy(update={"recipients": recipients, "owner": self._owner})
        self._disk.put_file(pending, receipt.model_dump_json(indent=1, exclude_none=True).encode())
        try:
            self._disk.put_file(copy, message, private=_is_private(kind))
        except AbreportError:
            pending.unlink()
            raise
        try:
            yield
        except OSError:
            copy.unlink()
            pending.unlink()
            raise
        self._disk.rename(pending, stem.with_suffix(".json"))
        self._receipts.cache_clear()

    def _copies(self, kind: Kind) -> Path:
        return self._disk.private / "mail" / self.folder.name if _is_private(kind) else self.folder

    def _first(self, kind: Kind, reader: str, days: list[date]) -> Receipt | None:
        return next((receipt for day in days for receipt in self._receipts(kind, day) if receipt.names(reader)), None)

    def _readable(self, kind: Kind, day: date) -> list[Receipt]:
        """Return a night's undamaged receipts, the latest first."""
        receipts = []
        for path in reversed(_in_order(self.folder.with_name(day.isoformat()), f"{kind}-*.json")):
            try:
                receipts.append(_read(path))
            except DataError:
                log.warning("%s is damaged, so changes are counted from the message before it.", path)
        return [receipt for receipt in receipts if receipt.owner == self._owner]


def hide_old_alerts(disk: Disk) -> None:
    """Move the alerts that an earlier release kept beside their receipts to the private folder."""
    for path in disk.root.glob("mail/*/*"):
        if re.fullmatch(r"(preview-)?(alert|failure)(-\d+)?\.(eml|slack|teams)", path.name):
            disk.put_file(disk.private / path.relative_to(disk.root), path.read_bytes(), private=True)
            disk.remove_file(path)


def _is_private(kind: Kind) -> bool:
    return kind != "digest"


def _in_order(folder: Path, pattern: str) -> list[Path]:
    return sorted(folder.glob(pattern), key=lambda path: (len(path.stem), path.stem))


def _read(path: Path) -> Receipt:
    try:
        receipt = Receipt.model_validate_json(path.read_bytes())
    except (OSError, ValueError):
        receipt = Receipt()
    if not receipt.recipients:
        raise DataError(
            f"{path} is damaged, so it is not known who has had this night. `abreport send --again` sends to everyone."
        )
    return receipt
