"""Checks on what a result leaves open: whether its gain lasts, whether a trigger is complete, and other experiments."""

import numpy as np

from pipeline.analysis.health.context import CheckContext
from pipeline.analysis.questions import WEEK, by_period
from pipeline.model.aggregates import TRIGGERED
from pipeline.model.results import Check
from pipeline.stats import variation
from pipeline.stats.adjustment import without_covariates
from pipeline.stats.arrays import plain, take
from pipeline.stats.classical import z_test
from pipeline.stats.effect import effect
from pipeline.stats.quantile import as_mean, clustered
from pipeline.text import numbers

# A running experiment is read every night, and a sound one should hardly ever be warned.
_RARELY = 0.001
_WORSE = 0.01


def wearing_off(context: CheckContext) -> Check | None:
    """For the challenger that would ship, or else the one that leads."""
    primary = context.metrics[0]
    periods = by_period(context.aggregates, primary, 1) or by_period(context.aggregates, primary, WEEK)
    gains = primary.position.gain[:, 0]
    if context.is_invalid or periods is None or periods.units.shape[1] < 2 or not (gains > 0).any():
        return None
    challenger = int(context.ruling.winner if context.ruling.winner >= 0 else np.nanargmax(gains))
    effects = take(periods.effect, challenger)
    course = variation.wearing_off(effects, lower_is_better=primary.lower_is_better)
    noun, variant = "week" if periods.days == WEEK else "day", context.titles[challenger + 1]
    if not (course.starts_with_a_gain and course.p_value < _WORSE):
        return Check(check="wearing_off", status="ok", message=f"No later {noun} since entry is shown to be worse.")
    first, later = (numbers.lift(plain(np.asarray(effects.lift[at]))) for at in (0, course.worst))
    seen = (
        f"{variant} moves {primary.facts.title} by {first} in the first {noun} after entry, and by {later} in "
        f"{noun} {course.worst + 1}"
    )
    if course.adds_up_to_a_gain:
        said = f"{seen}. The {noun}s added up are still better, as they are when something only happens sooner."
        return Check(check="wearing_off", status="ok", p_value=course.p_value, message=said)
    return Check(
        check="wearing_off",
        status="warn",
        p_value=course.p_value,
        holds_win=True,
        summary=f"the gain of {variant} wears off, from {first} in the first {noun} to {later} in {noun} "
        f"{course.worst + 1}",
        message=f"{seen}. The {noun}s added up are no longer shown to be better, so the gain may be novelty, and a win "
        "is held back. Let it run longer, or judge it by a longer window.",
    )


def untriggered(context: CheckContext) -> Check | None:
    """Those who never met the trigger never met the change, so the variants must not differ among them."""
    exposed, primary = context.aggregates.exposed, context.metrics[0].facts
    if exposed is None:
        return None
    segment = exposed.metrics[primary.name].segments[TRIGGERED]
    moments = (
        as_mean(clustered(segment.moments, segment.bounds, primary.q))
        if segment.bounds and primary.q
        else segment.moments
    )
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
        return Check(
            check="untriggered",
            status="ok",
            p_value=p_value,
            message="Nothing differs among those who never triggered.",
        )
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
        others = numbers.count(len(context.aggregates.overlaps), "other experiment")
        return Check(
            check="interaction", status="ok", message=f"No interaction is seen with {others} on the same units."
        )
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
