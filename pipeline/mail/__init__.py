"""Send a night that has been run, by mail, Slack and Teams."""

import logging
from datetime import date
from pathlib import Path

from pipeline.config import Config, load
from pipeline.config.days import day
from pipeline.config.delivery import Chat, Mail, Owner
from pipeline.delivery.outbox import Delivery
from pipeline.delivery.owed_messages import send_night
from pipeline.history.store import dated_folders, location, open_store
from pipeline.model.errors import ConfigError, DataError

log = logging.getLogger("abreport")


def send(
    config: str | Path | Config = "abreport.toml",
    as_of: date | str | None = None,
    *,
    out: str | Path | None = None,
    dry_run: bool = False,
    again: bool = False,
) -> Delivery:
    """Send the night of `as_of` (default: yesterday) to those who have not had it, or with `again` to everyone.

    A message that cannot be delivered raises nothing: it is in the result's `failed`, and the next call tries it again.
    """
    config = load(config, tolerant=True)
    settings(config)
    tonight = day(as_of, config)
    _check_was_run(location(config, out), tonight)
    with open_store(config, out) as store:
        night = store.read(tonight)
        if absent := config.experiments.keys() - {experiment.name for experiment in night.experiments}:
            log.warning(
                "The night of %s was run without %s, so its digest lacks that.", tonight, ", ".join(sorted(absent))
            )
        return send_night(night, store, config, dry_run=dry_run, again=again)


def settings(config: Config) -> list[Mail | Chat | Owner]:
    """Return the config's tables that name readers, or raise ConfigError if there is none."""
    if tables := [table for table in (config.mail, config.slack, config.teams, *config.owners.values()) if table]:
        return tables
    raise ConfigError(
        "The config has no [mail], [slack] or [teams] table, so there is nobody to send to. Add one:\n\n"
        '[mail]\nfrom = "experiments@example.com"\nto = ["leadership@example.com"]\nhost = "smtp.example.com"\n\n'
        '[slack]\nwebhook = "${SLACK_WEBHOOK}"'
    )


def _check_was_run(root: Path, tonight: date) -> None:
    stored = dated_folders(root)
    if tonight not in stored:
        other = f", or send the latest night with --as-of {stored[-1]}" if stored else ""
        raise DataError(f"{root} holds no night {tonight}. Run `abreport run --as-of {tonight}` first{other}.")
