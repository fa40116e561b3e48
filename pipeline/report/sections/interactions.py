"""The section that shows the primary for each pair of variants of two experiments that interact."""

from pipeline.model.results import ExperimentResult, Interaction, InteractionCell
from pipeline.report.blocks import Block, Cell, Heading, PageSection, PageTable, Paragraph
from pipeline.text import numbers, verdicts

_MOST_COLUMNS = 3
"""More columns do not fit a phone, so the other experiment's further variants go into another table."""


def section(experiment: ExperimentResult) -> PageSection:
    blocks = [block for each in experiment.interactions for block in _blocks(experiment, each)]
    return PageSection("interactions", "Interactions", blocks)


def _blocks(experiment: ExperimentResult, interaction: Interaction) -> list[Block]:
    cells = {(cell.variant, cell.other_variant): cell for cell in interaction.cells}
    own, others = (list(dict.fromkeys(names)) for names in zip(*cells, strict=True))
    said = (
        f"The effect on {experiment.metrics[0].title} depends on what {experiment.unit_name} saw in "
        f"{interaction.other_title} (corrected {numbers.p_equals(interaction.p_value)}). The lift above is an average "
        "over its variants, and will not hold once one of them is shipped. Choose the pair together."
    )
    blocks: list[Block] = [Heading(f"With {interaction.other_title}"), Paragraph(said)]
    for first in range(0, len(others), _MOST_COLUMNS):
        columns = others[first : first + _MOST_COLUMNS]
        rows = [
            [
                Cell(name),
                *(_cell(experiment, cells.get((name, other)), cells.get((own[0], other))) for other in columns),
            ]
            for name in own
        ]
        blocks.append(PageTable(["Variant", *(f"With {other}" for other in columns)], "l" + "r" * len(columns), rows))
    return blocks


def _cell(experiment: ExperimentResult, cell: InteractionCell | None, control: InteractionCell | None) -> Cell:
    if cell is None:
        return Cell(numbers.MISSING)
    lift = ""
    if control and control is not cell and control.mean and cell.mean is not None:
        lift = f"lift {numbers.lift((cell.mean - control.mean) / abs(control.mean))}"
    return Cell(numbers.value(cell.mean, experiment.metrics[0]), [lift, verdicts.units(experiment, cell.units)])
