"""The calendar of an experiment: when it may win, when it is finished, and whether its sources keep up."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import TYPE_CHECKING

from pipeline.analysis.rule import Calendar, DecisionRule
from pipeline.model.aggregates import Aggregates, SourceSpan
from pipeline.stats.evidence import DEFAULT_PRIOR, LiftPrior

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
    """One night of one experiment, under its rule."""

    rule: DecisionRule
    night: int
    """Tonight, as the rule counts nights."""
    min_days: int = 0
    start: date | None = None
    min_days_met_on: date | None = None
    """None for data without times, which waits until it is finished."""
    finishes_on: date | None = None
    due_on: Mapping[str, date] = field(default_factory=dict)
    """For each metric that no unit can have completed yet, the night on which the first will."""
    stale: Mapping[str | None, tuple[Stale, ...]] = field(default_factory=dict)
    """By metric, and under None the exposures."""

    @property
    def finished(self) -> bool:
        return bool(self.rule.calendar.is_finished(self.night))

    @property
    def allows_win(self) -> bool:
        return bool(self.rule.calendar.allows_win(self.night))


def decision_rule(config: "Config", name: str, aggregates: Aggregates) -> DecisionRule:
    experiment, first = config.experiments[name], aggregates.days[0]
    start, first_entry, end = (
        day.toordinal() if day else None for day in (experiment.start or first, first, experiment.end)
    )
    calendar = Calendar.of(
        start=start,
        first_entry=first_entry,
        end=end,
        min_days=experiment.min_days,
        waits=[nights_to_wait(config, metric, aggregates) for metric in (experiment.primary, *experiment.guardrails)],
        keeps_growing=keeps_growing(config, name, experiment.primary),
    )
    return DecisionRule(
        calendar=calendar,
        challengers=len(aggregates.variants) - 1,
        break_even=experiment.break_even,
        margins={metric: config.metrics[metric].margin for metric in experiment.guardrails},
        prior=lift_prior(config, name),
    )


def lift_prior(config: "Config", name: str) -> LiftPrior:
    """The prior on the size of an experiment's lifts."""
    own = config.own_prior(name)
    return LiftPrior(weights=own.weights, no_effect=own.no_effect) if own else DEFAULT_PRIOR


def _date(night: float) -> date | None:
    return date.fromordinal(int(night)) if math.isfinite(night) else None


def schedule(config: "Config", name: str, aggregates: Aggregates) -> Schedule:
    experiment, as_of = config.experiments[name], aggregates.as_of
    first, last = aggregates.days[0], aggregates.days[-1]
    rule = decision_rule(config, name, aggregates)

    def closes(entry: date, metric: str) -> date:
        """The night by which everyone who entered on a day has had the metric's window."""
        return entry + nights_to_wait(config, metric, aggregates) * _DAY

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
        rule=rule,
        night=as_of.toordinal(),
        min_days=experiment.min_days,
        start=experiment.start or first,
        min_days_met_on=_date(rule.calendar.min_days_met_on),
        finishes_on=_date(rule.calendar.finishes_on),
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
