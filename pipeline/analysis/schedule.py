"""The calendar of an experiment: when it may win, when it is finished, and whether its sources keep up."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import TYPE_CHECKING

from pipeline.model.aggregates import Aggregates, SourceSpan
from pipeline.stats.rule import YOUNG_DAYS

if TYPE_CHECKING:
    from pipeline.config import Config

_DAY = timedelta(days=1)


@dataclass(frozen=True)
class Stale:
    """A source whose rows stop short of what is needed, for longer than they ever have."""

    source: str
    last_day: date | None
    """None where it has no row that can count."""
    needed: date


@dataclass(frozen=True, kw_only=True)
class Schedule:
    finished: bool
    ripe: bool
    """The first `min_days` have had their primary window."""
    min_days: int = 0
    start: date | None = None
    ripe_on: date | None = None
    """None for data without times, which waits until it is finished."""
    finishes_on: date | None = None
    grown_on: date | None = None
    """For a primary without a window, the night from which it is no longer young."""
    due_on: Mapping[str, date] = field(default_factory=dict)
    """For each metric that no unit can have completed yet, the night on which the first will."""
    stale: Mapping[str | None, tuple[Stale, ...]] = field(default_factory=dict)
    """By metric, and under None the exposures."""

    def is_young(self, night: date) -> bool:
        return self.grown_on is not None and night < self.grown_on


def schedule(config: "Config", name: str, aggregates: Aggregates) -> Schedule:
    experiment, as_of = config.experiments[name], aggregates.as_of
    first, last = aggregates.days[0], aggregates.days[-1]
    start = experiment.start or first

    def closes(entry: date, metric: str) -> date:
        """The night by which everyone who entered on a day has had the metric's window."""
        return entry + nights_to_wait(config, metric, aggregates) * _DAY

    deciding = (experiment.primary, *experiment.guardrails)
    finishes_on = max(closes(experiment.end, metric) for metric in deciding) if experiment.end else None
    ripe_on = closes(start + (experiment.min_days - 1) * _DAY, experiment.primary) if start and first else None
    if ripe_on and finishes_on:
        ripe_on = min(ripe_on, finishes_on)

    grows = keeps_growing(config, name, experiment.primary)
    entry_ends = min(experiment.end or as_of, as_of)
    stale: dict[str | None, tuple[Stale, ...]] = {None: _stale(config, aggregates, {experiment.source: entry_ends})}
    for metric in experiment.roles:
        needs: dict[str, date] = {}
        for part in config.parts(metric):
            needed = entry_ends
            if part.window and last:
                # A window of a few hours may reach into the next day, but a source need not have rows there.
                span = part.wait / _DAY
                days = math.ceil(span) - 1 if aggregates.by_whole_days(part.source) else math.floor(span)
                needed = min(last + days * _DAY, as_of)
            needs[part.source or ""] = max(needed, needs.get(part.source or "", needed))
        stale[metric] = _stale(config, aggregates, needs)

    return Schedule(
        finished=finishes_on is not None and as_of >= finishes_on,
        ripe=ripe_on is not None and as_of >= ripe_on,
        min_days=experiment.min_days,
        start=start,
        ripe_on=ripe_on,
        finishes_on=finishes_on,
        grown_on=first + (YOUNG_DAYS - 1) * _DAY if first and grows else None,
        due_on={metric: due for metric in experiment.roles if first and (due := closes(first, metric)) > as_of},
        stale=stale,
    )


def nights_to_wait(config: "Config", metric: str, aggregates: Aggregates) -> int:
    """From a day of entry until all of its units count."""
    return max(
        math.ceil(part.wait / _DAY) - aggregates.by_whole_days(part.source) if part.window else 0
        for part in config.parts(metric)
    )


def keeps_growing(config: "Config", experiment: str, metric: str) -> bool:
    """Without a window, units that already count go on gathering events."""
    return config.shape(experiment) == "events" and any(
        not part.window and config.sources[part.source or ""].time for part in config.parts(metric)
    )


def _stale(config: "Config", aggregates: Aggregates, needs: Mapping[str, date]) -> tuple[Stale, ...]:
    def is_behind(source: str, span: SourceSpan) -> bool:
        if span.last_day:
            return (needs[source] - span.last_day).days > span.longest_gap
        # An export that lost all its rows must not clear a win that one with a few old rows would hold.
        return bool(aggregates.entered.any() and (config.sources[source].time or not span.has_rows))

    return tuple(
        Stale(source, span.last_day, needed)
        for source, needed in needs.items()
        if (span := aggregates.sources.get(source)) and is_behind(source, span)
    )
