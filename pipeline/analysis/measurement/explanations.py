"""What explains a result: the parts of each lift, the trigger, the phases of the split, and interactions."""

from dataclasses import replace

import numpy as np

from pipeline.analysis.measurement import facts
from pipeline.config import Config, Experiment
from pipeline.model.aggregates import Aggregates, Floats, Moments
from pipeline.model.kinds import KINDS
from pipeline.model.results import (
    ExperimentResult,
    Interaction,
    InteractionCell,
    LiftPart,
    MetricFacts,
    PhaseFacts,
    Row,
    TriggerFacts,
)
from pipeline.stats.arrays import Z_95, plain, quiet
from pipeline.stats.effect import Spread, covariance, estimate
from pipeline.stats.evidence import fieller
from pipeline.stats.variation import interaction_p_values

_INTERACTS = 0.002


def explain(result: ExperimentResult, experiment: Experiment, aggregates: Aggregates) -> ExperimentResult:
    """Add the trigger, the phases, and the parts of each overall row that has any."""
    metrics = {metric.name: metric for metric in result.metrics}

    def with_parts(row: Row) -> Row:
        metric = metrics[row.metric]
        if row.segment is not None or not (row.role == "primary" or metric.currency):
            return row
        if (moments := aggregates.metrics[row.metric].parts) is None:
            return row
        challenger = aggregates.variants.index(row.variant)
        return replace(row, parts=lift_parts(metric, moments[:, 0], moments[:, challenger]))

    trigger = experiment.trigger
    return replace(
        result,
        results=tuple(map(with_parts, result.results)),
        trigger=TriggerFacts(source=trigger.source, where=trigger.where) if trigger else None,
        phases=_phases(experiment, aggregates),
    )


def _phases(experiment: Experiment, aggregates: Aggregates) -> tuple[PhaseFacts, ...]:
    if not experiment.phases:
        return ()
    starts = None, *(phase.start for phase in experiment.phases)
    return tuple(
        PhaseFacts(start=start, split=dict(zip(aggregates.variants, shares, strict=True)))
        for start, shares in zip(starts, aggregates.weights.T.tolist(), strict=False)
    )


@quiet
def lift_parts(metric: MetricFacts, control: Moments, challenger: Moments) -> tuple[LiftPart, ...]:
    """Return each part's lift, from arms [part, phase], with Fieller's interval at 95% for one look.

    Phases are weighted as they are for the metric's own lift, so that a ramp cannot reverse a part.
    """
    weights = control.n * challenger.n / np.maximum(control.n + challenger.n, 1)
    weights = weights / weights.sum(-1, keepdims=True)
    (base, base_variance), (mean, variance) = (_weighted_ratio(arm, weights) for arm in (control, challenger))
    spread = Spread(control=base_variance, challenger=variance, baseline=base_variance, covariance=base_variance)
    low, high = fieller(mean - base, base, spread, np.array(Z_95))
    lift = (mean - base) / np.abs(base)
    # A part that does not vary, such as one row for every buyer, has no interval.
    low, high = (np.where((spread.difference > 0) & np.isfinite(lift), end, np.nan) for end in (low, high))
    # Only the last part can be negative, since the others count units or rows.
    low[:-1] = np.maximum(low[:-1], -1)
    columns = {"control_mean": base, "mean": mean, "lift": lift, "lift_low": low, "lift_high": high}
    rows = zip(*(plain(column) for column in columns.values()), strict=True)
    return tuple(
        LiftPart(name=part.name, **dict(zip(columns, numbers, strict=True)))
        for part, numbers in zip(KINDS[metric.kind].parts(metric.steps), rows, strict=True)
    )


def _weighted_ratio(arm: Moments, weights: Floats) -> tuple[Floats, Floats]:
    """Return each part's ratio of two totals that are weighted by phase, and its variance by the delta method."""
    numerator, denominator = (weights[..., None] * arm.mean).sum(-2).T
    ratio = numerator / denominator
    gradient = np.stack([1 / denominator, -ratio / denominator], -1)[:, None]
    variances = weights**2 * covariance(arm, gradient, gradient) / arm.n
    return ratio, np.where(arm.n > 1, variances, 0).sum(-1)


def interactions(config: Config, result: ExperimentResult, aggregates: Aggregates) -> tuple[Interaction, ...]:
    """List the other experiments on whose variant the primary's effect depends, with Bonferroni's correction."""
    p_values = [interaction_p_values(stack.moments).reshape(len(stack.names), -1) for stack in aggregates.overlaps]
    tests = sum(np.count_nonzero(~np.isnan(each)) for each in p_values)
    shown = []
    for stack, of_stack in zip(aggregates.overlaps, p_values, strict=True):
        corrected = np.fmin.reduce(of_stack, axis=1, initial=np.nan) * tests
        for at in np.flatnonzero(corrected < _INTERACTS):
            name, variants, p_value = stack.names[at], stack.variants[at], float(corrected[at])
            other, groups = config.experiments[name], stack.moments[at].pool(-1)
            other_titles, means = facts.titles(other, variants), plain(estimate(groups)[0])
            cells = tuple(
                InteractionCell(
                    variant=result.titles[aggregates.variants[arm]],
                    other_variant=other_titles[variants[other_arm]],
                    units=int(groups.n[arm, other_arm]),
                    mean=means[arm][other_arm],
                )
                for arm, other_arm in np.ndindex(groups.n.shape)
            )
            shown.append(Interaction(other=name, other_title=other.title or name, p_value=p_value, cells=cells))
    order = list(config.experiments)
    return tuple(sorted(shown, key=lambda each: order.index(each.other)))
