"""What one metric would gain in a month, or why that cannot be known."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pipeline.analysis.outlook.month import MONTH, Month, PartByCohort, Spans, early_volume, later_volumes
from pipeline.model.aggregates import Aggregates, Floats, MetricAggregates, Moments
from pipeline.model.kinds import KINDS
from pipeline.model.results import ExperimentResult, MetricFacts
from pipeline.stats.arrays import Flags, each, quiet, take
from pipeline.stats.effect import Effect, effect
from pipeline.stats.shrinkage import BivariateMixture, Dependence, NormalMixture, joint_posterior, summary

_COUNTS_ONCE = "A rate counts each unit once, and new units are running out, so it has no monthly total."
_UNSEEN = (
    "New units are running out, so a month’s total depends on whether the effect lasts, "
    "which was not measured for this metric."
)
_LONG_WINDOW = "New units are running out, and the window is longer than a month, so no month’s part of it is known."
_MAILING = "Most units entered on one day and the effect did not go on, so there is no monthly total."
_BARELY_SEEN = (
    "Units keep coming back, so a month’s total depends on whether the effect lasts, "
    "and too little of their later days has been seen to tell."
)

_FLAT = 1e4
"""A prior standard deviation, in standard errors, that is wide enough to be flat."""
_NOTHING = 1e-5
_NARROW_WIN = 3
"""The size of a narrow win, in standard errors."""
_LEAST_DAYS = 2
"""The days of the later part that must be seen. Before that, only the first and heaviest users have reached it."""
_MINOR = 0.35
"""A later part of up to this share of the early one may be guessed at: half of it is then 15% of the whole."""

_ONE_OFF = 1 / 3


_UNKNOWN = np.full((3, 1), np.nan)


@dataclass(frozen=True)
class MonthlyGain:
    """A month's gain in one metric. Amounts are [(mean, low, high), challenger], and NaN where they are not known."""

    amount: Floats
    """The best estimate of the whole month."""
    early: Floats = field(default_factory=_UNKNOWN.copy)
    """What units gain within their window or, without one, their first week."""
    later: Floats = field(default_factory=_UNKNOWN.copy)
    """What they gain after that."""
    later_share: float = np.nan
    """The month's later volume over its early one."""
    one_off: Flags | bool = False
    """[challenger] The month after would bring under a third as much."""
    missing: str | None = None
    """Why an amount is not known."""

    @classmethod
    def unknown(cls, why: str | None = None) -> "MonthlyGain":
        return cls(_UNKNOWN, missing=why)


@dataclass(frozen=True)
class ShrunkDifference:
    """One metric's shrunk difference over all units, as an index into the arrays of all metrics."""

    effects: Effect
    beliefs: NormalMixture
    """[metric, challenger]"""
    metric: int
    summary: Floats
    """[(mean, low, high), challenger] The posterior's summary, in the metric's units."""

    @cached_property
    def effect(self) -> Effect:
        return take(self.effects, self.metric)

    @property
    def belief(self) -> NormalMixture:
        return take(self.beliefs, self.metric)


@quiet
def monthly_gain(
    result: ExperimentResult, aggregates: Aggregates, month: Month, facts: MetricFacts, difference: ShrunkDifference
) -> MonthlyGain:
    if result.shape == "counts":
        # Each day's row is complete in itself, and nobody is followed.
        amount = difference.summary * month.units
        return MonthlyGain.unknown(_MAILING) if month.is_burst else MonthlyGain(amount, early=amount)

    spans = Spans.of(aggregates, month, facts)
    if month.runs_out and KINDS[facts.kind].is_rate:
        return MonthlyGain.unknown(_COUNTS_ONCE)
    if month.runs_out and spans.closes > len(month.entries) + 1:
        return MonthlyGain.unknown(_LONG_WINDOW)
    if spans.has_later.any():
        return _with_later_part(spans, difference, result.holdout)
    if spans.later_share is not None and not result.holdout:
        return _guessed(difference.summary * spans.early_alone(), spans.later_share)
    # Where regulars run out, only a value that itself covers about a month needs no later part.
    covered = spans.closes if facts.window else month.followed
    if month.runs_out and (abs(covered / len(month.entries) - 1) > 0.1 or (month.is_burst and not result.holdout)):
        return MonthlyGain.unknown(_UNSEEN)
    amount = difference.summary * spans.early_alone() * MONTH / len(month.entries)
    return MonthlyGain(amount, early=amount)


