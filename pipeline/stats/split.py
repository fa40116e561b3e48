"""Tests for sample ratio mismatch: against the planned split, from day to day, and between segment values."""

import numpy as np

from pipeline.model.aggregates import Counts, Floats
from pipeline.stats.arrays import quiet
from pipeline.stats.classical import Test, chi_squared, expected_counts

_LEAST_EXPECTED = 10
"""Days are pooled until each variant expects this many units: the far tail of chi-squared needs more than 5."""


@quiet
def sample_ratio(entered: Floats, weights: Floats) -> Test:
    """Test [..., variant, phase] against the planned shares, by Pearson's chi-squared summed over the phases."""
    total = entered.sum(-2, keepdims=True)
    expected = total * weights
    statistic = np.where(entered == expected, 0, (entered - expected) ** 2 / expected).sum((-1, -2))
    cells = ((expected > 0) | (entered > 0)).sum(-2)
    return chi_squared(statistic, np.maximum(cells - 1.0, 0).sum(-1))


def split_changed(entered: Counts, phase_of_day: Counts) -> Test:
    """Test [variant, day] for independence, by Pearson's chi-squared summed over the phases."""
    statistic = degrees_of_freedom = 0.0
    for phase in np.unique(phase_of_day):
        table = entered[:, phase_of_day == phase].astype(float)
        table = _pool_thin_days(table[table.any(1)])
        if table.size:
            expected = expected_counts(table)
            statistic += ((table - expected) ** 2 / expected).sum()
            degrees_of_freedom += (table.shape[0] - 1) * (table.shape[1] - 1)
    return chi_squared(np.array(statistic), np.array(degrees_of_freedom))


def mix_differs(units: Floats) -> Test:
    """Test [variant, segment value, phase] as `split_changed` does, with a segment's values in the place of days."""
    variants, values, phases = units.shape
    by_phase = units.transpose(0, 2, 1).reshape(variants, -1).astype(np.int64)
    return split_changed(by_phase, np.repeat(np.arange(phases), values))


def _pool_thin_days(table: Floats) -> Floats:
    if not table.size:
        return table
    needed = _LEAST_EXPECTED * table.sum() / table.sum(1).min()
    starts, held, left = [0], 0.0, table.sum()
    for day, units in enumerate(table.sum(0)):
        if held >= needed and left >= needed:
            starts.append(day)
            held = 0
        held, left = held + units, left - units
    return np.add.reduceat(table, starts, 1)


@quiet
def sharpest_change(entered: Counts, phase_of_day: Counts) -> tuple[int, Floats, Floats]:
    """Find the day from which a phase's split differs most from its earlier days, and the shares before and after."""
    sharpest = (0.0, 0, np.zeros(len(entered)), np.zeros(len(entered)))
    for phase in np.unique(phase_of_day):
        days = np.flatnonzero(phase_of_day == phase)
        running = entered[:, days].cumsum(1).T.astype(float)
        for day, before in zip(days[1:], running, strict=False):
            table = np.stack([before, running[-1] - before])
            expected = expected_counts(table)
            if (statistic := np.nansum((table - expected) ** 2 / expected)) > sharpest[0]:
                sharpest = (statistic, day, *(table / table.sum(1, keepdims=True)))
    return sharpest[1:]
