"""Rows of past days that change or go between nights, as with late events and refunds: their record and checks."""

from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np

from pipeline.analysis.health.by_age import leading_challenger
from pipeline.analysis.health.context import CheckContext
from pipeline.analysis.health.wording import on_days
from pipeline.model.aggregates import Floats
from pipeline.model.kinds import KINDS
from pipeline.model.results import Check, ExperimentResult
from pipeline.model.volumes import STILL_DAYS, FilterVolume, Revisions, Volumes, lost_days
from pipeline.stats.arrays import finite_or, quiet
from pipeline.stats.classical import z_test
from pipeline.text import numbers

LONGEST_DELAY = 90
_ROUNDING = 0.01
"""A change of under this part of one row is rounding error."""
_UNEVEN = 1e-4
"""The p-value under which two variants' rows are taken to change unevenly."""
_SETTLED_SHARE = 0.98
"""The advised `settles` is the delay by which this share of all change has been seen."""
_OLDEST_DELAYS = 3
_LEAST_REPORTED = 0.001


def with_revisions(volumes: Volumes, tonight: date, earlier: ExperimentResult | None) -> Volumes:
    """Add to each filter's record of revisions what has changed since an earlier result of the same definition."""
    if not (earlier and earlier.volumes and earlier.as_of):
        return volumes
    before = earlier.volumes
    # A final result was counted earlier than its `as_of` says, and a closed one later.
    counted_on = min(earlier.as_of, (earlier.record and earlier.record.counted_on) or earlier.as_of)
    old = {each.key: each for each in before.filters}
    filters = tuple(
        replace(each, revisions=_revised(before, old[each.key], counted_on, volumes, each, tonight))
        if each.key in old and each.by_day.rows and len(each.by_day.rows) == len(old[each.key].by_day.rows)
        else each
        for each in volumes.filters
    )
    return replace(volumes, filters=filters)


def sizes(volume: FilterVolume, typical_amount: float) -> Floats:
    """Return a filter's rows [variant, day] or, given a typical amount, its amounts in rows of that size."""
    if typical_amount and volume.by_day.amount:
        return np.asarray(np.divide(volume.by_day.amount, typical_amount))
    return np.array(volume.by_day.rows, float)


@quiet
def _revised(
    before: Volumes, old: FilterVolume, counted_on: date, now: Volumes, new: FilterVolume, tonight: date
) -> Revisions | None:
    first = max(before.first_day, now.first_day).toordinal()
    days = np.arange(first, min(before.last_day, now.last_day, old.counted_through, counted_on).toordinal() + 1)
    then, at = days - before.first_day.toordinal(), days - now.first_day.toordinal()
    typical = new.by_day.typical_amount if old.by_day.amount else 0
    had, has = sizes(old, typical)[:, then], sizes(new, typical)[:, at]
    change = np.where(np.abs(has - had) > _ROUNDING, has - had, 0)
    known = old.revisions or Revisions()
    if not (change.any() or old.revisions):
        return None
    delays = np.minimum(tonight.toordinal() - days, LONGEST_DELAY)
    by_delay = np.zeros((2, len(has), max(delays.max(initial=0) + 1, *map(len, known.change), 0)))
    for total, so_far, added in zip(by_delay, (known.change, known.watched), (change, np.abs(has)), strict=True):
        total[:, : len(so_far[0]) if so_far else 0] = so_far or 0
        np.add.at(total.T, delays, added.T)

    # One unit's rows change together. Many rows that go with few units are one piece of evidence, such as a robot.
    units_gone = np.array(old.by_day.units)[:, then] - np.array(new.by_day.units)[:, at]
    together = np.sum(new.total.rows) / max(np.sum(new.total.units), 1)
    variances = np.abs(change) * np.where(units_gone > 0, np.maximum(-change / units_gone, together), together)
    rows = np.maximum(np.abs(had), np.abs(has))
    share = finite_or(rows[1:] / (rows[:1] + rows[1:]), 0)
    excess = (change[1:] - share * (change[:1] + change[1:])).sum(1)
    variance = (share * (1 - share) * (variances[:1] + variances[1:])).sum(1)
    changes, watched = (tuple(map(tuple, each.round(1).tolist())) for each in by_delay)
    return Revisions(
        changed_on=tonight if change.any() else known.changed_on,
        change=changes,
        watched=watched,
        excess=tuple((excess + (known.excess or 0)).round(2).tolist()),
        variance=tuple((variance + (known.variance or 0)).round(2).tolist()),
    )


