"""The frozen plan, which stops anyone who has seen a result from choosing the night of the lowest threshold."""

from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING

from pipeline.analysis.decision.calendar import DAYS_WITHOUT_END
from pipeline.model.aggregates import Aggregates
from pipeline.model.records import FrozenPlan
from pipeline.model.results import Check, ExperimentResult
from pipeline.model.state import ExperimentState
from pipeline.text import numbers

if TYPE_CHECKING:
    from pipeline.config import Experiment

PLAN_CHANGED = "plan_changed"

LATEST_FREEZE = 7
"""The plan freezes after at most so many days of entry. A larger `min_days` delays a win, but hides no result."""

_STRAY_SHARE = 0.001
_LEAST_NOTICE = 7
"""The fewest days from a night whose result already leans one way to an `end` that is chosen after it."""


def plan_in_force(
    experiment: "Experiment",
    aggregates: Aggregates,
    earlier: ExperimentState,
    first_day: date | None,
    freezes_on: float,
) -> FrozenPlan | None:
    """Return tonight's plan, or None before the night `freezes_on`. `first_day` of entry is None without times."""
    plan, seen = earlier.plan, earlier.seen
    start = first_day or experiment.end
    if start is None or not aggregates.entered.any():
        return plan
    configured = FrozenPlan(start=start, end=experiment.end, configured_start=experiment.start)
    if seen:
        may_set_end = _is_chosen_blind(experiment.end, seen, aggregates) or not (first_day or seen.end)
        if not plan and (seen.finished or (seen.as_of and seen.as_of.toordinal() >= freezes_on)):
            # The last stored night was late enough for a win, but was stored without a plan.
            plan = replace(configured, end=earlier.first_end or seen.end)
        elif not plan and experiment.end not in (None, seen.end) and not may_set_end:
            plan = replace(configured, end=seen.end)
        if plan and plan.end is None and may_set_end:
            days_seen = (seen.as_of - plan.start).days + 1 if first_day and seen.as_of else 0
            plan = replace(plan, end=experiment.end, days_seen=max(days_seen, 0))
    if plan is None:
        return configured if aggregates.as_of.toordinal() >= freezes_on else None
    # Each reason in `accept` allows one change, or leaving it in the config would unfreeze the plan for good.
    why = experiment.accept.get(PLAN_CHANGED)
    if why and why != plan.why_changed and (plan.days_seen or _is_moved(plan, experiment, first_day)):
        return replace(configured, why_changed=why)
    return plan


def _is_chosen_blind(end: date | None, seen: ExperimentResult, aggregates: Aggregates) -> bool:
    """Say whether no stored night foretells this `end`'s result, or entry had stopped and `end` leaves nobody out."""
    if end is None or seen.as_of is None:
        return False
    if end >= seen.as_of:
        leans = any(row.role == "primary" and not row.segment and (row.bayes_factor or 0) > 1 for row in seen.results)
        return not leans or (end - seen.as_of).days >= _LEAST_NOTICE
    saw_all_entry = seen.end is None or seen.end >= seen.as_of
    leaves_nobody_out = aggregates.entered.sum() >= (1 - _STRAY_SHARE) * sum(seen.units.values())
    return bool(saw_all_entry and leaves_nobody_out)


def has_other_start(plan: FrozenPlan, experiment: "Experiment", first_day: date | None) -> bool:
    """Say whether `start` was edited in a way that changed the first day of entry."""
    return first_day is not None and experiment.start != plan.configured_start and first_day != plan.start


def _is_moved(plan: FrozenPlan, experiment: "Experiment", first_day: date | None) -> bool:
    return experiment.end != plan.end or has_other_start(plan, experiment, first_day)


def plan_changed(plan: FrozenPlan | None, experiment: "Experiment", first_day: date | None) -> Check | None:
    """Report that the config's dates have left the plan, that `end` was set late, or that the plan was set anew."""
    if plan is None:
        return None
    days = f"to end on {numbers.day(plan.end)}" if plan.end else f"for {DAYS_WITHOUT_END} days"
    if has_other_start(plan, experiment, first_day):
        days = f"to start on {numbers.day(plan.start)} and {days if plan.end else f'run {days}'}"
    elif not plan.end:
        days = f"without an end, which counts as {DAYS_WITHOUT_END} days"
    if _is_moved(plan, experiment, first_day):
        new = " with a new reason" if plan.why_changed else ""
        return Check(
            check=PLAN_CHANGED,
            status="warn",
            summary="its dates were changed after results were seen, so a call needs stronger evidence",
            message=(
                f"It was planned {days}, and its dates were changed after results were seen. The threshold still "
                "follows the plan, since dates that are picked by the result crown false winners. If the change had "
                f'nothing to do with the result, set the plan anew{new}: accept = {{ {PLAN_CHANGED} = "why" }}.'
            ),
        )
    if plan.days_seen:
        return Check(
            check=PLAN_CHANGED,
            status="ok",
            message=(
                f"Its “end” was first set after {numbers.count(plan.days_seen, 'day')} had been seen, so a call needs "
                "up to twice the usual evidence. If that day was chosen before the start, say so: "
                f'accept = {{ {PLAN_CHANGED} = "why" }}.'
            ),
        )
    if plan.why_changed:
        return Check(
            check=PLAN_CHANGED,
            status="ok",
            accepted=plan.why_changed,
            summary="its planned dates were set anew after results were seen",
            message=(
                f"The plan was set anew after results were seen: it is now planned {days}. False winners stay rare "
                "only if the result played no part in that."
            ),
        )
    return None
