"""The `Plan` of one pass, which holds everything that the templates in sql/ are rendered with, and its planner."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, Self

from pipeline.aggregation import clock
from pipeline.aggregation.companions import Exposed, Neighbour
from pipeline.aggregation.metric_planner import plan_metrics
from pipeline.aggregation.metrics import NO_TIME, FactSource, MetricColumns, MetricPart, MetricPlan, QuantileSpec
from pipeline.aggregation.readers import Reader, Route
from pipeline.aggregation.variants import Arms, VariantCodes
from pipeline.config import Config, Experiment, Metric
from pipeline.config.experiment import Trigger
from pipeline.config.slices import CROSSED_WITH, Slice, filters_of
from pipeline.config.uses import exclusions
from pipeline.model.aggregates import TRIGGERED, Column
from pipeline.sql_rendering import Names, literal

BITS_IN_WORD = 62

_COLUMN_EQUALS_TEXT = re.compile(r"""\(\s*"([^"]+)"\s*=\s*'([^']+)'\s*\)""")

OWN_COLUMNS = (
    *("unit_id", "join_id", "cell", "weight", "experiment", "variant", "arm", "phase", "entered_at", "entry_day"),
    *("happened_at", "counts_from", "counts_until", "segment", "segment_value", "segment_day", "n", "units", "amount"),
    *("bucket", "deal", "estimate", "closed_windows", "is_listed", "is_in_span", "days_in", "period", "period_days"),
    "past_until",
)
"""Column names that the templates in sql/ use, which a column named after a user's metric must avoid."""


@dataclass(frozen=True)
class ExposureProfile:
    """The facts that early steps find in the data, and that the SQL of later steps depends on."""

    earliest: Mapping[str, datetime] = field(default_factory=dict)
    """For each source of exposures, a lower bound on its times."""
    variants: Mapping[str, VariantCodes] = field(default_factory=dict)
    code_range: int = 1
    """A power of two above the largest exposure code, so that a time and a code pack into one integer."""
    arms: Mapping[str, Arms] = field(default_factory=dict)
    days: Mapping[str, Sequence[date]] = field(default_factory=dict)
    """For each experiment, the days on which units entered."""
    units: Mapping[str, int] = field(default_factory=dict)
    sparse_scans: frozenset[str] = frozenset()
    """The names of the scans that have fewer rows than there are units."""
    key_ranges: tuple[range | None, ...] = (None,)
    """The ranges of unit keys that are aggregated in turn. None stands for all units."""


@dataclass(frozen=True)
class UnitAttribute:
    """A fact about a unit from another table: a segment's `label`, or an exclusion's or a trigger's `condition`."""

    route: Route
    label: str | None = None
    condition: str | None = None
    when: Literal["ever", "by exposure", "from exposure"] = "ever"
    """Which rows count: all, the latest up to exposure (a segment), or the first from exposure on (a trigger)."""

    @property
    def is_in_exposure(self) -> bool:
        """Whether it must be read from the exposure row itself, because its source has no ids to join on."""
        return self.route.reader.table.unit is None


