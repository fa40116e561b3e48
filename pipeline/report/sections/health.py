"""The section of health checks, with who was counted, and who was left out and why."""

from collections.abc import Sequence

from pipeline.model.results import Check, ExperimentResult
from pipeline.report import effects
from pipeline.report.blocks import Block, Cell, Columns, Figure, Folded, PageSection, PageTable, cells
from pipeline.report.charts import since_entry, split, volumes
from pipeline.text import numbers, verdicts

_MOST_FAULT_CHARTS = 2
_STATUSES = {
    "fail": Cell("Failed", tone="bad"),
    "warn": Cell("Warning", tone="warn"),
    "ok": Cell("Passed", tone="good"),
}
_LEFT_OUT = {
    "several_variants": "Saw two variants at the moment of entry",
    "unknown_variant": "Variant empty, or not in the split",
    "listed": "Matched an exclusion in the config",
    "no_id": "Rows without an id",
}


def section(experiment: ExperimentResult) -> PageSection:
    trouble = sorted((check for check in experiment.health if check.status != "ok"), key=lambda check: check.status)
    trouble += [check for check in experiment.health if check.status == "ok" and (check.accepted or check.holds_win)]
    passed = [check for check in experiment.health if check not in trouble]
    of_faults, others = _charts(experiment)
    blocks: list[Block] = [Columns(of_faults)] if of_faults else []
    if trouble:
        # The decision above has already given each warning and failure in full.
        is_new = any(check.accepted for check in trouble) or not experiment.verdict
        blocks.append(
            _checks(trouble) if is_new else Folded(numbers.count(len(trouble), "finding"), [_checks(trouble)])
        )
    if passed:
        summary = f"{numbers.count(len(passed), 'other check' if trouble else 'check')} passed"
        blocks.append(Folded(summary, [_checks(passed)]))
    if others:
        blocks.append(Folded("Rows by day", [Columns(others)]))
    if experiment.units and experiment.shape != "typed":
        tables = Columns([table for table in (_entered(experiment), _left_out(experiment)) if table.rows])
        blocks.append(
            tables if _split_is_in_doubt(experiment) else Folded("Who entered, and who was left out", [tables])
        )
    return PageSection("health", "Health", blocks)


def _split_is_in_doubt(experiment: ExperimentResult) -> bool:
    return any(check.check == "sample_ratio" and check.status != "ok" for check in experiment.health)


def _charts(experiment: ExperimentResult) -> tuple[list[Figure], list[Figure]]:
    """Return the charts that show a check's finding, and the others. Metrics that read the same rows share one."""
    of_rows: list[Figure] = []
    for figure in volumes.figures(experiment):
        if not any(figure.plot.marks == other.plot.marks for other in of_rows):
            of_rows.append(figure)
    marked = [figure for figure in of_rows if any(mark.style == "area bad" for mark in figure.plot.marks)]
    # A fault that flags no day, such as the loss of one segment's rows, still shows in the daily totals.
    spoiled = {name for check in experiment.health if check.status != "ok" for name in check.short_metrics}
    found = marked or (of_rows if spoiled else [])
    drawn = [
        split.figure(experiment) if _split_is_in_doubt(experiment) else None,
        *found[:_MOST_FAULT_CHARTS],
        *(
            since_entry.figure(each, 0, "")
            for each in effects.primary(experiment)[:1]
            if each.may_not_last and not each.is_void
        ),
    ]
    of_faults = [figure for figure in drawn if figure]
    if experiment.verdict == "invalid" and not of_faults:
        of_faults = of_rows[:1]
    return of_faults, [figure for figure in of_rows if figure not in of_faults]


def _checks(checks: Sequence[Check]) -> PageTable:
    rows = [
        [Cell(check.check.replace("_", " ").capitalize()), _status(check), Cell(check.message, _notes(check))]
        for check in checks
    ]
    return PageTable(["Check", "Status", "What was seen"], "lll", rows, style="checks")


def _status(check: Check) -> Cell:
    if check.accepted:
        return Cell("Accepted", tone="warn")
    return Cell("Waiting") if check.is_routine_wait else _STATUSES[check.status]


def _notes(check: Check) -> list[str]:
    notes = [] if check.p_value is None else [numbers.p_equals(check.p_value)]
    return [*notes, f"Accepted because: {check.accepted}"] if check.accepted else notes


def _entered(experiment: ExperimentResult) -> PageTable:
    total = sum(experiment.units.values())
    rows = [
        cells(
            verdicts.variant(experiment, name) + (" (control)" if name == experiment.control else ""),
            numbers.count(units),
            numbers.share(units / total if total else None),
            numbers.share(experiment.split.get(name)),
        )
        for name, units in experiment.units.items()
    ]
    # Under several splits, the share to expect is their blend, which nobody planned.
    expected = "Expected from all splits" if experiment.phases else "Planned"
    return PageTable(["Variant", "Units", "Share", expected], "lrrr", rows, "Who entered")


def _left_out(experiment: ExperimentResult) -> PageTable:
    rows = [cells(_LEFT_OUT.get(why, why), numbers.count(units)) for why, units in experiment.excluded.items()]
    waiting: dict[int, list[str]] = {}
    for metric in experiment.metrics:
        overall = [row for row in experiment.results if row.metric == metric.name and row.segment is None]
        if overall and any(part.window for part in (metric, *metric.parts)):
            counted = overall[0].control_units + sum(row.units for row in overall)
            waiting.setdefault(sum(experiment.units.values()) - counted, []).append(metric.title)
    rows += [
        [Cell("Window still open", [f"left out of {numbers.listing(titles)} only"]), Cell(numbers.count(units))]
        for units, titles in waiting.items()
        if units > 0
    ]
    return PageTable(["Why", "Number"], "lr", rows, "Who was left out")
