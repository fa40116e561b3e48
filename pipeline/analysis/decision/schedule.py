"""One real night under the decision rule: the rule built from the config, the standing call, and stale sources."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import cached_property
from typing import TYPE_CHECKING, get_args

import numpy as np

from pipeline.analysis.decision.calendar import ALWAYS, Calendar, EntryPeriod
from pipeline.analysis.decision.frozen_plan import LATEST_FREEZE, has_other_start, plan_in_force
from pipeline.analysis.decision.rule import NO_CALL, DecisionRule, StandingCall
from pipeline.model.aggregates import Aggregates, SourceSpan
from pipeline.model.kinds import KINDS
from pipeline.model.records import FrozenPlan
from pipeline.model.results import ExperimentResult, Role, Row
from pipeline.model.state import FIRST_NIGHT, ExperimentState
from pipeline.model.volumes import without_strays
from pipeline.stats.by_day import growth_powers
from pipeline.stats.evidence import DEFAULT_PRIOR, LiftPrior

if TYPE_CHECKING:
    from pipeline.config import Config

_DAY = timedelta(days=1)
_COHORT_SHARE = 0.99
"""An experiment is a fixed cohort when this share of its units entered on one day."""


@dataclass(frozen=True)
class StaleSource:
    """A source whose rows stop short of what is needed, for longer than they ever have."""

    source: str
    last_day: date | None
    """The day of the source's last row, or None where it has no row that can count."""
    needed: date


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """One night of one experiment, under its rule."""

    rule: DecisionRule
    night: int
    """Tonight, as the rule counts nights."""
    min_days: int = 0
    start: date | None = None
    first_day: date | None = None
    """The day on which units really began to enter, whatever `start` or a stray row says."""
    plan: FrozenPlan | None = None
    standing: StandingCall = NO_CALL
    is_cohort: bool = False
    """The units were picked once and are followed, so no further entry is expected."""
    min_days_met_on: date | None = None
    """The first night on which a win is possible. None for data without times, which waits until it is finished."""
    finishes_on: date | None = None
    due_on: Mapping[str, date] = field(default_factory=dict)
    """For each metric that no unit can have completed yet, the night on which the first will."""
    stale: Mapping[str | None, tuple[StaleSource, ...]] = field(default_factory=dict)
    """The stale sources by metric, and under None those of the exposures."""
    accepts_stale: bool = False
    """`accept` overrules the check `stale_source`."""

    def waits_for(self, metric: str | None) -> tuple[StaleSource, ...]:
        """List the stale sources that hold back a win or a forecast."""
        return () if self.accepts_stale else self.stale.get(metric, ())

    @cached_property
    def thresholds(self) -> dict[Role, float]:
        """Tonight's threshold for each role, where no call stands."""
        return {role: float(self.rule.threshold(self.night, role)) for role in get_args(Role)}

    @property
    def finished(self) -> bool:
        return bool(self.rule.calendar.is_finished(self.night))

    @property
    def allows_win(self) -> bool:
        return bool(self.rule.calendar.allows_win(self.night))


def decision_rule(config: "Config", name: str, aggregates: Aggregates, plan: FrozenPlan | None = None) -> DecisionRule:
    """Build an experiment's rule. Without a frozen `plan`, the config's dates are the plan."""
    experiment = config.experiments[name]
    stopped = experiment.stopped(min(experiment.end or aggregates.as_of, aggregates.as_of))
    deciding = {None: experiment.primary} | {metric: metric for metric in experiment.guardrails}
    starts = [ALWAYS, *(phase.start.toordinal() for phase in experiment.phases)]
    control, challengers = aggregates.weights[:1], aggregates.weights[1:]
    information = control * challengers / np.maximum(control + challengers, 1e-300)
    return DecisionRule(
        calendar=_calendar(config, name, aggregates, experiment.min_days, plan),
        challengers=len(aggregates.variants) - 1,
        break_even=experiment.break_even,
        margins={metric: config.metrics[metric].margin for metric in experiment.guardrails},
        prior=lift_prior(config, name),
        stopped=np.array([variant in stopped for variant in aggregates.variants[1:]], bool),
        makes_calls=not experiment.holdout,
        growth={key: growth_power(config, name, metric, aggregates) for key, metric in deciding.items()},
        ramp=list(zip(starts, information.T, strict=False)),
        overruled=experiment.accept,
    )


