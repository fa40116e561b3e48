"""Health checks. To add one, write a function of a `CheckContext` in one of these modules, and list it in CHECKS.

The function has the name of its check, by which `accept` knows it. It returns a `Check` (model/results.py) with its
finding, `wording.passed` where the data is sound, and None where the data cannot show its fault. The check's `message`
says what was seen, what that does to the result, and what to do, for a reader who knows no statistics. Its `summary` is
the digest's clause. A `fail` makes the verdict `invalid`, and `holds_win` holds a win.
"""

from collections.abc import Callable
from dataclasses import replace

from pipeline.analysis.decision.frozen_plan import PLAN_CHANGED
from pipeline.analysis.decision.holds import OVERRULABLE
from pipeline.analysis.decision.rule import FUTILE
from pipeline.analysis.health import (
    assignment,
    daily_rows,
    definitions,
    effects,
    novelty,
    outliers,
    questions,
    revisions,
    shift,
    sources,
    variant_rows,
)
from pipeline.analysis.health.context import CheckContext
from pipeline.analysis.health.gaps import find_gaps
from pipeline.model.aggregates import Aggregates
from pipeline.model.results import Check
from pipeline.model.state import ExperimentState
from pipeline.model.volumes import Volumes
from pipeline.text import numbers

__all__ = ["CHECKS", "CheckContext", "run_checks", "stored_volumes"]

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
    daily_rows.blind_guardrail,
    variant_rows.lost_rows,
    variant_rows.empty_values,
    variant_rows.duplicate_rows,
    daily_rows.missing_days,
    daily_rows.unmatched_days,
    daily_rows.doubled_days,
    sources.stale_source,
    sources.no_events,
    definitions.met_at_entry,
    sources.no_time,
    sources.conflicting_duplicates,
    sources.broken_metric,
    revisions.rows_gone,
    outliers.largest_unit,
    revisions.changing_rows,
    shift.shifted_rows,
    shift.other_rows,
    effects.imbalance,
    effects.entry_cohorts,
    effects.suspicious_lift,
    effects.jump,
    questions.wearing_off,
    novelty.novelty,
    questions.untriggered,
    questions.interaction,
)
_ACCEPTED_ELSEWHERE = (PLAN_CHANGED, FUTILE, *(hold.__name__ for hold in OVERRULABLE))
"""The names that `accept` takes besides those of CHECKS. The decision rule looks them up itself."""
_READ_SEGMENTS = ("segment_mix", "lost_rows", "empty_values", "duplicate_rows")
_STILL_FAILS = " This earlier finding stands while the segment"


def stored_volumes(aggregates: Aggregates, earlier: ExperimentState) -> Volumes | None:
    """Return tonight's volumes, with the record of revisions and lost rows that later nights' checks will need."""
    if aggregates.volumes is None:
        return None
    volumes = revisions.with_revisions(aggregates.volumes, earlier.tonight or aggregates.as_of, earlier.sound)
    return revisions.with_lost_rows_remembered(volumes, earlier.sound.volumes if earlier.sound else None)


def run_checks(context: CheckContext) -> tuple[Check, ...]:
    """Run the checks in order. Each sees the findings of those before it."""
    if volumes := context.aggregates.volumes:
        sound = context.earlier.sound.volumes if context.earlier.sound else None
        context = replace(context, gaps=find_gaps(volumes, context.experiment.source, sound))
    findings: list[Check] = []
    context = replace(context, findings=findings)
    for check in (*CHECKS, _unknown_accept):
        if finding := _with_earlier_failure(check(context), check.__name__, context):
            findings.append(_overruled(finding, context))
    return tuple(findings)


def _with_earlier_failure(finding: Check | None, name: str, context: CheckContext) -> Check | None:
    """Carry an earlier failure forward while a segment that the check reads cannot be read."""
    seen = context.earlier.seen
    unread = [each for each in context.aggregates.broken if each not in context.config.metrics]
    if not (seen and unread and name in _READ_SEGMENTS) or (finding and finding.status == "fail"):
        return finding
    failed = next((each for each in seen.health if (each.check, each.status) == (name, "fail")), None)
    if failed is None:
        return finding
    message = failed.message.partition(_STILL_FAILS)[0] + _STILL_FAILS
    return replace(failed, message=f"{message} {numbers.listing(f'“{each}”' for each in unread)} cannot be read.")


def _overruled(finding: Check, context: CheckContext) -> Check:
    reason = context.experiment.accept.get(finding.check)
    if reason is None or (finding.status == "ok" and not finding.is_routine_wait):
        return finding
    return replace(finding, status="ok", accepted=reason, holds_win=False, short_metrics=(), bad_days=())


def _unknown_accept(context: CheckContext) -> Check | None:
    if not context.experiment.accept:
        return None
    # The config's models are slow to import, and `compare` does without them.
    from pipeline.config.values import nearest

    known = [*(check.__name__ for check in CHECKS), *(check.check for check in context.findings)]
    known += _ACCEPTED_ELSEWHERE
    message = []
    for name in (name for name in context.experiment.accept if name not in known):
        likely = nearest(name, known)
        hint = f"Did you mean “{likely}”?" if likely else "Write its name as the page does, with underscores."
        message.append(f"“accept” names “{name}”, which is no check, so it overrules nothing. {hint}")
    if not message:
        return None
    summary = "its settings overrule a warning that does not exist"
    return Check(check="unknown_accept", status="warn", message=" ".join(message), summary=summary)
