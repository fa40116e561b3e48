"""The night for someone on a phone who knows no statistics. Pages, mail and the terminal all show this view."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

from pipeline.model.results import ExperimentResult, Night, Verdict
from pipeline.report import effects, outlook, schedule
from pipeline.report.names import page_name
from pipeline.text import verdicts

_BARS = (
    "Each percentage is the change against the control. The dot is the best estimate, and the bar covers what is still "
    "plausible. A result is settled once the whole bar lies on one side of 0, or of the dashed line where there is one."
)

_DEFINITION_CHANGED = "Its definition changed, so tonight’s numbers are not comparable with earlier ones."


_GROUPS: dict[str, tuple[str, ...]] = {
    "Needs a decision": ("ship", "keep_control", "inconclusive"),
    "Needs repair": ("invalid", "error"),
    "Running": ("keep_running",),
    "Not started": ("upcoming",),
    "Closed": ("closed",),
}


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One experiment in brief. Every string is plain text."""

    experiment: ExperimentResult
    page: str
    """Its file name, without the extension."""
    title: str
    owner: str | None
    verdict: Verdict | None
    sign: str
    headline: str
    sentence: str
    effects: list[effects.Effect]
    outlook: outlook.Outlook | None
    """Its forecast while it runs, or what its winner is worth."""
    dateline: str
    progress: str
    elapsed: float | None
    """From 0 to 1, while it runs towards an end."""
    warnings: list[str]
    """Trouble with its health that leaves the verdict standing."""
    failures: list[str]
    """The detail of failed checks, for those who mend them. The sentence has told leadership."""
    notes: list[str]
    """What else its reader should know."""


@dataclass(frozen=True)
class Change:
    entry: Entry
    text: str


@dataclass(frozen=True)
class Group:
    title: str
    entries: list[Entry]


@dataclass(frozen=True, kw_only=True)
class Digest:
    as_of: date
    dateline: str
    tally: str
    changes: list[Change]
    unchanged: str
    """Said in place of the changes when there are none. Empty on a first night."""
    groups: list[Group]

    @property
    def entries(self) -> list[Entry]:
        return [entry for group in self.groups for entry in group.entries]

    @property
    def key(self) -> str:
        """How to read the bars, if there are any."""
        return _BARS if any(effect.extent for entry in self.entries for effect in entry.effects) else ""


def entry(experiment: ExperimentResult) -> Entry:
    failed = experiment.verdict == "error"
    shown = effects.leading(experiment)
    ships = effects.shipping(experiment)
    notes = [
        schedule.closure(experiment),
        verdicts.tiny(shown[0].row) if shown else None,
        _DEFINITION_CHANGED if experiment.definition_changed else None,
        schedule.reminder(experiment),
    ]
    return Entry(
        experiment=experiment,
        page=page_name(experiment),
        title=experiment.title,
        owner=experiment.owner,
        verdict=experiment.verdict,
        sign=verdicts.SIGNS[experiment.verdict] if experiment.verdict else "",
        headline=verdicts.headline(experiment),
        sentence=verdicts.NO_RESULT if failed else experiment.reason,
        effects=shown,
        outlook=outlook.worth(experiment, ships.row, ships.lift) if ships else outlook.forecast(experiment),
        dateline=schedule.dateline(experiment.as_of),
        progress=schedule.progress(experiment),
        elapsed=schedule.elapsed(experiment),
        warnings=[check.message for check in experiment.health if check.status == "warn"],
        failures=[check.message for check in experiment.health if check.status == "fail"],
        notes=[note for note in notes if note],
    )


def reported(night: Night) -> list[ExperimentResult]:
    """The experiments with an entry and a page: all but those that were closed on an earlier night."""
    return [experiment for experiment in night.experiments if not experiment.carried]


def digest(night: Night, earlier: Mapping[str, Verdict | None] | None = None) -> Digest:
    """`earlier` gives the verdicts that the reader last saw, by name. By default they are the night before's."""
    experiments = reported(night)
    if earlier is None:
        earlier = {each.name: each.previous_verdict for each in experiments if each.previous_verdict}
    entries = sorted(map(entry, experiments), key=lambda each: verdicts.ORDER.index(each.verdict or "error"))
    groups = [
        Group(title, [each for each in entries if verdicts.state(each.experiment) in members])
        for title, members in _GROUPS.items()
    ]
    changes = [
        Change(each, text)
        for each in entries
        if earlier and (text := verdicts.change(each.experiment, earlier.get(each.experiment.name), night.as_of))
    ]
    return Digest(
        as_of=night.as_of,
        dateline=schedule.dateline(night.as_of),
        tally=verdicts.tally(experiments),
        changes=changes,
        unchanged="No verdict has changed." if earlier and not changes else "",
        groups=[group for group in groups if group.entries],
    )
