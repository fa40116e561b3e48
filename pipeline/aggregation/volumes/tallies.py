"""Turns one filter use's rows of sql/volumes/by_day.sql and by_segment.sql into `Tally` and `Cohorts` records."""

from dataclasses import replace
from datetime import date
from itertools import pairwise
from typing import Any

import numpy as np

from pipeline.aggregation.census import Census
from pipeline.aggregation.steps import Rows
from pipeline.model.aggregates import AGES, Cohorts, Counts, Floats, RowsByAge
from pipeline.model.volumes import SegmentTally, Tally

_COLUMNS = ("rows", "empty", "duplicates", "units", "units_empty", "units_duplicated")
_UNITS = _COLUMNS.index("units")
_KEYS = 4
"""A row of by_day.sql starts with its variant, its two days and `is_in_window`, and ends with two sums of values."""
_FEWEST_COHORTS = 3
_ROUNDS = 3


def _tally(counts: Counts) -> Tally:
    """Build a tally from counts of [variant, day or segment value, column]."""
    grids = {name: counts[..., column] for column, name in enumerate(_COLUMNS)}
    filled: dict[str, Any] = {name: _nested(grid) for name, grid in grids.items() if grid.any()}
    return Tally(**filled)


def by_segment(rows: Rows, variants: int, segment: int) -> SegmentTally:
    values = sorted({value for _, number, value, *_ in rows if number == segment})
    counts = np.zeros((variants, len(values), len(_COLUMNS)), np.int64)
    for arm, number, value, *numbers in rows:
        if number == segment:
            counts[arm, values.index(value)] = numbers
    return SegmentTally(values=tuple(values), tally=_tally(counts))


def as_table(rows: Rows) -> Floats:
    """Return the rows of by_day.sql as an array of [row, column], with each day as its ordinal."""
    numbers = [(row[0], row[1].toordinal(), row[2].toordinal(), *row[3:]) for row in rows]
    return np.array(numbers, float).reshape(-1, _KEYS + len(_COLUMNS) + 2)


def _entered(census: Census, first: date, days: int) -> Floats:
    """Return the units that entered as [variant, day], over `days` consecutive days from `first`."""
    entered = np.zeros((len(census.entered), days))
    for day, units in zip(census.days, census.entered.T, strict=False):
        if 0 <= (day - first).days < days:
            entered[:, (day - first).days] = units
    return entered


def cohorts(table: Floats, census: Census, first: date, last_entry: date, last_day: date) -> Cohorts:
    entered = _entered(census, first, (last_entry - first).days + 1)
    arm, entry_day, row_day, is_in_window = table[:, :_KEYS].astype(int).T
    cohort, age = entry_day - first.toordinal(), row_day - entry_day
    kept = (cohort >= 0) & (cohort < entered.shape[1]) & (age >= 0) & (age < AGES) & (row_day <= last_day.toordinal())
    sums = np.zeros((2, *entered.shape, AGES, 4))
    columns = [_KEYS + _UNITS, _KEYS, -2, -1]
    sums[is_in_window[kept], arm[kept], cohort[kept], age[kept]] = table[kept][:, columns]
    counted, followed = (RowsByAge(*np.moveaxis(each, -1, 0)) for each in (sums[1], sums.sum(0)))
    return Cohorts(first, entered, last_day, counted, followed)


def by_day(
    table: Floats, census: Census, first: date, days: int, last_counted: date
) -> tuple[Tally, tuple[tuple[float, ...], ...]]:
    """Return the tally for `days` days from `first`, and the units that would be expected to have a row on each."""
    variants = len(census.entered)
    sums, by_age = np.zeros((variants, days, len(_COLUMNS) + 2)), np.zeros((variants, days, days))
    start, last = first.toordinal(), (last_counted - first).days
    arm, entry_day, row_day, is_in_window = (table[:, :_KEYS].astype(int) - [0, start, start, 0]).T
    shown = (is_in_window > 0) & (entry_day >= 0) & (entry_day <= row_day) & (row_day < days) & (row_day <= last)
    np.add.at(sums, (arm[shown], row_day[shown]), table[shown, _KEYS:])
    by_age[arm[shown], row_day[shown], (row_day - entry_day)[shown]] = table[shown, _KEYS + _UNITS]
    usual = _expected_active_units(by_age, _entered(census, first, days), last)
    usual[:, max(last + 1, 0) :] = 0
    tally = _tally(sums[..., :-2].astype(np.int64))
    if (amount := sums[..., -2]).any() and np.isfinite(sums).all():
        # The sums are rounded, because their last digits depend on the order in which threads add them.
        size, digits = sums[..., -1].sum() / np.abs(amount).sum(), 5 - int(np.log10(np.abs(amount).max()))
        tally = replace(tally, amount=_nested(amount.round(digits)), typical_amount=float(f"{size:.3g}"))
    return tally, _nested(usual.round(2))


def _nested(array: Floats | Counts) -> tuple[tuple[Any, ...], ...]:
    return tuple(map(tuple, array.tolist()))


def _expected_active_units(active: Floats, entered: Floats, last_counted: int) -> Floats:
    """Return the [variant, day] units expected to have a row, from `active` [variant, day, age] and `entered`.

    Each variant has its own rate for each age, since a variant may make events come sooner. Days with almost no rows
    are left out of the rates, so that a long outage does not lower the expectation.
    """
    days = np.arange(entered.shape[1])
    entry_day = days[:, None] - days
    present = np.where(entry_day >= 0, entered[:, entry_day], 0)
    # With very few days of entry, a variant's own rates would just reproduce its rows, so the variants are pooled.
    has_cohorts = np.count_nonzero(entered.sum(0)) >= _FEWEST_COHORTS
    axes = (1,) if has_cohorts else (0, 1)
    is_kept = np.ones((*entered.shape, 1), bool)
    for _ in range(_ROUNDS):
        rates = (active * is_kept).sum(axes, keepdims=True) / np.maximum(
            (present * is_kept).sum(axes, keepdims=True), 1
        )
        usual: Floats = (present * rates).sum(2)
        is_kept = ((active.sum(2) >= usual / 5) | (usual < 3))[..., None]
    return usual if has_cohorts else _with_gaps_filled(usual, last_counted)


def _with_gaps_filled(usual: Floats, last_counted: int) -> Floats:
    """Give each day without rows the lower expectation of its two neighbours, for units that all entered at once.

    The last expectation is carried forward only after a week of days with rows, since a campaign's rows may simply end.
    It stops before the last counted day, of which a window may cover only a moment.
    """
    known = np.flatnonzero(usual.sum(0))
    for before, after in pairwise(known):
        usual[:, before + 1 : after] = usual[:, [before, after]].min(1, keepdims=True)
    if len(known) >= 7:
        usual[:, known[-1] + 1 : last_counted] = usual[:, known[-7:]].min(1, keepdims=True)
    return usual
