"""Parses the date options of commands, such as --as-of and --since."""

from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from pipeline.config import Config
from pipeline.config.limits import YEARS
from pipeline.model.errors import ConfigError


def day(given: date | str | None, config: Config, option: str = "--as-of") -> date:
    """Parse the given day, or return yesterday in the project's zone. Nothing else in a night reads the clock."""
    if given is None:
        return datetime.now(ZoneInfo(config.timezone)).date() - timedelta(days=1)
    try:
        parsed = given if isinstance(given, date) else date.fromisoformat(given.strip())
    except ValueError:
        raise ConfigError(f"{option} {given!r} is not a date. Write year-month-day, such as 2026-03-28.") from None
    if parsed.year not in YEARS:
        raise ConfigError(f"{option} {given} is out of range. Write a date from {YEARS[0]} to {YEARS[-1]}.")
    return date(parsed.year, parsed.month, parsed.day)


def days(since: date | str | None, as_of: date | str | None, config: Config) -> list[date]:
    """Return each day from `since` through `as_of`."""
    last = day(as_of, config)
    first = last if since is None else day(since, config, "--since")
    if first > last:
        raise ConfigError(f"--since {first} is after --as-of {last}. Give the first night to run, then the last.")
    return [first + timedelta(days=n) for n in range((last - first).days + 1)]
