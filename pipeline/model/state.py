"""An experiment's state: all that earlier nights hand on to tonight's analysis."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date

from pipeline.model.records import FrozenPlan
from pipeline.model.results import ExperimentResult


@dataclass(frozen=True, kw_only=True)
class ExperimentState:
    plan: FrozenPlan | None = None
    first_end: date | None = None
    """The `end` of the earliest stored result that had one."""
    thresholds: Mapping[date, float] = field(default_factory=dict)
    """By day of entry, the primary's threshold on the stored night whose last reading was of that day."""
    seen: ExperimentResult | None = None
    """The latest stored result with units, whatever its definition. In a rerun, that may be this night's own."""
    comparable: ExperimentResult | None = None
    """The latest earlier result with numbers, if it has tonight's definition. A call in it may stand."""
    sound: ExperimentResult | None = None
    """The latest earlier result in which no check failed, if it has tonight's definition."""
    tonight: date | None = None
    """The night that is being run. A closed experiment's numbers are as of an earlier day."""


FIRST_NIGHT = ExperimentState()
