"""The wording of a running experiment's forecast and of a win's worth, and the choice of the metric to quote."""

import math
import re
from dataclasses import dataclass, replace

from pipeline.model.kinds import KINDS
from pipeline.model.money import broadest_money, is_money
from pipeline.model.results import ExperimentResult, MetricFacts, Row
from pipeline.report import effects
from pipeline.report.effects import ShownEffect
from pipeline.report.wording import methods
from pipeline.text import numbers

_MUCH_MORE = 1.1
"""The figure "if it lasts" is shown only where it is more than this many times the counted worth."""


@dataclass(frozen=True)
class Outlook:
    """A forecast or a worth. It is shown as "label: figure detail", with the figure in bold."""

    label: str
    detail: str
    figure: str = ""
    """The amount of a worth. A forecast has none."""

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


def decimal_places(width: float, metric: MetricFacts) -> int:
    """Return the decimal places that show two digits of half the `width`. Negative places round to tens and up."""
    return min(1 - math.floor(math.log10(width / 2 or 1)), 0 if KINDS[metric.kind].is_rate else 6)


def _rounded(
    amount: float, low: float, high: float, metric: MetricFacts, *, signed: bool, width: float = 0
) -> list[str]:
    """Format a total and the ends of its range to two digits of half the range's width. A rate's total is units."""
    is_rate = KINDS[metric.kind].is_rate
    bare = replace(metric, format="number", suffix=None, currency=None if is_rate else metric.currency)
    places = decimal_places(width or high - low or 2 * abs(amount), metric)
    totals = (round(each if signed else abs(each), places) for each in (amount, low, high))
    return [numbers.in_format(total, bare, max(places, 0), signed=signed) for total in totals]


def _noun(metric: MetricFacts, unit_name: str) -> str:
    return unit_name if KINDS[metric.kind].is_rate else "" if metric.currency else (metric.suffix or "").strip()


def monthly(
    amount: float, low: float, high: float, metric: MetricFacts, unit_name: str = "users", width: float = 0
) -> tuple[str, str]:
    """Format a signed amount and its range for a table. Terms of one sum share a `width`, so they round alike."""
    middle, *ends = _rounded(amount, low, high, metric, signed=True, width=width)
    return f"{middle} {_noun(metric, unit_name)}".strip(), numbers.span(*ends)


def in_words(amount: float, low: float, high: float, metric: MetricFacts, unit_name: str, period: str) -> Outlook:
    """Word a total for a sentence. Words give the direction, since a saving with a minus sign reads as a loss."""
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
    """Name a metric's total: "Revenue per visitor" gives "Revenue"."""
    return re.sub(r"(?<=\S) per \w+$", "", metric.title)


def per_month(row: Row, metric: MetricFacts, unit_name: str = "users") -> tuple[str, str] | None:
    if row.per_month is None or row.per_month_low is None or row.per_month_high is None:
        return None
    return monthly(row.per_month, row.per_month_low, row.per_month_high, metric, unit_name)


def expected_lift(row: Row) -> tuple[str, str] | None:
    """Format the shrunk lift and its range."""
    if row.expected_lift is None:
        return None
    ends = row.expected_lift_low, row.expected_lift_high
    return numbers.lift(row.expected_lift, *ends), numbers.lift_range(*ends)


def effect_to_quote(primary: ShownEffect, candidates: list[ShownEffect]) -> ShownEffect | None:
    """Choose the challenger's metric whose total is quoted: the broadest money metric, or else the primary.

    The results play no part, since choosing the best one would flatter the win. Nor does a narrower money metric
    replace the broadest, since it would count sales that only moved.
    """
    experiment = primary.experiment
    short = {name for check in experiment.health for name in check.short_metrics}
    sound = {
        each.metric.name: each
        for each in candidates
        if each.row.variant == primary.row.variant and each.metric.name not in short
    }
    money = broadest_money(experiment)
    if money and (money.name in sound or is_money(primary.metric)):
        return sound.get(money.name)
    return sound.get(primary.metric.name)


