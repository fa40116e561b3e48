"""Companions: helper populations that a pass aggregates as if they were experiments, but that get no result."""

from collections.abc import Collection, Sequence
from datetime import date
from typing import Any, NamedTuple, Self

from pipeline.config import Config, Experiment
from pipeline.config.values import fold
from pipeline.model.results import Role


class Exposed(Experiment):
    """Everyone who was exposed to an experiment with a trigger, measured from exposure."""

    @property
    def roles(self) -> dict[str, Role]:
        return dict.fromkeys(super().roles, "secondary")


class Neighbour(Experiment):
    """An experiment that is not being run, and may interact with one that is. Only its units' variants are needed."""

    @property
    def roles(self) -> dict[str, Role]:
        return {}


def exposed_name(name: str) -> str:
    return f"{name} (all exposed)"


def with_companions(config: Config, names: Sequence[str], neighbours: Collection[str] = ()) -> tuple[Config, list[str]]:
    """Return the config with the companions added, and the names to aggregate, with the companions last."""
    added: dict[str, Experiment] = {}
    for name in names:
        if (experiment := config.experiments[name]).trigger:
            added[exposed_name(name)] = _as(Exposed, experiment, segments=())
    for name in neighbours:
        experiment = config.experiments[name]
        added[name] = _as(Neighbour, experiment, segments=(), trigger=None, end=_last_day(experiment, experiment.end))
    return config.with_experiments(config.experiments | added), [*names, *added]


def interacting(config: Config, names: Sequence[str], others: Collection[str]) -> dict[str, list[str]]:
    """Return, for each experiment, those of `others` that have the same id column and overlap it in time."""
    runs = {name: _ActiveSpan.of(config, name) for name in (*names, *others)}
    return {name: [other for other in others if other != name and runs[name].meets(runs[other])] for name in names}


class _ActiveSpan(NamedTuple):
    id: str
    """The id column's name, folded. It is empty for a source without ids."""
    first: date
    last: date

    @classmethod
    def of(cls, config: Config, name: str) -> Self:
        experiment = config.experiments[name]
        source = config.sources[experiment.source]
        last = _last_day(experiment, experiment.end and experiment.end + config.wait(experiment.primary))
        return cls("" if source.units else fold(source.unit or ""), experiment.start or date.min, last or date.max)

    def meets(self, other: Self) -> bool:
        return self.id == other.id != "" and max(self.first, other.first) <= min(self.last, other.last)


def _as(kind: type[Experiment], experiment: Experiment, **changes: Any) -> Experiment:
    return kind.model_construct(**dict(experiment) | changes)


def _last_day(experiment: Experiment, day: date | None) -> date | None:
    """Return `day`, or the last day before the experiment's recorded decision if that is earlier."""
    closed = experiment.decision.last_day if experiment.decision else None
    return min(filter(None, (day, closed)), default=None)
