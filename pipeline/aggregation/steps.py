"""The files of sql/ in the order in which they run. Between the groups of steps, Python adds to the plan's profile.

A step is named as its file, and after that as the source, cap or quantile that it is about.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from pipeline.aggregation.metrics import FactSource, MetricPlan
from pipeline.aggregation.plan import ExperimentQuery, Plan
from pipeline.aggregation.readers import Reader
from pipeline.engines import Step
from pipeline.sql_rendering import render


def through_moments(plan: Plan) -> Iterator[Step]:
    """Every step from the staged sources to the numbers that the statistics see, once the profile is complete."""
    for group in (exposures, entries, assignments, source_events, moments):
        yield from group(plan)


def deduplication(plan: Plan, readers: Iterable[Reader]) -> Iterator[Step]:
    """Count the rows that repeat a key once."""
    for reader in (reader for reader in readers if reader.table.key):
        yield _table("tuning/duplicate_key_hashes", plan, reader.slug, reader=reader)
        yield _table("deduplication/tied_duplicates", plan, reader.slug, reader=reader)
        yield _table("deduplication/merged_duplicates", plan, reader.slug, reader=reader)
        yield _view("deduplication/deduplicated", plan, reader.slug, reader=reader)


def exposures(plan: Plan) -> Iterator[Step]:
    """See which variants and segment values the exposures hold."""
    yield from deduplication(plan, plan.readers.values())
    yield _view("no_join/exposures" if plan.needs_no_join else "assignment/exposures", plan)
    yield _table("assignment/exposure_labels", plan)


def entries(plan: Plan) -> Iterator[Step]:
    """Find each unit's entry."""
    yield _table("assignment/exposure_codes", plan)
    for name, attribute in plan.attributes.items():
        if attribute.when == "ever" and not attribute.is_in_exposure:
            yield _table("assignment/unit_attribute", plan, name, attribute=attribute)
    if plan.needs_no_join:
        yield _view("no_join/entries", plan)
    else:
        timed = {name: attribute for name, attribute in plan.attributes.items() if attribute.when != "ever"}
        for number, part in enumerate(plan.in_ranges()):
            yield _view("tuning/coded_exposures", part)
            yield replace(_view("tuning/first_exposures", part), stored=bool(timed))
            for name, attribute in timed.items():
                yield _view("assignment/timed_attribute", part, name, name=name, attribute=attribute)
            yield replace(_table("assignment/entries", part), adds=number > 0)
    yield _table("assignment/cells", plan)


def assignments(plan: Plan) -> Iterator[Step]:
    """List the units that count, and the ids that lead to them."""
    yield _table("assignment/cell_segments", plan)
    for number, part in enumerate(plan.in_ranges()):
        yield replace(_view("assignment/assignments", part), stored=not plan.needs_no_join, adds=number > 0)
    for link in plan.links:
        yield _table("metrics/linked_units", plan, link.name, link=link)


def source_events(plan: Plan) -> Iterator[Step]:
    """Scan the sources. The rows of the deciding metrics are read again, for the volumes and the questions."""
    for source in () if plan.needs_no_join else plan.metrics.sources:
        yield replace(_view("metrics/source_events", plan, source.name, source=source), stored=source.decides)


def moments(plan: Plan) -> Iterator[Step]:
    """From the events to the steps whose rows go to Python."""
    cell_moments = replace(_table("tuning/cell_moments", plan), joins_as_written=True)
    for number, part in enumerate(plan.in_ranges()):
        # A percentile cap reads the totals before the moments do, so they are worth keeping.
        yield from unit_totals(part, stored=bool(plan.metrics.caps), adds=number > 0)
        if not plan.metrics.caps:
            yield replace(cell_moments, adds=number > 0)
    yield from percentiles(plan)
    if plan.metrics.caps:
        yield cell_moments
    yield _view("metrics/moments", plan)
    for quantile in plan.metrics.quantiles:
        yield _view("metrics/quantile_moments", plan, quantile.name, quantile=quantile)


def unit_totals(plan: Plan, *, stored: bool, adds: bool) -> Iterator[Step]:
    """Add up each unit's events. With `adds`, the rows of an earlier range stay."""
    if plan.needs_no_join:
        yield _view("no_join/unit_totals", plan)
    else:
        for source in plan.metrics.sources:
            yield from _metric_events(plan, source)
            if source.totals:
                yield _view("metrics/source_totals", plan, source.name, source=source)
        totals = _view("metrics/unit_totals", plan)
        yield replace(totals, stored=True, adds=adds, joins_as_written=True) if stored else totals
    for quantile in plan.metrics.quantiles:
        file = "no_join/quantile_rows" if plan.needs_no_join else "metrics/quantile_rows"
        yield replace(_table(file, plan, quantile.name, quantile=quantile), adds=adds, joins_as_written=True)


def percentiles(plan: Plan) -> Iterator[Step]:
    """Find the caps and the quantiles."""
    for cap in plan.metrics.caps:
        yield _view("metrics/cap_amounts", plan, cap.name, cap=cap)
        yield _table("tuning/percentiles", plan, cap.name, rows=f"cap_amounts_{cap.name}", q=cap.percentile)
    for quantile in plan.metrics.quantiles:
        yield _view("metrics/quantile_amounts", plan, quantile.name, quantile=quantile)
        yield _table("tuning/percentiles", plan, quantile.name, rows=f"quantile_amounts_{quantile.name}", q=quantile.q)


def unit_metrics(plan: Plan, query: ExperimentQuery) -> Step:
    """One experiment's units with a column a metric. A night does not read it."""
    return _view("no_join/unit_metrics" if plan.needs_no_join else "metrics/unit_metrics", plan, query=query)


def primary_totals(plan: Plan, metrics: MetricPlan, **values: Any) -> Iterator[Step]:
    """Add up the primaries' events again, by time since entry."""
    for source in metrics.sources:
        stored = next(each for each in plan.metrics.sources if each.decides and each.holds(source))
        select = render("tuning/stored_events", plan=plan, source=source, stored=stored)
        yield Step(f"source_events_{source.name}", select, stored=False)
        yield from _metric_events(plan, source)
        yield _view("questions/period_totals", plan, source.name, source=source, **values)
    yield _table("questions/primary_values", plan, metrics=metrics, **values)


def overlap_groups(plan: Plan, **values: Any) -> Step:
    return _table("questions/overlap_groups", plan, **values)


def overlap_members(plan: Plan) -> Step:
    return _view("questions/overlap_members", plan)


def unit_windows(plan: Plan, source: FactSource) -> Step:
    return _view("metrics/unit_windows", plan, source.name, source=source)


def _metric_events(plan: Plan, source: FactSource) -> Iterator[Step]:
    yield unit_windows(plan, source)
    yield _view("metrics/metric_events", plan, source.name, source=source)


def _table(file: str, plan: Plan, subject: str = "", /, **values: Any) -> Step:
    name = file.rpartition("/")[2]
    return Step(f"{name}_{subject}" if subject else name, render(file, plan=plan, **values))


def _view(file: str, plan: Plan, subject: str = "", /, **values: Any) -> Step:
    return replace(_table(file, plan, subject, **values), stored=False)
