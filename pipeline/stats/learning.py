"""The headline prior's weights and point mass, fitted to past results (empirical Bayes, as in Stephens 2017)."""

import numpy as np
from numpy.typing import ArrayLike

from pipeline.model.aggregates import Floats
from pipeline.stats.evidence import DEFAULT_PRIOR, LiftPrior
from pipeline.stats.shrinkage import log_densities

PULL = 10
"""In `fit`, the default prior counts for as much as this many experiments."""

_MOST_STEPS = 5000


def fit(z: Floats, s: Floats, counts: ArrayLike = 1.0) -> LiftPrior:
    """Fit the prior's weights and point mass to past results (empirical Bayes, as in Stephens 2017).

    EM finds the unique posterior mode under a Dirichlet prior about the default. Each result is `z` standard errors
    from 0, where one standard error is a lift of `s`, and has the weight `counts`.
    """
    logs = log_densities(z, s)
    densities, counts = np.exp(logs - logs.max(-1, keepdims=True)), np.broadcast_to(counts, z.shape)
    shares = default = np.array(DEFAULT_PRIOR.shares)
    for _ in range(_MOST_STEPS):
        claimed = shares * ((counts / (densities @ shares)) @ densities) + PULL * default
        before, shares = shares, claimed / claimed.sum()
        if np.abs(shares - before).max() < 1e-8:
            break
    return LiftPrior(weights=tuple((shares[1:] / shares[1:].sum()).tolist()), no_effect=float(shares[0]))
