"""The digest: a night summarised for a reader who knows no statistics. Pages, mail and the terminal all show it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date

from pipeline.model.page_names import page_name
from pipeline.model.results import ExperimentResult, Night, Verdict
from pipeline.report import effects
from pipeline.report.announcements import Announcement, change, correction
from pipeline.report.wording import holdout, outlook, parts, remarks, schedule
from pipeline.text import verdicts

_BARS = (
    "Each percentage is the change against the existing version. The dot is the best estimate, and the bar covers what "
    "is still plausible. A result is settled once the whole bar lies on one side of 0, or of the dashed line where "
    "there is one."
)

_MOST_AT_A_GLANCE = 6

_GROUPS: dict[str, tuple[str, ...]] = {
    "Needs a decision": ("ship", "keep_control", "futile", "inconclusive"),
    "Needs repair": ("invalid", "error"),
    "Running": ("keep_running",),
    "Holdouts": ("holdout",),
    "Not started": ("upcoming",),
    "Closed": ("closed",),
}


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One experiment in brief. Every string is plain text."""

    experiment: ExperimentResult
    page: str
    """The file name of the experiment's page, without the extension."""
    title: str
    owner: str | None
    verdict: Verdict | None
    tone: str
    """The colour's key: "keep_control" while a challenger must be stopped, and else `verdicts.state`."""
    sign: str
    headline: str
    """The recommended action, which names the variants."""
    sentence: str
    """The reason for the action."""
    outlook: outlook.Outlook | None
    """The winner's worth, or the forecast of a running experiment."""
    effects: list[effects.ShownEffect]
    dateline: str
    progress: str
    elapsed: float | None
    """The share of the planned days that has passed, while the experiment is running."""
    warnings: list[str]
    """Harm that comes with a win, and health warnings that leave the verdict standing."""
    failures: list[str]
    """The messages of failed checks, for maintainers. Other readers get only `sentence`."""
    notes: list[str]

    @property
    def status(self) -> str:
        """The verdict's name, for analysts. It is empty where the headline already says as much."""
        name = verdicts.NAMES[self.verdict] if self.verdict and self.tone not in ("holdout", "upcoming") else ""
        is_said = self.headline.startswith(name) or verdicts.is_futile(self.experiment)
        return "" if self.tone == "closed" or is_said else name

    @property
    def detailed(self) -> "Entry":
        """The entry for the page and the terminal, with full warnings, finality, and how to record a decision."""
        findings = [check.message for check in self.experiment.health if check.status == "warn"]
        further = schedule.finality(self.experiment), remarks.how_to_decide(self.experiment)
        notes = [note for note in (*self.notes, *further) if note]
        return replace(self, warnings=[*remarks.harms(self.experiment), *findings], notes=notes)


@dataclass(frozen=True)
class NewsItem:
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
    changes: list[NewsItem]
    unchanged: str
    """The sentence that is shown when there are no changes. It is empty on a first night."""
    groups: list[Group]
    gone: list[str] = field(default_factory=list)
    """A sentence for each open experiment that has left the config."""
    unregistered: list[str] = field(default_factory=list)
    """Sentences about the live flags that have no experiment."""
    corrections: list[NewsItem] = field(default_factory=list)
    """Calls that were already sent for this night, and that a rerun has withdrawn."""

    @property
    def has_news(self) -> bool:
        return bool(self.changes or self.gone or self.corrections)

    @property
    def entries(self) -> list[Entry]:
        return [entry for group in self.groups for entry in group.entries]

    @property
    def at_a_glance(self) -> list[Entry]:
        """The first few entries that need a decision or repair, for the top of a mail that has more than one."""
        pressing = [each for group in self.groups if group.title.startswith("Needs") for each in group.entries]
        return pressing[:_MOST_AT_A_GLANCE] if len(self.entries) > 1 else []

    @property
    def key(self) -> str:
        """The legend for the interval bars, if there are any."""
        return _BARS if any(effect.extent for entry in self.entries for effect in entry.effects) else ""


