"""Traces a data error to the experiment, secondary metric or segment that causes it, so that the rest can still run."""

from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from typing import TypeVar

from pipeline.aggregation import clock, steps
from pipeline.aggregation.data_validation import readers_checked, refuse_impossible_rows
from pipeline.aggregation.plan import ExperimentQuery, Plan
from pipeline.aggregation.readers import Reader
from pipeline.config import Config
from pipeline.engines import Engine, make
from pipeline.model.errors import DataError
from pipeline.sql_rendering import render

Result = TypeVar("Result")
Screening = DataError | dict[str, DataError]
"""The error that fails a whole experiment, or else the errors of its secondary metrics and segments, by name."""


class ExperimentFaults(DataError):
    """A pass found that the data of some of its experiments does not fit their config."""

    def __init__(self, by_name: Mapping[str, DataError]) -> None:
        first = next(iter(by_name.values()))
        super().__init__(str(first), public=first.public)
        self.by_name = by_name


def for_each_experiment(plan: Plan, work: Callable[[ExperimentQuery], Result]) -> dict[str, Result]:
    """Return the result of `work` by experiment name. If it fails for any, raise all the errors together."""
    results, faults = {}, {}
    for query in plan.experiments:
        try:
            results[query.name] = work(query)
        except DataError as error:
            faults[query.name] = error
    if faults:
        raise ExperimentFaults(faults)
    return results


def screen(config: Config, name: str, test: Callable[[Config], object]) -> Screening:
    """Run `test` on an experiment. If it fails, find whether only secondary metrics or segments are to blame."""

    def fault(dropped: set[str]) -> DataError | None:
        try:
            test(config.without(name, dropped) if dropped else config)
        except DataError as error:
            return error
        return None

    experiment = config.experiments[name]
    extras = [*experiment.secondary, *experiment.segments]
    if not (whole := fault(set())):
        return {}
    if bare := fault(set(extras)) if extras else whole:
        return bare
    return {extra: error for extra in extras if (error := fault(set(extras) - {extra}))} or whole


class RowValidator:
    """Finds the errors that only show when an expression is evaluated on real rows. Each expression is scanned once."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._faults: dict[str, DataError | None] = {}

    def validate(self, plan: Plan) -> None:
        """Raise the first fault in the rows that the plan's one experiment can reach."""
        for reader, sql, since, until in _expressions(plan):
            select = render("checks/evaluates", reader=reader, expression=sql, since=since, until=until)
            if select not in self._faults:
                try:
                    self._engine.rows(select)
                    self._faults[select] = None
                except DataError as error:
                    self._faults[select] = error
            if fault := self._faults[select]:
                raise fault
        make(self._engine, steps.deduplication(plan, readers_checked(plan)))
        refuse_impossible_rows(plan, self._engine)


def _expressions(plan: Plan) -> Iterator[tuple[Reader, str, datetime | None, datetime]]:
    """Yield (source, SQL, since, until) for each expression that the plan's one experiment evaluates."""
    query, tonight = plan.experiments[0], plan.as_of_end
    whole = [(query.reader, query.where), (query.reader, query.reader.table.units), *plan.labels.values()]
    whole += [(each.route.reader, each.label or each.condition) for each in plan.attributes.values()]
    yield from ((reader, sql, None, tonight) for reader, sql in whole if sql)
    for part in (part for parts in query.parts.values() for part in parts):
        since = query.starts_at and clock.moved(query.starts_at, min(window.since for window in part.windows))
        until = min(query.closes_at + part.metric.wait, tonight)
        conditions = [part.condition(step) for step in part.metric.steps or [""]]
        yield from ((part.route.reader, sql, since, until) for sql in (*conditions, part.value) if sql)
