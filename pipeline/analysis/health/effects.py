"""Checks that an effect is what it seems."""

import numpy as np

from pipeline.analysis.health.patient import Patient
from pipeline.model.aggregates import Column, Moments
from pipeline.model.results import Check, ExperimentResult
from pipeline.stats import variation
from pipeline.stats.classical import z_test
from pipeline.stats.effect import effect
from pipeline.stats.rule import Call, Ruling
from pipeline.text import numbers, verdicts

_IMBALANCED = 0.001
_DRIFTING = 0.01
_TOO_GOOD = 0.5

_BEFORE: dict[Column, Column] = {"value_before": "value", "denominator_before": "denominator"}


def _before_entry(group: Moments) -> Moments:
    kept = [index for index, column in enumerate(group.columns) if column in _BEFORE]
    names = tuple(_BEFORE[group.columns[index]] for index in kept)
    return Moments(names, group.n, group.mean[..., kept], group.scatter[..., kept, :][..., kept])


def imbalance(patient: Patient) -> Check | None:
    tests = []
    for metric in patient.metrics:
        if "value_before" in metric.groups.columns:
            past = _before_entry(patient.aggregates.metrics[metric.facts.name].overall.moments[:, 0])
            gap = effect(past[:1], past[1:], has_negatives=True)
            p_values = z_test(gap.difference, gap.standard_error**2).p_value
            tests += [
                (float(p_value), metric.facts.title, title, difference)
                for p_value, title, difference in zip(p_values, patient.titles[1:], gap.difference, strict=True)
                if not np.isnan(p_value)
            ]
    if not tests:
        return None
    least, metric_title, variant, difference = min(tests)
    p_value = min(least * len(tests), 1.0)
    if p_value >= _IMBALANCED:
        return Check(check="imbalance", status="ok", p_value=p_value, message="The groups were alike before entry.")
    said = (
        f"Before entry, {metric_title} was already {'higher' if difference > 0 else 'lower'} in {variant} than in "
        f"{patient.titles[0]}, by more than chance explains. The lookback allows for that, but the groups may differ "
        "in other ways too. Check that assignment is random, and that exposure is logged before a variant can act."
    )
    return Check(check="imbalance", status="warn", p_value=p_value, message=said)


def fading(patient: Patient) -> Check | None:
    running, primary = patient.running, patient.metrics[0].facts
    if running is None:
        return None
    drift = variation.fading(running.effect)
    tested = np.count_nonzero(~np.isnan(drift.p_value))
    if not tested:
        return None
    challenger = int(np.nanargmin(drift.p_value))
    p_value = min(float(drift.p_value[challenger]) * tested, 1.0)
    if p_value >= _DRIFTING:
        return Check(check="fading", status="ok", p_value=p_value, message="No drift with the day of entry is seen.")
    looks = [int(drift.cut[challenger]), -1]
    lifts, differences = running.effect.lift[challenger, looks], running.effect.difference[challenger, looks]
    if np.isfinite(lifts).all():
        early, overall = (numbers.lift(float(lift)) for lift in lifts)
    else:
        early, overall = (numbers.value(float(each), primary, change=True, signed=True) for each in differences)
    said = (
        f"The effect of {patient.titles[challenger + 1]} on {primary.title} is drifting: {early} among units that "
        f"entered by {numbers.day(running.days[looks[0]])}, and {overall} among all. The lasting effect may differ "
        "from the one reported. Look for novelty, or for a change in traffic or in the variant, and let it run longer "
        "if you can."
    )
    return Check(check="fading", status="warn", p_value=p_value, message=said)


def suspicious_lift(patient: Patient) -> Check | None:
    return too_large(patient.result, patient.ruling)


def too_large(result: ExperimentResult, ruling: Ruling) -> Check | None:
    """A call that rests on a lift above 50% in the primary."""
    if not ruling.called:
        return None
    rows = result.results[: len(ruling.out)]
    deciding = [rows[int(ruling.winner)]] if ruling.call == Call.ship else [row for row in rows if row.clears is False]
    large = [row for row in deciding if abs(row.lift or 0) > _TOO_GOOD]
    if not large:
        return Check(check="suspicious_lift", status="ok", message="The call rests on no implausibly large lift.")
    row = large[0]
    said = (
        f"{verdicts.variant(result, row.variant)} moves {result.metrics[0].title} by "
        f"{numbers.lift(row.lift, row.lift_low, row.lift_high)}. Real changes are rarely that large, and a fault in "
        "tracking often is. Before acting, check that every variant logs it in the same way."
    )
    return Check(check="suspicious_lift", status="warn", message=said)
