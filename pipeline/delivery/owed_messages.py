"""Who is owed which message tonight."""

import logging
from collections.abc import Callable, Collection, Iterable
from typing import TypeVar

from pipeline.config import Config
from pipeline.delivery.alerts import Alerts, Heard
from pipeline.delivery.channel import Channel
from pipeline.delivery.ledger import Ledger, Receipt
from pipeline.delivery.news import Knowledge, News, news
from pipeline.delivery.outbox import Delivery, Outbox, channels, log_already_sent
from pipeline.delivery.writer import Writer
from pipeline.history.store import Store
from pipeline.model.results import Night
from pipeline.report.isolation import presentable

log = logging.getLogger("abreport")

State = TypeVar("State")


class Round:
    """One night, taken to the readers of every channel."""

    def __init__(self, night: Night, store: Store, config: Config, *, dry_run: bool, again: bool) -> None:
        self._night, self._store, self._config = night, store, config
        self._dry_run, self._again = dry_run, again
        self._ledger = Ledger(store.disk, night.as_of)
        self._outbox = Outbox(self._ledger, dry_run=dry_run)
        self._writer = Writer(config, store)
        self._shown = presentable(night, self._writer.note)

    def make(self) -> Delivery:
        if not (self._again or self._dry_run):
            self._ledger.check("digest")
            self._ledger.check("alert")
        delivery, every_channel = self._outbox.delivery, channels(self._config)
        for channel in every_channel:
            readers = channel.readers("digest")
            had_it = [reader for reader in readers if self._ledger.tonight("digest", reader)]
            corrected = self._corrections(channel, had_it)
            done = corrected if self._again or self._dry_run else had_it
            if unchanged := [reader for reader in done if reader not in corrected]:
                log_already_sent("digest", unchanged)
            self._digests(channel, [reader for reader in readers if reader not in done])
        # Last, so that each channel hears of a digest that another could not deliver.
        undelivered = {reader: reason for (_, reader), reason in delivery.failed.items()}
        alerts = Alerts(self._night, self._store, self._writer, undelivered)
        for channel in every_channel:
            self._alerts(channel, alerts)
        delivery.faults = [str(fault) for fault in self._writer.faults]
        return delivery

    def _corrections(self, channel: Channel, readers: list[str]) -> list[str]:
        """Tell those who have had tonight's digest of a call that a rerun has withdrawn. Gives who they were."""

        def knowledge(reader: str) -> Knowledge:
            seen = self._ledger.tonight("digest", reader)[0].seen
            return Knowledge(seen, seen)

        # For someone who has had a later night, this one's advice is already replaced.
        current = [reader for reader in readers if not self._ledger.after("digest", reader)]
        corrected = []
        for known, group in _alike(current, knowledge):
            if (latest := self._news(known)).digest.corrections:
                self._post_digest(channel, latest, group)
                corrected += group
        return corrected

    def _digests(self, channel: Channel, readers: list[str]) -> None:
        def knowledge(reader: str) -> Knowledge:
            last = self._ledger.before("digest", reader)
            perhaps = None if self._ledger.tonight("digest", reader) else self._ledger.unconfirmed("digest", reader)
            return Knowledge(last.seen if last else None, perhaps.seen if perhaps else None)

        for known, group in _alike(readers, knowledge):
            latest = self._news(known)
            if not (latest.digest.entries or latest.digest.gone):
                log.info("No digest for %s: no experiment is under way.", ", ".join(group))
                continue
            if channel.only_news and not (latest.is_new or self._again):
                _log_no_news("digest", channel, group)
                if not self._dry_run:
                    continue
            self._post_digest(channel, latest, group)

    def _news(self, known: Knowledge) -> News:
        return news(self._shown, self._store, known, self._config.experiments)

    def _post_digest(self, channel: Channel, latest: News, readers: list[str]) -> None:
        draft = channel.digest(latest, self._writer)
        self._outbox.post(channel, "digest", draft, readers, Receipt(seen=latest.seen(draft.left_out)))

    def _alerts(self, channel: Channel, alerts: Alerts) -> None:
        repeats = self._again or self._dry_run

        def heard_by(reader: str) -> Heard | None:
            """None for someone who has had an alert tonight whose receipt does not list its troubles."""
            if not repeats and (tonight := self._ledger.tonight("alert", reader)):
                return tonight[0].heard
            last = self._ledger.before("alert", reader)
            return (last and last.heard) or {}

        for heard, group in _alike(channel.readers("alert"), heard_by):
            if heard is not None and alerts.is_owed(heard, only_news=channel.only_news and not repeats):
                subject, text, now_heard = alerts.letter(heard, channel.base_url)
                draft = channel.notice("alert", subject, text)
                self._outbox.post(channel, "alert", draft, group, Receipt(heard=now_heard))
            elif had_it := [reader for reader in group if self._ledger.tonight("alert", reader)]:
                log_already_sent("alert", had_it)
            elif alerts.is_owed(heard or {}, only_news=False):
                _log_no_news("alert", channel, group)


def _alike(readers: Iterable[str], state_of: Callable[[str], State]) -> list[tuple[State, list[str]]]:
    """Readers who know the same get one message. One who missed a message is told what changed since their last."""
    known = {reader: state_of(reader) for reader in readers}
    states = list(known.values())
    distinct = [state for place, state in enumerate(states) if states.index(state) == place]
    return [(state, [reader for reader in known if known[reader] == state]) for state in distinct]


def _log_no_news(noun: str, channel: Channel, readers: Collection[str]) -> None:
    log.info('No %s for %s: nothing has changed, and %s.when is "changes".', noun, ", ".join(readers), channel.name)
