"""The types that describe users' SQL, and helpers that need no parser. The parser, `syntax`, is slow to import."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal
from unicodedata import normalize

from pipeline.config.source import Source

Use = Literal["id", "label", "text", "code", "answer", "number", "count", "flag", "time", "measure", "currency", "any"]
"""What a column is used as. `code` is text that is compared with digits, and `answer` with 'yes' or 'no'. A `measure`
is a number or a time. `currency` is an amount's currency code. With `any`, the values decide the type."""


class BadSyntax(Exception):
    """The SQL does not parse, or is not the one expression or query that was asked for."""


@dataclass(frozen=True)
class Mention:
    """One occurrence of a column or table name in a user's SQL."""

    path: tuple[str, ...]
    start: int
    end: int
    """`start` and `end` are offsets into the SQL."""
    use: Use = "any"
    equals: tuple[str, ...] = ()
    """The string literals with which it is compared for equality or inequality."""


def spliced(sql: str, changes: Iterable[tuple[int, int, str]]) -> str:
    """Apply each (start, end, new text) replacement to the SQL."""
    for start, end, new in sorted({change[0]: change for change in changes}.values(), reverse=True):
        sql = sql[:start] + new + sql[end:]
    return sql


def composed_between(sql: str, mentions: Iterable[Mention]) -> list[tuple[int, int, str]]:
    """Return the replacements that put the SQL around the mentions, with its literals, into composed Unicode (NFC)."""
    spans = sorted((mention.start, mention.end) for mention in mentions)
    gaps = ((end, start) for (_, end), (start, _) in pairwise([(0, 0), *spans, (len(sql), 0)]))
    return [(start, end, text) for start, end in gaps if (text := normalize("NFC", sql[start:end])) != sql[start:end]]


def query_of(source: Source) -> str:
    """Return a source's `sql` without its closing semicolon, so that it can be a subquery."""
    return re.sub(r";\s*(--[^\n]*\s*)*$", "", str(source.sql))
