"""A running experiment's forecast: whether it will be decided, and when."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

import numpy as np

from pipeline.analysis.decision.schedule import Schedule, keeps_growing, nights_to_wait
from pipeline.analysis.measurement.metrics import OVERALL, Measured
from pipeline.analysis.outlook.call_chances import MetricOutlook, chances, is_unlikely
from pipeline.analysis.outlook.traffic import Traffic, information, precision_growth, project
from pipeline.config import Config, limits
from pipeline.model.aggregates import Aggregates, Counts
from pipeline.model.results import Forecast
from pipeline.stats.arrays import quiet, take

_MOST_NIGHTS = 60


def forecast(
    config: Config, name: str, aggregates: Aggregates, metrics: Sequence[Measured], timing: Schedule
) -> Forecast | None:
    """Return the forecast. There is none without an end or times, with a stale source, or without standard errors."""
    experiment, tonight = config.experiments[name], aggregates.as_of
    end, last = experiment.end, timing.finishes_on
    if not (end and last and timing.min_days_met_on and aggregates.variants[1:]) or (last - tonight).days > limits.DAYS:
        return None
    primary, *guardrails = deciding = [metric for metric in metrics if metric.facts.role != "secondary"]
    if timing.waits_for(None) or any(timing.waits_for(metric.facts.name) for metric in deciding):
        return None
    guardrails = [metric for metric in guardrails if not metric.eventless[OVERALL].all()]
    barred = [primary, *(metric for metric in guardrails if metric.facts.margin is not None)]
    if not all((metric.effect.standard_error[OVERALL] > 0).all() for metric in barred):
        return None

    nights = _nights(tonight, last, [timing.min_days_met_on.toordinal(), timing.rule.calendar.planned_finish])
    traffic = project(experiment, aggregates, end)
    days = [date.fromordinal(night) for night in nights[1:]]
    prospects = {each.facts.name: _prospect(config, name, aggregates, each, traffic, nights, end) for each in deciding}
    first = prospects.pop(primary.facts.name)
    # A guardrail without any event has no margin to prove.
    margins = dict.fromkeys(prospects) | {each.facts.name: each.facts.margin for each in guardrails}
    odds = chances(replace(timing.rule, margins=margins), nights[1:], first, prospects)
    chance = float(odds.call[-1])
    return Forecast(
        by=last,
        chance=chance,
        chance_win=float(odds.win[-1]),
        likely_on=days[int(np.argmax(odds.call >= chance / 2))] if chance else None,
        unlikely=timing.allows_win and bool(is_unlikely(chance, first.precision[-1].max())),
    )


def _nights(tonight: date, last: date, milestones: Sequence[float]) -> Counts:
    """List tonight and the coming nights as ordinals. A long run's later nights are thinned, but for `milestones`."""
    left = (last - tonight).days
    ahead = np.arange(left + 1) if left <= _MOST_NIGHTS else np.rint(left * np.linspace(0, 1, _MOST_NIGHTS) ** 1.5)
    kept = np.clip(np.subtract(milestones, tonight.toordinal()), 1, left)
    return np.asarray(tonight.toordinal() + np.union1d(ahead, kept).astype(int))


@quiet
def _prospect(
    config: Config, name: str, aggregates: Aggregates, metric: Measured, traffic: Traffic, nights: Counts, end: date
) -> MetricOutlook:
    facts, effect = metric.facts, take(metric.effect, OVERALL)
    precision, from_control = information(traffic, nights - nights_to_wait(config, name, facts.name, aggregates))
    control_share = np.nan_to_num((from_control[-1] - from_control[0]) / (precision[-1] - precision[0]))
    if keeps_growing(config, name, facts.name):
        by_day = aggregates.metrics[facts.name].by_day
        precision = precision * precision_growth(traffic, by_day, np.minimum(nights, end.toordinal()))[:, None]
    # A window of hours may have closed for some of a day's units, so there can be a result before a whole day counts.
    tonight = np.where(precision[0] > 0, precision[0], np.nan_to_num(precision).max(0) / len(nights))
    growth = np.maximum.accumulate(np.nan_to_num(precision[1:] / tonight))
    growth = np.where(np.isnan(effect.standard_error), growth, np.maximum(growth, 1))
    return MetricOutlook(effect, growth, control_share.clip(0, 1), metric.lower_is_better)
