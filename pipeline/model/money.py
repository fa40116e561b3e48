"""Chooses the metric that says what a change is worth in money."""

from collections.abc import Container

from pipeline.model.kinds import KINDS
from pipeline.model.results import ExperimentResult, MetricFacts


def is_money(metric: MetricFacts) -> bool:
    return bool(metric.currency) and not KINDS[metric.kind].is_rate


def broadest_money(experiment: ExperimentResult, doubted: Container[str] = ()) -> MetricFacts | None:
    """The higher-is-better money metric with the largest control mean, leaving out those that are `doubted`.

    A narrower metric would count sales that only moved from elsewhere. A cost is taken only where there is no such
    metric and the primary is wanted lower too, since refunds do not say what more conversions are worth.
    """
    sizes = {row.metric: abs(row.control_mean or 0) for row in experiment.results if row.segment is None}
    money = [
        metric
        for metric in experiment.metrics
        if is_money(metric) and KINDS[metric.kind].adds_up and metric.name not in doubted
        if metric.better in ("higher", experiment.metrics[0].better)
    ]
    return max(money, key=lambda metric: (metric.better == "higher", sizes.get(metric.name, 0)), default=None)