def with_lost_rows_remembered(volumes: Volumes, before: Volumes | None) -> Volumes:
    """Keep the earlier count of each day on which a source of the worth lost rows, for later nights to see."""
    for_worth = dict(volumes.for_worth)
    for lost in lost_days(before, volumes, for_worth=True) if before else ():
        rows = list(for_worth[lost.source].rows)
        rows[max((lost.day - volumes.first_day).days, 0)] = lost.rows_before
        for_worth[lost.source] = replace(for_worth[lost.source], rows=tuple(rows))
    return replace(volumes, for_worth=for_worth)


@dataclass(frozen=True)
class _Changes:
    """One filter's record of changes, as it stands tonight."""

    volume: FilterVolume
    revisions: Revisions
    rates: Floats
    """[variant, delay] The share by which a day's rows change at that delay."""
    pending: Floats
    """[variant] The share by which the rows so far are still expected to change."""

    @property
    def delay(self) -> int:
        running = np.abs(self.revisions.change).sum(0).cumsum()
        return max(int(np.searchsorted(running, _SETTLED_SHARE * running[-1])), 1)

    @property
    def is_open_ended(self) -> bool:
        """Even the oldest rows still change, so the change that is still to come cannot be estimated."""
        oldest = np.flatnonzero(np.sum(self.revisions.watched, 0)).max(initial=0)
        return bool(self.delay > oldest - _OLDEST_DELAYS)

    def p_value(self, challenger: int) -> float:
        excess, variance = self.revisions.excess[challenger], self.revisions.variance[challenger]
        return float(z_test(np.array(excess), np.array(variance)).p_value) if variance > 1 else 1.0


@quiet
def _changes(context: CheckContext, volume: FilterVolume) -> _Changes | None:
    revisions, volumes, tonight = volume.revisions, context.result.volumes, context.tonight
    if not (volumes and revisions and revisions.changed_on) or (tonight - revisions.changed_on).days >= STILL_DAYS:
        return None
    rates = finite_or(np.divide(revisions.change, revisions.watched), 0)
    after = np.pad(rates[:, ::-1].cumsum(1)[:, ::-1], ((0, 0), (0, 1)))
    delays = np.array([(tonight - day).days for day in volumes.days])
    rows = np.abs(sizes(volume, volume.by_day.typical_amount))
    # Only units whose window has closed count, so the latest days weigh less in the result than among the rows.
    if (table := context.aggregates.cohorts.get(volume.key)) and context.config.wait(volume.metric):
        is_closed = context.aggregates.metrics[volume.metric].by_day.n.sum(0) > 0
        last_entry = max(
            (day for day, has in zip(context.aggregates.days, is_closed, strict=True) if has and day), default=date.min
        )
        closed = (last_entry - table.first_day).days + 1
        places = table.row_day[: max(closed, 0)] + (table.first_day - volumes.first_day).days
        counted = table.counted.rows[:, : max(closed, 0)]
        rows = np.array([np.bincount(places.ravel(), each.ravel(), len(delays))[: len(delays)] for each in counted])
    pending = (rows * after[:, np.minimum(delays + 1, rates.shape[1])]).sum(1) / rows.sum(1)
    return _Changes(volume, revisions, rates, finite_or(pending, 0))


def changing_rows(context: CheckContext) -> Check | None:
    """Hold a win, even a standing one, that uneven revisions could undo. Even ones only make it provisional."""
    if (sound := context.earlier.sound) and sound.decision and context.result.decision:
        # The recounts of a closed experiment keep no volumes, so they do not show when its rows last changed.
        return None
    found = [changes for volume in context.filters if (changes := _changes(context, volume))]
    challengers, leader = range(len(context.titles) - 1), leading_challenger(context)
    uneven = [(each, at) for each in found for at in challengers if each.p_value(at) < _UNEVEN / len(challengers)]
    for changes, challenger in uneven:
        if challenger == leader and _could_undo(context, changes, challenger):
            return _holding_check(context, changes, challenger)
    for changes, challenger in uneven:
        if changes.revisions.changed_on == context.tonight and not context.is_invalid:
            return _uneven_check(
                context, changes, challenger, "Until the latest days have settled, the lift is biased."
            )
    largest = max(found, key=lambda each: np.abs(each.rates.sum(1)).mean(), default=None)
    if largest is None or abs(size := float(largest.rates.sum(1).mean())) < _LEAST_REPORTED:
        return None
    return Check(
        check="changing_rows",
        status="ok",
        message=f"The figures are provisional. A day’s rows of {context.title(largest.volume.metric)} still change by "
        f"about {numbers.lift(size)}, over {_length(largest)}.",
    )


