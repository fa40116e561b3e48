"""What earlier nights said of an experiment, as far as tonight's analysis may depend on it."""

from dataclasses import dataclass
from datetime import date

from pipeline.model.results import ExperimentResult


@dataclass(frozen=True, kw_only=True)
class Earlier:
    last: ExperimentResult | None = None
    """The latest earlier night's result that has numbers, whatever its definition was."""
    comparable: ExperimentResult | None = None
    """The same, unless the definition has changed since."""
    sound: ExperimentResult | None = None
    """The latest one on tonight's definition in which no check failed."""
    first_end: date | None = None
    """The `end` of the earliest stored night that had one."""


FIRST_NIGHT = Earlier()
