"""The SQL behind the numbers: folded away, or a link where the night's folder has it."""

from pipeline.model.names import sql_file
from pipeline.model.results import ExperimentResult
from pipeline.report.blocks import Code, Folded, Paragraph, Section

_LABEL = "The queries behind these numbers"


def section(experiment: ExperimentResult, *, stands_alone: bool) -> Section:
    if not experiment.sql:
        return Section("sql", "SQL", [])
    if stands_alone:
        return Section("sql", "SQL", [Folded(_LABEL, [Code(experiment.sql, "sql")])])
    path = sql_file(experiment)
    return Section("sql", "SQL", [Paragraph(f"{_LABEL}: {path}", href=path)])
