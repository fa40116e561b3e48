"""`Slice`, a subgroup of an experiment's units, which `ask` aggregates as an experiment of its own."""

from datetime import date
from typing import NamedTuple

from pipeline.config.experiment import Experiment
from pipeline.model.results import Role

CROSSED_WITH = " × "


class UnitFilter(NamedTuple):
    source: str
    where: str
    """SQL that is evaluated on the unit's first exposure, or on its latest row of another source by that time."""


class Slice(Experiment):
    """The units that pass every filter. Each keeps the entry time and variant that it has in the whole experiment."""

    filters: tuple[UnitFilter, ...]
    first_entry_day: date | None
    last_entry_day: date | None
    asked: dict[str, Role]

    @property
    def roles(self) -> dict[str, Role]:
        return self.asked


def filters_of(experiment: Experiment) -> tuple[UnitFilter, ...]:
    return experiment.filters if isinstance(experiment, Slice) else ()
