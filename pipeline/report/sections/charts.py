"""The section of charts of the primary metric."""

from pipeline.model.results import ExperimentResult
from pipeline.report import effects
from pipeline.report.blocks import Block, Columns, PageSection, Paragraph
from pipeline.report.charts import cumulative, densities, lift_curve, since_entry
from pipeline.report.charts.plot import MOST_CHALLENGERS


def section(experiment: ExperimentResult) -> PageSection:
    ranked = effects.primary(experiment)
    shown = ranked[:MOST_CHALLENGERS]
    # After a failed check only the cumulative lift is drawn, since it may show when the fault began.
    is_void = any(effect.is_void for effect in shown)
    figures = [densities.figure(shown), lift_curve.figure(shown)] if shown and not is_void else []
    for index, effect in enumerate(shown):
        suffix = f": {effect.variant}" if len(ranked) > 1 else ""
        figures.append(cumulative.lift_figure(effect, index, suffix))
        if not is_void:
            figures.append(cumulative.evidence_figure(effect, index, suffix))
            figures += [] if effect.may_not_last and not index else [since_entry.figure(effect, index, suffix)]
    drawn = [figure for figure in figures if figure]
    blocks: list[Block] = [Columns(drawn)] if drawn else []
    if drawn and len(ranked) > len(shown):
        blocks.append(Paragraph(f"The charts show the leading {len(shown)} of {len(ranked)} challengers.", "note"))
    return PageSection("charts", "Charts", blocks, folded=True)
