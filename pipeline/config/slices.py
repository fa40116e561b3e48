"""Part of an experiment's units, which `ask` works out as an experiment of its own."""

from datetime import date
from typing import NamedTuple

from pipeline.config.experiment import Experiment
from pipeline.model.results import Role

CROSSED_WITH = " × "


class Filter(NamedTuple):
    source: str
    where: str
    """SQL that is judged on the unit's first exposure, or on its latest row of another source by then."""


class Slice(Experiment):
    """The units that pass every filter. Each enters when and where it does in the whole experiment."""

    filters: tuple[Filter, ...]
    first_entry_day: date | None
    last_entry_day: date | None
    asked: dict[str, Role]

    @property
    def roles(self) -> dict[str, Role]:
        return self.asked


def filters_of(experiment: Experiment) -> tuple[Filter, ...]:
    return experiment.filters if isinstance(experiment, Slice) else ()
