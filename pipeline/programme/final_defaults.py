"""Keeps final and closed experiments on their stored defaults, so that editing [defaults] does not change them."""

from contextlib import suppress
from dataclasses import replace

from pipeline.config import Config, Experiment
from pipeline.config.defaults import WrittenExperiment
from pipeline.config.rules import broken_rules
from pipeline.config.values import one_or_many
from pipeline.history.definition import definition
from pipeline.model.results import ExperimentResult


def with_final_defaults(
    config: Config, name: str, written: WrittenExperiment, last: ExperimentResult | None
) -> WrittenExperiment:
    """Return the experiment with the defaults of its `last` result if it is final or closed, and else unchanged."""
    if not (last and (last.final or "decision" in written.own)):
        return written
    if last.registration:
        earlier = written.with_defaults_of(last.registration)
        if earlier.keys == written.keys:
            return written
        # A secondary metric that has left the config decides nothing, so the rest can stay as it was.
        secondary = [each for each in one_or_many(earlier.defaults.get("secondary", [])) if each in config.metrics]
        for candidate in (earlier, replace(earlier, defaults={**earlier.defaults, "secondary": secondary})):
            if _with_only(config, name, candidate):
                return candidate
        return written
    # Older nights store no registration. Ignore [defaults] if that reproduces the stored definition hash.
    own = replace(written, defaults={})
    alone = _with_only(config, name, own) if written.defaults else None
    return own if alone and definition(alone, name) == last.definition else written


def _with_only(config: Config, name: str, written: WrittenExperiment) -> Config | None:
    """Return the config with only this experiment, or None if that config is invalid."""
    with suppress(ValueError):
        experiments: dict[str, Experiment] = {name: written.experiment(name)}
        if not broken_rules(alone := config.with_experiments(experiments)):
            return alone
    return None
