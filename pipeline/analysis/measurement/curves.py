"""The chance of each lift, which the page draws for the primary."""

import numpy as np

from pipeline.analysis.measurement.comparing import Stack
from pipeline.model.aggregates import Counts, Floats
from pipeline.stats.arrays import each, plain, quiet
from pipeline.stats.comparison import compare_posteriors

Curve = tuple[tuple[float, float], ...]
"""Points (x, the chance that the lift is above x), from nearly certain to nearly impossible."""

_POINTS = 41


def lift_curves(stack: Stack) -> list[Curve]:
    """Return the curves that the page draws, by metric and then by challenger. Only a primary's has points."""
    is_primary = [subject.role == "primary" for subject in stack.subjects]
    curves = iter(_curves(stack, stack.starts[is_primary]) if any(is_primary) else ())
    return [next(curves) if has_one else () for has_one in is_primary for _ in range(len(stack.threshold))]


@quiet
def _curves(stack: Stack, places: Counts) -> list[Curve]:
    def chosen(array: Floats) -> Floats:
        """[place, challenger, point]"""
        return array.T[places, :, None] if array.ndim else array

    (control, challenger), effect = (each(chosen, arm) for arm in stack.arms), each(chosen, stack.effect)
    baseline = np.abs(effect.control_mean if stack.method.adjusted else control.mean)

    def reach(share: float) -> Floats:
        other = control.quantile(1 - share)
        # A control that may be near 0 has no largest lift, and the curve must stop somewhere.
        size = np.maximum(baseline + np.sign(control.mean) * (other - control.mean), baseline / 3)
        return (challenger.quantile(share) - other) / size

    low, high = reach(0.02), reach(0.98)
    low = low if effect.has_negatives else np.maximum(low, -1)
    break_even = stack.method.break_even or 0.0
    marks = np.unique([0.0, -break_even if stack.lower_is_better else break_even])
    lifts = np.concatenate([low + (high - low) * np.linspace(0, 1, _POINTS), np.tile(marks, low.shape)], -1)
    lifts = np.where(np.isfinite(effect.lift + low + high), np.sort(lifts), np.nan)
    above = compare_posteriors(each(chosen, stack.pair), lifts).above
    return [
        tuple((x, chance) for x, chance in zip(xs, chances, strict=True) if chance is not None)
        for xs, chances in zip(plain(np.concatenate(lifts)), plain(np.concatenate(above)), strict=True)
    ]
