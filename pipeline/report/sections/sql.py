"""The SQL behind the numbers, folded away."""

from pipeline.report.blocks import Block, Code, Folded, Paragraph, Section
from pipeline.results import ExperimentResult

_LONGEST = 60_000


def section(experiment: ExperimentResult) -> Section:
    if not experiment.sql:
        return Section("sql", "SQL", [])
    # Part of a query would mislead, so one that is too long for the page is left out whole.
    too_long = Paragraph("It is too long to show here. It is in results.json, and “abreport sql” prints it.")
    body: Block = too_long if len(experiment.sql) > _LONGEST else Code(experiment.sql, "sql")
    return Section("sql", "SQL", [Folded("The queries behind these numbers", [body])])
