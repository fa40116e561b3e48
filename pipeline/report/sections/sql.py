"""The SQL behind the numbers, folded away."""

from pipeline.model.results import ExperimentResult
from pipeline.report.blocks import Code, Folded, Section


def section(experiment: ExperimentResult) -> Section:
    folded = Folded("The queries behind these numbers", [Code(experiment.sql, "sql")])
    return Section("sql", "SQL", [folded] if experiment.sql else [])
