"""Charts of the cumulative lift and of the Bayes factor, by day of entry."""

import math
from collections.abc import Sequence
from itertools import pairwise

from pipeline.model.results import Reading
from pipeline.report.blocks import Figure
from pipeline.report.charts.plot import Plot, lift_plot
from pipeline.report.effects import ShownEffect
from pipeline.report.wording import methods
from pipeline.text import numbers

_HIGHEST = 1000
"""The Bayes factor at the top of the chart. More evidence changes nothing, and would flatten the bands."""


def _days(readings: Sequence[Reading]) -> tuple[int, int]:
    return readings[0].day.toordinal(), readings[-1].day.toordinal()


def _date_axis(plot: Plot) -> None:
    first, last = map(int, plot.x_range)
    step = math.ceil((last - first) / 3)
    days = [*range(first, last - step // 2 - step // 4, step), last]
    plot.date_axis(days, "with the units that had entered by then")


def _since(readings: Sequence[Reading], first: str, last: str) -> str:
    ends = ((first, readings[0]), (last, readings[-1]))
    said = [f"{text} with {numbers.count(each.units, 'unit')} by {numbers.day(each.day)}" for text, each in ends]
    return "from " + " to ".join(said)


def lift_figure(effect: ShownEffect, index: int, suffix: str) -> Figure | None:
    readings = [each for each in effect.row.readings if each.lift is not None]
    if len(readings) < 2:
        return None
    # The first days are so uncertain that a scale which held them would hide the rest.
    settled = readings[len(readings) // 3 :]
    ends = [end for each in settled for end in (each.lift, each.lift_low, each.lift_high) if end is not None]
    plot = lift_plot(_days(readings), [effect.mark, *ends])
    bottom, top = plot.y_range
    lows = [(each.day.toordinal(), bottom if each.lift_low is None else each.lift_low) for each in readings]
    highs = [(each.day.toordinal(), top if each.lift_high is None else each.lift_high) for each in readings]
    plot.path([*lows, *reversed(highs)], f"area series{index}")
    plot.level(0, "zero")
    line = [(each.day.toordinal(), each.lift or 0.0) for each in readings]
    plot.path(line, f"curve solid series{index}")
    plot.dot(*line[-1], f"series{index}")
    if effect.mark:
        plot.level(effect.mark, "mark")
    _date_axis(plot)
    if effect.mark:
        plot.key(effect.mark_label, "limit")
    first, last = (numbers.lift(each.lift, each.lift_low, each.lift_high) for each in (readings[0], readings[-1]))
    return Figure(
        f"lift-{index + 1}",
        f"The lift as units came in{suffix}",
        "The band is the interval. Early swings are to be expected, and may run off the chart.",
        f"The lift went {_since(readings, first, last)}.",
        plot,
    )


def evidence_figure(effect: ShownEffect, index: int, suffix: str) -> Figure | None:
    readings = [each for each in effect.row.readings if each.bayes_factor]
    if len(readings) < 2:
        return None
    line = [(each.day.toordinal(), math.log(each.bayes_factor or 1)) for each in readings]
    edges = [math.log(edge) for edge in methods.LABEL_EDGES.values()]
    thresholds = _thresholds(effect, readings)
    ceiling = math.log(max(_HIGHEST, 3 * (effect.row.threshold or 0)))
    lowest = min(y for _, y in line)
    floor = next((-edge for edge in edges[1:] if -edge <= lowest), -math.log(_HIGHEST))
    plot = Plot(_days(readings), (floor, ceiling), top=10, depth=200)
    bands = list(enumerate(zip(methods.LABEL_EDGES, pairwise([*edges, ceiling]), strict=True)))
    names = []
    for shade, (label, (near, far)) in bands:
        plot.add("band", f"shade{shade}", 0, plot.y(far), 100, plot.y(near))
        names.append((label, (near + far) / 2))
        if shade and -near > floor:
            plot.add("band", f"shade{shade}", 0, plot.y(-near), 100, plot.y(-far))
            names.append((f"{label} for no difference", (max(-far, floor) - near) / 2))
    plot.y_axis(sorted({y for edge in edges for y in (edge, -edge) if y >= floor}), _written, grid=False)
    plot.level(0, "zero")
    plot.path(line, f"curve solid series{index}")
    plot.dot(*line[-1], f"series{index}")
    if thresholds:
        plot.path([(day, math.log(threshold)) for day, threshold in thresholds], "curve limit")
    for name, y in names:
        plot.label_in_the_clear(name, plot.y(y))
    _date_axis(plot)
    if thresholds:
        plot.key(f"threshold, now {numbers.plain(thresholds[-1][1])}", "limit")
    first, last = (numbers.bayes_factor(each.bayes_factor) for each in (readings[0], readings[-1]))
    capped = f" Values above {numbers.plain(math.exp(ceiling))} are drawn at the top."
    return Figure(
        f"evidence-{index + 1}",
        f"The evidence as units came in{suffix}",
        "The headline Bayes factor on a log scale. The threshold for a call falls towards the planned finish, and "
        "rises if the experiment runs on past it." + (capped if any(y > ceiling for _, y in line) else ""),
        f"The headline Bayes factor went {_since(readings, first, last)}.",
        plot,
    )


def _thresholds(effect: ShownEffect, readings: Sequence[Reading]) -> list[tuple[int, float]]:
    """Return each day's threshold as that night stored it, or else as the rule gives it. The last is tonight's."""
    record = effect.experiment.record
    stored = {day: each for day, each in record.thresholds.items() if day < readings[-1].day} if record else {}
    held = ((each.day.toordinal(), stored.get(each.day, each.threshold)) for each in readings)
    return [(day, threshold) for day, threshold in held if threshold]


def _written(log_factor: float) -> str:
    return ("1/" if log_factor < 0 else "") + numbers.plain(math.exp(abs(log_factor)))
