"""Decides which readers are owed a digest, a correction or an alert tonight, and sends them."""

import logging
from collections.abc import Callable, Collection, Iterable
from typing import TypeVar

from pipeline.config import Config
from pipeline.delivery.alerts import AlertHistory, Alerts, owners_alerts
from pipeline.delivery.channel import Channel
from pipeline.delivery.ledger import Ledger, Receipt, SentEntry, hide_old_alerts
from pipeline.delivery.news import News, ReaderState, news
from pipeline.delivery.outbox import Delivery, Outbox, channels, log_already_sent, owners_channels
from pipeline.delivery.renderer import MessageRenderer
from pipeline.history.store import Store
from pipeline.model.results import Night
from pipeline.report.isolation import presentable

log = logging.getLogger("abreport")

State = TypeVar("State")

_CALLS = ("ship", "keep_control")


def send_night(night: Night, store: Store, config: Config, *, dry_run: bool, again: bool) -> Delivery:
    """Send the night to the readers of every channel, and send each owner the part about their own experiments."""
    hide_old_alerts(store.disk)
    if not (again or dry_run):
        for kind in ("digest", "alert"):
            Ledger(store.disk, night.as_of).check(kind)
    delivery, renderer = Delivery(), MessageRenderer(config, store)
    shown = presentable(night, renderer.note)
    audiences = {
        owner: _Audience(shown, store, config, renderer, delivery, owner, dry_run=dry_run, again=again)
        for owner in (None, *config.owners)
    }
    for each in audiences.values():
        each.send_digests()
    for owner in config.owners:
        audiences[owner].send_alerts(owners_alerts(night, store, config, renderer, owner))
    # These alerts come last, so that each channel can report a digest that another could not deliver.
    undelivered = {reader: reason for (kind, reader), reason in delivery.failed.items() if kind == "digest"}
    audiences[None].send_alerts(Alerts(night, store, renderer, undelivered))
    delivery.faults = [str(fault) for fault in renderer.faults]
    return delivery


class _Audience:
    """One owner's readers or, without an owner, the readers of all experiments, and what they are owed tonight."""

    def __init__(
        self,
        shown: Night,
        store: Store,
        config: Config,
        renderer: MessageRenderer,
        delivery: Delivery,
        owner: str | None,
        *,
        dry_run: bool,
        again: bool,
    ) -> None:
        self._shown, self._store, self._config, self._renderer, self._owner = shown, store, config, renderer, owner
        self._dry_run, self._again = dry_run, again
        self._ledger = Ledger(store.disk, shown.as_of, owner)
        self._outbox = Outbox(self._ledger, dry_run=dry_run, delivery=delivery)
        self._channels = channels(config) if owner is None else owners_channels(config, owner)

    def send_digests(self) -> None:
        for channel in self._channels:
            readers = channel.readers("digest")
            had_it = [reader for reader in readers if self._ledger.tonight("digest", reader)]
            corrected = self._corrections(channel, had_it)
            done = corrected if self._again or self._dry_run else had_it
            if unchanged := [reader for reader in done if reader not in corrected]:
                log_already_sent("digest", unchanged)
            self._digests(channel, [reader for reader in readers if reader not in done])

    def send_alerts(self, alerts: Alerts) -> None:
        for channel in self._channels:
            self._alerts(channel, alerts)

    def _unconfirmed_entries(self, reader: str) -> dict[str, SentEntry]:
        """Return what unconfirmed digests may have told the reader. A call takes priority over any later non-call."""
        seen: dict[str, SentEntry] = {}
        for _, receipt in self._ledger.unconfirmed("digest", reader):
            for name, each in receipt.seen.items():
                if name not in seen or (each.verdict in _CALLS and seen[name].verdict not in _CALLS):
                    seen[name] = each
        return seen

    def _corrections(self, channel: Channel, readers: list[str]) -> list[str]:
        """Send a correction to readers who got a call that a rerun has withdrawn, and return those readers."""

        def state_of(reader: str) -> ReaderState:
            seen = self._ledger.tonight("digest", reader)[0].seen
            return ReaderState(seen, seen)

        # A reader who has had a later night needs no correction, since that night replaced this one's advice.
        current = [reader for reader in readers if not self._ledger.after("digest", reader)]
        corrected = []
        for known, group in _grouped_by_state(current, state_of):
            if (latest := self._news(known)).digest.corrections:
                self._post_digest(channel, latest, group)
                corrected += group
        return corrected

    def _digests(self, channel: Channel, readers: list[str]) -> None:
        def state_of(reader: str) -> ReaderState:
            last = self._ledger.before("digest", reader)
            return ReaderState(last.seen if last else None, self._unconfirmed_entries(reader) or None)

        for known, group in _grouped_by_state(readers, state_of):
            latest = self._news(known)
            if not (latest.digest.entries or latest.digest.gone):
                log.info("No digest for %s: no experiment is under way.", ", ".join(group))
                continue
            if channel.only_news and not (latest.is_new or known.tonight or self._again):
                _log_no_news("digest", channel, group)
                if not self._dry_run:
                    continue
            self._post_digest(channel, latest, group)

    def _news(self, known: ReaderState) -> News:
        return news(self._shown, self._store, known, self._config.experiments, self._owner)

    def _post_digest(self, channel: Channel, latest: News, readers: list[str]) -> None:
        draft = channel.digest(latest, self._renderer)
        self._outbox.post(channel, "digest", draft, readers, Receipt(seen=latest.seen(draft.left_out)))

    def _alerts(self, channel: Channel, alerts: Alerts) -> None:
        repeats = self._again or self._dry_run

        def heard_by(reader: str) -> AlertHistory | None:
            """Return the reader's alert history, or None if tonight's receipt does not list its problems."""
            if not repeats and (tonight := self._ledger.tonight("alert", reader)):
                return tonight[0].heard
            last = self._ledger.before("alert", reader)
            return (last and last.heard) or {}

        for heard, group in _grouped_by_state(channel.readers("alert"), heard_by):
            if heard is not None and alerts.is_owed(heard, only_news=channel.only_news and not repeats):
                subject, text, now_heard = alerts.letter(heard, channel.base_url)
                draft = channel.notice("alert", subject, text)
                self._outbox.post(channel, "alert", draft, group, Receipt(heard=now_heard))
            elif had_it := [reader for reader in group if self._ledger.tonight("alert", reader)]:
                log_already_sent("alert", had_it)
            elif alerts.is_owed(heard or {}, only_news=False):
                _log_no_news("alert", channel, group)


def _grouped_by_state(readers: Iterable[str], state_of: Callable[[str], State]) -> list[tuple[State, list[str]]]:
    """Group the readers by what they already know, so that each group can share one message."""
    known = {reader: state_of(reader) for reader in readers}
    states = list(known.values())
    distinct = [state for place, state in enumerate(states) if states.index(state) == place]
    return [(state, [reader for reader in known if known[reader] == state]) for state in distinct]


def _log_no_news(noun: str, channel: Channel, readers: Collection[str]) -> None:
    log.info('No %s for %s: nothing has changed, and %s.when is "changes".', noun, ", ".join(readers), channel.name)
