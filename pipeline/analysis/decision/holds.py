"""Holds: what keeps a challenger from winning tonight, and until when.

To add one, write a function of a `Contender` that yields a `Hold` of the function's name with a `remedy`, and list it
in OVERRULABLE. Once the primary is proven, it is reported as a check of that name, which `accept` overrules.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np

from pipeline.analysis.decision.rule import DETECTABLE, GUARDRAIL_PENDING, LIKELY_HARM, Guardrail, is_pending
from pipeline.analysis.decision.schedule import Schedule, doubted_metrics
from pipeline.analysis.measurement.metrics import OVERALL, Measured
from pipeline.model.aggregates import Floats
from pipeline.model.money import broadest_money
from pipeline.model.results import ExperimentResult, MetricFacts, Row
from pipeline.stats.arrays import Z_ONE_SIDED_95, Flags, take
from pipeline.text import numbers, verdicts

_NUMERATOR_DOUBT = Z_ONE_SIDED_95
"""In standard errors: the rise in a ratio's numerator that the earliest win needs, and the fall that withdraws one."""


@dataclass(frozen=True)
class Hold:
    name: str
    metric: str
    seen: str
    """What stands in the way, as a clause that can follow "but"."""
    wait: str = ""
    """The rest of that clause, which says what ends the hold. Leave it out where the experiment `is_over`."""
    until: date | None = None
    """About the night on which the hold ends, where time alone ends it."""
    needs_data: bool = False
    """More data may end the hold, but no date can be given."""
    remedy: str = ""
    """The advice to the analyst: why this holds a win, and what to do if it should not."""

    @property
    def clause(self) -> str:
        return f"{self.seen}{self.wait}"


@dataclass(frozen=True)
class Contender:
    """One challenger on one night."""

    result: ExperimentResult
    """Tonight's result with its rows, checks and worth, and no verdict yet."""
    metrics: Sequence[Measured]
    """The primary is first."""
    timing: Schedule
    guardrails: Mapping[str, Guardrail]
    index: int

    @property
    def variant(self) -> str:
        return list(self.result.units)[1 + self.index]

    @property
    def primary(self) -> Measured:
        return self.metrics[0]

    @property
    def is_over(self) -> bool:
        return is_over(self.result)

    @property
    def yet(self) -> str:
        return yet(self.result)

    @cached_property
    def holds(self) -> list[Hold]:
        """All holds that apply, including any that `accept` overrules."""
        return [hold for finder in HOLDS for hold in finder(self)]

    @property
    def binding(self) -> list[Hold]:
        return [hold for hold in self.holds if not (hold.remedy and hold.name in self.timing.rule.overruled)]

    def find(self, metric: str) -> tuple[MetricFacts, Row]:
        return find(self.result, self.variant, metric)

    def day(self, day: date | None) -> str:
        return numbers.day_from(self.result.as_of, day)

    def shares_ahead(self, guardrail: str | None = None) -> Floats:
        """Return the information fraction of the primary or a guardrail on each night from tonight to the finish."""
        rule, tonight = self.timing.rule, self.timing.night
        last = max(min(rule.calendar.planned_finish, rule.calendar.finishes_on), tonight)
        nights = np.arange(tonight, int(last) + 1)
        shares = np.broadcast_to(rule.share_in(nights, guardrail), (len(nights), rule.challengers))
        return shares[:, self.index].clip(1e-9)

    def first_night(self, is_free: Flags) -> date | None:
        """Return the first of the nights of `shares_ahead` on which a hold is expected to have ended."""
        has_one = is_free.any() and not self.is_over
        return date.fromordinal(self.timing.night + int(is_free.argmax())) if has_one else None

    def doubted(self, hold: str) -> list[str]:
        """List the guardrails for which the decision rule applies this hold."""
        return [name for name, each in self.guardrails.items() if hold in each.doubts and each.doubts[hold][self.index]]


def find(experiment: ExperimentResult, variant: str, metric: str | None = None) -> tuple[MetricFacts, Row]:
    """Look up a metric, by default the primary, and a challenger's overall row on it."""
    facts = next(each for each in experiment.metrics if metric in (None, each.name))
    return facts, next(row for row in experiment.results if (row.metric, row.variant) == (facts.name, variant))


def is_over(experiment: ExperimentResult) -> bool:
    """Say whether the experiment is finished or closed, so that no later night will bring more units."""
    return experiment.finished or experiment.decision is not None


