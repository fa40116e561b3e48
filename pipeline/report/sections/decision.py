"""The section under the verdict: the hypothesis, what is ruled out, what to pick, and any trigger or ramp."""

from pipeline.model.results import SHOWN_KEYS, ExperimentResult
from pipeline.report import effects
from pipeline.report.blocks import Block, Facts, PageSection, Paragraph
from pipeline.report.wording import findings, methods
from pipeline.text import numbers, verdicts

_NOT_PROVEN = "No difference was proven, which is not the same as there being none."

_UNTRUSTED = (
    "A health check failed, so the results cannot be trusted. They are folded away below, only to help find the fault."
)

_COUNTS = (
    "The data is counts. The result holds only if they count each randomised unit once, and not its repeat visits."
)

_MOST_CHALLENGERS = 3


def section(experiment: ExperimentResult) -> PageSection:
    facts = [(label, getattr(experiment, key) or "") for key, label in SHOWN_KEYS.items()]
    if experiment.verdict == "error":
        facts.insert(0, ("What went wrong", experiment.reason))
    elif experiment.verdict == "invalid":
        facts[:0] = [("What went wrong", check.message) for check in experiment.health if check.status == "fail"]
    elif experiment.verdict:
        facts += _findings(experiment)
    facts += [("Who counts", _trigger(experiment)), ("The split changed", _phases(experiment))]
    if experiment.shape == "counts" and experiment.results:
        facts.append(("Assumption", _COUNTS))
    pairs = [fact for fact in facts if fact[1]]
    blocks: list[Block] = [Facts(pairs, prose=True)] if pairs else []
    if experiment.verdict == "invalid":
        blocks.append(Paragraph(_UNTRUSTED, "callout"))
    return PageSection("decision", "Decision", blocks)


def _evidence(effect: effects.ShownEffect) -> str:
    factor, threshold = numbers.bayes_factor(effect.row.bayes_factor), numbers.plain(effect.row.threshold)
    return f"The Bayes factor for {effect.metric.title} is {factor}: {effect.evidence}. A call needs {threshold}."


def _findings(experiment: ExperimentResult) -> list[tuple[str, str]]:
    ranked = effects.primary(experiment)
    if not ranked:
        return []
    several = len(ranked) > 1
    facts = [("Evidence", " ".join(map(_evidence, effects.leading(experiment)[:_MOST_CHALLENGERS])))]
    facts += [
        (
            "Ruled out" + (f" for {effect.variant}" if several else ""),
            f"In {effect.metric.title}{effect.covers and f' ({effect.covers})'}, "
            f"{findings.ruled_out(effect.row, effect.metric, effect.mark)}.",
        )
        for effect in ranked[:_MOST_CHALLENGERS]
        if effect.extent and not effect.is_void
    ]
    if experiment.holdout or experiment.decision:
        return facts
    # A single hold is already named in the entry's reason.
    facts.append(("Holding it back", (" ".join(experiment.holds) if len(experiment.holds) > 1 else "")))
    choice = findings.pick(experiment) or ""
    if experiment.verdict == "inconclusive":
        facts.append(("If you must choose", choice))
        unproven = not any(methods.reached_threshold(effect.row) for effect in ranked)
        facts.append(("Bear in mind", (_NOT_PROVEN if unproven else "")))
    elif experiment.verdict == "ship" and several:
        facts.append(("The best choice", choice))
    return facts


def _trigger(experiment: ExperimentResult) -> str:
    trigger = experiment.trigger
    if trigger is None:
        return ""
    rows = findings.rows_in(trigger.source, trigger.where)
    return (
        f"Only the {experiment.unit_name} who reached the change, which is their first row {rows}. "
        "Every figure is of them and counts from that row, unless it says “among all”."
    )


def _phases(experiment: ExperimentResult) -> str:
    if not experiment.phases:
        return ""
    splits = []
    for phase in experiment.phases:
        when = f"From {numbers.day_from(experiment.as_of, phase.start)}" if phase.start else "At first"
        shares = (
            f"{verdicts.variant(experiment, name)} {numbers.rough_share(share)}" for name, share in phase.split.items()
        )
        splits.append(f"{when}: {', '.join(shares)}.")
    return f"{' '.join(splits)} Variants are compared within each of these periods."