def _could_undo(context: CheckContext, changes: _Changes, challenger: int) -> bool:
    """Say whether the revisions still to come could exceed the interval's distance from its bar."""
    volume, metric = changes.volume, context.metric(changes.volume.metric)
    gap = float(changes.pending[challenger + 1] - changes.pending[0])
    direction = changes.revisions.excess[challenger] if changes.is_open_ended else gap
    kind, defined = KINDS[context.config.metrics[volume.part].kind], context.config.metrics[volume.metric]
    turns = (kind.more_rows == "lower") + (volume.part == defined.denominator) + metric.lower_is_better
    if direction * (-1) ** turns > 0 and kind.more_rows != "move_either_way":
        return False
    if changes.is_open_ended:
        return True
    variant = context.aggregates.variants[challenger + 1]
    row = next(row for row in context.result.results if (row.metric, row.variant) == (volume.metric, variant))
    if row.lift is None or row.lift_low is None or row.lift_high is None:
        return True
    # A guardrail without a margin has only to stay clear of proven harm.
    needs_proof = row.role == "primary" or metric.facts.margin is not None
    low, high = (-row.lift_high, -row.lift_low) if metric.lower_is_better else (row.lift_low, row.lift_high)
    room = (low if needs_proof else (low + 3 * high) / 4) - context.timing.rule.bar(row.role, row.metric)
    return abs(gap) * (1 + abs(row.lift)) >= room


def _length(changes: _Changes) -> str:
    return numbers.count(changes.delay, "day") + " or more" * changes.is_open_ended


def _holding_check(context: CheckContext, changes: _Changes, challenger: int) -> Check:
    harm = "The days that have not settled could undo the win, so it is held back until they have."
    held, finishes_on = (
        replace(_uneven_check(context, changes, challenger, harm), holds_win=True),
        context.result.finishes_on,
    )
    if finishes_on is None or changes.is_open_ended:
        return held
    return replace(held, until=max(finishes_on + timedelta(changes.delay), context.tonight + timedelta(1)))


def _uneven_check(context: CheckContext, changes: _Changes, challenger: int, harm: str) -> Check:
    volume, title = changes.volume, context.title(changes.volume.metric)
    control, own = (numbers.lift(float(changes.rates[arm].sum())) for arm in (0, challenger + 1))
    variant = context.titles[challenger + 1]
    return Check(
        check="changing_rows",
        status="warn",
        p_value=changes.p_value(challenger),
        summary=f"past data on {title} is still changing, and not alike for {variant} and {context.titles[0]}",
        message=f"After a day is first counted, its rows of {title} change by {control} in {context.titles[0]} and by "
        f"{own} in {variant}, over {_length(changes)}, as late events or refunds would make them. {harm} "
        f'Write settles = "{changes.delay}d"'
        f"{' or longer' * changes.is_open_ended} under [sources.{volume.source}], to count only settled days.",
    )


def rows_gone(context: CheckContext) -> Check | None:
    """Warn of lost rows in sources that only the worth reads. Where a verdict rests on them, the store refuses."""
    sound, volumes = context.earlier.sound, context.aggregates.volumes
    lost = lost_days(sound.volumes, volumes, for_worth=True) if sound and sound.volumes and volumes else []
    if not lost:
        return None
    names = list(dict.fromkeys(each.source for each in lost))
    sources = [part.source for name in context.experiment.secondary for part in context.config.parts(name)]
    links = {source: context.config.link(context.experiment.source, source) for source in filter(None, sources)}
    short = context.metrics_of(*names, *(source for source, link in links.items() if link and link.source in names))
    titles, when = numbers.listing(map(context.title, short)), on_days(each.day for each in lost)
    return Check(
        check="rows_gone",
        status="warn",
        summary=f"data on {titles} that was counted before is gone",
        message=f"In {numbers.listing(f'“{name}”' for name in names)}, "
        f"{numbers.count(sum(each.rows_before - each.rows_now for each in lost), 'row')} that an earlier night counted "
        f"are gone, {when}. No worth is claimed from {titles}. Restore them, or say why under “accept”.",
        short_metrics=short,
    )