def _with_later_part(spans: Spans, difference: ShrunkDifference, is_holdout: bool) -> MonthlyGain:
    own, month, by_day = spans.own, spans.month, spans.metric.by_day
    # Without a window, the later part lies within the metric's own value. With one, it comes on top.
    within = 0.0 if spans.has_window else 1.0
    later_and_sum = _later_and_sum(spans.metric, spans.has_later)
    later_means = later_and_sum.mean[0, ..., 0]
    early = PartByCohort.of(month, by_day.n, by_day.mean[..., 0] - within * later_means)
    later = PartByCohort.of(month, by_day.n, later_means)
    in_early = early_volume(early, spans.has_later | spans.has_window, spans.opens, spans.closes)
    in_later, in_next_month = later_volumes(later, spans.ages, spans.closes)
    of_early, of_later = in_early / early.measured_volume, in_later / later.measured_volume
    size = later.measured_volume / own.measured_volume
    pair, later_error = _joint_with_later_part(difference, later_and_sum, month, size, shrunk=not is_holdout)
    error = difference.effect.standard_error

    def gained(of_early: Floats, of_later: Floats) -> NormalMixture:
        return pair.combined(of_early * error, np.nan_to_num(of_later - within * of_early) * later_error)

    # The whole month, its early part alone and its later part alone are summarised together, which is quicker.
    terms = gained(of_early * np.array([[1], [1], [0]]), of_later * np.array([[1], [0], [1]]))
    amounts = summary(terms).swapaxes(0, 1)
    if is_holdout:
        return MonthlyGain(amounts[0] * MONTH / len(month.entries))

    # The later part is barely seen while its standard error is over half of what a lasting win would be worth.
    win = np.maximum(np.abs(difference.effect.difference), _NARROW_WIN * error)
    barely_seen = of_later * later_error > win * (in_early + in_later) / own.measured_volume / 2
    barely_seen |= spans.ages[0] < spans.closes + _LEAST_DAYS
    share = float(np.divide(in_later, in_early)) if later_error.any() else 0
    if barely_seen.any():
        share = share if spans.later_share is None else spans.later_share
        guess = _guessed(difference.summary * spans.early_alone(), share)
        amounts = np.where(barely_seen, np.broadcast_arrays(guess.amount, guess.early, guess.later), amounts)
    still_new = month.newcomers / month.entries.mean()
    next_month = gained(of_early * still_new, in_next_month / later.measured_volume + of_later * still_new)
    one_off = month.runs_out & (next_month.mean / amounts[0, 0] < _ONE_OFF)
    is_mailing = month.is_burst & one_off
    amount, early_amount, later_amount = np.where(is_mailing, np.nan, amounts)
    return MonthlyGain(
        amount, early_amount, later_amount, share, one_off, _MAILING if is_mailing.any() else _BARELY_SEEN
    )


def _guessed(early: Floats, later_share: float) -> MonthlyGain:
    """Estimate the gain before the later part has been seen.

    Where that part is minor, half of the lift is taken to last, and the range holds both none and all of it.
    """
    lasting = early * (1 + np.nan_to_num(later_share))
    amount = np.array([(early[0] + lasting[0]) / 2, np.minimum(early[1], lasting[1]), np.maximum(early[2], lasting[2])])
    return MonthlyGain(
        _UNKNOWN if later_share > _MINOR else amount, early, later_share=later_share, missing=_BARELY_SEEN
    )


def _later_and_sum(metric: MetricAggregates, has_later: Flags) -> Moments:
    """Return moments [2, variant, cohort] of the later part and of the metric's value plus that part, with covariates.

    The later part is 0 for a cohort that has not reached it.
    """
    assert metric.to_date
    columns, kept = metric.to_date.columns, metric.by_day.columns
    column = dict(zip(columns, np.eye(len(columns)), strict=True))
    later = column["to_date"] - column["value"] if "to_date" in column else column["value"] - column["first_week"]
    weights = np.tile([column[name] for name in kept], (2, 1, len(has_later), 1, 1))
    weights[..., kept.index("value"), :] = has_later[:, None] * later
    weights[1, ..., kept.index("value"), :] += column["value"]
    scatter = weights @ metric.to_date.scatter @ weights.swapaxes(-1, -2)
    n = np.stack([metric.to_date.n] * 2)
    return Moments(kept, n, (weights @ metric.to_date.mean[..., None])[..., 0], scatter)


def _joint_with_later_part(
    difference: ShrunkDifference, later_and_sum: Moments, month: Month, size: Floats, *, shrunk: bool
) -> tuple[BivariateMixture, Floats]:
    """Return the joint posterior of the metric's difference and its later part's, and the latter's standard error.

    The variance of their sum gives their covariance. `size` is the later part's volume over the metric's own.
    """
    phases = [later_and_sum[:, :, cohorts].pool(2) for cohorts in month.in_phase.T]
    arms = each(lambda *arrays: np.stack(arrays, 2), *phases)
    both, compared = effect(arms[:, :1], arms[:, 1:], has_negatives=True), difference.effect
    variance, (later_variance, of_sum) = compared.pooled.difference, both.pooled.difference
    correlation = (of_sum - variance - later_variance) / (2 * np.sqrt(variance * later_variance))
    # Where nothing happens later, what rounding leaves of that part must not be scaled up.
    happens = both.standard_error[0] > _NOTHING * compared.standard_error
    error = np.where(happens, both.standard_error[0], 0)
    z = compared.difference / compared.standard_error
    scale = np.where(happens, compared.standard_error / error, 0)
    if shrunk:
        # The prior is centred on half of the lift lasting, and is so wide that the data decide: the lift may last or
        # end, and later days may take back all of the early gain, as when orders only come sooner.
        spread = np.maximum(np.abs(z), 1) * np.maximum(size, 1) * scale
        link = Dependence(np.ones(1), (size * scale / 2)[:, None], spread[:, None])
    else:
        link = Dependence(np.ones(1), np.zeros(1), np.full(1, _FLAT))
    later_z, correlation = (np.where(happens, array, 0) for array in (both.difference[0] / error, correlation))
    return joint_posterior(difference.belief, z, later_z, correlation, link), error
