"""Jeffreys's scale of evidence, as in Kass and Raftery (1995)."""

import numpy as np
from numpy.typing import NDArray

from pipeline.model.aggregates import Floats
from pipeline.stats.arrays import quiet

SUBSTANTIAL = 3.2
STRONG = 10.0
DECISIVE = 100.0

_NAMES = np.array(["indecisive", "substantial", "strong", "decisive", None])


@quiet
def label(bayes_factor: Floats) -> NDArray[np.object_]:
    """Name the strength of the evidence for whichever side it favours, or give None for NaN."""
    size = np.maximum(bayes_factor, 1 / bayes_factor)
    band = (size >= SUBSTANTIAL).astype(int) + (size >= STRONG) + (size > DECISIVE)
    return _NAMES[np.where(np.isnan(size), -1, band)]
