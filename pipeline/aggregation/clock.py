"""Time zone arithmetic. A zone reaches the SQL as a few fixed offsets, which are worked out here.

That is many times faster than a database's own conversion, and the same on every engine. An "instant" is a naive
datetime in UTC, as in the SQL.
"""

from bisect import bisect_left
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from zoneinfo import ZoneInfo

DAY = timedelta(days=1)
MICROSECOND = timedelta(microseconds=1)
EPOCH = datetime(1970, 1, 1)
EARLIEST = datetime.min + 2 * DAY
"""The earliest instant that can be converted to any zone without an overflow."""


def midnight(day: date, zone: str = "UTC") -> datetime:
    """Return the instant at which a day begins in a zone."""
    return datetime.combine(day, time(), ZoneInfo(zone)).astimezone(UTC).replace(tzinfo=None)


def in_zone(instant: datetime, zone: str = "UTC") -> datetime:
    return instant.replace(tzinfo=UTC).astimezone(ZoneInfo(zone))


def moved(instant: datetime, by: timedelta) -> datetime:
    """Add a length of time to an instant, stopping at `EARLIEST`."""
    return instant + max(by, EARLIEST - instant)


@dataclass(frozen=True)
class Shift:
    """The offset to add to a time: that of the latest clock change at or before the time, or else `earliest`."""

    changes: tuple[tuple[datetime, timedelta], ...] = ()
    """(from when, offset), latest first"""
    earliest: timedelta = timedelta()


def to_wall(zone: str, since: datetime, until: datetime) -> Shift:
    """Return the shift from UTC to a zone's local time, valid between two instants."""
    earliest, changes = _clock_changes(zone, since, until)
    return Shift(tuple((at, after) for at, _, after in reversed(changes)), earliest)


def from_wall(zone: str, since: datetime, until: datetime) -> Shift:
    """Return the shift from a zone's local time to UTC. A local hour that occurs twice is taken as the first."""
    earliest, changes = _clock_changes(zone, since, until)
    return Shift(tuple((at + max(before, after), -after) for at, before, after in reversed(changes)), -earliest)


@cache
def _clock_changes(
    zone: str, since: datetime, until: datetime
) -> tuple[timedelta, list[tuple[datetime, timedelta, timedelta]]]:
    """Return a zone's offset at `since`, and (instant, offset before, offset after) for each change up to `until`."""

    def instant(second: int) -> datetime:
        return EPOCH + timedelta(seconds=second)

    def offset(second: int) -> timedelta:
        return in_zone(instant(second), zone).utcoffset() or timedelta()

    first, last = (max((end - EPOCH).days, 0) for end in (min(since, until), until))
    days = range((first - 2) * 86400, (last + 3) * 86400, 86400)
    offsets = [offset(day) for day in days]
    changes = [
        (instant(day + bisect_left(range(day, day + 86400), True, key=lambda at: offset(at) != before)), before, after)
        for day, before, after in zip(days, offsets, offsets[1:], strict=False)
        if before != after
    ]
    return offsets[0], changes
