"""The "Why" section: a small chart of each metric's decomposition. All but the first are folded."""

from dataclasses import replace

from pipeline.model.kinds import KINDS
from pipeline.model.results import ExperimentResult, LiftPart, MetricFacts
from pipeline.report import effects
from pipeline.report.blocks import Block, Cell, Folded, Heading, PageSection, PageTable, Paragraph
from pipeline.report.charts import bars
from pipeline.report.effects import ShownEffect
from pipeline.report.wording import parts
from pipeline.text import numbers

_MOST_CHARTS = 10
_HOW_TO_READ = (
    "Each part is measured among those who reached the one before, so later parts compare different people. "
    "The bars are 95% intervals for one look, and decide nothing."
)


def section(experiment: ExperimentResult) -> PageSection:
    ranks = effects.ranks(experiment)
    split = [each for each in effects.overall(experiment) if not each.is_void and parts.labelled(each)]
    split.sort(key=lambda effect: ranks.get(effect.row.variant, len(ranks)))
    blocks: list[Block] = []
    for number, effect in enumerate(split[:_MOST_CHARTS], start=1):
        chart: list[Block] = [_chart(effect, number), Paragraph(_product(effect), "note")]
        if number == 1:
            blocks += [Heading(effect.caption), *chart, Paragraph(_HOW_TO_READ, "note")]
        else:
            blocks.append(Folded(effect.caption, chart))
    return PageSection("why", "Why", blocks)


def _product(effect: ShownEffect) -> str:
    row = effect.row
    whole = numbers.lift(parts.plain_lift(effect), row.lift_low, row.lift_high, bar=effect.mark)
    said = f"The parts multiply to {whole}."
    past = f"what {effect.experiment.unit_name} did before entry"
    if whole != effect.lift:
        return f"{said} The metric’s own {effect.lift} also allows for {past}."
    is_adjusted = any(other.variance_removed for other in effect.experiment.results)
    return f"{said} Unlike some metrics below, they do not allow for {past}." if is_adjusted else said


def _format(effect: ShownEffect, part: LiftPart) -> MetricFacts:
    """Return the number format of a part, which is a share, a number of rows, or a value in the metric's units."""
    metric = effect.metric
    kind = KINDS[metric.kind]
    total = kind.parts(metric.steps)[effect.row.parts.index(part)].total
    if total == "value" and kind.is_amount:
        return metric
    return replace(
        metric, format="percent" if kind.is_rate or total == "any_row" else "number", currency=None, suffix=None
    )


def _chart(effect: ShownEffect, number: int) -> PageTable:
    labelled = parts.labelled(effect)
    intervals = [
        bars.Interval(part.lift or 0, part.lift_low, part.lift_high)
        if (part.lift_low, part.lift_high) != (None, None)
        else bars.Interval(part.lift or 0, part.lift, part.lift)
        for _, part in labelled
    ]
    reach = max(interval.reach for interval in intervals)
    rows = []
    for place, ((words, part), interval) in enumerate(zip(labelled, intervals, strict=True), start=1):
        name, lift = words[:1].upper() + words[1:], parts.lift(part)
        span = "" if interval.low == interval.high else numbers.lift_range(interval.low, interval.high)
        alt = f"{name}: {lift}" + (span and f" ({span})")
        higher = effect.metric.better == "higher"
        bar = bars.bar(interval, reach, higher_is_better=higher, mark_label="", tone="open", alt=alt)
        # The lift's interval, scaled by the control's mean, sets how many digits both values show.
        ends = [
            None if end is None or not span else end * abs(part.control_mean or 0)
            for end in (part.lift_low, part.lift_high)
        ]
        values = (numbers.value(mean, _format(effect, part), *ends) for mean in (part.control_mean, part.mean))
        rows.append([Cell(name), *map(Cell, values), Cell(lift), Cell(bar=bar, bar_name=f"part-{number}-{place}")])
    return PageTable(["Part", effect.control, effect.variant, "Lift", "Interval"], "lrrrb", rows, style="parts")
