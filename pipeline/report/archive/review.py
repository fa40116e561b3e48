"""The figures at the top of the archive: tests run, wins, time to decision and worth, by quarter and team."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from statistics import median

from pipeline.model.results import ExperimentResult
from pipeline.report.archive.totals import Shipped, totalled
from pipeline.report.wording import schedule
from pipeline.text import numbers, verdicts

NO_OWNER = "No owner"


@dataclass(frozen=True)
class ReviewItem:
    """An experiment with the quarter, team and statuses by which the archive groups it."""

    result: ExperimentResult
    quarter: str
    """The quarter of the decision or, without one, of the latest night, so that each experiment counts once."""
    team: str
    is_current: bool

    @property
    def statuses(self) -> list[str]:
        """The keys of STATUSES that apply to the experiment."""
        result, state = self.result, verdicts.state(self.result)
        holds = {
            "shipped": bool(verdicts.shipped(result)),
            "waiting": self.is_current and state == "ship",
            "overdue": self.is_current and bool(schedule.days_overdue(result)),
            "held": self.is_current and is_held(result),
            "running": self.is_current and state in ("keep_running", "holdout", "upcoming"),
            "repair": self.is_current and state in ("invalid", "error"),
            "closed": state == "closed",
        }
        return [status for status, is_so in holds.items() if is_so]


STATUSES = {
    "shipped": "Shipped",
    "waiting": "Waiting to ship",
    "overdue": "Overdue",
    "held": "Win held",
    "running": "Running",
    "repair": "Needs repair",
    "closed": "Closed",
}


@dataclass(frozen=True)
class Review:
    quarter: str
    """The quarter, or an empty text for all time."""
    team: str
    """The team, or an empty text for all teams."""
    tests: int
    ended: int
    """The number of tests that have a call, have finished or are closed."""
    won: int
    decided: int
    days_to_decision: float | None
    """The median number of days from the start to the recorded decision."""
    shipped: Shipped | None
    waiting: Shipped | None
    overdue: list[str]
    """The titles of the experiments whose decision is overdue."""

    @property
    def title(self) -> str:
        return f"{self.quarter or 'All time'}, {self.team or 'all teams'}"

    @property
    def share_won(self) -> str | None:
        return f"{self.won / self.ended:.0%}" if self.ended else None

    @property
    def days(self) -> str | None:
        return None if self.days_to_decision is None else numbers.count(round(self.days_to_decision))


def quarter_of(day: date) -> str:
    return f"{day.year} Q{(day.month + 2) // 3}"


def is_held(result: ExperimentResult) -> bool:
    """Return whether the primary shows a proven gain, but a hold keeps it from being shipped."""
    gains = any(row.role == "primary" and row.segment is None and row.clears for row in result.results)
    return gains and bool(result.holds) and verdicts.state(result) in ("keep_running", "inconclusive")


def reviews(standings: Iterable[ReviewItem]) -> list[Review]:
    """Return a review for each choice of quarter and team that has an experiment. The first covers everything."""
    chosen: dict[tuple[str, str], list[ReviewItem]] = defaultdict(list)
    for each in standings:
        for quarter in ("", each.quarter):
            for team in ("", each.team):
                chosen[quarter, team].append(each)
    return [_review(*key, chosen[key]) for key in sorted(chosen)]


def _review(quarter: str, team: str, standings: list[ReviewItem]) -> Review:
    def having(status: str) -> list[ExperimentResult]:
        return [each.result for each in standings if status in each.statuses]

    tests = [each.result for each in standings if not each.result.holdout and verdicts.state(each.result) != "upcoming"]
    ended = [
        each for each in tests if verdicts.closure(each) or each.verdict in ("ship", "keep_control", "inconclusive")
    ]
    days = [(decision.on - each.start).days for each in tests if (decision := verdicts.closure(each)) and each.start]
    return Review(
        quarter=quarter,
        team=team,
        tests=len(tests),
        ended=len(ended),
        won=sum(each.verdict == "ship" for each in ended),
        decided=len(days),
        days_to_decision=median(days) if days else None,
        shipped=totalled(having("shipped"), "shipped experiment"),
        waiting=totalled(having("waiting"), "winner"),
        overdue=[each.title for each in having("overdue")],
    )
