"""The warnings and notes of the digest, for a reader who knows no statistics and has not seen the config."""

import shlex
from operator import itemgetter

from pipeline.model.results import Check, ExperimentResult, Interaction, Night
from pipeline.report import effects
from pipeline.report.announcements import recount
from pipeline.report.effects import ShownEffect
from pipeline.report.wording import methods, outlook, schedule, segment_effects
from pipeline.text import numbers, verdicts

_MOST_LINES = 3
"""The most lines of one kind in an entry. The experiment's page has the full results."""

_MOST_FLAGS = 20
_NEARLY_ALL = 0.97
_DISCOVERED = "Not registered: this flag was found in the data, and is judged by the default metrics."
_DEFINITION_CHANGED = "Its definition changed, so tonight’s numbers are not comparable with earlier ones."
_UNNAMED_TROUBLE = "A check on its data found something odd. The full report has the detail."


def warnings(experiment: ExperimentResult) -> list[str]:
    """Return the harms that come with a win, then the health warnings that leave the verdict standing."""
    troubles = [
        _trouble(check)
        for check in experiment.health
        # A check that holds the win may already be quoted in the reason.
        if check.status == "warn" and not (check.summary and check.summary in experiment.reason)
    ]
    return [*harms(experiment), *dict.fromkeys(troubles)]


def notes(experiment: ExperimentResult) -> list[str]:
    lines = [
        _net_loss(experiment),
        *_ruled_out(experiment),
        *segment_effects.lines(experiment),
        trigger(experiment),
        *(_best_pair(experiment, each) for each in experiment.interactions[:_MOST_LINES]),
        _best_bet(experiment),
        _recounted(experiment),
        *_decision(experiment),
        *(verdicts.tiny(effect.row) for effect in effects.leading(experiment)[:1]),
        *(_overruled(check) for check in experiment.health if check.accepted),
        _DEFINITION_CHANGED if experiment.definition_changed else None,
        schedule.reminder(experiment),
        _DISCOVERED if experiment.is_discovered else None,
    ]
    return [line for line in lines if line]


def _sentence(clause: str) -> str:
    first, space, rest = clause.strip().partition(" ")
    # A word with a capital inside is someone's own spelling: "iOS".
    said = f"{first.capitalize() if first.islower() else first}{space}{rest}"
    return said if said.endswith((".", "!", "?")) else f"{said}."


def _trouble(check: Check) -> str:
    return _sentence(check.summary) if check.summary else _UNNAMED_TROUBLE


def _overruled(check: Check) -> str:
    why = _sentence(check.accepted or "")
    if check.check == "plan_changed":
        return f"Its planned length was set anew after it began. The reason given: {why}"
    finding = f" ({check.summary.rstrip('.')})" if check.summary else ""
    return f"A warning about its data was overruled{finding}. The reason given: {why}"


def _moves(effect: ShownEffect) -> str:
    """Word an effect as a predicate, such as "lowers Conversion by about 36%"."""
    verb = "raises" if (effect.row.difference or 0) > 0 else "lowers"
    return f"{verb} {effect.metric.title} by about {effect.lift.lstrip('+' + numbers.MINUS)}"


def _is_proven_harm(effect: ShownEffect) -> bool:
    return methods.reached_threshold(effect.row) and effect.row.favours == "worse"


def harms(experiment: ExperimentResult) -> list[str]:
    """Describe what the shipping variant is proven to make worse: another metric, or any metric within a segment."""
    ships = effects.shipping(experiment)
    if ships is None or experiment.verdict == "invalid":
        return []
    own = [ShownEffect(experiment, row) for row in experiment.results if row.variant == ships.row.variant]
    overall = [each for each in own if each.row.segment is None and _is_proven_harm(each)]
    lines = [f"{each.variant} {_moves(each)}, which is worse." for each in overall if each.row.role != "primary"]
    harmed = {each.metric.name for each in overall}
    lines += [
        f"{each.variant} {_moves(each)} where {segment_effects.in_words(experiment, each.row.segment)} is "
        f"{each.row.segment_value}, which is worse."
        for each in sorted(own, key=lambda each: each.row.role != "primary")
        if each.row.segment is not None and each.metric.name not in harmed and not each.is_gain
        if each.row.p_adjusted is not None and each.row.p_adjusted < methods.SIGNIFICANT
    ]
    return _at_most(lines, "harms")


def _net_loss(experiment: ExperimentResult) -> str | None:
    """Describe a gain that later days more than take back. The amount is left out if the entry's worth gives it."""
    if (effect := outlook.net_loss(experiment)) is None:
        return None
    said = "Over a month it is a net loss, since later days take back more than the early gain"
    month = outlook.a_month(effect)
    claimed = outlook.claim(experiment)
    return f"{said}." if claimed and claimed.metric == effect.metric else f"{said}: {month.text}"


def _ruled_out(experiment: ExperimentResult) -> list[str]:
    """Describe each challenger that is ruled out, where the entry's reason is about another."""
    if verdicts.state(experiment) not in ("ship", "inconclusive"):
        return []
    lines = []
    for name in experiment.out:
        causes = [
            each
            for each in effects.overall(experiment)
            if each.row.variant == name and each.row.role != "secondary" and each.row.clears is False
        ]
        if causes:
            why = _moves(causes[0]) if _is_proven_harm(causes[0]) else "falls short of break-even"
            lines.append(f"{causes[0].variant} is ruled out: it {why}.")
    return _at_most(lines, "variants that are ruled out")


