"""What earlier nights said of an experiment, as far as tonight's analysis may depend on it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date

from pipeline.model.results import ExperimentResult


@dataclass(frozen=True, kw_only=True)
class Earlier:
    last: ExperimentResult | None = None
    """The latest earlier night's result that has numbers, whatever its definition was."""
    comparable: ExperimentResult | None = None
    """The same, unless the definition has changed since."""
    sound: ExperimentResult | None = None
    """The latest one in which no check failed, unless the definition has changed since."""
    replaced: ExperimentResult | None = None
    """On a rerun, tonight's own stored result with numbers, whatever its definition was."""
    first_end: date | None = None
    """The `end` of the earliest stored result that had one."""
    thresholds: Mapping[date, float] = field(default_factory=dict)
    """By day of entry, the primary's threshold on the stored night whose last reading was of that day."""


FIRST_NIGHT = Earlier()
