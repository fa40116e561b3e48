"""Further populations that a pass works out beside the experiments themselves, each as an experiment of its own."""

from collections.abc import Collection, Sequence
from datetime import date
from typing import Any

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


def may_interact(config: Config, name: str, other: str) -> bool:
    """Whether two experiments have the same kind of id, and ran at the same time."""
    experiments = [config.experiments[name], config.experiments[other]]
    sources = [config.sources[experiment.source] for experiment in experiments]
    ids = {fold(source.unit or "") for source in sources}
    if name == other or len(ids) != 1 or "" in ids or any(source.units for source in sources):
        return False
    ends = [_last_day(each, each.end and each.end + config.wait(each.primary)) for each in experiments]
    return max(each.start or date.min for each in experiments) <= min(end or date.max for end in ends)


def _as(kind: type[Experiment], experiment: Experiment, **changes: Any) -> Experiment:
    return kind.model_construct(**dict(experiment) | changes)


def _last_day(experiment: Experiment, day: date | None) -> date | None:
    """That day, unless a decision closed the experiment before it."""
    closed = experiment.decision.last_day if experiment.decision else None
    return min(filter(None, (day, closed)), default=None)
