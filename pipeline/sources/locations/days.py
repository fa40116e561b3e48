"""Lists and fetches a database table by day, so that a source with `updated` fetches only the days that changed."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import date, timedelta
from typing import Any

from pipeline.config.source import Source
from pipeline.model.errors import DataError
from pipeline.sources.session import PART, Rows, Session, digest
from pipeline.sources.typing.fields import matching, unknown_name
from pipeline.sources.usage import Usage
from pipeline.sql_rendering import literal, name, render

DAY = "abreport_day"
"""The name of the column that holds each fetched row's day, as text."""


def days_query(query: str, source: Source, columns: Iterable[str], usage: Usage, time: str | None, day: str) -> str:
    """Build the query that lists a table's days. `day` is the dialect's SQL for the day of "{}" as text."""
    fetched = _fetched(usage, time, day) | {"updated": updated_among(source, columns)}
    return render("sources/days", query=query, fetched=fetched)


def of_days(query: str, usage: Usage, time: str | None, day: str, *, is_typed: bool = True) -> str:
    """Narrow a query to `usage.days`, if set. Unless `is_typed`, times are text and get no range filter."""
    fetched = _fetched(usage, time, day) | ({} if is_typed else {"time": None})
    return render("sources/of_days", query=query, fetched=fetched) if usage.days else query


def time_among(source: Source, columns: Iterable[str]) -> str | None:
    """Return the source's `time` column, if it is among these date and time columns."""
    return next(iter(matching(source.time or "", columns)), None)


def updated_among(source: Source, columns: Iterable[str]) -> str:
    columns = list(columns)
    if not (matches := matching(str(source.updated), columns)):
        raise DataError(f"for `updated`: {unknown_name('column', str(source.updated), columns)}")
    return matches[0]


def first_day(usage: Usage) -> date | None:
    """Return a lower bound on the days to fetch. An index on the time can serve a bound, but not a list of days."""
    first = min(filter(None, usage.days or ()), default="")
    try:
        return max(date.fromisoformat(first) - timedelta(1), usage.since or date.min)
    except (ValueError, OverflowError):
        return usage.since


def versions(rows: Iterable[Iterable[Any]]) -> dict[str, str]:
    """Turn rows of (day, row count, highest `updated`) into a version string for each day."""
    return dict(sorted((str(day or ""), f"{count} {latest}") for day, count, latest in rows))


def numbered(session: Session, rows: Rows, days: tuple[str, ...]) -> Rows:
    """Replace the column DAY with the column PART, which holds the day's index in `days`."""
    part = f"list_position([{literal(days)}], coalesce(cast({DAY} as varchar), '')) - 1"
    view = session.rows("days", f"select * exclude ({DAY}), {part} as {PART} from {rows.relation}", rows.origin)
    parts = dict.fromkeys(days, digest(view.columns))
    return replace(rows, relation=view.relation, columns=view.columns, untyped=rows.untyped - {DAY}, parts=parts)


def _fetched(usage: Usage, time: str | None, day: str) -> dict[str, Any]:
    since = first_day(usage)
    return {
        "day": f"coalesce({day.format(f'own_query.{name(time)}') if time else 'null'}, '')",
        "days": usage.days,
        "time": since and time,
        "since": since,
    }
