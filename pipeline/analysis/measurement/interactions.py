"""The other experiments on whose variants a primary's effect depends."""

import numpy as np

from pipeline.analysis.measurement import facts
from pipeline.config import Config
from pipeline.model.aggregates import Aggregates
from pipeline.model.results import ExperimentResult, Interaction, InteractionCell
from pipeline.stats.arrays import plain
from pipeline.stats.effect import estimate
from pipeline.stats.interaction import interaction_p_values

_INTERACTS = 0.002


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
