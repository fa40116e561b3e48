"""One pass: runs the SQL steps for a plan's experiments, and assembles each experiment's `Aggregates`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from pipeline.aggregation import freshness, questions, steps
from pipeline.aggregation.census import Census, CensusRow, take_census, units_by_code
from pipeline.aggregation.companions import exposed_name
from pipeline.aggregation.data_validation import refuse_impossible_rows
from pipeline.aggregation.faults import for_each_experiment
from pipeline.aggregation.key_conflicts import key_conflicts
from pipeline.aggregation.metric_aggregates import ReturnedRows, collect
from pipeline.aggregation.plan import ExperimentQuery, Plan
from pipeline.aggregation.ranges import key_ranges
from pipeline.aggregation.steps import Rows, rows_by_first_column
from pipeline.aggregation.variants import MOST_SPELLINGS, choose_arms, name_variants
from pipeline.aggregation.volumes import count_volumes
from pipeline.config.uses import measured_sources
from pipeline.engines import Engine, joined, make
from pipeline.model.aggregates import Aggregates, MetricAggregates, SourceSpan
from pipeline.sql_rendering import literal, render


@dataclass(frozen=True)
class Enrollment:
    """A plan with its profile filled in, and each experiment's census by name."""

    plan: Plan
    censuses: Mapping[str, Census]


def aggregate(plan: Plan, engine: Engine, progress: Callable[[str], None], finer: int = 1) -> dict[str, Aggregates]:
    """Run a whole pass. `finer` multiplies the number of key ranges, for a retry after running out of memory."""
    progress("Finding who entered")
    enrollment = enroll(plan, engine, finer)
    progress("Adding up events")
    plan = scan_events(enrollment.plan, engine)
    metrics = _measure(plan, enrollment.censuses, engine)
    span_of = freshness.spans(plan, engine)
    unmatched = _unmatched_sources(enrollment, engine, metrics)
    volumes = count_volumes(plan, engine, enrollment.censuses)
    answers = questions.break_down_primaries(plan, engine, enrollment.censuses)
    conflicts = key_conflicts(plan, engine)
    by_name = {}
    for query in plan.experiments:
        sources = {
            name: replace(span, matched=not ((query.number, name) in unmatched and span.has_rows))
            for name in measured_sources(plan.config, query.name)
            for span in [span_of(plan.readers[name], plan.last_needed(query, plan.readers[name]))]
        }
        by_name[query.name] = _aggregates(enrollment, query, metrics[query.name], sources)
    return {
        query.name: replace(
            by_name[query.name],
            **vars(volumes[query.name]),
            key_conflicts=conflicts[query.name],
            exposed=by_name[exposed_name(query.name)] if query.trigger else None,
            **vars(answers.get(query.name, questions.BreakdownMoments())),
            **_printed_script(plan, query, engine),
        )
        for query in plan.reported
    }


def aggregate_metrics(plan: Plan, engine: Engine) -> dict[str, Aggregates]:
    """Run a pass for the units and their metrics only, without what the health checks and the page need."""
    enrollment = enroll(plan, engine)
    metrics = _measure(scan_events(enrollment.plan, engine), enrollment.censuses, engine)
    sources = {name: SourceSpan(dated=reader.dated) for name, reader in plan.readers.items()}
    return {query.name: _aggregates(enrollment, query, metrics[query.name], sources) for query in plan.reported}


def enroll(plan: Plan, engine: Engine, finer: int = 1) -> Enrollment:
    """Run the steps that find the variants, each unit's entry and the units that are included."""
    plan, exposures = _name_variants(plan, engine)
    plan = plan.with_profile(key_ranges=key_ranges(plan, engine, exposures, finer))
    make(engine, steps.entries(plan))
    rows = rows_by_first_column(engine, render("assignment/census"))
    without_id = dict(engine.rows(render("checks/without_id", plan=plan)))
    groups = {query.name: [CensusRow(*row) for row in rows[query.number]] for query in plan.experiments}
    variants = plan.profile.variants
    arms = for_each_experiment(
        plan,
        lambda query: choose_arms(
            query.experiment, query.reader.table.origin, variants[query.name], units_by_code(groups[query.name])
        ),
    )
    censuses = {
        name: take_census(query, variants[name], arms[name], groups[name], without_id.get(query.number, 0))
        for query in plan.experiments
        for name in [query.name]
    }
    plan = plan.with_profile(
        arms=arms,
        days={name: census.days for name, census in censuses.items()},
        units={name: int(census.entered.sum()) for name, census in censuses.items()},
    )
    make(engine, steps.assignments(plan))
    return Enrollment(plan, censuses)


def scan_events(plan: Plan, engine: Engine) -> Plan:
    """Run the scans of the events, and return the plan with a note of those that have no more rows than units."""
    make(engine, steps.source_events(plan))
    if not plan.has_keys or plan.needs_no_join:
        return plan
    units = sum(plan.profile.units.values())
    sparse = (
        source.name
        for source in plan.metrics.sources
        if not engine.rows(render("checks/is_large", rows=f"step.source_events_{source.name}", most=units))[0][0]
    )
    return plan.with_profile(sparse_scans=frozenset(sparse))


