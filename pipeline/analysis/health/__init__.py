"""Health checks. To add one, write a function of a `CheckContext` in one of these modules, and list it in CHECKS.

A check gives None where the data cannot show its fault. Its message says what was seen, what that does to the result,
and what to do, for a reader who knows no statistics. A `fail` makes the verdict `invalid`.
"""

from collections.abc import Callable
from dataclasses import replace

from pipeline.analysis.health import assignment, effects, sources
from pipeline.analysis.health.context import CheckContext
from pipeline.model.results import Check

__all__ = ["CHECKS", "CheckContext", "run_checks"]

CHECKS: tuple[Callable[[CheckContext], Check | None], ...] = (
    assignment.sample_ratio,
    assignment.split_changed,
    assignment.several_variants,
    assignment.unknown_variant,
    assignment.carry_over,
    sources.stale_source,
    sources.no_events,
    sources.no_time,
    effects.imbalance,
    effects.fading,
    effects.suspicious_lift,
    effects.jump,
)


def run_checks(context: CheckContext) -> tuple[Check, ...]:
    """Each check sees the findings of those before it."""
    for check in CHECKS:
        if finding := check(context):
            context = replace(context, result=replace(context.result, health=(*context.result.health, finding)))
    return context.result.health
