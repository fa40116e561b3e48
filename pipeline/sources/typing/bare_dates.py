"""Detects dates that were saved as midnights. Read as times, such events would precede that day's exposures."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from itertools import islice
from zoneinfo import ZoneInfo

from pipeline.model.errors import DataError
from pipeline.model.table import Time
from pipeline.sources.session import Rows, Session, inline_sql
from pipeline.sources.typing.column_types import Column
from pipeline.sources.typing.fields import Field

_ENOUGH_FOR_DATES, _ENOUGH_FOR_AN_ERROR = 10, 5
_BY_CHANCE = 1e-4
_MOST_BARE = 0.1
"""Some programs write a midnight as a bare date, which in hourly data is one row in 24. A larger share is a fault."""
_NEAR = timedelta(days=7)
"""A day of midnights that is further than this from any day with times is a placeholder, such as 1970-01-01."""
_EPOCH, _DAY, _HOUR = datetime(1970, 1, 1, tzinfo=UTC), timedelta(days=1), timedelta(hours=1)
_MICROSECOND = timedelta(microseconds=1)
_OFFSET = re.compile(r"([-+])(\d\d):?(\d\d)?\s*$")


@dataclass(frozen=True)
class _Clock:
    """A time zone; or a fixed offset with those an hour either side, since an offset does not reveal summer time."""

    zones: tuple[tzinfo, ...]

    @property
    def offsets(self) -> list[timedelta]:
        seasons = [datetime(date.today().year, month, 1) for month in (1, 7)]
        return list(dict.fromkeys(zone.utcoffset(season) or timedelta() for zone in self.zones for season in seasons))

    @property
    def marks(self) -> list[int]:
        """Return the times of its midnights, in microseconds since midnight UTC."""
        return [-offset % _DAY // _MICROSECOND for offset in self.offsets]

    def is_midnight(self, instant: datetime) -> bool:
        return any(instant.astimezone(zone).time() == time() for zone in self.zones)


@dataclass(frozen=True)
class _Day:
    first: datetime
    rows: int
    midnights: int
    is_bare: bool


@dataclass(frozen=True)
class BareDates:
    session: Session
    origin: str
    rows: Callable[[], Rows]
    field: Field
    column: Column
    zones: tuple[str, ...]
    """The zones and offsets that the data and the config name."""
    since: date | None
    """The first day in use. Earlier days are not checked, unless too few rows remain."""

    def resolve(self, relation: str, its_time: Time) -> Time:
        """Return the time, as a date if all values are midnights. Raise an error if only some days' values are."""
        if its_time.kind == "date":
            return its_time
        clocks = list(dict.fromkeys(self._clocks(its_time)))
        counted = self._count(relation, its_time.sql, clocks, self.since)
        if self.since and sum(day.rows for day in counted[clocks[0]]) < _ENOUGH_FOR_DATES:
            counted = self._count(relation, its_time.sql, clocks, None)
        for clock, days in counted.items():
            if all(day.is_bare for day in days) and sum(day.rows for day in days) >= _ENOUGH_FOR_DATES:
                noon = clock.offsets[0] + 12 * _HOUR
                return Time(inline_sql("date_of_midnight", text=its_time.sql, to_noon=noon // _MICROSECOND), "date")
        for clock, days in counted.items():
            if bare := self._bare_among_times(days):
                raise self._refusal(clock, bare)
        return its_time

    def _clocks(self, its_time: Time) -> Iterator[_Clock]:
        yield _Clock((UTC,))
        if its_time.kind != "instant":
            return
        for zone in self.zones:
            if offset := _OFFSET.search(zone) if "/" not in zone or " " in zone else None:
                ahead = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)) * int(f"{offset[1]}1")
                yield _Clock(tuple(timezone(ahead + hours * _HOUR) for hours in (0, -1, 1)))
            elif zone != "UTC":
                with suppress(KeyError, ValueError):
                    yield _Clock((ZoneInfo(zone),))

    def _count(self, relation: str, sql: str, clocks: list[_Clock], since: date | None) -> dict[_Clock, list[_Day]]:
        asked = {"relation": relation, "time": sql, "marks": [clock.marks for clock in clocks], "since": since}
        counted: dict[_Clock, list[_Day]] = {clock: [] for clock in clocks}
        for microseconds, rows, *midnights in self.session.fetch_cached("midnights", asked=asked):
            # A placeholder at the very end of the calendar cannot be moved between zones.
            with suppress(OverflowError):
                first = _EPOCH + microseconds * _MICROSECOND
                for clock, count in zip(clocks, midnights, strict=True):
                    counted[clock].append(_Day(first, rows, count, count == rows and clock.is_midnight(first)))
        return counted

    def _bare_among_times(self, days: list[_Day]) -> list[_Day]:
        """Return the days whose midnights are too many to be chance, among days that have real times."""
        timed = [day for day in days if not day.is_bare]
        if not timed:
            return []
        bare = [day for day in days if day.is_bare and any(abs(day.first - other.first) <= _NEAR for other in timed)]
        rows = sum(day.rows for day in bare)
        # Where much happens at midnight, such as billing, nothing else may happen on a quiet day.
        usual_share = (sum(day.midnights for day in timed) + 1) / (sum(day.rows for day in timed) + 2)
        if rows >= _ENOUGH_FOR_AN_ERROR and usual_share**rows < _BY_CHANCE:
            return bare
        midnights = sum(day.midnights for day in days)
        is_common = midnights >= max(_ENOUGH_FOR_AN_ERROR, _MOST_BARE * sum(day.rows for day in days))
        return [day for day in days if day.midnights] if self.column.has_bare_dates and is_common else []

    def _refusal(self, clock: _Clock, bare: list[_Day]) -> DataError:
        days = sorted((day.first + clock.offsets[0] + 12 * _HOUR * day.is_bare).date() for day in bare)
        files = list(islice(self._files_of(clock, {day.first.date() for day in bare}), 6))
        return DataError(
            f"{self.origin}: column {self.field.name!r} mixes times with bare dates or midnights: "
            f"{sum(day.midnights for day in bare):,} rows of {_some(days)}{f', in {_some(files)}' if files else ''}. "
            "They would come before their day's entries, and not be counted. Export them with their times; or take "
            f"every row as a date, in an `sql` source that selects {self.field.name}::date."
        )

    def _files_of(self, clock: _Clock, days: set[date]) -> Iterator[str]:
        for shown, rows in self.rows().each_file():
            if self.field.path[0] in rows.columns:
                counted = self._count(rows.relation, self.column.from_rows, [clock], None)[clock]
                if any(day.first.date() in days and day.midnights >= _MOST_BARE * day.rows for day in counted):
                    yield shown


def _some(things: Iterable[object]) -> str:
    names = list(map(str, things))
    return ", ".join(names[:5]) + (" and more" if len(names) > 5 else "")
