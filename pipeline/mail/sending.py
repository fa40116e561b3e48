"""Mail a night that has been run."""

import logging
from datetime import date
from pathlib import Path

from pipeline.config import Config, load
from pipeline.config.mail import Mail
from pipeline.errors import ConfigError, DataError
from pipeline.history.days import day
from pipeline.history.store import Store, dated_folders, location, open_store
from pipeline.mail.messages import alert_letter, digest_letter, in_trouble
from pipeline.mail.news import news
from pipeline.mail.outbox import Delivery, Outbox
from pipeline.mail.pages import link, pages
from pipeline.mail.record import Record, Seen
from pipeline.report.names import page_name
from pipeline.results import Night

log = logging.getLogger("abreport")


def send(
    config: str | Path | Config = "abreport.toml",
    as_of: date | str | None = None,
    *,
    out: str | Path | None = None,
    dry_run: bool = False,
    again: bool = False,
) -> Delivery:
    """Mail the night of `as_of` (default: yesterday) to those who have not had it, or with `again` to everyone.

    A message that cannot be delivered raises nothing: it is in the result's `failed`, and the next call tries it again.
    """
    config = config if isinstance(config, Config) else load(config)
    mail, tonight = settings(config), day(as_of, config)
    _check_was_run(location(config, out), tonight)
    with open_store(config, out) as store:
        night, record = store.read(tonight), Record(store.disk, tonight)
        outbox = Outbox(mail, config.folder, store.disk, record, dry_run=dry_run, again=again)
        for last, readers in _by_last_mail(outbox.waiting("digest"), record):
            found = news(night, store, last, config.experiments)
            quiet = mail.when == "changes" and not found.is_new and not again
            if not found.digest.entries:
                log.info("No digest for %s: every experiment is closed.", ", ".join(readers))
                continue
            if quiet:
                log.info('No digest for %s: nothing has changed, and mail.when is "changes".', ", ".join(readers))
            if dry_run or not quiet:
                letter = digest_letter(found, pages(found, store, mail, config), config)
                outbox.post("digest", letter, readers, found.seen)
        _alert(night, outbox, store, mail, config)
    return outbox.delivery


def settings(config: Config) -> Mail:
    if config.mail is None:
        raise ConfigError(
            "The config has no [mail] table, so there is nobody to send to. Add one:\n\n"
            '[mail]\nfrom = "experiments@example.com"\nto = ["leadership@example.com"]\nhost = "smtp.example.com"'
        )
    return config.mail


def _check_was_run(root: Path, tonight: date) -> None:
    stored = dated_folders(root)
    if tonight not in stored:
        other = f", or send the latest night with --as-of {stored[-1]}" if stored else ""
        raise DataError(f"{root} holds no night {tonight}. Run `abreport run --as-of {tonight}` first{other}.")


def _by_last_mail(readers: list[str], record: Record) -> list[tuple[dict[str, Seen] | None, list[str]]]:
    """Readers who know the same get one message. One who missed a mail is told what changed since their last."""
    known = {reader: record.last_seen(reader) for reader in readers}
    states = list(known.values())
    distinct = [state for place, state in enumerate(states) if states.index(state) == place]
    return [(state, [reader for reader in readers if known[reader] == state]) for state in distinct]


def _alert(night: Night, outbox: Outbox, store: Store, mail: Mail, config: Config) -> None:
    undelivered = {name: fault for (_, name), fault in outbox.delivery.failed.items()}
    if (in_trouble(night) or undelivered) and (to := outbox.waiting("alert")):
        links = {each.name: link(mail, store, night.as_of, page_name(each)) or "" for each in in_trouble(night)}
        outbox.post("alert", alert_letter(night, undelivered, links, config), to)
