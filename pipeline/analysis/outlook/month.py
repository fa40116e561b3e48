"""A month with everyone on the challenger: who would take part in it, and for how long.

A unit's value has an early part (its window, or without one its first week) and a later part, since an effect may end
with the first. What each part gained in the experiment is scaled by how much of that part a month holds.
"""

import math
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np

from pipeline.analysis.outlook.traffic import daily_entries
from pipeline.model.aggregates import Aggregates, Counts, Floats, MetricAggregates, Moments
from pipeline.model.results import ExperimentResult, MetricFacts
from pipeline.stats.arrays import Flags, quiet
from pipeline.stats.by_day import older_half
from pipeline.stats.entry import WEEK

MONTH = 30

_RUNNING_OUT = 0.6
_BUILDING = np.r_[np.linspace(1, -1.96, 38), -np.geomspace(2.5, 40, 13)]
"""Candidate exponents b for the growth curve `volume = age ** b`. Zero is left out, as the formula divides by b."""
_LIGHTER = np.linspace(0, -1, 41)
"""Candidate exponents b for `size = (day of entry + _SETTLING) ** b`, by which later entrants are lighter users."""
_SETTLING = 5.0


@dataclass(frozen=True)
class Month:
    """The traffic of the first 30 days. Days are counted from the first entry."""

    entries: Floats
    """[day] The units that enter, in all variants. A holdout's has all of its days, which are then averaged."""
    cohort_days: Counts
    """[cohort] The experiment's own days of entry."""
    in_phase: Flags
    """[cohort, phase]"""
    followed: int
    """The days through `end` or tonight."""
    is_burst: bool
    """Most units entered on one day, as with a mailing."""
    units: float
    """The units that enter in 30 days."""

    @cached_property
    def newcomers(self) -> float:
        """The units a day that still enter at the month's end."""
        return float(self.entries[-WEEK:].mean())

    @cached_property
    def ages_at_end(self) -> Floats:
        """[day] How long that day's entrants have been in when the month ends."""
        return np.arange(len(self.entries) - 0.5, 0, -1, dtype=np.float64)

    @cached_property
    def runs_out(self) -> bool:
        """Entry runs out: most of the month's units are regulars, who would not be new in the month after."""
        return bool(self.newcomers < _RUNNING_OUT * self.entries.mean())


