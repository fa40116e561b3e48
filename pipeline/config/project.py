"""The whole of abreport.toml."""

from datetime import timedelta
from pathlib import Path
from typing import Literal

from pydantic import Field, PrivateAttr

from pipeline.config.experiment import Experiment
from pipeline.config.look import Look
from pipeline.config.mail import Mail
from pipeline.config.metric import Metric
from pipeline.config.source import Source
from pipeline.config.values import Section, fold

Shape = Literal["events", "units", "counts"]


class Exclusion(Section):
    source: str
    where: str | None = None
    """SQL that picks the rows whose units are left out. Default: every row."""


class Link(Section):
    source: str
    ids: tuple[str, str]
    """Its two id columns, named as the `unit` columns of the sources that it joins."""


class Engine(Section):
    memory: str = "1.5GB"
    """Past this, work spills to disk."""
    setup: tuple[str, ...] = ()
    """SQL that is run first."""
    spark: str | None = None
    """A Spark master or Spark Connect address, in place of DuckDB."""


class Config(Section):
    timezone: str = "UTC"
    """Where days begin."""
    include: tuple[str, ...] = ()
    """Further config files, as globs relative to this one."""
    exclude: tuple[Exclusion, ...] = ()
    """Units left out of every experiment."""
    links: tuple[Link, ...] = ()
    """Tables that join two kinds of id."""
    sources: dict[str, Source] = Field(default_factory=dict)
    metrics: dict[str, Metric] = Field(default_factory=dict)
    experiments: dict[str, Experiment] = Field(default_factory=dict)
    mail: Mail | None = None
    report: Look = Field(default_factory=Look)
    engine: Engine = Field(default_factory=Engine)

    _folder: Path = PrivateAttr(default_factory=Path.cwd)

    @property
    def folder(self) -> Path:
        """The folder that relative paths start from."""
        return self._folder

    def parts(self, metric: str) -> tuple[Metric, ...]:
        """The metrics that read rows on behalf of this one: a ratio's numerator and denominator, else itself."""
        found = self.metrics[metric]
        if found.numerator and found.denominator:
            return self.metrics[found.numerator], self.metrics[found.denominator]
        return (found,)

    def wait(self, metric: str) -> timedelta:
        """How long after entry a unit's value is complete. Zero for a metric without a window."""
        return max((part.after or timedelta()) + (part.window or timedelta()) for part in self.parts(metric))

    def shape(self, experiment: str) -> Shape:
        """How an experiment's data comes: as counts, as one row a unit (no times, no other metric source), or events."""
        found = self.experiments[experiment]
        source = self.sources[found.source]
        if source.units:
            return "counts"
        read = {part.source for metric in found.roles for part in self.parts(metric)}
        return "units" if not source.time and read == {found.source} else "events"

    def segment(self, experiment: str, name: str) -> tuple[str, str]:
        """The source and the column of a segment. `a.b` is in source `a` if there is one, else a nested column."""
        source, _, column = name.partition(".")
        return (source, column) if column and source in self.sources else (self.experiments[experiment].source, name)

    def link(self, source: str, other: str) -> Link | None:
        """The link that joins two sources, with its `ids` in their order. None where their ids are joined as they are."""
        units = [fold(self.sources[name].unit or "") for name in (source, other)]
        for link in self.links:
            for ids in (link.ids, link.ids[::-1]):
                if [fold(column) for column in ids] == units:
                    return link.model_copy(update={"ids": ids})
        return None
