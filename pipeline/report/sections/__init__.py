"""The sections of an experiment's page, one per module: their order, and how a page that is too large is abridged."""

from dataclasses import replace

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
    why,
    working,
    worth,
)

_ORDER = (decision, why, segments, metrics, interactions, worth, health, changes, charts, working, definitions)
_VOID = "not to be trusted"
_FIGURES = ("segments", "metrics", "interactions", "charts", "working")


def sections(experiment: ExperimentResult, *, stands_alone: bool = True) -> list[PageSection]:
    """Return the decision, followed by every other section that has something to show."""
    first, *rest = (module.section(experiment) for module in _ORDER)
    if experiment.verdict == "invalid":
        # The fault comes first, and the figures that it voids are marked and folded away.
        void = [replace(each, title=f"{each.title} ({_VOID})", folded=True) for each in rest if each.name in _FIGURES]
        sound = [each for each in rest if each.name not in _FIGURES]
        rest = [*sound[:-1], *void, sound[-1]]
    rest.append(sql.section(experiment, stands_alone=stands_alone))
    return [first, *(section for section in rest if section.blocks)]
