"""[experiments.NAME]: an experiment's exposures, variants, dates and metrics."""

import re
from datetime import date, timedelta
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema, model_validator

from pipeline.config import limits
from pipeline.config.values import (
    Day,
    Duration,
    Name,
    Percent,
    Section,
    Text,
    Texts,
    as_list,
    as_text,
    fold,
    or_percent,
)
from pipeline.model.results import Closure, Role


def _not_negative(weight: float) -> float:
    if weight < 0:
        raise ValueError("a weight is 0 or more")
    return weight


def _distinct_variants(split: dict[str, float]) -> dict[str, float]:
    if len(split) < 2:
        raise ValueError("a split has the control and at least one challenger, such as { old = 50, new = 50 }")
    if len(set(map(fold, split))) < len(split):
        raise ValueError("two names differ only in case or spaces, so they are one variant; remove one")
    return split


def _whole_days(length: timedelta) -> timedelta:
    if not length or length % timedelta(days=1):
        raise ValueError('write whole days, such as "28d"')
    return length


def _flag_condition(column: str, text: str) -> str:
    """Return `column = 'text'` as users write it, so that replacing such a `where` with `flag` keeps the definition."""
    is_no_keyword = re.fullmatch(r"(?!\d)\w*(experiment|flag|feature|test|campaign)\w*", column, re.A | re.I)
    quoted = ".".join('"' + part.replace('"', '""') + '"' for part in column.strip().split("."))
    return f"{column if is_no_keyword else quoted} = '" + text.replace("'", "''") + "'"


Weight = Annotated[
    float, BeforeValidator(or_percent), AfterValidator(_not_negative), WithJsonSchema({"type": ["number", "string"]})
]
Split = Annotated[dict[Text, Weight], Field(max_length=limits.VARIANTS), AfterValidator(_distinct_variants)]


class Phase(Section):
    """A later split of a ramp."""

    start: Day = Field(alias="from")
    """The first day of entry under this split."""
    split: Split
    """Each variant's weight from that day on."""


class Decision(Section):
    """The decision that closes an experiment."""

    on: Day
    """Only data before this day is used."""
    variant: Name
    """The variant that was kept."""
    note: str | None = None
    """Why, for the archive."""

    @property
    def last_day(self) -> date:
        """The last day whose data counts."""
        return self.on - timedelta(days=1)


class Trigger(Section):
    """The row at which a unit first meets the change."""

    source: Text
    """The source of those rows."""
    where: Text | None = None
    """SQL that picks them. Default: every row."""


class Experiment(Section):
    """Who entered, and what decides."""

    source: Text
    """The source of its exposures."""
    variant: Text
    """The column that names the variant."""
    control: Name
    """The variant that the others are compared with."""
    primary: Text
    """The metric that decides."""
    title: str | None = None
    """The name that readers see."""
    hypothesis: str | None = None
    """What was expected, and why."""
    owner: str | None = None
    """Whom to ask about it."""
    titles: dict[str, Text] = Field(default_factory=dict)
    """A title for each variant."""
    where: Text | None = None
    """SQL that picks its exposures."""
    flag: Annotated[Text, WithJsonSchema({"type": ["string", "boolean"]})] | None = None
    """The column that equals the experiment's name in its exposures."""
    split: Split | None = None
    """Each variant's weight. Default: equal, over the variants with at least 1% of units."""
    phases: Annotated[tuple[Phase, ...], Field(max_length=limits.PHASES), BeforeValidator(as_list)] = ()
    """Later splits of a ramp."""
    start: Day | None = None
    """The first day of entry."""
    end: Day | None = None
    """The planned last day of entry."""
    length: Annotated[Duration, AfterValidator(_whole_days), WithJsonSchema({"type": ["string", "boolean"]})] | None = (
        None
    )
    """The planned days of entry, in place of `end`. They count from `start`, or else from the first exposures."""
    guardrails: Texts = ()
    """Metrics that must not get worse."""
    secondary: Texts = ()
    """Metrics that are reported and decide nothing."""
    segments: Annotated[Texts, Field(max_length=limits.SEGMENTS)] = ()
    """Columns of its source, or `source.column` of another source."""
    break_even: Percent = 0.0
    """The smallest gain worth shipping."""
    min_days: Annotated[int, Field(ge=0, le=limits.DAYS), BeforeValidator(as_text)] = 7
    """The days of entry that a win waits for."""
    lift_prior: Text | None = None
    """One of `lift_priors`, or "default". Without it, the one in force at `start`."""
    trigger: Trigger | None = None
    """A unit enters at its first such row from its exposure on."""
    holdout: bool = False
    """The control is a group held back from shipped work. It is measured, never shipped."""
    accept: dict[Text, Text] = Field(default_factory=dict)
    """Findings to overrule: each check's name, and why."""
    decision: Decision | None = None
    """Closes the experiment."""

    @model_validator(mode="after")
    def _has_one_end(self) -> Self:
        if self.end and self.length:
            raise ValueError("`end` and `length` both say when entry ends; remove one")
        return self

    def resolved(self, name: str) -> Self:
        """Return a copy with `flag` folded into `where`, and with `length` turned into `end` if there is a `start`."""
        changes: dict[str, object] = {}
        if self.flag:
            others = self.where and (f"{self.where}\n" if "--" in self.where else self.where)
            changes["where"] = _flag_condition(self.flag, name) + (f" and ({others})" if others else "")
        if self.length and self.start:
            changes |= {"end": self.end_from(self.start), "length": None}
        return self.model_copy(update=changes).respelt()

    def end_from(self, first_day: date) -> date | None:
        """Return the last day of entry if its `length` counts from `first_day`, or None without a `length`."""
        return first_day + self.length - timedelta(days=1) if self.length else None

    @property
    def roles(self) -> dict[str, Role]:
        """Each metric's role by name, in the order in which the metrics are reported."""
        roles: dict[str, Role] = {self.primary: "primary"}
        roles.update(dict.fromkeys(self.guardrails, "guardrail"))
        roles.update(dict.fromkeys(self.secondary, "secondary"))
        return roles

    @property
    def closure(self) -> Closure | None:
        """Its decision, as a result holds it."""
        decision = self.decision
        return Closure(on=decision.on, variant=decision.variant, note=decision.note) if decision else None

    @property
    def weighted(self) -> list[str]:
        """The variants that have a weight in any phase. Empty when the data decides the split."""
        return list(dict.fromkeys([*(self.split or ()), *(name for phase in self.phases for name in phase.split)]))

    def stopped(self, day: date) -> list[str]:
        """Return the variants that had a weight in an earlier phase, and have none on this day."""
        splits = [self.split or {}, *(phase.split for phase in self.phases if phase.start <= day)]
        return [name for name in self.weighted if any(split.get(name) for split in splits) and not splits[-1].get(name)]

    def respelt(self) -> Self:
        """Return a copy that spells each variant as its first mention does, so later code can compare names exactly."""
        spellings: dict[str, str] = {}

        def spell(name: str) -> str:
            return spellings.setdefault(fold(name), name.strip())

        def respell(split: dict[str, float]) -> dict[str, float]:
            return {spell(name): weight for name, weight in split.items()}

        return self.model_copy(
            update={
                "split": self.split and respell(self.split),
                "phases": tuple(phase.model_copy(update={"split": respell(phase.split)}) for phase in self.phases),
                "control": spell(self.control),
                "titles": {spell(name): title for name, title in self.titles.items()},
                "decision": self.decision
                and self.decision.model_copy(update={"variant": spell(self.decision.variant)}),
            }
        )
