"""Questions that follow a result: its effect by time since entry, and its dilution by a trigger."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pipeline.analysis.measurement.metrics import OVERALL, Measured
from pipeline.model.aggregates import Aggregates, Floats
from pipeline.model.kinds import KINDS
from pipeline.model.results import DaySinceEntry, ExperimentResult, Row, Week
from pipeline.stats.adjustment import without_covariates
from pipeline.stats.arrays import Z_95, plain, quiet
from pipeline.stats.effect import Effect, effect, estimate
from pipeline.stats.entry import WEEK
from pipeline.stats.evidence import fieller


@dataclass(frozen=True)
class ByPeriod:
    """The primary's effect within each period of `days` since entry. It is not adjusted for the past."""

    days: int
    effect: Effect
    """[challenger, period]"""
    units: Floats
    """[challenger, period] The units of both arms."""


def by_period(aggregates: Aggregates, primary: Measured, days: int) -> ByPeriod | None:
    if days not in aggregates.periods:
        return None
    arms = aggregates.periods[days]
    units = arms.n.sum(-1)
    return ByPeriod(days, effect(arms[:1], arms[1:], has_negatives=primary.effect.has_negatives), units[:1] + units[1:])


def answer_questions(result: ExperimentResult, metrics: list[Measured], aggregates: Aggregates) -> ExperimentResult:
    """Add the primary's effect by week and day since entry and, given a trigger, each metric's overall lift."""
    challengers, exposed = list(result.units)[1:], aggregates.exposed
    weeks, days = (by_period(aggregates, metrics[0], length) for length in (WEEK, 1))
    everyone = exposed.entered.sum() if exposed else 0
    share = float(aggregates.entered.sum() / everyone) if everyone else None
    measured = {metric.facts.name: metric for metric in metrics}

    def answered(row: Row) -> Row:
        challenger = challengers.index(row.variant)
        if row.role == "primary":
            by_week = tuple(Week(week=number, **fields) for number, fields in _periods(weeks, challenger))
            by_day = tuple(DaySinceEntry(day=number, **fields) for number, fields in _periods(days, challenger))
            row = replace(row, by_week=by_week, by_day=by_day)
        if exposed and share is not None:
            row = replace(row, overall_lift=_overall_lift(measured[row.metric], challenger, exposed, share))
        return row

    rows = tuple(answered(row) if row.segment is None else row for row in result.results)
    return replace(result, results=rows, triggered_share=share)


@quiet
def _periods(periods: ByPeriod | None, challenger: int) -> list[tuple[int, dict[str, Any]]]:
    if periods is None:
        return []
    effects = periods.effect
    low, high = fieller(effects.difference, effects.control_mean, effects.spread, np.array(Z_95))
    if not effects.has_negatives:
        low = np.maximum(low, -1)
    fields = {"lift": effects.lift, "lift_low": low, "lift_high": high, "units": periods.units.astype(int)}
    rows = zip(*(plain(array[challenger]) for array in fields.values()), strict=True)
    return [(number, dict(zip(fields, row, strict=True))) for number, row in enumerate(rows, 1)]


@quiet
def _overall_lift(metric: Measured, challenger: int, exposed: Aggregates, share: float) -> float | None:
    """Dilute a lift among the triggered to all who were exposed. Only a mean by unit dilutes in proportion."""
    if KINDS[metric.facts.kind].estimand != "mean":
        return None
    control, _ = estimate(without_covariates(exposed.metrics[metric.facts.name].overall.moments[0, 0].pool(0)))
    if not metric.effect.has_negatives:
        # A late trigger's window holds rows that one from exposure misses, so the part could exceed the whole.
        control = np.maximum(control, share * metric.effect.control_mean[OVERALL][challenger])
    lift: float | None = plain(np.asarray(share * metric.effect.difference[OVERALL][challenger] / np.abs(control)))
    return lift
