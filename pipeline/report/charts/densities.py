"""Each variant's posterior density, over its observed value and credible interval."""

import math
from collections.abc import Sequence

from pipeline.model.results import Distribution
from pipeline.report.blocks import Figure
from pipeline.report.charts.plot import Plot, Point, distinct_labels, padded
from pipeline.report.effects import Arm, ShownEffect
from pipeline.text import numbers

_STEPS = 80
_ROW = 38


def density(distribution: Distribution, x: float) -> float:
    if distribution.family == "beta":
        a, b = distribution.parameters
        log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
        return math.exp((a - 1) * math.log(x) + (b - 1) * math.log1p(-x) - log_beta)
    centre, scale, *rest = distribution.parameters
    z = (x - centre) / scale
    if not rest:
        return math.exp(-z * z / 2) / (scale * math.sqrt(math.tau))
    (freedom,) = rest
    log_peak = math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2) - math.log(freedom * math.pi) / 2
    return math.exp(log_peak - (freedom + 1) / 2 * math.log1p(z * z / freedom)) / scale


def _curve(arm: Arm) -> list[Point]:
    """Evaluate the density on its own grid, so that a narrow posterior beside a wide one keeps its shape."""
    posterior, low, high = arm.posterior, arm.modelled.low, arm.modelled.high
    if posterior is None or low is None or high is None or not high > low:
        return []
    low, high = padded((low, high), 0.45)
    if posterior.family == "beta":
        low, high = max(low, 0), min(high, 1)
    grid = [low + (high - low) * (step + 0.5) / _STEPS for step in range(_STEPS)]
    return [(x, density(posterior, x)) for x in grid if posterior.family != "beta" or 0 < x < 1]


def figure(effects: Sequence[ShownEffect]) -> Figure | None:
    first = effects[0]
    styled = [(arm, "control") for arm in first.arms[:-1]]
    styled += [(effect.arms[-1], f"series{index}") for index, effect in enumerate(effects)]
    drawn = [(arm, style, curve) for arm, style in styled if (curve := _curve(arm))]
    if not drawn:
        return None
    metric, against = first.metric, first.experiment.against
    xs = [x for arm, _, curve in drawn for x in (curve[0][0], curve[-1][0], arm.modelled.value) if x is not None]
    xs += [] if against is None else [against]
    peak = max(y for *_, curve in drawn for _, y in curve)
    plot = Plot(padded(xs, 0.01), (0, peak), top=8 if against is None else 22, depth=130, gutter=0)
    for _, style, curve in drawn:
        plot.path([(curve[0][0], 0), *curve, (curve[-1][0], 0)], f"area {style}")
        plot.path(curve, f"curve {style}")
    if against is not None:
        plot.upright(against, "mark", first.control)
    plot.number_axis(lambda x, beside: numbers.setting(x, metric, beside))
    names = distinct_labels([arm.title for arm, *_ in drawn])
    for index, (arm, style, _) in enumerate(drawn):
        _interval(plot, arm, names[index], style, plot.bottom + 54 + index * _ROW)
    adjusted = any(arm.modelled is arm.adjusted for arm, *_ in drawn)
    return Figure(
        "densities",
        f"{metric.title}: where each true value lies",
        f"Posterior densities. Below them, each dot is the {'adjusted' if adjusted else 'observed'} value and each "
        "line its 95% credible interval.",
        "; ".join(f"{arm.title}: {arm.modelled.summary}" for arm, *_ in drawn),
        plot,
    )


def _interval(plot: Plot, arm: Arm, name: str, style: str, y: float) -> None:
    shown = arm.modelled
    low, high = shown.ends
    if low is not None and high is not None and shown.value is not None:
        left, right = plot.x(low), plot.x(high)
        plot.add("line", f"span {style}", left, y, right, y)
        plot.add("dot", style, plot.x(shown.value), y)
        plot.label(f"{name}: {shown.text}", plot.x(shown.value), y - 10, "ink", (left, right))
