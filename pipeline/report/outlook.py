"""What lies ahead: a running experiment's forecast, and what a win is worth."""

import math
from dataclasses import dataclass, replace

from pipeline.model.kinds import KINDS
from pipeline.model.results import ExperimentResult, MetricFacts, Row
from pipeline.text import numbers


@dataclass(frozen=True)
class Outlook:
    """Shown as "label: text"."""

    label: str
    text: str

    def __str__(self) -> str:
        return f"{self.label}: {self.text}"


def _chance(probability: float) -> str:
    # A forecast is good to a few points, so it shows no tenths.
    return "under 1%" if probability < 0.01 else "over 99%" if probability > 0.99 else numbers.chance(probability)


def forecast(experiment: ExperimentResult) -> Outlook | None:
    outlook, tonight = experiment.forecast, experiment.as_of
    if not (outlook and tonight):
        return None
    by, likely = numbers.day_from(tonight, outlook.by), numbers.day_from(tonight, outlook.likely_on)
    said = f"{_chance(outlook.chance)} chance of a decision by {by}"
    if outlook.unlikely:
        if experiment.end and tonight < experiment.end:
            return Outlook("Unlikely to be decided", f"consider stopping ({said}).")
        return Outlook("Unlikely to be decided", f"{said}.")
    when = f" If one comes, expect it {'on the last night' if outlook.likely_on == outlook.by else f'around {likely}'}."
    return Outlook("Forecast", f"{said}, and {_chance(outlook.chance_win)} of a win.{when * bool(outlook.likely_on)}")


def monthly(amount: float, low: float, high: float, metric: MetricFacts) -> tuple[str, str]:
    """An amount a month and its range, to two digits of the range's half-width. A rate's amount is a count of units."""
    is_rate = KINDS[metric.kind].is_rate
    bare = replace(metric, format="number", suffix=None, currency=None if is_rate else metric.currency)
    places = 1 - math.floor(math.log10((high - low) / 2 or abs(amount) or 1))
    places = min(places, 0 if is_rate else 6)
    middle, *ends = (
        numbers.in_format(round(each, places), bare, max(places, 0), signed=True) for each in (amount, low, high)
    )
    noun = ("unit" if abs(round(amount)) == 1 else "units") if is_rate else "" if metric.currency else metric.suffix
    return f"{middle} {noun or ''}".strip(), numbers.span(*ends)


def per_month(row: Row, metric: MetricFacts) -> tuple[str, str] | None:
    if row.per_month is None or row.per_month_low is None or row.per_month_high is None:
        return None
    return monthly(row.per_month, row.per_month_low, row.per_month_high, metric)


def expected_lift(row: Row) -> tuple[str, str] | None:
    """The lift and its range."""
    if row.expected_lift is None:
        return None
    ends = row.expected_lift_low, row.expected_lift_high
    return numbers.lift(row.expected_lift, *ends), numbers.lift_range(*ends)


def worth(experiment: ExperimentResult, row: Row, measured: str) -> Outlook | None:
    """For the primary's row of the variant that ships. `measured` is its lift as the reader sees it beside this."""
    metrics = {metric.name: metric for metric in experiment.metrics}
    own = (each for each in experiment.results if each.variant == row.variant and each.per_month is not None)
    # The first metric in money, whatever it shows: choosing the best would flatter the win.
    money = next((each for each in own if metrics[each.metric].currency), row)
    months = [
        f"{month[0]} a month from {metrics[name].title} ({month[1]})"
        for name, each in {row.metric: row, money.metric: money}.items()
        if (month := per_month(each, metrics[name]))
    ]
    lift, amount = expected_lift(row), months and f"about {numbers.listing(months)}, at this experiment’s traffic."
    if not lift:
        return Outlook("Worth", amount) if amount else None
    said = f"{lift[0]} once shipped" if row.per_month is not None else f"{lift[0]} ({lift[1]}) once shipped"
    said += ", as measured." if lift[0] == measured else f", allowing for luck in the measured {measured}."
    return Outlook("Expected lift", f"{said} It is worth {amount}" if amount else said)