def yet(experiment: ExperimentResult) -> str:
    return "" if is_over(experiment) else " yet"


def _by_about(row: Row) -> str:
    return "" if row.lift is None else f", by about {numbers.lift(row.lift, signed=False)}"


def sentence(hold: Hold, experiment: ExperimentResult) -> str:
    # A title is the user's own spelling, which a capital could change: "iOS app".
    titles = (*experiment.titles.values(), *(metric.title for metric in experiment.metrics))
    clause = hold.clause
    is_title = clause.startswith(tuple(f"{title} " for title in titles))
    return f"{clause[0] if is_title else clause[0].upper()}{clause[1:]}."


def _no_result(contender: Contender, name: str) -> Hold:
    title, due = contender.find(name)[0].title, contender.timing.due_on.get(name)
    if due and not contender.is_over:
        wait = (
            f" until {contender.day(due)}, when the first {contender.result.unit_name} have been followed long enough"
        )
        return Hold("no_result", name, f"{title} has no result", wait, until=due)
    return Hold("no_result", name, f"{title} has too little data for a result{contender.yet}", needs_data=True)


def unproven(contender: Contender) -> Iterator[Hold]:
    result, position = contender.result, take(contender.primary.position, OVERALL)
    metric, row = contender.find(contender.primary.facts.name)
    if not position.known[contender.index]:
        yield _no_result(contender, metric.name)
    elif not position.above[contender.index]:
        goal = "beat break-even on" if result.break_even and row.lift is not None else "improve"
        seen = f"{verdicts.variant(result, contender.variant)} is not{contender.yet} shown to {goal} {metric.title}"
        yield Hold("unproven", metric.name, seen, needs_data=True)


def stale_guardrail(contender: Contender) -> Iterator[Hold]:
    for name in contender.guardrails:
        for stale in contender.timing.waits_for(name):
            since = f" after {contender.day(stale.last_day)}" if stale.last_day else ""
            wait = f", so a win waits until its data reaches {contender.day(stale.needed)}"
            yield Hold("stale", name, f"{contender.find(name)[0].title} has no data{since}", wait)


def unshown_guardrail(contender: Contender) -> Iterator[Hold]:
    """Hold a win while a guardrail has no result, or has not proven its margin."""
    for name, guardrail in contender.guardrails.items():
        if guardrail.is_shown[contender.index]:
            continue
        if not guardrail.position.known[contender.index]:
            yield _no_result(contender, name)
            continue
        metric, may = contender.find(name)[0], "may" if contender.is_over else "may still"
        seen = f"{metric.title} {may} be worse by more than the {numbers.percent(metric.margin)} allowed"
        yield Hold("margin", name, seen, needs_data=True)


def likely_harm(contender: Contender) -> Iterator[Hold]:
    for name in contender.doubted(LIKELY_HARM):
        metric, row = contender.find(name)
        remedy = "A new win waits while harm to a guardrail is likely. If some harm is acceptable, give it a “margin”."
        seen = f"{metric.title} has probably got worse{_by_about(row)}"
        yield Hold(LIKELY_HARM, name, seen, needs_data=True, remedy=remedy)


def guardrail_pending(contender: Contender) -> Iterator[Hold]:
    """Hold a win while a guardrail without a margin has not ruled out the harm that the plan can detect."""
    rule, index = contender.timing.rule, contender.index
    said_already = () if LIKELY_HARM in rule.overruled else contender.doubted(LIKELY_HARM)
    for measured in contender.metrics:
        name = measured.facts.name
        if name not in contender.doubted(GUARDRAIL_PENDING) or name in said_already:
            continue
        shares = contender.shares_ahead(name)
        # The date assumes that the rows still to come show no difference.
        z = measured.position.z[OVERALL][index] * np.sqrt(shares[0] / shares)
        until = contender.first_night(~is_pending(z, shares))
        effect = take(measured.effect, (index, 0))
        harm = float(DETECTABLE * effect.standard_error * np.sqrt(shares[0]))
        size = (
            numbers.lift(harm / abs(float(effect.control_mean)), signed=False)
            if effect.control_mean
            else numbers.value(harm, measured.facts, change=True)
        )
        change = "rise" if measured.lower_is_better else "fall"
        yield Hold(
            GUARDRAIL_PENDING,
            name,
            f"a {change} of {size} in {measured.facts.title} is not{contender.yet} ruled out",
            f", so a win waits until about {contender.day(until)}" if until else "",
            until=until,
            needs_data=not until,
            remedy="That is the harm which the whole plan could detect, and an early win would hide it. To allow "
            "another size of harm, give the guardrail a “margin”.",
        )


