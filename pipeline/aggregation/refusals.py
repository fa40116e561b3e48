"""Data that reads well and still cannot be what the config says it is."""

from pipeline.aggregation.plan import Plan, Trial
from pipeline.engine import Engine
from pipeline.engine.statements import render
from pipeline.errors import DataError


def refuse_impossible_rows(plan: Plan, engine: Engine) -> None:
    for trial in plan.trials:
        if plan.counts:
            _refuse_wrong_counts(plan, engine, trial)
    once = {(t.reader, t.where) for t in plan.trials if t.reader.table.unit and not t.reader.table.time}
    for reader, where in [] if plan.counts else once:
        for unit, rows in engine.rows(render("checks/repeated_id", plan=plan, reader=reader, where=where, label=None)):
            column = plan.config.sources[reader.name].unit
            raise DataError(
                f"{reader.table.origin}: {column} {unit} has {rows} rows, and without `time` a source has one row a "
                f'unit. If rows were exported twice, set key = "{column}" under [sources.{reader.name}]; '
                "if they are events, set `time`."
            )
    for trait in plan.traits:
        reader = trait.route.reader
        select = render("checks/repeated_id", plan=plan, reader=reader, where=None, label=trait.label)
        for unit, rows in engine.rows(select) if trait.label else []:
            column = plan.config.sources[reader.name].unit
            raise DataError(
                f"{reader.table.origin}: {column} {unit} has {rows} rows that disagree on a segment, which needs one "
                f'row a unit. To take the first, set key = "{column}" and `time` under [sources.{reader.name}].'
            )


def _refuse_wrong_counts(plan: Plan, engine: Engine, trial: Trial) -> None:
    experiment, reader, table = trial.experiment, trial.reader, trial.reader.table
    for metric in (part for name in experiment.roles for part in plan.config.parts(name)):
        where = " and ".join(table.conditions[sql] for sql in (experiment.where, metric.where) if sql) or "true"
        label, value = table.labels[experiment.variant], table.numbers[metric.value or ""]
        select = render("checks/wrong_count", reader=reader, label=label, hits=value, where=where)
        for variant, units, hits in engine.rows(select):
            raise DataError(
                f"{reader.table.origin}: a row of variant {variant!r} has {metric.value} = {hits:.15g} and "
                f"{plan.config.sources[reader.name].units} = {units:.15g}. Both must be whole numbers, with no more "
                "hits than units: count each unit once."
            )
