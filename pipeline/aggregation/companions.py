"""Further populations that a pass works out beside the experiments themselves, each as an experiment of its own."""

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
    """The config with the companions in it, and the names of all to work out, the experiments' own first."""
    added: dict[str, Experiment] = {}
    for name in names:
        if (experiment := config.experiments[name]).trigger:
            added[exposed_name(name)] = _as(Exposed, experiment, segments=())
    for name in neighbours:
        experiment = config.experiments[name]
        added[name] = _as(Neighbour, experiment, segments=(), trigger=None, end=_last_day(experiment, experiment.end))
    return config.model_copy(update={"experiments": config.experiments | added}), [*names, *added]


def interacting(config: Config, names: Sequence[str], others: Collection[str]) -> dict[str, list[str]]:
    """For each experiment, those of the others that have the same kind of id, and ran at the same time."""
    runs = {name: _Run.of(config, name) for name in (*names, *others)}
    return {name: [other for other in others if other != name and runs[name].meets(runs[other])] for name in names}


class _Run(NamedTuple):
    id: str
    """Empty where its units cannot be told apart."""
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
    """That day, unless a decision closed the experiment before it."""
    closed = experiment.decision.last_day if experiment.decision else None
    return min(filter(None, (day, closed)), default=None)
