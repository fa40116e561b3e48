"""Counts key conflicts: rows that share a source's `key` and disagree, with nothing to say which is the later."""

from datetime import date
from itertools import compress

from pipeline.aggregation.plan import ExperimentQuery, Plan
from pipeline.aggregation.readers import Reader
from pipeline.config import Config
from pipeline.config.uses import needs_of
from pipeline.engines import Engine
from pipeline.model.aggregates import KeyConflicts
from pipeline.sql_rendering import name as quoted
from pipeline.sql_rendering import render

_ConflictCounts = list[tuple[date | None, int, set[str]]]
"""Each (day, number of keys, columns), where those keys' rows disagree in exactly those columns."""


def key_conflicts(plan: Plan, engine: Engine) -> dict[str, dict[str, KeyConflicts]]:
    """Return the conflicts by experiment and source, limited to the columns and days that each experiment reads."""
    conflicts: dict[str, dict[str, KeyConflicts]] = {query.name: {} for query in plan.reported}
    for reader in (reader for reader in plan.readers.values() if reader.table.key):
        columns = list(reader.table.columns)
        rows = engine.rows(render("checks/key_conflicts", plan=plan, reader=reader))
        counted = [(day, keys, set(compress(columns, flags))) for day, keys, *flags in rows]
        for query in plan.reported if counted else ():
            if found := _of_experiment(plan, engine, query, reader, counted):
                conflicts[query.name][reader.name] = found
    return conflicts


def _of_experiment(
    plan: Plan, engine: Engine, query: ExperimentQuery, reader: Reader, counted: _ConflictCounts
) -> KeyConflicts | None:
    def columns_read(config: Config) -> set[str]:
        # Without `updated`, exposures are not deduplicated, and another check reports the units with two variants.
        needs = needs_of(config, [query.name], with_exposures=bool(reader.table.updated)).get(reader.name)
        read = engine.staged(reader.name, needs).columns_read if needs else ()
        return {column for column in reader.table.columns if quoted(column) in read}

    experiment, first_day = query.experiment, min(plan.profile.days[query.name], default=date.max)
    read = columns_read(plan.config)
    deciding = columns_read(plan.config.without(query.name, [*experiment.secondary, *experiment.segments]))
    is_timed = query.reader.table.time
    seen = [
        (keys, own)
        for day, keys, each in counted
        if (own := each & read) and not (is_timed and day and day < first_day)
    ]
    if not seen:
        return None
    return KeyConflicts(
        keys=sum(keys for keys, _ in seen),
        deciding_keys=sum(keys for keys, columns in seen if columns & deciding),
        columns=tuple(sorted({column for _, columns in seen for column in columns})),
    )
