"""What one metric would gain in a month, or why that cannot be known."""

from dataclasses import dataclass, replace

import numpy as np

from pipeline.analysis.measuring import OVERALL, Measured
from pipeline.analysis.month import MONTH, WEEK, Cohorts, Month, early_volume, later_volumes
from pipeline.model.aggregates import Aggregates, Floats, MetricAggregates, Moments
from pipeline.model.kinds import KINDS
from pipeline.model.results import ExperimentResult
from pipeline.stats.arrays import Flags, quiet, take
from pipeline.stats.effect import Effect, effect
from pipeline.stats.shrinkage import Belief, Link, Pair, follow, summary

_COUNTS_ONCE = "A rate counts each unit once, and new units are running out, so it has no monthly total."
_UNSEEN = (
    "New units are running out, so a month’s total depends on whether the effect lasts, "
    "which was not measured for this metric."
)
_LONG_WINDOW = "New units are running out, and the window is longer than a month, so no month’s part of it is known."
_MAILING = "Most units entered on one day and the effect did not go on, so there is no monthly total."

# The prior for the later part: the effect ends, its lift lasts, or it does something else of about that size.
_SHARES = np.array([0.4, 0.4, 0.2])
_LASTS = np.array([0, 1, 0.5])
_OWN = np.array([0, 0, 1])
_FLAT = 1e4
_NOTHING = 1e-5

_ONE_OFF = 1 / 3


@dataclass(frozen=True)
class Gain:
    amount: Floats
    """[(mean, low, high), challenger] NaN where it is not known."""
    one_off: Flags | bool = False
    """[challenger] The month after would bring under a third as much."""
    missing: str | None = None
    """Why an amount is not known."""

    @classmethod
    def unknown(cls, why: str | None = None) -> "Gain":
        return cls(np.full((3, 1), np.nan), missing=why)


@quiet
def monthly_gain(
    result: ExperimentResult, aggregates: Aggregates, month: Month, metric: Measured, beliefs: Belief
) -> Gain:
    """`beliefs` are those in the metric's own difference."""
    facts, aggregated = metric.facts, aggregates.metrics[metric.facts.name]
    compared, is_holdout = take(metric.effect, OVERALL), result.holdout
    if result.shape == "counts":
        # Each day's row is complete in itself, and nobody is followed.
        units = MONTH * aggregates.entered.sum() / (month.cohort_days[-1] + 1)
        return Gain.unknown(_MAILING) if month.is_burst else Gain(summary(beliefs) * compared.standard_error * units)

    # The early part, and each cohort's age at the last day followed, in days since entry.
    opens = facts.after or 0.0
    closes = opens + (facts.window or WEEK)
    ages: Floats = (month.followed - month.cohort_days).astype(np.float64)
    ages -= 0 if aggregates.by_whole_days(facts.source) else 0.5
    has_later = (ages > closes) & (aggregated.by_day.n.sum(0) > 0) & (aggregated.to_date is not None)

    if month.runs_out:
        if KINDS[facts.kind].is_rate:
            return Gain.unknown(_COUNTS_ONCE)
        if closes > len(month.entries) + 1:
            return Gain.unknown(_LONG_WINDOW)
        # A value that covers about a month needs no later part.
        covered = closes if facts.window else month.followed
        if not has_later.any() and (abs(covered / len(month.entries) - 1) > 0.1 or (month.is_burst and not is_holdout)):
            return Gain.unknown(_UNSEEN)

    own = Cohorts(month, aggregated.by_day, aggregates.phase_of_day)
    per_month = MONTH / len(month.entries)
    if not has_later.any():
        # Without a window, the youngest units have only begun to gather their value.
        complete = (ages >= min(closes, ages[0] / 2)) | bool(facts.window)
        scale = early_volume(own, complete, opens, closes) / own.measured_volume()
        return Gain(summary(beliefs) * compared.standard_error * scale * per_month)

    # Without a window, the later part lies within the metric's own value. With one, it comes on top.
    within = 0.0 if facts.window else 1.0
    early = replace(own, moments=_part(aggregated, has_later, 1, -within))
    later = replace(own, moments=_part(aggregated, has_later, 0, 1))
    both = replace(own, moments=_part(aggregated, has_later, 1, 1))
    complete = has_later | bool(facts.window)
    of_early = early_volume(early, complete, opens, closes) / early.measured_volume()
    of_later, of_later_next = (volume / later.measured_volume() for volume in later_volumes(later, ages, closes))
    pair, later_error = _beliefs_in_both(compared, beliefs, own, later, both, shrunk=not is_holdout)

    def gained(of_early: Floats, of_later: Floats) -> Belief:
        return pair.combined(
            of_early * compared.standard_error, np.nan_to_num(of_later - within * of_early) * later_error
        )

    amount = summary(gained(of_early, of_later))
    if is_holdout or not month.runs_out:
        return Gain(amount * per_month)
    still_new = month.newcomers / month.entries.mean()
    one_off = gained(of_early * still_new, of_later_next + of_later * still_new).mean / amount[0] < _ONE_OFF
    if month.is_burst:
        return Gain(np.where(one_off, np.nan, amount), missing=_MAILING)
    return Gain(amount, one_off)


def _part(metric: MetricAggregates, has_later: Flags, of_own: float, of_later: float) -> Moments:
    """[variant, cohort] A weighted sum of the metric's value and its later part, beside the covariates in use.

    The later part is 0 for a cohort that has not reached it.
    """
    assert metric.to_date
    columns, kept = metric.to_date.columns, metric.by_day.columns
    column = dict(zip(columns, np.eye(len(columns)), strict=True))
    later = column["to_date"] - column["value"] if "to_date" in column else column["value"] - column["first_week"]
    weights = np.tile([column[name] for name in kept], (len(has_later), 1, 1))
    weights[:, kept.index("value")] = of_own * column["value"] + of_later * has_later[:, None] * later
    scatter = weights @ metric.to_date.scatter @ weights.swapaxes(1, 2)
    return Moments(kept, metric.to_date.n, (weights @ metric.to_date.mean[..., None])[..., 0], scatter)


def _beliefs_in_both(
    compared: Effect, beliefs: Belief, own: Cohorts, later: Cohorts, both: Cohorts, *, shrunk: bool
) -> tuple[Pair, Floats]:
    """In the metric's own difference and in that of its later part, whose standard error is given too.

    `both` is their sum, whose variance gives their covariance.
    """
    afterwards, together = (effect(arms[:1], arms[1:], has_negatives=True) for arms in (later.by_phase, both.by_phase))
    variance, later_variance = compared.pooled.difference, afterwards.pooled.difference
    correlation = (together.pooled.difference - variance - later_variance) / (2 * np.sqrt(variance * later_variance))
    # Where nothing happens later, what rounding leaves of that part must not be scaled up.
    happens = afterwards.standard_error > _NOTHING * compared.standard_error
    error = np.where(happens, afterwards.standard_error, 0)
    z, size = compared.difference / compared.standard_error, later.measured_volume() / own.measured_volume()
    scale = np.where(happens, compared.standard_error / error, 0)
    if shrunk:
        own_spread = np.maximum(np.abs(z), 1) * np.maximum(size, 1) * scale
        link = Link(_SHARES, (size * scale)[:, None] * _LASTS, own_spread[:, None] * _OWN)
    else:
        link = Link(np.ones(1), np.zeros(1), np.full(1, _FLAT))
    later_z, correlation = (np.where(happens, each, 0) for each in (afterwards.difference / error, correlation))
    return follow(beliefs, z, later_z, correlation, link), error
