"""The log of an experiment's definition."""

from dataclasses import dataclass, field
from datetime import date

UNRECORDED = "definition"
"""The key of a change of which only the two hashes are known."""


@dataclass(frozen=True, kw_only=True)
class Change:
    on: date
    """The first night that was run with it."""
    key: str
    """As the config has it, such as "break_even" or "metrics.revenue.cap"."""
    before: str | None
    after: str | None
    """As they are typed. None where the key was not set."""
    rerun_after: date | None = None
    """Where it came with a rerun of `on`: the latest night that was stored by then."""


@dataclass(frozen=True, kw_only=True)
class Recount:
    """A closed experiment's call or worth has changed materially since it was reported. These are as they were."""

    on: date
    verdict: str | None
    winner: str | None
    per_month: dict[str, float] = field(default_factory=dict)
    """By metric in money, the worth of the variant that was kept, where that has changed."""


@dataclass(frozen=True, kw_only=True)
class Record:
    """What history keeps with a result."""

    changes: tuple[Change, ...] = ()
    """Every change so far, oldest first."""
    settings: dict[str, str] = field(default_factory=dict)
    """The keys behind the numbers, as they are typed. Empty where the night did not keep them."""
    counted_on: date | None = None
    """The night on which the numbers were taken from the data."""
    is_rebuilt: bool = False
    """Its night was stored without a record, by a release that also worded its results in another way."""
    first_end: date | None = None
    """The earliest `end` that it had."""
    thresholds: dict[date, float] = field(default_factory=dict)
    """By day of entry, the primary's threshold on the night whose last reading was of that day."""
    still_since: date | None = None
    """Once it is finished or closed: the night since which its `figures` have stood still, with sound data."""
    figures: dict[str, float] = field(default_factory=dict)
    """Its units, and the means of its deciding metrics and those in money, as they were on that night."""
    recount: Recount | None = None
    """The latest."""
