"""The verdict of one experiment: the rule applied, what holds a win back, and which variant to pick."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from pipeline.analysis import holds, reasons
from pipeline.analysis.holds import Hold
from pipeline.analysis.measuring import OVERALL, Measured
from pipeline.analysis.rule import Call, Guardrail, Ruling
from pipeline.analysis.schedule import Schedule
from pipeline.model.results import ExperimentResult, Pick, Verdict
from pipeline.stats.arrays import plain, take


def _guardrails(metrics: Sequence[Measured], timing: Schedule) -> dict[str, Guardrail]:
    return {
        metric.facts.name: timing.rule.guardrail(
            metric.facts.name,
            take(metric.position, OVERALL),
            eventless=metric.eventless[OVERALL],
            stale=bool(timing.stale.get(metric.facts.name)),
        )
        for metric in metrics
        if metric.facts.role == "guardrail"
    }


def judge(metrics: Sequence[Measured], timing: Schedule) -> Ruling:
    """What the intervals say, before health is considered. The first metric is the primary."""
    guardrails = list(_guardrails(metrics, timing).values())
    return timing.rule.decide(timing.night, take(metrics[0].position, OVERALL), guardrails)


def conclude(
    result: ExperimentResult, metrics: Sequence[Measured], timing: Schedule, ruling: Ruling
) -> ExperimentResult:
    """The result with its verdict, winner, pick, holds and reason."""
    if any(check.status == "fail" for check in result.health):
        return replace(result, verdict="invalid", reason=reasons.invalid(result))
    result = replace(result, verdict=cast(Verdict, Call(int(ruling.call)).name))
    challengers = list(result.units)[1:]
    if not challengers:
        return replace(result, reason=reasons.nobody(result))
    if result.verdict == "keep_control":
        return replace(result, reason=reasons.keep_control(result))

    # The challenger nearest to a win speaks for the experiment.
    primary = take(metrics[0].position, OVERALL)
    order = np.lexsort((np.nan_to_num(primary.gain, nan=-np.inf), primary.known, primary.above, ~ruling.out))
    leader = int(ruling.winner if result.verdict == "ship" else order[-1])
    result = replace(result, pick=_pick(result, metrics[0], ruling))
    if result.verdict == "ship":
        result = replace(result, winner=challengers[leader])
        return replace(result, reason=reasons.ship(result, contested=bool(ruling.wins.sum() > 1)))
    held = list(_holds(metrics, timing, leader))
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
        for stale in timing.stale.get(name, ()):
            yield Hold("stale", name, until=stale.needed, source=stale.source, since=stale.last_day)
        if not replace(guardrail, stale=False).allows[challenger]:
            known = guardrail.position.known[challenger]
            yield Hold("margin", name) if known else Hold("no_result", name, until=timing.due_on.get(name))
    if not timing.allows_win:
        if timing.min_days_met_on:
            yield Hold("min_days", primary.facts.name, until=timing.min_days_met_on, days=timing.min_days)
        elif primary.groups.n[OVERALL].any():
            yield Hold("no_times", primary.facts.name, until=timing.finishes_on)


def _pick(result: ExperimentResult, primary: Measured, ruling: Ruling) -> Pick | None:
    """The winner; else the best challenger that is not out and probably pays its way; else the control."""
    chances = np.array([row.chance_above_break_even for row in result.results[: len(ruling.out)]], float)
    if ruling.winner < 0 and np.isnan(chances[~ruling.out]).all():
        return None
    gains = np.where(~ruling.out & (chances > 0.5 + 1e-9), primary.position.gain[OVERALL], -np.inf)
    chosen = 1 + int(ruling.winner if ruling.winner >= 0 else gains.argmax() if gains.max() > -np.inf else -1)
    if len(chances) > 1:
        chance, loss = plain(np.array([1 - primary.best.chance[chosen], primary.best.expected_loss[chosen]]))
    elif (row := result.results[0]).posterior_odds is None:
        chance = loss = None
    else:
        chance = 1 / (1 + row.posterior_odds) if chosen else row.chance_better
        loss = row.expected_loss if chosen else row.control_expected_loss
    return Pick(variant=list(result.units)[chosen], chance_wrong=chance, expected_loss=loss)
