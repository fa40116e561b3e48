"""What a health check may look at."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pipeline.analysis.measuring import Measured
from pipeline.analysis.readings import Running
from pipeline.analysis.rule import Ruling
from pipeline.analysis.schedule import Schedule
from pipeline.model.aggregates import Aggregates
from pipeline.model.earlier import FIRST_NIGHT, Earlier
from pipeline.model.results import ExperimentResult

if TYPE_CHECKING:
    from pipeline.config import Config, Experiment


@dataclass(frozen=True)
class CheckContext:
    config: "Config"
    result: ExperimentResult
    """With its rows and the checks so far, and no verdict yet."""
    aggregates: Aggregates
    timing: Schedule
    metrics: Sequence[Measured]
    """The primary is first."""
    running: Running | None
    ruling: Ruling
    earlier: Earlier = FIRST_NIGHT

    @property
    def is_invalid(self) -> bool:
        """A check before this one has failed, so there is no effect left to doubt."""
        return any(check.status == "fail" for check in self.result.health)

    @property
    def experiment(self) -> "Experiment":
        return self.config.experiments[self.result.name]

    @property
    def titles(self) -> list[str]:
        """Of the variants, the control first."""
        return [self.result.titles[variant] for variant in self.aggregates.variants]

    @property
    def units(self) -> int:
        return sum(self.result.units.values())
