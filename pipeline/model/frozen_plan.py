"""The planned days of entry, as they stood on the first night on which a win was possible."""

from dataclasses import dataclass
from datetime import date


@dataclass(frozen=True, kw_only=True)
class FrozenPlan:
    start: date
    """The first day of entry. For data without times, `end`."""
    end: date | None
    configured_start: date | None = None
    """`start` as the config had it, which tells a moved start from rows that came late."""
    why_changed: str | None = None
    """The reason with which `accept` last set it anew."""
    days_seen: int = 0
    """Where the first `end` was set late: the days of entry whose results had been seen by then."""
