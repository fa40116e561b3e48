"""The other experiments on whose variants a primary's effect depends."""

import math

import numpy as np

from pipeline.analysis import facts
from pipeline.config import Config
from pipeline.model.aggregates import Aggregates, Moments
from pipeline.model.results import ExperimentResult, Interaction, InteractionCell
from pipeline.model.stacks import in_stacks
from pipeline.stats.arrays import plain, stacked
from pipeline.stats.effect import estimate
from pipeline.stats.interaction import interaction_p_values

_INTERACTS = 0.002


def interactions(config: Config, result: ExperimentResult, aggregates: Aggregates) -> tuple[Interaction, ...]:
    """Each other experiment on whose variant the primary's effect depends."""
    cells_by_other = {name: overlap.moments for name, overlap in aggregates.overlaps.items()}
    p_values = in_stacks(_known_p_values, cells_by_other, lambda cells: cells.n.shape)
    tests = sum(map(len, p_values.values()))
    shown = []
    for name, overlap in aggregates.overlaps.items():
        p_value = min(p_values[name], default=math.nan) * tests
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


def _known_p_values(overlaps: list[Moments]) -> list[list[float]]:
    p_values = interaction_p_values(stacked(overlaps)).reshape(len(overlaps), -1).tolist()
    return [[p_value for p_value in of_overlap if not math.isnan(p_value)] for of_overlap in p_values]
