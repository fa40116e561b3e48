"""A chart of each variant's size against the planned split, shown for a sample ratio mismatch."""

from pipeline.model.results import ExperimentResult
from pipeline.report.blocks import Figure
from pipeline.report.charts.plot import Plot, distinct_labels, padded
from pipeline.text import numbers, verdicts

_MOST_VARIANTS = 8
_ROW = 40


def figure(experiment: ExperimentResult) -> Figure | None:
    total = sum(experiment.units.values())
    gaps = {name: units - total * experiment.split.get(name, 0) for name, units in experiment.units.items()}
    shown = sorted(gaps, key=lambda name: -abs(gaps[name]))[:_MOST_VARIANTS]
    if not total or not any(gaps.values()):
        return None
    plot = Plot(padded([0, *gaps.values()]), (0, 1), depth=_ROW * len(shown) + 8, gutter=0)
    said = []
    for place, (name, title) in enumerate(
        zip(shown, distinct_labels([verdicts.variant(experiment, name) for name in shown]), strict=True)
    ):
        y, gap = plot.top + _ROW * place + 30, gaps[name]
        said.append(f"{title}: {numbers.count(abs(gap))} too {'many' if gap > 0 else 'few'}")
        plot.add("line", "span open", plot.x(0), y, plot.x(gap), y)
        plot.add("dot", "open", plot.x(gap), y)
        plot.add("text", f"ink {'end' if gap > 0 else 'start'}", 100 if gap > 0 else 0, y - 12, text=said[-1])
        plot.add("line", "zero", plot.x(0), y - 6, plot.x(0), y + 6)
    plot.number_axis(lambda x, _: f"{'+' if x > 0 else ''}{numbers.count(x)}", f"{experiment.unit_name} above the plan")
    caption = "Each variant’s size, less what the planned split would give it."
    return Figure("split", "The variants against the planned split", caption, f"{'; '.join(said)}.", plot)
