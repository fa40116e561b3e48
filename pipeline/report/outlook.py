"""What lies ahead: a running experiment's forecast, and what a win is worth."""

import math
import re
from dataclasses import dataclass, replace

from pipeline.model.kinds import KINDS
from pipeline.model.results import ExperimentResult, MetricFacts, Row
from pipeline.report import effects
from pipeline.report.effects import ShownEffect
from pipeline.text import numbers


@dataclass(frozen=True)
class Outlook:
    """Shown as "label: figure detail", with the figure alone in bold."""

    label: str
    detail: str
    figure: str = ""
    """A worth. A forecast has none."""

    @property
    def text(self) -> str:
        return f"{self.figure} {self.detail}".strip()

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
    if outlook.unlikely or experiment.futile:
        return Outlook("Unlikely to be decided", f"{said}.")
    said += f", and {_chance(outlook.chance_win)} of a win."
    if outlook.likely_on:
        when = "on the last night" if outlook.likely_on == outlook.by else f"around {likely}"
        said += f" If one comes, expect it {when}."
    return Outlook("Forecast", said)


def _rounded(amount: float, low: float, high: float, metric: MetricFacts, *, signed: bool) -> list[str]:
    """A total and the ends of its range, to two digits of the range's half-width. A rate's total counts units."""
    is_rate = KINDS[metric.kind].is_rate
    bare = replace(metric, format="number", suffix=None, currency=None if is_rate else metric.currency)
    places = 1 - math.floor(math.log10((high - low) / 2 or abs(amount) or 1))
    places = min(places, 0 if is_rate else 6)
    totals = (round(each if signed else abs(each), places) for each in (amount, low, high))
    return [numbers.in_format(total, bare, max(places, 0), signed=signed) for total in totals]


def _noun(metric: MetricFacts, unit_name: str) -> str:
    return unit_name if KINDS[metric.kind].is_rate else "" if metric.currency else (metric.suffix or "").strip()


def monthly(amount: float, low: float, high: float, metric: MetricFacts, unit_name: str = "users") -> tuple[str, str]:
    """An amount and its range, with their signs, for a table."""
    middle, *ends = _rounded(amount, low, high, metric, signed=True)
    return f"{middle} {_noun(metric, unit_name)}".strip(), numbers.span(*ends)


def in_words(amount: float, low: float, high: float, metric: MetricFacts, unit_name: str, period: str) -> Outlook:
    """A total for a sentence. Words give its direction, since a saving with a minus sign reads as a loss."""
    middle, *ends = _rounded(amount, low, high, metric, signed=False)
    higher = metric.better == "higher"
    is_gain = amount == 0 or (amount > 0) == higher
    if is_money(metric):
        label, size = "Cost" if not is_gain else "Worth" if higher else "Saving", middle
        down, up = ("a loss of {}", "a gain of {}") if higher else ("a saving of {}", "a cost of {}")
    else:
        noun = _noun(metric, unit_name)
        less = "less" if metric.suffix or KINDS[metric.kind].is_amount else "fewer"
        way = "more" if amount >= 0 else less
        label = "Worth" if is_gain else "Cost"
        size = f"{middle} {way} {noun}" if KINDS[metric.kind].is_rate else " ".join(filter(None, (middle, noun, way)))
        down, up = f"{{}} {less}", "{} more"
    if low < 0 < high:
        span = f"from {down.format(ends[0])} to {up.format(ends[1])}"
    else:
        span = numbers.span(*(ends if low >= 0 else reversed(ends)))
    return Outlook(label, f"in {total_title(metric)} (plausibly {span}).", f"about {size} {period}".strip())


def total_title(metric: MetricFacts) -> str:
    """What its total is called: that of "Revenue per visitor" is revenue."""
    return re.sub(r"(?<=\S) per \w+$", "", metric.title)


def is_money(metric: MetricFacts) -> bool:
    return bool(metric.currency) and not KINDS[metric.kind].is_rate


def per_month(row: Row, metric: MetricFacts, unit_name: str = "users") -> tuple[str, str] | None:
    if row.per_month is None or row.per_month_low is None or row.per_month_high is None:
        return None
    return monthly(row.per_month, row.per_month_low, row.per_month_high, metric, unit_name)


def expected_lift(row: Row) -> tuple[str, str] | None:
    """The lift and its range."""
    if row.expected_lift is None:
        return None
    ends = row.expected_lift_low, row.expected_lift_high
    return numbers.lift(row.expected_lift, *ends), numbers.lift_range(*ends)


def speaking_for(primary: ShownEffect, candidates: list[ShownEffect]) -> ShownEffect | None:
    """Of a challenger's metrics that have a total, the one to quote: the first in money, else the primary.

    The order is the config's, whatever the metrics show, since choosing the best would flatter the win. Money must be
    wanted the same way as the primary: refunds do not say what more conversions are worth.
    """
    short = {name for check in primary.experiment.health for name in check.short_metrics}
    sound = [each for each in candidates if each.row.variant == primary.row.variant and each.metric.name not in short]
    money = [each for each in sound if is_money(each.metric) and each.metric.better == primary.metric.better]
    return next(iter(money + [each for each in sound if each.row.role == "primary"]), None)


def claim(experiment: ExperimentResult) -> ShownEffect | None:
    """The metric whose `per_month` is the worth of what ships. A launch that only did no harm is credited with none."""
    ships = effects.shipping(experiment)
    if ships is None or ships.only_harmless:
        return None
    return speaking_for(ships, [each for each in effects.overall(experiment) if each.row.per_month is not None])


def worth(experiment: ExperimentResult) -> Outlook | None:
    """What the variant that ships comes to in a month or, failing that, the lift to expect of it."""
    if claimed := claim(experiment):
        row = claimed.row
        amount, low, high = row.per_month or 0, row.per_month_low or 0, row.per_month_high or 0
        period = "in the first month" if row.one_off else "a month"
        said = in_words(amount, low, high, claimed.metric, experiment.unit_name, period)
        if said.label == "Cost" and claimed.is_gain and low < 0 < high:
            # What was measured is a gain. The loss is only the middle of a wide guess at the days after it.
            return replace(said, label="Worth", figure="not yet clear")
        return replace(said, detail=f"{said.detail} Expect little after that.") if row.one_off else said
    ships = effects.shipping(experiment)
    if ships is None or ships.only_harmless or not speaking_for(ships, [ships]):
        return None
    if lift := expected_lift(ships.row):
        return Outlook("Expected lift", f"in {ships.metric.title} once shipped, allowing for luck.", f"about {lift[0]}")
    return None
