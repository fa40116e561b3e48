"""A chat post, independent of the service. Spans are sent as plain text, so no title is ever read as markup."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from pipeline.report.digest import Digest, Entry, NewsItem
from pipeline.report.rendering.escaping import one_line

_LONGEST_SPAN = 1_000
# This matches the start of a mention in Slack (<!channel>, <@U1>, <#C1>) or Teams (<at>), or of a card's function.
_OPENS_MARKUP = re.compile(r"<(?=[!@#]|/?at\b)|\{(?=\{)", re.IGNORECASE)


@dataclass(frozen=True)
class Span:
    text: str
    bold: bool = False
    link: str | None = None


Line = list[Span]
PostParagraph = list[Line]


@dataclass(frozen=True)
class Post:
    title: str
    paragraphs: list[PostParagraph]


def plain(text: str, longest: int = _LONGEST_SPAN) -> str:
    """Return the text on one line, with mentions broken by an invisible character so that no relay acts on them."""
    line = _OPENS_MARKUP.sub("\\g<0>\N{WORD JOINER}", one_line(text))
    return line if len(line) <= longest else line[: longest - 1] + "…"


def _line(text: str, *, bold: bool = False, link: str | None = None) -> Line:
    return [Span(plain(text), bold, link)]


def digest_post(title: str, view: Digest, links: Mapping[str, str], index: str | None, full: int, shown: int) -> Post:
    """Build the digest's post, with the first `full` entries in full and the rest up to `shown` in a line each."""
    pages = [entry.page for entry in view.entries]
    whole, kept = set(pages[:full]), set(pages[:shown])
    paragraphs = [[_line(f"{view.dateline}. {view.unchanged}")]]
    if view.corrections:
        paragraphs.append([_change(change) for change in view.corrections if change.entry.page in kept])
    changes = [_change(change) for change in view.changes if change.entry.page in kept]
    if changes or view.gone:
        paragraphs.append([_line("SINCE THE LAST POST"), *changes, *map(_line, view.gone[: shown or None])])
    for group in view.groups:
        entries = [entry for entry in group.entries if entry.page in kept]
        parts = [_whole(entry, links.get(entry.page)) for entry in entries if entry.page in whole]
        brief = [line for entry in entries if entry.page not in whole for line in _brief(entry, links.get(entry.page))]
        if parts := [*parts, brief] if brief else parts:
            paragraphs += [[_line(group.title.upper()), *parts[0]], *parts[1:]]
    ending = [_line(f"{len(pages) - shown} more did not fit here.")] if len(pages) > shown else []
    ending += map(_line, view.unregistered)
    if index:
        ending.append(_line("Open the full report", link=index))
    return Post(title, [paragraph for paragraph in [*paragraphs, ending] if paragraph])


def _change(change: NewsItem) -> Line:
    return _line(f"• {change.entry.title}: {change.text}")


def _whole(entry: Entry, link: str | None) -> PostParagraph:
    action = _line(f"{entry.sign} {entry.headline}", bold=True)
    lines = [_line(entry.title, bold=True, link=link), action, _line(entry.sentence)]
    if outlook := entry.outlook:
        figure = [Span(plain(outlook.figure) + " ", bold=True)] if outlook.figure else []
        lines.append([Span(plain(outlook.label) + ": "), *figure, Span(plain(outlook.detail))])
    lines += [_line(f"{effect.summary}; {effect.evidence}.") for effect in entry.effects if effect.bar]
    lines += [*_warnings(entry), *map(_line, entry.notes)]
    lines.append(_line(" · ".join(filter(None, (entry.owner, entry.progress)))))
    return [spans for line in lines if (spans := [span for span in line if span.text])]


def _brief(entry: Entry, link: str | None) -> PostParagraph:
    """Return an entry's action in one line. Its warnings always follow, even in this short form."""
    return [[Span(plain(entry.title, 200), True, link), Span(f": {plain(entry.headline)}")], *_warnings(entry)]


def _warnings(entry: Entry) -> list[Line]:
    return [_line(f"Warning: {warning}") for warning in entry.warnings]


def notice_post(title: str, lines: list[str], shown: int) -> Post:
    """Build a post from the first `shown` lines of a text whose paragraphs are separated by blank lines."""
    paragraphs: list[PostParagraph] = [[]]
    for text in lines[:shown]:
        if plain(text):
            paragraphs[-1].append(_line(text))
        else:
            paragraphs.append([])
    if len(lines) > shown:
        paragraphs.append([_line(f"{len(lines) - shown} more lines did not fit here. See the run’s log and reports.")])
    return Post(title, [paragraph for paragraph in paragraphs if paragraph])
