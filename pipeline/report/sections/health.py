"""The health checks, who was counted, and who was left out and why."""

from pipeline.report.blocks import Block, Cell, Columns, Section, Table, cells
from pipeline.results import Check, ExperimentResult
from pipeline.wording import numbers, verdicts

_STATUSES = {"fail": "Failed", "warn": "Warning", "ok": "Passed"}
_LEFT_OUT = {
    "several_variants": "Saw two variants at the moment of entry",
    "unknown_variant": "Variant empty, or not in the split",
    "listed": "Matched an exclusion in the config",
    "no_id": "Rows without an id",
}


def section(experiment: ExperimentResult) -> Section:
    blocks: list[Block] = []
    if experiment.health:
        checks = sorted(experiment.health, key=lambda check: list(_STATUSES).index(check.status))
        blocks.append(Table(["Check", "Status", "What was seen"], "lll", [_check(check) for check in checks]))
    total = sum(experiment.units.values())
    if total and experiment.shape != "typed":
        counted = [
            cells(
                verdicts.variant(experiment, name) + " (control)" * (name == experiment.control),
                numbers.count(units),
                numbers.share(units / total),
                numbers.share(experiment.split.get(name)),
            )
            for name, units in experiment.units.items()
        ]
        left_out = [cells(_LEFT_OUT.get(why, why), numbers.count(units)) for why, units in experiment.excluded.items()]
        tables = [
            Table(["Variant", "Units", "Share", "Planned"], "lrrr", counted, "Who entered"),
            Table(["Why", "Number"], "lr", left_out, "Who was left out"),
        ]
        blocks.append(Columns([table for table in tables if table.rows]))
    return Section("health", "Health", blocks)


def _check(check: Check) -> list[Cell]:
    p = [] if check.p_value is None else [numbers.p_equals(check.p_value)]
    return [
        Cell(check.check.replace("_", " ").capitalize()),
        Cell(_STATUSES[check.status], p, "good" if check.status == "ok" else "bad"),
        Cell(check.message),
    ]
