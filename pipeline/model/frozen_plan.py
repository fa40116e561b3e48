"""The planned days of entry, as they stood on the first night on which a win was possible."""

from dataclasses import dataclass
from datetime import date


@dataclass(frozen=True, kw_only=True)
class FrozenPlan:
    """The planned days of entry, as they stood on the first night on which a win was possible."""

    start: date
    """The first day of entry. For data without times, `end`."""
    end: date | None
    configured_start: date | None = None
    """`start` as the config had it, which distinguishes an edited start from rows that arrived late."""
    why_changed: str | None = None
    """The reason given in `accept` when the plan was last reset."""
    days_seen: int = 0
    """Where the first `end` was set late: the days of entry whose results had been seen by then."""
