"""The types of a metric plan: the scans, per-unit totals and values that the SQL computes. See metric_planner.py."""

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
    """A span of time relative to a unit's entry."""

    since: timedelta
    until: timedelta | None
    """Exclusive. None runs to the experiment's end."""

    @property
    def is_past(self) -> bool:
        return self.since < NO_TIME


@dataclass(frozen=True)
class MetricPart:
    """A metric that reads rows, as one experiment uses it: a whole metric, or one side of a ratio."""

    name: str
    metric: Metric
    experiment: int
    route: Route
    last_entry: datetime
    """The latest entry whose window has closed."""
    own_rows: str | None = None
    """The experiment's `where`, if the metric's rows must meet that too."""
    role: Role = "secondary"
    stands_alone: bool = True
    """False for one side of a ratio, and for counts or data with one row a unit."""
    is_adjusted: bool = False
    """Whether it gets the standard pre-period covariates for regression adjustment."""

    @property
    def filter(self) -> Hashable:
        """A key that is equal for parts that select the same rows."""
        return self.route, self.own_rows, self.metric.where, self.metric.steps

    def conditions(self, *steps: str) -> list[str]:
        """Return the conditions that a row must meet, as the config spells them, including these funnel steps."""
        return [text for text in (self.own_rows, self.metric.where, *steps) if text]

    def condition(self, *steps: str) -> str:
        """Return `conditions` as one SQL expression."""
        return " and ".join(self.route.reader.table.conditions[text] for text in self.conditions(*steps)) or ALL_ROWS

    @property
    def value(self) -> str | None:
        """SQL for a row's value, which is null where the row does not meet the filter."""
        table, written = self.route.reader.table, self.metric.value
        if not written:
            return None
        is_number = KINDS[self.metric.kind].value_type == "numbers"
        sql = f"cast({table.numbers[written]} as double)" if is_number else table.values[written]
        # The user's expression may fail on rows that the filter leaves out, so it is not evaluated for them.
        return f"case when {self.condition()} then {sql} end" if self.conditions() else sql

    @property
    def window(self) -> Window:
        return Window(self.metric.after or NO_TIME, self.metric.wait if self.metric.window else None)

    @property
    def to_date(self) -> Window | None:
        """A second window, to see if a gain lasts: to the end if the metric has a `window`, and else the first week."""
        is_wanted = self.stands_alone and (self.role != "secondary" or self.metric.currency)
        if not (is_wanted and self.route.reader.table.time and KINDS[self.metric.kind].adds_up):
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
    """The argument `rows` of the macros in sql/kinds/. Each string is an SQL expression over one row."""

    steps: tuple[str, ...]
    """Whether the row meets the filter and is in the window: one for each step of a funnel, and else just one."""
    value: str | None
    """The row's `value`. It is null outside the filter but not outside the window, so `matches` is still needed."""
    time: str
    steps_are_disjoint: bool = True

    @property
    def matches(self) -> str:
        return self.steps[0]


@dataclass(frozen=True)
class FactSource:
    """One scan of a source, shared by several metrics. Each mapping's keys are column names."""

    name: str
    route: Route
    experiments: tuple[int, ...]
    since: timedelta
    untils: tuple[timedelta | None, ...]
    """`since` is the earliest start of its metrics' windows. This has the latest end, and None if one has no end."""
    filters: Mapping[str, str]
    reads_every_row: bool
    """Whether one of its metrics has no filter."""
    values: Mapping[str, str]
    windows: Mapping[str, Window]
    """The windows that are narrower than the scan's whole span, and so need a flag on each row."""
    totals: Mapping[str, str]
    """The aggregate expressions that are computed for each unit."""
    decides: bool
    """Whether a primary or a guardrail is among its metrics."""

    @property
    def columns(self) -> dict[str, str]:
        """The columns that are read from a row, besides its id and time."""
        return {**self.filters, **self.values}

    def column(self, sql: str) -> str:
        """Return the name of the column that holds this filter or value."""
        return ALL_ROWS if sql == ALL_ROWS else next(name for name, own in self.columns.items() if own == sql)

    def outlasts(self, window: Window) -> bool:
        """Return whether the scan has rows after a window's end, so that the window's flag must test that end."""
        return any(until != window.until and (until is None or until > window.since) for until in self.untils)

    def holds(self, other: "FactSource") -> bool:
        """Return whether another scan could take all of its rows and columns from this one's."""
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
    """A winsorizing cap: a percentile of a total's non-zero absolute values, among units whose window has closed."""

    name: str
    total: str
    percentile: float
    last_entry: datetime


@dataclass(frozen=True)
class UnitValue:
    """A number for each unit that moments are taken of: a raw total, after its default, cap and transformation."""

    name: str
    total: str
    is_rate: bool = False
    is_whole: bool = False
    is_covariate: bool = False
    form: Literal["plain", "root", "any", "days"] = "plain"
    """The total, its signed square root, whether it is non-zero, or instead the unit's days in the experiment."""
    grows: bool = False
    """Whether the value is multiplied by the unit's days in the experiment."""
    without_events: float = 0.0
    limit: float | None = None
    cap: PercentileCap | None = None
    cap_days: float | None = None
    """The cap is meant for a window of so many days, and is scaled up for a unit that has been in for longer."""


@dataclass(frozen=True)
class QuantileSpec:
    name: str
    source: str
    rows: MetricRows
    q: float
    last_entry: datetime


@dataclass(frozen=True)
class MetricColumns:
    """The unit values, or the quantile, that make up one metric of one experiment."""

    values: Mapping[Column, UnitValue]
    quantile: QuantileSpec | None
    last_entry: datetime
    tallies: Mapping[str, UnitValue] = field(default_factory=dict)
    """Flags whose units are only counted, by the field of `MetricAggregates` that gets the count."""
    to_date: UnitValue | None = None
    decides: bool = False
    parts: tuple[UnitValue, ...] = ()
    """The total of each `Factor` that the metric's kind declares."""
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
    """By column name, a pair (a, b): the column holds b for the unit whose a is furthest from 0."""

    def largest_of(self, value: UnitValue, shown: UnitValue | None = None) -> str:
        return next(name for name, pair in self.largest.items() if pair == (value, shown or value))

    @property
    def reads_cells(self) -> bool:
        """Whether any value needs its unit's cell, for the experiment's cap or the unit's days in the experiment."""
        return bool(self.caps) or any(value.form == "days" or value.cap_days for value in self.values)

    @property
    def amounts(self) -> list[UnitValue]:
        """The values that need not be whole, or even positive."""
        return [value for value in self.values if not (value.is_whole or value.is_covariate)]
