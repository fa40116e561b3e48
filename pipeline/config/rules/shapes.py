"""Rules that an experiment's sources have the times and ids that its windows, phases, triggers and joins need."""

from collections.abc import Iterator
from dataclasses import replace

from pipeline.config.faults import ConfigFault, Key, unknown
from pipeline.config.project import Config
from pipeline.config.slices import filters_of
from pipeline.model.kinds import KINDS


def faults(config: Config) -> Iterator[ConfigFault]:
    for name in config.experiments:
        yield from (replace(fault, experiment=name) for fault in _of_experiment(config, name))


def _of_experiment(config: Config, name: str) -> Iterator[ConfigFault]:
    experiment = config.experiments[name]
    source = config.sources[experiment.source]
    if source.time and not source.unit and not source.units:
        yield ConfigFault(
            ("sources", experiment.source, "unit"),
            "rows with a `time` are events, which need the column of the unit's id; add it, or remove `time` if "
            "each row is one unit",
        )
        return
    if experiment.length and not source.time:
        yield ConfigFault(
            ("experiments", name, "length"),
            f"its days count from the first exposure, and {experiment.source} has no `time`; set `end` instead",
        )
    if experiment.phases and not source.time:
        yield ConfigFault(
            ("experiments", name, "phases"),
            f"phases go by the day of entry, and {experiment.source} has no `time`; add one there",
        )
    yield from _trigger(config, name)
    for metric in experiment.roles:
        yield from _metric(config, name, metric)
    for place, segment in enumerate(experiment.segments):
        yield from _join(config, name, config.segment(name, segment)[0], ("experiments", name, "segments", place))
    for source_name, _ in filters_of(experiment):
        yield from _join(config, name, source_name, ("experiments", name))
    for place, exclusion in enumerate(config.exclude):
        yield from _join(config, name, exclusion.source, ("exclude", place, "source"))
        if exclusion.source == experiment.source and not exclusion.where:
            yield ConfigFault(("exclude", place, "where"), f"every unit of {name} would be left out; say which rows")


def _trigger(config: Config, name: str) -> Iterator[ConfigFault]:
    experiment, key = config.experiments[name], ("experiments", name, "trigger")
    if not experiment.trigger:
        return
    source = experiment.trigger.source
    if source not in config.sources:
        yield ConfigFault((*key, "source"), unknown("source", source, config.sources))
    elif config.shape(name) == "counts":
        yield ConfigFault(key, f"{experiment.source} holds counts, which follow no unit over time; remove this key")
    elif untimed := [each for each in (experiment.source, source) if not config.sources[each].time]:
        yield ConfigFault(key, f"a trigger needs times, and {untimed[0]} has no `time`; add one there")
    elif experiment.phases:
        yield ConfigFault(
            key,
            "units trigger later than they were assigned, so `phases` cannot be told apart; set `start` to the "
            "last phase's first day, and `split` to its weights",
        )
    else:
        yield from _join(config, name, source, (*key, "source"))


def _metric(config: Config, name: str, metric_name: str) -> Iterator[ConfigFault]:
    experiment, metric = config.experiments[name], config.metrics[metric_name]
    if metric.prior and experiment.phases:
        yield ConfigFault(
            ("metrics", metric_name, "prior"),
            f"{name} has `phases`, where the posterior is normal and takes no prior; give it a metric without one",
        )
    part_names = config.part_names(metric_name)
    for part_name, part in zip(part_names, config.parts(metric_name), strict=True):
        assert part.source
        if unjoinable := [*_join(config, name, part.source, ("metrics", part_name, "source"))]:
            yield from unjoinable
            continue
        if config.shape(name) == "units" and not (KINDS[part.kind].needs_times or KINDS[part.kind].takes_unit_rows):
            yield ConfigFault(
                ("metrics", part_name, "kind"),
                f"a {part.kind} needs events, and {part.source} has one row a unit; add `time` there, or change `kind`",
            )
        # A kind such as a funnel needs only the order of its own rows; the other keys count from the moment of entry.
        for key in ("window", "after", "lookback", "steps" if part.steps else "kind"):
            if getattr(part, key) in (None, (), False) or (key == "kind" and not KINDS[part.kind].needs_times):
                continue
            at = ("metrics", metric_name if key == "lookback" and metric.lookback else part_name, key)
            timed = [part.source] if key in ("steps", "kind") else [part.source, experiment.source]
            if config.shape(name) == "counts":
                yield ConfigFault(
                    at, f"{experiment.source} holds counts, which follow no unit over time; remove this key"
                )
            elif untimed := [source for source in timed if not config.sources[source].time]:
                yield ConfigFault(
                    at, f"this needs times, and {untimed[0]} has no `time`; add one there, or remove this key"
                )


def _join(config: Config, name: str, other: str, key: Key) -> Iterator[ConfigFault]:
    """Yield a fault if the source `other` cannot be joined to the experiment's exposures."""
    own = config.experiments[name].source
    if other == own:
        return
    for source in (own, other):
        problem = f"the experiment {name} reads {own}, and {source}"
        if config.sources[source].units:
            yield ConfigFault(key, f"{problem} holds counts, which join no other source; use {own} here")
            return
        if not config.sources[source].unit:
            yield ConfigFault(key, f"{problem} has no `unit` to join the two by; add the id's column there")
            return
