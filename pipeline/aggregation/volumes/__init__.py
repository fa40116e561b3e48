"""Runs sql/volumes/ and builds each experiment's `Volumes`: the row counts that the health checks read."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import groupby, product
from typing import Any

from pipeline.aggregation import clock, steps
from pipeline.aggregation.census import Census
from pipeline.aggregation.metrics import ALL_ROWS, MetricPart
from pipeline.aggregation.plan import ExperimentQuery, Plan
from pipeline.aggregation.readers import Reader
from pipeline.aggregation.steps import Rows, rows_by_first_column
from pipeline.aggregation.volumes import tallies
from pipeline.aggregation.volumes.filter_uses import EntrySpan, FilterUse, plan_filter_uses, plan_scans
from pipeline.aggregation.volumes.other_rows import count_other_rows
from pipeline.engines import Engine, Step, make
from pipeline.model.aggregates import Cohorts, Floats, Moments
from pipeline.model.volumes import FilterVolume, LinkVolume, SourceVolume, Tally, Volumes
from pipeline.sql_rendering import render


@dataclass(frozen=True)
class RowCounts:
    """The fields of one experiment's `Aggregates` that this package fills in."""

    volumes: Volumes
    cohorts: dict[tuple[str, str, int], Cohorts]
    other_rows: Moments | None


def count_volumes(plan: Plan, engine: Engine, censuses: Mapping[str, Census]) -> dict[str, RowCounts]:
    """Return the row counts by experiment name. The steps through `moments` must have run."""
    spans = [
        EntrySpan.of(query, censuses[query.name].days, censuses[query.name].entered.sum(0).tolist())
        for query in plan.experiments
    ]
    readings = plan_filter_uses(plan)
    readings_of = {number: list(own) for number, own in groupby(readings, lambda reading: reading.experiment)}
    counted = _VolumeRows(
        plan,
        _count_sources(plan, engine, readings, spans),
        *_count_units(plan, engine, readings, spans),
        _count_links(plan, engine),
    )
    counts = {}
    for query in plan.reported:
        census, own = censuses[query.name], readings_of[query.number]
        volumes, cohorts = counted.table(query, census, spans[query.number], own)
        counts[query.name] = RowCounts(volumes, cohorts, count_other_rows(plan, engine, own, census, volumes))
    return counts


def _parts(query: ExperimentQuery, *, deciding: bool) -> list[MetricPart]:
    """Return the parts of the deciding metrics or, if not `deciding`, of the secondary metrics that have a currency."""
    every = (part for parts in query.parts.values() for part in parts)
    return [part for part in every if (part.role != "secondary") == deciding and (deciding or part.metric.currency)]


class _SourceDays:
    """A source's row counts by day and condition, from one scan."""

    def __init__(self, plan: Plan, engine: Engine, reader: Reader, conditions: list[str], first: date) -> None:
        self._engine, self._reader = engine, reader
        self._conditions = [ALL_ROWS, *(each for each in dict.fromkeys(conditions) if each != ALL_ROWS)]
        self._days: dict[date, list[int]] = {}
        self._in_all: tuple[int, ...] | None = None
        if reader.table.time:
            since = clock.midnight(first, plan.config.timezone)
            to_wall = clock.to_wall(plan.config.timezone, since, plan.as_of_end)
            self._days = {day: counts for day, *counts in self._scan(since=since, to_wall=to_wall)}

    def _scan(self, **values: Any) -> list[tuple[Any, ...]]:
        select = render("volumes/source_days", reader=self._reader, conditions=self._conditions[1:], **values)
        return self._engine.rows(select)

    def on(self, days: list[date], condition: str = ALL_ROWS) -> tuple[int, ...]:
        column = self._conditions.index(condition)
        return tuple(self._days[day][column] if day in self._days else 0 for day in days if self._reader.table.time)

    def in_all(self, condition: str) -> int:
        """Count the rows that meet a condition on any day. The first call scans the whole source."""
        if self._in_all is None:
            [self._in_all] = self._scan(since=None)
        return self._in_all[self._conditions.index(condition)]


