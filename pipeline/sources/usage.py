"""Works out which columns and days of a source the config uses, so that only those are fetched and staged."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, timedelta

from pipeline.config import Config
from pipeline.config.currencies import names_a_currency, unconverted_amounts
from pipeline.config.slices import filters_of
from pipeline.model.aggregates import DISTANT_PAST
from pipeline.sources.typing.fields import matching, may_be_named_in
from pipeline.sources.typing.mentions import BadSyntax, query_of

_ZONES_APART = timedelta(days=2)
_ANY_CURRENCY = "(currency)"
"""A marker in `Usage.texts` that stands for every column that holds a currency code."""


@dataclass(frozen=True)
class Usage:
    texts: frozenset[str] | None = None
    """The column names and SQL expressions with which the config refers to the source. None means all columns."""
    time: str | None = None
    since: date | None = None
    """The first day in use. Earlier rows need not be fetched."""

    days: tuple[str, ...] | None = None
    """The only days to fetch from a database table. The empty string stands for rows without a time."""

    def columns(self, columns: Iterable[str]) -> list[str]:
        columns = list(columns)
        text = "\n".join(self.texts or ())
        has_amounts = _ANY_CURRENCY in (self.texts or ())
        return [
            each for each in columns if may_be_named_in(each, text) or (has_amounts and names_a_currency(each))
        ] or columns

    def time_among(self, columns: Iterable[str]) -> str | None:
        """Return the column by which to filter out earlier days, if it is among these date and time columns."""
        return next(iter(matching(self.time, columns)), None) if self.time and self.since else None


def in_use(config: Config) -> Config:
    """Add back what a narrowed copy of the config left out, so that the copy reads sources as a full night does."""
    if not config.origin:
        return config
    whole = config.origin.config
    differing = {
        f"{name}\n": each for name, each in whole.experiments.items() if config.experiments.get(name) is not each
    }
    joined = {"experiments": config.experiments | differing}
    return config.model_copy(
        update=joined | {key: getattr(whole, key) | getattr(config, key) for key in ("metrics", "sources")}
    )


def usage_of(config: Config, name: str, *, every_column: bool) -> Usage:
    texts = None if every_column else frozenset(filter(None, _texts(config, name)))
    return Usage(texts, config.sources[name].time, first_day_used(config, name))


def usage_by_queries(config: Config, name: str, inner: tuple[str, ...] = ()) -> Usage:
    """Return the columns of a source that other sources' `sql` reads, or passes on to the config's expressions."""
    from pipeline.sources.typing.syntax import reads_unnamed_columns, without_excluded

    texts = {*config.engine.setup}
    for other, query in _queries_naming(config, name).items():
        further = Usage() if other in inner else usage_by_queries(config, other, (*inner, name))
        try:
            if further.texts is None or reads_unnamed_columns(query):
                return Usage()
            texts |= {without_excluded(query), *filter(None, _texts(config, other)), *further.texts}
        except BadSyntax:
            # A query that does not parse reads nothing, and fails when its own source is opened.
            continue
    return Usage(frozenset(texts))


def _queries_naming(config: Config, name: str) -> dict[str, str]:
    queries = {other: query_of(each) for other, each in config.sources.items() if each.sql and not each.database}
    return {other: query for other, query in queries.items() if may_be_named_in(name, query)}


def first_day_staged(config: Config, name: str) -> date | None:
    """Return the first day to stage. Exposures are staged in full, since the checks read those before `start`."""
    return None if any(each.source == name for each in config.experiments.values()) else first_day_used(config, name)


def first_day_used(config: Config, name: str) -> date | None:
    """Return the earliest day whose rows can affect a result, or None if a row of any age can."""
    of_any_age = [rule.source for rule in config.exclude] + [link.source for link in config.links]
    # Of the rows that share a key, the earliest counts.
    if config.sources[name].key or name in of_any_age or _queries_naming(config, name):
        return None
    days = []
    for title, experiment in config.experiments.items():
        if name != experiment.source and name in dict(_attributes(config, title)):
            return None
        parts = [part for metric in experiment.roles if metric in config.metrics for part in config.parts(metric)]
        if name in (experiment.source, experiment.trigger and experiment.trigger.source, *(p.source for p in parts)):
            if not experiment.start:
                return None
            reach = max([DISTANT_PAST, *(part.lookback_length or DISTANT_PAST for part in parts)]) + _ZONES_APART
            days.append(date.fromordinal(max(experiment.start.toordinal() - reach.days, 1)))
    return min(days, default=None)


def _attributes(config: Config, title: str) -> list[tuple[str, str]]:
    """Return (source, column or SQL) for each segment and filter that an experiment reads at a unit's entry."""
    experiment = config.experiments[title]
    return [*(config.segment(title, segment) for segment in experiment.segments), *filters_of(experiment)]


def _texts(config: Config, name: str) -> Iterator[str | None]:
    source = config.sources[name]
    yield from (source.unit, source.time, source.key, source.updated, source.units)
    yield from (sql for _, its_source, sql in config.conditions() if its_source == name)
    yield from (metric.value for metric in config.metrics.values() if metric.source == name)
    if any(part.source == name for metric in config.metrics for part in unconverted_amounts(config, metric)):
        yield _ANY_CURRENCY
    for title, experiment in config.experiments.items():
        if experiment.source == name:
            yield experiment.variant
        yield from (text for holder, text in _attributes(config, title) if holder == name)
    yield from (column for link in config.links if link.source == name for column in link.ids)
