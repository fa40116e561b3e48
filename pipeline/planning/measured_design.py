"""A design from a config, with the baselines and the traffic that its data shows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np

from pipeline.aggregation import Aggregator
from pipeline.analysis.decision.schedule import is_replaced, lift_prior
from pipeline.analysis.measurement.baseline import Baseline, baseline, with_only_metrics
from pipeline.analysis.outlook.traffic import project
from pipeline.config import Config, Experiment, limits
from pipeline.config.faults import require
from pipeline.config.rules import shapes
from pipeline.model.aggregates import Aggregates
from pipeline.model.errors import DataError
from pipeline.planning.design import Design
from pipeline.text.numbers import listing

_LEAST_UNITS = 100
_FROM_NUMBERS = "Plan from numbers instead, with --baseline and --daily."


@dataclass(frozen=True)
class MeasuredDesign:
    design: Design
    experiment: str
    """The experiment whose control was measured."""
    traffic: list[float] | None
    """The units that entered on each day so far, then those expected on later days. None for data without times."""
    days: int | None
    """The days from the planned experiment's `start` to its `end`."""


def measure_design(
    config: Config, name: str, metric: str | None, as_of: date, progress: Callable[[str], None]
) -> MeasuredDesign:
    """Measure the design for `name`: a metric, or an experiment whose primary `metric` can replace."""
    if metric is not None:
        require("metric", metric, config.metrics, "--metric")
    require("experiment or metric", name, [*config.experiments, *config.metrics])
    planned = config.experiments.get(name)
    primary = metric or (planned.primary if planned else name)
    guardrails = tuple(each for each in planned.guardrails if each != primary) if planned else ()

    def relevance(other: str) -> tuple[bool, bool, date, date]:
        each = config.experiments[other]
        last_day = min(each.decision.on if each.decision else as_of, each.end or as_of, as_of)
        return other == name, primary in each.roles, last_day, each.start or date.min

    # An experiment that has not begun borrows the units of the latest one that draws on the same source.
    for lender in sorted(config.experiments, key=relevance, reverse=True):
        trial = with_only_metrics(config, lender, primary, guardrails)
        if (planned and config.experiments[lender].source != planned.source) or any(shapes.faults(trial)):
            continue
        with Aggregator(trial) as aggregator:
            aggregates = aggregator.aggregate([lender], as_of, progress)[lender]
        if isinstance(aggregates, DataError):
            raise aggregates
        if all(each.by_day.n[0].sum() >= _LEAST_UNITS for each in aggregates.metrics.values()):
            return _design(config, name, trial, lender, aggregates, as_of + timedelta(1))
    raise DataError(
        f"By {as_of}, no experiment has {_LEAST_UNITS} control units that have completed "
        f"{listing([primary, *guardrails])}. {_FROM_NUMBERS}"
    )


def _design(
    config: Config, name: str, trial: Config, lender: str, aggregates: Aggregates, tomorrow: date
) -> MeasuredDesign:
    primary, *guardrails = (
        _usable_baseline(trial, lender, each, aggregates) for each in trial.experiments[lender].roles
    )
    if not primary:
        raise DataError(
            f"In the control of {lender}, {trial.experiments[lender].primary} is 0 or does not vary, "
            f"so there is no lift to plan for. {_FROM_NUMBERS}"
        )
    planned = config.experiments.get(name)
    split = [1.0, 1.0]
    if planned and (weights := planned.phases[-1].split if planned.phases else planned.split):
        challengers = [weight for each, weight in weights.items() if each != planned.control]
        split = [weights.get(planned.control, 0), *challengers]
    elif lender == name and len(aggregates.variants) > 1:
        split = aggregates.weights[:, -1].tolist()
    if not split[0]:
        raise DataError(
            f"The control of {name} has a weight of 0, so there is nothing to compare with. {_FROM_NUMBERS}"
        )
    # A stopped arm gets no units.
    split = [weight for weight in split if weight]
    # A metric is planned as a test that starts tomorrow, under the prior that is then in force.
    fresh = trial.experiments[lender].model_copy(update={"start": tomorrow, "lift_prior": None})
    design = Design(
        primary=primary,
        # A guardrail without any event holds nothing back, so it is left out.
        guardrails=tuple(filter(None, guardrails)),
        split=tuple(weight / sum(split) for weight in split),
        timed=aggregates.days[0] is not None,
        is_replaced=is_replaced(trial, lender, trial.experiments[lender].primary),
        prior=lift_prior(config.with_experiments({name: planned or fresh}), name),
    )
    if planned:
        design = replace(design, break_even=planned.break_even, min_days=planned.min_days)
    days = (planned.end - planned.start).days + 1 if planned and planned.start and planned.end else None
    return MeasuredDesign(design, lender, _traffic(trial.experiments[lender], aggregates), days)


def _usable_baseline(config: Config, name: str, metric: str, aggregates: Aggregates) -> Baseline | None:
    each = baseline(config, name, metric, aggregates)
    return each if each.mean and each.variance > 0 else None


def _traffic(experiment: Experiment, aggregates: Aggregates) -> list[float] | None:
    if (last := aggregates.days[-1]) is None:
        return None
    traffic = project(experiment, replace(aggregates, as_of=last), last + timedelta(limits.DAYS))
    return [float(units) for units in np.bincount(traffic.days - traffic.days[0], traffic.units.sum(0))]
