"""The log of an experiment's definition."""

from dataclasses import dataclass
from datetime import date


@dataclass(frozen=True, kw_only=True)
class Change:
    on: date
    """The first night that was run with it."""
    key: str
    """As the config has it, such as "break_even" or "metrics.revenue.cap"."""
    before: str | None
    after: str | None
    """As they are typed. None where the key was not set."""


@dataclass(frozen=True, kw_only=True)
class Record:
    """What history keeps with a result."""

    changes: tuple[Change, ...] = ()
    """Every change so far, oldest first."""
