"""Whether the standard covariates from each unit's past are worth using, and whether the arms differ in them."""

from itertools import groupby

import numpy as np
from numpy.typing import ArrayLike

from pipeline.model.aggregates import DAYS_IN, OUTCOMES, Floats, Moments
from pipeline.stats.arrays import Flags, quiet, stacked
from pipeline.stats.classical import z_test
from pipeline.stats.effect import effect

LEAST_NONZERO = 100
LEAST_GAIN = 0.05
"""The share of the variance that adjusting must remove. Below it, as with new visitors, the plain analysis is kept."""


def without_covariates(group: Moments) -> Moments:
    return group.only({column: column for column in group.columns if column in OUTCOMES})


@quiet
def variance_removed(everyone: Moments) -> Floats:
    """Return the share of the variance that the covariates explain, less what so many would explain by chance.

    `everyone` is [..., phase] and pools the variants, so a choice that rests on it favours none of them.
    """
    # Comparing a group with itself gives the variance that a real comparison would use.
    spread = effect(everyone, everyone).own
    n = everyone.n.sum(-1)
    return np.asarray(1 - spread.control / spread.baseline * (n - 1) / (n - 1 - len(everyone.covariates)))


def is_worthwhile(everyone: Moments, nonzero: ArrayLike, units_with_past: ArrayLike) -> Flags:
    """Say whether enough units have an outcome and a past, and the covariates remove enough variance."""
    enough = np.minimum(nonzero, units_with_past) >= LEAST_NONZERO
    return np.asarray(enough & (variance_removed(everyone) >= LEAST_GAIN))


def differences_before_entry(arms: Moments) -> tuple[Floats, Floats]:
    """Test each covariate for pre-experiment bias. `arms` is [metric, variant, phase].

    Return the differences from the control and their p-values, each as [metric, covariate, challenger].
    """
    pasts = (
        arms.only(dict(zip(filter(None, covariate), OUTCOMES, strict=False)))
        for covariate in arms.covariates
        if covariate.column != DAYS_IN
    )
    differences = p_values = np.empty((0, len(arms.n), arms.n.shape[1] - 1))
    for _, alike in groupby(pasts, lambda past: past.columns):
        together = stacked(list(alike))
        gaps = effect(together[:, :, :1], together[:, :, 1:], has_negatives=True)
        differences = np.concatenate([differences, gaps.difference])
        p_values = np.concatenate([p_values, z_test(gaps.difference, gaps.standard_error**2).p_value])
    return differences.swapaxes(0, 1), p_values.swapaxes(0, 1)
