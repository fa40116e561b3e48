"""The section that shows the Bayesian and the classical results side by side."""

from dataclasses import replace

from pipeline.model.results import ExperimentResult
from pipeline.report import effects
from pipeline.report.blocks import Block, Cell, Facts, Folded, Heading, PageSection, PageTable, Paragraph, SideBySide
from pipeline.report.effects import ShownEffect
from pipeline.report.wording import findings, methods
from pipeline.text import numbers, verdicts

_MOST_OPEN = 8
"""How many comparisons the opened section shows. The rest have folds of their own, which a huge page can drop."""
_MOST_SHOWN = 40


def section(experiment: ExperimentResult) -> PageSection:
    others = [effect for effect in effects.overall(experiment) if effect.row.role != "primary"]
    measured = [effect for effect in effects.primary(experiment) + others if effect.row.mean is not None]
    shown = [(effect, working) for effect in measured[:_MOST_SHOWN] if (working := _working(effect))]
    blocks: list[Block] = []
    for index, (effect, working) in enumerate(shown):
        title = f"{effect.metric.title}: {effect.variant} against {effect.control}"
        title += " (not to be trusted)" if effect.is_void else ""
        blocks += [Heading(title), *working] if index < _MOST_OPEN else [Folded(title, working)]
    if len(measured) > _MOST_SHOWN:
        blocks.append(Paragraph(findings.left_off(len(measured) - _MOST_SHOWN, "comparison"), "note"))
    if not all(effect.is_void for effect, _ in shown):
        blocks += [Heading("How to read these"), Facts(_glossary(experiment), prose=True)]
    return PageSection("working", "Bayesian and classical", blocks, folded=True)


def _working(effect: ShownEffect) -> list[Block]:
    experiment, row = effect.experiment, effect.row
    if effect.is_void:
        # Untrusted numbers are kept to help find the fault, but without the labels that would vouch for them.
        row = replace(row, label=None, direction_label=None, break_even_label=None)
    bayesian, classical = methods.bayesian(experiment, row, effect.metric), methods.classical(experiment, row)
    if row.chance_better is None and not classical:
        return []
    tests = Facts(classical or [("No test", "too little data")], "Classical")
    said = [verdicts.tiny(row), *methods.reconcile(experiment, row, effect.variant, effect.control)]
    return [
        SideBySide(Facts(bayesian, "Bayesian"), tests, _tables(effect)),
        *(Paragraph(sentence, "callout") for sentence in said if sentence and not effect.is_void),
    ]


def _tables(effect: ShownEffect) -> list[Block]:
    """Return a table of the observed counts, beside those expected if the variants did not differ."""
    observed, expected = effect.row.observed, effect.row.expected
    if observed is None or expected is None:
        return []
    rows = [
        [
            Cell(arm.title),
            *(Cell(numbers.count(seen), [f"{numbers.plain(due)} expected"]) for seen, due in zip(*both, strict=True)),
        ]
        for arm, *both in zip(effect.arms, observed, expected, strict=True)
    ]
    return [PageTable(["Variant", "Hits", "Misses"], "lrr", rows, "Observed, and expected with no difference")]


def _glossary(experiment: ExperimentResult) -> list[methods.Fact]:
    scale = ", ".join(f"{label} from {numbers.plain(edge)}" for label, edge in methods.LABEL_EDGES.items())
    scale = "above".join(scale.rsplit("from", 1))
    headline = (
        "Headline Bayes factor",
        "Is there a difference at all? How many times as likely the data is with one as with none. It holds however "
        "often it is read, so the verdict rests on it.",
    )
    return ([headline] if experiment.verdict else []) + [
        (
            "Direction Bayes factor",
            "Taking a difference for granted, which way does it go? The posterior odds over the prior odds.",
        ),
        ("The scale", f"Jeffreys’s, as in Kass and Raftery (1995): {scale}. Below 1, take 1/B for the other side."),
        (
            "p-value",
            "How often a gap at least this large would turn up if there were no difference. It holds for one look, "
            "planned in advance.",
        ),
    ]
