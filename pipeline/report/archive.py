"""Every experiment and every night, for reports/index.html."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from itertools import groupby

from pipeline.model.results import ExperimentResult, Night
from pipeline.report import effects, outlook, schedule
from pipeline.report.digest import Entry, entry, reported
from pipeline.report.shipped import Shipped, shipped
from pipeline.text import numbers, verdicts

_BROKE_A_GUARDRAIL = "It broke a guardrail."


_MOST_STEPS = 4


@dataclass(frozen=True)
class Link:
    text: str
    href: str | None
    detail: str = ""


@dataclass(frozen=True)
class Listing:
    """An experiment as it was last reported, and the nights on which its verdict changed."""

    entry: Entry
    href: str | None
    steps: list[Link]

    @property
    def outcome(self) -> str | None:
        """What the verdict and the lift leave unexplained."""
        experiment = self.entry.experiment
        guardrail = experiment.verdict == "keep_control" and any(
            e.row.clears is not False for e in self.entry.effects[:1]
        )
        return schedule.closure(experiment) or (_BROKE_A_GUARDRAIL if guardrail else None)

    @property
    def worth(self) -> str | None:
        """A shipped experiment's part in the totals."""
        ships = effects.shipping(self.entry.experiment) if self.entry.experiment.decision else None
        month = ships and outlook.per_month(ships.row, ships.metric)
        return f"Expected: {month[0]} a month" if month else None


@dataclass(frozen=True)
class Archive:
    latest: Link | None
    shipped: Shipped | None
    groups: dict[str, list[Listing]]
    months: dict[str, list[Link]]


@dataclass
class _Story:
    last: ExperimentResult
    night: date
    steps: list[tuple[date, str]] = field(default_factory=list)


def archive(nights: Iterable[Night], formats: Mapping[date, str]) -> Archive:
    """`formats` gives, for a night without HTML, the extension of the files that it does have."""

    def href(day: date, page: str) -> str | None:
        extension = formats.get(day, "html")
        if extension in ("html", "md"):
            return f"{day}/{page}.{extension}"
        return f"{day}/results.json" if page == "index" else None

    ordered = sorted(nights, key=lambda night: night.as_of)
    groups: dict[str, list[Listing]] = {"Current": [], "Past": []}
    for story in sorted(_stories(ordered), key=lambda story: story.night, reverse=True):
        view = entry(story.last)
        steps = [Link(name, href(day, view.page), numbers.day(day, short=True)) for day, name in story.steps]
        current = story.night == ordered[-1].as_of and not verdicts.closure(story.last)
        listing = Listing(view, href(story.night, view.page), steps[-_MOST_STEPS:])
        groups["Current" if current else "Past"].append(listing)
    groups["Current"].sort(key=lambda listing: verdicts.ORDER.index(listing.entry.verdict or "error"))
    links = [
        Link(numbers.day(night.as_of), href(night.as_of, "index"), verdicts.tally(reported(night)))
        for night in reversed(ordered)
    ]
    return Archive(
        latest=links[0] if links else None,
        shipped=shipped(listing.entry.experiment for listing in groups["Past"]),
        groups={title: listings for title, listings in groups.items() if listings},
        months={month: list(each) for month, each in groupby(links, lambda link: link.text.partition(" ")[2])},
    )


def _stories(nights: list[Night]) -> list[_Story]:
    stories: dict[str, _Story] = {}
    for night in nights:
        for experiment in reported(night):
            story = stories.setdefault(experiment.name, _Story(experiment, night.as_of))
            story.last, story.night = experiment, night.as_of
            name = verdicts.STATES[verdicts.state(experiment)]
            if not story.steps or story.steps[-1][1] != name:
                story.steps.append((night.as_of, name))
    return list(stories.values())
