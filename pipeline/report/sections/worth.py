"""The "If shipped" section: the monthly worth as a sum that a reader can redo, with the other metrics folded."""

from dataclasses import replace

from pipeline.model.money import broadest_money, is_money
from pipeline.model.results import ExperimentResult, MonthSum
from pipeline.report import effects
from pipeline.report.blocks import Block, Cell, Folded, PageSection, PageTable, Paragraph
from pipeline.report.effects import ShownEffect
from pipeline.report.wording import outlook
from pipeline.text import numbers, verdicts

_TITLE = "If shipped"
_ONE_OFF = "The effect lies in a unit’s first days, and new units are running out, so it will not recur."


def section(experiment: ExperimentResult) -> PageSection:
    # A holdout's work has been shipped, and its total stands under the verdict.
    shown = [] if experiment.holdout else [outlook.counted(each) for each in effects.overall(experiment)]
    table = _every_metric(experiment, shown)
    if not table:
        return PageSection("worth", _TITLE, [])
    # An unproven challenger's worth is no finding, so it stays out of view unless the month is a loss.
    quoted = outlook.claim(experiment) or outlook.net_loss(experiment)
    if quoted is None or quoted.row.month_sum is None:
        return PageSection("worth", _TITLE, table, folded=True)
    return PageSection("worth", _TITLE, [*_sum(quoted, quoted.row.month_sum), Folded("Every metric", table)])


def _sum(effect: ShownEffect, terms: MonthSum) -> list[Block]:
    """Show the worth as the units times the gain per unit, plus the change after the metric's window."""
    row, metric, experiment = effect.row, effect.metric, effect.experiment
    precision = (row.per_month_high or 0) - (row.per_month_low or 0)

    def amount(middle: float | None, low: float | None = None, high: float | None = None) -> Cell:
        if middle is None:
            return Cell(numbers.MISSING)
        text, span = outlook.monthly(middle, low or 0, high or 0, metric, experiment.unit_name, precision)
        return Cell(text, [] if low is None else [span])

    # Three digits of the gain per unit let a reader's own multiplication match the total.
    gain = terms.early / terms.units
    each = numbers.value(gain, metric, 0, abs(gain) / 5, signed=True, change=True)
    days = numbers.duration(terms.days)
    people = f"{verdicts.units(experiment, terms.units)} × {each} each"
    early = amount(terms.early, terms.early_low, terms.early_high)
    rows = [[Cell(people, [f"in their first {days}" if terms.days else ""]), early]]
    if row.per_month != terms.early:
        # The later term takes up the rounding, so that the figures as shown add up.
        places = outlook.decimal_places(precision, metric)
        later = round(row.per_month or 0, places) - round(terms.early, places)
        rows.append([Cell(f"After those {days}"), amount(later, terms.later_low, terms.later_high)])
        rows.append([Cell("Together"), amount(row.per_month, row.per_month_low, row.per_month_high)])
    elif (lasting := outlook.if_it_lasts(effect)) or terms.later:
        seen = "too little is seen yet" if terms.later is None else "no change is proven"
        rows.append([Cell(f"After those {days}", [f"{seen}, so nothing is counted"]), Cell(numbers.MISSING)])
        rows += [[Cell("If the lift lasts all month"), amount(lasting)]] if lasting else []
    title = f"{outlook.total_title(metric)} in 30 days with everyone on {effect.variant}"
    note = (
        f"The {experiment.unit_name} are 30 days of this experiment’s traffic. The gain for each is not just the "
        "measured one: it allows for luck, for what the other figures show, and for who comes in a month."
    )
    return [PageTable(["Who and when", "A month"], "lr", rows, title), Paragraph(note, "note")]


def _every_metric(experiment: ExperimentResult, shown: list[ShownEffect]) -> list[Block]:
    width = 3 + any(effect.row.per_month is not None for effect in shown)
    rows = []
    for effect in shown:
        figures = outlook.expected_lift(effect.row), outlook.per_month(effect.row, effect.metric, experiment.unit_name)
        if any(figures):
            lift, month = (Cell(each[0], [each[1]]) if each else Cell(numbers.MISSING) for each in figures)
            lift = replace(lift, notes=[*lift.notes, effect.covers])
            month = replace(month, notes=[*month.notes, _later_days(effect)])
            rows.append([Cell(effect.heading), Cell(effect.lift), lift, month][:width])
    if not rows:
        return []
    table = PageTable(["Metric", "Measured", "Expected lift", "A month"][:width], "lrrr"[:width], rows, style="worth")
    return [table, *(Paragraph(note, "note") for note in (*_limits(experiment, shown), _assumptions(experiment)))]


def _later_days(effect: ShownEffect) -> str:
    """Return a note on why a month's total may not follow from the lift beside it."""
    terms = effect.row.month_sum
    if terms is None or effect.row.per_month == terms.early:
        return ""
    return "with what later days take back" if (terms.later or 0) * terms.early < 0 else "with what later days add"


def _limits(experiment: ExperimentResult, shown: list[ShownEffect]) -> list[str]:
    """Explain why a metric's monthly figure is missing or unreliable. Each cause is given once."""
    titles: dict[str, list[str]] = {}
    broadest = broadest_money(experiment)
    for effect in shown:
        row, metric = effect.row, effect.metric
        causes = [row.per_month_missing if row.per_month is None else _ONE_OFF if row.one_off else None]
        if broadest and metric != broadest and is_money(metric) and metric.better == broadest.better and row.per_month:
            causes.append(f"This may count money that only moved from elsewhere, so go by {broadest.title}.")
        for cause in filter(None, causes):
            titles.setdefault(cause, []).append(metric.title)
    return [f"{numbers.listing(dict.fromkeys(names))}: {cause}" for cause, names in titles.items()]


def _assumptions(experiment: ExperimentResult) -> str:
    said = (
        "Verdicts rest on the measured lift. The expected lift allows for luck, and for the "
        f"{numbers.percent(experiment.no_effect)} of changes that are taken to do nothing, so its 95% range can "
        "reach 0 even beside a win."
    )
    if any(metric.role == "guardrail" for metric in experiment.metrics):
        said += " For the risk on a guardrail, go by its measured interval."
    if any(abs(row.expected_lift or 0) > abs(row.lift or 0) for row in experiment.results):
        said += " The expected lift can lie above the measured one for a metric that moves with the primary."
    if not any(row.per_month is not None or row.month_sum for row in experiment.results):
        return said
    return (
        f"{said} A month is the first 30 days with everyone on the challenger, in which "
        f"{verdicts.units(experiment, experiment.monthly_units)} would take part at this experiment’s traffic. It "
        "counts the gain within the metric’s window and cap, and any change afterwards that is proven. "
        "Ratios and quantiles have no total."
    )
