"""Helpers for reusing a stored result in place of a new one, when an experiment is closed or its result is final."""

from dataclasses import replace
from datetime import date

from pipeline.config import Config
from pipeline.model.results import ExperimentResult, MetricFacts, shown_values


def last_day(config: Config, name: str, day: date) -> date:
    """Return the last day whose data counts for the experiment on the night of `day`."""
    decision = config.experiments[name].decision
    return decision.last_day if decision else day


def has_the_decision(result: ExperimentResult, config: Config) -> bool:
    """Return whether the result and the config have the same decision, or both have none. Notes are ignored."""
    then, now = result.decision, config.experiments[result.name].decision
    return (then.on, then.variant) == (now.on, now.variant) if then and now else not (then or now)


def covers(result: ExperimentResult, day: date) -> bool:
    """Return whether the result's numbers are still those of the data through `day`."""
    return result.as_of == day or bool(result.finished and result.finishes_on and result.finishes_on <= day)


def relabelled(result: ExperimentResult, config: Config) -> ExperimentResult:
    """Return the result with the titles, descriptions and decision that the config has now. No number changes."""
    experiment = config.experiments[result.name]

    def retitled(metric: MetricFacts) -> MetricFacts:
        defined = config.metrics.get(metric.name)
        return replace(metric, title=defined.title) if defined and defined.title else metric

    return replace(
        result,
        title=experiment.title or result.title,
        titles={name: experiment.titles.get(name, title) for name, title in result.titles.items()},
        owner=experiment.owner,
        **shown_values(experiment),
        unit_name=config.sources[experiment.source].unit_name or result.unit_name,
        metrics=tuple(map(retitled, result.metrics)),
        decision=experiment.closure,
    )
