"""Lists the steps of sql/ in the order in which they run. Between the groups, a pass adds to the plan's profile.

A step is named after its file, followed by the source, cap or quantile that it is for.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from pipeline.aggregation.metrics import FactSource, MetricPlan
from pipeline.aggregation.plan import ExperimentQuery, Plan
from pipeline.aggregation.readers import Reader
from pipeline.engines import Engine, Step
from pipeline.sql_rendering import render

Rows = Sequence[tuple[Any, ...]]


def rows_by_first_column(engine: Engine, select: str) -> Mapping[Any, Rows]:
    """Run a query and group its rows by their first column, which is dropped. Any other key gives no rows."""
    rows = defaultdict(list)
    for row in engine.rows(select):
        rows[row[0]].append(row[1:])
    return rows


def through_moments(plan: Plan) -> Iterator[Step]:
    """Yield every step from the staged sources to the moments. The plan's profile must be complete."""
    for group in (exposures, entries, assignments, source_events, moments):
        yield from group(plan)


def deduplication(plan: Plan, readers: Iterable[Reader]) -> Iterator[Step]:
    """Yield the steps that leave one row per key, for each source that has a `key`."""
    for reader in (reader for reader in readers if reader.table.key):
        yield _table("tuning/duplicate_key_hashes", plan, reader.slug, reader=reader)
        yield _table("deduplication/tied_duplicates", plan, reader.slug, reader=reader)
        yield _table("deduplication/merged_duplicates", plan, reader.slug, reader=reader)
        yield _view("deduplication/deduplicated", plan, reader.slug, reader=reader)


def exposures(plan: Plan) -> Iterator[Step]:
    """Yield the steps that find which variants and segment values the exposures hold."""
    yield from deduplication(plan, plan.readers.values())
    yield _view("no_join/exposures" if plan.needs_no_join else "assignment/exposures", plan)
    yield _table("assignment/exposure_labels", plan)


def entries(plan: Plan) -> Iterator[Step]:
    """Yield the steps that find each unit's entry and group the units into cells."""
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
    """Yield the steps that list the included units, and the ids that are linked to them."""
    yield _table("assignment/cell_segments", plan)
    for number, part in enumerate(plan.in_ranges()):
        yield replace(_view("assignment/assignments", part), stored=not plan.needs_no_join, adds=number > 0)
    for link in plan.links:
        yield _table("metrics/linked_units", plan, link.name, link=link)


def source_events(plan: Plan) -> Iterator[Step]:
    """Yield the scans of the events. A deciding metric's scan is stored, since volumes and breakdowns read it again."""
    for source in () if plan.needs_no_join else plan.metrics.sources:
        yield replace(_view("metrics/source_events", plan, source.name, source=source), stored=source.decides)


def moments(plan: Plan) -> Iterator[Step]:
    """Yield the steps from the scanned events to the moments that Python reads."""
    cell_moments = replace(_table("tuning/cell_moments", plan), joins_as_written=True)
    for number, part in enumerate(plan.in_ranges()):
        # A percentile cap reads the totals before the moments do, so the totals are then stored.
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
    """Yield the steps that total each unit's events. With `adds`, they append to the rows of earlier key ranges."""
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
    """Yield the steps that compute the percentile caps and the quantile metrics."""
    for cap in plan.metrics.caps:
        yield _view("metrics/cap_amounts", plan, cap.name, cap=cap)
        yield _table("tuning/percentiles", plan, cap.name, rows=f"cap_amounts_{cap.name}", q=cap.percentile)
    for quantile in plan.metrics.quantiles:
        yield _view("metrics/quantile_amounts", plan, quantile.name, quantile=quantile)
        yield _table("tuning/percentiles", plan, quantile.name, rows=f"quantile_amounts_{quantile.name}", q=quantile.q)


def unit_metrics(plan: Plan, query: ExperimentQuery) -> Step:
    """Return the step with a row for each unit and a column for each metric, for `abreport sql` and `audit` only."""
    return _view("no_join/unit_metrics" if plan.needs_no_join else "metrics/unit_metrics", plan, query=query)


def primary_totals(plan: Plan, metrics: MetricPlan, **values: Any) -> Iterator[Step]:
    """Yield the steps that total the primaries' events again, by period since entry."""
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
    return _table("questions/overlap_members", plan)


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
