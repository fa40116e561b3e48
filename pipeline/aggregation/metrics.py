"""What the SQL must add up for each unit, so that every metric of every experiment in a plan can be worked out."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from pipeline.aggregation.readers import Route
from pipeline.config import Metric
from pipeline.model.aggregates import DISTANT_PAST, OUTCOMES, Column
from pipeline.model.kinds import KINDS
from pipeline.model.results import Role
from pipeline.sql_rendering import length, slug

NO_TIME = timedelta()
ALL_ROWS = "true"


class Window(NamedTuple):
    """A span of a unit's own time line, counted from its entry."""

    since: timedelta
    until: timedelta | None
    """Exclusive. None runs to the experiment's end."""

    @property
    def is_past(self) -> bool:
        return self.since < NO_TIME


@dataclass(frozen=True)
class Part:
    """A metric that reads rows, on behalf of one experiment: the metric itself, or one side of a ratio."""

    name: str
    metric: Metric
    experiment: int
    route: Route
    last_entry: datetime
    """The latest entry whose window has closed."""
    own_rows: str | None = None
    """A further condition that ties rows to the experiment."""
    role: Role = "secondary"
    stands_alone: bool = True
    """False for one side of a ratio, and where rows are units."""
    is_adjusted: bool = False
    """It is given the standard covariates from each unit's past."""

    @property
    def filter(self) -> Hashable:
        """What picks its rows."""
        return self.route, self.own_rows, self.metric.where, self.metric.steps

    def conditions(self, *steps: str) -> list[str]:
        """What a row must meet, with these steps of a funnel, as the config spells it."""
        return [text for text in (self.own_rows, self.metric.where, *steps) if text]

    def condition(self, *steps: str) -> str:
        """The same as SQL."""
        return " and ".join(self.route.reader.table.conditions[text] for text in self.conditions(*steps)) or ALL_ROWS

    @property
    def value(self) -> str | None:
        """SQL for a row's value."""
        table, written = self.route.reader.table, self.metric.value
        if not written:
            return None
        is_number = KINDS[self.metric.kind].value_type == "numbers"
        sql = f"cast({table.numbers[written]} as double)" if is_number else table.values[written]
        # A user's expression need make no sense in the rows that the filter leaves out.
        return f"case when {self.condition()} then {sql} end" if self.conditions() else sql

    @property
    def window(self) -> Window:
        return Window(self.metric.after or NO_TIME, self.metric.wait if self.metric.window else None)

    @property
    def to_date(self) -> Window | None:
        """A second span, by which a lasting gain is told from an early one: to the end, or the first week."""
        wanted = (
            self.stands_alone and (self.role != "secondary" or self.metric.currency) and self.route.reader.table.time
        )
        if not (wanted and KINDS[self.metric.kind].adds_up):
            return None
        return Window(self.window.since, None if self.metric.window else timedelta(days=7))

    @property
    def windows(self) -> list[Window]:
        distant = Window(-DISTANT_PAST, NO_TIME) if self.is_adjusted else None
        return [window for window in (self.window, self.past, self.to_date, distant) if window]

    @property
    def past(self) -> Window | None:
        return Window(-span, NO_TIME) if (span := self.metric.lookback_length) else None


@dataclass(frozen=True)
class MetricRows:
    """A metric's rows, as the SQL that a fragment in sql/kinds/ is filled in with."""

    steps: tuple[str, ...]
    """For each step of a funnel, or for the one step of any other kind: whether a row counts."""
    value: str | None
    time: str
    steps_are_disjoint: bool = True

    @property
    def matches(self) -> str:
        return self.steps[0]


