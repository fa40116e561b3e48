"""How much a cap, or an adjustment for each unit's past, would help the metrics that have none."""

from collections.abc import Iterator, Sequence
from datetime import date

from pipeline.aggregation import Aggregator
from pipeline.analysis.measurement.baseline import baseline, measuring
from pipeline.config import Cap, Config, Metric
from pipeline.config.rules import metrics, shapes
from pipeline.model.aggregates import Aggregates

_CHANGES: dict[str, dict[str, Cap | bool]] = {
    'cap = "99%"': {"cap": Cap(percentile=0.99)},
    "lookback = true": {"lookback": True},
}


def variance_left(config: Config, names: Sequence[str], as_of: date) -> dict[tuple[str, str], dict[str, float]]:
    """By experiment and metric, then by the line to add: the share of a lift's variance that it leaves."""
    tried = {name: list(_possible(config, name)) for name in names}
    changed = {_trial(name, metric, line): defined for name in names for metric, line, defined in tried[name]}
    experiments = {
        name: config.experiments[name].model_copy(
            update={"secondary": (*config.experiments[name].secondary, *(_trial(name, *at[:2]) for at in each))}
        )
        for name, each in tried.items()
        if each
    }
    wider = config.model_copy(update={"metrics": config.metrics | changed, "experiments": experiments})
    left: dict[tuple[str, str], dict[str, float]] = {}
    with Aggregator(wider) as aggregator:
        for name, aggregates in aggregator.aggregate(experiments, as_of).items():
            # A lookback reads older rows, and a fault among those is none of the experiment's.
            if not isinstance(aggregates, Aggregates):
                continue
            for metric, line, _ in tried[name]:
                pair = metric, _trial(name, metric, line)
                if any(each in aggregates.broken for each in pair):
                    continue
                now, then = (baseline(wider, name, each, aggregates) for each in pair)
                if now.mean and then.mean and now.variance > 0 and then.variance > 0:
                    left.setdefault((name, metric), {})[line] = (
                        then.variance / now.variance * (now.mean / then.mean) ** 2
                    )
    return left


def _trial(experiment: str, metric: str, line: str) -> str:
    """A name for the metric with the line added, which no config can hold."""
    return f"{metric}\n{line}\n{experiment}"


def _possible(config: Config, name: str) -> Iterator[tuple[str, str, Metric]]:
    """(metric, line, the metric with it) wherever the config would accept the line."""
    for metric in config.experiments[name].roles:
        # A trial is measured as a secondary metric, so it must ask for what a metric that decides has by default.
        default = {"lookback": True} if config.adjusts(name, metric) else {}
        for line, change in _CHANGES.items():
            is_set = any(getattr(part, key) is not None for part in config.parts(metric) for key in change)
            if not is_set and change != default:
                defined = config.metrics[metric].model_copy(update=default | change)
                trial = measuring(config, name, metric).model_copy(
                    update={"metrics": config.metrics | {metric: defined}}
                )
                if not any(metrics.faults(trial)) and not any(shapes.faults(trial)):
                    yield metric, line, defined
