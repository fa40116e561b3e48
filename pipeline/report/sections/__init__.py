"""The sections of an experiment's page, one per module: their order, and how a page that is too large is abridged."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from pipeline.model.results import ExperimentResult
from pipeline.report.blocks import Block, Folded, PageSection, PageTable, Paragraph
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
_ABRIDGED = "Some of this is left out to keep the page small. All of it is in results.json."
_MOST_ROWS = 100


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


def abridged_forms(sections: list[PageSection]) -> Iterator[list[PageSection]]:
    """Yield ever shorter pages: whole, then without folded blocks, then without segments, then with tables cut."""
    yield sections
    for cut in (_unfolded, _without_segments, _short_tables):
        sections = [_abridged(section, cut) for section in sections]
        yield sections


def _abridged(section: PageSection, cut: Callable[[PageSection], Sequence[Block]]) -> PageSection:
    note = Paragraph(_ABRIDGED, "note")
    kept = [block for block in cut(section) if block != note]
    return section if kept == list(section.blocks) else replace(section, blocks=[*kept, note])


def _unfolded(section: PageSection) -> Sequence[Block]:
    return [block for block in section.blocks if not isinstance(block, Folded)]


def _without_segments(section: PageSection) -> Sequence[Block]:
    return [] if section.name == "segments" else section.blocks


def _short_tables(section: PageSection) -> Sequence[Block]:
    return [
        replace(each, rows=each.rows[:_MOST_ROWS]) if isinstance(each, PageTable) else each for each in section.blocks
    ]
