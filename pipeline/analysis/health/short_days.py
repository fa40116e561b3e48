"""Anomaly detection on daily row counts: which days have far fewer rows than expected."""

from collections.abc import Sequence
from datetime import date
from itertools import groupby
from statistics import median_low

import numpy as np
from scipy.special import betainc

from pipeline.model.aggregates import Floats
from pipeline.model.volumes import without_strays
from pipeline.stats.arrays import Flags

UNLIKELY = 1e-6
"""The p-value at which the checks of rows report a fault. They test many days and segment values on every night."""
SHORT = 0.2
"""A day or a segment is short of rows below this share of what is expected."""
_NEARLY_NONE = 0.02
"""The stricter share that takes the place of SHORT where the expectation rests on few days."""
_QUIET = 3
"""A day that expects fewer rows than this is never short."""
_REMEMBERED, _RECENT = 28, 3
_FEWEST_DAYS = 2
"""One day with rows does not show that they come daily. They may come once a week, or once a month."""


def runs(flags: Flags) -> list[list[int]]:
    """List the indices of each unbroken run of flags."""
    return [list(places) for is_set, places in groupby(range(len(flags)), flags.__getitem__) if is_set]


def live_span(days: Sequence[date], rows: Floats) -> slice:
    """Return the slice from the first day with rows through the last, leaving out stray rows."""
    places = np.flatnonzero(rows)
    kept = without_strays([days[place] for place in places.tolist()], rows[places].tolist())
    return slice((kept[0] - days[0]).days, (kept[-1] - days[0]).days + 1) if kept else slice(0, 0)


def shortfall(days: Sequence[date], rows: Floats, references: Sequence[Floats], needed: Flags) -> Floats:
    """Return the rows that are missing on each needed day that is short, and 0 on any other day.

    A reference is another daily series that the rows may follow, such as the exposures, and is NaN where unknown. A day
    is short only if neither the days before it nor any reference would explain it.
    """
    missing = np.zeros(len(rows))
    if not _has_a_dip(rows, needed):
        return missing
    span = live_span(days, rows)
    drivers = np.array([np.ones(len(rows)), *references])
    expected, is_short = _expected_rows(rows, drivers, range(span.start, len(rows)), SHORT)
    # The first days have none before them, so they are compared with the days after them.
    head = int(np.flatnonzero(rows[span])[:_FEWEST_DAYS][-1]) + span.start + 1
    if needed[:head].any():
        backwards = range(min(span.stop, head + _REMEMBERED) - 1, int(needed.argmax()) - 1, -1)
        from_later, was_short = _expected_rows(rows, drivers, backwards, _NEARLY_NONE)
        expected[:head], is_short[:head] = from_later[:head], was_short[:head]
    if not (is_short & needed).any():
        return missing
    shape = _dispersion_shape(rows[~is_short], expected[~is_short])
    for run in runs(is_short & needed):
        if len(run) < 7:
            run = [place for place in run if not _is_quiet_weekday(days, rows, place, span)]
        # This is the negative binomial's probability of so few rows, with the series' own overdispersion.
        if np.prod(betainc(shape, rows[run] + 1, shape / (shape + expected[run]))) < UNLIKELY:
            missing[run] = expected[run] - rows[run]
    return missing


def _has_a_dip(rows: Floats, needed: Flags) -> bool:
    """Say whether any needed day could be short. It is a quick test: no day expects more than the recent days' most."""
    rows_so_far = rows[: np.flatnonzero(needed).max(initial=-1) + 1]
    for back in range(1, _RECENT + 1):
        if ((rows_so_far[:-back] >= _QUIET) & (rows_so_far[back:] < SHORT * rows_so_far[:-back])).any():
            return True
    # The first days are compared with later ones.
    return bool((rows[needed] < _NEARLY_NONE * rows.max(initial=0)).any())


def _expected_rows(rows: Floats, drivers: Floats, places: range, short: float) -> tuple[Floats, Flags]:
    """Return each day's expected rows and whether it is short, from the sound days before it in the order `places`."""
    expected, is_short = np.full(len(rows), np.nan), np.zeros(len(rows), bool)
    rates: list[list[float]] = [[] for _ in drivers]
    # Python's own floats are several times as quick as numpy's, taken one at a time.
    counts, levels_by_day = rows.tolist(), drivers.T.tolist()
    for place in places:
        levels = list(zip(levels_by_day[place], rates, strict=True))
        if len(rates[0]) >= _FEWEST_DAYS:
            expected[place] = usual = min(
                level * min(median_low(known[-_REMEMBERED:]), max(known[-_RECENT:])) if level else 0
                for level, known in levels
                if level == 0 or (known and level > 0)
            )
            limit = short if len(rates[0]) >= _RECENT else _NEARLY_NONE
            if usual >= _QUIET and counts[place] < limit * usual:
                is_short[place] = True
                continue
        for level, known in levels:
            if level > 0:
                known.append(counts[place] / level)
    return expected, is_short


def _dispersion_shape(rows: Floats, expected: Floats) -> float:
    """Estimate the negative binomial's shape: one over the variance of the daily rates, beyond Poisson noise."""
    busy = expected >= _QUIET
    if busy.sum() < 5:
        return 10
    errors = np.log((rows[busy] + 0.5) / (expected[busy] + 0.5))
    spread = np.quantile(np.abs(errors - np.median(errors)), 0.68)
    return float(1 / max(spread**2 - np.mean(1 / expected[busy]), 0.02))


def _is_quiet_weekday(days: Sequence[date], rows: Floats, place: int, span: slice) -> bool:
    """Say whether that day of the week is usually quiet. Until another has been seen, only a weekend is taken to be."""
    others = [other for other in range(span.start, span.stop) if other != place and (other - place) % 7 == 0]
    if not others:
        return days[place].weekday() >= 5
    is_low = [rows[other] < np.quantile(rows[max(other - 3, 0) : other + 4], 0.75) / 2.5 for other in others]
    return 2 * sum(is_low) >= len(is_low)
