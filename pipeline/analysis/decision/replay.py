"""Many simulated runs of an experiment, read every night by the rule. Arrays are [night, run, challenger]."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from pipeline.analysis.decision.rule import NO_CALL, Call, DecisionRule, Guardrail, Position, Ruling, StandingCall
from pipeline.model.aggregates import Counts
from pipeline.model.results import Role
from pipeline.stats.arrays import Flags, stacked, take
from pipeline.stats.effect import Effect
from pipeline.stats.evidence import Evidence

_PRIMARY = "\nprimary"
"""The primary's key among the guardrails. The line break keeps it apart from any metric's name."""


@dataclass(frozen=True)
class Series:
    """One metric's effects on every night."""

    effect: Effect
    lower_is_better: bool = False


@dataclass(frozen=True)
class Replay:
    ruling: Ruling
    evidence: Evidence
    """The primary's evidence. It, `primary` and `guardrails` are as they would be if no call stood."""
    primary: Position
    guardrails: dict[str, Guardrail]
    futile: Flags
    """[night, run] The rule advises ending the experiment, on that night's numbers alone."""


def read_nightly(rule: DecisionRule, nights: Counts, primary: Series, guardrails: Mapping[str, Series] = {}) -> Replay:
    metrics = {_PRIMARY: primary, **guardrails}

    def test(name: str, *, standing: bool) -> tuple[Evidence, Position]:
        threshold = rule.threshold(nights[:, None, None], _role(name), standing=standing)
        series, bar = metrics[name], rule.bar(_role(name), name)
        return rule.test(series.effect, threshold, bar, lower_is_better=series.lower_is_better)

    tested = {name: test(name, standing=False) for name in metrics}
    fresh = {name: position for name, (_, position) in tested.items()}
    lowered = {name: test(name, standing=True)[1] for name in metrics}
    guards = {name: rule.guardrail(name, fresh[name], nights[:, None]) for name in guardrails}
    ruling = _follow_calls(rule, nights, fresh, lowered)
    return Replay(ruling, *tested[_PRIMARY], guards, rule.is_futile(nights[:, None], fresh[_PRIMARY], ruling))


def _role(name: str) -> Role:
    return "primary" if name == _PRIMARY else "guardrail"


def _follow_calls(
    rule: DecisionRule, nights: Counts, fresh: Mapping[str, Position], lowered: Mapping[str, Position]
) -> Ruling:
    """Rule on each night in turn. A metric takes its `lowered` position where that supports the standing call."""
    rulings, standing = [], NO_CALL
    for index, night in enumerate(nights):
        positions = {}
        for name in fresh:
            strict, lenient = take(fresh[name], index), take(lowered[name], index)
            supports = rule.supports(standing, _role(name), name, lenient.above)
            above, below = strict.above | (supports & lenient.above), strict.below | (supports & lenient.below)
            positions[name] = replace(strict, above=above, below=below)
        guards = [rule.guardrail(name, positions[name], night, standing=standing) for name in fresh if name != _PRIMARY]
        ruling = rule.decide(night, positions[_PRIMARY], guards)
        keeps_control = (ruling.call == Call.keep_control)[..., None]
        standing = StandingCall(
            winner=ruling.winner[..., None] == np.arange(ruling.wins.shape[-1]),
            ruled_out={name: position.below & keeps_control for name, position in positions.items()},
        )
        rulings.append(ruling)
    return stacked(rulings)
