"""The effect within each segment: the primary in view, the other metrics folded away."""

from collections import defaultdict

from pipeline.model.results import ExperimentResult, SegmentTest
from pipeline.report import findings, methods
from pipeline.report.blocks import Block, Cell, Folded, Heading, PageSection, PageTable, Paragraph
from pipeline.report.effects import ShownEffect
from pipeline.text import numbers, verdicts

_SEGMENTS = (
    "Segments never move the verdict. Among many of them, one often stands out by luck, so take any that does as an "
    "idea for a further experiment. The p-values are corrected for how many there are; the intervals are not."
)


_MOST_VALUES = 25
_MOST_ROWS = 200
"""Nobody reads more, and results.csv serves those who search."""


def section(experiment: ExperimentResult) -> PageSection:
    groups: dict[tuple[str, str, str], list[ShownEffect]] = defaultdict(list)
    for row in sorted(experiment.results, key=lambda row: row.role != "primary"):
        if row.segment is not None:
            groups[row.metric, row.variant, row.segment].append(ShownEffect(experiment, row))
    if not groups:
        return PageSection("segments", "Segments", [])
    tests = {(test.metric, test.variant, test.segment): test for test in experiment.segment_tests}
    blocks: list[Block] = [Paragraph(_SEGMENTS)]
    room, left_off = _MOST_ROWS, 0
    for key, group in groups.items():
        shown = sorted(group, key=lambda effect: -effect.row.units - effect.row.control_units)[:_MOST_VALUES]
        if len(shown) > room:
            left_off += 1
            continue
        room -= len(shown)
        body: list[Block] = [Paragraph(_segments_differ(tests.get(key))), _table(key[2], shown)]
        if len(group) > len(shown):
            body.append(Paragraph(findings.left_off(len(group) - len(shown), "smaller value"), "note"))
        title = f"{group[0].caption} by {key[2]}"
        blocks += [Heading(title), *body] if group[0].row.role == "primary" else [Folded(title, body)]
    if left_off:
        blocks.append(Paragraph(findings.left_off(left_off, "further table"), "note"))
    return PageSection("segments", "Segments", blocks)


def _table(segment: str, shown: list[ShownEffect]) -> PageTable:
    rows = [
        [
            Cell(
                effect.row.segment_value or "",
                [verdicts.units(effect.experiment, effect.row.units + effect.row.control_units)],
            ),
            *(Cell(arm.compared.text, [arm.adjustment]) for arm in effect.arms),
            Cell(effect.lift, [effect.interval if effect.extent else effect.row.missing or ""]),
            Cell(bar=effect.bar_among(shown)),
            Cell(numbers.p_value(effect.row.p_adjusted)),
        ]
        for effect in shown
    ]
    return PageTable(
        [segment, shown[0].control, shown[0].variant, "Lift", "Interval", "Corrected p"],
        "lrrrbr",
        rows,
        style="segments",
    )


def _segments_differ(test: SegmentTest | None) -> str:
    p = test.p_adjusted if test else None
    if p is None:
        return "There is too little data to test whether the effect differs between these."
    verdict = "The effect differs" if p < methods.SIGNIFICANT else "The data does not show that the effect differs"
    return f"{verdict} between these (corrected {numbers.p_equals(p)})."
