"""Data that reads well and still cannot be what the config says it is."""

from contextlib import suppress
from dataclasses import replace

from pipeline.aggregation.currencies import refuse_mixed_currencies
from pipeline.aggregation.plan import Plan
from pipeline.aggregation.readers import Reader
from pipeline.engines import Engine
from pipeline.model.errors import DataError
from pipeline.sql_rendering import render


def readers_checked(plan: Plan) -> list[Reader]:
    """The sources whose rows `refuse_impossible_rows` reads, once those that repeat a key are counted once."""
    segments = (each.route.reader for each in plan.attributes.values() if each.label and each.when == "ever")
    return list(dict.fromkeys([*(each for each in plan.exposures if plan.is_counts or not each.table.time), *segments]))


def refuse_impossible_rows(plan: Plan, engine: Engine) -> None:
    refuse_mixed_currencies(plan, engine)
    if plan.is_counts:
        _refuse_wrong_counts(plan, engine, plan.exposures[0])
        _refuse_subtotals(plan, engine, plan.exposures[0])
    for reader in [] if plan.is_counts else [r for r in plan.exposures if r.table.unit and not r.table.time]:
        wheres = list(dict.fromkeys(query.where or "true" for query in plan.experiments if query.reader is reader))
        select = render("checks/repeated_id", plan=plan, reader=reader, wheres=wheres, label=None)
        for unit, rows in engine.rows(select):
            column = plan.config.sources[reader.name].unit
            raise _naming_an_id(
                plan,
                reader,
                unit,
                f"has {rows} rows, and without `time` a source has one row a unit. If rows were exported twice, set "
                f'key = "{column}" under [sources.{reader.name}]; if they are events, set `time`.',
            )
    for attribute in (
        attribute for attribute in plan.attributes.values() if attribute.label and attribute.when == "ever"
    ):
        reader = attribute.route.reader
        select = render("checks/repeated_id", plan=plan, reader=reader, wheres=["true"], label=attribute.label)
        for unit, rows in engine.rows(select):
            column = plan.config.sources[reader.name].unit
            raise _naming_an_id(
                plan,
                reader,
                unit,
                f"has {rows} rows that disagree on a segment, which needs one row a unit. To take the first, set "
                f'key = "{column}" and `time` under [sources.{reader.name}].',
            )


def _naming_an_id(plan: Plan, reader: Reader, unit: object, fault: str) -> DataError:
    column = plan.config.sources[reader.name].unit
    return DataError(
        f"{reader.table.origin}: {column} {unit} {fault}", public=f"In the source {reader.name}, one {column} {fault}"
    )


def _tallies(plan: Plan, reader: Reader) -> dict[tuple[str, str, str], str | None]:
    """For each metric's (variant, hits, rows) in SQL, its `value` as the config has it."""
    table, values = reader.table, {}
    for experiment in (query.experiment for query in plan.experiments):
        for metric in (part for name in experiment.roles for part in plan.config.parts(name)):
            where = " and ".join(table.conditions[sql] for sql in (experiment.where, metric.where) if sql) or "true"
            values[table.labels[experiment.variant], table.numbers[metric.value or ""], where] = metric.value
    return values


def _refuse_wrong_counts(plan: Plan, engine: Engine, reader: Reader) -> None:
    values, units_column = _tallies(plan, reader), plan.config.sources[reader.name].units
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
    # A total is usually named in a column that nothing else reads. One that cannot be read names none.
    with suppress(DataError):
        texts = {name for name, kind in engine.describe(reader.name).columns.items() if kind == "VARCHAR"}
        texts -= {plan.config.sources[reader.name].time}
        needs = replace(reader.needs, labels=reader.needs.labels | texts)
        reader = replace(reader, table=engine.open(reader.name, needs))
    table = reader.table
    for query in plan.experiments:
        experiment = query.experiment
        metric = plan.config.parts(experiment.primary)[0]
        select = render(
            "checks/subtotals",
            reader=reader,
            variant=table.labels[experiment.variant],
            hits=table.numbers[metric.value or ""],
            where=" and ".join(table.conditions[sql] for sql in (experiment.where, metric.where) if sql) or "true",
            labels=sorted(table.labels.values()),
        )
        if any(engine.rows(select)[0]):
            fault = (
                "some rows are totals of other rows, so their units would count twice. Remove the totals, or leave "
                f"""them out under [experiments.{query.name}], as in where = "region <> 'Total'"."""
            )
            raise DataError(f"{table.origin}: {fault}", public=f"In the source {reader.name}, {fault}")
