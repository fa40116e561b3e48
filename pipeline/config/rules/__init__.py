"""What must hold between a config's keys. Each rule yields the faults that it finds."""

from pipeline.config.faults import ConfigFault
from pipeline.config.project import Config
from pipeline.config.rules import experiments, metrics, names, shapes


def broken_rules(config: Config) -> list[ConfigFault]:
    # The last stage follows names and relies on each kind's keys, so it runs only once those are sound.
    return [*names.faults(config), *metrics.faults(config), *experiments.faults(config)] or [*shapes.faults(config)]
