"""The section with a table of every metric and challenger."""

from statistics import fmean

from pipeline.model.results import ExperimentResult
from pipeline.report import effects
from pipeline.report.blocks import Block, Cell, Folded, PageSection, PageTable, Paragraph
from pipeline.report.effects import Arm, ShownEffect
from pipeline.text import numbers, verdicts

_INTERVALS = (
    "Under each value stands its 95% credible interval. The lift’s interval is the one that decides: it leaves out 0 "
    "exactly when the evidence reaches its threshold, which allows for being read more than once. "
    "Each metric’s bars have their own scale."
)

_MOST_OTHERS = 5
"""How many comparisons are shown unfolded, besides those of the primary."""

_RAMP = "Unadjusted values mix periods with different splits, so they can point the wrong way. Go by the lift."

_ADJUSTED = "A value above an unadjusted one allows for the units’ own past or for a ramp, as do its lift and tests."


def section(experiment: ExperimentResult) -> PageSection:
    shown = effects.overall(experiment)
    if not shown:
        return PageSection("metrics", "Metrics", [])
    challenger = "Challenger" if shown[0].has_other_challengers else shown[0].variant
    columns = ["Metric", *(arm.title for arm in shown[0].arms[:-1]), challenger]
    if experiment.against is not None:
        alone = [
            [Cell(effect.metric.title), _value(experiment, effect.arms[0]), Cell(effect.control)] for effect in shown
        ]
        return PageSection("metrics", "Metrics", [PageTable([*columns, "Held against"], "lrr", alone)])
    rows = []
    for number, effect in enumerate(shown, start=1):
        siblings = [other for other in shown if other.row.metric == effect.row.metric]
        bar = Cell(bar=effect.bar_among(siblings), bar_name=f"bar-{number}")
        rows.append((effect, [_row(effect, bar), *_parts(effect)]))

    def table(effects_and_rows: list[tuple[ShownEffect, list[list[Cell]]]]) -> PageTable:
        cells = [row for _, own in effects_and_rows for row in own]
        return PageTable([*columns, "Lift", "Interval", "Finding"], "lrrrbl", cells, style="metrics")

    # Each challenger's primary is shown unfolded, and then any harm and the leading challenger's other metrics.
    ranks = effects.ranks(experiment)
    ranked = sorted(
        shown,
        key=lambda each: (each.row.role != "primary", each.row.clears is not False, ranks.get(each.row.variant, 0)),
    )
    in_view = {id(each) for each in ranked[: len(ranks) + _MOST_OTHERS]}
    blocks: list[Block] = [table([each for each in rows if id(each[0]) in in_view])]
    if rest := [each for each in rows if id(each[0]) not in in_view]:
        blocks.append(Folded(numbers.count(len(rest), "more comparison"), [table(rest)]))
    adjusted = any(effect.row.adjusted_mean is not None for effect in shown)
    if experiment.phases:
        blocks.append(Paragraph(_RAMP, "note"))
    notes = [_INTERVALS, _ADJUSTED if adjusted else "", _traffic_saved(experiment, shown)]
    blocks.append(Folded("How to read this table", [Paragraph(note, "note") for note in notes if note]))
    return PageSection("metrics", "Metrics", blocks)


def _row(effect: ShownEffect, bar: Cell) -> list[Cell]:
    evidence = effect.evidence if effect.extent else ""
    return [
        Cell(effect.heading, [_role(effect)]),
        *(_value(effect.experiment, arm) for arm in effect.arms),
        Cell(effect.lift, [effect.interval, _among_all(effect)]),
        bar,
        Cell(effect.standing, [evidence, effect.row.missing or ""], effect.tone),
    ]


def _role(effect: ShownEffect) -> str:
    margin = effect.metric.margin if effect.row.role == "guardrail" else None
    parts = [effect.row.role, effect.covers, f"margin {numbers.percent(margin)}" if margin else ""]
    return ", ".join(filter(None, [*parts, ("lower is better" if effect.metric.better == "lower" else "")]))


def _value(experiment: ExperimentResult, arm: Arm) -> Cell:
    counted = verdicts.units(experiment, arm.units)
    if arm.adjusted and arm.hits is not None:
        counted = f"{numbers.count(arm.hits)} of {counted}"
    elif arm.contributors is not None:
        counted = f"from {numbers.count(arm.contributors)} of {counted}"
    return Cell(arm.compared.text, [arm.compared.interval, arm.adjustment, counted])


def _among_all(effect: ShownEffect) -> str:
    """With a trigger, word the diluted lift among all exposed units."""
    lift = effect.row.overall_lift
    among_all = numbers.lift(lift, effect.row.lift_low, effect.row.lift_high)
    if lift is None or among_all == effect.lift:
        return ""
    return f"{numbers.lift(lift)} among all {effect.experiment.unit_name}"


def _traffic_saved(experiment: ExperimentResult, shown: list[ShownEffect]) -> str:
    """Describe the traffic that variance reduction saves, which is the same share as the variance that it removes."""
    removed: dict[str, list[float]] = {}
    for effect in shown:
        if (share := effect.row.variance_removed) and share >= 0.005:
            removed.setdefault(effect.metric.title, []).append(share)
    if not removed:
        return ""
    savings = numbers.listing(f"{numbers.rough_share(fmean(shares))} for {title}" for title, shares in removed.items())
    return f"Allowing for what {experiment.unit_name} did before entry cuts the traffic needed by {savings}."


def _parts(effect: ShownEffect) -> list[list[Cell]]:
    """Return rows for a ratio's numerator and denominator, since either can move it."""
    return [
        [
            Cell(notes=[f"{name}: {part.title}"]),
            *(Cell(notes=[numbers.value(arm.parts[index], part)]) for arm in effect.arms),
            *[Cell()] * 3,
        ]
        for index, (name, part) in enumerate(zip(("numerator", "denominator"), effect.metric.parts, strict=False))
    ]
