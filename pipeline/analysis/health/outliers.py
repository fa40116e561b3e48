"""The check that no verdict rests on one unit, such as a robot."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from pipeline.analysis.decision.rule import Call
from pipeline.analysis.decision.verdict import judge
from pipeline.analysis.health.context import CheckContext
from pipeline.analysis.health.wording import passed
from pipeline.analysis.measurement.metrics import Measured
from pipeline.model.aggregates import Floats, Moments
from pipeline.model.results import Check
from pipeline.stats.adjustment import without_covariates
from pipeline.stats.arrays import choose, each, quiet
from pipeline.stats.effect import Effect, effect
from pipeline.text import numbers

_TIMES_TYPICAL = 10
_SHARE_OF_SCATTER = 0.25
"""An outlier must pass both limits, since on the night that evidence first suffices, any buyer may decide a win."""

_ROUNDING = 1e-13

_OUTCOME_WORDS = {Call.ship: "a challenger would ship", Call.keep_control: "the control would be kept"}


@dataclass(frozen=True)
class _Outlier:
    metric: Measured
    arm: int
    value: float
    typical: float
    without: Measured
    """The metric as it would be measured without the unit."""


def largest_unit(context: CheckContext) -> Check | None:
    measured = [each for each in context.metrics if context.aggregates.metrics[each.facts.name].largest is not None]
    if context.is_invalid or context.result.shape == "counts" or not measured or len(context.titles) < 2:
        return None
    ruling = context.ruling
    for outlier in (outlier for metric in measured for outlier in _outliers(context, metric)):
        without = judge(
            [outlier.without if each is outlier.metric else each for each in context.metrics], context.timing
        )
        if (without.call, without.winner) == (ruling.call, ruling.winner):
            continue
        facts, call = outlier.metric.facts, Call(int(without.call))
        outcome = _OUTCOME_WORDS.get(call, "there would be no call")
        outcome = "another challenger would ship" if call == ruling.call else outcome
        return Check(
            check="largest_unit",
            status="fail" if ruling.call == Call.ship else "warn",
            message=f"One unit of {context.titles[outlier.arm]} counts {numbers.plain(outlier.value)} towards "
            f"{facts.title}, where a large one counts about {numbers.plain(outlier.typical, 2)}. "
            f"Without it, {outcome}. If it is a robot or a tester, leave it out with “exclude”; "
            "otherwise set a “cap” on the metric.",
            summary=f"the outcome hangs on just one of its {context.result.unit_name}, whose figure for {facts.title} "
            "is extreme",
            short_metrics=(facts.name,),
        )
    return passed("largest_unit", "The verdict rests on no single outlying unit.")


def _outliers(context: CheckContext, metric: Measured) -> Iterator[_Outlier]:
    aggregates = context.aggregates.metrics[metric.facts.name]
    if aggregates.largest is None or metric.quantile:
        return
    plain = without_covariates(aggregates.overall.moments[:, 0])
    for arm, unit in enumerate(aggregates.largest):
        if not unit[0] or plain.n[arm].sum() < 3:
            continue
        # The unit's phase is not known. If the unit is an outlier, it is in the phase with the largest sum of squares.
        place = (arm, int(plain.scatter[arm, :, 0, 0].argmax()))
        if plain.n[place] < 3:
            continue
        rest = _without(plain, place, unit)
        others = rest.pool(0).pool(0)
        if others.scatter[0, 0] + others.n * others.mean[0] ** 2 <= _ROUNDING * unit[0] ** 2:
            # No other unit has a value that it could stand out from.
            continue
        typical = _size_weighted_mean(others)
        share = 1 - rest.scatter[arm, :, 0, 0].sum() / max(plain.scatter[arm, :, 0, 0].sum(), 1e-300)
        if abs(unit[0]) >= _TIMES_TYPICAL * typical and share >= _SHARE_OF_SCATTER:
            effects = (
                effect(one[:1, None], one[1:, None], has_negatives=aggregates.has_negatives) for one in (plain, rest)
            )
            changed = _adjusted_without(each(lambda array: array[:, :1], metric.effect), *effects)
            rule, role = context.timing.rule, metric.facts.role or "primary"
            bar, threshold = rule.bar(role, metric.facts.name), metric.threshold[:, :1]
            evidence, position = rule.test(changed, threshold, bar, lower_is_better=metric.lower_is_better)
            without = replace(metric, effect=changed, evidence=evidence, position=position)
            yield _Outlier(metric, arm, float(unit[0]), typical, without)


def _without(groups: Moments, place: tuple[int, int], unit: Floats) -> Moments:
    n, mean, scatter = groups.n.copy(), groups.mean.copy(), groups.scatter.copy()
    away = unit - mean[place]
    scatter[place] -= np.outer(away, away) * n[place] / (n[place] - 1)
    np.fill_diagonal(scatter[place], np.maximum(scatter[place].diagonal(), 0))
    mean[place] -= away / (n[place] - 1)
    n[place] -= 1
    return Moments(groups.columns, n, mean, scatter)


def _size_weighted_mean(units: Moments) -> float:
    """Return the size-weighted mean of the units' values, which the many units with a value of 0 do not dilute."""
    mean, variance = abs(float(units.mean[0])), float(units.scatter[0, 0] / units.n)
    if not mean:
        return float(np.sqrt(variance))
    # No unit exceeds the root of the sum of squares, which matters where values of both signs cancel.
    return min(mean + variance / mean, float(np.sqrt(units.n * (variance + mean**2))))


@quiet
def _adjusted_without(tonight: Effect, plain: Effect, without: Effect) -> Effect:
    """Estimate tonight's effect without the unit, whose past is not known, by moving it as the unadjusted one moves.

    Where the adjustment has taken out most of the unit's variance, its past explains it, and nothing moves.
    """
    own_variance = plain.standard_error**2 - without.standard_error**2
    left = tonight.standard_error**2 - own_variance
    scale = np.clip(left / without.standard_error**2, 0.3, 1)
    moved = replace(
        without,
        difference=without.difference + np.where(scale < 1, tonight.difference - plain.difference, 0),
        own=each(lambda variance: variance * scale, without.own),
        pooled=each(lambda variance: variance * scale, without.pooled),
    )
    stays = (tonight.standard_error**2 < own_variance / 2) | (plain.difference == without.difference)
    return choose(stays, tonight, moved)