def month_of(experiment: ExperimentResult, aggregates: Aggregates) -> Month | None:
    """Project the month's traffic, or return None without times, or before a week of it has been seen."""
    first, last = aggregates.days[0], aggregates.days[-1]
    if not (first and last):
        return None
    followed = (min(experiment.end or date.max, aggregates.as_of) - first).days + 1
    length = followed
    if experiment.holdout:
        # A holdout's units may be followed past `end`, by a window that has closed.
        waits = (math.ceil((metric.after or 0) + (metric.window or 0)) for metric in experiment.metrics)
        length = max([followed, *(wait for wait in waits if wait <= (aggregates.as_of - first).days + 1)])
    if length < WEEK:
        return None
    cohort_days = np.array([(day - first).days for day in aggregates.days if day])
    entered, span = aggregates.entered.sum(0), cohort_days[-1] + 1
    days = length if experiment.holdout else MONTH
    if span < WEEK:
        entries = np.bincount(cohort_days, entered, days).astype(float)
    else:
        entries = daily_entries(aggregates, last, days)
        # Traffic that has grown, as in a ramp, is taken at its later half's rate. Whole weeks even out the weekdays.
        recent = max(span // 2 // WEEK, 1) * WEEK
        rate = entered[cohort_days >= span - recent].sum() / recent
        if rate > max(entries.mean(), entered.sum() / span) and not experiment.holdout:
            entries = np.full(days, rate)
    in_phase = aggregates.phase_of_day[:, None] == np.unique(aggregates.phase_of_day)
    units = MONTH * (entered.sum() / span if experiment.shape == "counts" else entries.mean())
    return Month(entries, cohort_days, in_phase, followed, bool(2 * entered.max() > entered.sum()), float(units))


@dataclass(frozen=True)
class PartByCohort:
    """One part of a metric's value, by day of entry."""

    month: Month
    units: Floats
    """[cohort]"""
    sizes: Floats
    """[cohort] A unit's mean amount of the part. Those who enter first are the heavier users."""
    measured_volume: Floats
    """[challenger] A unit's size, with phases weighted as the comparison weights them."""

    @classmethod
    @quiet
    def of(cls, month: Month, n: Floats, means: Floats) -> "PartByCohort":
        """Build the part from its units and means, both [variant, cohort]."""
        units = n.sum(0)
        sizes = np.abs((n * means).sum(0)) / np.maximum(units, 1)
        sizes = sizes if sizes.any() else np.ones(len(sizes))
        by_phase = n @ month.in_phase
        weights = by_phase[:1] * by_phase[1:] / np.maximum(by_phase[:1] + by_phase[1:], 1)
        phase_sizes = (units * sizes) @ month.in_phase / np.maximum(by_phase.sum(0), 1)
        return cls(month, units, sizes, weights @ phase_sizes / weights.sum(1))

    @quiet
    def rates(self, time_seen: Floats) -> Floats:
        """Return a unit's size for each unit of time, by its day of entry in the month.

        Days that were not seen take after the last week that was. Where regulars run out, they go on getting lighter.
        """
        days, time = self.month.cohort_days, self.units * time_seen
        seen = time > 0
        if not seen.any():
            return np.full(len(self.month.entries), np.nan)
        power = 0.0
        if self.month.runs_out:
            power = self._best_power(seen, time * (days + _SETTLING) ** _LIGHTER[:, None], _LIGHTER)
        latest = seen & (days > days[seen].max() - WEEK)
        level = (self.units * self.sizes)[latest].sum() / (time * (days + _SETTLING) ** power)[latest].sum()
        rates = level * (np.arange(len(self.month.entries)) + _SETTLING) ** power
        known = seen & (days < len(rates))
        rates[days[known]] = (self.sizes / time_seen)[known]
        return np.asarray(rates)

    def power_of_age(self, ages: Floats, since: float) -> float:
        """Fit the exponent of age with which the part builds up: 1 where units keep coming back, less as they leave.

        Only while entry is steady are the cohorts alike in all but age, so otherwise it is 1.
        """
        if self.month.runs_out:
            return 1.0
        return self._best_power(ages > since, self.units * time_after(since, ages, _BUILDING[:, None]), _BUILDING)

    @quiet
    def _best_power(self, seen: Flags, shapes: Floats, powers: Floats) -> float:
        """Pick the power whose curve in `shapes` best fits the older half's share of the total, or else the first."""
        units, totals = self.units * seen, self.units * self.sizes * seen
        older = older_half(units)
        if not (totals[older].any() and totals[~older].any()):
            return float(powers[0])
        shares = shapes[:, older].sum(1) / shapes.sum(1)
        return float(powers[np.abs(shares - totals[older].sum() / totals.sum()).argmin()])


def time_after(since: float, ages: Floats, power: Floats | float = 1.0) -> Floats:
    """Count the days from `since` to each age, weighting a day by (age / since) ** (power - 1)."""
    return np.asarray((np.maximum(ages / since, 1) ** power - 1) / power * since)


@quiet
def early_volume(early: PartByCohort, complete: Flags, opens: float, closes: float) -> float:
    """Return how much of the early part the month holds.

    A window may reach past the month's end. For newcomers, the month before would have made up for that.
    """
    month = early.month
    entries = month.entries
    if month.runs_out:
        inside = np.clip((month.ages_at_end - opens) / (closes - opens), 0, 1)
        entries = entries - np.maximum(entries - month.newcomers, 0) * (1 - inside)
    return float(entries @ early.rates(complete.astype(float)))


def later_volumes(later: PartByCohort, ages: Floats, since: float) -> tuple[float, float]:
    """Return how much of the later part the month holds, and how much its units add in as many days after it."""
    days = len(later.month.entries)
    power = later.power_of_age(ages, since)
    # A part that dies away soon is like the window: what the month's last newcomers lack, the month before made up for.
    at_end = later.month.ages_at_end + since * np.clip(-power / 2, 0, 4)
    per_day = later.month.entries * later.rates(time_after(since, ages, power))
    first, both = (float(per_day @ time_after(since, at_end + more, power)) for more in (0, days))
    return first, both - first


@dataclass(frozen=True)
class Spans:
    """Where one metric's early part ends, and who has been followed past it. Times are in days since entry."""

    month: Month
    metric: MetricAggregates
    has_window: bool
    opens: float
    closes: float
    ages: Floats
    """[cohort] The cohort's age on the last day followed."""
    has_later: Flags
    """[cohort] The cohort's later part is measured."""
    later_share: float | None
    """Without a window, in the first two weeks: the month's later part over its early one, going by the primary."""

    @classmethod
    def of(cls, aggregates: Aggregates, month: Month, facts: MetricFacts) -> "Spans":
        metric, opens = aggregates.metrics[facts.name], facts.after or 0.0
        closes = opens + (facts.window or WEEK)
        ages: Floats = (month.followed - month.cohort_days).astype(np.float64)
        ages -= 0 if aggregates.by_whole_days(facts.source) else 0.5
        has_later = (ages > closes) & metric.by_day.n.any(0) & (metric.to_date is not None)
        daily = aggregates.periods.get(1) if metric.to_date and not facts.window else None
        share = _later_share(month, daily) if daily else None
        return cls(month, metric, bool(facts.window), opens, closes, ages, has_later, share)

    @cached_property
    def own(self) -> PartByCohort:
        """The metric's own value by cohort, before it is split into parts."""
        return PartByCohort.of(self.month, self.metric.by_day.n, self.metric.by_day.mean[..., 0])

    def early_alone(self) -> Floats:
        """Return the month's early volume over a measured unit's [challenger], leaving out the later part."""
        # Without a window, the youngest units have only begun to gather their value.
        complete = (self.ages >= min(self.closes, self.ages[0] / 2)) | self.has_window
        return early_volume(self.own, complete, self.opens, self.closes) / self.own.measured_volume


@quiet
def _later_share(month: Month, by_day_since_entry: Moments) -> float:
    """Estimate the month's later volume over its early one, if units went on as in the last two measured days."""
    units = by_day_since_entry.n.sum((0, 2))
    totals = np.abs((by_day_since_entry.n * by_day_since_entry.mean[..., 0]).sum((0, 2)))
    rate = totals[-2:].sum() / units[-2:].sum()
    first_week = (totals / units)[:WEEK].sum() + rate * max(WEEK - len(units), 0)
    return float(rate * (month.entries @ time_after(WEEK, month.ages_at_end)) / month.entries.sum() / first_week)
