"""The primary metric in pictures."""

from pipeline.model.results import ExperimentResult
from pipeline.report import effects
from pipeline.report.blocks import Block, Columns, PageSection, Paragraph
from pipeline.report.charts import densities, history, lift_curve, since_entry

_MOST_CHALLENGERS = 5
"""As many as the style sheet can tell apart."""


def section(experiment: ExperimentResult) -> PageSection:
    ranked = effects.primary(experiment)
    shown = ranked[:_MOST_CHALLENGERS]
    figures = [densities.figure(shown), lift_curve.figure(shown)] if shown else []
    for index, effect in enumerate(shown):
        suffix = f": {effect.variant}" if len(ranked) > 1 else ""
        figures += [history.lift_figure(effect, index, suffix), history.evidence_figure(effect, index, suffix)]
        figures.append(since_entry.figure(effect, index, suffix))
    drawn = [figure for figure in figures if figure]
    blocks: list[Block] = [Columns(drawn)] if drawn else []
    if drawn and len(ranked) > len(shown):
        blocks.append(Paragraph(f"The charts show the leading {len(shown)} of {len(ranked)} challengers.", "note"))
    return PageSection("charts", "Charts", blocks)
