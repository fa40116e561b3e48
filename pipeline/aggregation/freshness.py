"""Finds the first and last days that each source has rows for, which the freshness check needs."""

from collections.abc import Callable
from datetime import date, datetime, timedelta
from functools import cache, partial
from itertools import pairwise

from pipeline.aggregation import clock
from pipeline.aggregation.plan import Plan
from pipeline.aggregation.readers import Reader
from pipeline.engines import Engine
from pipeline.model.aggregates import SourceSpan
from pipeline.model.volumes import without_strays
from pipeline.sql_rendering import render

_ENOUGH_ROWS = 1000
"""So many rows on the last day that is needed cannot be strays, so the other days need not be counted."""


def earliest(engine: Engine, reader: Reader, before: datetime) -> datetime:
    """Return a lower bound on a source's times that is no later than `before`. Without times, return the epoch."""
    if not reader.table.time:
        return clock.EPOCH
    [(microseconds,)] = engine.rows(render("checks/earliest", reader=reader, since=before))
    if microseconds is None:
        return before
    written = clock.moved(clock.EPOCH, timedelta(microseconds=microseconds))
    shift = reader.to_instant(written)
    return min(written + min([shift.earliest, *(offset for _, offset in shift.changes)]), before)


def spans(plan: Plan, engine: Engine) -> Callable[[Reader, date], SourceSpan]:
    """Return a cached function that gives a source's `SourceSpan`, given the last day on which rows are needed."""
    return cache(partial(_span, plan, engine, cache(partial(_days_with_rows, plan, engine))))


def _span(
    plan: Plan, engine: Engine, days_with_rows: Callable[[Reader], list[date]], reader: Reader, needed: date
) -> SourceSpan:
    zone = plan.config.timezone
    [(has_rows, latest_rows, untimed)] = engine.rows(
        render("checks/freshness", reader=reader, last_day_begins=clock.midnight(needed, zone), most=_ENOUGH_ROWS)
    )
    if latest_rows == _ENOUGH_ROWS or not reader.table.time:
        return SourceSpan(bool(has_rows), needed if latest_rows else None, untimed=untimed, dated=reader.dated)
    days = days_with_rows(reader)
    if days and days[-1] >= needed:
        return SourceSpan(True, needed, untimed=untimed, dated=reader.dated)
    longest_gap = max(((later - day).days - 1 for day, later in pairwise(days)), default=0)
    return SourceSpan(bool(has_rows), days[-1] if days else None, longest_gap, untimed, reader.dated)


def _days_with_rows(plan: Plan, engine: Engine, reader: Reader) -> list[date]:
    since = earliest(engine, reader, reader.as_of_end)
    to_wall = clock.to_wall(plan.config.timezone, since, reader.as_of_end)
    select = render("volumes/source_days", reader=reader, conditions=(), since=since, to_wall=to_wall)
    rows = dict(sorted(engine.rows(select)))
    # A row of counts with 0 units still shows that the export ran that day.
    return without_strays(list(rows), [max(count, 1) for count in rows.values()])
