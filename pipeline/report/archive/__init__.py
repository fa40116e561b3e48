"""The view behind reports/index.html, which lists every experiment and every night."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from itertools import groupby

from pipeline.model.page_names import ADDRESSES
from pipeline.model.results import ExperimentResult, Night
from pipeline.report.archive import review
from pipeline.report.archive.totals import METHOD, Shipped, shipped
from pipeline.report.digest import Entry, entry, reported
from pipeline.report.wording import outlook
from pipeline.text import numbers, verdicts

_DID_HARM = "It harmed a metric that must not get worse."
_QUARTERS = "An experiment belongs to the quarter of its decision or, without one, of its latest night."

Actions = Mapping[tuple[date, str], str]
"""What each night's digest advised, by night and experiment."""


@dataclass(frozen=True)
class PageLink:
    text: str
    href: str | None
    detail: str = ""


@dataclass(frozen=True)
class Listing:
    """An experiment's row in the archive: its last report, and how its action changed over time."""

    entry: Entry
    href: str | None
    page_href: str | None
    """The experiment's latest HTML page, to which the permanent `address` redirects."""
    address: str | None
    standing: review.ReviewItem
    steps: list[PageLink]
    """A link to each night on which the action or the definition changed."""
    failures: list[PageLink]
    """A link to each run of nights without a result. These nights are left out of `steps`."""
    failed_nights: int
    has_left: bool
    """The experiment is no longer in the config, and has no decision."""

    @property
    def outcome(self) -> str | None:
        """A note that explains the outcome, where the verdict and the lift do not."""
        experiment = self.entry.experiment
        if decision := verdicts.closure(experiment):
            return decision.note
        if self.has_left:
            return "No decision was recorded."
        lead = self.entry.effects[:1]
        return _DID_HARM if experiment.verdict == "keep_control" and lead and lead[0].row.clears is not False else None

    @property
    def worth(self) -> str | None:
        """The monthly worth that the experiment adds to the totals, if it is shipped or is waiting to be."""
        experiment = self.entry.experiment
        is_totalled = {"shipped", "waiting"} & {*self.standing.statuses} and outlook.claim(experiment)
        worth = outlook.worth(experiment) if is_totalled else None
        return f"{worth.label}: {worth.figure}" if worth else None

    @property
    def held(self) -> str | None:
        """The reason why a proven gain is not yet a win."""
        experiment = self.entry.experiment
        return f"Held: {experiment.holds[0]}" if review.is_held(experiment) else None


@dataclass(frozen=True)
class Archive:
    latest: PageLink | None
    shipped: Shipped | None
    groups: dict[str, list[Listing]]
    months: dict[str, list[PageLink]]
    reviews: list[review.Review]
    latest_page: str | None
    """The path of the latest HTML digest."""

    method = f"{_QUARTERS} {METHOD}"
    statuses = review.STATUSES

    @property
    def quarters(self) -> dict[str, str]:
        return {each.quarter: each.quarter for each in reversed(self.reviews) if each.quarter}

    @property
    def teams(self) -> dict[str, str]:
        return {each.team: each.team for each in self.reviews if each.team}


_Report = tuple[date, ExperimentResult]


