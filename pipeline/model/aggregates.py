"""The aggregates that the SQL hands to the statistics: counts, means and covariances, and no row about one unit."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pipeline.model.errors import DataError
from pipeline.model.volumes import Volumes

Floats = NDArray[np.float64]
Counts = NDArray[np.int64]

Column = str
"""The name of a per-unit variable: `value`, `denominator` (for a ratio or a quantile), or a covariate."""

OUTCOMES = ("value", "denominator")
TRIGGERED = "triggered"
"""The name of the only segment in `Aggregates.exposed`, and that segment's value for units that met the trigger."""
RECENT_PAST, DISTANT_PAST = timedelta(days=28), timedelta(days=91)
"""The spans before entry that the standard covariates cover."""
DAYS_IN = "days_in"
"""The last of the standard covariates: the days from a unit's entry to the experiment's last day."""


def sum_by_phase(by_day: Counts, phase_of_day: Counts, phases: int) -> Floats:
    """Sum a last axis of days into one of phases. A phase without days gets 0."""
    return np.asarray(by_day @ (phase_of_day[:, None] == np.arange(phases)).astype(float))


class Covariate(NamedTuple):
    """A pre-period variable for regression adjustment. A ratio's pre-period value has a denominator too."""

    column: Column
    denominator: Column | None = None


@lru_cache(maxsize=64)
def _covariates(columns: tuple[Column, ...]) -> tuple[Covariate, ...]:
    """Return the columns that are not outcomes. `denominator_before` is the denominator of `value_before`."""
    denominators = {"value_before": "denominator_before"} if "denominator_before" in columns else {}
    others = (column for column in columns if column not in (*OUTCOMES, *denominators.values()))
    return tuple(Covariate(column, denominators.get(column)) for column in others)


@dataclass(frozen=True)
class Moments:
    """The sufficient statistics of groups of units, with any leading axes. An empty group has n, mean and scatter 0."""

    columns: tuple[Column, ...]
    n: Floats
    """[...] units"""
    mean: Floats
    """[..., column]"""
    scatter: Floats
    """[..., column, column] sums of products about the mean: (n - 1) times the sample covariance"""

    @property
    def covariates(self) -> tuple[Covariate, ...]:
        return _covariates(self.columns)

    def only(self, columns: Mapping[Column, Column]) -> Self:
        """Return the moments of the columns that are keys of `columns`, renamed to its values."""
        kept = [self.columns.index(column) for column in columns]
        scatter = self.scatter[..., kept, :][..., kept]
        return type(self)(tuple(columns.values()), self.n, self.mean[..., kept], scatter)

    def __getitem__(self, index: Any) -> Self:
        """Index the leading axes, from the left."""
        return type(self)(self.columns, self.n[index], self.mean[index], self.scatter[index])

    def __add__(self, other: Self) -> Self:
        """Pool two sets of groups element by element. This equals `pool` over the pair, and is much faster."""
        n, gap = self.n + other.n, other.mean - self.mean
        share = (other.n / np.maximum(n, 1))[..., None]
        mean = np.where(share > 0.5, other.mean - (1 - share) * gap, self.mean + share * gap)
        between = (self.n[..., None] * share * gap)[..., :, None] * gap[..., None, :]
        return type(self)(self.columns, n, mean, self.scatter + other.scatter + between)

    def pool(self, axis: int) -> Self:
        """Pool the groups along one leading axis into one group (Chan, Golub and LeVeque 1979)."""
        axis %= self.n.ndim
        if self.n.shape[axis] == 1:
            return self[(slice(None),) * axis + (0,)]
        n = self.n.sum(axis, keepdims=True)
        # Means are taken relative to the largest group's, so groups with equal values pool to a variance of exactly 0.
        anchor = np.take_along_axis(self.mean, self.n.argmax(axis, keepdims=True)[..., None], axis)
        mean = anchor + ((self.n / np.maximum(n, 1))[..., None] * (self.mean - anchor)).sum(axis, keepdims=True)
        away = self.mean - mean
        scatter = (self.scatter + self.n[..., None, None] * away[..., :, None] * away[..., None, :]).sum(axis)
        return type(self)(self.columns, n.squeeze(axis), mean.squeeze(axis), scatter)


