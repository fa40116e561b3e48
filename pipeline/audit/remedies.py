"""Estimates of the variance that a cap or a lookback (CUPED) would remove from the metrics that have none."""

from collections.abc import Iterator, Sequence
from datetime import date

from pipeline.aggregation import Aggregator
from pipeline.analysis.measurement.baseline import baseline, with_only_metrics
from pipeline.config import Cap, Config, Metric
from pipeline.config.rules import metrics, shapes
from pipeline.model.aggregates import Aggregates

_REMEDIES: dict[str, dict[str, Cap | bool]] = {
    'cap = "99%"': {"cap": Cap(percentile=0.99)},
    "lookback = true": {"lookback": True},
}


def variance_left(config: Config, names: Sequence[str], as_of: date) -> dict[tuple[str, str], dict[str, float]]:
    """Return the share of a lift's variance that each remedy leaves, by (experiment, metric) and config line."""
    tried = {name: list(_possible_remedies(config, name)) for name in names}
    changed = {_trial_name(name, metric, line): defined for name in names for metric, line, defined in tried[name]}
    experiments = {
        name: config.experiments[name].model_copy(
            update={"secondary": (*config.experiments[name].secondary, *(_trial_name(name, *at[:2]) for at in each))}
        )
        for name, each in tried.items()
        if each
    }
    wider = config.model_copy(update={"metrics": config.metrics | changed, "experiments": experiments})
    left: dict[tuple[str, str], dict[str, float]] = {}
    with Aggregator(wider) as aggregator:
        for name, aggregates in aggregator.aggregate(experiments, as_of).items():
            # A lookback reads older rows, and an error in those rows must not fail the audit.
            if not isinstance(aggregates, Aggregates):
                continue
            for metric, line, _ in tried[name]:
                pair = metric, _trial_name(name, metric, line)
                if any(each in aggregates.broken for each in pair):
                    continue
                now, then = (baseline(wider, name, each, aggregates) for each in pair)
                if now.mean and then.mean and now.variance > 0 and then.variance > 0:
                    left.setdefault((name, metric), {})[line] = (
                        then.variance / now.variance * (now.mean / then.mean) ** 2
                    )
    return left


def _trial_name(experiment: str, metric: str, line: str) -> str:
    """Return a name for the metric with the line added. Its line breaks keep it apart from users' names."""
    return f"{metric}\n{line}\n{experiment}"


def _possible_remedies(config: Config, name: str) -> Iterator[tuple[str, str, Metric]]:
    """Yield (metric name, config line, changed metric) for each remedy that is unset and that the rules allow."""
    for metric in config.experiments[name].roles:
        # The changed metric is measured as a secondary one, so it must ask for a deciding metric's default lookback.
        default = {"lookback": True} if config.adjusts(name, metric) else {}
        for line, change in _REMEDIES.items():
            is_set = any(getattr(part, key) is not None for part in config.parts(metric) for key in change)
            if not is_set and change != default:
                defined = config.metrics[metric].model_copy(update=default | change)
                trial = with_only_metrics(config, name, metric).model_copy(
                    update={"metrics": config.metrics | {metric: defined}}
                )
                if not any(metrics.faults(trial)) and not any(shapes.faults(trial)):
                    yield metric, line, defined
