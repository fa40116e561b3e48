"""What `abreport plan` says."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from pipeline.wording import numbers
from pipeline.wording.numbers import chance, count, percent

if TYPE_CHECKING:
    from pipeline.planning import ExperimentPlan


def answer(plan: "ExperimentPlan") -> str:
    days, units = count(plan.days, "day"), _units(plan)
    lift = numbers.lift(plan.lift) if plan.solved_for == "lift" else percent(plan.lift, signed=True)
    lift += f" in {plan.metric}" if plan.metric else ""
    return {
        "days": f"To find a lift of {lift}, run for {days}: {units}.",
        "daily": f"To find a lift of {lift} in {days}, you need {count(plan.daily, 'unit')} a day: {units}.",
        "lift": f"In {days}, with {units}, you can find a lift of {lift} or better.",
        "power": f"In {days}, with {units}, the chance of finding a lift of {lift} is {chance(plan.power)}.",
    }[plan.solved_for]


def _units(plan: "ExperimentPlan") -> str:
    if len(set(plan.split)) == 1:
        return f"{count(plan.units_per_variant, 'unit')} in each of {len(plan.split)} variants"
    return f"{count(plan.units, 'unit')}, of which {count(plan.units_per_variant)} in the smallest variant"


def details(plan: "ExperimentPlan") -> Iterator[str]:
    if plan.usual_night:
        usual = f" Half of those wins come by night {plan.usual_night}." * (plan.usual_night < plan.last_night)
        yield f"If the lift is real, the chance that it is called a winner is {chance(plan.power)}.{usual}"
    if plan.solved_for == "days" and plan.days == plan.min_days:
        yield f"Fewer units might do, but a win waits for {count(plan.min_days, 'day')} of entry."
    if plan.last_night > plan.days:
        yield f"The last window closes {count(plan.last_night - plan.days, 'day')} after entry ends."
    if plan.break_even:
        yield f"A win must prove a gain above the break-even of {percent(plan.break_even)}."
    if plan.lookback_gain is not None:
        yield f"Lookback saves {max(plan.lookback_gain, 0):.0%} of the units, which is counted."
    for each in plan.guardrails:
        if each.margin is not None:
            yield (
                f"If {each.metric} does not change, the chance of proving its margin of {percent(each.margin)} "
                f"by the end is {chance(each.chance_allows)}, which is counted."
            )
    if plan.experiment:
        yield (
            f"This rests on the control of {plan.experiment}: a baseline of {numbers.plain(plan.baseline)} with a "
            f"standard deviation of {numbers.plain(plan.sd)}, at {count(plan.daily, 'unit')} a day."
        )
    if plan.keeps_growing:
        yield f"{plan.metric} has no window, so a shorter test than that one will need more units than this says."


def warning(plan: "ExperimentPlan") -> str | None:
    if not plan.held_by_guardrails:
        return None
    tightest = min(plan.guardrails, key=lambda each: each.chance_allows)
    return (
        f"That is for {plan.metric} alone. The guardrail {tightest.metric} keeps the chance of a win under "
        f"{percent(plan.power_asked)}: widen its margin, or plan for more units."
    )