@dataclass(frozen=True)
class ExperimentQuery:
    """One experiment in a plan."""

    number: int
    name: str
    experiment: Experiment
    reader: Reader
    where: str | None
    flag: tuple[str, str] | None
    """If `where` is just column = 'text': the name of that column's label, and the text."""
    variant_label: str
    segments: Mapping[str, str]
    """Each segment's column, by segment name: a label or attribute of the plan, or SQL that crosses two of them."""
    attributes: frozenset[str]
    """The labels and attributes that its segments, filters and trigger read."""
    filters: tuple[str, ...]
    """For a slice, the SQL conditions that a cell must meet."""
    trigger: str | None
    """With a trigger, the attribute whose time is a unit's entry."""
    listed_by: tuple[str, ...]
    """The attributes that exclude a unit."""
    starts_at: datetime | None
    closes_at: datetime
    """Units enter from `starts_at` up to, but not including, `closes_at`."""
    last_day: date
    """The day that ends at `closes_at`."""
    phases: tuple[tuple[date, date], ...]
    """Each phase's first day, and the day after its last."""
    metrics: Mapping[str, MetricColumns] = field(default_factory=dict)
    parts: Mapping[str, Sequence[MetricPart]] = field(default_factory=dict)
    """Each metric's parts, by metric name."""

    @property
    def primary_parts(self) -> Sequence[MetricPart]:
        return self.parts[self.experiment.primary]

    @property
    def is_companion(self) -> bool:
        return isinstance(self.experiment, Exposed | Neighbour)

    @cached_property
    def columns(self) -> dict[str, dict[Column, str]]:
        """The names of each metric's columns in unit_metrics. The key "" has the column named after the metric."""
        names = Names(OWN_COLUMNS)
        own = {metric: names.new(metric) for metric in self.metrics}
        columns: dict[str, dict[Column, str]] = {}
        covariates: dict[str, str] = {}
        for metric, planned in self.metrics.items():
            sides = {"value": "numerator", "denominator": "denominator"} if "denominator" in planned.values else {}
            columns[metric] = {"": own[metric], "value": own[metric]}
            for column, value in planned.values.items():
                if column in sides:
                    columns[metric][column] = names.new(metric, sides[column])
                elif column != "value":
                    columns[metric][column] = names.once(covariates, value.name, value.name)
        return columns


@dataclass(frozen=True)
class SegmentColumn:
    """A column of the cells that holds the n-th segment of every experiment."""

    name: str
    labels: tuple[str, ...]
    """[experiment] SQL for its value in an exposure row"""
    values: tuple[str, ...]
    """[experiment] SQL for its value in a cell, where attributes are known too"""


@dataclass(frozen=True)
class LinkedUnits:
    """A link through which some experiments' metrics find their rows."""

    name: str
    route: Route
    experiments: tuple[int, ...]

    @property
    def step(self) -> str:
        return f"linked_units_{self.name}"


