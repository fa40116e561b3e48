"""A projection of daily entries, which fall off as the returning visitors have all entered.

A steady rate is weighed against a grid of falling curves by its Gaussian likelihood on the log entries so far.
"""

from functools import lru_cache
from itertools import product

import numpy as np

from pipeline.model.aggregates import Counts, Floats

WEEK = 7
_MOST_DAYS = 63
_STEADY = 0.4
"""The prior chance that entry does not fall off."""

# The grid of curves. Regulars whose visit rates follow a gamma distribution first enter at a rate of (1 + t / (scale ·
# shape)) ** -shape. Newcomers add a constant share of the first day's entries.
_SCALE, _SHAPE, _NEWCOMERS = np.array(
    list(product(np.geomspace(0.25, 64, 25), (1, 1.5, 2.5, 5, 100), (0, 0.01, 0.03, 0.1, 0.2, 0.35, 0.5)))
).T[..., None]

# The grid of noise levels, as standard deviations of log entries: by day, by weekday, and of a random walk's step.
_DAILY, _WEEKLY, _STEP = np.array(list(product((0.01, 0.04, 0.1, 0.25), (0.02, 0.15), (0, 0.05)))).T[..., None, None]
_WEEKEND = 0.6
"""The standard deviation of the log effect that Saturdays and Sundays share."""


@lru_cache(maxsize=16)
def _curves(first: int, stop: int) -> Floats:
    """Return the candidate curves [curve, day], the steady one first. The array is cached, so do not write to it."""
    days = np.arange(first, stop)
    regulars = (1 + (days + 0.5) / (_SCALE * _SHAPE)) ** -_SHAPE
    return np.vstack([np.ones(len(days)), np.maximum(_NEWCOMERS + (1 - _NEWCOMERS) * regulars, 1e-200)])


def _log_likelihoods(days: Counts, entered: Floats, first_weekday: int) -> Floats:
    """Return each curve's log likelihood, free of the level of traffic and averaged over the grid of noise levels."""
    misfits = np.log(entered + 0.5) - np.log(_curves(int(days[0]), int(days[-1]) + 1)[:, days - days[0]])
    same_weekday, shared_past = days[:, None] % WEEK == days % WEEK, np.minimum.outer(days, days)
    is_weekend = (days + first_weekday) % WEEK >= 5
    always = np.diag(1 / (entered + 0.5)) + _WEEKEND**2 * np.outer(is_weekend, is_weekend)
    covariances = always + _DAILY**2 * np.eye(len(days)) + _WEEKLY**2 * same_weekday + _STEP**2 * shared_past
    # Changes from one day to the next do not depend on the level.
    factors = np.linalg.cholesky(np.diff(np.diff(covariances, axis=1), axis=2))
    standard = np.linalg.inv(factors) @ np.diff(misfits).T  # [noise, change, curve]
    logs = -np.einsum("ndc,ndc->nc", standard, standard) / 2 - np.log(factors.diagonal(0, 1, 2)).sum(1, keepdims=True)
    largest = logs.max(0)
    return np.asarray(largest + np.log(np.exp(logs - largest).sum(0)))


def coming_entries(entered: Floats, first_weekday: int, ahead: int) -> Floats:
    """Project the entries of the `ahead` days that follow `entered`, which has every day from the first. Monday is 0.

    The projection goes on from the last week's level, along the posterior's median curve.
    """
    seen = len(entered)
    days = np.arange(seen)
    # The fit skips an empty day between others (a closed shop or a lost export), and a launch day that began late.
    telling = ((entered > 0) | (days > np.flatnonzero(entered).max(initial=0))) & (days >= seen - _MOST_DAYS)
    telling[0] &= seen == 1 or entered[0] >= entered[1]
    if telling.sum() < 3 or ahead < 1:
        return np.full(max(ahead, 0), entered[-WEEK:].mean())
    logs = _log_likelihoods(days[telling], entered[telling], first_weekday)
    logs[0] += np.log(_STEADY / (1 - _STEADY) * (len(logs) - 1))
    weights = np.exp(logs - logs.max())
    levels = _curves(max(seen - WEEK, 0), seen).sum(1)
    order = np.argsort(_curves(seen, seen + 4 * WEEK).sum(1) / levels)
    median = order[np.searchsorted(weights[order].cumsum(), weights.sum() / 2)]
    return np.asarray(entered[-WEEK:].sum() * _curves(seen, seen + ahead)[median] / levels[median])
