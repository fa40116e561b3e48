"""Rules that an experiment's metrics, segments, variants and dates agree with each other."""

from collections.abc import Iterator

from pipeline.config import limits
from pipeline.config.experiment import Experiment
from pipeline.config.faults import ConfigFault, Key, toml_value, unknown
from pipeline.config.project import Config
from pipeline.config.values import fold


def faults(config: Config) -> Iterator[ConfigFault]:
    for name, experiment in config.experiments.items():
        for rule in (_metrics, _segments, _variants, _dates):
            yield from (ConfigFault(("experiments", name, *key), fix) for key, fix in rule(experiment))


def _metrics(experiment: Experiment) -> Iterator[tuple[Key, str]]:
    seen = {experiment.primary: "primary"}
    for role in ("guardrails", "secondary"):
        for place, metric in enumerate(getattr(experiment, role)):
            if metric in seen:
                yield (role, place), f"a metric has one role, and this one is in `{seen[metric]}` already; remove one"
            seen[metric] = role
    if len(seen) > limits.METRICS_AN_EXPERIMENT:
        yield (), f"it has {len(seen):,} metrics; the limit is {limits.METRICS_AN_EXPERIMENT}"
    if experiment.break_even <= -1:
        yield ("break_even",), 'write a gain above "-100%"'


def _segments(experiment: Experiment) -> Iterator[tuple[Key, str]]:
    segments = [fold(segment) for segment in experiment.segments]
    for place, segment in enumerate(segments):
        if segment == fold(experiment.variant):
            yield ("segments", place), "that is the variant's column, so no segment would hold two variants; remove it"
        elif segment in segments[:place]:
            yield ("segments", place), "this is listed twice; remove one"


def _variants(experiment: Experiment) -> Iterator[tuple[Key, str]]:
    if experiment.split is None:
        if experiment.phases:
            yield ("split",), "`phases` say how the split changed; add the split that it began with"
        return
    if experiment.control not in experiment.split:
        yield ("control",), unknown("variant in `split`", experiment.control, experiment.split)
        return
    if not experiment.split[experiment.control]:
        yield ("split",), f"give the control, {toml_value(experiment.control)}, a weight above 0"
    splits: dict[Key, dict[str, float]] = {
        ("phases", place, "split"): phase.split for place, phase in enumerate(experiment.phases)
    }
    # A first phase may have the control alone.
    for key, split in (splits or {("split",): experiment.split}).items():
        if sum(weight > 0 for weight in split.values()) < 2:
            yield key, "at least two variants need a weight above 0; to stop the whole experiment, set `end`"
    for place, phase in enumerate(experiment.phases):
        if not phase.split.get(experiment.control):
            control = toml_value(experiment.control)
            yield ("phases", place, "split"), f"give the control, {control}, a weight, or `end` before this phase"
    weighted = experiment.weighted
    if len(weighted) > limits.VARIANTS:
        yield ("phases",), f"they name {len(weighted)} variants; the limit is {limits.VARIANTS}"
    for variant in experiment.titles:
        if variant not in weighted:
            yield ("titles", variant), unknown("variant in `split`", variant, weighted)
    if experiment.decision and experiment.decision.variant not in weighted:
        yield ("decision", "variant"), unknown("variant in `split`", experiment.decision.variant, weighted)


def _dates(experiment: Experiment) -> Iterator[tuple[Key, str]]:
    start, end = experiment.start, experiment.end
    if start and end and end < start:
        yield ("end",), f"that is before `start`, {start}; correct one of them"
    if start and experiment.decision and experiment.decision.on <= start:
        yield ("decision", "on"), f"only data before this day is used; write a day after `start`, {start}"
    earlier = start
    for place, phase in enumerate(experiment.phases):
        if earlier and phase.start <= earlier:
            yield ("phases", place, "from"), f"phases follow `start` and each other; write a day after {earlier}"
        elif end and phase.start > end:
            yield ("phases", place, "from"), f"no unit enters after `end`, {end}; move `end` or remove this phase"
        earlier = phase.start
