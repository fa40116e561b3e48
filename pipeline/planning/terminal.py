"""What `plan` prints."""

from collections.abc import Iterator

from rich.text import Text

from pipeline.planning import ExperimentPlan
from pipeline.report.terminal import print_lines
from pipeline.text import numbers
from pipeline.text.numbers import chance, count, percent


def print_plan(plan: ExperimentPlan) -> None:
    lines = [Text(_answer(plan), "bold")]
    if warning := _warning(plan):
        lines.append(Text(warning, "yellow"))
    print_lines((0, line) for line in [*lines, *map(Text, _details(plan))])


def _answer(plan: ExperimentPlan) -> str:
    days, units = count(plan.days, "day"), _units(plan)
    lift = numbers.lift(plan.lift) if plan.solved_for == "lift" else percent(plan.lift, signed=True)
    lift += (" or better" if plan.solved_for == "lift" else "") + (f" in {plan.metric}" if plan.metric else "")
    return {
        "days": f"To find a lift of {lift}, run for {days}: {units}.",
        "daily": f"To find a lift of {lift} in {days}, you need {count(plan.daily, 'unit')} a day: {units}.",
        "lift": f"In {days}, with {units}, you can find a lift of {lift}.",
        "power": f"In {days}, with {units}, the chance of finding a lift of {lift} is {chance(plan.power)}.",
    }[plan.solved_for]


def _units(plan: ExperimentPlan) -> str:
    if len(set(plan.split)) == 1:
        return f"{count(plan.units_per_variant, 'unit')} in each of {len(plan.split)} variants"
    return f"{count(plan.units, 'unit')}, of which {count(plan.units_per_variant)} in the smallest variant"


def _details(plan: ExperimentPlan) -> Iterator[str]:
    if plan.solved_for != "power":
        yield f"If the lift is real, the chance that it is called a winner is {chance(plan.power)}."
    if plan.usual_night and plan.usual_night < plan.last_night:
        yield f"A win often comes early: half of them by night {plan.usual_night}."
    if plan.delayed_by:
        yield _delay(plan)
    if plan.futile_night:
        yield f"If it gains nothing, the advice to end it usually comes by night {plan.futile_night}."
    if plan.solved_for == "days" and plan.days == plan.min_days:
        yield f"Fewer units might do, but a win waits for {count(plan.min_days, 'day')} of entry."
    if plan.last_night > plan.days:
        yield f"The last window closes {count(plan.last_night - plan.days, 'day')} after entry ends."
    if plan.break_even:
        yield f"A win must prove a gain above the break-even of {percent(plan.break_even)}."
    if plan.lookback_gain is not None:
        yield f"Adjusting for each unit’s past saves {max(plan.lookback_gain, 0):.0%} of the units, which is counted."
    for each in plan.guardrails:
        if each.margin is not None:
            yield (
                f"If {each.metric} does not change, the chance of proving its margin of {percent(each.margin)} "
                f"by the end is {chance(each.chance_allows)}, which is counted."
            )
    if plan.experiment:
        spread = f"{numbers.plain(plan.baseline)}, with a standard deviation of {numbers.plain(plan.sd)},"
        yield (
            f"The baseline of {numbers.share(plan.baseline) if plan.is_rate else spread} comes from "
            f"{count(plan.baseline_units, 'control unit')} of {plan.experiment}."
        )
    if plan.experiment and plan.solved_for != "daily":
        yield f"The plan counts on {count(plan.daily, 'new unit')} a day, on average."
    if plan.keeps_growing:
        yield f"{plan.metric} has no window, so a test shorter than {plan.experiment} will need more units than this."


def _delay(plan: ExperimentPlan) -> str:
    slowest = next(each for each in plan.guardrails if each.metric == plan.delayed_by)
    needs = "have a result" if slowest.margin is None else "prove its margin"
    if slowest.detectable_harm:
        needs = f"rule out a harm of {numbers.lift(slowest.detectable_harm, signed=False)}"
    return (
        f"The guardrail {slowest.metric} is what delays the win, since it must first {needs}. Without guardrails, "
        f"half of the wins would come by night {plan.usual_night_alone}, not {plan.usual_night}."
    )


def _warning(plan: ExperimentPlan) -> str | None:
    if not plan.held_by_guardrails:
        return None
    tightest = min(plan.guardrails, key=lambda each: each.chance_allows)
    return (
        f"That is for {plan.metric} alone. The guardrail {tightest.metric} keeps the chance of a win under "
        f"{percent(plan.power_asked)}: widen its margin, or plan for more units."
    )
