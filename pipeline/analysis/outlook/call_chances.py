"""The chance that the rule has made a call by each coming night, under the posterior predictive.

The integral over the true effects and every night's noise is taken by quasi-Monte Carlo, on a fixed Korobov lattice, so
nothing is drawn at random. Each point is one future of the whole experiment, and is read by the decision rule itself.
Metrics are taken to be independent, and challengers share only the control's noise.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from pipeline.analysis.decision.rule import Call, DecisionRule, Position
from pipeline.model.aggregates import Counts, Floats
from pipeline.stats.arrays import Flags, quiet, take
from pipeline.stats.effect import Effect
from pipeline.stats.evidence import LiftPrior, critical_z, relative_error
from pipeline.stats.shrinkage import baseline_given, effect_posterior

_UNLIKELY = 0.05

# Coordinate j of lattice point i is i · _GENERATOR ** j / _POINTS, modulo 1.
_POINTS, _GENERATOR = 1021, 76
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class MetricOutlook:
    """One metric tonight, and the data that is still to come."""

    effect: Effect
    """[challenger]"""
    precision: Floats
    """[night, challenger] The precision over tonight's. Without a result tonight, it is 0 until there is one."""
    control_share: Floats
    """[challenger] The control's share in the variance of the data to come."""
    lower_is_better: bool = False


@dataclass(frozen=True)
class Chances:
    """[night] The chance that the first call has come by then, and that it has come and is `ship`."""

    call: Floats
    win: Floats


def _coordinates(dimensions: Sequence[int]) -> Floats:
    """Return the lattice [dimension, point]. Each dimension has a shift of its own, so that no two are the same."""
    steps = np.array([pow(_GENERATOR, dimension, _POINTS) for dimension in dimensions])
    shifts = (np.array(dimensions) * _GOLDEN % 1 * _POINTS).astype(int)
    return np.asarray(((steps[:, None] * np.arange(_POINTS) + shifts[:, None]) % _POINTS + 0.5) / _POINTS)


@lru_cache(maxsize=64)
def _noise(first: int, stride: int, nights: int) -> Floats:
    """Return independent standard normals [night, point], in a cosine basis whose first coordinate sets their sum."""
    waves = np.cos(np.pi * np.outer(np.arange(nights) + 0.5, np.arange(nights)) / nights)
    normals = ndtri(_coordinates(range(first, first + stride * nights, stride)))
    return np.asarray(waves / np.linalg.norm(waves, axis=0) @ normals)


@quiet
def _positions(
    prospect: MetricOutlook, needed: Floats, gain: float, prior: LiftPrior, place: int, metrics: int
) -> Position:
    """Return the positions [night, point, challenger], working in tonight's standard errors from the bar."""
    effect, precision = prospect.effect, prospect.precision
    nights, challengers = precision.shape
    sign, error, spread = -1 if prospect.lower_is_better else 1, effect.standard_error, effect.spread
    bar = np.where(np.isnan(effect.lift), 0, sign * gain)
    # Fieller's interval clears a lift when the difference, less that much of the baseline, clears 0.
    wider = np.sqrt(1 + bar * (2 * np.sign(effect.control_mean) * spread.covariance + bar * spread.baseline) / error**2)
    tonight = sign * (effect.difference - bar * np.abs(effect.control_mean)) / error
    reach = critical_z(needed[:, None], relative_error(effect) / np.sqrt(precision), prior) * wider * np.sqrt(precision)
    added = np.sqrt(np.diff(precision, axis=0, prepend=1)) * wider

    stride = metrics * (challengers + 1)
    first = place * (challengers + 1)
    beliefs, shares = effect_posterior(effect, prior), _coordinates(range(first, first + challengers))
    above, below = np.zeros((2, challengers, nights, _POINTS), bool)
    z = np.zeros(above.shape)
    for index in np.flatnonzero(error > 0).tolist():
        true = take(beliefs, index).points(shares[index]) * error[index]
        drift = sign * (true - bar[index] * np.abs(baseline_given(take(effect, index), true))) / error[index]
        noise = _noise(stride + first + index, stride, nights)
        if challengers > 1:
            common = prospect.control_share[index]
            noise = (1 - common) ** 0.5 * noise + common**0.5 * _noise(stride + first + challengers, stride, nights)
        total = (added[:, index, None] * noise).cumsum(0) + np.outer(precision[:, index] - 1, drift) + tonight[index]
        above[index], below[index] = total > reach[:, index, None], total < -reach[:, index, None]
        z[index] = total / np.sqrt(precision[:, index, None])
    above, below, z = np.moveaxis(above, 0, -1), np.moveaxis(below, 0, -1), np.moveaxis(z, 0, -1)
    return Position(np.zeros(1), above, below, known=precision[:, None] > 0, z=z)


def chances(
    rule: DecisionRule, nights: Counts, primary: MetricOutlook, guardrails: Mapping[str, MetricOutlook] = {}
) -> Chances:
    """Read every future by the rule. No call stands before the first, so each night has its planned threshold."""
    metrics = 1 + len(guardrails)
    position = _positions(primary, rule.threshold(nights), rule.bar("primary"), rule.prior, 0, metrics)
    needed = rule.threshold(nights, "guardrail")
    guards = [
        rule.guardrail(
            name, _positions(prospect, needed, rule.bar("guardrail", name), rule.prior, place, metrics), nights[:, None]
        )
        for place, (name, prospect) in enumerate(guardrails.items(), 1)
    ]
    ruling = rule.decide(nights[:, None], position, guards)
    called: Flags = np.logical_or.accumulate(ruling.called)
    won = ruling.call[called.argmax(0), np.arange(_POINTS)] == Call.ship
    return Chances(called.mean(1), (called & won).mean(1))


def is_unlikely(chance: ArrayLike, final_precision: ArrayLike) -> Flags:
    """Mark where no call is likely. Before half of the data is in, a real effect too often looks like none."""
    return np.asarray(np.less(chance, _UNLIKELY) & np.less_equal(final_precision, 2 + 1e-9))
