"""A chart of the posterior probability that the lift is at least each value."""

from collections.abc import Sequence

import numpy as np

from pipeline.report.blocks import Figure
from pipeline.report.charts.plot import Plot, Point, distinct_labels, padded
from pipeline.report.effects import ShownEffect
from pipeline.text import numbers

_TAIL = 0.01
"""The chance that is left off each end, where a thin tail would take up the whole chart."""


def figure(effects: Sequence[ShownEffect]) -> Figure | None:
    drawn = [(effect, f"series{index}") for index, effect in enumerate(effects) if effect.row.lift_curve]
    if not drawn:
        return None
    first = drawn[0][0]
    higher = first.metric.better == "higher"
    body = [x for effect, _ in drawn for x, chance in effect.row.lift_curve if _TAIL <= chance <= 1 - _TAIL]
    plot = Plot(padded([0, first.mark, *body]), (0, 1), depth=160)
    plot.y_axis((0, 0.25, 0.5, 0.75, 1), numbers.percent)
    plot.upright(0, "zero", "" if first.mark else "no change")
    if first.mark:
        plot.upright(first.mark, "mark", first.mark_label)
    said = []
    for effect, style in drawn:
        row = effect.row
        points = _within(row.lift_curve, *plot.x_range)
        plot.path([(x, chance if higher else 1 - chance) for x, chance in points], f"curve {style}")
        at_mark = row.chance_above_break_even if first.mark else row.chance_better
        if at_mark is not None:
            plot.dot(first.mark, at_mark, style)
            said.append(f"{numbers.chance(at_mark)} for {effect.variant}")
    plot.number_axis(lambda x, _: numbers.percent(x, signed=True), "lift")
    if len(effects) > 1:
        for name, (_, style) in zip(distinct_labels([effect.variant for effect, _ in drawn]), drawn, strict=True):
            plot.key(name, style)
    alt = f"The chance of {'beating break-even' if first.mark else 'any gain'} is {numbers.listing(said)}."
    return Figure(
        "lift-curve",
        "The chance of at least each gain",
        f"The curve is the chance that the true lift is that much or {'higher' if higher else 'lower'}. {alt}",
        alt,
        plot,
    )


def _within(curve: Sequence[Point], left: float, right: float) -> list[Point]:
    """Extend or cut the curve to the plot's edges. It is extended only where it has flattened out."""
    xs, chances = zip(*curve, strict=True)
    left = left if chances[0] > 1 - _TAIL else max(left, xs[0])
    right = right if chances[-1] < _TAIL else min(right, xs[-1])
    return [(x, float(np.interp(x, xs, chances))) for x in (left, *(x for x in xs if left < x < right), right)]
