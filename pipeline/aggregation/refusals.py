"""Data that reads well and still cannot be what the config says it is."""

from pipeline.aggregation.plan import Plan
from pipeline.aggregation.readers import Reader
from pipeline.engines import Engine
from pipeline.model.errors import DataError
from pipeline.sql_rendering import render


def refuse_impossible_rows(plan: Plan, engine: Engine) -> None:
    if plan.is_counts:
        _refuse_wrong_counts(plan, engine, plan.exposures[0])
    for reader in [] if plan.is_counts else [r for r in plan.exposures if r.table.unit and not r.table.time]:
        wheres = list(dict.fromkeys(query.where or "true" for query in plan.experiments if query.reader is reader))
        select = render("checks/repeated_id", plan=plan, reader=reader, wheres=wheres, label=None)
        for unit, rows in engine.rows(select):
            column = plan.config.sources[reader.name].unit
            raise DataError(
                f"{reader.table.origin}: {column} {unit} has {rows} rows, and without `time` a source has one row a "
                f'unit. If rows were exported twice, set key = "{column}" under [sources.{reader.name}]; '
                "if they are events, set `time`."
            )
    for attribute in (attribute for attribute in plan.attributes.values() if attribute.label):
        reader = attribute.route.reader
        select = render("checks/repeated_id", plan=plan, reader=reader, wheres=["true"], label=attribute.label)
        for unit, rows in engine.rows(select):
            column = plan.config.sources[reader.name].unit
            raise DataError(
                f"{reader.table.origin}: {column} {unit} has {rows} rows that disagree on a segment, which needs one "
                f'row a unit. To take the first, set key = "{column}" and `time` under [sources.{reader.name}].'
            )


def _refuse_wrong_counts(plan: Plan, engine: Engine, reader: Reader) -> None:
    table, values = reader.table, {}
    for experiment in (query.experiment for query in plan.experiments):
        for metric in (part for name in experiment.roles for part in plan.config.parts(name)):
            where = " and ".join(table.conditions[sql] for sql in (experiment.where, metric.where) if sql) or "true"
            values[table.labels[experiment.variant], table.numbers[metric.value or ""], where] = metric.value
    for tally, variant, units, hits in engine.rows(render("checks/wrong_count", reader=reader, tallies=list(values))):
        raise DataError(
            f"{table.origin}: a row of variant {variant!r} has {[*values.values()][tally]} = {hits:.15g} and "
            f"{plan.config.sources[reader.name].units} = {units:.15g}. Both must be whole numbers, with no more "
            "hits than units: count each unit once."
        )