@dataclass(frozen=True)
class Plan:
    config: Config
    as_of: date
    needs_no_join: bool
    experiments: tuple[ExperimentQuery, ...]
    readers: Mapping[str, Reader]
    """The sources that these experiments read."""
    labels: Mapping[str, tuple[Reader, str]]
    """The variant and segment columns that are read from exposures, by name, each with its source and its SQL."""
    attributes: Mapping[str, UnitAttribute]
    segments: tuple[SegmentColumn, ...]
    metrics: MetricPlan
    profile: ExposureProfile = ExposureProfile()
    key_range: range | None = None
    """The keys of the units that the steps are narrowed to. None for all units."""

    def with_profile(self, **facts: Any) -> Self:
        """Return the plan with these fields of its profile filled in."""
        return replace(self, profile=replace(self.profile, **facts))

    def in_ranges(self) -> Iterator[Self]:
        """Yield the plan narrowed to each range of keys in turn."""
        return (replace(self, key_range=key_range) for key_range in self.profile.key_ranges)

    def as_printed(self, name: str) -> "Plan":
        """Return the plan that `abreport sql` prints: one experiment, in one range, with ids in place of keys."""
        readers = {
            name: replace(each, table=replace(each.table, id_of_key="{}")) for name, each in self.readers.items()
        }
        plan = make_plan(self.config, [name], self.as_of, readers)
        return replace(plan, profile=replace(self.profile, key_ranges=(None,), sparse_scans=frozenset()))

    @property
    def reported(self) -> list[ExperimentQuery]:
        """The experiments that get a result. They come first."""
        return [query for query in self.experiments if not query.is_companion]

    def experiments_of(self, attribute: str) -> list[int]:
        return [each.number for each in self.experiments if attribute in each.attributes]

    @property
    def as_of_end(self) -> datetime:
        return self.experiments[0].reader.as_of_end

    @property
    def exposures(self) -> list[Reader]:
        return list(dict.fromkeys(query.reader for query in self.experiments))

    @property
    def is_counts(self) -> bool:
        return self.experiments[0].reader.table.units is not None

    @property
    def has_untimed_exposures(self) -> bool:
        return not all(reader.table.time for reader in self.exposures)

    @property
    def has_phases(self) -> bool:
        return any(len(query.phases) > 1 for query in self.experiments)

    @property
    def has_keys(self) -> bool:
        return self.experiments[0].reader.table.has_keys

    def id_of(self, key: str) -> str:
        """Return SQL for the id that a key stands for."""
        return self.experiments[0].reader.table.id_of_key.format(key)

    @cached_property
    def deadlines(self) -> list[datetime]:
        """The distinct `last_entry`s of the metrics that have a window, latest first."""
        entries = {metric.last_entry for query in self.experiments for metric in query.metrics.values()}
        return sorted((entries | {cap.last_entry for cap in self.metrics.caps}) - {self.as_of_end}, reverse=True)

    def closed_windows(self, last_entry: datetime) -> int:
        """Return the least `closed_windows` that a cell needs for the window with this `last_entry` to have closed."""
        return sum(deadline >= last_entry for deadline in self.deadlines)

    @property
    def cell_columns(self) -> list[str]:
        """The columns in which the units of one cell agree."""
        variants = ["tied_variant", "variants_seen", "variants_seen_before"]
        return ["exposure_code", "entry_day", "closed_windows", *variants, *self.attributes]

    def settled_through(self, query: ExperimentQuery, reader: Reader) -> date:
        return _settled_through(self.config, self.as_of, query.reader, reader)

    def end_of(self, day: date, reader: Reader) -> datetime:
        """Return the end of a day, in a form that compares with a source's `happened_at`."""
        return clock.midnight(day + clock.DAY, "UTC" if reader.dated else self.config.timezone)

    def counts_until(self, reader: Reader) -> list[datetime]:
        """Return, for each experiment, when a source's rows stop counting for a metric without a window."""
        days = (min(query.last_day, self.settled_through(query, reader)) for query in self.experiments)
        return [self.end_of(day, reader) for day in days]

    def opens_at(self, query: ExperimentQuery) -> datetime:
        return query.starts_at or self.profile.earliest[query.reader.name]

    @property
    def origin(self) -> datetime:
        """An instant that no entry comes before."""
        return min(map(self.opens_at, self.experiments))

    @property
    def has_earlier_exposures(self) -> bool:
        """Whether some exposures may come before their experiment's start, as after a restart."""
        timed = (query for query in self.experiments if query.reader.table.time)
        return any(self.profile.earliest[query.reader.name] < self.opens_at(query) for query in timed)

    @property
    def to_wall(self) -> clock.Shift:
        return clock.to_wall(self.config.timezone, self.origin, self.as_of_end)

    @property
    def arms(self) -> list[tuple[Any, ...]]:
        """(experiment, variant code, variant, arm, phase, first day, day after) wherever an arm has a weight."""
        return [
            (query.number, code, self.profile.variants[query.name].name(code), arm, phase, *days)
            for query in self.experiments
            for arm, code in enumerate(self.profile.arms[query.name].codes)
            for phase, days in enumerate(query.phases)
            if self.profile.arms[query.name].weights[arm, phase]
        ]

    def duplicates_agree_in(self, reader: Reader) -> list[str]:
        """Return the SQL that duplicates are grouped by: the key and, without times, each experiment's `where`."""
        assert reader.table.key
        own = (each.where for each in self.reported if each.reader is reader and not reader.table.time)
        return [reader.table.key.sql, *filter(None, own)]

    def experiments_with(self, quantile: QuantileSpec) -> list[int]:
        return [each.number for each in self.experiments if any(m.quantile is quantile for m in each.metrics.values())]

    def reach(self, source: FactSource) -> tuple[datetime, datetime]:
        """Return the instants between which a source's rows can count, with a day's margin for time zones."""
        queries = [self.experiments[number] for number in source.experiments]
        days = [day for query in queries for day in self.profile.days[query.name]] or [self.as_of_end.date()]
        first, last = (datetime(day.year, day.month, day.day) for day in (min(days), max(days)))
        closes_at = max(query.closes_at for query in queries)
        end = max(closes_at if until is None else last + clock.DAY + until for until in source.untils)
        since = source.since
        if source.decides:
            # A primary is also read by week, from each unit's entry until the last window closes.
            waits = (self.config.wait(query.experiment.primary) for query in queries)
            since, end = min(since, NO_TIME), max(end, closes_at + max(waits) + clock.DAY)
        return clock.moved(first, since - clock.DAY), min(end + clock.DAY, self.as_of_end)

    @cached_property
    def links(self) -> list[LinkedUnits]:
        by_way: dict[tuple[str, ...], list[FactSource]] = {}
        for source in self.metrics.sources:
            by_way.setdefault(source.route.way, []).append(source)
        names = Names()
        return [
            LinkedUnits(
                names.new(way[0]), own[0].route, tuple(sorted({number for each in own for number in each.experiments}))
            )
            for way, own in by_way.items()
            if way
        ]

    def units_of(self, source: FactSource) -> str:
        """Return the name of the step that maps a scan's ids to units."""
        return next((link.step for link in self.links if link.route.way == source.route.way), "assignments")

    def last_needed(self, query: ExperimentQuery, reader: Reader) -> date:
        """Return the last day on which an experiment expects rows from a source."""
        is_measured = any(part.route.reader is reader for parts in query.parts.values() for part in parts)
        return self.as_of if is_measured else query.last_day

    def entry_readers(self, query: ExperimentQuery) -> list[Reader]:
        """Return the sources that decide when a unit enters: that of the exposures, and that of any trigger."""
        return [query.reader, *([self.attributes[query.trigger].route.reader] if query.trigger else [])]

    # Only the SQL that tunes the search for first exposures reads the properties below.

    @property
    def bit_words(self) -> dict[str, dict[int, int]]:
        """Each experiment's bit, by bitmask column. A plan's only experiment, or one with a `flag`, needs no bit."""
        numbers = [query.number for query in self.experiments if not query.flag] if len(self.experiments) > 1 else []
        return {
            f"experiment_bits_from_{first}": {
                number: 1 << bit for bit, number in enumerate(numbers[first : first + BITS_IN_WORD])
            }
            for first in range(0, len(numbers), BITS_IN_WORD)
        }

    @property
    def flags(self) -> dict[str | None, list[tuple[int, str]]]:
        """Each (experiment number, flag text), by the label that holds the flag, or under None without a flag."""
        flags: dict[str | None, list[tuple[int, str]]] = {}
        for query in self.experiments:
            label, text = query.flag or (None, "")
            flags.setdefault(label, []).append((query.number, text))
        return flags

    @property
    def needs_int128(self) -> bool:
        """Whether a time and an exposure code are too large to be packed into 64 bits."""
        return (self.as_of_end - self.origin) // clock.MICROSECOND * max(self.profile.code_range, 64) >= 2**62