def _calendar(
    config: "Config", name: str, aggregates: Aggregates, min_days: int, plan: FrozenPlan | None = None
) -> Calendar:
    experiment, first = config.experiments[name], _entry_span(config, name, aggregates)[0]
    calendar = Calendar.of(
        start=_night(first),
        end=_night(experiment.end),
        min_days=min_days,
        waits=[nights_to_wait(config, name, each, aggregates) for each in (experiment.primary, *experiment.guardrails)],
        keeps_growing=keeps_growing(config, name, experiment.primary),
        is_replaced=is_replaced(config, name, experiment.primary),
    )
    if plan is None:
        return calendar
    planned = EntryPeriod(plan.start.toordinal(), _night(plan.end))
    # Rows that come late or are dropped move the first day too, and that is nobody's choice.
    start = calendar.entry.start if has_other_start(plan, experiment, first) else planned.start
    return replace(calendar, entry=calendar.entry._replace(start=start), plan=planned, days_seen=plan.days_seen)


def _entry_span(config: "Config", name: str, aggregates: Aggregates) -> tuple[date | None, date | None]:
    """Return the first and last day of entry, leaving out stray rows and a first phase of the control alone."""
    timed = [day for day in aggregates.days if day]
    days = without_strays(timed, aggregates.entered.sum(0).tolist())
    if not days:
        return None, None
    phases, is_control_alone = config.experiments[name].phases, not aggregates.weights[1:, 0].any()
    return max(days[0], phases[0].start) if phases and is_control_alone else days[0], days[-1]


def _standing(aggregates: Aggregates, earlier: ExperimentState) -> StandingCall:
    last = earlier.comparable
    # A "Stop" that stood goes on standing through the nights on which another metric is broken.
    kept_stop = last is not None and last.verdict == "invalid" and last.standing and bool(last.out)
    if last is None or not (last.verdict in ("ship", "keep_control") or kept_stop):
        return NO_CALL
    if last.jumped and not (last.standing and last.previous_verdict == last.verdict):
        return NO_CALL
    challengers = aggregates.variants[1:]
    if last.verdict == "ship":
        return StandingCall(winner=np.array([variant == last.winner for variant in challengers], bool))
    harmed = {(row.metric, row.variant) for row in proven_harms(last, doubted_metrics(last) if kept_stop else ())}
    return StandingCall(
        ruled_out={metric: np.array([(metric, variant) in harmed for variant in challengers]) for metric, _ in harmed}
    )


def proven_harms(result: ExperimentResult, doubted: Collection[str]) -> list[Row]:
    """List the overall rows that rule a challenger out, but for those of the `doubted` metrics."""
    deciding = (row for row in result.results if row.segment is None and row.role != "secondary")
    return [row for row in deciding if row.clears is False and row.metric not in doubted]


def doubted_metrics(result: ExperimentResult) -> set[str]:
    """Name the metrics whose numbers a check has put in doubt. A failed check that names none doubts them all."""
    if any(check.status == "fail" and not check.short_metrics for check in result.health):
        return {metric.name for metric in result.metrics}
    return {name for check in result.health for name in check.short_metrics}


def _is_cohort(config: "Config", name: str, aggregates: Aggregates) -> bool:
    daily = aggregates.entered.sum(0)
    on_one_day = daily.any() and daily.max() >= _COHORT_SHARE * daily.sum()
    return bool(on_one_day or config.experiments[name].holdout) and config.shape(name) == "events"


def lift_prior(config: "Config", name: str) -> LiftPrior:
    own = config.own_prior(name)
    return LiftPrior(weights=own.weights, no_effect=own.no_effect) if own else DEFAULT_PRIOR


def _night(day: date | None) -> int | None:
    return day.toordinal() if day else None


def _date(night: float) -> date | None:
    return date.fromordinal(int(night)) if math.isfinite(night) else None


