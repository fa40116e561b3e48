"""The files of sql/ in the order in which they run. Between the stages, Python adds to the plan's profile.

A step is named as its file, and after that as the source, cap or quantile that it is about.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from pipeline.aggregation.metrics import FactSource, MetricPlan, StoredScan
from pipeline.aggregation.plan import ExperimentQuery, Plan
from pipeline.aggregation.shards import ALL_UNITS, Shard, small_shards
from pipeline.engines import Step
from pipeline.sql_rendering import render


def exposures(plan: Plan) -> Iterator[Step]:
    """See which variants and segment values the exposures hold."""
    for reader in plan.readers.values():
        if reader.table.key:
            yield _table("tuning/duplicate_key_hashes", plan, reader.slug, reader=reader)
            yield _table("deduplication/first_duplicates", plan, reader.slug, reader=reader)
            yield _view("deduplication/deduplicated", plan, reader.slug, reader=reader)
    yield _view("no_join/exposures" if plan.needs_no_join else "assignment/exposures", plan)
    yield _table("assignment/exposure_labels", plan)


def entries(plan: Plan, shards: Sequence[Shard] = (ALL_UNITS,)) -> Iterator[Step]:
    """Find each unit's entry."""
    yield _table("assignment/exposure_codes", plan)
    for name, attribute in plan.attributes.items():
        if attribute.when == "ever" and not attribute.is_in_exposure:
            yield _table("assignment/unit_attribute", plan, name, attribute=attribute)
    if plan.needs_no_join:
        yield _view("no_join/entries", plan)
    else:
        timed = {name: attribute for name, attribute in plan.attributes.items() if attribute.when != "ever"}
        # Filed, shards need no scans of their own and can be small. But a timed attribute would scan its source for
        # each, and the largest whole ids would not come back from Parquet as they are.
        are_filed = len(shards) > 1 and not (timed or plan.whole_ids)
        shards = small_shards(shards) if are_filed else shards
        yield replace(_view("tuning/coded_exposures", plan), files=len(shards) if are_filed else 0)
        for shard in shards:
            yield replace(_view("tuning/first_exposures", plan, shard=shard, are_filed=are_filed), stored=bool(timed))
            for name, attribute in timed.items():
                yield _view("assignment/timed_attribute", plan, name, name=name, attribute=attribute)
            yield replace(_table("assignment/entries", plan), adds=shard.number > 0)
    yield _table("assignment/cells", plan)


def assignments(plan: Plan) -> Iterator[Step]:
    """List the units that count, and the ids that lead to them."""
    yield _table("assignment/cell_segments", plan)
    yield _view("assignment/assignments", plan)
    for link in plan.links:
        yield _view("metrics/linked_units", plan, link.name, link=link)


def source_events(plan: Plan) -> Iterator[Step]:
    """Scan the sources. The rows of the deciding metrics are read again, for the volumes and the questions."""
    for source in () if plan.needs_no_join else plan.metrics.sources:
        yield replace(_view("metrics/source_events", plan, source.name, source=source), stored=source.decides)


def in_range(plan: Plan, key_range: range | None) -> Iterator[Step]:
    """Narrow both sides of the join to a range of the units, for the stages below. Only numbered units have ranges."""
    if plan.numbered:
        for rows in ("assignments", *(link.step for link in plan.links)):
            select = render("tuning/units_in_range", rows=f"numbered_{rows}", key_range=key_range)
            yield Step(plan.joined(rows), select, stored=False)
        for source in plan.metrics.sources:
            yield _stored_events(plan, source, plan.numbered.scans[source.name], key_range)


def unit_totals(plan: Plan, *, adds: bool = False) -> Iterator[Step]:
    """Add up each unit's events. With `adds`, the rows of an earlier range stay."""
    if plan.needs_no_join:
        yield _view("no_join/unit_totals", plan)
    else:
        for source in plan.metrics.sources:
            yield from _metric_events(plan, source)
            if source.totals:
                yield _view("metrics/source_totals", plan, source.name, source=source)
        # A percentile cap reads the totals before the moments do, so they are worth keeping.
        totals = _view("metrics/unit_totals", plan)
        yield replace(totals, stored=True, adds=adds, joins_as_written=True) if plan.metrics.caps else totals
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


def moments(plan: Plan) -> Iterator[Step]:
    """From the events to the steps whose rows go to Python."""
    cell_moments = replace(_table("tuning/cell_moments", plan), joins_as_written=True)
    for number, key_range in enumerate(plan.key_ranges):
        yield from in_range(plan, key_range)
        yield from unit_totals(plan, adds=number > 0)
        if not plan.metrics.caps:
            yield replace(cell_moments, adds=number > 0)
    yield from percentiles(plan)
    if plan.metrics.caps:
        yield cell_moments
    yield _view("metrics/moments", plan)
    for quantile in plan.metrics.quantiles:
        yield _view("metrics/quantile_moments", plan, quantile.name, quantile=quantile)


def plain_totals(plan: Plan) -> Iterator[Step]:
    """From the assignments to all that `unit_metrics` reads, with the units' own ids."""
    yield from (replace(step, stored=False) for step in source_events(plan))
    yield from unit_totals(plan)
    yield from percentiles(plan)


def unit_metrics(plan: Plan, query: ExperimentQuery) -> Step:
    """One experiment's units with a column a metric."""
    return _table("no_join/unit_metrics" if plan.needs_no_join else "metrics/unit_metrics", plan, query=query)


def primary_totals(plan: Plan, metrics: MetricPlan, **values: Any) -> Iterator[Step]:
    """Add up the primaries' events again, by time since entry."""
    scans = [StoredScan(f"step.{plan.events_of(each)}", each) for each in plan.metrics.sources if each.decides]
    for source in metrics.sources:
        yield _stored_events(plan, source, next(scan for scan in scans if scan.holds(source)), None)
        yield from _metric_events(plan, source)
        yield _view("questions/period_totals", plan, source.name, source=source, **values)
    yield _table("questions/primary_values", plan, metrics=metrics, **values)


def overlap_groups(plan: Plan, **values: Any) -> Step:
    return _table("questions/overlap_groups", plan, **values)


def overlap_members(plan: Plan) -> Step:
    return _view("questions/overlap_members", plan)


def unit_windows(plan: Plan, source: FactSource) -> Step:
    return _view("metrics/unit_windows", plan, source.name, source=source)


def _stored_events(plan: Plan, source: FactSource, scan: StoredScan, key_range: range | None) -> Step:
    select = render("tuning/stored_events", plan=plan, source=source, stored=scan, key_range=key_range)
    return Step(plan.events_of(source), select, stored=False)


def _metric_events(plan: Plan, source: FactSource) -> Iterator[Step]:
    yield unit_windows(plan, source)
    yield _view("metrics/metric_events", plan, source.name, source=source)


def _table(file: str, plan: Plan, subject: str = "", /, **values: Any) -> Step:
    name = file.rpartition("/")[2]
    return Step(f"{name}_{subject}" if subject else name, render(file, plan=plan, **values))


def _view(file: str, plan: Plan, subject: str = "", /, **values: Any) -> Step:
    return replace(_table(file, plan, subject, **values), stored=False)