def needs_no_join(config: Config, name: str) -> bool:
    """Return whether each source row holds all that is known of its units, as in counts or one row a unit."""
    source = config.sources[config.experiments[name].source]
    # With a `key`, an id may have several rows. Only the search for first exposures finds those in two variants.
    return config.shape(name) == "counts" or (config.shape(name) == "units" and not (source.key and source.unit))


def _settled_through(config: Config, as_of: date, *readers: Reader) -> date:
    """Return the last day whose rows are complete in all of these sources."""
    delays = (config.sources[reader.name].settles or NO_TIME for reader in readers if reader.table.time)
    return as_of + -max(delays, default=NO_TIME) // clock.DAY * clock.DAY


def make_plan(config: Config, names: Sequence[str], as_of: date, readers: Mapping[str, Reader]) -> Plan:
    return _Planner(config, as_of, readers, needs_no_join(config, names[0])).plan(names)


def _crossed_segments(segments: dict[str, str]) -> dict[str, str]:
    """Combine a slice's segments into one segment, whose values are the combinations of theirs."""
    if len(segments) < 2:
        return segments
    values = (f"coalesce(nullif(trim({column}), ''), '(none)')" for column in segments.values())
    return {CROSSED_WITH.join(segments): f" || {literal(CROSSED_WITH)} || ".join(values)}


