"""The digest for one reader, whose changes count from the last digest that reached them, not from the night before."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from datetime import date, timedelta

from pipeline.config.values import fold
from pipeline.delivery.ledger import SentEntry
from pipeline.delivery.renderer import MessageRenderer, dated
from pipeline.history.store import Store
from pipeline.model.results import ExperimentResult, Night
from pipeline.report.announcements import Announcement, announcement, recount
from pipeline.report.digest import Digest, Entry, digest
from pipeline.text import numbers
from pipeline.text.verdicts import closure, state

_RECENT = timedelta(days=7)
"""A reader's first digest reports only the decisions of this recent span."""


@dataclass(frozen=True)
class ReaderState:
    """What a reader has been told, by experiment."""

    last: Mapping[str, SentEntry] | None
    """The digest from which changes are counted, or None if the reader has had none."""
    tonight: Mapping[str, SentEntry] | None = None
    """A digest of this night from before a rerun, or an unconfirmed one. Its withdrawn calls get a correction."""


@dataclass(frozen=True)
class News:
    digest: Digest
    nights: Mapping[str, date]
    """The night that holds each experiment's page."""
    first: bool
    known: Mapping[str, SentEntry]
    """What the reader knew of the experiments that are still in the config."""
    telling: Mapping[str, SentEntry]
    owner: str | None = None
    """For a digest of one owner's experiments."""

    @property
    def is_new(self) -> bool:
        return self.first or self.digest.has_news

    @property
    def subject(self) -> str:
        view = self.digest
        withdrawn = view.corrections and f"Correction: {numbers.count(len(view.corrections), 'call')} withdrawn"
        return dated(": ".join(filter(None, (self.owner, withdrawn or view.tally))), view.as_of)

    def seen(self, left_out: Collection[str]) -> dict[str, SentEntry]:
        """Return what the reader knows after this digest, if the experiments in `left_out` did not fit into it."""
        return {**self.known, **{name: seen for name, seen in self.telling.items() if name not in left_out}}

    @property
    def with_pages(self) -> list[Entry]:
        """The entries whose pages readers get. The page of an experiment without a result is only for maintainers."""
        return [entry for entry in self.digest.entries if entry.verdict != "error"]

    def links(self, base_url: str | None, renderer: MessageRenderer) -> dict[str, str]:
        """Return the address of each experiment's page, by page name."""
        nights = {entry.page: self.nights[entry.experiment.name] for entry in self.with_pages}
        links = {page: renderer.link(base_url, day, page) for page, day in nights.items()}
        return {page: address for page, address in links.items() if address}


def news(
    night: Night, store: Store, reader: ReaderState, configured: Collection[str], owner: str | None = None
) -> News:
    known = reader.last or {}
    experiments, nights, closed = [], {}, []
    own = [each for each in night.experiments if is_owned(each, owner)]
    # A holdout is compared with what every owner shipped, so other owners' closed experiments are carried along.
    others = [replace(each, carried=True) for each in night.experiments if closure(each) and not is_owned(each, owner)]
    begun = [each for each in own if state(each) != "upcoming" or each.name in known]
    for experiment in begun:
        day = night.as_of
        if closure(experiment):
            if _knows_of_decision(experiment, reader.last, night.as_of):
                # The experiment gets no entry, but a holdout is still compared with its claimed worth.
                closed.append(replace(experiment, carried=True))
                continue
            if experiment.carried:
                # The closing night never reached this reader, so the experiment's last entry is still owed.
                day, final = store.earlier(experiment.name, day, errors=False, carried=False) or (day, experiment)
                experiment = replace(final, title=experiment.title, decision=experiment.decision, carried=False)
        experiments.append(_against(experiment, known.get(experiment.name)))
        nights[experiment.name] = day
    present = {*configured, *(each.name for each in night.experiments)}
    earlier = _announcements(known)
    gone = [name for name, seen in known.items() if name not in present and not (seen.decision or seen.is_discovered)]
    view = digest(
        replace(night, experiments=(*experiments, *closed, *others), unregistered=() if owner else night.unregistered),
        earlier,
        gone=[earlier[name] for name in gone],
        sent=_announcements(reader.tonight or {}),
    )
    return News(
        view,
        nights,
        first=reader.last is None,
        known={name: seen for name, seen in known.items() if name in present},
        telling={each.name: _seen(each, known.get(each.name)) for each in (*experiments, *closed)},
        owner=owner,
    )


def is_owned(experiment: ExperimentResult, owner: str | None) -> bool:
    """Return whether the experiment belongs to this owner. With no owner, every experiment does."""
    return owner is None or fold(experiment.owner or "") == fold(owner)


def _knows_of_decision(experiment: ExperimentResult, last: Mapping[str, SentEntry] | None, day: date) -> bool:
    assert experiment.decision
    if last is None:
        return experiment.carried and experiment.decision.on <= day - _RECENT
    known, now = last.get(experiment.name), _seen(experiment, None)
    return known is not None and (known.decision, known.recounted_on) == (now.decision, now.recounted_on)


def _against(experiment: ExperimentResult, seen: SentEntry | None) -> ExperimentResult:
    redefined = seen is not None and seen.definition != experiment.definition
    return replace(
        experiment,
        previous_verdict=seen.verdict if seen else None,
        definition_changed=redefined and experiment.verdict != "error",
    )


def _announcements(known: Mapping[str, SentEntry]) -> dict[str, Announcement]:
    # A receipt that lists no arms as out comes from a message that named none.
    return {
        name: Announcement(
            verdict=seen.verdict,
            winner=seen.winner,
            out=seen.out or (),
            headline=seen.headline,
            title=seen.title or name,
        )
        for name, seen in known.items()
    }


def _seen(experiment: ExperimentResult, before: SentEntry | None) -> SentEntry:
    said, decision = announcement(experiment), closure(experiment)
    # An entry without numbers does not announce a changed definition, so the old hash is kept for the next one.
    untold = before if experiment.verdict == "error" else None
    return SentEntry(
        verdict=said.verdict,
        winner=said.winner,
        out=said.out or None,
        headline=said.headline,
        title=said.title,
        definition=(untold or experiment).definition,
        decision=(decision.on, decision.variant) if decision else None,
        recounted_on=change.on if (change := recount(experiment)) else None,
        is_discovered=experiment.is_discovered or None,
    )
