"""`Config`, the model of a whole abreport.toml, with its smaller tables and the look-ups that span several tables."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PrivateAttr

from pipeline.config import limits
from pipeline.config.delivery import Chat, Mail, Owner
from pipeline.config.experiment import Experiment
from pipeline.config.metric import Metric
from pipeline.config.prior import OwnPrior
from pipeline.config.source import Source
from pipeline.config.values import Section, Text, Texts, Zone, as_list, fold
from pipeline.model.errors import ConfigError
from pipeline.model.kinds import KINDS

if TYPE_CHECKING:
    from pipeline.config.defaults import WrittenExperiment

Shape = Literal["events", "units", "counts"]

ANY_FLAG = "[discover]"
"""The name of the placeholder experiment that validates [defaults] for discovered flags and stages their columns."""


def _hex_colour(colour: str) -> str:
    match = re.fullmatch(r"\s*#?([0-9a-f]{3}|[0-9a-f]{6})\s*", colour.lower())
    if not match:
        raise ValueError('write a colour such as "#3b5bdb"')
    return "#" + "".join(digit * (6 // len(match[1])) for digit in match[1])


def _amount_of_memory(text: str) -> str:
    if not re.fullmatch(r"\d+(\.\d+)? ?[mgt]i?b", fold(text)):
        raise ValueError('write an amount of memory such as "1.5GB" or "800MB"')
    return text


def _spark_address(text: str) -> str:
    masters = r"local(\[(\*|[1-9]\d*)(, *\d+)?\])?|yarn|k8s://.+|spark://[^/,]+:\d+(,[^/,]+:\d+)*"
    if not re.fullmatch(f"{masters}|sc://.+", text):
        raise ValueError('write "local[*]", "spark://host:7077", "yarn", "k8s://…" or "sc://host:15002"')
    return text


class Exclusion(Section):
    """Units that are left out of every experiment."""

    source: Text
    """The source that lists them."""
    where: Text | None = None
    """SQL that picks the rows whose units are left out. Default: every row."""


class Link(Section):
    """A table that joins two kinds of id."""

    source: Text
    """The source whose rows pair the ids."""
    ids: tuple[Text, Text]
    """Its two id columns, named as the `unit` columns of the sources that it joins."""


class EngineSettings(Section):
    """What runs the SQL."""

    memory: Annotated[str, AfterValidator(_amount_of_memory)] = "1.5GB"
    """Past this, work spills to disk."""
    setup: Texts = ()
    """SQL that is run first."""
    spark: Annotated[Text, AfterValidator(_spark_address)] | None = None
    """A Spark master or Spark Connect address, in place of DuckDB."""


class ReportSettings(Section):
    templates: str | None = None
    """A folder whose templates replace the built-in ones of the same name."""
    logo: str | None = None
    """A picture for the head of each page: PNG, JPEG, GIF, WebP or SVG, up to 100 KB."""
    colour: Annotated[str, AfterValidator(_hex_colour)] | None = None
    """The accent colour, such as "#3b5bdb"."""


class Discover(Section):
    """Analyse every live flag that has no experiment, under [defaults]."""

    where: Text | None = None
    """SQL that picks the flags. Default: all."""


@dataclass(frozen=True)
class SetAside:
    """A table or a file that `load(tolerant=True)` left out because of an error in it."""

    error: str
    owners: Mapping[str, str | None]
    """The experiments that it holds, each with its owner."""
    file: str | None = None
    """The file's path relative to the main config's folder, if a whole file was left out."""


@dataclass(frozen=True)
class ConfigFile:
    """The origin of a loaded config: its file, its experiments as they were typed, and what was set aside."""

    path: Path = field(compare=False)
    config: "Config" = field(compare=False)
    """The whole config as it was loaded, including the ANY_FLAG experiment."""
    written: Mapping[str, "WrittenExperiment"] = field(compare=False, default_factory=dict)
    set_aside: tuple[SetAside, ...] = field(compare=False, default=())

    def refuse_if_set_aside(self, experiment: str) -> None:
        for each in self.set_aside:
            if experiment in each.owners:
                raise ConfigError(each.error)


class Config(Section):
    """An abreport project."""

    timezone: Zone = "UTC"
    """Where days begin."""
    include: Texts = ()
    """Further config files, as globs relative to this one."""
    exclude: Annotated[tuple[Exclusion, ...], BeforeValidator(as_list)] = ()
    """Units left out of every experiment."""
    links: Annotated[tuple[Link, ...], BeforeValidator(as_list)] = ()
    """Tables that join two kinds of id."""
    sources: dict[Text, Source] = Field(default_factory=dict, max_length=limits.SOURCES)
    """Where rows come from."""
    metrics: dict[Text, Metric] = Field(default_factory=dict, max_length=limits.METRICS)
    """What is measured on each unit."""
    experiments: dict[Text, Experiment] = Field(default_factory=dict, max_length=limits.EXPERIMENTS)
    """The experiments, in the order in which they are reported."""
    discover: Discover | None = None
    """Analyse the flags that have no experiment."""
    owners: dict[Text, Owner] = Field(default_factory=dict)
    """Who gets the digest of each `owner`'s experiments."""
    lift_priors: dict[Text, OwnPrior] = Field(default_factory=dict)
    """Priors on the size of lifts, in place of the default."""
    mail: Mail | None = None
    """Who is told, and through which server."""
    slack: Chat | None = None
    """The Slack channels that are told."""
    teams: Chat | None = None
    """The Microsoft Teams channels that are told."""
    report: ReportSettings = Field(default_factory=ReportSettings)
    """How pages look."""
    engine: EngineSettings = Field(default_factory=EngineSettings)

    _folder: Path = PrivateAttr(default_factory=Path.cwd)
    _origin: "ConfigFile | None" = PrivateAttr(None)

    @property
    def folder(self) -> Path:
        """The folder that relative paths start from."""
        return self._folder

    def at(self, folder: Path) -> Self:
        """Return a copy whose relative paths start from `folder`."""
        config = self.model_copy()
        config._folder = folder
        return config

    @property
    def origin(self) -> "ConfigFile | None":
        """The file that this config was loaded from. A narrowed copy, such as `audit` makes, keeps it."""
        return self._origin

    def loaded_from(self, origin: ConfigFile) -> Self:
        config = self.at(origin.path.parent)
        config._origin = origin
        return config

    def with_experiments(self, experiments: dict[str, Experiment]) -> Self:
        """Return a copy with these experiments in place of its own."""
        return self.model_copy(update={"experiments": experiments})

    def conditions(self) -> Iterator[tuple[tuple[str | int, ...], str, str]]:
        """Yield each SQL row filter of the config as (key of its table, source name, SQL)."""
        for number, rule in enumerate(self.exclude):
            if rule.where:
                yield ("exclude", number), rule.source, rule.where
        if self.discover and self.discover.where and self.origin:
            yield ("discover",), self.origin.config.experiments[ANY_FLAG].source, self.discover.where
        for name, metric in self.metrics.items():
            for sql in filter(None, (metric.where, *metric.steps)):
                yield ("metrics", name), metric.source or "", sql
        for name, experiment in self.experiments.items():
            if experiment.where:
                yield ("experiments", name), experiment.source, experiment.where
            if (trigger := experiment.trigger) and trigger.where:
                yield ("experiments", name, "trigger"), trigger.source, trigger.where

    def part_names(self, metric: str) -> list[str]:
        """Return the names of the metrics that `parts` returns."""
        defined = self.metrics[metric]
        return [name for name in (defined.numerator, defined.denominator) if name] or [metric]

    def parts(self, metric: str) -> tuple[Metric, ...]:
        """Return the metrics that read rows for this one: a ratio's numerator and denominator, or else itself.

        Either both parts have a lookback or neither does. A ratio's own lookback replaces theirs.
        """
        defined = self.metrics[metric]
        if not (defined.numerator and defined.denominator):
            return (defined,)
        parts = self.metrics[defined.numerator], self.metrics[defined.denominator]
        if defined.lookback is None and all(part.lookback_length for part in parts):
            return parts
        return tuple(part.model_copy(update={"lookback": defined.lookback}) for part in parts)

    def adjusts(self, experiment: str, metric: str) -> bool:
        """Return whether the metric gets regression adjustment (CUPED) on the standard pre-entry covariates."""
        defined, own, parts = self.experiments[experiment], self.metrics[metric], self.parts(metric)
        if parts[0].lookback is not None:
            return parts[0].lookback is True
        sources = [self.sources[source] for source in (defined.source, *(part.source or "" for part in parts))]
        has_past = all(source.time and not source.units for source in sources)
        return (
            has_past
            and defined.roles[metric] != "secondary"
            and "lookback" in KINDS[own.kind].optional
            and not own.prior
        )

    def wait(self, metric: str) -> timedelta:
        """Return how long after entry a unit's value is complete, which is zero for a metric without a window."""
        return max(part.wait for part in self.parts(metric))

    def without(self, experiment: str, dropped: Collection[str]) -> Self:
        """Return a copy in which an experiment lacks the `dropped` secondary metrics and segments."""
        defined = self.experiments[experiment]
        kept = {
            key: tuple(each for each in getattr(defined, key) if each not in dropped)
            for key in ("secondary", "segments")
        }
        return self.with_experiments(self.experiments | {experiment: defined.model_copy(update=kept)})

    def own_prior(self, experiment: str) -> OwnPrior | None:
        """Return the prior that the experiment names, else the latest in force at its start. None is the default."""
        defined = self.experiments[experiment]
        # With a `length` and no `start`, the roster has set `end` from the first exposure, which gives the start.
        start = defined.end - defined.length + timedelta(days=1) if defined.end and defined.length else defined.start
        if defined.lift_prior or not start:
            return self.lift_priors.get(defined.lift_prior or "")
        in_force = {each.start: each for each in self.lift_priors.values() if each.start and each.start <= start}
        return in_force[max(in_force)] if in_force else None

    def shape(self, experiment: str) -> Shape:
        """Return "counts", "units" (one row per unit, in one source without times) or "events" for its data."""
        defined = self.experiments[experiment]
        source = self.sources[defined.source]
        if source.units:
            return "counts"
        read = {part.source for metric in defined.roles for part in self.parts(metric)}
        return "units" if not source.time and read == {defined.source} else "events"

    def segment(self, experiment: str, name: str) -> tuple[str, str]:
        """Return a segment's source and column. `a.b` is in source `a` if that exists, and else a nested column."""
        source, _, column = name.partition(".")
        return (source, column) if column and source in self.sources else (self.experiments[experiment].source, name)

    def link(self, source: str, other: str) -> Link | None:
        """Return the link between two sources, with its `ids` in their order, or None if their ids join directly."""
        units = [fold(self.sources[name].unit or "") for name in (source, other)]
        for link in self.links:
            for ids in (link.ids, link.ids[::-1]):
                if [fold(column) for column in ids] == units:
                    return link.model_copy(update={"ids": ids})
        return None