def archive(
    nights: Iterable[Night],
    formats: Mapping[date, str],
    configured: Container[str] | None = None,
    actions: Actions | None = None,
) -> Archive:
    """Build the archive. For a night without HTML, `formats` gives the extension of the files that it does have.

    `configured` has the experiments in the config, which count as current even where the latest night lacks them.
    """

    def href(day: date, page: str) -> str | None:
        extension = formats.get(day, "html")
        if extension in ("html", "md"):
            return f"{day}/{page}.{extension}"
        return f"{day}/results.json" if page == "index" else None

    ordered = sorted(nights, key=lambda night: night.as_of)
    groups: dict[str, list[Listing]] = {"Current": [], "Past": []}
    teams: dict[str, str] = {}
    for history in sorted(_histories(ordered), key=lambda history: history[-1][0], reverse=True):
        night, last = history[-1]
        view, is_open = entry(last), not verdicts.closure(last)
        # A night that was run with `--only` lacks the other experiments, although they are still current.
        is_current = is_open and (night == ordered[-1].as_of or last.name in (configured or ()))
        if is_open and not is_current:
            view = _no_longer_reported(view, night)
        page = partial(href, page=view.page)
        page_href = next((page(day) for day, _ in reversed(history) if formats.get(day) == "html"), None)
        # Spellings of an owner that differ in case or spaces are one team, as they are in [owners].
        owner = (last.owner or "").strip() or review.NO_OWNER
        quarter = review.quarter_of(last.decision.on if last.decision and not is_open else night)
        listing = Listing(
            entry=view,
            href=page(night),
            page_href=page_href,
            address=page_href and f"{ADDRESSES}/{view.page}.html",
            standing=review.ReviewItem(last, quarter, teams.setdefault(owner.casefold(), owner), is_current),
            steps=[
                PageLink(text, page(day), numbers.day(day, short=True)) for day, text in _steps(history, actions or {})
            ],
            failures=[PageLink(text, page(days[0]), _span(days)) for days, text in _failures(history)],
            failed_nights=sum(result.verdict == "error" for _, result in history),
            has_left=is_open and not is_current,
        )
        groups["Current" if is_current else "Past"].append(listing)
    groups["Current"].sort(key=lambda listing: verdicts.ORDER.index(listing.entry.verdict or "error"))
    links = [
        PageLink(numbers.day(night.as_of), href(night.as_of, "index"), verdicts.tally(reported(night)))
        for night in reversed(ordered)
    ]
    return Archive(
        latest=links[0] if links else None,
        shipped=shipped(listing.entry.experiment for listing in groups["Past"]),
        groups={title: listings for title, listings in groups.items() if listings},
        months={month: list(each) for month, each in groupby(links, lambda link: link.text.partition(" ")[2])},
        reviews=review.reviews(listing.standing for listings in groups.values() for listing in listings),
        latest_page=next((href(day, "index") for day in sorted(formats, reverse=True) if formats[day] == "html"), None),
    )


def _no_longer_reported(view: Entry, night: date) -> Entry:
    """Replace the headline of an experiment that has left the config, since its last advice is out of date."""
    progress = f"Last reported {numbers.day(night)}"
    return replace(view, headline="No longer reported", tone="closed", sign="•", progress=progress, elapsed=None)


def _histories(nights: list[Night]) -> list[list[_Report]]:
    histories: dict[str, list[_Report]] = defaultdict(list)
    for night in nights:
        for experiment in reported(night):
            histories[experiment.name].append((night.as_of, experiment))
    return list(histories.values())


def _steps(history: list[_Report], actions: Actions) -> Iterator[tuple[date, str]]:
    before = None
    for day, result in history:
        if result.definition_changed and result.verdict != "error":
            yield day, "Definition changed"
        if result.verdict != "error" and (now := _step(result, actions.get((day, result.name), ""))) != before:
            yield day, now
            before = now


def _step(result: ExperimentResult, action: str) -> str:
    """Name a night's action briefly, so that a new title or arm adds no step. Advice to end a test is quoted."""
    state = verdicts.state(result)
    if state in ("ship", "closed"):
        return verdicts.headline(result)
    if out := verdicts.to_stop(result):
        return f"Stop {verdicts.variants(result, out)}"
    if state in ("keep_running", "holdout") and action and not action.startswith("Keep "):
        return action
    return f"Keep {verdicts.variant(result, result.control)}" if state == "keep_control" else verdicts.STATES[state]


def _failures(history: list[_Report]) -> Iterator[tuple[list[date], str]]:
    for state, run in groupby(history, lambda report: verdicts.state(report[1])):
        if state == "error":
            yield [day for day, _ in run], verdicts.STATES[state]


def _span(days: list[date]) -> str:
    return " to ".join(numbers.day(day, short=True) for day in dict.fromkeys((days[0], days[-1])))