def _at_most(lines: list[str], what: str) -> list[str]:
    if len(lines) <= _MOST_LINES + 1:
        return lines
    return [*lines[:_MOST_LINES], f"The full report has {len(lines) - _MOST_LINES} more {what}."]


def trigger(experiment: ExperimentResult) -> str | None:
    """Compare the lift among triggered units with the diluted lift among all exposed units."""
    if experiment.triggered_share is None or experiment.verdict == "invalid":
        return None
    said = f"{numbers.rough_share(experiment.triggered_share)} of {experiment.unit_name} reached the change"
    leading = effects.leading(experiment)
    spread = [each for each in effects.overall(experiment) if each.row.overall_lift is not None]
    quoted = outlook.effect_to_quote(leading[0], spread) if leading else None
    if quoted is None:
        return f"{said}, and only they are counted."
    overall = numbers.lift(quoted.row.overall_lift)
    said += f", and only they are counted. {quoted.metric.title}: {quoted.lift} among them"
    share = (quoted.row.overall_lift or 0) / quoted.row.lift if quoted.row.lift else None
    if share is not None and share >= _NEARLY_ALL:
        return f"{said}, and about the same among all, since the others add next to nothing to it."
    why = f", since they account for {numbers.rough_share(share)} of it" if share and share > 0 else ""
    return f"{said}, and about {overall} among all{why}."


def _best_pair(experiment: ExperimentResult, interaction: Interaction) -> str | None:
    metric = experiment.metrics[0]
    measured = [(cell.mean, cell) for cell in interaction.cells if cell.mean is not None]
    if len(measured) < 2 or experiment.verdict == "invalid":
        return None
    mean, best = (max if metric.better == "higher" else min)(measured, key=itemgetter(0))
    base, neither = measured[0]
    said = f"{metric.title} did best with {best.variant} here and {best.other_variant} in {interaction.other_title}"
    if best is neither:
        return f"{said}."
    return f"{said}: {numbers.value(mean, metric)}, against {numbers.value(base, metric)} with neither change."


def _best_bet(experiment: ExperimentResult) -> str | None:
    """Give the risk of choosing an unproven challenger, for a reader who has other reasons to want it."""
    pick = experiment.pick
    if verdicts.state(experiment) != "inconclusive" or experiment.shape == "typed":
        return None
    if pick is None or pick.variant == experiment.control or pick.chance_wrong is None:
        return None
    # The chance covers only the primary as measured, so it would mislead where anything else is in doubt.
    is_held = len(experiment.holds) > 1 or any(each.row.clears for each in effects.primary(experiment))
    if is_held or any(check.status == "warn" for check in experiment.health):
        return None
    return (
        f"If you want {verdicts.variant(experiment, pick.variant)} for other reasons, the chance that it is the worse "
        f"choice for {experiment.metrics[0].title} is {numbers.chance(pick.chance_wrong)}."
    )


def _decision(experiment: ExperimentResult) -> list[str | None]:
    """Say whether the recorded decision differs from the verdict, and add the decision's note."""
    decision = verdicts.closure(experiment)
    if decision is None:
        return []
    shipped = verdicts.shipped(experiment)
    if experiment.holdout or shipped == experiment.winner:
        return [decision.note]
    if experiment.winner:
        return [f"The result favoured {verdicts.variant(experiment, experiment.winner)}.", decision.note]
    return ["The result did not show that it is better.", decision.note]


def _recounted(experiment: ExperimentResult) -> str | None:
    if not (before := recount(experiment)):
        return None
    said = f"It was recounted on {numbers.day(before.on)}, after late or changed rows."
    if before.winner and before.winner != experiment.winner:
        return f"{said} {verdicts.variant(experiment, before.winner)} no longer wins."
    if before.verdict != experiment.verdict:
        return f"{said} The result is no longer what was reported when it closed."
    was = (
        f"{numbers.value(float(f'{worth:.3g}'), metric, change=True)} a month in {metric.title}"
        for metric in experiment.metrics
        if (worth := before.per_month.get(metric.name)) is not None
    )
    return f"{said} Its worth has changed, from {numbers.listing(was)}."


def unregistered(night: Night) -> list[str]:
    """Return sentences for the foot of the digest, about the live flags that are not analysed."""
    lines = []
    for needs_split, sentence in (
        (False, "Live, but not registered and so not analysed: {}."),
        (True, "Not split evenly, so perhaps a rollout: {}. To get a call, register a flag with its split."),
    ):
        names = [flag.name for flag in night.unregistered if flag.needs_split == needs_split]
        if len(names) > _MOST_FLAGS:
            names[_MOST_FLAGS:] = [f"{numbers.count(len(names) - _MOST_FLAGS)} more"]
        lines += [sentence.format(numbers.listing(names))] if names else []
    return lines


def how_to_decide(experiment: ExperimentResult) -> str | None:
    """Return a note with the command that closes a finished experiment as its verdict advises."""
    if not experiment.finished or experiment.decision or verdicts.state(experiment) in ("error", "invalid"):
        return None
    names = [experiment.name, experiment.winner or experiment.control or ""]
    options_end = ["--"] if any(name.startswith("-") for name in names) else []
    command = shlex.join(["abreport", "decide", *options_end, *names])
    return f"To record the decision, name the variant that is kept: {command}"