@dataclass(frozen=True)
class QuantileBounds:
    """Order statistics of a quantile metric's rows, interpolated. NaN where a group has no rows."""

    estimate: Floats
    """[variant, segment value, phase] the q-quantile"""
    low: Floats
    """[variant, segment value, phase] the quantile at q - 1.96 sqrt(q (1 - q) / rows), kept within the data"""
    high: Floats
    """[variant, segment value, phase] the quantile at q + 1.96 sqrt(q (1 - q) / rows), kept within the data"""
    gap: Floats
    """[variant, segment value, phase] from the estimate to the nearest other value; 0 where there is none"""
    raw: Floats
    """[variant, segment value] the q-quantile of all phases together"""


@dataclass(frozen=True)
class Segment:
    """One metric's moments by the values of one segment, or over all units together.

    For a quantile, a unit's `denominator` is its number of rows, and its `value` is the number below its group's
    estimate, with ties counting half.
    """

    values: tuple[str | None, ...]
    """The segment's values, most common first; (None,) for all units together."""
    moments: Moments
    """[variant, segment value, phase]"""
    bounds: QuantileBounds | None = None


@dataclass(frozen=True)
class MetricAggregates:
    """One metric in one experiment, over the units whose window has closed."""

    overall: Segment
    by_day: Moments
    """[variant, day of entry]. For a quantile, against the estimates of `overall`."""
    segments: Mapping[str, Segment] = field(default_factory=dict)
    has_negatives: bool = False
    cap: float | None = None
    """The value at which units were capped."""
    contributors: Floats | None = None
    """[variant] For a mean of rows or a quantile, the units that have any row with a value."""
    nonzero: Floats | None = None
    units_with_past: Floats | None = None
    """[variant] With the standard covariates: the units with a non-zero value, and those with a row before entry."""
    unused_past: Moments | None = None
    """[variant, phase] If the analysis has dropped the standard covariates, the overall moments that included them."""
    largest: Floats | None = None
    """[variant, outcome] For a metric that decides, the outcomes of the unit whose value is furthest from 0."""
    to_date: Moments | None = None
    """[variant, day of entry] The columns of `by_day` and one more, for a metric that adds up and decides or is money.

    If the metric has a window, the column is `to_date`: its value through `end` or tonight, ignoring the window.
    Otherwise it is `first_week`: its value over a unit's first 7 days.
    """
    with_primary: Moments | None = None
    """[variant] Its outcomes beside `primary_value` and any `primary_denominator`, over the units that have both.

    None for the primary, and where either is a quantile.
    """
    parts: Moments | None = None
    """[part, variant, phase] For the primary and for money: each factor's total, over that of the factor before."""


AGES = 56
"""The days since entry that are followed."""


@dataclass(frozen=True)
class RowsByAge:
    """Each array is [variant, day of entry, age]. An age is the calendar days from entry to the row."""

    units: Floats
    """The units with a row on that day."""
    rows: Floats
    amount: Floats
    squares: Floats
    """The sum of the rows' values, and of their squares. Both are 0 for a metric without an amount."""


@dataclass(frozen=True)
class Cohorts:
    """One filter's rows by variant, day of entry and age. The health checks read them, and no night stores them."""

    first_day: date
    entered: Floats
    """[variant, day of entry] for every day from `first_day` to the last day of entry"""
    last_day: date
    """The last day whose rows are here."""
    counted: RowsByAge
    """The rows within the metric's window."""
    followed: RowsByAge
    """The rows in `counted` and, for the primary, the rows after its window too."""

    @property
    def row_day(self) -> Counts:
        """[day of entry, age] The day of the rows, in days from `first_day`."""
        return np.arange(self.entered.shape[1])[:, None] + np.arange(AGES)

    @property
    def is_seen(self) -> NDArray[np.bool_]:
        """[day of entry, age] Whether that day is `last_day` or earlier."""
        return self.row_day <= (self.last_day - self.first_day).days


