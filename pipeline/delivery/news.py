"""A night as one reader should get it: set against the last mail that reached them, not against the night before."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date, timedelta

from pipeline.delivery.ledger import Seen
from pipeline.history.store import Store
from pipeline.model.results import ExperimentResult, Night
from pipeline.report.digest import Digest, digest
from pipeline.text.verdicts import closure, state

_RECENT = timedelta(days=7)
"""A reader's first mail tells of the decisions of this span, and not of all that were ever taken."""


@dataclass(frozen=True)
class News:
    digest: Digest
    nights: Mapping[str, date]
    """The night that holds each experiment's page."""
    seen: dict[str, Seen]
    """What the reader knows once they have it."""
    first: bool

    @property
    def is_new(self) -> bool:
        return self.first or bool(self.digest.changes)


def news(night: Night, store: Store, last: Mapping[str, Seen] | None, configured: Mapping[str, object]) -> News:
    known = last or {}
    experiments, nights = [], {}
    begun = [experiment for experiment in night.experiments if state(experiment) != "upcoming"]
    for experiment in begun:
        day = night.as_of
        if closure(experiment):
            if _knows_of_decision(experiment, last, night.as_of):
                continue
            if experiment.carried:
                # Its closing night was never mailed to this reader, so its last mail is still owed.
                day, final = store.earlier(experiment.name, day, errors=False, carried=False) or (day, experiment)
                experiment = replace(final, title=experiment.title, decision=experiment.decision, carried=False)
        experiments.append(_against(experiment, known.get(experiment.name), night.as_of))
        nights[experiment.name] = day
    view = digest(replace(night, experiments=tuple(experiments)), {name: seen.verdict for name, seen in known.items()})
    seen = {name: seen for name, seen in known.items() if name in configured}
    seen |= {experiment.name: _seen(experiment, known.get(experiment.name)) for experiment in begun}
    return News(view, nights, seen, first=last is None)


def _knows_of_decision(experiment: ExperimentResult, last: Mapping[str, Seen] | None, day: date) -> bool:
    assert experiment.decision
    if last is None:
        return experiment.carried and experiment.decision.on <= day - _RECENT
    return experiment.name in last and last[experiment.name].decision == _seen(experiment, None).decision


def _against(experiment: ExperimentResult, seen: Seen | None, day: date) -> ExperimentResult:
    since = experiment.verdict_since
    if seen and seen.verdict == experiment.verdict:
        # The same verdict as before, but holding only since tonight, is how the digest knows of a new winner.
        since = day if seen.winner != experiment.winner else None if since == day else since
    redefined = seen is not None and seen.definition != experiment.definition
    return replace(
        experiment,
        previous_verdict=seen.verdict if seen else None,
        verdict_since=since,
        definition_changed=redefined and experiment.verdict != "error",
    )


def _seen(experiment: ExperimentResult, before: Seen | None) -> Seen:
    if experiment.verdict == "error":
        # With no numbers shown, a decision or a changed definition is still to be told.
        return Seen(verdict="error", definition=before.definition if before else experiment.definition)
    decision = (experiment.decision.on, experiment.decision.variant) if experiment.decision else None
    return Seen(
        verdict=experiment.verdict, winner=experiment.winner, definition=experiment.definition, decision=decision
    )