def falling_numerator(contender: Contender) -> Iterator[Hold]:
    """Hold a ratio's win that may come from a falling denominator, as order value rises when small orders leave."""
    primary, index, timing = contender.primary, contender.index, contender.timing
    if primary.numerator is None or not primary.position.above[OVERALL][index]:
        return
    effect, (top, bottom) = take(primary.numerator, index), primary.facts.parts
    # A negative break-even is a loss that has been declared acceptable.
    gain = effect.difference - min(timing.rule.break_even, 0) * abs(effect.control_mean)
    error = effect.standard_error
    if np.broadcast_to(timing.standing.winner, timing.rule.challengers)[index]:
        is_short, until = gain < -_NUMERATOR_DOUBT * error, None
    else:
        # An early night needs more than a level estimate, or one lucky night among many would let a real fall through.
        shares = contender.shares_ahead()
        short = gain < _NUMERATOR_DOUBT * (1 - shares) * error * np.sqrt(shares[0] / shares)
        is_short, until = short[0], contender.first_night(~short)
    if not is_short:
        return
    size = f" by about {numbers.lift(float(effect.lift), signed=False)}" if effect.control_mean else ""
    seen = f"{top.title} itself has fallen{size}" if gain < 0 else f"{top.title} itself may have fallen"
    wait = f"until about {contender.day(until)}" if until else "for it to recover"
    yield Hold(
        "falling_numerator",
        primary.facts.name,
        seen,
        "" if contender.is_over else f", so a win waits {wait}",
        until=until,
        needs_data=not until,
        remedy=f"{primary.facts.title} also rises when {bottom.title} falls faster than {top.title}. "
        f"If {top.title} is what matters, make it the primary.",
    )


def proven_cost(contender: Contender) -> Iterator[Hold]:
    """Hold a win where the money metric that gives the worth is proven to get worse."""
    if not contender.primary.position.above[OVERALL][contender.index]:
        return
    money = broadest_money(contender.result, doubted_metrics(contender.result))
    if money is None:
        return
    metric, row = contender.find(money.name)
    # Break-even and a margin already say how much of that metric may be lost.
    if metric.role == "primary" or metric.margin is not None:
        return
    best_case = (row.per_month_high or 0) if metric.better == "higher" else -(row.per_month_low or 0)
    if row.clears is False or best_case < 0:
        yield Hold(
            "proven_cost",
            metric.name,
            f"{metric.title} has got worse{_by_about(row)}",
            ", so shipping it would cost money",
            needs_data=True,
            remedy=f"If that cost is the price of the gain, make {metric.title} a guardrail with a “margin”.",
        )


def too_early(contender: Contender) -> Iterator[Hold]:
    timing, name = contender.timing, contender.primary.facts.name
    if timing.allows_win:
        return
    if until := timing.min_days_met_on:
        days = "day" if timing.min_days == 1 else f"{timing.min_days} days"
        seen = f"a win waits until {contender.day(until)}, so that it rests on the first {days} in full"
        closed = f"it was closed before its first {days} could be counted in full"
        yield Hold("min_days", name, closed if contender.is_over else seen, until=until)
    elif contender.primary.groups.n[OVERALL].any():
        when = f", on {contender.day(timing.finishes_on)}" if timing.finishes_on else ", and it has no end date"
        seen = f"data without times can win only once the test is finished{when}"
        closed = "it was closed before its planned end, and data without times can win only then"
        yield Hold("no_times", name, closed if contender.is_over else seen, until=timing.finishes_on)


def health_checks(contender: Contender) -> Iterator[Hold]:
    for check in contender.result.health:
        if check.is_routine_wait or (check.holds_win and check.status != "ok"):
            seen = (check.summary or f"the check “{check.check}” found a fault").removesuffix(".")
            wait = ", so a win waits until that is cleared up"
            if check.until and not contender.result.decision:
                wait = f", so a win waits until about {contender.day(check.until)}"
            elif contender.is_over:
                wait = ""
            yield Hold("check", contender.primary.facts.name, seen, wait, until=check.until)


OVERRULABLE = (likely_harm, proven_cost, falling_numerator, guardrail_pending)
HOLDS = (unproven, stale_guardrail, unshown_guardrail, *OVERRULABLE, too_early, health_checks)
"""Every hold, in the order in which readers are told of them."""
