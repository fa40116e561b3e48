"""Effects that last, fade or turn to harm, read by the check `wearing_off` on every night."""

import numpy as np

from pipeline.model.aggregates import Floats, Moments
from pipeline.stats.arrays import Flags, take
from pipeline.stats.effect import effect
from pipeline.stats.variation import wearing_off

_WEEK, _DAYS, _UNITS = 7, 28, 300
"""Entry lasts so many days, with so many units a day in each arm."""
_AGES = np.arange(_DAYS + _WEEK) + 0.5


def _visits(lift: Floats | float) -> Floats:
    return 0.1 * np.array([np.ones(len(_AGES)), np.ones(len(_AGES)) + lift])


def _sooner(lift: float) -> Floats:
    """A fifth of the control orders once, after 6 days on average. The challenger's orders take 2."""
    waits = np.array([[6], [2]])
    return 0.2 * np.array([[1], [1 + lift]]) * (np.exp(-(_AGES - 0.5) / waits) - np.exp(-(_AGES + 0.5) / waits))


COURSES = {
    "none": _visits(0),
    "+5% for good": _visits(0.05),
    "+10% for good": _visits(0.1),
    "+10% in the first week, then none": _visits(0.1 * (_AGES < _WEEK)),
    "orders come sooner, and 30% more": _sooner(0.3),
    "orders come sooner, and 10% more": _sooner(0.1),
    "orders only come sooner": _sooner(0),
    "+60% at first, −10% within a week": _visits(0.7 * np.exp(-_AGES / 2) - 0.1),
    "+30% in the first week, then −15%": _visits(np.where(_AGES < _WEEK, 0.3, -0.15)),
    "+30% in the first week, then −10%": _visits(np.where(_AGES < _WEEK, 0.3, -0.1)),
}
"""For each kind of effect, a unit's mean events as [variant, day since entry]."""


def holds(course: Floats, runs: int, seed: int = 0) -> tuple[Flags, Flags]:
    """Return, as [night, run], whether a win is held, and whether it would be with no memory of earlier nights."""
    events = np.random.default_rng(seed).poisson(_UNITS * course[:, None], (runs, 2, _DAYS, len(_AGES)))
    nights = range(_WEEK, _DAYS + _WEEK)
    held, alone = np.zeros((2, len(nights), runs), bool)
    for night, days in enumerate(nights):
        length = _WEEK if days >= 2 * _WEEK else 1
        periods = days // length
        by_period = events[..., : periods * length].reshape(runs, 2, _DAYS, periods, length).sum(-1)
        completed = np.arange(_DAYS)[:, None] + length * np.arange(1, periods + 1) <= days
        totals = (by_period * completed).sum(2, float)[..., None]
        n = np.broadcast_to(_UNITS * completed.sum(0, float)[:, None], totals.shape)
        # The counts are Poisson, so their variance is their mean.
        arms = Moments(("value",), n, (totals / n)[..., None], totals[..., None, None])
        effects = effect(arms[:, 0], arms[:, 1])
        for run in range(runs):
            seen = wearing_off(take(effects, run), lower_is_better=False, days=length)
            held[night, run] = seen.has_worn_off(before=bool(held[:night, run][-1:].any()))
            alone[night, run] = seen.has_worn_off(before=False)
    return held, alone
