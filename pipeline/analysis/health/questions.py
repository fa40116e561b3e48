"""Checks on what a result leaves open: whether its gain lasts, whether a trigger is complete, and other experiments."""

from dataclasses import replace

import numpy as np

from pipeline.analysis.health.context import CheckContext
from pipeline.analysis.health.wording import passed
from pipeline.analysis.measurement.questions import ByPeriod, by_period
from pipeline.model.aggregates import TRIGGERED
from pipeline.model.results import Check
from pipeline.stats import variation
from pipeline.stats.adjustment import without_covariates
from pipeline.stats.arrays import plain, take
from pipeline.stats.classical import z_test
from pipeline.stats.effect import effect
from pipeline.stats.entry import WEEK
from pipeline.stats.quantile import comparable_moments
from pipeline.text import numbers

# A running experiment is read every night, and a sound one should hardly ever be warned.
_RARELY = 0.001


def wearing_off(context: CheckContext) -> Check | None:
    """Check the course of the winner or else the leader, and record every challenger whose gain has worn off."""
    primary, challengers = context.metrics[0], context.aggregates.variants[1:]
    sound = context.earlier.sound
    before = {name for check in (sound.health if sound else ()) for name in check.worn_off}
    gains = primary.position.gain[:, 0]
    if context.is_invalid or not (before or (gains > 0).any()):
        return None
    periods = by_period(context.aggregates, primary, 1) or by_period(context.aggregates, primary, WEEK)
    if periods is None or periods.units.shape[1] < 2:
        return None
    courses = {
        name: variation.wearing_off(
            take(periods.effect, at), lower_is_better=primary.lower_is_better, days=periods.days
        )
        for at, name in enumerate(challengers)
    }
    worn_off = tuple(name for name, course in courses.items() if course.has_worn_off(before=name in before))
    if not (gains > 0).any():
        return Check(check="wearing_off", status="ok", message="No variant has a gain left to lose.", worn_off=worn_off)
    leader = int(context.ruling.winner if context.ruling.winner >= 0 else np.nanargmax(gains))
    name = challengers[leader]
    return replace(_course(context, periods, leader, courses[name], is_held=name in worn_off), worn_off=worn_off)


def _course(
    context: CheckContext, periods: ByPeriod, challenger: int, course: variation.Course, *, is_held: bool
) -> Check:
    noun, variant = "week" if periods.days == WEEK else "day", context.titles[challenger + 1]
    if not (is_held or course.turns_worse):
        return passed("wearing_off", f"No later {noun} since entry is shown to be worse.")
    first, later = (numbers.lift(plain(np.asarray(periods.effect.lift[challenger, at]))) for at in (0, course.worst))
    seen = (
        f"{variant} moves {context.metrics[0].facts.title} by {first} in the first {noun} after entry, and by {later} "
        f"in {noun} {course.worst + 1}"
    )
    if not is_held:
        message = f"{seen}. The {noun}s added up are still better, as they are when something only happens sooner."
        return passed("wearing_off", message, course.p_value)
    if course.turns_worse:
        summary = (
            f"the gain of {variant} wears off, from {first} in the first {noun} to {later} in {noun} {course.worst + 1}"
        )
    else:
        summary = f"the gain of {variant} was seen to wear off, and is not yet shown to last"
    if course.has_worn_off(before=False):
        why = f"The {noun}s added up are no longer shown to be better"
    else:
        why = (
            f"An earlier night showed that the gain wears off, and it is not shown to outlast {variation.LOOK_AHEAD} "
            f"more days like the latest {noun}"
        )
    return Check(
        check="wearing_off",
        status="warn",
        p_value=course.p_value,
        holds_win=True,
        summary=summary,
        message=f"{seen}. {why}, so the gain may be novelty, and a win is held back. Let it run longer, or judge it by "
        "a longer window.",
    )


def untriggered(context: CheckContext) -> Check | None:
    """Warn where the variants differ among units that never met the trigger, and so should not have met the change."""
    exposed, primary = context.aggregates.exposed, context.metrics[0].facts
    if exposed is None:
        return None
    segment = exposed.metrics[primary.name].segments[TRIGGERED]
    moments = comparable_moments(segment, primary.q)
    arms = without_covariates(moments)[:, np.array([value != TRIGGERED for value in segment.values], bool)]
    if not arms.n.size:
        return None
    gaps = effect(arms[:1, 0], arms[1:, 0], has_negatives=True)
    p_values = z_test(gaps.difference, gaps.standard_error**2).p_value
    if np.isnan(p_values).all():
        return None
    challenger = int(np.nanargmin(p_values))
    p_value, people = min(float(p_values[challenger]) * len(p_values), 1.0), context.result.unit_name
    if p_value >= _RARELY:
        return passed("untriggered", "Nothing differs among those who never triggered.", p_value)
    name = exposed.variants[challenger + 1]
    seen = f"{context.result.titles.get(name, name)} also moves {primary.title} among {people} who never met the change"
    return Check(
        check="untriggered",
        status="warn",
        p_value=p_value,
        summary=seen,
        message=f"{seen}, by {numbers.lift(plain(np.asarray(gaps.lift[challenger])))}. So the trigger misses some who "
        "are affected, and the overall lift leaves them out. Trigger on an earlier step, or remove “trigger”.",
    )


def interaction(context: CheckContext) -> Check | None:
    result = context.result
    if not context.aggregates.overlaps or not (context.ruling.called or result.finished):
        return None
    if not result.interactions:
        others = numbers.count(sum(len(stack.names) for stack in context.aggregates.overlaps), "other experiment")
        return passed("interaction", f"No interaction is seen with {others} on the same units.")
    titles = numbers.listing(f"“{each.other_title}”" for each in result.interactions)
    names = numbers.listing(each.other for each in result.interactions)
    return Check(
        check="interaction",
        status="warn",
        p_value=min(each.p_value for each in result.interactions),
        summary=f"its effect depends on what the same {result.unit_name} get in {titles}, so decide them together",
        message=f"The effect on {context.metrics[0].facts.title} depends on a unit’s variant in {titles} ({names}). "
        "The result is an average over those variants, and will not hold once one of them is shipped. Choose the "
        "best combination from the table.",
    )
