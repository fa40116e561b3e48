"""An experiment's page: the decision first and the working below it. A module a section."""

from pipeline.model.results import ExperimentResult
from pipeline.report.blocks import PageSection
from pipeline.report.sections import (
    changes,
    charts,
    decision,
    definitions,
    health,
    interactions,
    metrics,
    segments,
    sql,
    working,
    worth,
)

_ORDER = (decision, metrics, interactions, worth, charts, working, segments, health, changes, definitions)


def sections(experiment: ExperimentResult, *, stands_alone: bool = True) -> list[PageSection]:
    """The decision, and each other section that has something to show."""
    first, *rest = (module.section(experiment) for module in _ORDER)
    rest.append(sql.section(experiment, stands_alone=stands_alone))
    return [first, *(section for section in rest if section.blocks)]
