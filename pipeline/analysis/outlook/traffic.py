"""The units that are still to come, and how much more precise they will make each metric."""

from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from pipeline.model.aggregates import Aggregates, Counts, Floats, Moments
from pipeline.stats.arrays import quiet
from pipeline.stats.by_day import growth_powers
from pipeline.stats.entry import coming_entries

if TYPE_CHECKING:
    from pipeline.config import Experiment

_AHEAD = 91
"""The least days that are projected, so that one projection serves for most lengths."""


@dataclass(frozen=True)
class Traffic:
    """Every day of entry through `end`: as seen so far, and then as expected, in the planned split."""

    days: Counts
    """[day] The days as ordinals."""
    units: Floats
    """[variant, day]"""
    phase_of_day: Counts


def daily_entries(aggregates: Aggregates, seen_through: date, days: int) -> Floats:
    """Return the daily entries of all variants, for so many days from the first: as seen, and then as projected."""
    first = aggregates.days[0]
    assert first
    places = [(day - first).days for day in aggregates.days if day]
    seen = np.bincount(places, aggregates.entered.sum(0), (seen_through - first).days + 1).astype(float)
    if days <= len(seen):
        return seen[:days]
    return np.concatenate([seen, _coming(tuple(seen), first.weekday(), max(days - len(seen), _AHEAD))])[:days]


@lru_cache(maxsize=1)
def _coming(seen: tuple[float, ...], first_weekday: int, ahead: int) -> Floats:
    """Cache the projection, for which the worth and the forecast ask one after the other."""
    return coming_entries(np.array(seen), first_weekday, ahead)


def project(experiment: "Experiment", aggregates: Aggregates, end: date) -> Traffic:
    seen, tonight = np.array([day.toordinal() for day in aggregates.days if day]), aggregates.as_of.toordinal()
    coming = np.arange(tonight + 1, end.toordinal() + 1)
    rate = daily_entries(aggregates, aggregates.as_of, end.toordinal() - seen[0] + 1)[coming - seen[0]]
    phases = np.searchsorted([phase.start.toordinal() for phase in experiment.phases], coming, "right")
    units = np.column_stack([aggregates.entered, rate * aggregates.weights[:, phases]])
    return Traffic(np.r_[seen, coming], units, np.r_[aggregates.phase_of_day, phases])


@quiet
def information(traffic: Traffic, last_entry: Counts) -> tuple[Floats, Floats]:
    """Return a difference's precision [night, challenger] at a unit variance of 1, and the control's part in it."""
    in_phase = traffic.phase_of_day[:, None] == np.unique(traffic.phase_of_day)
    units = (traffic.days <= last_entry[:, None]) @ (traffic.units[..., None] * in_phase)
    control, challengers = units[:1], units[1:]
    share = np.nan_to_num(challengers / (control + challengers))
    return (control * share).sum(-1).T, (control * share**2).sum(-1).T


@quiet
def precision_growth(traffic: Traffic, by_day: Moments, nights: Counts) -> Floats:
    """Return a unit's precision on each night over that on the first, for a metric without a window.

    Such units go on gathering events. Their mean and variance are each taken to grow as a power of their age.
    """
    powers = growth_powers(by_day, nights[0] - traffic.days[: by_day.n.shape[1]] + 0.5)
    if powers is None:
        return np.ones(len(nights))
    of_mean, of_variance = powers
    age = np.maximum(nights[:, None] - traffic.days + 0.5, 0)
    units = traffic.units.sum(0) * (age > 0)
    each = (units * age**of_mean).sum(1) ** 2 / (units * age**of_variance).sum(1) / units.sum(1)
    return np.asarray(each / each[0])
