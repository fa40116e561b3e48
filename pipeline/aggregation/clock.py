"""Times as whole microseconds since 1970, and days as whole numbers.

Zones are worked out here and reach SQL as a few offsets. That is many times faster than a database's own conversion,
and the same on every engine.
"""

from bisect import bisect_left
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from zoneinfo import ZoneInfo

MICROSECOND = timedelta(microseconds=1)
DAY = 86_400_000_000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def microseconds(span: timedelta) -> int:
    return span // MICROSECOND


def day_number(day: date) -> int:
    return (day - _EPOCH.date()).days


def numbered_day(number: int) -> date:
    return _EPOCH.date() + timedelta(number)


def midnight(day: int, zone: str) -> int:
    """The instant at which a day begins."""
    return microseconds(datetime.combine(numbered_day(day), time(), ZoneInfo(zone)) - _EPOCH)


def moment(instant: int, zone: str = "UTC") -> datetime:
    return (_EPOCH + instant * MICROSECOND).astimezone(ZoneInfo(zone))


@dataclass(frozen=True)
class Shift:
    """What to add to a time: the offset of the first change that it has reached, else `earliest`."""

    changes: tuple[tuple[int, int], ...]
    """(from when, offset), latest first"""
    earliest: int


def to_wall(zone: str, since: int, until: int) -> Shift:
    """From instants to the zone's wall clock, over a span."""
    earliest, changes = _changes(zone, since, until)
    return Shift(tuple((at, after) for at, _, after in reversed(changes)), earliest)


def from_wall(zone: str, since: int, until: int) -> Shift:
    """From the zone's wall clock to instants. An hour that comes twice is taken as the first."""
    earliest, changes = _changes(zone, since, until)
    return Shift(tuple((at + max(before, after), -after) for at, before, after in reversed(changes)), -earliest)


@cache
def _changes(zone: str, since: int, until: int) -> tuple[int, list[tuple[int, int, int]]]:
    """The offset at the start of a span, and each (instant, offset before, offset after) within it."""

    def offset(instant: int) -> int:
        return microseconds(moment(instant, zone).utcoffset() or timedelta())

    days = range(max(min(since, until), 0) - 2 * DAY, max(until, 0) + 2 * DAY, DAY)
    offsets = [offset(day) for day in days]
    changes = [
        (day + bisect_left(range(day, day + DAY), True, key=lambda at: offset(at) != before), before, after)
        for day, before, after in zip(days, offsets, offsets[1:], strict=False)
        if before != after
    ]
    return offsets[0], changes
