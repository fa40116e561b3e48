"""What each challenger is worth: its expected lift, and what that comes to in a month."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pipeline.analysis.gain import Gain, monthly_gain
from pipeline.analysis.measuring import OVERALL, Measured
from pipeline.analysis.month import MONTH, month_of
from pipeline.model.aggregates import Aggregates, Moments
from pipeline.model.kinds import KINDS
from pipeline.model.results import ExperimentResult
from pipeline.stats.arrays import choose, plain, quiet, take
from pipeline.stats.effect import covariance, linearise
from pipeline.stats.shrinkage import Belief, belief_beside, belief_in, expected

_ENDS = ("", "_low", "_high")
_SHORT = "Some of its rows are missing, so no worth is claimed from it."
_TOO_SOON = "A month’s total needs a week of the experiment’s traffic."


def appraise(result: ExperimentResult, metrics: Sequence[Measured], aggregates: Aggregates | None) -> ExperimentResult:
    """The result with the worth of each overall row. Numbers that cannot be trusted are given none."""
    if result.verdict == "invalid":
        return result
    short = {name for check in result.health for name in check.short_metrics}
    month = month_of(result, aggregates) if aggregates else None

    def gain(metric: Measured, beliefs: Belief) -> Gain:
        if not (aggregates and aggregates.days[0] and KINDS[metric.facts.kind].adds_up):
            return Gain.unknown()
        return monthly_gain(result, aggregates, month, metric, beliefs) if month else Gain.unknown(_TOO_SOON)

    worth: list[dict[str, Any]] = []
    for metric in metrics:
        if metric.facts.name in short:
            worth += [{"per_month_missing": _SHORT}] * len(metric.effect.difference)
            continue
        beside = aggregates.metrics[metric.facts.name].with_primary if aggregates else None
        beliefs = _beliefs(metric, metrics[0], None if metrics[0].facts.name in short else beside, result.holdout)
        worth += _fields(metric, beliefs, gain(metric, beliefs))
    # Overall rows come first, by metric and then by challenger.
    rows = [replace(row, **fields) for row, fields in zip(result.results, worth, strict=False)]
    monthly_units = float(MONTH * month.entries.mean()) if month else None
    return replace(result, results=(*rows, *result.results[len(rows) :]), monthly_units=monthly_units)


def _fields(metric: Measured, beliefs: Belief, gain: Gain) -> list[dict[str, Any]]:
    """For each challenger's row."""
    shrunk = expected(take(metric.effect, OVERALL), beliefs)
    lifts = np.array([shrunk.lift, shrunk.lift_low, shrunk.lift_high])
    amounts, one_off = np.broadcast_to(gain.amount, lifts.shape), np.broadcast_to(gain.one_off, shrunk.lift.shape)
    return [
        {f"expected_lift{end}": each for end, each in zip(_ENDS, lift, strict=True)}
        | {f"per_month{end}": each for end, each in zip(_ENDS, amount, strict=True)}
        | ({"per_month_missing": gain.missing} if amount[0] is None else {"one_off": once})
        for lift, amount, once in zip(plain(lifts.T), plain(amounts.T), plain(one_off), strict=True)
    ]


@quiet
def _beliefs(metric: Measured, primary: Measured, beside: Moments | None, is_holdout: bool) -> Belief:
    """[challenger] A holdout was not picked for being high, so it has no luck to allow for."""
    compared, leading = take(metric.effect, OVERALL), take(primary.effect, OVERALL)
    if is_holdout:
        return Belief.as_measured(compared.difference / compared.standard_error)
    if beside is None:
        return belief_in(compared, metric.headline_prior)
    both = beside[:1] + beside[1:]
    own, primarys = linearise(both).gradient, linearise(both, "primary_value", "primary_denominator").gradient
    shared, variance = covariance(both, own, primarys), covariance(both, primarys, primarys)
    slope, of_units = shared / variance, np.abs(shared) / np.sqrt(variance * covariance(both, own, own))
    # The estimates share less of their noise than units do where one is adjusted, or has units that the other lacks.
    overlap = both.n / (metric.groups.n[:1, 0] + metric.groups.n[1:, 0])
    correlation = np.clip(slope * leading.standard_error / compared.standard_error * overlap, -of_units, of_units)
    # A primary without a result has nothing to pass on. Any effect will do in its place, at a slope of 0.
    related = np.isfinite(correlation) & (leading.standard_error > 0)
    slope, correlation = np.where(related, slope, 0), np.where(related, correlation, 0)
    return belief_beside(compared, choose(related, leading, compared), slope, correlation, metric.headline_prior)