def _name_variants(plan: Plan, engine: Engine) -> tuple[Plan, int]:
    """Validate the rows, and return the plan with its variants' codes, and the number of exposures."""
    earliest = {}
    for reader in plan.exposures:
        starts = (query.starts_at or plan.as_of_end for query in plan.experiments if query.reader is reader)
        earliest[reader.name] = freshness.earliest(engine, reader, max(starts))
    plan = plan.with_profile(earliest=earliest)
    make(engine, steps.exposures(plan))
    refuse_impossible_rows(plan, engine)
    spellings = rows_by_first_column(engine, render("assignment/variant_spellings", most=MOST_SPELLINGS))
    variants = for_each_experiment(
        plan,
        lambda query: name_variants(
            query.experiment, query.reader.table.origin, [row[:2] for row in spellings[query.number]]
        ),
    )
    every = [row for rows in spellings.values() for row in rows]
    code_range = 1 << sum(codes for _, _, codes in every).bit_length()
    return plan.with_profile(variants=variants, code_range=code_range), sum(weight for _, weight, _ in every)


def _measure(plan: Plan, censuses: Mapping[str, Census], engine: Engine) -> dict[str, dict[str, MetricAggregates]]:
    make(engine, steps.moments(plan))

    def read(step: str, columns: str = "*") -> Mapping[int, Rows]:
        return rows_by_first_column(engine, f"select {columns} from step.{step}")

    moments = read("moments")
    caps = {cap.name: read(f"percentiles_{cap.name}", "experiment, estimate") for cap in plan.metrics.caps}
    bounds = {each.name: read(f"percentiles_{each.name}") for each in plan.metrics.quantiles}
    ranks = {each.name: read(f"quantile_moments_{each.name}") for each in plan.metrics.quantiles}
    metrics = {}
    for query in plan.experiments:
        own = ({name: rows[query.number] for name, rows in part.items()} for part in (caps, bounds, ranks))
        metrics[query.name] = collect(plan, query, censuses[query.name], ReturnedRows(moments[query.number], *own))
    return metrics


def _aggregates(
    enrollment: Enrollment,
    query: ExperimentQuery,
    metrics: dict[str, MetricAggregates],
    sources: dict[str, SourceSpan],
) -> Aggregates:
    plan, census = enrollment.plan, enrollment.censuses[query.name]
    arms = plan.profile.arms[query.name]
    return Aggregates(
        as_of=plan.as_of,
        variants=tuple(map(plan.profile.variants[query.name].name, arms.codes)),
        weights=arms.weights,
        days=tuple(census.days) if census.days and query.reader.table.time else (None,),
        phase_of_day=census.phase_of_day,
        entered=census.entered,
        metrics=metrics,
        excluded=census.excluded,
        unknown_variants=census.unknown_variants,
        switched=census.switched,
        carried_over=census.carried_over,
        sources=sources,
        dates_only=all(reader.dated for reader in plan.entry_readers(query)),
    )


def _unmatched_sources(
    enrollment: Enrollment, engine: Engine, metrics: Mapping[str, Mapping[str, MetricAggregates]]
) -> set[tuple[int, str]]:
    """Return each (experiment number, source) for which none of the source's ids is a unit of the experiment."""
    plan = enrollment.plan

    def gave_an_event(query: ExperimentQuery, source: str) -> bool:
        return any(
            part.source == source and metric.by_day.mean[..., column].any()
            for name, metric in metrics[query.name].items()
            for column, part in enumerate(plan.config.parts(name))
        )

    unmatched = set()
    for source in plan.metrics.sources:
        reader, queries = source.route.reader, (plan.experiments[number] for number in source.experiments)
        quiet = [
            query.number
            for query in queries
            if plan.profile.days[query.name] and reader is not query.reader and not gave_an_event(query, reader.name)
        ]
        if quiet:
            engine.make(steps.unit_windows(plan, source))
            matched = rows_by_first_column(engine, render("checks/matches", plan=plan, quiet=quiet, source=source))
            unmatched |= {(number, reader.name) for number in quiet if number not in matched}
    return unmatched


def _printed_script(plan: Plan, query: ExperimentQuery, engine: Engine) -> dict[str, Any]:
    """Return the `sql` and `setup` of `Aggregates`: the steps for one experiment alone, with ids in place of keys."""
    plan = plan.as_printed(query.name)
    (query,) = plan.experiments
    made = [*steps.through_moments(plan), steps.unit_metrics(plan, query)]
    means = render("metrics/means", plan=plan, query=query)
    sql = engine.script(made, [means])
    for reader in plan.readers.values():
        # Error messages inside the SQL name a source by its path, which a page must not show.
        sql = sql.replace("'" + literal(reader.table.origin)[1:-1] + ":", f"'{reader.slug}:")
    setup = dict.fromkeys(statement for reader in plan.readers.values() for statement in reader.table.setup)
    return {"sql": sql, "setup": joined(list(setup))}
