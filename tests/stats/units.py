"""Aggregates of units that a test holds in arrays, computed the plain way."""

import numpy as np

from pipeline.model.aggregates import Moments, QuantileBounds
from pipeline.stats.arrays import each


def moments(**columns):
    """One group, from an array of unit values for each column."""
    rows = np.column_stack(list(columns.values())).astype(float)
    mean = rows.mean(0) if len(rows) else np.zeros(len(columns))
    return Moments(tuple(columns), np.array(float(len(rows))), mean, (rows - mean).T @ (rows - mean))


def stack(groups):
    """Groups side by side, along a new first axis."""
    return each(lambda *arrays: np.stack(arrays), *groups)


def arm(**columns):
    """One arm with one phase."""
    return stack([moments(**columns)])


def rate(hits, n):
    """One arm with one phase, from counts."""
    mean = hits / max(n, 1)
    return Moments(("value",), np.array([float(n)]), np.array([[mean]]), np.array([[[n * mean * (1 - mean)]]]))


def ranks(values, owners, units, estimate):
    """Each unit's rows below the estimate (ties count half), and its rows."""
    below = (values < estimate) + (values == estimate) / 2
    return {"value": np.bincount(owners, below, units), "denominator": np.bincount(owners, minlength=units)}


def cuts(values, q):
    if not len(values):
        return QuantileBounds(*np.full(5, np.nan))
    reach = 1.96 * np.sqrt(q * (1 - q) / len(values))
    estimate, low, high = np.quantile(values, np.clip([q, q - reach, q + reach], 0, 1))
    others = np.abs(values[values != estimate] - estimate)
    return QuantileBounds(estimate, low, high, others.min() if len(others) else np.float64(0), estimate)
