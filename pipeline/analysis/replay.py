"""Many simulated runs of an experiment, read every night by the rule. Arrays are [night, run, challenger]."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipeline.analysis.rule import DecisionRule, Guardrail, Position, Ruling
from pipeline.model.aggregates import Counts
from pipeline.model.results import Role
from pipeline.stats.arrays import each
from pipeline.stats.effect import Effect
from pipeline.stats.evidence import Evidence


@dataclass(frozen=True)
class Series:
    """One metric's effects on every night."""

    effect: Effect
    lower_is_better: bool = False


@dataclass(frozen=True)
class Replay:
    ruling: Ruling
    evidence: Evidence
    """The primary's, as it would be shown if no call stood."""
    guardrails: dict[str, Guardrail]
    """Likewise."""


def read_nightly(rule: DecisionRule, nights: Counts, primary: Series, guardrails: Mapping[str, Series] = {}) -> Replay:
    def read(standing: bool) -> Replay:
        def test(series: Series, role: Role, name: str = "") -> tuple[Evidence, Position]:
            threshold = rule.threshold(nights[:, None, None], role, standing=standing)
            return rule.test(series.effect, threshold, rule.bar(role, name), lower_is_better=series.lower_is_better)

        evidence, position = test(primary, "primary")
        guards = {name: rule.guardrail(name, test(series, "guardrail", name)[1]) for name, series in guardrails.items()}
        return Replay(rule.decide(nights[:, None], position, list(guards.values())), evidence, guards)

    fresh = read(standing=False)
    return Replay(follow_calls(fresh.ruling, read(standing=True).ruling), fresh.evidence, fresh.guardrails)


def follow_calls(fresh: Ruling, if_standing: Ruling) -> Ruling:
    """[night, ...] Each night's ruling: `if_standing` where the night before made a call, else `fresh`."""
    standing = np.zeros(fresh.call.shape, bool)
    called_fresh, called_if_standing = fresh.called, if_standing.called
    for night in range(1, len(standing)):
        standing[night] = np.where(standing[night - 1], called_if_standing[night - 1], called_fresh[night - 1])

    def tonight(lenient: NDArray[Any], strict: NDArray[Any]) -> NDArray[Any]:
        return np.where(standing if strict.ndim == standing.ndim else standing[..., None], lenient, strict)

    return each(tonight, if_standing, fresh)
