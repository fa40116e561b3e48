"""What holds a win back, and until when."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

from pipeline.model.results import ExperimentResult, MetricFacts, Row
from pipeline.text import numbers, verdicts


@dataclass(frozen=True)
class Hold:
    kind: Literal["no_result", "unproven", "stale", "margin", "likely_harm", "check", "min_days", "no_times"]
    metric: str
    until: date | None = None
    source: str | None = None
    since: date | None = None
    """A stale source's last day."""
    days: int = 0
    finding: str = ""
    """What a health check saw, as a clause."""


def find(experiment: ExperimentResult, metric: str, variant: str) -> tuple[MetricFacts, Row]:
    """A metric, and a challenger's overall row on it."""
    facts = next(each for each in experiment.metrics if each.name == metric)
    return facts, next(row for row in experiment.results if (row.metric, row.variant) == (metric, variant))


def is_over(experiment: ExperimentResult) -> bool:
    """No later night will bring more units."""
    return experiment.finished or experiment.decision is not None


def obstacle(hold: Hold, experiment: ExperimentResult, variant: str) -> str:
    """A clause that can follow "but"."""
    metric, row = find(experiment, hold.metric, variant)
    over, until = is_over(experiment), numbers.day_from(experiment.as_of, hold.until)
    yet = "" if over else " yet"
    name = metric.title
    match hold.kind:
        case "no_result" if hold.until and not over:
            first = f"the first {experiment.unit_name}"
            return f"{name} has no result until {until}, when {first} have been followed long enough"
        case "no_result":
            return f"{name} has too little data for a result{yet}"
        case "unproven":
            goal = "beat break-even on" if experiment.break_even and row.lift is not None else "improve"
            return f"{verdicts.variant(experiment, variant)} is not{yet} shown to {goal} {name}"
        case "stale":
            since = f" after {numbers.day_from(experiment.as_of, hold.since)}" if hold.since else ""
            return f"{name} has no data{since}, so a win waits until its data reaches {until}"
        case "margin":
            may = "may" if over else "may still"
            return f"{name} {may} be worse by more than the {numbers.percent(metric.margin)} allowed"
        case "likely_harm":
            size = "" if row.lift is None else f", by about {numbers.lift(row.lift, signed=False)}"
            return f"{name} has probably got worse{size}"
        case "check":
            return hold.finding
        case "min_days":
            days = "day" if hold.days == 1 else f"{hold.days} days"
            if over:
                return f"it was closed before its first {days} could be counted in full"
            return f"a win waits until {until}, so that it rests on the first {days} in full"
        case "no_times" if over:
            return "it was closed before its planned end, and data without times can win only then"
        case "no_times":
            return "data without times can win only once the test is finished" + (
                f", on {until}" if hold.until else ", and it has no end date"
            )


def sentence(hold: Hold, experiment: ExperimentResult, variant: str) -> str:
    clause = obstacle(hold, experiment, variant)
    # A title is the user's own spelling, which a capital could change: "iOS app".
    titles = (*experiment.titles.values(), *(metric.title for metric in experiment.metrics))
    own_words = hold.kind in ("min_days", "no_times") or (
        hold.kind == "check" and not clause.startswith(tuple(f"{title} " for title in titles))
    )
    return f"{clause[0].upper() if own_words else clause[0]}{clause[1:]}."
