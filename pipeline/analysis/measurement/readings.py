"""The primary's running lift and evidence by day of entry, which the page charts and `entry_cohorts` tests."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from pipeline.analysis.decision.schedule import Schedule
from pipeline.analysis.measurement.metrics import OVERALL, Measured
from pipeline.model.aggregates import Aggregates, Floats, Moments
from pipeline.model.results import Reading
from pipeline.model.stacks import Key, in_stacks
from pipeline.stats.arrays import each, plain, take
from pipeline.stats.by_day import accumulate
from pipeline.stats.effect import Effect, effect
from pipeline.stats.evidence import Evidence, sequential_test
from pipeline.stats.quantile import as_mean

_MOST_READINGS = 120


@dataclass(frozen=True)
class RunningTotals:
    """The primary among the units that had entered by each day, as they are known tonight."""

    primary: Measured
    days: list[date]
    units: Floats
    """[challenger, day] The units of both arms."""
    moments: Moments
    """[variant, day, phase]"""
    thresholds: Floats
    """[challenger, day] The threshold of the night on which that day's window closed. The last is tonight's."""


@dataclass(frozen=True)
class RunningEffects:
    totals: RunningTotals
    effect: Effect
    """[challenger, day]"""
    evidence: Evidence


def running_totals(
    primary: Measured, aggregates: Aggregates, timing: Schedule, stored: Mapping[date, float]
) -> RunningTotals | None:
    """Return the running totals, or None without times or a closed window. `stored` has earlier nights' thresholds."""
    by_day = aggregates.metrics[primary.facts.name].by_day
    counted = np.flatnonzero(by_day.n.sum(0) > 0)
    days = [day for index in counted if (day := aggregates.days[index])]
    if not days:
        return None
    by_day, phases = by_day[:, counted], aggregates.phase_of_day[counted]
    units = by_day.n.cumsum(1)
    if primary.quantile:
        by_day = as_mean(take(primary.quantile, np.s_[:, 0, phases]), by_day)
    planned = timing.rule.threshold([day.toordinal() + timing.rule.calendar.waits[0] for day in days])
    thresholds = np.tile([stored.get(day, then) for day, then in zip(days, planned, strict=True)], (len(units) - 1, 1))
    thresholds[:, -1] = primary.threshold[OVERALL]
    return RunningTotals(primary, days, units[:1] + units[1:], accumulate(by_day, phases), thresholds)


def running_effects(experiments: Mapping[Key, RunningTotals]) -> dict[Key, RunningEffects]:
    def likeness(totals: RunningTotals) -> Hashable:
        method, (variants, _, phases) = totals.primary.method, totals.moments.n.shape
        return totals.moments.columns, variants, phases, method.has_negatives, method.headline_prior

    return in_stacks(_compare_alike, experiments, likeness, lambda totals: len(totals.days))


def _compare_alike(stack: Sequence[RunningTotals]) -> Iterator[RunningEffects]:
    method, ends = stack[0].primary.method, np.cumsum([len(totals.days) for totals in stack])

    def ending_tonight(series: Floats, *tonights: Floats) -> Floats:
        series = series.copy()
        series[:, ends - 1] = np.column_stack([tonight[OVERALL] for tonight in tonights])
        return series

    arms = each(lambda *arrays: np.concatenate(arrays, 1), *(totals.moments for totals in stack))
    effects = effect(arms[:1], arms[1:], has_negatives=method.has_negatives)
    # A quantile's running values are approximate, and the last must be the one that the verdict rests on.
    effects = each(ending_tonight, effects, *(totals.primary.effect for totals in stack))
    evidence = sequential_test(effects, np.hstack([totals.thresholds for totals in stack]), method.headline_prior)
    for totals, end in zip(stack, ends, strict=True):
        own = np.s_[:, end - len(totals.days) : end]
        yield RunningEffects(totals, take(effects, own), take(evidence, own))


def readings(running: RunningEffects) -> list[tuple[Reading, ...]]:
    """Return each challenger's readings, thinned to at most `_MOST_READINGS` days."""
    totals, evidence = running.totals, running.evidence
    shown = np.unique(np.linspace(0, len(totals.days) - 1, _MOST_READINGS).round().astype(int))
    fields = {"units": totals.units.astype(int), "lift": running.effect.lift, "threshold": totals.thresholds}
    fields |= {"lift_low": evidence.lift_low, "lift_high": evidence.lift_high, "bayes_factor": evidence.bayes_factor}
    return [
        tuple(
            Reading(day=totals.days[day], **dict(zip(fields, values, strict=True)))
            for day, *values in zip(shown, *series, strict=True)
        )
        for series in zip(*(plain(array[:, shown]) for array in fields.values()), strict=True)
    ]
