"""The files of sql/ in the order in which they run. Between the stages, Python adds to `plan.found`."""

from collections.abc import Iterator, Sequence
from typing import Any

from pipeline.aggregation.plan import Plan
from pipeline.aggregation.shards import Shard
from pipeline.engines import Step
from pipeline.sql_rendering import render


def survey(plan: Plan) -> Iterator[Step]:
    """See which variants and segment values the exposures hold."""
    for reader in plan.readers:
        if reader.table.key:
            yield _table(f"suspects_{reader.number}", "keys/suspects", plan, reader=reader)
            yield _table(f"firsts_{reader.number}", "keys/firsts", plan, reader=reader)
            yield _view(f"once_{reader.number}", "keys/once", plan, reader=reader)
    yield _view("exposures", "units/exposures", plan)
    yield _table("seen", "units/seen", plan)


def enter(plan: Plan, shards: Sequence[Shard] = (Shard(),)) -> Iterator[Step]:
    """Find each unit's entry."""
    yield _table("kinds", "units/kinds", plan)
    for number, trait in enumerate(plan.traits):
        if not trait.inline:
            yield _table(f"trait_{number}", "units/trait", plan, trait=trait)
    if plan.direct:
        yield _view("units", "units/rows_as_units", plan)
    else:
        yield from (_gathered("units", "units/entries", plan, shard) for shard in shards)
    yield _table("cells", "units/cells", plan)


def measure(plan: Plan, shards: Sequence[Shard] = (Shard(),)) -> Iterator[Step]:
    """Work out each unit's values."""
    measures = plan.measures
    yield _table("slices", "units/slices", plan)
    yield _view("counted", "units/counted", plan)
    for shard in shards:
        yield from _join_events(plan, shard)
        # A percentile cap reads the totals before the moments do, so they are worth keeping.
        if measures.ceilings or shard.of > 1:
            yield _gathered("unit_totals", "metrics/unit_totals", plan, shard)
        else:
            yield _view("unit_totals", "metrics/unit_totals", plan)
        for number, quantile in enumerate(measures.quantiles):
            yield _gathered(f"quantile_rows_{number}", "metrics/quantile_rows", plan, shard, quantile=quantile)
    for number, ceiling in enumerate(measures.ceilings):
        yield _view(f"nonzero_{number}", "metrics/nonzero", plan, ceiling=ceiling)
        yield _percentiles(f"ceiling_{number}", f"nonzero_{number}", ceiling.percentile)
    yield _table("cell_moments", "metrics/cell_moments", plan)
    for number, quantile in enumerate(measures.quantiles):
        yield _view(f"ranked_{number}", "metrics/quantile_groups", plan, number=number)
        yield _percentiles(f"quantile_{number}", f"ranked_{number}", quantile.q)


def _join_events(plan: Plan, shard: Shard) -> Iterator[Step]:
    if plan.numbered:
        yield _table("people", "units/people", plan, shard=shard)
    for number, feed in enumerate([] if plan.direct else plan.measures.feeds):
        yield _view(f"members_{number}", "metrics/members", plan, feed=feed)
        yield _view(f"events_{number}", "metrics/events", plan, number=number, shard=shard)
        if any(total.feed == number for total in plan.measures.totals):
            yield _view(f"totals_{number}", "metrics/totals", plan, number=number)


def moments(plan: Plan) -> list[str]:
    """The queries whose rows go to Python: the moments of all values, then those of each quantile."""
    quantiles = range(len(plan.measures.quantiles))
    return [render("metrics/moments", plan=plan)] + [
        render("metrics/quantile_moments", plan=plan, number=number) for number in quantiles
    ]


def _table(name: str, file: str, plan: Plan, **values: Any) -> Step:
    return Step(name, render(file, plan=plan, **values))


def _gathered(name: str, file: str, plan: Plan, shard: Shard, **values: Any) -> Step:
    return Step(name, render(file, plan=plan, shard=shard, **values), adds=shard.number > 0)


def _view(name: str, file: str, plan: Plan, **values: Any) -> Step:
    return Step(name, render(file, plan=plan, **values), stored=False)


def _percentiles(name: str, rows: str, q: float) -> Step:
    return Step(name, render("metrics/percentiles", rows=rows, q=q))
