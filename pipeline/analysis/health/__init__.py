"""Health checks. To add one, write a function of a `CheckContext` in one of these modules, and list it in CHECKS.

A check gives None where the data cannot show its fault. Its message says what was seen, what that does to the result,
and what to do, for a reader who knows no statistics. Its summary is for the digest. A `fail` makes the verdict
`invalid`. A function has the name of its check, by which `accept` knows it.
"""

from collections.abc import Callable
from dataclasses import replace

from pipeline.analysis.health import arms, assignment, days, definitions, effects, largest, questions, sources
from pipeline.analysis.health.context import CheckContext
from pipeline.analysis.health.gaps import find_gaps
from pipeline.model.results import Check

__all__ = ["CHECKS", "CheckContext", "run_checks"]

CHECKS: tuple[Callable[[CheckContext], Check | None], ...] = (
    assignment.sample_ratio,
    assignment.split_changed,
    assignment.several_variants,
    definitions.uneven_exclusion,
    assignment.unknown_variant,
    assignment.carry_over,
    assignment.segment_mix,
    assignment.entry_stopped,
    assignment.shared_ids,
    days.blind_guardrail,
    arms.lost_rows,
    arms.empty_values,
    arms.duplicate_rows,
    days.missing_days,
    days.unmatched_days,
    days.doubled_days,
    sources.stale_source,
    sources.no_events,
    definitions.met_at_entry,
    sources.no_time,
    sources.conflicting_duplicates,
    sources.broken_metric,
    largest.largest_unit,
    effects.imbalance,
    effects.entry_cohorts,
    effects.suspicious_lift,
    effects.jump,
    questions.wearing_off,
    questions.untriggered,
    questions.interaction,
)
_ACCEPTED_ELSEWHERE = (
    *("plan_changed", "rows_gone", "futile"),
    *("guardrail_pending", "likely_harm", "falling_numerator", "proven_cost"),
)
"""What `accept` may name besides: the decision rule and the store look these up themselves."""


def run_checks(context: CheckContext) -> tuple[Check, ...]:
    """Each check sees the findings of those before it."""
    if volumes := context.aggregates.volumes:
        sound = context.earlier.sound.volumes if context.earlier.sound else None
        context = replace(context, gaps=find_gaps(volumes, context.experiment.source, sound))
    findings: list[Check] = []
    context = replace(context, findings=findings)
    for check in (*CHECKS, _unknown_accept):
        if finding := check(context):
            findings.append(_overruled(finding, context))
    return tuple(findings)


def _overruled(finding: Check, context: CheckContext) -> Check:
    reason = context.experiment.accept.get(finding.check)
    if finding.status == "ok" or reason is None:
        return finding
    return replace(finding, status="ok", accepted=reason, holds_win=False, short_metrics=(), bad_days=())


def _unknown_accept(context: CheckContext) -> Check | None:
    if not context.experiment.accept:
        return None
    # The config's models are slow to import, and `compare` does without them.
    from pipeline.config.values import nearest

    known = [*(check.__name__ for check in CHECKS), *(check.check for check in context.findings)]
    known += _ACCEPTED_ELSEWHERE
    said = []
    for name in (name for name in context.experiment.accept if name not in known):
        likely = nearest(name, known)
        hint = f"Did you mean “{likely}”?" if likely else "Write its name as the page does, with underscores."
        said.append(f"“accept” names “{name}”, which is no check, so it overrules nothing. {hint}")
    if not said:
        return None
    summary = "its settings overrule a warning that does not exist"
    return Check(check="unknown_accept", status="warn", message=" ".join(said), summary=summary)