def _entry_has_stopped(query: ExperimentQuery, span: EntrySpan) -> bool:
    return query.where is not None and span.last < query.last_day


def _count_sources(
    plan: Plan, engine: Engine, readings: list[FilterUse], spans: list[EntrySpan]
) -> dict[Reader, _SourceDays]:
    conditions: dict[Reader, list[str]] = defaultdict(list)
    for query, span in zip(plan.experiments, spans, strict=True):
        conditions[query.reader] += [query.where] if query.where and _entry_has_stopped(query, span) else []
    for query in plan.reported:
        for part in _parts(query, deciding=False):
            conditions.setdefault(part.route.reader, [])
    for reading in readings:
        conditions[reading.reader].append(reading.filter.condition)
    first = min(span.shown_from for span in spans)
    return {reader: _SourceDays(plan, engine, reader, asked, first) for reader, asked in conditions.items()}


def _count_units(
    plan: Plan, engine: Engine, readings: list[FilterUse], spans: list[EntrySpan]
) -> tuple[Mapping[int, Rows], Mapping[int, Rows]]:
    """Return the rows of by_day.sql and of by_segment.sql, each by `FilterUse.number`."""
    if not (made := list(_cell_volumes(plan, readings, spans))):
        return defaultdict(list), defaultdict(list)
    make(engine, made)
    by_day, by_segment = (rows_by_first_column(engine, render(f"volumes/{file}")) for file in ("by_day", "by_segment"))
    return by_day, by_segment


def _cell_volumes(plan: Plan, readings: list[FilterUse], spans: list[EntrySpan]) -> Iterator[Step]:
    if plan.needs_no_join:
        if with_total := [reading for reading in readings if reading.total]:
            yield Step("cell_volumes", render("volumes/cell_volumes_of_rows", plan=plan, readings=with_total))
        return
    for number, (part, scan) in enumerate(product(plan.in_ranges(), plan_scans(plan, readings, spans))):
        values = {"plan": part, "scan": scan, "to_wall": clock.to_wall(plan.config.timezone, scan.since, scan.until)}
        yield steps.unit_windows(part, scan.source)
        yield Step(f"matched_rows_{scan.source.name}", render("volumes/matched_rows", **values), stored=False)
        yield Step("cell_volumes", render("volumes/cell_volumes", **values), adds=number > 0)


def _count_links(plan: Plan, engine: Engine) -> Mapping[tuple[str, ...], Mapping[int, Rows]]:
    """Return the rows of links.sql, by `Route.way` and then by experiment number."""
    rows = {}
    for link in plan.links:
        select = render("volumes/links", plan=plan, route=link.route, experiments=link.experiments)
        rows[link.route.way] = rows_by_first_column(engine, select)
    return rows


def _link_volume(rows: Rows) -> LinkVolume:
    _, ids, mixed, units, most = zip(*rows, strict=True)
    return LinkVolume(ids=sum(ids), ids_in_several_variants=sum(mixed), units=sum(units), most_units=max(most))