def entry(experiment: ExperimentResult, others: Iterable[ExperimentResult] = ()) -> Entry:
    """Build an experiment's entry. `others` are the night's experiments, whose claims a holdout is compared with."""
    notes = remarks.notes(experiment)
    if experiment.holdout:
        ahead = holdout.measured(experiment)
        if others and (claimed := holdout.claimed(experiment, others)):
            notes.insert(0, claimed)
    else:
        ahead = outlook.worth(experiment) or outlook.forecast(experiment)
    return Entry(
        experiment=experiment,
        page=page_name(experiment),
        title=experiment.title,
        owner=experiment.owner,
        verdict=experiment.verdict,
        tone="keep_control" if verdicts.to_stop(experiment) else verdicts.state(experiment),
        sign=verdicts.sign(experiment),
        headline=verdicts.headline(experiment),
        sentence=_reason(experiment),
        outlook=ahead,
        effects=effects.leading(experiment),
        dateline=schedule.dateline(experiment.as_of),
        progress=schedule.progress(experiment),
        elapsed=schedule.elapsed(experiment),
        warnings=remarks.warnings(experiment),
        failures=[check.message for check in experiment.health if check.status == "fail"],
        notes=notes,
    )


def _reason(experiment: ExperimentResult) -> str:
    if experiment.verdict == "error":
        return verdicts.no_result(experiment)
    carriers = (parts.carrier(effect) for effect in effects.leading(experiment)[:1] if effect.row.role == "primary")
    return " ".join(filter(None, (experiment.reason, *carriers)))


def reported(night: Night) -> list[ExperimentResult]:
    """Return the experiments that get an entry and a page: all but those that were closed on an earlier night."""
    return [experiment for experiment in night.experiments if not experiment.carried]


def digest(
    night: Night,
    earlier: Mapping[str, Announcement] | None = None,
    *,
    gone: Iterable[Announcement] = (),
    sent: Mapping[str, Announcement] | None = None,
) -> Digest:
    """Build the night's digest for one reader.

    `earlier` is what the reader was last told, by experiment, and defaults to each result's `previous_verdict`. `gone`
    is what they were told about experiments that have since left the config. `sent` is what they were told about this
    same night before it was rerun.
    """
    experiments = reported(night)
    if earlier is None:
        earlier = {each.name: _night_before(each) for each in experiments if each.previous_verdict}
    entries = [entry(each, night.experiments) for each in experiments]
    entries.sort(key=lambda each: verdicts.ORDER.index(each.verdict or "error"))
    groups = [Group(title, [each for each in entries if _kind(each) in kinds]) for title, kinds in _GROUPS.items()]
    corrections = [
        NewsItem(each, text)
        for each in entries
        if sent and each.experiment.name in sent and (text := correction(each.experiment, sent[each.experiment.name]))
    ]
    corrected = {each.entry.page for each in corrections}
    changes = [
        NewsItem(each, text)
        for group in groups
        for each in group.entries
        if earlier and each.page not in corrected
        if (text := change(each.experiment, earlier.get(each.experiment.name)))
    ]
    left = [f"{each.title} is no longer reported, and no decision was recorded ({each.was})." for each in gone]
    return Digest(
        as_of=night.as_of,
        dateline=schedule.dateline(night.as_of),
        tally=verdicts.tally(experiments),
        changes=changes,
        unchanged="No verdict has changed." if earlier and not (changes or left or corrections) else "",
        groups=[group for group in groups if group.entries],
        gone=left,
        unregistered=remarks.unregistered(night),
        corrections=corrections,
    )


def _kind(view: Entry) -> str:
    return "futile" if verdicts.is_futile(view.experiment) else view.tone


def _night_before(experiment: ExperimentResult) -> Announcement:
    if experiment.verdict == experiment.previous_verdict == "ship" and experiment.verdict_since == experiment.as_of:
        # A repeated `ship` that dates from tonight means that the winner changed. The earlier winner is not stored.
        return Announcement(verdict="ship", winner="")
    return Announcement(verdict=experiment.previous_verdict)
