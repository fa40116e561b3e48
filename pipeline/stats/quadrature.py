"""Many integrals over the real line at once, each with as few points as its own integrand needs.

All rules are the trapezoid rule after a change of variable. Its error falls exponentially with the step, so when two
steps agree to six digits the finer has about twice that.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from pipeline.model.aggregates import Counts, Floats
from pipeline.stats.arrays import Flags, quiet

Integrand = Callable[[Counts, Floats], Floats]
"""(rows, x [row, point]) -> [output, row, point]"""

# Each rule has a step, the points on each side, and the distance in widths from which the points spread out (sinh).
_ONE_PEAK_RULES = ((0.5, 14, 4.0), (0.25, 40, 4.0), (0.125, 96, 2.0))
_AGREEMENT = 3e-7
_NEGLIGIBLE = 1e-10
_ROWS_AT_ONCE = 200
"""Batches are small enough for an integrand's arrays to stay in the processor's cache."""


@quiet
def integrate(
    integrand: Integrand, centre: Floats, width: Floats, marks: Floats, *, one_peak: Flags, floor: float = 1e-280
) -> Floats:
    """Return the integrals [output, row], to a relative error of 1e-9 or an absolute one of `floor`.

    Where an integrand has `one_peak`, of about this `width` near this `centre`, a few points around it are tried first.
    `marks` [row, mark] are all the other places where it may have a peak, a step or a kink.
    """
    rows = np.flatnonzero(one_peak & np.isfinite(centre + width))
    quick = np.hstack([_around_peak(integrand, some, centre[some], width[some], floor) for some in _batches(rows)])
    total = np.full((len(quick), len(centre)), np.nan)
    total[:, rows] = quick
    rows = np.flatnonzero(np.isnan(total[0]) & np.isfinite(centre + width))
    edges = np.sort(np.column_stack([centre, np.where(np.isfinite(marks), marks, centre[:, None])]), 1)
    for some in _batches(rows) if len(rows) else ():
        total[:, some] = _piecewise(integrand, some, edges[some], width[some], floor)
    return total


def _batches(rows: Counts) -> list[Counts]:
    """Split the rows into at least one batch, which may be empty."""
    return [rows[start : start + _ROWS_AT_ONCE] for start in range(0, max(len(rows), 1), _ROWS_AT_ONCE)]


def _around_peak(integrand: Integrand, rows: Counts, centre: Floats, width: Floats, floor: float) -> Floats:
    """Try ever finer trapezoid rules about the centre, and return NaN where none converges."""
    total, pending = None, np.arange(len(rows))
    for step, points, stretch in _ONE_PEAK_RULES:
        u = np.arange(-points, points + 1) * step / stretch
        terms = integrand(rows[pending], centre[pending, None] + width[pending, None] * stretch * np.sinh(u))
        terms = terms * (width[pending, None] * step * np.cosh(u))
        fine, coarse, ends = terms.sum(-1), 2 * terms[..., ::2].sum(-1), np.abs(terms[..., [0, -1]]).sum(-1)
        good = (_small(fine - coarse, _AGREEMENT, fine, floor) & _small(ends, _NEGLIGIBLE, fine, floor)).all(0)
        total = np.full((len(terms), len(rows)), np.nan) if total is None else total
        total[:, pending[good]] = fine[:, good]
        if not len(pending := pending[~good]):
            break
    assert total is not None
    return total


def _small(error: Floats, share: float, total: Floats, floor: float) -> Flags:
    return np.abs(error) <= share * np.abs(total) + floor


def _piecewise(integrand: Integrand, rows: Counts, edges: Floats, width: Floats, floor: float) -> Floats:
    """Apply double-exponential rules between the edges and beyond them, and return NaN where they do not converge."""

    def level(some: Counts, t: Floats) -> Floats:
        bent, speed = np.pi * np.sinh(t), np.pi * np.cosh(t)
        start, length = edges[some, :-1, None], np.diff(edges[some])[..., None]
        beyond = width[some, None, None] * np.exp(bent / 2)
        x = [start + length * expit(bent), edges[some, :1, None] - beyond, edges[some, -1:, None] + beyond]
        dx = [length * expit(bent) * expit(-bent) * speed, beyond * speed / 2, beyond * speed / 2]
        points, weights = (np.concatenate(parts, 1).reshape(len(some), -1) for parts in (x, dx))
        return (integrand(rows[some], points) * weights).sum(-1)  # type: ignore[no-any-return]

    step, pending = 1 / 8, np.arange(len(rows))
    total = step * level(pending, np.arange(-4, 4 + step, step))
    while len(pending) and step > 1 / 512:
        coarse = total[:, pending]
        total[:, pending] = (coarse + step * level(pending, np.arange(-4 + step / 2, 4, step))) / 2
        # The tolerance is stricter than for one peak, since a narrow, light feature converges later than the rest.
        pending = pending[~_small(total[:, pending] - coarse, _AGREEMENT / 30, coarse, floor).all(0)]
        step /= 2
    total[:, pending] = np.nan
    return total
