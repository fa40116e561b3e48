"""Statistics of moments by day of entry: their running totals, and their growth with a unit's age."""

import numpy as np

from pipeline.model.aggregates import Counts, Moments


def accumulate(by_day: Moments, phase_of_day: Counts) -> Moments:
    """Turn [..., day] into running totals [..., day, phase] of all units that had entered by each day."""
    in_phase = phase_of_day[:, None] == np.unique(phase_of_day)
    n = by_day.n[..., None] * in_phase
    # Sums of squares are taken about a mean of the phase, or a large offset would swallow the variance.
    means = np.broadcast_to(by_day.mean[..., None, :], (*n.shape, len(by_day.columns)))
    anchor = np.take_along_axis(means, n.argmax(-2, keepdims=True)[..., None], -3)
    away = means - anchor
    squares = by_day.scatter[..., None, :, :] * in_phase[..., None, None]
    squares = squares + n[..., None, None] * away[..., :, None] * away[..., None, :]

    total = n.cumsum(-2)
    shift = (n[..., None] * away).cumsum(-3) / np.maximum(total, 1)[..., None]
    scatter = squares.cumsum(-4) - total[..., None, None] * shift[..., :, None] * shift[..., None, :]
    return Moments(by_day.columns, total, np.where(total[..., None] > 0, anchor + shift, 0), scatter)