@dataclass(frozen=True)
class _VolumeRows:
    """The rows that the SQL returned for all experiments, from which `table` builds one experiment's volumes."""

    plan: Plan
    sources: Mapping[Reader, _SourceDays]
    by_day: Mapping[int, Rows]
    by_segment: Mapping[int, Rows]
    links: Mapping[tuple[str, ...], Mapping[int, Rows]]

    def table(
        self, query: ExperimentQuery, census: Census, span: EntrySpan, readings: list[FilterUse]
    ) -> tuple[Volumes, dict[tuple[str, str, int], Cohorts]]:
        last_counted = {query.reader: query.last_day}
        for reading in readings:
            last = min(span.last_counted(query, reading), self.plan.as_of)
            last_counted[reading.reader] = max(last, last_counted.get(reading.reader, last))
        last_day = span.shown_through(max(last_counted.values()), self.plan.as_of)
        days = Volumes(first_day=span.shown_from, last_day=last_day).days
        sources = {
            reader.name: SourceVolume(rows=self.sources[reader].on(days), counted_from=span.first, counted_through=last)
            for reader, last in last_counted.items()
            if reader.table.time
        }
        tables = {
            each.number: tallies.as_table(self.by_day[each.number])
            for each in readings
            if each.reader.table.time and query.reader.table.time
        }
        cohorts = {
            (each.metric, each.part, each.step): tallies.cohorts(
                tables[each.number], census, span.first, span.last, span.last_followed(query, each)
            )
            for each in readings
            if each.number in tables
        }
        deciding, money = (_parts(query, deciding=each) for each in (True, False))
        ways = {part.route.way for part in deciding if part.route.link}
        linked = self._links_by_day(query, census, span, deciding, days)
        for_worth = self._links_by_day(query, census, span, money, days) | self._money_sources(query, span, money, days)
        filters = (self._filter_volume(query, census, span, each, days, tables.get(each.number)) for each in readings)
        volumes = Volumes(
            first_day=span.shown_from,
            last_day=last_day,
            sources=sources,
            filters=tuple(filters),
            links={way[0]: _link_volume(rows) for way in sorted(ways) if (rows := self.links[way][query.number])},
            linked=linked,
            for_worth={name: each for name, each in for_worth.items() if name not in sources | linked},
            exposures=self.sources[query.reader].on(days, query.where or "") if _entry_has_stopped(query, span) else (),
        )
        return volumes, cohorts

    def _links_by_day(
        self, query: ExperimentQuery, census: Census, span: EntrySpan, parts: list[MetricPart], days: list[date]
    ) -> dict[str, SourceVolume]:
        entered = dict(zip(census.days, census.entered.sum(0).tolist(), strict=False))
        return {
            part.route.way[0]: SourceVolume(
                rows=tuple(ids.get(day, 0) for day in days),
                counted_from=span.first,
                counted_through=span.last,
                entered=tuple(entered.get(day, 0) for day in days),
            )
            for part in parts
            if part.route.link and query.reader.table.time
            for ids in [{row[0]: row[1] for row in self.links[part.route.way][query.number]}]
        }

    def _money_sources(
        self, query: ExperimentQuery, span: EntrySpan, parts: list[MetricPart], days: list[date]
    ) -> dict[str, SourceVolume]:
        last_days = ((span.last_within(query, part.window.until, part.route.reader), part) for part in parts)
        return {
            reader.name: SourceVolume(rows=self.sources[reader].on(days), counted_from=span.first, counted_through=last)
            for last, part in sorted(last_days, key=lambda each: each[0])
            if (reader := part.route.reader).table.time
        }

    def _filter_volume(
        self,
        query: ExperimentQuery,
        census: Census,
        span: EntrySpan,
        reading: FilterUse,
        days: list[date],
        table: Floats | None,
    ) -> FilterVolume:
        source, condition = self.sources[reading.reader], reading.filter.condition
        matched = source.on(days, condition)
        last = span.last_counted(query, reading)
        by_day, usual = (Tally(), ()) if table is None else tallies.by_day(table, census, days[0], len(days), last)
        total, *segments = (
            tallies.by_segment(self.by_segment[reading.number], len(census.entered), segment)
            for segment in range(len(query.segments) + 1)
        )
        return FilterVolume(
            metric=reading.metric,
            part=reading.part,
            step=reading.step,
            source=reading.reader.name,
            counted_from=span.first + timedelta(reading.opens.days),
            counted_through=last,
            matched=matched,
            matched_in_all=sum(matched) or source.in_all(condition),
            by_day=by_day,
            usual=usual,
            total=total.tally,
            by_segment=dict(zip(query.experiment.segments, segments, strict=True)),
        )