@dataclass(frozen=True)
class FactSource:
    """A scan of a source, for all the metrics that share it. Each mapping is by the name of a column."""

    name: str
    route: Route
    experiments: tuple[int, ...]
    since: timedelta
    untils: tuple[timedelta | None, ...]
    """The earliest start of its metrics' windows, and each end that may be the last."""
    filters: Mapping[str, str]
    reads_every_row: bool
    """One of its metrics has no filter."""
    values: Mapping[str, str]
    windows: Mapping[str, Window]
    """Those that are narrower than all together."""
    totals: Mapping[str, str]
    """What is added up for each unit."""
    decides: bool
    """A primary or a guardrail is among its metrics."""

    @property
    def columns(self) -> dict[str, str]:
        """All that is read of a row but its id and time."""
        return {**self.filters, **self.values}

    def column(self, sql: str) -> str:
        """The column that holds this filter or value."""
        return ALL_ROWS if sql == ALL_ROWS else next(name for name, own in self.columns.items() if own == sql)

    def holds(self, other: "FactSource") -> bool:
        """Whether another scan could take all of its rows and columns from this one's."""
        return (
            (self.route.reader.name, self.route.way) == (other.route.reader.name, other.route.way)
            and set(other.filters.values()) <= set(self.filters.values())
            and set(other.values.values()) <= set(self.values.values())
            and (self.reads_every_row or not other.reads_every_row)
        )

    @property
    def edges(self) -> dict[timedelta | None, str]:
        """The column of unit_windows for each time from entry at which a window opens or closes."""
        edges: dict[timedelta | None, str] = {NO_TIME: "counts_from", None: "counts_until"}
        for offset in (self.since, *self.untils, *(edge for window in self.windows.values() for edge in window)):
            if offset:
                edges[offset] = f"entry_{'plus' if offset > NO_TIME else 'minus'}_{slug(length(abs(offset)))}"
        return edges


@dataclass(frozen=True)
class PercentileCap:
    """A percentile of a total's non-zero values, among units whose window has closed."""

    name: str
    total: str
    percentile: float
    last_entry: datetime


@dataclass(frozen=True)
class UnitValue:
    """A total as a metric takes it."""

    name: str
    total: str
    is_rate: bool = False
    is_whole: bool = False
    is_covariate: bool = False
    form: Literal["plain", "root", "any", "days"] = "plain"
    """The total itself, its square root, whether it is not 0, or in its place the unit's days in the experiment."""
    grows: bool = False
    """It is multiplied by those days."""
    without_events: float = 0.0
    limit: float | None = None
    cap: PercentileCap | None = None
    cap_days: float | None = None
    """The cap fits a window of so many days, and grows with each further one that the unit has been in."""


@dataclass(frozen=True)
class QuantileSpec:
    name: str
    source: str
    rows: MetricRows
    q: float
    last_entry: datetime


@dataclass(frozen=True)
class MetricColumns:
    """Where one metric of one experiment is found: in some unit values, or as a quantile."""

    values: Mapping[Column, UnitValue]
    quantile: QuantileSpec | None
    last_entry: datetime
    tallies: Mapping[str, UnitValue] = field(default_factory=dict)
    """Flags of which only the number of units matters, by the field of `MetricAggregates` that gets it."""
    to_date: UnitValue | None = None
    decides: bool = False
    parts: tuple[UnitValue, ...] = ()
    """The total of each part that its kind declares."""
    has_window: bool = False

    @property
    def outcomes(self) -> dict[Column, UnitValue]:
        return {column: value for column, value in self.values.items() if column in OUTCOMES}


@dataclass(frozen=True)
class MetricPlan:
    sources: tuple[FactSource, ...]
    values: tuple[UnitValue, ...]
    covariances: Mapping[str, tuple[UnitValue, UnitValue]]
    """By column name. A rate's variance follows from its mean, and is not among them."""
    caps: tuple[PercentileCap, ...]
    quantiles: tuple[QuantileSpec, ...]
    largest: Mapping[str, tuple[UnitValue, UnitValue]]
    """By column name: for the unit in which the one value is furthest from 0, the other."""

    def largest_of(self, value: UnitValue, shown: UnitValue | None = None) -> str:
        return next(name for name, pair in self.largest.items() if pair == (value, shown or value))

    @property
    def reads_cells(self) -> bool:
        """A unit's value depends on its experiment's cap, or on its days in it."""
        return bool(self.caps) or any(value.form == "days" or value.cap_days for value in self.values)

    @property
    def amounts(self) -> list[UnitValue]:
        """The values that need not be whole, or even positive."""
        return [value for value in self.values if not (value.is_whole or value.is_covariate)]
