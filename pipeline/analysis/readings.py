"""The primary's curves: the evidence as units came in, and the chance of each lift."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

import numpy as np

from pipeline.analysis.measuring import OVERALL, Measured
from pipeline.analysis.schedule import Schedule
from pipeline.model.aggregates import Aggregates, Floats
from pipeline.model.results import Reading
from pipeline.stats.arrays import each, plain, quiet, take
from pipeline.stats.comparison import compare_posteriors
from pipeline.stats.effect import Effect, effect
from pipeline.stats.evidence import sequential_test
from pipeline.stats.quantile import as_mean
from pipeline.stats.running import accumulate

_MOST_READINGS = 120
_CURVE_POINTS = 41


@dataclass(frozen=True)
class Running:
    """The primary among the units that had entered by each day, as they are known tonight."""

    days: list[date]
    units: Floats
    """[challenger, day] of both arms"""
    effect: Effect
    """[challenger, day]"""
    thresholds: Floats
    """[challenger, day] of the night on which that day's window closed, and last tonight's"""


def running_effects(
    primary: Measured, aggregates: Aggregates, timing: Schedule, stored: Mapping[date, float] = {}
) -> Running | None:
    """None for data without times, and until a unit has completed its window.

    `stored` has the thresholds that earlier nights used, by day of entry.
    """
    by_day = aggregates.metrics[primary.facts.name].by_day
    counted = np.flatnonzero(by_day.n.sum(0) > 0)
    days = [day for index in counted if (day := aggregates.days[index])]
    if not days:
        return None
    by_day, phases = by_day[:, counted], aggregates.phase_of_day[counted]
    units = by_day.n.cumsum(1)
    if primary.quantile:
        by_day = as_mean(take(primary.quantile, np.s_[:, 0, phases]), by_day)
    totals = accumulate(by_day, phases)
    effects = effect(totals[:1], totals[1:], has_negatives=primary.effect.has_negatives)
    # A quantile's running values are approximate, and the last must be the one that the verdict rests on.
    effects = each(lambda series, whole: np.column_stack([series[:, :-1], whole[:, 0]]), effects, primary.effect)
    planned = timing.rule.threshold([day.toordinal() + timing.rule.calendar.waits[0] for day in days])
    thresholds = np.tile([stored.get(day, then) for day, then in zip(days, planned, strict=True)], (len(units) - 1, 1))
    thresholds[:, -1] = primary.threshold[OVERALL]
    return Running(days, units[:1] + units[1:], effects, thresholds)


def readings(primary: Measured, running: Running) -> list[tuple[Reading, ...]]:
    """For each challenger."""
    shown = np.unique(np.linspace(0, len(running.days) - 1, _MOST_READINGS).round().astype(int))
    shown_effects = take(running.effect, np.s_[:, shown])
    thresholds = running.thresholds[:, shown]
    evidence = sequential_test(shown_effects, thresholds, primary.headline_prior)
    numbers = (
        running.units[:, shown].astype(int),
        shown_effects.lift,
        evidence.lift_low,
        evidence.lift_high,
        evidence.bayes_factor,
        thresholds,
    )
    return [
        tuple(
            Reading(
                day=running.days[day],
                units=units,
                lift=lift,
                lift_low=low,
                lift_high=high,
                bayes_factor=factor,
                threshold=bar,
            )
            for day, units, lift, low, high, factor, bar in zip(shown, *series, strict=True)
        )
        for series in zip(*map(plain, numbers), strict=True)
    ]


@quiet
def lift_curves(primary: Measured) -> list[tuple[tuple[float, float], ...]]:
    """For each challenger, the chance that the lift is above x, from nearly certain to nearly impossible."""
    overall = np.s_[:, :1]
    control, challenger = (take(arm, overall) for arm in primary.arms)
    baseline = np.abs(primary.effect.control_mean[overall] if primary.method.adjusted else control.mean)

    def reach(share: float) -> Floats:
        other = control.quantile(1 - share)
        # A control that may be near 0 has no largest lift, and the curve must stop somewhere.
        size = np.maximum(baseline + np.sign(control.mean) * (other - control.mean), baseline / 3)
        return (challenger.quantile(share) - other) / size

    low, high = reach(0.02), reach(0.98)
    low = low if primary.effect.has_negatives else np.maximum(low, -1)
    break_even = primary.method.break_even or 0.0
    marks = np.unique([0.0, -break_even if primary.lower_is_better else break_even])
    lifts = np.column_stack([low + (high - low) * np.linspace(0, 1, _CURVE_POINTS), np.tile(marks, (len(low), 1))])
    lifts = np.where(np.isfinite(primary.effect.lift[overall] + low + high), np.sort(lifts), np.nan)
    pair = each(lambda array: array[overall] if array.ndim else array, primary.pair)
    return [
        tuple((x, chance) for x, chance in zip(xs, chances, strict=True) if chance is not None)
        for xs, chances in zip(plain(lifts), plain(compare_posteriors(pair, lifts).above), strict=True)
    ]
