"""Plans the volume counts: which row filters the deciding metrics use, over which days, and in which shared scans."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import count

from pipeline.aggregation import clock
from pipeline.aggregation.metrics import ALL_ROWS, FactSource
from pipeline.aggregation.plan import ExperimentQuery, Plan
from pipeline.aggregation.readers import Reader
from pipeline.model.aggregates import OUTCOMES
from pipeline.model.kinds import KINDS
from pipeline.model.volumes import without_strays

_DAYS_BEFORE, _DAYS_AFTER = timedelta(days=28), timedelta(days=7)
_LONGEST = timedelta(days=730)
"""Volumes reach at most this far from the last day of entry, so that wild timestamps cannot make them huge."""


@dataclass(frozen=True)
class RowFilter:
    condition: str
    value: str | None
    is_amount: bool = False
    """Whether its values are numbers, which can be added up."""


@dataclass(frozen=True, kw_only=True)
class FilterUse:
    """One deciding metric's use of a filter, in one experiment. The SQL and the variables call it a `reading`."""

    number: int
    experiment: int
    metric: str
    part: str
    step: int
    source: FactSource
    filter: RowFilter
    opens: timedelta
    closes: timedelta | None
    """The metric's window, relative to entry. None runs to the experiment's end."""
    total: str | None
    """The metric's column in unit_totals, which stands in for its rows in counts and in data with one row a unit."""
    is_primary: bool
    settles: bool
    """Whether its source, or that of the exposures, is complete only after some days."""
    settled_through: date
    """The last day whose rows are complete."""
    settled_until_us: int
    """The end of that day, in epoch microseconds."""

    @property
    def reader(self) -> Reader:
        return self.source.route.reader

    @property
    def opens_us(self) -> int:
        return self.opens // clock.MICROSECOND

    @property
    def closes_us(self) -> int | None:
        return None if self.closes is None else self.closes // clock.MICROSECOND

    @property
    def may_be_empty(self) -> bool:
        """Whether a null total means an empty value, and not a row that the filter leaves out."""
        return self.filter.value is not None and self.filter.condition == ALL_ROWS


@dataclass(frozen=True)
class VolumeScan:
    """One scan of a source, shared by all the filter uses that read it."""

    source: FactSource
    readings: list[FilterUse]
    since: datetime
    until: datetime
    followed_until_us: dict[int, int]
    """By `FilterUse.number`, the epoch microsecond until which rows after the window are counted. 0 for a guardrail."""

    @property
    def filters(self) -> list[RowFilter]:
        return list(dict.fromkeys(reading.filter for reading in self.readings))


@dataclass(frozen=True)
class EntrySpan:
    """An experiment's first and last day of entry, ignoring stray days at either end."""

    first: date
    last: date

    @classmethod
    def of(cls, query: ExperimentQuery, days: list[date], entered: list[int]) -> "EntrySpan":
        days = without_strays(days, entered) if days and query.reader.table.time else []
        start = min(query.experiment.start or query.last_day, query.last_day)
        first, last = (days[0], days[-1]) if days else (start, query.last_day)
        return cls(last - min(last - first, _LONGEST), last)

    @property
    def shown_from(self) -> date:
        return max(self.first, date.min + 2 * _DAYS_BEFORE) - _DAYS_BEFORE

    def shown_through(self, last_counted: date, as_of: date) -> date:
        return min(last_counted + _DAYS_AFTER, self.last + _LONGEST, as_of)

    def last_counted(self, query: ExperimentQuery, reading: FilterUse) -> date:
        """Return the last day on which a row can count for the metric."""
        last = self.last_within(query, reading.closes, reading.reader)
        return min(last, reading.settled_through) if reading.settles else last

    def last_within(self, query: ExperimentQuery, closes: timedelta | None, reader: Reader) -> date:
        """Return the last day that any unit's window reaches."""
        return query.last_day if closes is None else self.last + timedelta(-(-closes // clock.DAY) - reader.dated)

    def last_followed(self, query: ExperimentQuery, reading: FilterUse) -> date:
        """Return the last day whose rows are counted by age. For a primary, that may be after all windows close."""
        last = max(self.last_counted(query, reading), query.last_day if reading.is_primary else date.min)
        return min(last, reading.settled_through)


def _microseconds(time: datetime) -> int:
    return (time - clock.EPOCH) // clock.MICROSECOND


def plan_filter_uses(plan: Plan) -> list[FilterUse]:
    numbers = count()
    return [
        reading
        for query in plan.reported
        for metric in (query.experiment.primary, *query.experiment.guardrails)
        for reading in _readings(plan, query, metric, numbers)
    ]


def _readings(plan: Plan, query: ExperimentQuery, metric: str, numbers: Iterator[int]) -> Iterator[FilterUse]:
    for part, column in zip(query.parts[metric], OUTCOMES, strict=False):
        reader, funnel = part.route.reader, part.metric.steps
        value = query.metrics[metric].values.get(column)
        settled = plan.settled_through(query, reader)
        is_amount = bool(part.value) and KINDS[part.metric.kind].value_type == "numbers" and not plan.is_counts
        # In one row a unit, a funnel has no steps in time: it is one condition.
        steps = [[step] for step in funnel] if funnel and not plan.needs_no_join else [list(funnel)]
        for step, texts in enumerate(steps):
            yield FilterUse(
                number=next(numbers),
                experiment=query.number,
                metric=metric,
                part=part.name,
                step=step,
                source=_source(plan, query, reader.name),
                filter=RowFilter(part.condition(*texts), part.value, is_amount),
                opens=part.window.since,
                closes=part.window.until,
                total=value.total if value else None,
                is_primary=metric == query.experiment.primary,
                settles=settled < plan.as_of,
                settled_through=settled,
                settled_until_us=_microseconds(plan.end_of(settled, reader)),
            )


def _source(plan: Plan, query: ExperimentQuery, name: str) -> FactSource:
    return next(
        source
        for source in plan.metrics.sources
        if source.route.reader.name == name and query.number in source.experiments
    )


def plan_scans(plan: Plan, readings: list[FilterUse], spans: list[EntrySpan]) -> Iterator[VolumeScan]:
    """Yield a scan for each source that a deciding metric reads. `spans` is indexed by experiment number."""
    zone = plan.config.timezone
    for source in plan.metrics.sources:
        if own := [reading for reading in readings if reading.source is source]:
            first = min(spans[each.experiment].first for each in own)
            last = [spans[each.experiment].last_followed(plan.experiments[each.experiment], each) for each in own]
            followed = {
                each.number: _microseconds(plan.end_of(day, each.reader)) * each.is_primary
                for each, day in zip(own, last, strict=True)
            }
            since, until = clock.midnight(first, zone), clock.midnight(max(last) + clock.DAY, zone)
            yield VolumeScan(source, own, since, until, followed)
