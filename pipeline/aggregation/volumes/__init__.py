"""The table of volumes, for the primary and the guardrails."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import product
from typing import Any

from pipeline.aggregation import clock, steps
from pipeline.aggregation.census import Census
from pipeline.aggregation.metrics import ALL_ROWS
from pipeline.aggregation.plan import ExperimentQuery, Plan
from pipeline.aggregation.readers import Reader
from pipeline.aggregation.volumes import tallies
from pipeline.aggregation.volumes.readings import EntrySpan, FilterUse, plan_readings, plan_scans
from pipeline.engines import Engine, Step, make
from pipeline.model.volumes import FilterVolume, LinkVolume, SourceVolume, Tally, Volumes
from pipeline.sql_rendering import render


def count_volumes(plan: Plan, engine: Engine, censuses: Mapping[str, Census]) -> dict[str, Volumes]:
    """By experiment. The steps through `moments` have been made."""
    spans = [
        EntrySpan.of(query, censuses[query.name].days, censuses[query.name].entered.sum(0).tolist())
        for query in plan.experiments
    ]
    readings = plan_readings(plan)
    readings_of = defaultdict(list)
    for reading in readings:
        readings_of[reading.experiment].append(reading)
    counted = _Counted(
        plan,
        _count_sources(plan, engine, readings, spans),
        *_count_units(plan, engine, readings, spans),
        _count_links(plan, engine, readings),
    )
    return {
        query.name: counted.table(query, censuses[query.name], spans[query.number], readings_of[query.number])
        for query in plan.reported
    }


class _SourceDays:
    """A source's rows by condition and day, from one scan."""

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
        """This reads the whole source, once."""
        if self._in_all is None:
            [self._in_all] = self._scan(since=None)
        return self._in_all[self._conditions.index(condition)]


def _has_stopped(query: ExperimentQuery, span: EntrySpan) -> bool:
    return query.where is not None and span.last < query.last_day


def _count_sources(
    plan: Plan, engine: Engine, readings: list[FilterUse], spans: list[EntrySpan]
) -> dict[Reader, _SourceDays]:
    conditions: dict[Reader, list[str]] = defaultdict(list)
    for query, span in zip(plan.experiments, spans, strict=True):
        conditions[query.reader] += [query.where] if query.where and _has_stopped(query, span) else []
    for reading in readings:
        conditions[reading.reader].append(reading.filter.condition)
    first = min(span.shown_from for span in spans)
    return {reader: _SourceDays(plan, engine, reader, asked, first) for reader, asked in conditions.items()}


def _count_units(
    plan: Plan, engine: Engine, readings: list[FilterUse], spans: list[EntrySpan]
) -> tuple[Mapping[int, tallies.Rows], Mapping[int, tallies.Rows]]:
    """By reading, the rows of by_day.sql and of by_segment.sql."""
    made = list(_cell_volumes(plan, readings, spans))
    make(engine, made)
    by_day: dict[int, list[tuple[Any, ...]]] = defaultdict(list)
    by_segment: dict[int, list[tuple[Any, ...]]] = defaultdict(list)
    for file, by_reading in (("by_day", by_day), ("by_segment", by_segment)) if made else ():
        for row in engine.rows(render(f"volumes/{file}")):
            by_reading[row[0]].append(row[1:])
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


def _count_links(plan: Plan, engine: Engine, readings: list[FilterUse]) -> dict[int, dict[str, LinkVolume]]:
    links: dict[int, dict[str, LinkVolume]] = defaultdict(dict)
    routes = {(each.source.route.link, each.source.route.ids): each.source.route for each in readings}
    for (link, ids), route in routes.items():
        if link is None:
            continue
        numbers = sorted({r.experiment for r in readings if (r.source.route.link, r.source.route.ids) == (link, ids)})
        for number, *counts in engine.rows(render("volumes/links", plan=plan, route=route, experiments=numbers)):
            linked, mixed, units, most = counts
            links[number][link.name] = LinkVolume(
                ids=linked, ids_in_several_variants=mixed, units=units, most_units=most
            )
    return links


@dataclass(frozen=True)
class _Counted:
    """What SQL gave for all experiments."""

    plan: Plan
    sources: Mapping[Reader, _SourceDays]
    by_day: Mapping[int, tallies.Rows]
    by_segment: Mapping[int, tallies.Rows]
    links: Mapping[int, dict[str, LinkVolume]]

    def table(self, query: ExperimentQuery, census: Census, span: EntrySpan, readings: list[FilterUse]) -> Volumes:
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
        return Volumes(
            first_day=span.shown_from,
            last_day=last_day,
            sources=sources,
            filters=tuple(self._filter(query, census, span, reading, days) for reading in readings),
            links=self.links.get(query.number, {}),
            exposures=self.sources[query.reader].on(days, query.where or "") if _has_stopped(query, span) else (),
        )

    def _filter(
        self, query: ExperimentQuery, census: Census, span: EntrySpan, reading: FilterUse, days: list[date]
    ) -> FilterVolume:
        source, condition = self.sources[reading.reader], reading.filter.condition
        matched = source.on(days, condition)
        is_timed = reading.reader.table.time and query.reader.table.time
        rows, last_counted = self.by_day[reading.number], span.last_counted(query, reading)
        by_day, usual = tallies.by_day(rows, census, days[0], len(days), last_counted) if is_timed else (Tally(), ())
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
            counted_through=last_counted,
            matched=matched,
            matched_in_all=sum(matched) or source.in_all(condition),
            by_day=by_day,
            usual=usual,
            total=total.tally,
            by_segment=dict(zip(query.experiment.segments, segments, strict=True)),
        )
