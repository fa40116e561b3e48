"""Prints the result of `abreport ask` for a terminal."""

from collections.abc import Iterator
from itertools import groupby

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from pipeline.model.results import ExperimentResult
from pipeline.report.effects import ShownEffect
from pipeline.report.terminal import Line, print_lines
from pipeline.report.wording.segment_effects import differs
from pipeline.text import numbers


def print_answer(result: ExperimentResult) -> None:
    print_lines(_lines(result))


def _lines(result: ExperimentResult) -> Iterator[Line]:
    yield 0, Text(f"{result.title}, as of {numbers.day(result.as_of)}", "bold")
    yield 0, Text(result.reason)
    metrics, variants = [metric.name for metric in result.metrics], list(result.units)
    rows = sorted(result.results, key=lambda row: (metrics.index(row.metric), variants.index(row.variant)))
    for _, own in groupby(rows, lambda row: (row.metric, row.variant)):
        effects = [ShownEffect(result, row) for row in own]
        first, last = effects[0], effects[-1]
        table = [
            (last.row.segment or "", result.unit_name, first.control, first.variant, "lift", "interval", "corrected p"),
            *map(_cells, effects),
        ]
        widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
        yield from ((0, Text()), (0, Text(first.metric.title, "bold")))
        for number, cells in enumerate(table):
            yield 2, Text("  ".join(map(set_cell_size, cells, widths)).rstrip(), "" if number else "dim")
        for test in result.segment_tests:
            if (test.metric, test.variant) == (first.row.metric, first.row.variant) and test.p_adjusted is not None:
                found = "differ" if differs(result, test) else "are not shown to differ"
                yield 2, Text(f"The lifts {found} by {test.segment} (corrected {numbers.p_equals(test.p_adjusted)}).")
    if len(rows) > 1:
        yield from ((0, Text()), (0, Text(f"Holm's method corrects each p-value for all {len(rows)} rows.")))


def _cells(effect: ShownEffect) -> tuple[str, ...]:
    row = effect.row
    return (
        "all" if row.segment is None else str(row.segment_value),
        numbers.count(row.units + row.control_units),
        *(arm.compared.text for arm in effect.arms),
        effect.lift,
        effect.interval,
        numbers.p_value(row.p_adjusted),
    )
