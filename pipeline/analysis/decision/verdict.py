"""The verdict of one experiment: the rule applied, what holds a win back, and which variant to pick."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import cast

import numpy as np

from pipeline.analysis.decision import holds, reasons
from pipeline.analysis.decision.holds import Contender
from pipeline.analysis.decision.rule import FUTILE, Call, Guardrail, Ruling
from pipeline.analysis.decision.schedule import Schedule, doubted_metrics, proven_harms
from pipeline.analysis.measurement.metrics import OVERALL, Measured
from pipeline.model.results import Check, ExperimentResult, Pick, Verdict
from pipeline.stats.arrays import Flags, plain, take


def _guardrails(metrics: Sequence[Measured], timing: Schedule) -> dict[str, Guardrail]:
    return {
        metric.facts.name: timing.rule.guardrail(
            metric.facts.name,
            take(metric.position, OVERALL),
            timing.night,
            eventless=metric.eventless[OVERALL],
            stale=bool(timing.waits_for(metric.facts.name)),
            standing=timing.standing,
        )
        for metric in metrics
        if metric.facts.role == "guardrail"
    }


def judge(metrics: Sequence[Measured], timing: Schedule) -> Ruling:
    """Apply the rule to the intervals alone, before health checks and worth. The first metric is the primary."""
    guardrails = list(_guardrails(metrics, timing).values())
    return timing.rule.decide(timing.night, take(metrics[0].position, OVERALL), guardrails)


def conclude_invalid(result: ExperimentResult) -> ExperimentResult:
    """Mark a result with a failed check as invalid. Harm that a sound metric proves still rules a challenger out."""
    doubted = doubted_metrics(result)
    out = () if result.holdout else tuple(dict.fromkeys(row.variant for row in proven_harms(result, doubted)))
    result = replace(result, verdict="invalid", out=out)
    return replace(result, reason=reasons.invalid(result, doubted))


def conclude(
    result: ExperimentResult, metrics: Sequence[Measured], timing: Schedule, earlier: ExperimentResult | None = None
) -> ExperimentResult:
    """Add the verdict, winner, pick, holds and reason to a result that has its worth and no failed check.

    `earlier` is the last sound result, whose advice to end the experiment may stand.
    """
    challengers, primary = list(result.units)[1:], take(metrics[0].position, OVERALL)
    guardrails = _guardrails(metrics, timing)
    contenders = [Contender(result, metrics, timing, guardrails, index) for index in range(len(challengers))]
    held = np.array([not primary.above[each.index] or bool(each.binding) for each in contenders], bool)
    ruling = timing.rule.decide(timing.night, primary, list(guardrails.values()), held)
    out = tuple(variant for variant, is_out in zip(challengers, ruling.out, strict=True) if is_out)
    result = replace(result, verdict=cast(Verdict, Call(int(ruling.call)).name), out=out)
    if not challengers:
        return replace(result, reason=reasons.nobody(result))
    if result.holdout:
        return replace(result, reason=reasons.undecided(result, challengers[0], ()))
    if result.verdict == "keep_control":
        return replace(result, reason=reasons.keep_control(result))

    # The holds and the reason are those of the challenger that is nearest to a win.
    in_play = ~np.logical_or(ruling.out, timing.rule.stopped)
    order = np.lexsort((np.nan_to_num(primary.gain, nan=-np.inf), primary.known, primary.above, ruling.wins, in_play))
    leader = contenders[int(ruling.winner if result.verdict == "ship" else order[-1])]
    is_proven = bool(primary.above[leader.index] and in_play[leader.index])
    checks = tuple(_as_checks(leader)) if is_proven and timing.allows_win else ()
    result = replace(result, pick=_pick(result, metrics[0], ruling, in_play), health=(*result.health, *checks))
    if result.verdict == "ship":
        result = replace(result, winner=leader.variant)
        return replace(result, reason=reasons.ship(result, contested=bool(ruling.wins.sum() > 1)))
    result = replace(result, holds=tuple(holds.sentence(hold, result) for hold in leader.binding))
    if not is_proven and _is_futile(result, metrics[0], timing, ruling, earlier):
        return replace(result, futile=True, reason=reasons.futile(result, leader.variant))
    return replace(result, reason=reasons.undecided(result, leader.variant, leader.binding))


def _as_checks(contender: Contender) -> Iterator[Check]:
    """Yield one check for each kind of hold that `accept` can overrule."""
    for name, alike in groupby((hold for hold in contender.holds if hold.remedy), lambda hold: hold.name):
        found = list(alike)
        last = max(found, key=lambda hold: hold.until.toordinal() if hold.until else 0)
        said = " ".join(holds.sentence(hold, contender.result) for hold in found)
        accepted = contender.timing.rule.overruled.get(name)
        yield Check(
            check=name,
            status="ok" if accepted or last.until else "warn",
            message=f'{said} {last.remedy} To overrule this: accept = {{ {name} = "why" }}.',
            summary=last.seen,
            accepted=accepted,
            holds_win=not accepted,
            until=last.until,
        )


def _is_futile(
    result: ExperimentResult, primary: Measured, timing: Schedule, ruling: Ruling, earlier: ExperimentResult | None
) -> bool:
    """Say whether to stop for futility. The advice needs sound data, and stands until dates change or lifts jump."""
    if result.verdict != "keep_running" or result.decision or result.jumped or FUTILE in timing.rule.overruled:
        return False
    if earlier and earlier.futile and (earlier.start, earlier.end) == (result.start, result.end):
        return True
    name = primary.facts.name
    # Two experiments whose effects cancel each look flat.
    is_held = result.interactions or any(check.holds_win and check.status != "ok" for check in result.health)
    if is_held or name in doubted_metrics(result) or timing.waits_for(None) or timing.waits_for(name):
        return False
    return bool(timing.rule.is_futile(timing.night, take(primary.position, OVERALL), ruling))


def _pick(result: ExperimentResult, primary: Measured, ruling: Ruling, in_play: Flags) -> Pick | None:
    """Pick the winner, or else the best challenger in play that is probably above break-even, or else the control."""
    chances = np.array([row.chance_above_break_even for row in result.results[: len(ruling.out)]], float)
    if ruling.winner < 0 and np.isnan(chances[in_play]).all():
        return None
    gains = np.where(in_play & (chances > 0.5 + 1e-9), primary.position.gain[OVERALL], -np.inf)
    chosen = 1 + int(ruling.winner if ruling.winner >= 0 else gains.argmax() if gains.max() > -np.inf else -1)
    if primary.best:
        chance, loss = plain(np.array([1 - primary.best.chance[chosen], primary.best.expected_loss[chosen]]))
    elif (row := result.results[0]).posterior_odds is None:
        chance = loss = None
    else:
        chance = 1 / (1 + row.posterior_odds) if chosen else row.chance_better
        loss = row.expected_loss if chosen else row.control_expected_loss
    return Pick(variant=list(result.units)[chosen], chance_wrong=chance, expected_loss=loss)
