"""Sends an alert when the whole nightly run fails. It depends on as little of the config and the disk as it can."""

import logging
import re
import tomllib
import traceback
from contextlib import nullcontext, suppress
from datetime import date
from pathlib import Path
from typing import Any

from pipeline.config import Config, load
from pipeline.config.days import day
from pipeline.delivery.channel import Channel, MessageDraft
from pipeline.delivery.ledger import Ledger, Receipt
from pipeline.delivery.outbox import Outbox, channels, log_already_sent, log_outcome
from pipeline.delivery.renderer import dated
from pipeline.history.disk import Busy, hold
from pipeline.history.store import location
from pipeline.model.errors import AbreportError, ConfigError
from pipeline.report.rendering.environment import Templates

log = logging.getLogger("abreport")

_CHANNELS = ("mail", "slack", "teams")


def alert_failure(path: Path, as_of: str | None, out: Path | None, error: Exception, command: str) -> None:
    if isinstance(error, Busy):
        return
    config = _salvaged_config(path)
    tonight = _day(as_of, config)
    cause = str(error) if isinstance(error, AbreportError) else "".join(traceback.format_exception(error))
    # The built-in template is used, since one of the user's own may be what failed.
    text = Templates().render("mail/failure.txt", as_of=tonight, cause=cause, command=command, folder=config.folder)
    for channel in channels(config):
        if channel.readers("failure"):
            draft = channel.notice("failure", dated("The nightly run failed", tonight), text)
            _post(channel, draft, location(config, out), tonight)


def _post(channel: Channel, draft: MessageDraft, root: Path, tonight: date) -> None:
    readers = channel.readers("failure")
    try:
        with hold(root) as disk:
            ledger = Ledger(disk, tonight)
            if had_it := [reader for reader in readers if ledger.tonight("failure", reader)]:
                log_already_sent("failure", had_it)
            if readers := [reader for reader in readers if reader not in had_it]:
                Outbox(ledger).post(channel, "failure", draft, readers, Receipt())
    except AbreportError:
        # A full or read-only disk is a likely cause of the failure, so this one message goes out without a record.
        for batch in channel.batches(readers):
            reasons = channel.deliver("failure", draft.content(batch, 0), batch, nullcontext)
            log_outcome("failure", draft, batch, reasons)


def _salvaged_config(path: Path) -> Config:
    """Load the config or, if it has an error, a config of only the channel tables that are still valid."""
    with suppress(ConfigError):
        return load(path, tolerant=True)
    sound = {}
    for key, value in _tables(path).items():
        with suppress(ValueError):
            Config.model_validate({key: value})
            sound[key] = value
    if not sound.keys() & set(_CHANNELS):
        log.warning("No alert was sent, because no [mail], [slack] or [teams] table can be read either.")
    return Config.model_validate(sound).at(path.absolute().parent.resolve())


def _tables(path: Path) -> dict[str, Any]:
    try:
        text = path.read_text("utf-8-sig")
    except (OSError, ValueError):
        return {}
    with suppress(tomllib.TOMLDecodeError):
        return {key: value for key, value in tomllib.loads(text).items() if key in (*_CHANNELS, "timezone")}
    tables: dict[str, Any] = {}
    for name in _CHANNELS:
        # This matches the table and its subtables, such as [mail.oauth], each up to the next heading.
        parts = re.findall(rf"^\s*\[{name}[.\]].*?(?=^\s*\[|\Z)", text, re.MULTILINE | re.DOTALL)
        with suppress(tomllib.TOMLDecodeError):
            tables |= tomllib.loads("".join(parts))
    return tables


def _day(as_of: str | None, config: Config) -> date:
    try:
        return day(as_of, config)
    except ConfigError:
        return day(None, config)
