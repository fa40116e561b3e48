"""The "For whom" section: the effect by segment. A table is unfolded only where the effect is proven to differ."""

from collections import defaultdict

from pipeline.model.results import ExperimentResult, SegmentTest
from pipeline.report.blocks import Block, Cell, Folded, Heading, PageSection, PageTable, Paragraph
from pipeline.report.effects import ShownEffect
from pipeline.report.wording import findings, methods, segment_effects
from pipeline.text import numbers, verdicts

_SEGMENTS = (
    "Segments never move the verdict. Among many of them, one often stands out by luck, so take any that does as an "
    "idea for a further experiment. All p-values are corrected for how many there are; the intervals are not."
)

_TITLE = "For whom"
_MOST_IN_VIEW = 8
"""The most rows in all unfolded tables together."""
_MOST_VALUES = 25
_MOST_ROWS = 200
"""The most rows in all tables together. results.csv has the rest."""


def section(experiment: ExperimentResult) -> PageSection:
    groups: dict[tuple[str, str, str], list[ShownEffect]] = defaultdict(list)
    for row in sorted(experiment.results, key=lambda row: row.role != "primary"):
        if row.segment is not None:
            groups[row.metric, row.variant, row.segment].append(ShownEffect(experiment, row))
    if not groups:
        return PageSection("segments", _TITLE, [])
    tests = {(test.metric, test.variant, test.segment): test for test in experiment.segment_tests}
    in_view: list[Block] = []
    folded: list[Block] = []
    room, room_in_view, left_off = _MOST_ROWS, _MOST_IN_VIEW, 0
    for key, group in groups.items():
        shown = sorted(group, key=lambda effect: -effect.row.units - effect.row.control_units)[:_MOST_VALUES]
        if len(shown) > room:
            left_off += 1
            continue
        room -= len(shown)
        segment = segment_effects.in_words(experiment, key[2])
        body: list[Block] = [_table(segment, shown)]
        if not group[0].is_void:
            body.insert(0, Paragraph(_segments_differ(experiment, tests.get(key))))
        if len(group) > len(shown):
            body.append(Paragraph(findings.left_off(len(group) - len(shown), "smaller value"), "note"))
        title = f"{group[0].heading} by {segment}"
        is_finding = group[0].row.role == "primary" and segment_effects.differs(experiment, tests.get(key))
        if is_finding and len(shown) <= room_in_view:
            room_in_view -= len(shown)
            in_view += [Heading(title), *body]
        else:
            folded += [Heading(title), *body]
    if left_off:
        folded.append(Paragraph(findings.left_off(left_off, "further table"), "note"))
    rest = Folded(
        "Every other segment and metric" if in_view else "Every segment and metric",
        [Paragraph(_SEGMENTS, "note"), *folded],
    )
    summary = [] if experiment.verdict == "invalid" else [Paragraph(_summary(experiment))]
    return PageSection("segments", _TITLE, [*summary, *in_view, rest if folded else Paragraph(_SEGMENTS, "note")])


def _summary(experiment: ExperimentResult) -> str:
    """Say by which segments the effect differs on any metric, and by which it is not shown to."""
    tests = experiment.segment_tests
    proven = {test.segment for test in tests if segment_effects.differs(experiment, test)}
    names = {test.segment: segment_effects.in_words(experiment, test.segment) for test in tests}
    differ = numbers.listing(words for name, words in names.items() if name in proven)
    alike = numbers.listing((words for name, words in names.items() if name not in proven), "or")
    said = [differ and f"The effect differs by {differ}.", alike and f"The effect is not shown to differ by {alike}."]
    return " ".join(filter(None, said))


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
        [segment[:1].upper() + segment[1:], shown[0].control, shown[0].variant, "Lift", "Interval", "p, any effect"],
        "lrrrbr",
        rows,
        style="segments",
    )


def _segments_differ(experiment: ExperimentResult, test: SegmentTest | None) -> str:
    p = test.p_adjusted if test else None
    if p is None:
        return "There is too little data to test whether the effect differs between these."
    if segment_effects.differs(experiment, test):
        verdict = "The effect differs between these"
    elif p < methods.SIGNIFICANT:
        verdict = "The effect may differ between these, but this early that could be luck"
    else:
        verdict = "The data does not show that the effect differs between these"
    return f"{verdict} ({numbers.p_equals(p)}). A group’s own p asks only whether there is any effect in it."