def counted(effect: ShownEffect) -> ShownEffect:
    """Return the effect with the `per_month` that readers see, which includes the days after the window if proven.

    An unproven later part still counts where it turns a proven gain into a loss, so that no such gain is promised.
    """
    row, terms = effect.row, effect.row.month_sum
    if (
        terms is None
        or terms.later_is_proven
        or ((row.per_month or 0) * terms.early < 0 and methods.reached_threshold(row))
    ):
        return effect
    early = replace(row, per_month=terms.early, per_month_low=terms.early_low, per_month_high=terms.early_high)
    return ShownEffect(effect.experiment, early)


def if_it_lasts(effect: ShownEffect) -> float | None:
    """Return a `counted` effect's monthly total if the lift outlasted the window, where that is much larger."""
    terms = effect.row.month_sum
    if terms is None or terms.if_lasting is None or effect.row.per_month != terms.early:
        return None
    needed = terms.if_lasting - terms.early
    if terms.later is not None and not (terms.later_low or 0) <= needed <= (terms.later_high or 0):
        # The later days that were seen rule out that it lasts.
        return None
    is_proven = terms.early_low > 0 or terms.early_high < 0 or methods.reached_threshold(effect.row)
    return terms.if_lasting if is_proven and abs(terms.if_lasting) > _MUCH_MORE * abs(terms.early) else None


def _quoted(primary: ShownEffect) -> ShownEffect | None:
    totals = (counted(each) for each in effects.overall(primary.experiment))
    return effect_to_quote(primary, [each for each in totals if each.row.per_month is not None])


def claim(experiment: ExperimentResult) -> ShownEffect | None:
    """Return the effect whose `per_month` is the worth of what ships. A merely non-inferior launch claims none."""
    ships = effects.shipping(experiment)
    return None if ships is None or ships.only_harmless else _quoted(ships)


def net_loss(experiment: ExperimentResult) -> ShownEffect | None:
    """Return the leading challenger's effect that is measured as a gain, but is proven to be a loss over a month."""
    lead = [] if experiment.holdout else effects.leading(experiment)[:1]
    candidates = (each for primary in lead for each in (_quoted(primary), primary))
    return next((each for each in candidates if each and each.is_net_loss), None)


def a_month(effect: ShownEffect) -> Outlook:
    row = effect.row
    amount, low, high = row.per_month or 0, row.per_month_low or 0, row.per_month_high or 0
    period = "in the first month" if row.one_off else "a month"
    return in_words(amount, low, high, effect.metric, effect.experiment.unit_name, period)


def worth(experiment: ExperimentResult) -> Outlook | None:
    """Describe the monthly worth of the variant that ships or, if there is none, its expected lift."""
    ships = effects.shipping(experiment)
    if claimed := claim(experiment):
        row, said = claimed.row, a_month(claimed)
        is_gain = claimed.is_gain or (ships and ships.is_gain)
        if said.label == "Cost" and is_gain and (row.per_month_low or 0) < 0 < (row.per_month_high or 0):
            # The measured effect is a gain, and the loss is only the middle of a range that includes gains.
            return replace(said, label="Worth", figure="not yet clear")
        if (lasting := if_it_lasts(claimed)) is not None:
            width = (row.per_month_high or 0) - (row.per_month_low or 0)
            amount = _rounded(lasting, 0, 0, claimed.metric, signed=False, width=width)[0]
            return replace(said, detail=f"{said.detail.removesuffix('.')}, or {amount} if it lasts.")
        return replace(said, detail=f"{said.detail} Expect little after that.") if row.one_off else said
    if ships is None or ships.only_harmless or any(ships.metric.name in one.short_metrics for one in experiment.health):
        return None
    if lift := expected_lift(ships.row):
        return Outlook("Expected lift", f"in {ships.metric.title} once shipped, allowing for luck.", f"about {lift[0]}")
    return None
