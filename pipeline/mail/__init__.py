"""Mail a night that has been run."""

import logging
from datetime import date
from pathlib import Path

from pipeline.config import Config, load
from pipeline.config.days import day
from pipeline.config.mail import Mail
from pipeline.delivery.email.messages import alert_letter, digest_letter, in_trouble
from pipeline.delivery.email.pages import link, pages
from pipeline.delivery.ledger import Kind, Record, Seen
from pipeline.delivery.news import news
from pipeline.delivery.outbox import Delivery, Outbox
from pipeline.history.store import Store, dated_folders, location, open_store
from pipeline.model.errors import ConfigError, DataError
from pipeline.model.results import Night
from pipeline.report.names import page_name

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
        night = store.read(tonight)
        if absent := config.experiments.keys() - {experiment.name for experiment in night.experiments}:
            log.warning(
                "The night of %s was run without %s, so its mail lacks that.", tonight, ", ".join(sorted(absent))
            )
        outbox = Outbox(mail, config.folder, store.disk, Record(store.disk, tonight), dry_run=dry_run, again=again)
        _digest(night, outbox, store, config)
        _alert(night, outbox, store, config)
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


def _digest(night: Night, outbox: Outbox, store: Store, config: Config) -> None:
    for last, readers in _by_last_mail("digest", outbox):
        latest = news(night, store, last, config.experiments)
        if not latest.digest.entries:
            log.info("No digest for %s: no experiment is under way.", ", ".join(readers))
        elif not outbox.skips("digest", readers, is_new=latest.is_new):
            letter = digest_letter(latest, pages(latest, store, outbox.mail, config), config)
            outbox.post("digest", letter, readers, latest.seen)


def _alert(night: Night, outbox: Outbox, store: Store, config: Config) -> None:
    undelivered = {name: fault for (_, name), fault in outbox.delivery.failed.items()}
    troubled = in_trouble(night)
    seen = {each.name: Seen(verdict=each.verdict, since=each.verdict_since) for each in troubled}
    links = {each.name: link(outbox.mail, store, night.as_of, page_name(each)) for each in troubled}
    for last, readers in _by_last_mail("alert", outbox) if troubled or undelivered else ():
        is_new = bool(undelivered or seen.items() - (last or {}).items())
        if not outbox.skips("alert", readers, is_new=is_new):
            outbox.post("alert", alert_letter(night, undelivered, links, config), readers, seen)


def _by_last_mail(kind: Kind, outbox: Outbox) -> list[tuple[dict[str, Seen] | None, list[str]]]:
    """Readers who know the same get one message. One who missed a mail is told what changed since their last."""
    known = {reader: outbox.record.last_seen(kind, reader) for reader in outbox.waiting(kind)}
    states = list(known.values())
    distinct = [state for place, state in enumerate(states) if states.index(state) == place]
    return [(state, [reader for reader in known if known[reader] == state]) for state in distinct]