@dataclass(frozen=True)
class SourceSpan:
    """How far the rows of a source that an experiment reads reach in time, and whether its ids match any unit."""

    has_rows: bool = True
    last_day: date | None = None
    """The day of its last row, or the last day on which one is needed if earlier. None without timed rows."""
    longest_gap: int = 0
    """The longest run of days without rows before `last_day`. It is 0 if the rows reach the last day needed."""
    untimed: int = 0
    """Rows whose time is empty, and which therefore count for nothing."""
    dated: bool = False
    """Whether its time column holds dates."""
    matched: bool = True
    """False when it has rows, and none of their ids is a unit of the experiment."""


@dataclass(frozen=True)
class KeyConflicts:
    """The keys of a source whose duplicate rows tie on time or `updated`, and disagree in a column that is read."""

    keys: int
    deciding_keys: int
    """Those that disagree in a column on which the verdict rests."""
    columns: tuple[str, ...]


@dataclass(frozen=True)
class Overlaps:
    """The primary among units that are also in other experiments, all with the same numbers of variants and phases."""

    names: tuple[str, ...]
    variants: tuple[tuple[str, ...], ...]
    """[other experiment] Its variants, the control first."""
    moments: Moments
    """[other experiment, variant, other variant, pair of phases]"""


@dataclass(frozen=True)
class Aggregates:
    """One experiment as of one night."""

    as_of: date
    """The last day used: the night's own, or the day before a decision."""
    variants: tuple[str, ...]
    """As they are shown. The control is first, and a variant with a weight is here even without units."""
    weights: Floats
    """[variant, phase] the planned split; each phase sums to 1"""
    days: tuple[date | None, ...]
    """The days on which units entered, in order; (None,) for data without times, or without units."""
    phase_of_day: Counts
    """[day]"""
    entered: Counts
    """[variant, day] every unit that entered and was not left out"""
    metrics: Mapping[str, MetricAggregates]
    excluded: Mapping[str, int] = field(default_factory=dict)
    """several_variants, unknown_variant, listed and no_id"""
    unknown_variants: Mapping[str, int] = field(default_factory=dict)
    """The units behind `unknown_variant`, by name; "" is the empty variant."""
    switched: int = 0
    """Units in `entered` that later saw another variant."""
    carried_over: int = 0
    """Units in `entered` that saw another variant before `start`."""
    sources: Mapping[str, SourceSpan] = field(default_factory=dict)
    """The experiment's own source and its metrics' sources."""
    key_conflicts: Mapping[str, KeyConflicts] = field(default_factory=dict)
    """By source."""
    dates_only: bool = False
    """Entry is known only to the day, so it counts from the start of that day."""
    volumes: Volumes | None = None
    cohorts: Mapping[tuple[str, str, int], Cohorts] = field(default_factory=dict)
    """By the `key` of each filter in the volumes that has times."""
    other_rows: Moments | None = None
    """[variant, phase] A unit's rows in the primary's source that the primary does not read. See other_rows.py."""
    broken: Mapping[str, DataError] = field(default_factory=dict)
    """Each secondary metric or segment whose data could not be read, and which is therefore left out."""
    periods: Mapping[int, Moments] = field(default_factory=dict)
    """The primary by time since entry, for periods of so many days: [variant, period, phase]."""
    overlaps: tuple[Overlaps, ...] = ()
    exposed: "Aggregates | None" = None
    """With a trigger: everyone who was exposed, measured from exposure."""
    sql: str = ""
    """The statements that give these numbers, from the named sources on."""
    setup: str = ""
    """The statements that create those sources. They hold paths and users' SQL, so no night stores or shows them."""

    @property
    def entered_by_phase(self) -> Floats:
        """[variant, phase] The units in `entered`."""
        return sum_by_phase(self.entered, self.phase_of_day, self.weights.shape[1])

    def by_whole_days(self, source: str | None) -> bool:
        """Return whether a source's windows start with the day of entry, as it or the exposures have only dates."""
        return self.dates_only or self.sources.get(source or "", SourceSpan()).dated
