"""What each challenger would be worth on each metric, beside what was measured."""

from pipeline.model.results import ExperimentResult
from pipeline.report import effects, outlook
from pipeline.report.blocks import Cell, PageSection, PageTable, Paragraph
from pipeline.text import numbers, verdicts

_TITLE = "If shipped"
_ONE_OFF = "The effect lies in a unit’s first days, and new units are running out, so it will not recur."


def section(experiment: ExperimentResult) -> PageSection:
    # A holdout's work has been shipped, and its total stands under the verdict.
    shown = [] if experiment.holdout else effects.overall(experiment)
    width = 3 + any(effect.row.per_month is not None for effect in shown)
    rows = []
    for effect in shown:
        figures = outlook.expected_lift(effect.row), outlook.per_month(effect.row, effect.metric, experiment.unit_name)
        if any(figures):
            cells = [Cell(each[0], [each[1]]) if each else Cell(numbers.MISSING) for each in figures]
            rows.append([Cell(effect.heading), Cell(effect.lift), *cells][:width])
    if not rows:
        return PageSection("worth", _TITLE, [])
    table = PageTable(["Metric", "Measured", "Expected lift", "A month"][:width], "lrrr"[:width], rows, style="worth")
    notes = [*_limits(shown), _assumptions(experiment)]
    return PageSection("worth", _TITLE, [table, *(Paragraph(note, "note") for note in notes)])


def _limits(shown: list[effects.ShownEffect]) -> list[str]:
    """Why a metric has no figure for a month, or one that will not recur. Each cause is given once."""
    titles: dict[str, list[str]] = {}
    for effect in shown:
        if cause := effect.row.per_month_missing or (_ONE_OFF if effect.row.one_off else None):
            titles.setdefault(cause, []).append(effect.metric.title)
    return [f"{numbers.listing(dict.fromkeys(names))}: {cause}" for cause, names in titles.items()]


def _assumptions(experiment: ExperimentResult) -> str:
    said = (
        "Verdicts rest on the measured lift. The expected lift is the one to plan with: it allows for luck, and for "
        f"the {numbers.percent(experiment.no_effect)} of changes that are taken to do nothing, so its 95% range can "
        "reach 0 even beside a win. For the risk on a guardrail, go by its measured interval."
    )
    if any(abs(row.expected_lift or 0) > abs(row.lift or 0) for row in experiment.results):
        said += " It can lie above the measured lift for a metric that moves with the primary, or after a ramp."
    if not any(row.per_month is not None for row in experiment.results):
        return said
    return (
        f"{said} A month is the first 30 days with everyone on the challenger, in which "
        f"{verdicts.units(experiment, experiment.monthly_units)} would take part at this experiment’s traffic. It "
        "counts the gain within the metric’s window and cap, and as much of it as was seen to go on afterwards. "
        "Ratios and quantiles have no total."
    )