def schedule(config: "Config", name: str, aggregates: Aggregates, earlier: ExperimentState = FIRST_NIGHT) -> Schedule:
    experiment, as_of = config.experiments[name], aggregates.as_of
    first, last = _entry_span(config, name, aggregates)
    soonest = _calendar(config, name, aggregates, min(experiment.min_days, LATEST_FREEZE))
    # Data without times does not say how long it has run.
    freezes_on = soonest.min_days_met_on if first else ALWAYS
    plan = plan_in_force(experiment, aggregates, earlier, first, freezes_on)
    rule, is_cohort = decision_rule(config, name, aggregates, plan), _is_cohort(config, name, aggregates)

    def closes(entry: date, metric: str) -> date:
        """Return the night by which everyone who entered on a day has had the metric's window."""
        return entry + nights_to_wait(config, name, metric, aggregates) * _DAY

    entry_ends = min(experiment.end or as_of, as_of)
    stale: dict[str | None, tuple[StaleSource, ...]] = {
        None: () if is_cohort else _stale(config, aggregates, {experiment.source: entry_ends})
    }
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
        first_day=first,
        plan=plan,
        standing=_standing(aggregates, earlier),
        is_cohort=is_cohort,
        min_days_met_on=_date(rule.calendar.min_days_met_on),
        finishes_on=_date(rule.calendar.finishes_on),
        due_on={metric: due for metric in experiment.roles if first and (due := closes(first, metric)) > as_of},
        stale=stale,
        accepts_stale="stale_source" in experiment.accept,
    )


def nights_to_wait(config: "Config", experiment: str, metric: str, aggregates: Aggregates) -> int:
    """Count the nights from a day of entry until its units' windows have closed, and their rows have settled."""
    parts = config.parts(metric)
    sources = [config.experiments[experiment].source, *(part.source or "" for part in parts)]
    return max(_days_to_settle(config, source) for source in sources) + max(
        math.ceil(part.wait / _DAY) - aggregates.by_whole_days(part.source) if part.window else 0 for part in parts
    )


def _days_to_settle(config: "Config", source: str) -> int:
    defined = config.sources[source]
    return math.ceil(defined.settles / _DAY) if defined.settles and defined.time else 0


def keeps_growing(config: "Config", experiment: str, metric: str) -> bool:
    """Say whether units that already count go on gathering events, as they do without a window."""
    is_open = any(not part.window and config.sources[part.source or ""].time for part in config.parts(metric))
    return is_open and config.shape(experiment) == "events"


def growth_power(config: "Config", name: str, metric: str, aggregates: Aggregates) -> float:
    """Return the exponent b in `events = age ** b`: 0 with a window, and 1 until it can be measured."""
    if not (keeps_growing(config, name, metric) and any(aggregates.days)):
        return 0.0
    last = min(config.experiments[name].end or aggregates.as_of, aggregates.as_of)
    ages = np.array([(last - day).days + 0.5 for day in aggregates.days if day])
    powers = growth_powers(aggregates.metrics[metric].by_day, ages)
    return powers[0] if powers else 1.0


def is_replaced(config: "Config", experiment: str, metric: str) -> bool:
    """Say whether the metric is a latest value without a window, which can be another on every night."""
    is_latest = any(KINDS[part.kind].is_replaced and not part.window for part in config.parts(metric))
    return is_latest and keeps_growing(config, experiment, metric)


def _stale(config: "Config", aggregates: Aggregates, needs: Mapping[str, date]) -> tuple[StaleSource, ...]:
    # Rows that have not yet had their time to settle are not missing.
    needs = {
        source: min(day, aggregates.as_of - _days_to_settle(config, source) * _DAY) for source, day in needs.items()
    }

    def is_behind(source: str, span: SourceSpan) -> bool:
        if span.last_day:
            return (needs[source] - span.last_day).days > span.longest_gap
        if (first := next(iter(aggregates.days), None)) and needs[source] < first:
            return False
        # An export that lost all its rows must not clear a win that one with a few old rows would hold.
        return bool(aggregates.entered.any() and (config.sources[source].time or not span.has_rows))

    return tuple(
        StaleSource(source, span.last_day, needed)
        for source, needed in needs.items()
        if (span := aggregates.sources.get(source)) and is_behind(source, span)
    )
