"""Derives strptime formats from examples of a column's dates and times."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Order = Literal["month", "day", "year"]
"""Which part of a date such as 01/02/03 comes first."""

_CLOCK = re.compile(
    r"(?P<date>.+?)(?P<gap>T|_|,?\s+(?:at\s+)?)\d{1,2}:\d\d(?P<seconds>:\d\d)?(?P<fraction>[.,]\d{1,9})?"
    r"(?:(?P<before_noon>\s*)(?P<noon>[AP]M))?"
    r"(?:(?P<before_offset>\s*(?:UTC|GMT)?)(?P<offset>[-+]\d\d(?::?\d\d)?)|(?P<utc>\s*(?:Z|UTC|GMT)))?",
    re.IGNORECASE,
)
_WEEKDAY = re.compile(r"(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(day)?(,?\s+)", re.IGNORECASE)
_DATE = re.compile(r"(\d+|[a-z]{3,})(\W{1,2})(\d+|[a-z]{3,})(\W{1,2})(\d{1,4})(\.?)", re.IGNORECASE)


@dataclass(frozen=True)
class TimeFormats:
    local: tuple[str, ...] = ()
    """The formats of dates, and of times that name no zone."""
    utc: tuple[str, ...] = ()
    """The formats of times that end in Z, UTC or GMT."""
    offset: tuple[str, ...] = ()

    @classmethod
    def of(cls, formats: Iterable[str]) -> "TimeFormats":
        # %Y would also take a year of two digits, so formats with %y are tried first.
        ordered = sorted(dict.fromkeys(formats), key=lambda pattern: "%y" not in pattern)
        offset = tuple(pattern for pattern in ordered if re.search("%[zZ]", pattern))
        utc = tuple(
            pattern for pattern in ordered if pattern not in offset and pattern.upper().endswith(("Z", "UTC", "GMT"))
        )
        return cls(tuple(pattern for pattern in ordered if pattern not in offset + utc), utc, offset)

    @property
    def has_bare_dates(self) -> bool:
        return not all(re.search("%-?[HIcTX]", pattern) for pattern in self.local)

    @property
    def type(self) -> str:
        if self.utc or self.offset:
            return "TIMESTAMP WITH TIME ZONE"
        return "TIMESTAMP" if any(re.search("%-?[HIcTX]", pattern) for pattern in self.local) else "DATE"


def order_of(time_format: str) -> Order:
    first = re.search("%-?([dmyY])", time_format)
    return "day" if first and first[1] == "d" else "month" if first and first[1] == "m" else "year"


def formats_for(examples: Iterable[str], order: Order) -> TimeFormats:
    """Derive the formats of these examples. An example with no known format is skipped, and later fails to fit."""
    return TimeFormats.of(filter(None, (_format(example.strip(), order) for example in examples)))


def _format(text: str, order: Order) -> str | None:
    clock = _CLOCK.fullmatch(text)
    date = _date(clock["date"] if clock else text, order)
    if not clock or not date:
        return date
    fraction = clock["fraction"] or ""
    return "".join(
        [
            date + clock["gap"] + ("%I:%M" if clock["noon"] else "%H:%M") + (":%S" if clock["seconds"] else ""),
            fraction and fraction[0] + ("%n" if len(fraction) > 7 else "%f"),
            clock["before_noon"] + "%p" if clock["noon"] else "",
            clock["before_offset"] + "%z" if clock["offset"] else clock["utc"] or "",
        ]
    )


def _date(text: str, order: Order) -> str | None:
    if weekday := _WEEKDAY.match(text):
        rest = _date(text[weekday.end() :], order)
        return rest and ("%A" if weekday[1] else "%a") + weekday[2] + rest
    match = _DATE.fullmatch(text)
    if not match or "%" in text:
        return None
    first, gap, second, next_gap, third, end = match.groups()
    year = "%Y" if len(third) == 4 else "%y"
    if first.isdigit() and len(first) == 4:
        codes = "%Y", _month(second), "%d"
    elif not first.isdigit():
        codes = _month(first), "%d", year
    elif not second.isdigit() or order == "day":
        codes = "%d", _month(second), year
    elif order == "month":
        codes = "%m", "%d", year
    elif len(third) <= 2:
        codes = "%y", "%m", "%d"
    else:
        return None
    return codes[0] + gap + codes[1] + next_gap + codes[2] + end


def _month(text: str) -> str:
    return "%m" if text.isdigit() else "%b" if len(text) == 3 else "%B"
