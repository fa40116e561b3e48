"""The inputs of a health check."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING

from pipeline.analysis.decision.rule import Ruling
from pipeline.analysis.decision.schedule import Schedule, keeps_growing
from pipeline.analysis.health.gaps import Gap
from pipeline.analysis.measurement.covariates import Imbalance
from pipeline.analysis.measurement.metrics import Measured
from pipeline.analysis.measurement.readings import RunningEffects
from pipeline.model.aggregates import Aggregates
from pipeline.model.filters import are_disjoint
from pipeline.model.results import Check, ExperimentResult
from pipeline.model.state import FIRST_NIGHT, ExperimentState
from pipeline.model.volumes import FilterVolume

if TYPE_CHECKING:
    from pipeline.config import Config, Experiment


@dataclass(frozen=True)
class CheckContext:
    config: "Config"
    result: ExperimentResult
    """Tonight's result with its rows, and no checks or verdict yet."""
    aggregates: Aggregates
    timing: Schedule
    metrics: Sequence[Measured]
    """The primary is first."""
    running: RunningEffects | None
    ruling: Ruling
    earlier: ExperimentState = FIRST_NIGHT
    imbalance: Imbalance | None = None
    gaps: Sequence[Gap] = ()
    """The days that are short of rows, which `run_checks` finds once for the several checks that report them."""
    findings: Sequence[Check] = ()
    """The findings of the checks before this one."""

    @property
    def is_invalid(self) -> bool:
        """A check before this one has failed, so there is no effect left to doubt."""
        return any(check.status == "fail" for check in self.findings)

    @property
    def experiment(self) -> "Experiment":
        return self.config.experiments[self.result.name]

    @property
    def titles(self) -> list[str]:
        """The variants' titles, the control's first."""
        return [self.result.titles[variant] for variant in self.aggregates.variants]

    @property
    def units(self) -> int:
        return sum(self.result.units.values())

    @property
    def filters(self) -> tuple[FilterVolume, ...]:
        volumes = self.result.volumes or self.aggregates.volumes
        return volumes.filters if volumes else ()

    @property
    def tonight(self) -> date:
        return self.earlier.tonight or self.aggregates.as_of

    def metric(self, name: str) -> Measured:
        return next(metric for metric in self.metrics if metric.facts.name == name)

    def title(self, name: str) -> str:
        """Return a metric's title, or the name itself for a segment."""
        return (self.config.metrics[name].title if name in self.config.metrics else None) or name

    def metrics_of(self, *sources: str) -> tuple[str, ...]:
        """Name the metrics that read any of these sources."""
        roles = self.experiment.roles
        return tuple(name for name in roles if any(part.source in sources for part in self.config.parts(name)))

    def metrics_like(self, *faulty: FilterVolume) -> tuple[str, ...]:
        """Name the metrics of these filters, and the others of their sources that may read the same rows.

        A deciding metric with another filter has been checked by itself. A secondary one has not, so it is included
        unless its filter is disjoint and it is not money.
        """

        def may_share(name: str, volume: FilterVolume) -> bool:
            broken, is_checked = self.config.metrics[volume.part], self.experiment.roles[name] != "secondary"
            picked = broken.steps[volume.step] if broken.steps else broken.where
            for part in (part for part in self.config.parts(name) if part.source == volume.source):
                own = part.steps or [part.where]
                if not (picked and all(own)) or picked in own or (part.currency and not is_checked):
                    return True
                if not (is_checked or all(are_disjoint([picked, each or ""]) for each in own)):
                    return True
            return False

        return tuple(name for name in self.experiment.roles if any(may_share(name, each) for each in faulty))

    @property
    def may_end_sooner(self) -> bool:
        """An earlier `end` would cut no metric short. One without a window counts events only through `end`."""
        return not any(keeps_growing(self.config, self.result.name, name) for name in self.experiment.roles)
