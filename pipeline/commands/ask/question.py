"""Turns the options of `ask` into a `Slice`, and refuses filters on post-treatment columns (set after entry)."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import Any

from pipeline.config import Config, Metric
from pipeline.config.faults import require
from pipeline.config.rules import shapes
from pipeline.config.slices import Slice, UnitFilter, filters_of
from pipeline.config.values import fold
from pipeline.model.errors import ConfigError
from pipeline.sources.typing.mentions import BadSyntax, Mention, spliced
from pipeline.sources.typing.syntax import columns_in, conjuncts
from pipeline.sql_rendering import name as quoted
from pipeline.text import numbers

WHY_NOT_AFTER_ENTRY = (
    "A variant can change what happens after entry, so groups that are picked by it hold different people, and "
    "differ even where the variant does nothing."
)


@dataclass(frozen=True)
class SliceQuestion:
    where: str | None
    by: tuple[str, ...]
    metrics: tuple[str, ...]
    first_day: date | None
    last_day: date | None

    def population(self, units: str, *, has_trigger: bool) -> str:
        """Return the sentence that says which units the answer covers."""
        days = [f"{word} {numbers.day(day)}" for word, day in (("from", self.first_day), ("to", self.last_day)) if day]
        limits = [
            *(["met the trigger"] if has_trigger else []),
            *([f"entered {' '.join(days)}"] if days else []),
            *([f"had “{self.where.strip()}” when first exposed"] if self.where else []),
        ]
        return f"This answer covers {f'the {units} who {numbers.listing(limits)}' if limits else f'all {units}'}."


def sliced(config: Config, name: str, question: SliceQuestion) -> Config:
    """Return the config with the question's `Slice` as its only experiment."""
    experiment, first, last = config.experiments[name], question.first_day, question.last_day
    if len(question.by) > 2:
        raise ConfigError("--by can be given twice at most. Narrow the question with --where instead.")
    if (first or last) and not config.sources[experiment.source].time:
        raise ConfigError(f"--from and --to are days of entry, and {experiment.source} has no `time`.")
    if first and last and first > last:
        raise ConfigError(f"--from {first} is after --to {last}. Give the first day of entry, then the last.")
    for metric in question.metrics:
        require("metric", metric, config.metrics, "--metric")
    for column in question.by:
        _refuse_outcome(config, name, *config.segment(name, column))
    asked = {metric: experiment.roles.get(metric, "secondary") for metric in question.metrics or experiment.roles}
    changes: dict[str, Any] = {
        "primary": experiment.primary if experiment.primary in asked else next(iter(asked)),
        "guardrails": tuple(metric for metric in experiment.guardrails if metric in asked),
        "asked": dict(sorted(asked.items(), key=lambda each: each[1] != "primary")),
        "segments": question.by,
        "filters": tuple(_filters(config, name, question.where)) if question.where else (),
        "first_entry_day": first,
        "last_entry_day": last,
    }
    config = config.with_experiments({name: Slice.model_construct(**dict(experiment) | changes)})
    for fault in shapes.faults(config):
        raise ConfigError(f"This question cannot be answered: {fault.fix}.")
    return config


def _filters(config: Config, name: str, where: str) -> Iterator[UnitFilter]:
    """Split `where` at its top-level `and`s, and yield each part as a filter on the one source that it reads."""
    try:
        parts = {part: columns_in(part, "flag") for part in conjuncts(where)}
    except BadSyntax as error:
        raise ConfigError(f"--where `{where}` is not valid SQL: {error}.") from None
    for part, mentions in parts.items():
        places = {mention: config.segment(name, ".".join(mention.path)) for mention in mentions}
        for source, column in places.values():
            _refuse_outcome(config, name, source, column)
        source, *others = dict.fromkeys(source for source, _ in places.values()) or [config.experiments[name].source]
        if others:
            raise ConfigError(
                f"--where `{part}` names columns of both {source} and {others[0]}. Join conditions on different "
                "sources with `and`."
            )
        qualified = (mention for mention, (_, column) in places.items() if column != ".".join(mention.path))
        yield UnitFilter(source, spliced(part, map(_without_source, qualified)))


def _without_source(mention: Mention) -> tuple[int, int, str]:
    return mention.start, mention.end, ".".join(map(quoted, mention.path[1:]))


def _refuse_outcome(config: Config, name: str, source: str, column: str) -> None:
    """Raise ConfigError if the column is the variant, or an outcome that a metric reads and no listed segment."""
    experiment = config.experiments[name]
    if source == experiment.source and fold(column) == fold(experiment.variant):
        raise ConfigError(f"{column} names the variant, and each answer compares the variants. Leave it out.")
    if (source, fold(column)) in {(holder, fold(each)) for holder, each in _segments(config, name)}:
        return
    for title, metric in config.metrics.items():
        if metric.source != source or fold(column) not in _columns(metric.value, *_row_conditions(metric)):
            continue
        # If exposures and a metric's events share a source and one column separates them, exposures hold no outcome.
        is_shared = source == experiment.source and config.sources[source].time
        if not (is_shared and _columns(experiment.where) & _columns(*_row_conditions(metric))):
            raise _set_after_entry(column, title)


def refuse_outcomes_of_other_sources(config: Config, name: str) -> None:
    """Raise a clearer error than "unknown column" if the question names a metric or a column that a metric reads."""
    experiment = config.experiments[name]
    own = [where for source, where in filters_of(experiment) if source == experiment.source]
    for column in sorted(_columns(*own) | set(map(fold, experiment.segments))):
        for title, metric in config.metrics.items():
            if column == fold(title) or column in _columns(metric.value, *_row_conditions(metric)):
                raise _set_after_entry(column, title) from None


def _set_after_entry(column: str, metric: str) -> ConfigError:
    return ConfigError(
        f"{column} is set after entry, since the metric {metric} measures it. {WHY_NOT_AFTER_ENTRY} To see whether "
        f"it moved, ask for --metric {metric}."
    )


def _segments(config: Config, name: str) -> Iterator[tuple[str, str]]:
    return (config.segment(name, segment) for segment in config.experiments[name].segments)


def _row_conditions(metric: Metric) -> tuple[str | None, ...]:
    return metric.where, *metric.steps


def _columns(*expressions: str | None) -> set[str]:
    """Return the folded column names in SQL expressions. Text that does not parse is taken as one column's name."""
    names = set()
    for sql in filter(None, expressions):
        try:
            names |= {fold(".".join(mention.path)) for mention in columns_in(sql, "any")}
        except BadSyntax:
            names.add(fold(sql))
    return names
