"""The verdict of one experiment: the rule applied, what holds a win back, and which variant to pick."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from pipeline.analysis.decision import holds, reasons
from pipeline.analysis.decision.holds import Hold
from pipeline.analysis.decision.rule import Call, Guardrail, Ruling
from pipeline.analysis.decision.schedule import Schedule
from pipeline.analysis.measurement.measuring import OVERALL, Measured
from pipeline.model.results import Check, ExperimentResult, Pick, Verdict
from pipeline.stats.arrays import Flags, plain, take


def _guardrails(metrics: Sequence[Measured], timing: Schedule) -> dict[str, Guardrail]:
    return {
        metric.facts.name: timing.rule.guardrail(
            metric.facts.name,
            take(metric.position, OVERALL),
            eventless=metric.eventless[OVERALL],
            stale=bool(timing.waits_for(metric.facts.name)),
            standing=timing.standing,
        )
        for metric in metrics
        if metric.facts.role == "guardrail"
    }


def judge(metrics: Sequence[Measured], timing: Schedule) -> Ruling:
    """What the intervals say, before health is considered. The first metric is the primary."""
    guardrails = list(_guardrails(metrics, timing).values())
    return timing.rule.decide(timing.night, take(metrics[0].position, OVERALL), guardrails)


def holding_checks(result: ExperimentResult) -> list[Check]:
    """The findings that keep tonight's verdict from being `ship`."""
    return [check for check in result.health if check.holds_win and check.status != "ok"]


def conclude(
    result: ExperimentResult, metrics: Sequence[Measured], timing: Schedule, ruling: Ruling
) -> ExperimentResult:
    """The result with its verdict, winner, pick, holds and reason."""
    if any(check.status == "fail" for check in result.health):
        return replace(result, verdict="invalid", reason=reasons.invalid(result))
    if ruling.call == Call.ship and holding_checks(result):
        undecided = Call.inconclusive if timing.finished else Call.keep_running
        ruling = replace(ruling, call=np.array(undecided), winner=np.array(-1))
    challengers = list(result.units)[1:]
    out = tuple(variant for variant, is_out in zip(challengers, ruling.out, strict=True) if is_out)
    result = replace(result, verdict=cast(Verdict, Call(int(ruling.call)).name), out=out)
    if not challengers:
        return replace(result, reason=reasons.nobody(result))
    if result.holdout:
        return replace(result, reason=reasons.undecided(result, challengers[0], ()))
    if result.verdict == "keep_control":
        return replace(result, reason=reasons.keep_control(result))

    # The challenger nearest to a win speaks for the experiment.
    primary = take(metrics[0].position, OVERALL)
    in_play = ~np.logical_or(ruling.out, timing.rule.stopped)
    order = np.lexsort((np.nan_to_num(primary.gain, nan=-np.inf), primary.known, primary.above, ruling.wins, in_play))
    leader = int(ruling.winner if result.verdict == "ship" else order[-1])
    result = replace(result, pick=_pick(result, metrics[0], ruling, in_play))
    if result.verdict == "ship":
        result = replace(result, winner=challengers[leader])
        return replace(result, reason=reasons.ship(result, contested=bool(ruling.wins.sum() > 1)))
    held = list(_holds(metrics, timing, leader))
    for check in holding_checks(result):
        finding = (check.summary or f"the check “{check.check}” found a fault").removesuffix(".")
        held.append(Hold("check", metrics[0].facts.name, finding=finding))
    return replace(
        result,
        reason=reasons.undecided(result, challengers[leader], held),
        holds=tuple(holds.sentence(hold, result, challengers[leader]) for hold in held),
    )


def _holds(metrics: Sequence[Measured], timing: Schedule, challenger: int) -> Iterator[Hold]:
    primary = metrics[0]
    name = primary.facts.name
    if not primary.position.known[challenger, 0]:
        yield Hold("no_result", name, until=timing.due_on.get(name))
    elif not primary.position.above[challenger, 0]:
        yield Hold("unproven", name)
    for name, guardrail in _guardrails(metrics, timing).items():
        for stale in timing.waits_for(name):
            yield Hold("stale", name, until=stale.needed, source=stale.source, since=stale.last_day)
        if np.broadcast_to(guardrail.harm_is_likely, guardrail.position.known.shape)[challenger]:
            yield Hold("likely_harm", name)
        elif not replace(guardrail, stale=False).allows[challenger]:
            known = guardrail.position.known[challenger]
            yield Hold("margin", name) if known else Hold("no_result", name, until=timing.due_on.get(name))
    if not timing.allows_win:
        if timing.min_days_met_on:
            yield Hold("min_days", primary.facts.name, until=timing.min_days_met_on, days=timing.min_days)
        elif primary.groups.n[OVERALL].any():
            yield Hold("no_times", primary.facts.name, until=timing.finishes_on)


def _pick(result: ExperimentResult, primary: Measured, ruling: Ruling, in_play: Flags) -> Pick | None:
    """The winner; else the best challenger that is still in play and probably pays its way; else the control."""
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
