"""The records in a result that let a reader check it: its design, and the sum behind a month's worth."""

from dataclasses import dataclass
from datetime import date


@dataclass(frozen=True, kw_only=True)
class TriggerFacts:
    """An experiment's trigger: the rows at which a unit first meets the change."""

    source: str
    where: str | None = None


@dataclass(frozen=True, kw_only=True)
class PhaseFacts:
    """One planned split of a ramp."""

    start: date | None
    """The first day of entry under this split. None for the first phase."""
    split: dict[str, float]
    """Each variant's planned share. The shares sum to 1."""


@dataclass(frozen=True, kw_only=True)
class MonthSum:
    """A month's worth as a sum: what units gain in their first days, plus what they gain afterwards."""

    units: float
    """The units that would enter in the month."""
    days: float | None
    """The days after entry at which the early part ends. None where the whole value is taken as early."""
    early: float
    """The gain of all those units in their first `days`, with its 95% range."""
    early_low: float
    early_high: float
    later: float | None = None
    """Their gain in the rest of the month, with its 95% range. None where too little of it has been seen."""
    later_low: float | None = None
    later_high: float | None = None
    if_lasting: float | None = None
    """The month's total if the early lift went on unchanged. None where the later volume is not known."""

    @property
    def later_is_proven(self) -> bool:
        """Whether the 95% range of the later part excludes 0."""
        return (self.later_low or 0) > 0 or (self.later_high or 0) < 0
