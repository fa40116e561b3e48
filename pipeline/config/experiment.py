"""[experiments.NAME]: who entered, and what decides."""

from datetime import date
from typing import Literal

from pydantic import Field

from pipeline.config.values import Name, Percent, Section

Role = Literal["primary", "guardrail", "secondary"]


class Phase(Section):
    start: date = Field(alias="from")
    """The first day of entry under this split."""
    split: dict[str, float]


class Decision(Section):
    on: date
    """Only data before this day is used."""
    variant: Name
    """The variant that was kept."""
    note: str | None = None


class Experiment(Section):
    source: str
    """The source of its exposures."""
    variant: str
    """The column that names the variant."""
    control: Name
    primary: str
    """The metric that decides."""
    title: str | None = None
    hypothesis: str | None = None
    owner: str | None = None
    titles: dict[str, str] = Field(default_factory=dict)
    """A title for each variant."""
    where: str | None = None
    """SQL that picks its exposures."""
    split: dict[str, float] | None = None
    """Each variant's weight. Default: equal, over the variants with at least 1% of units."""
    phases: tuple[Phase, ...] = ()
    """Later splits of a ramp."""
    start: date | None = None
    end: date | None = None
    """The planned last day of entry."""
    guardrails: tuple[str, ...] = ()
    secondary: tuple[str, ...] = ()
    segments: tuple[str, ...] = ()
    """Columns of its source, or `source.column` of a source with one row a unit."""
    break_even: Percent = 0.0
    """The smallest gain worth shipping."""
    min_days: int = 7
    """The days of entry that a win waits for."""
    decision: Decision | None = None
    """Closes the experiment."""

    @property
    def roles(self) -> dict[str, Role]:
        """Its metrics, in the order in which they are reported."""
        roles: dict[str, Role] = {self.primary: "primary"}
        return roles | dict.fromkeys(self.guardrails, "guardrail") | dict.fromkeys(self.secondary, "secondary")
