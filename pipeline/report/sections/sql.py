"""The section with the SQL behind the numbers: folded on a page that stands alone, and otherwise a link."""

from pipeline.model.page_names import sql_file
from pipeline.model.results import ExperimentResult
from pipeline.report.blocks import Code, Folded, PageSection, Paragraph

_LABEL = "The queries behind these numbers"


def section(experiment: ExperimentResult, *, stands_alone: bool) -> PageSection:
    if not experiment.sql:
        return PageSection("sql", "SQL", [])
    if stands_alone:
        return PageSection("sql", "SQL", [Folded(_LABEL, [Code(experiment.sql, "sql")])])
    path = sql_file(experiment)
    return PageSection("sql", "SQL", [Paragraph(f"{_LABEL}: {path}", href=path)])