class _Planner:
    def __init__(self, config: Config, as_of: date, readers: Mapping[str, Reader], needs_no_join: bool) -> None:
        self._config, self._as_of, self._open, self._needs_no_join = config, as_of, readers, needs_no_join
        self._names = Names(OWN_COLUMNS)
        self._readers: dict[str, Reader] = {}
        self._labels: dict[tuple[Reader, str], str] = {}
        self._attributes: dict[UnitAttribute, str] = {}

    def plan(self, names: Sequence[str]) -> Plan:
        self._has_several = len(names) > 1
        queries = [self._query(number, name) for number, name in enumerate(names)]
        parts = {
            (query.number, metric): self._parts(query, metric) for query in queries for metric in query.experiment.roles
        }
        metrics, columns = plan_metrics(parts, self._names, needs_no_join=self._needs_no_join, splits=True)
        return Plan(
            config=self._config,
            as_of=self._as_of,
            needs_no_join=self._needs_no_join,
            experiments=tuple(
                replace(
                    query,
                    metrics={metric: columns[query.number, metric] for metric in query.experiment.roles},
                    parts={metric: parts[query.number, metric] for metric in query.experiment.roles},
                )
                for query in queries
            ),
            readers=self._readers,
            labels={name: label for label, name in self._labels.items()},
            attributes={name: attribute for attribute, name in self._attributes.items()},
            segments=tuple(self._segment_column(queries, at) for at in range(max(len(q.segments) for q in queries))),
            metrics=metrics,
        )

    def _read(self, source: str) -> Reader:
        return self._readers.setdefault(source, self._open[source])

    def _route(self, source: str, other: str) -> Route:
        """Return how the rows of the source `other` are joined to the units of `source`."""
        link = self._config.link(source, other)
        return Route(self._read(other), self._read(link.source), link.ids) if link else Route(self._read(other))

    def _query(self, number: int, name: str) -> ExperimentQuery:
        experiment, zone = self._config.experiments[name], self._config.timezone
        reader = self._read(experiment.source)
        last_day = min(experiment.end or self._as_of, self._as_of)
        listed_by = [self._exclusion(reader, rule.source, rule.where) for rule in exclusions(self._config, reader.name)]
        segments = {text: self._segment(reader, *self._config.segment(name, text)) for text in experiment.segments}
        trigger = self._trigger(reader, experiment.trigger) if experiment.trigger else None
        if trigger and isinstance(experiment, Exposed):
            segments, trigger = {TRIGGERED: trigger}, None
        where = reader.table.conditions[experiment.where] if experiment.where else None
        passes = [self._filter(reader, *each) for each in filters_of(experiment)]
        attributes = frozenset(filter(None, (trigger, *segments.values(), *passes)))
        filters = [f"{column} = 'in'" for column in passes]
        if isinstance(experiment, Slice):
            days = ((">=", experiment.first_entry_day), ("<=", experiment.last_entry_day))
            filters += [f"entry_day {sign} {literal(day)}" for sign, day in days if day]
            segments = _crossed_segments(segments)
        return ExperimentQuery(
            number=number,
            name=name,
            experiment=experiment,
            reader=reader,
            where=where,
            flag=self._flag(reader, where) if where and self._has_several else None,
            variant_label=self._label(reader, experiment.variant),
            segments=segments,
            attributes=attributes,
            filters=tuple(filters),
            trigger=trigger,
            listed_by=tuple(listed_by),
            starts_at=clock.midnight(experiment.start, zone) if experiment.start else None,
            closes_at=clock.midnight(last_day + clock.DAY, zone),
            last_day=last_day,
            phases=tuple(pairwise([date.min, *(phase.start for phase in experiment.phases), date.max])),
        )

    def _label(self, reader: Reader, column: str) -> str:
        return self._names.once(self._labels, (reader, reader.table.labels[column]), column, "label")

    def _flag(self, reader: Reader, where: str) -> tuple[str, str] | None:
        match = _COLUMN_EQUALS_TEXT.fullmatch(where)
        if not match or reader.table.columns.get(match[1]) != "VARCHAR":
            return None
        return self._names.once(self._labels, (reader, f'"{match[1]}"'), match[1], "label"), match[2]

    def _segment(self, reader: Reader, source: str, column: str) -> str:
        return self._at_entry(reader, source, self._read(source).table.labels[column], column)

    def _filter(self, reader: Reader, source: str, where: str) -> str:
        label = f"case {self._read(source).table.conditions[where]} when true then 'in' when false then 'out' end"
        return self._at_entry(reader, source, label, "filter")

    def _at_entry(self, reader: Reader, source: str, label: str, title: str) -> str:
        """Add a label or an attribute for the value of some SQL at a unit's first exposure, and return its name."""
        route = self._route(reader.name, source)
        if route.reader is reader:
            return self._names.once(self._labels, (reader, label), title, "label")
        # A value that was set after exposure may be an effect of the variant.
        is_timed = bool(reader.table.time and route.reader.table.time)
        attribute = UnitAttribute(route, label=label, when="by exposure" if is_timed else "ever")
        return self._names.once(self._attributes, attribute, source, title)

    def _trigger(self, reader: Reader, trigger: Trigger) -> str:
        route = self._route(reader.name, trigger.source)
        condition = route.reader.table.conditions[trigger.where] if trigger.where else "true"
        attribute = UnitAttribute(route, condition=condition, when="from exposure")
        return self._names.once(self._attributes, attribute, "triggered in", trigger.source)

    def _exclusion(self, reader: Reader, source: str, where: str | None) -> str:
        route = self._route(reader.name, source)
        attribute = UnitAttribute(route, condition=route.reader.table.conditions[where] if where else "true")
        return self._names.once(self._attributes, attribute, "listed in", source)

    def _segment_column(self, queries: Sequence[ExperimentQuery], place: int) -> SegmentColumn:
        written = next(list(query.segments)[place] for query in queries if place < len(query.segments))
        name = self._names.new("segment", written)
        columns = [list(query.segments.values())[place] if place < len(query.segments) else None for query in queries]
        return SegmentColumn(
            name,
            labels=tuple(column if column and column in self._labels.values() else "''" for column in columns),
            values=tuple(
                column if column and column not in self._labels.values() else f"exposed_{name}" for column in columns
            ),
        )

    def _parts(self, query: ExperimentQuery, metric: str) -> list[MetricPart]:
        experiment, names = query.experiment, self._config.part_names(metric)
        parts = []
        for name, part in zip(names, self._config.parts(metric), strict=True):
            route = self._route(experiment.source, part.source or experiment.source)
            # In a source without times, only the experiment's `where` says which rows belong to the experiment.
            is_own = route.reader is query.reader and not (route.reader.table.time or self._needs_no_join)
            last_entry = self._last_entry(part, query.reader, route.reader)
            own_rows = experiment.where if is_own else None
            role, adjusts = experiment.roles[metric], self._config.adjusts(query.name, metric)
            stands_alone = len(names) == 1 and not self._needs_no_join
            parts.append(MetricPart(name, part, query.number, route, last_entry, own_rows, role, stands_alone, adjusts))
        return parts

    def _last_entry(self, metric: Metric, exposures: Reader, reader: Reader) -> datetime:
        """Return the latest entry whose window has closed by the end of the last settled day."""
        settled = _settled_through(self._config, self._as_of, exposures, reader)
        end = clock.midnight(settled + clock.DAY, self._config.timezone)
        if metric.window is None:
            return end if settled == self._as_of else end - clock.MICROSECOND
        if not reader.dated:
            return end - metric.wait
        last_day = (clock.midnight(settled + clock.DAY) - metric.wait).date()
        return clock.midnight(last_day + clock.DAY, self._config.timezone) - clock.MICROSECOND
