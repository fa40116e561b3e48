"""The other experiments on whose variants a primary's effect depends."""

import numpy as np

from pipeline.analysis import facts
from pipeline.config import Config
from pipeline.model.aggregates import Aggregates
from pipeline.model.results import ExperimentResult, Interaction, InteractionCell
from pipeline.stats.arrays import plain
from pipeline.stats.effect import estimate
from pipeline.stats.interaction import interaction_p_values

_INTERACTS = 0.002


def interactions(config: Config, result: ExperimentResult, aggregates: Aggregates) -> tuple[Interaction, ...]:
    """Each other experiment on whose variant the primary's effect depends."""
    p_values = {name: interaction_p_values(overlap.moments) for name, overlap in aggregates.overlaps.items()}
    tests = sum(np.count_nonzero(~np.isnan(each)) for each in p_values.values())
    shown = []
    for name, overlap in aggregates.overlaps.items():
        p_value = float(np.fmin.reduce(p_values[name], axis=None, initial=np.nan)) * tests
        if p_value < _INTERACTS:
            other, groups = config.experiments[name], overlap.moments.pool(-1)
            other_titles, means = facts.titles(other, overlap.variants), plain(estimate(groups)[0])
            cells = tuple(
                InteractionCell(
                    variant=result.titles[aggregates.variants[arm]],
                    other_variant=other_titles[overlap.variants[other_arm]],
                    units=int(groups.n[arm, other_arm]),
                    mean=means[arm][other_arm],
                )
                for arm, other_arm in np.ndindex(groups.n.shape)
            )
            shown.append(Interaction(other=name, other_title=other.title or name, p_value=p_value, cells=cells))
    return tuple(shown)
