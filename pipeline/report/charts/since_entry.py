"""A chart of the lift by time since entry, which shows whether an effect wears off."""

import math

from pipeline.report.blocks import Figure
from pipeline.report.charts.plot import lift_plot
from pipeline.report.effects import ShownEffect
from pipeline.text import numbers

_MOST_LABELS = 8
_Lift = tuple[int, float, float | None, float | None]
"""The number of a week or day, its lift, and the ends of the lift's interval."""


def figure(effect: ShownEffect, index: int, suffix: str) -> Figure | None:
    """Chart the lift by week or, until two weeks are complete, by day."""
    weeks = [(each.week, each.lift, each.lift_low, each.lift_high) for each in effect.row.by_week]
    days = [(each.day, each.lift, each.lift_low, each.lift_high) for each in effect.row.by_day]
    for period, series in (("week", weeks), ("day", days)):
        points = [(number, lift, low, high) for number, lift, low, high in series if lift is not None]
        if len(points) > 1:
            return _figure(effect, period, points, index, suffix)
    return None


def _figure(effect: ShownEffect, period: str, points: list[_Lift], index: int, suffix: str) -> Figure:
    style, first, last = f"series{index}", points[0][0], points[-1][0]
    # The last periods rest on few units, and a scale that held their intervals would flatten the rest.
    sure = points[: math.ceil(len(points) * 2 / 3)]
    heights = [*(lift for _, lift, *_ in points), *(end for *_, low, high in sure for end in (low, high) if end)]
    plot = lift_plot((first - 0.5, last + 0.5), heights)
    bottom, top = plot.y_range
    plot.level(0, "zero")
    for number, lift, low, high in points:
        ends = plot.y(bottom if low is None else low), plot.y(top if high is None else high)
        plot.add("line", f"span thin {style}", plot.x(number), ends[0], plot.x(number), ends[1])
        if low is None or low < bottom:
            plot.add("down", f"tip {style}", plot.x(number), ends[0])
        if high is None or high > top:
            plot.add("up", f"tip {style}", plot.x(number), ends[1])
        plot.dot(number, lift, style)
    step = math.ceil((last - first + 1) / _MOST_LABELS)
    plot.x_axis(((number, str(number)) for number in range(first, last + 1, step)), f"{period} since entry")
    lifts = (
        f"{period} {number}: {numbers.lift(lift, low, high)} ({numbers.lift_range(low, high)})"
        for number, lift, low, high in points
    )
    return Figure(
        f"since-entry-{index + 1}",
        f"Does it last? The lift by {period} since entry{suffix}",
        f"Each dot is the lift in {effect.metric.title} within that {period} alone, among the "
        f"{effect.experiment.unit_name} who have completed it. Each line is its 95% interval, "
        "and an arrow means that it runs on.",
        f"The lift by {'; '.join(lifts)}.",
        plot,
    )
