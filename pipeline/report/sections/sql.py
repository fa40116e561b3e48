"""The SQL behind the numbers, folded away."""

from pipeline.report.blocks import Code, Folded, Section
from pipeline.results import ExperimentResult


def section(experiment: ExperimentResult) -> Section:
    folded = Folded("The queries behind these numbers", [Code(experiment.sql, "sql")])
    return Section("sql", "SQL", [folded] if experiment.sql else [])
