"""What each challenger would be worth on each metric, beside what was measured."""

from pipeline.report import effects
from pipeline.report.blocks import Cell, Paragraph, Section, Table
from pipeline.results import ExperimentResult
from pipeline.wording import numbers, outlook

_TITLE = "If shipped"


def section(experiment: ExperimentResult) -> Section:
    shown = effects.overall(experiment)
    width = 3 + any(effect.row.per_month is not None for effect in shown)
    rows = []
    for effect in shown:
        figures = outlook.expected_lift(effect.row), outlook.per_month(effect.row, effect.metric)
        if any(figures):
            cells = [Cell(each[0], [each[1]]) if each else Cell(numbers.MISSING) for each in figures]
            rows.append([Cell(effect.heading), Cell(effect.lift), *cells][:width])
    if not rows:
        return Section("worth", _TITLE, [])
    table = Table(["Metric", "Measured", "Expected lift", "A month"][:width], "lrrr"[:width], rows, style="worth")
    return Section("worth", _TITLE, [table, Paragraph(outlook.assumptions(experiment), "note")])
