"""The health checks, who was counted, and who was left out and why."""

from collections.abc import Sequence

from pipeline.model.results import Check, ExperimentResult
from pipeline.report.blocks import Block, Cell, Columns, Folded, PageSection, PageTable, cells
from pipeline.report.charts import volumes
from pipeline.text import numbers, verdicts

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
    trouble += [check for check in experiment.health if check.status == "ok" and check.accepted]
    passed = [check for check in experiment.health if check.status == "ok" and not check.accepted]
    blocks: list[Block] = [_checks(trouble)] if trouble else []
    if passed:
        summary = f"{numbers.count(len(passed), 'other check' if trouble else 'check')} passed"
        blocks.append(Folded(summary, [_checks(passed)]))
    if charts := volumes.figures(experiment):
        blocks.append(Columns(charts))
    if experiment.units and experiment.shape != "typed":
        blocks.append(Columns([table for table in (_entered(experiment), _left_out(experiment)) if table.rows]))
    return PageSection("health", "Health", blocks)


def _checks(checks: Sequence[Check]) -> PageTable:
    rows = [
        [
            Cell(check.check.replace("_", " ").capitalize()),
            Cell("Accepted", tone="warn") if check.accepted else _STATUSES[check.status],
            Cell(check.message, _notes(check)),
        ]
        for check in checks
    ]
    return PageTable(["Check", "Status", "What was seen"], "lll", rows, style="checks")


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
    return PageTable(["Variant", "Units", "Share", "Planned"], "lrrr", rows, "Who entered")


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
