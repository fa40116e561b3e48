"""Validation rules that span several keys or tables of a config. Each rule yields the faults that it finds."""

from pipeline.config.faults import ConfigFault
from pipeline.config.project import Config
from pipeline.config.rules import experiments, metrics, names, shapes


def broken_rules(config: Config) -> list[ConfigFault]:
    # The shape rules look up names and rely on each kind's keys, so they run only if the other rules pass.
    return [*names.faults(config), *metrics.faults(config), *experiments.faults(config)] or [*shapes.faults(config)]
