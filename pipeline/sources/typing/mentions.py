"""The names in users' SQL, and what each is taken for. `syntax` finds them, and is slow to import."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Use = Literal["id", "label", "text", "code", "answer", "number", "count", "flag", "time", "measure", "currency", "any"]
"""`code` is text that is compared with digits, and `answer` with 'yes' or 'no'. A `measure` is a number or a time.
`currency` is the code of an amount's currency, which no SQL names. `any` is left to the column's values."""


class BadSyntax(Exception):
    """The SQL does not parse, or is not the one expression or query that was asked for."""


@dataclass(frozen=True)
class Mention:
    """A name in users' SQL."""

    path: tuple[str, ...]
    start: int
    end: int
    """Offsets into the SQL."""
    use: Use = "any"
    equals: tuple[str, ...] = ()
    """The texts that it is tested to be equal to, or not to be."""


def spliced(sql: str, changes: Iterable[tuple[int, int, str]]) -> str:
    """The SQL with new text between each start and end."""
    for start, end, new in sorted({change[0]: change for change in changes}.values(), reverse=True):
        sql = sql[:start] + new + sql[end:]
    return sql
