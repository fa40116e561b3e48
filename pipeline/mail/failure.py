"""Tell `alert_to` of a night that failed altogether, with as little as possible that must still work."""

import logging
import re
import tomllib
import traceback
from datetime import date
from pathlib import Path

from pipeline.config import Config, load
from pipeline.config.days import day
from pipeline.delivery.email.messages import failure_letter, message
from pipeline.delivery.email.smtp import deliver
from pipeline.delivery.ledger import Record
from pipeline.delivery.outbox import Outbox, recipients, report
from pipeline.history.disk import Busy, hold
from pipeline.history.store import location
from pipeline.model.errors import AbreportError, ConfigError

log = logging.getLogger("abreport")


def alert_failure(path: Path, as_of: str | None, out: Path | None, error: Exception, command: str) -> None:
    config = _what_is_left(path)
    if isinstance(error, Busy) or not (config and config.mail and config.mail.alert_to):
        return
    mail, tonight = config.mail, _day(as_of, config)
    cause = str(error) if isinstance(error, AbreportError) else "".join(traceback.format_exception(error))
    letter = failure_letter(tonight, cause, command, config)
    try:
        with hold(location(config, out)) as disk:
            outbox = Outbox(mail, config.folder, disk, Record(disk, tonight), dry_run=False, again=False)
            if to := outbox.waiting("failure"):
                outbox.post("failure", letter, to)
    except AbreportError:
        # A full or read-only disk is a likely cause of the failure, so this one message goes out without a record.
        to = recipients(mail, "failure")
        report("failure", letter, to, deliver(mail, config.folder, message(letter, mail, mail.alert_to, 0), to))


def _what_is_left(path: Path) -> Config | None:
    """The config or, where a fault elsewhere keeps it from loading, its [mail] table."""
    try:
        return load(path)
    except ConfigError:
        pass
    try:
        document = _tables(path.read_text("utf-8-sig"))
        config = Config.model_validate({key: document[key] for key in ("mail", "timezone") if key in document})
    except (OSError, ValueError):
        log.warning("No alert was sent, because [mail] cannot be read either.")
        return None
    return config.at(path.absolute().parent.resolve())


def _tables(text: str) -> dict[str, object]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        table = re.search(r"^\s*\[mail\].*?(?=^\s*\[|\Z)", text, re.MULTILINE | re.DOTALL)
        if not table:
            raise
        return tomllib.loads(table[0])


def _day(as_of: str | None, config: Config) -> date:
    try:
        return day(as_of, config)
    except ConfigError:
        return day(None, config)
