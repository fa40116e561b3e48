"""A changed default never reaches an experiment that is final or closed."""

from contextlib import suppress
from dataclasses import replace

from pipeline.config import Config, Experiment
from pipeline.config.defaults import WrittenExperiment
from pipeline.config.rules import broken_rules
from pipeline.history.definition import definition
from pipeline.model.results import ExperimentResult


def with_final_defaults(
    config: Config, name: str, written: WrittenExperiment, last: ExperimentResult | None
) -> WrittenExperiment:
    """The experiment under the defaults that its `last` result had, if it is final or closed."""
    if not (last and (last.final or "decision" in written.own)):
        return written
    if last.registration:
        earlier = written.with_defaults_of(last.registration)
        if earlier.keys == written.keys:
            return written
        # A secondary metric that has left the config decides nothing, so the rest can stay as it was.
        secondary = [each for each in _listed(earlier.defaults.get("secondary", [])) if each in config.metrics]
        for candidate in (earlier, replace(earlier, defaults={**earlier.defaults, "secondary": secondary})):
            if _alone(config, name, candidate):
                return candidate
        return written
    # A night from before [defaults] existed kept no keys, and its experiments had only their own.
    own = replace(written, defaults={})
    alone = _alone(config, name, own) if written.defaults else None
    return own if alone and definition(alone, name) == last.definition else written


def _listed(names: str | list[str]) -> list[str]:
    return [names] if isinstance(names, str) else names


def _alone(config: Config, name: str, written: WrittenExperiment) -> Config | None:
    """The config with only this experiment. None if it would break a rule."""
    with suppress(ValueError):
        experiments: dict[str, Experiment] = {name: written.experiment(name)}
        if not broken_rules(alone := config.model_copy(update={"experiments": experiments})):
            return alone
    return None
