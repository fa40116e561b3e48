"""Ever shorter forms of a page, for an experiment too large to fit in one small file."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from pipeline.report.blocks import Block, Folded, PageSection, PageTable, Paragraph

_ABRIDGED = "Some of this is left out to keep the page small. All of it is in results.json."


_MOST_ROWS = 100


def forms(sections: list[PageSection]) -> Iterator[list[PageSection]]:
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
