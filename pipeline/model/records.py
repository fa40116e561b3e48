"""The records that an experiment's history keeps with each result: its log of changes, frozen plan and registration."""

from dataclasses import dataclass, field
from datetime import date

UNRECORDED = "definition"
"""The `key` of a change for which only the definition's hashes before and after are known."""


@dataclass(frozen=True, kw_only=True)
class Change:
    on: date
    """The first night that ran with the change."""
    key: str
    """The config key, such as "break_even" or "metrics.revenue.cap"."""
    before: str | None
    after: str | None
    """The values as they are typed in the config. None where the key was not set."""
    rerun_after: date | None = None
    """If the change came with a rerun of the night `on`: the latest night that was stored by then."""


@dataclass(frozen=True, kw_only=True)
class Recount:
    """A closed experiment's verdict and worth as they were reported, before a recount changed them materially."""

    on: date
    verdict: str | None
    winner: str | None
    per_month: dict[str, float] = field(default_factory=dict)
    """By metric in money, the worth of the variant that was kept, where that has changed."""


@dataclass(frozen=True, kw_only=True)
class Record:
    """The bookkeeping that is stored with a result, for later nights to read."""

    changes: tuple[Change, ...] = ()
    """Every change so far, oldest first."""
    settings: dict[str, str] = field(default_factory=dict)
    """The config keys that affect the numbers, as they are typed. Empty if the night did not store them."""
    counted_on: date | None = None
    """The night on which the numbers were taken from the data."""
    is_rebuilt: bool = False
    """True if the night was stored without a record, by a release that also worded its results differently."""
    first_end: date | None = None
    """The earliest `end` that the experiment had."""
    thresholds: dict[date, float] = field(default_factory=dict)
    """By day of entry, the primary's threshold on the night whose last reading was of that day."""
    still_since: date | None = None
    """For a finished or closed experiment: the night since which `figures` have been stable, with sound data."""
    figures: dict[str, float] = field(default_factory=dict)
    """The units, and the means of the deciding metrics and those in money, as of `still_since`."""
    recount: Recount | None = None
    """The latest recount that changed the result materially."""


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


@dataclass(frozen=True, kw_only=True)
class Registration:
    """Where an experiment's config came from on one night."""

    file: str | None = None
    """Its config file, relative to the main one's folder. None for a flag that `[discover]` found."""
    keys: dict[str, str] = field(default_factory=dict)
    """Its keys that a default can set, each with its value in TOML. A final or closed experiment keeps these."""
    inherited: tuple[str, ...] = ()
    """Those of the keys that came from `[defaults]`."""
    is_broken: bool = False
    """True if its config had an error, which is why it has no result."""
