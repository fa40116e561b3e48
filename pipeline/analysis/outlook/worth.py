"""What each challenger is worth: its expected lift, and what that comes to in a month."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pipeline.analysis.measurement.metrics import OVERALL, Measured
from pipeline.analysis.outlook.gain import MonthlyGain, ShrunkDifference, monthly_gain
from pipeline.analysis.outlook.month import Month, month_of
from pipeline.model.aggregates import Aggregates, Floats, Moments
from pipeline.model.kinds import KINDS
from pipeline.model.results import ExperimentResult, MetricFacts, MonthSum
from pipeline.stats.arrays import choose, each, plain, quiet, stacked, take
from pipeline.stats.effect import Effect, covariance, linearise
from pipeline.stats.entry import WEEK
from pipeline.stats.shrinkage import NormalMixture, lifts_given, posterior_given_primary, summary

_LIFTS = ("expected_lift", "expected_lift_low", "expected_lift_high")
_AMOUNTS = ("per_month", "per_month_low", "per_month_high")
_SHORT = "Some of its rows are missing, so no worth is claimed from it."
_TOO_SOON = "A month’s total needs a week of the experiment’s traffic."


def appraise(result: ExperimentResult, metrics: Sequence[Measured], aggregates: Aggregates | None) -> ExperimentResult:
    """Add the expected lift and the worth to each overall row, unless its numbers cannot be trusted."""
    if result.verdict == "invalid":
        return result
    short = {name for check in result.health for name in check.short_metrics}
    month = month_of(result, aggregates) if aggregates else None

    # All metrics are shrunk at once, as arrays [metric, challenger].
    effects = each(lambda *arrays: np.array([array[OVERALL] for array in arrays]), *(one.effect for one in metrics))
    beliefs = _posteriors(effects, metrics, None if metrics[0].facts.name in short else aggregates, result.holdout)
    differences = summary(beliefs) * effects.standard_error
    floors = np.array([[-np.inf if metric.effect.has_negatives else -1] for metric in metrics])
    lifts = lifts_given(effects, differences)
    lifts_by_row = plain(np.moveaxis(np.maximum(lifts, floors), 0, -1))

    def gain(at: int) -> MonthlyGain:
        facts = metrics[at].facts
        if not (aggregates and aggregates.days[0] and KINDS[facts.kind].adds_up):
            return MonthlyGain.unknown()
        if month is None:
            return MonthlyGain.unknown(_TOO_SOON)
        return monthly_gain(
            result, aggregates, month, facts, ShrunkDifference(effects, beliefs, at, differences[:, at])
        )

    # Overall rows come first, by metric and then by challenger.
    rows, challengers = list(result.results), effects.difference.shape[1]
    for at, metric in enumerate(metrics):
        is_short = metric.facts.name in short
        gained = MonthlyGain.unknown(_SHORT) if is_short else gain(at)
        amounts = plain(gained.amount.T + np.zeros((challengers, 1)))
        one_off = (gained.one_off | np.zeros(challengers, bool)).tolist()
        for challenger, (amount, once) in enumerate(zip(amounts, one_off, strict=True)):
            fields = dict(zip(_AMOUNTS, amount, strict=True))
            fields |= {"per_month_missing": gained.missing} if amount[0] is None else {"one_off": once}
            if not is_short:
                fields.update(zip(_LIFTS, lifts_by_row[at][challenger], strict=True))
            place = at * challengers + challenger
            month_sum = _month_sum(result, metric.facts, month, gained, challenger) if month else None
            rows[place] = replace(rows[place], **fields, month_sum=month_sum)
    return replace(result, results=tuple(rows), monthly_units=month.units if month else None)


@quiet
def _month_sum(
    result: ExperimentResult, facts: MetricFacts, month: Month, gain: MonthlyGain, challenger: int
) -> MonthSum | None:
    """Return the terms of one challenger's gain. A holdout has none, since it was measured and not projected."""
    early, later = (term[:, min(challenger, term.shape[1] - 1)] for term in (gain.early, gain.later))
    if result.holdout or not np.isfinite(early).all():
        return None
    is_split = facts.window or np.isfinite(gain.later_share)
    return MonthSum(
        units=month.units,
        days=(facts.after or 0) + (facts.window or WEEK) if is_split and result.shape == "events" else None,
        **dict(zip(("early", "early_low", "early_high"), plain(early), strict=True)),
        **dict(zip(("later", "later_low", "later_high"), plain(later), strict=True)),
        if_lasting=plain(np.asarray(early[0] * (1 + gain.later_share))),
    )


@quiet
def _posteriors(
    effects: Effect, metrics: Sequence[Measured], aggregates: Aggregates | None, is_holdout: bool
) -> NormalMixture:
    """Return the posteriors [metric, challenger]. A holdout was not selected for being high, so it is not shrunk."""
    if is_holdout:
        return NormalMixture.as_measured(effects.difference / effects.standard_error)
    beside = [aggregates.metrics[metric.facts.name].with_primary if aggregates else None for metric in metrics]
    slope, of_units, shared_units = np.full((3, *effects.difference.shape), np.nan)
    for columns in {moments.columns for moments in beside if moments}:
        alike = {at: moments for at, moments in enumerate(beside) if moments and moments.columns == columns}
        arms = stacked(list(alike.values()))
        both, places = arms[:, :1] + arms[:, 1:], list(alike)
        (slope[places], of_units[places]), shared_units[places] = _on_the_primary(both), both.n
    # The estimates share less of their noise than units do where one is adjusted, or has units that the other lacks.
    units, errors = np.array([metric.groups.n[:, 0] for metric in metrics]), effects.standard_error
    overlap = shared_units / (units[:, :1] + units[:, 1:])
    correlation = np.clip(slope * errors[0] / errors * overlap, -of_units, of_units)
    # A primary without a result has nothing to pass on. Any effect will do in its place, at a slope of 0.
    related = np.isfinite(correlation) & (errors[0] > 0)
    slope, correlation = np.where(related, slope, 0), np.where(related, correlation, 0)
    leading = choose(related, take(effects, 0), effects)
    return posterior_given_primary(effects, leading, slope, correlation, metrics[0].headline_prior)


def _on_the_primary(units: Moments) -> tuple[Floats, Floats]:
    """Return a metric's regression slope on the primary among units, and the size of their correlation."""
    own, primarys = linearise(units).gradient, linearise(units, "primary_value", "primary_denominator").gradient
    shared, variance = covariance(units, own, primarys), covariance(units, primarys, primarys)
    return shared / variance, np.abs(shared) / np.sqrt(variance * covariance(units, own, own))
