"""The solver of `plan`. Of the lift, the days and the daily units, it finds the one that is not given."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import ndtri

from pipeline.analysis.decision.rule import DETECTABLE
from pipeline.analysis.measurement.baseline import Baseline
from pipeline.config import limits
from pipeline.model.aggregates import Floats
from pipeline.model.errors import ConfigError
from pipeline.planning.design import Design, prospect
from pipeline.stats.power import largest_gain, least_with_power
from pipeline.text.numbers import count, percent

Unknown = Literal["days", "lift", "daily", "power"]

USUAL_DAYS = 28
_MOST_DAILY = 1e12


@dataclass(frozen=True, kw_only=True)
class GuardrailPlan:
    metric: str | None
    margin: float | None
    chance_allows: float
    """The chance that the guardrail does not hold a win back on the last night, if it has not changed."""
    detectable_harm: float | None
    """Without a margin: the harm, as a share of its baseline, that it must rule out before the plan's data is in."""


@dataclass(frozen=True, kw_only=True)
class ExperimentPlan:
    """What `abreport plan --json` prints."""

    solved_for: Unknown
    units_per_variant: int
    """The units of each variant or, in an uneven split, of the smallest."""
    days: int
    """The days of entry."""
    lift: float
    """The lift, signed as the metric moves."""
    power: float
    power_asked: float
    held_by_guardrails: bool
    """Guardrails keep the power under what was asked at any size, so the answer is for the primary alone."""
    units: int
    daily: float
    split: tuple[float, ...]
    last_night: int
    """The night on which the last window closes."""
    usual_night: int | None
    """The night by which half of the wins have come."""
    usual_night_alone: int | None
    """What `usual_night` would be without guardrails."""
    delayed_by: str | None
    """The guardrail that does most to put `usual_night` after `usual_night_alone`."""
    futile_night: int | None
    """The night by which half of the experiments that only break even are advised to end."""
    min_days: int
    break_even: float
    baseline: float
    is_rate: bool
    baseline_units: int | None
    """The number of units on which the baseline was measured."""
    sd: float
    """The standard deviation of one unit's value, after any adjustment for its past."""
    lookback_gain: float | None
    keeps_growing: bool
    """The primary has no window, so its baseline depends on how long units were watched."""
    metric: str | None
    experiment: str | None
    """The experiment whose control gave the baselines."""
    guardrails: tuple[GuardrailPlan, ...]


def solve(
    design: Design,
    gain: float | None,
    days: int | None,
    traffic: Sequence[float] | None,
    power: float,
    experiment: str | None = None,
) -> ExperimentPlan:
    """Complete the plan. `traffic` is each day's entries, whose last figure goes on. Without it, `gain` is needed."""
    unknown: Unknown = "lift" if gain is None else "daily" if not traffic else "power" if days else "days"
    given_days, given_traffic = days or max(USUAL_DAYS, design.min_days), traffic or [1.0]

    def case(x: float) -> tuple[float, Floats]:
        length = int(x) if unknown == "days" else given_days
        daily = [x] if unknown == "daily" else given_traffic
        entering = np.array(daily, float)[np.minimum(np.arange(length), len(daily) - 1)]
        return design.break_even + x if gain is None else gain, entering

    answer: float | None = 0.0
    held = False
    if unknown != "power":
        answer = _search(design, unknown, case, power)
        if held := answer is None and bool(design.guardrails):
            answer = _search(replace(design, guardrails=()), unknown, case, power)
    if answer is None:
        raise ConfigError(_out_of_reach(unknown, power))

    final_gain, entering = case(answer)
    chances, primary = prospect(design, final_gain, entering), design.primary
    is_delayed = any(chances.delays) and chances.usual_night != chances.usual_night_alone
    spread = math.sqrt((1 / design.split[0] + 1 / min(design.split[1:])) / entering.sum())

    def detectable_harm(metric: Baseline) -> float | None:
        has_size = metric.margin is None and metric.mean and metric.variance > 0
        return DETECTABLE * math.sqrt(metric.variance) * spread / abs(metric.mean) if has_size else None

    return ExperimentPlan(
        solved_for=unknown,
        units_per_variant=round(entering.sum() * min(design.split)),
        days=len(entering),
        lift=-final_gain if primary.lower_is_better else final_gain,
        power=chances.power,
        power_asked=power,
        held_by_guardrails=held,
        units=round(entering.sum()),
        daily=float(entering.mean()),
        split=design.split,
        last_night=len(entering) + design.wait,
        usual_night=chances.usual_night,
        usual_night_alone=chances.usual_night_alone,
        delayed_by=design.guardrails[int(np.argmax(chances.delays))].name if is_delayed else None,
        futile_night=prospect(replace(design, guardrails=()), design.break_even, entering).futile_night,
        min_days=design.min_days,
        break_even=design.break_even,
        baseline=primary.mean,
        is_rate=primary.is_rate,
        baseline_units=primary.units,
        sd=math.sqrt(primary.variance),
        lookback_gain=primary.lookback_gain,
        keeps_growing=primary.keeps_growing,
        metric=primary.name,
        experiment=experiment,
        guardrails=tuple(
            GuardrailPlan(
                metric=each.name, margin=each.margin, chance_allows=chance, detectable_harm=detectable_harm(each)
            )
            for each, chance in zip(design.guardrails, chances.allowed, strict=True)
        ),
    )


def _search(
    design: Design, unknown: Unknown, case: Callable[[float], tuple[float, Floats]], target: float
) -> float | None:
    def power(x: float) -> float:
        return prospect(design, *case(x)).power

    # The first guess is the textbook sample size formula, at about the z that the rule asks for.
    primary = design.primary
    reach = (2.3 + ndtri(target)) ** 2 * primary.variance / primary.mean**2
    reach *= 1 / design.split[0] + 1 / min(design.split[1:])
    gain, entering = case(USUAL_DAYS if unknown == "days" else 1.0)
    if unknown == "lift":
        most = largest_gain(primary.mean, is_rate=primary.is_rate, lower_is_better=primary.lower_is_better)
        return least_with_power(
            power, target, math.sqrt(reach / entering.sum()), 1e-9, max(most - design.break_even, 1e-9)
        )
    guess = reach / (gain - design.break_even) ** 2 / entering.mean()
    if unknown == "days":
        return least_with_power(power, target, guess, max(design.min_days, 1), limits.DAYS, whole=True)
    daily = least_with_power(power, target, guess / len(entering), 1, _MOST_DAILY)
    return daily and math.ceil(daily)


def _out_of_reach(unknown: Unknown, power: float) -> str:
    chance = f"a chance of {percent(power)}"
    if unknown == "lift":
        return f"With so few units, no lift has {chance} of a win. Give more --days or --daily units."
    limit = count(limits.DAYS, "day") if unknown == "days" else f"{count(_MOST_DAILY)} units a day"
    return f"Even {limit} would not give this lift {chance} of a win. Plan for a larger --lift, or more units."
