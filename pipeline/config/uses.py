"""Which sources an experiment reads, and which columns and expressions it asks of each."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from pipeline.config.currencies import unconverted_amounts
from pipeline.config.project import ANY_FLAG, Config, Exclusion
from pipeline.config.slices import filters_of
from pipeline.model.kinds import KINDS
from pipeline.model.table import Needs


def needs_of(config: Config, names: Iterable[str], *, with_exposures: bool = True) -> dict[str, Needs]:
    """Return the columns and SQL that the experiments need, by source, optionally without their exposures' own."""
    asked: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for name in names:
        for source, how, text in _uses(config, name, with_exposures):
            asked[source][how].update([text] if text else [])
    return {source: Needs(**{how: frozenset(texts) for how, texts in uses.items()}) for source, uses in asked.items()}


def measured_sources(config: Config, name: str) -> list[str]:
    """Return the names of an experiment's exposure source, then of its trigger's and its metrics' sources."""
    experiment = config.experiments[name]
    read = (part.source for metric in experiment.roles for part in config.parts(metric) if part.source)
    return list(dict.fromkeys([experiment.source, *([experiment.trigger.source] if experiment.trigger else []), *read]))


def exclusions(config: Config, source: str) -> list[Exclusion]:
    """Return the `exclude` rules that apply to this source: its own, and any that can be joined to it by id."""
    ids = {name for name, defined in config.sources.items() if defined.unit}
    return [rule for rule in config.exclude if rule.source == source or {rule.source, source} <= ids]


def _uses(config: Config, name: str, with_exposures: bool) -> Iterator[tuple[str, str, str | None]]:
    """Yield (source, field of `Needs`, column or SQL) for everything that one experiment reads."""
    experiment = config.experiments[name]
    uses = [(experiment.source, "labels", experiment.variant), (experiment.source, "conditions", experiment.where)]
    if experiment.flag:
        uses.append((experiment.source, "labels", experiment.flag))
    if name.strip() == ANY_FLAG and config.discover:
        uses.append((experiment.source, "conditions", config.discover.where))
    for segment in experiment.segments:
        source, column = config.segment(name, segment)
        uses.append((source, "labels", column))
    uses += [(source, "conditions", where) for source, where in filters_of(experiment)]
    if not with_exposures:
        uses = [use for use in uses if use[0] != experiment.source]
    if experiment.trigger:
        uses.append((experiment.trigger.source, "conditions", experiment.trigger.where))
    uses += [(rule.source, "conditions", rule.where) for rule in exclusions(config, experiment.source)]
    for part in (part for metric in experiment.roles for part in config.parts(metric)):
        source = part.source or experiment.source
        uses += [(source, "conditions", text) for text in (part.where, *part.steps)]
        uses.append((source, KINDS[part.kind].value_type, part.value))
    for part in (part for metric in experiment.roles for part in unconverted_amounts(config, metric)):
        uses.append((part.source or experiment.source, "amounts", part.value))
    yield from uses
    for source in dict.fromkeys(source for source, _, _ in uses):
        if link := config.link(experiment.source, source):
            yield from ((link.source, "ids", column) for column in link.ids)
