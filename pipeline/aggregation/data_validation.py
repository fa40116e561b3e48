"""Refuses data that parses but cannot be what the config says: repeated ids, impossible counts, mixed currencies."""

from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

from pipeline.aggregation.metrics import MetricPart
from pipeline.aggregation.plan import ExperimentQuery, Plan, UnitAttribute
from pipeline.aggregation.readers import Reader
from pipeline.config import Experiment, Metric
from pipeline.config.currencies import unconverted_amounts
from pipeline.engines import Engine
from pipeline.model.errors import DataError
from pipeline.sql_rendering import render


def readers_checked(plan: Plan) -> list[Reader]:
    """Return the sources that must be deduplicated before `refuse_impossible_rows` reads them."""
    segments = (each.route.reader for each in _untimed_segments(plan))
    return list(dict.fromkeys([*(each for each in plan.exposures if plan.is_counts or not each.table.time), *segments]))


def refuse_impossible_rows(plan: Plan, engine: Engine) -> None:
    _refuse_mixed_currencies(plan, engine)
    if plan.is_counts:
        _refuse_wrong_counts(plan, engine, plan.exposures[0])
        _refuse_subtotals(plan, engine, plan.exposures[0])
    for reader in [] if plan.is_counts else [r for r in plan.exposures if r.table.unit and not r.table.time]:
        wheres = list(dict.fromkeys(query.where or "true" for query in plan.experiments if query.reader is reader))
        _refuse_repeated_id(plan, engine, reader, wheres, None)
    for attribute in _untimed_segments(plan):
        _refuse_repeated_id(plan, engine, attribute.route.reader, ["true"], attribute.label)


def _untimed_segments(plan: Plan) -> list[UnitAttribute]:
    return [each for each in plan.attributes.values() if each.label and each.when == "ever"]


def _refuse_repeated_id(plan: Plan, engine: Engine, reader: Reader, wheres: list[str], label: str | None) -> None:
    """Refuse an id with several rows or, given a segment's `label`, one whose rows disagree on it."""
    column, table = plan.config.sources[reader.name].unit, f"[sources.{reader.name}]"
    for unit, rows in engine.rows(render("checks/repeated_id", plan=plan, reader=reader, wheres=wheres, label=label)):
        fault = (
            f"has {rows} rows that disagree on a segment, which needs one row a unit. To take the first, set "
            f'key = "{column}" and `time` under {table}.'
            if label
            else f"has {rows} rows, and without `time` a source has one row a unit. If rows were exported twice, set "
            f'key = "{column}" under {table}; if they are events, set `time`.'
        )
        public = f"In the source {reader.name}, one {column} {fault}"
        raise DataError(f"{reader.table.origin}: {column} {unit} {fault}", public=public)


def _tally(reader: Reader, experiment: Experiment, metric: Metric) -> tuple[str, str, str]:
    """Return the SQL for the variant, the hits and the row filter of a metric in a table of counts."""
    table = reader.table
    where = " and ".join(table.conditions[sql] for sql in (experiment.where, metric.where) if sql) or "true"
    return table.labels[experiment.variant], table.numbers[metric.value or ""], where


def _refuse_wrong_counts(plan: Plan, engine: Engine, reader: Reader) -> None:
    units_column = plan.config.sources[reader.name].units
    values = {
        _tally(reader, query.experiment, part): part.value
        for query in plan.experiments
        for metric in query.experiment.roles
        for part in plan.config.parts(metric)
    }
    for tally, variant, units, hits in engine.rows(render("checks/wrong_count", reader=reader, tallies=list(values))):
        value = [*values.values()][tally]
        if hits is None:
            seen, public = f"no {value}", f"{units_column} and no {value}"
            mend = f"Its units would count as misses. Fill it in, with 0 if that is meant, or use coalesce({value}, 0)."
        else:
            seen, public = f"{value} = {hits:.15g}", f"{value} that do not fit its {units_column}"
            mend = "Both must be whole numbers, with no more hits than units: count each unit once."
        raise DataError(
            f"{reader.table.origin}: a row of variant {variant!r} has {seen} and {units_column} = {units:.15g}. {mend}",
            public=f"In the source {reader.name}, a row has {public}. {mend}",
        )


def _refuse_subtotals(plan: Plan, engine: Engine, reader: Reader) -> None:
    # A subtotal is usually labelled in a column that nothing else reads, so all text columns are read if they can be.
    with suppress(DataError):
        texts = {name for name, kind in engine.describe(reader.name).columns.items() if kind == "VARCHAR"}
        texts -= {plan.config.sources[reader.name].time}
        needs = replace(reader.needs, labels=reader.needs.labels | texts)
        reader = replace(reader, table=engine.open(reader.name, needs))
    labels = sorted(reader.table.labels.values())
    for query in plan.experiments:
        variant, hits, where = _tally(reader, query.experiment, plan.config.parts(query.experiment.primary)[0])
        select = render("checks/subtotals", reader=reader, variant=variant, hits=hits, where=where, labels=labels)
        if any(engine.rows(select)[0]):
            fault = (
                "some rows are totals of other rows, so their units would count twice. Remove the totals, or leave "
                f"""them out under [experiments.{query.name}], as in where = "region <> 'Total'"."""
            )
            raise DataError(f"{reader.table.origin}: {fault}", public=f"In the source {reader.name}, {fault}")


def _refuse_mixed_currencies(plan: Plan, engine: Engine) -> None:
    @cache
    def currencies(reader: Reader, column: str, amount: str | None = None, **rows: Any) -> list[str]:
        select = render("checks/currencies", reader=reader, label=column, amount=amount, **rows)
        return [code for (code,) in engine.rows(select)]

    def refuse(query: ExperimentQuery, part: MetricPart) -> None:
        reader, value = part.route.reader, part.metric.value or ""
        where = " and ".join(filter(None, (part.condition(), query.where if plan.needs_no_join else None)))
        until = min(query.closes_at + part.metric.wait, plan.as_of_end)
        counted = {"amount": reader.table.numbers[value], "where": where, "since": query.starts_at, "until": until}
        for name, column in reader.table.currencies.get(value, {}).items():
            # Most sources have a single currency, and one scan of the column shows that for all their metrics.
            if len(currencies(reader, column)) > 1 and len(found := currencies(reader, column, **counted)) > 1:
                kept = part.metric.currency if part.metric.currency in found else found[0]
                advice = _currency_advice(value, name, kept, next(code for code in found if code != kept))
                public_advice = _currency_advice(value, name, "EUR", "USD")
                fault = f"the metric {part.name} would add up amounts in several currencies"
                raise DataError(
                    f"{reader.table.origin}: {fault}, since {name} has {', '.join(map(repr, found))}. {advice}",
                    public=f"In the source {reader.name}, {fault}, going by {name}. {public_advice}",
                )

    for query in plan.experiments:
        for metric, parts in query.parts.items():
            amounts = unconverted_amounts(plan.config, metric)
            for part in (part for part in parts if part.metric in amounts):
                refuse(query, part)


def _currency_advice(value: str, column: str, kept: str, other: str) -> str:
    amount = value if value.replace(".", "_").isidentifier() else f"({value})"
    converted = f"{amount} * case {column} when '{kept}' then 1 when '{other}' then RATE end"
    return (
        f"""Convert them, as in value = "{converted}", or count one, with where = "{column} = '{kept}'". """
        f"""If they are converted already, say so with where = "{column} is not null"."""
    )
