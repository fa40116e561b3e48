"""The check that a gain in a unit's first week is not about to be lost in the seven weeks after it."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from pipeline.analysis.health.by_age import PrimaryByAge, leading_challenger
from pipeline.analysis.health.context import CheckContext
from pipeline.analysis.health.wording import passed
from pipeline.analysis.measurement.questions import by_period
from pipeline.model.aggregates import AGES
from pipeline.model.results import Check
from pipeline.stats.arrays import Z_95, Z_ONE_SIDED_95, quiet
from pipeline.stats.entry import WEEK
from pipeline.text import numbers

_LAST_AGES = 3
"""An age that no unit has reached takes the mean volume of so many ages before it."""


@dataclass(frozen=True)
class _Balance:
    """The first week's gain against that of the seven weeks after it. Volumes are the control's, for one unit."""

    early_gain: float
    early_volume: float
    later_gain: float
    later_error: float
    """The standard error of `later_gain`. Both are NaN while no later row has been seen."""
    later_volume: float

    def total(self, later_gain: float) -> float:
        return self.early_gain * self.early_volume + later_gain * self.later_volume

    @property
    def is_shown_to_pay(self) -> bool:
        lowest = self.later_gain - Z_95 * self.later_error
        return self.total(lowest if lowest > -1 else -1) > 0

    @property
    def is_likely_to_lose(self) -> bool:
        return self.later_gain < -Z_ONE_SIDED_95 * self.later_error and self.total(self.later_gain) < 0


def novelty(context: CheckContext) -> Check | None:
    """Hold a win that later weeks could undo.

    A new win must be shown to pay over eight weeks, and a standing one only estimated to. From the finish on, only a
    likely loss holds either.
    """
    challenger, timing = leading_challenger(context), context.timing
    parts = context.config.parts(context.experiment.primary)
    if challenger is None or context.result.shape != "events" or any(_days(part.after) >= WEEK for part in parts):
        return None
    # A second finding of the same novelty would only give readers a second, slightly different pair of lifts.
    if any(each.check == "wearing_off" and each.status == "warn" and each.holds_win for each in context.findings):
        return None
    table = PrimaryByAge.of(context, challenger, followed=True)
    balance = table and _balance(context, table, challenger)
    if not (table and balance):
        return None
    finish = min(timing.rule.calendar.finishes_on, timing.rule.calendar.planned_finish)
    may_wait = timing.night < finish and (not np.any(timing.standing.winner) or balance.total(balance.later_gain) < 0)
    if balance.is_shown_to_pay or not (may_wait or balance.is_likely_to_lose):
        return passed("novelty", "Later weeks are not expected to undo the gain.")

    variant, title = context.titles[challenger + 1], context.metrics[0].facts.title
    first, later = (numbers.lift(table.sign * gain) for gain in (balance.early_gain, balance.later_gain))
    seen = f"{variant} moves {title} by {first} in a unit’s first week"
    weight = f"The next seven weeks hold about {numbers.plain(balance.later_volume / balance.early_volume, 2)} times"
    if balance.is_likely_to_lose:
        return Check(
            check="novelty",
            status="warn",
            holds_win=True,
            summary=f"the gain of {variant} looks like novelty, with {first} in the first week and {later} after it",
            message=f"{seen}, and by {later} after it. {weight} the first week’s volume, so the loss would outweigh "
            "the gain, and a win is held back. Let it run longer, or judge it by a longer window.",
        )
    until = min(_shown_by(context, table, balance), date.fromordinal(int(finish)))
    return Check(
        check="novelty",
        status="ok",
        holds_win=True,
        until=until,
        summary=f"too few {context.result.unit_name} have been seen after their first week to show that the gain lasts",
        message=f"{seen}. {weight} as much volume, and too little of them has been seen to rule out a loss that would "
        f"outweigh the gain. If the gain lasts, that should be shown by about {numbers.day(until)}. Nothing needs "
        "mending.",
    )


def _days(length: timedelta | None) -> float:
    return length / timedelta(1) if length else 0


def _first_later_age(context: CheckContext) -> int:
    """Return the first age after the first week. With times of day, the seventh calendar day is partly within it."""
    parts = context.config.parts(context.experiment.primary)
    return WEEK + (not all(context.aggregates.by_whole_days(part.source) for part in parts))


@quiet
def _balance(context: CheckContext, table: PrimaryByAge, challenger: int) -> _Balance | None:
    primary, ages = context.metrics[0], np.arange(AGES)
    by_age, is_later = table.control_by_age(), ages >= _first_later_age(context)
    reached = np.flatnonzero(~np.isnan(by_age))
    if len(reached) < 2:
        return None
    # The day of entry is unlike any other, so it never stands for later ones.
    by_age = np.abs(np.where(np.isnan(by_age), by_age[reached[1:][-_LAST_AGES:]].mean(), by_age))
    early_volume = by_age[~is_later].sum()
    if not early_volume > 0:
        return None
    # A short window measures the gain within it far more precisely than the whole week does.
    wait = _days(context.config.wait(context.experiment.primary)) or AGES
    in_window = by_age[~is_later & (ages < wait)].sum() / early_volume
    measured = table.sign * primary.effect.lift[challenger, 0] * in_window
    early_gain = np.fmax(table.gain(~is_later)[0], measured)
    later_gain, later_error = table.gain(is_later)
    error = np.maximum(later_error, np.nan_to_num(_clustered_error(context, table, challenger, is_later)))
    balance = _Balance(float(early_gain), early_volume, later_gain, float(error), by_age[is_later].sum())
    return balance if early_gain > 0 else None


@quiet
def _clustered_error(context: CheckContext, table: PrimaryByAge, challenger: int, is_later: np.ndarray) -> float:
    """Estimate the later gain's standard error, clustered by unit, by scaling the first week's.

    Its part from chance events falls with the rows, and its part from differences between units with the units.
    """
    weeks = by_period(context.aggregates, context.metrics[0], WEEK)
    if weeks is None:
        return np.nan
    first_week = weeks.effect.standard_error[challenger, 0] / np.abs(weeks.effect.control_mean[challenger, 0])
    is_seen, entered = table.cohorts.is_seen, table.entered.sum(0)
    has_a_week, days = is_seen[:, ~is_later][:, -1], is_seen[:, is_later].sum(1)
    of_events = table.gain(has_a_week[:, None] & ~is_later)[1]
    between_units = np.maximum(first_week**2 - of_events**2, 0) * (entered @ has_a_week)
    return float(np.sqrt(table.gain(is_later)[1] ** 2 + between_units * (entered @ days**2) / (entered @ days) ** 2))


@quiet
def _shown_by(context: CheckContext, table: PrimaryByAge, balance: _Balance) -> date:
    """Estimate the night by which a gain that lasts in full would be shown to pay, as units' later days add up."""
    entered, first_later = table.entered.sum(0), _first_later_age(context)
    today = (table.cohorts.last_day - table.cohorts.first_day).days
    ahead = np.arange(1, AGES)
    later_days = np.maximum(today + ahead[:, None] - np.arange(len(entered)) - first_later + 1, 0) @ entered
    is_early = np.arange(AGES) < first_later
    early_rows = entered @ table.cohorts.is_seen[:, is_early] @ np.nan_to_num(np.abs(table.control_by_age()[is_early]))
    later_rows = later_days * balance.later_volume / (AGES - first_later)
    errors = table.gain(is_early)[1] * np.sqrt(early_rows / later_rows)
    room = balance.early_gain * (1 + balance.early_volume / balance.later_volume)
    enough = ahead[Z_95 * errors < room]
    return context.aggregates.as_of + timedelta(int(enough[0]) if len(enough) else AGES)
