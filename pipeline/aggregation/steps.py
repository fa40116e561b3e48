"""The files of sql/ in the order in which they run. Between the stages, Python adds to the plan's profile.

A step is named as its file, and after that as the source, cap or quantile that it is about.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from pipeline.aggregation.metrics import FactSource, MetricPlan
from pipeline.aggregation.plan import ExperimentQuery, Plan
from pipeline.aggregation.shards import ALL_UNITS, Shard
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
        for shard in shards:
            yield replace(_view("tuning/first_exposures", plan, shard=shard), stored=bool(timed))
            for name, attribute in timed.items():
                yield _view("assignment/timed_attribute", plan, name, name=name, attribute=attribute)
            yield _gathered(shard, "assignment/entries", plan)
    yield _table("assignment/cells", plan)


def unit_totals(plan: Plan, shards: Sequence[Shard] = (ALL_UNITS,)) -> Iterator[Step]:
    """Add up each unit's events, and find the caps and quantiles."""
    metrics = plan.metrics
    yield _table("assignment/cell_segments", plan)
    yield _view("assignment/assignments", plan)
    yield from _without_join(plan) if plan.needs_no_join else (step for shard in shards for step in _join(plan, shard))
    for cap in metrics.caps:
        yield _view("metrics/cap_amounts", plan, cap.name, cap=cap)
        yield _table("tuning/percentiles", plan, cap.name, rows=f"cap_amounts_{cap.name}", q=cap.percentile)
    for quantile in metrics.quantiles:
        yield _view("metrics/quantile_amounts", plan, quantile.name, quantile=quantile)
        yield _table("tuning/percentiles", plan, quantile.name, rows=f"quantile_amounts_{quantile.name}", q=quantile.q)


def moments(plan: Plan) -> Iterator[Step]:
    """The steps whose rows go to Python."""
    yield _table("tuning/cell_moments", plan)
    yield _view("metrics/moments", plan)
    for quantile in plan.metrics.quantiles:
        yield _view("metrics/quantile_moments", plan, quantile.name, quantile=quantile)


def unit_metrics(plan: Plan, query: ExperimentQuery) -> Step:
    """One experiment's units with a column a metric, after `unit_totals`. The plan must not sort its events."""
    return _table("no_join/unit_metrics" if plan.needs_no_join else "metrics/unit_metrics", plan, query=query)


def primary_totals(plan: Plan, metrics: MetricPlan, shard: Shard, **values: Any) -> Iterator[Step]:
    """Add up the primaries' events again, by time since entry, after `unit_totals`."""
    if shard != ALL_UNITS:
        yield from _units_to_join(plan, shard)
    for source in metrics.sources:
        yield from _metric_events(plan, source, shard)
        yield _view("questions/period_totals", plan, source.name, source=source, **values)
    yield _table("questions/primary_values", plan, metrics=metrics, **values)


def overlap_groups(plan: Plan, **values: Any) -> Step:
    return _table("questions/overlap_groups", plan, **values)


def overlap_members(plan: Plan, shard: Shard) -> Step:
    """After `primary_totals` for the same shard."""
    return _view("questions/overlap_members", plan, **_assignments(plan.sorts_events, shard))


def unit_windows(plan: Plan, source: FactSource, shard: Shard = ALL_UNITS, *, is_sorted: bool = False) -> Step:
    return _view("metrics/unit_windows", plan, source.name, source=source, **_assignments(is_sorted, shard))


def _assignments(is_sorted: bool, shard: Shard) -> dict[str, Any]:
    """The step that lists the units, and the shard to take of it. Sorted, it holds one shard already."""
    if is_sorted:
        return {"assignments": "sorted_assignments", "shard": ALL_UNITS}
    return {"assignments": "assignments", "shard": shard}


def _without_join(plan: Plan) -> Iterator[Step]:
    yield _view("no_join/unit_totals", plan)
    for quantile in plan.metrics.quantiles:
        yield _table("no_join/quantile_rows", plan, quantile.name, quantile=quantile)


def _units_to_join(plan: Plan, shard: Shard) -> Iterator[Step]:
    if plan.numbers_ids:
        yield _table("tuning/unit_keys", plan, shard=shard)
    if plan.sorts_events:
        yield _table("tuning/sorted_assignments", plan, shard=shard)


def _metric_events(plan: Plan, source: FactSource, shard: Shard) -> Iterator[Step]:
    # A link joins on the ids themselves.
    windows = unit_windows(plan, source, shard, is_sorted=plan.sorts_events and not source.route.link)
    events = _view("metrics/source_events", plan, source.name, source=source, shard=shard)
    yield from (windows, events)
    if plan.numbers_ids and source.route.link:
        yield (windows := _view("tuning/numbered_windows", plan, source.name, source=source))
    if plan.numbers_ids:
        yield (events := _view("tuning/numbered_events", plan, source.name, source=source))
    if plan.sorts_events:
        yield (events := _view("tuning/sorted_events", plan, source.name, events=events.name))
    yield _view("metrics/metric_events", plan, source.name, source=source, windows=windows.name, events=events.name)


def _join(plan: Plan, shard: Shard) -> Iterator[Step]:
    yield from _units_to_join(plan, shard)
    for source in plan.metrics.sources:
        yield from _metric_events(plan, source, shard)
        if source.totals:
            yield _view("metrics/source_totals", plan, source.name, source=source)
    # A percentile cap reads the totals before the moments do, so they are worth keeping.
    totals = _gathered(shard, "metrics/unit_totals", plan)
    yield totals if plan.metrics.caps or shard != ALL_UNITS else replace(totals, stored=False)
    for quantile in plan.metrics.quantiles:
        yield _gathered(shard, "metrics/quantile_rows", plan, quantile.name, quantile=quantile)


def _table(file: str, plan: Plan, subject: str = "", /, **values: Any) -> Step:
    name = file.rpartition("/")[2]
    return Step(f"{name}_{subject}" if subject else name, render(file, plan=plan, **values))


def _view(file: str, plan: Plan, subject: str = "", /, **values: Any) -> Step:
    return replace(_table(file, plan, subject, **values), stored=False)


def _gathered(shard: Shard, file: str, plan: Plan, subject: str = "", **values: Any) -> Step:
    """A table to which each shard adds its rows."""
    return replace(_table(file, plan, subject, **values), adds=shard.number > 0)
