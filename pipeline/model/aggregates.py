"""What SQL hands to the statistics: counts, means and covariances, and no row about a single unit."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pipeline.model.cohorts import Cohorts
from pipeline.model.errors import DataError
from pipeline.model.volumes import Volumes

Floats = NDArray[np.float64]
Counts = NDArray[np.int64]

Column = str
"""What is known of a unit: its `value`, for a ratio or a quantile its `denominator`, and then any covariates."""

OUTCOMES = ("value", "denominator")
TRIGGERED = "triggered"
"""The one segment of all exposed units, and its value for those that met the trigger."""
RECENT_PAST, DISTANT_PAST = timedelta(days=28), timedelta(days=91)
"""The spans before entry that the standard covariates cover."""
DAYS_IN = "days_in"
"""The last of the standard covariates: the days from a unit's entry to the experiment's last day."""


class Covariate(NamedTuple):
    """Something known of a unit before entry. A ratio's own past is a ratio too, and has a denominator."""

    column: Column
    denominator: Column | None = None


@lru_cache(maxsize=64)
def _covariates(columns: tuple[Column, ...]) -> tuple[Covariate, ...]:
    """Each column that is no outcome. `denominator_before` is the denominator of `value_before`."""
    denominators = {"value_before": "denominator_before"} if "denominator_before" in columns else {}
    others = (column for column in columns if column not in (*OUTCOMES, *denominators.values()))
    return tuple(Covariate(column, denominators.get(column)) for column in others)


@dataclass(frozen=True)
class Moments:
    """Groups of units, as arrays with any leading axes. An empty group has n, mean and scatter 0."""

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
        """Some of the columns, each under a new name."""
        kept = [self.columns.index(column) for column in columns]
        scatter = self.scatter[..., kept, :][..., kept]
        return type(self)(tuple(columns.values()), self.n, self.mean[..., kept], scatter)

    def __getitem__(self, index: Any) -> Self:
        """Index the leading axes, from the left."""
        return type(self)(self.columns, self.n[index], self.mean[index], self.scatter[index])

    def __add__(self, other: Self) -> Self:
        """What `pool` gives for two groups, in a fraction of its time."""
        n, gap = self.n + other.n, other.mean - self.mean
        share = (other.n / np.maximum(n, 1))[..., None]
        mean = np.where(share > 0.5, other.mean - (1 - share) * gap, self.mean + share * gap)
        between = (self.n[..., None] * share * gap)[..., :, None] * gap[..., None, :]
        return type(self)(self.columns, n, mean, self.scatter + other.scatter + between)

    def pool(self, axis: int) -> Self:
        """The groups along one leading axis as one group (Chan, Golub and LeVeque 1979)."""
        axis %= self.n.ndim
        if self.n.shape[axis] == 1:
            return self[(slice(None),) * axis + (0,)]
        n = self.n.sum(axis, keepdims=True)
        # Measured from the largest group's mean, so that groups with one and the same value pool to no spread at all.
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
    """One metric by the values of one segment, or over all units together.

    For a quantile, a unit's `denominator` is its rows, and its `value` the rows below its group's estimate, those
    equal to it counting half.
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
    """[variant] For a mean of rows or a quantile, the units that have any."""
    nonzero: Floats | None = None
    units_with_past: Floats | None = None
    """[variant] With the standard covariates: the units with an outcome, and those with a row before entry."""
    unused_past: Moments | None = None
    """[variant, phase] The overall moments as they were, where the standard covariates have been dropped."""
    largest: Floats | None = None
    """[variant, outcome] For a metric that decides, the outcomes of the unit whose value is furthest from 0."""
    to_date: Moments | None = None
    """[variant, day of entry] `by_day` as aggregated, with one more column.

    Only for a metric that adds up, and decides or is money. With a window the column is `to_date`, the value through
    `end` or tonight as if there were none. Without, `first_week`.
    """
    with_primary: Moments | None = None
    """[variant] Its outcomes beside `primary_value` and any `primary_denominator`, over the units that have both.

    None for the primary, and where either is a quantile.
    """
    parts: Moments | None = None
    """[part, variant, phase] For the primary and for money: each part's total, over that of the part before."""


@dataclass(frozen=True)
class SourceSpan:
    """What was seen of a source that an experiment reads."""

    has_rows: bool = True
    last_day: date | None = None
    """The day of its last row, or the last day on which one is needed if earlier. None without timed rows."""
    longest_gap: int = 0
    """The most days in a row without rows, before `last_day`. Not looked for when no later row is needed."""
    untimed: int = 0
    """Rows whose time is empty, and which therefore count for nothing."""
    dated: bool = False
    """Its times are whole days."""
    matched: bool = True
    """False when it has rows, and none of their ids is a unit of the experiment."""


@dataclass(frozen=True)
class KeyConflicts:
    """A source's keys whose rows share their time, or their `updated`, and disagree in what an experiment reads."""

    keys: int
    deciding_keys: int
    """Those that disagree in a column on which the verdict rests."""
    columns: tuple[str, ...]


@dataclass(frozen=True)
class Overlaps:
    """The primary among the units that are in other experiments too. These have as many variants and phases each."""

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
    """[variant, phase] A unit's rows in the primary's source that it does not read. Only where its own differ much."""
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
    """What makes those sources. It holds paths and their own SQL, so it is never stored or shown."""

    def by_whole_days(self, source: str | None) -> bool:
        """Windows on this source start with the day of entry, since either side has dates without times."""
        return self.dates_only or self.sources.get(source or "", SourceSpan()).dated
