"""Health checks. To add one, write a function of a `Patient` in one of these modules, and list it in CHECKS.

A check gives None where the data cannot show its fault. Its message says what was seen, what that does to the result,
and what to do, for a reader who knows no statistics. A `fail` makes the verdict `invalid`.
"""

from collections.abc import Callable

from pipeline.analysis.health import assignment, effects, sources
from pipeline.analysis.health.patient import Patient
from pipeline.model.results import Check

__all__ = ["CHECKS", "Patient", "examine"]

CHECKS: tuple[Callable[[Patient], Check | None], ...] = (
    assignment.sample_ratio,
    assignment.split_changed,
    assignment.several_variants,
    assignment.unknown_variant,
    assignment.carry_over,
    sources.stale_source,
    sources.no_events,
    sources.no_time,
    effects.imbalance,
)
# Once a check has failed, there is no effect left to doubt.
IF_VALID: tuple[Callable[[Patient], Check | None], ...] = (effects.fading, effects.suspicious_lift)


def examine(patient: Patient) -> tuple[Check, ...]:
    found = [result for check in CHECKS if (result := check(patient))]
    if all(result.status != "fail" for result in found):
        found += [result for check in IF_VALID if (result := check(patient))]
    return tuple(found)
