"""`ShownEffect` prepares one result row for display. The functions below it choose the rows that explain a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pipeline.model.kinds import KINDS
from pipeline.model.results import Distribution, ExperimentResult, MetricFacts, Row, gain_to_clear
from pipeline.report.charts import bars
from pipeline.report.wording import findings, methods
from pipeline.text import numbers, verdicts


@dataclass(frozen=True)
class Estimate:
    """A variant's value on a metric, with its 95% credible interval."""

    metric: MetricFacts
    value: float | None
    low: float | None
    high: float | None

    @property
    def text(self) -> str:
        return numbers.value(self.value, self.metric, self.low, self.high)

    @property
    def ends(self) -> tuple[float | None, float | None]:
        """The interval's ends. A rate of 0% or 100% gets a one-sided interval, since an equal-tailed one omits it."""
        if KINDS[self.metric.kind].is_rate and self.low is not None and self.high is not None:
            return 0.0 if self.value == 0 else self.low, 1.0 if self.value == 1 else self.high
        return self.low, self.high

    @property
    def interval(self) -> str:
        low, high = self.ends
        if low is None:
            return ""
        is_outside = self.value is not None and high is not None and not low <= self.value <= high
        return numbers.value_range(low, high, self.metric) + (" with the prior" if is_outside else "")

    @property
    def summary(self) -> str:
        return f"{self.text} ({self.interval})" if self.interval else self.text


@dataclass(frozen=True)
class Arm:
    """One variant on one metric."""

    title: str
    units: int
    observed: Estimate
    adjusted: Estimate | None
    parts: tuple[float | None, float | None]
    """A ratio's numerator and denominator, per unit."""
    posterior: Distribution | None
    contributors: int | None = None
    """For a mean or a quantile, the number of units that have a value."""
    hits: float | None = None
    """For a rate, the unadjusted number of successes."""

    @property
    def compared(self) -> Estimate:
        """The estimate from which the lift is computed: the adjusted one, if there is one."""
        return self.adjusted or self.observed

    @property
    def adjustment(self) -> str:
        """A note with the unadjusted value. Under a ramp that can contradict the lift, so it is only a note."""
        return f"unadjusted {self.observed.text}" if self.adjusted else ""

    @property
    def modelled(self) -> Estimate:
        """The estimate that the posterior describes. A Beta posterior always describes the unadjusted counts."""
        return self.observed if self.posterior and self.posterior.family == "beta" else self.compared


@dataclass(frozen=True)
class ShownEffect:
    experiment: ExperimentResult
    row: Row

    @cached_property
    def metric(self) -> MetricFacts:
        return next(metric for metric in self.experiment.metrics if metric.name == self.row.metric)

    @property
    def variant(self) -> str:
        return verdicts.variant(self.experiment, self.row.variant)

    @property
    def control(self) -> str:
        """The name of what the challenger is compared with: the control, or a fixed value."""
        if self.experiment.against is not None:
            return numbers.setting(self.experiment.against, self.metric)
        return verdicts.variant(self.experiment, self.experiment.control)

    @property
    def arms(self) -> list[Arm]:
        """The control, where there is one, then the challenger."""

        def arm(title: str, side: str) -> Arm:
            def field(name: str) -> Any:
                return getattr(self.row, side + name)

            def estimate(name: str) -> Estimate:
                return Estimate(self.metric, field(name), field(f"{name}_low"), field(f"{name}_high"))

            adjusted = None if field("adjusted_mean") is None else estimate("adjusted_mean")
            parts = field("numerator_mean"), field("denominator_mean")
            hits = self.row.observed[0 if side else 1][0] if self.row.observed else None
            posterior, contributors = field("posterior"), field("contributors")
            return Arm(title, field("units"), estimate("mean"), adjusted, parts, posterior, contributors, hits)

        return ([arm(self.control, "control_")] if self.experiment.against is None else []) + [arm(self.variant, "")]

    @property
    def has_other_challengers(self) -> bool:
        return any(row.variant != self.row.variant for row in self.experiment.results)

    @property
    def heading(self) -> str:
        """The effect's label as a row of a table."""
        return self.metric.title + (f": {self.variant}" if self.has_other_challengers else "")

    @property
    def caption(self) -> str:
        """The effect's label where it stands alone, including the metric's window."""
        variant = self.variant if self.has_other_challengers else ""
        return ", ".join(filter(None, (self.metric.title, variant, self.covers)))

    @property
    def covers(self) -> str:
        """The metric's window in words, such as "first 7 days". It is empty without a window."""
        spans = {(each.after, each.window) for each in self.metric.parts or (self.metric,)}
        after, window = spans.pop()
        if spans or not window or self.experiment.shape != "events":
            return ""
        if after:
            return f"from {numbers.duration(after)} to {numbers.duration(after + window)} after entry"
        return f"first {numbers.duration(window)}".replace("first 1 ", "first ")

    @cached_property
    def is_void(self) -> bool:
        """Whether a failed health check makes these numbers untrustworthy."""
        failed = (check for check in self.experiment.health if check.status == "fail")
        return self.experiment.verdict == "invalid" or any(self.row.metric in check.short_metrics for check in failed)

    @cached_property
    def is_net_loss(self) -> bool:
        """Whether the measured gain is proven to be outweighed by losses after the metric's window."""
        low, high = self.row.per_month_low or 0, self.row.per_month_high or 0
        return self.is_gain and (high < 0 if self.metric.better == "higher" else low > 0)

    @cached_property
    def may_not_last(self) -> bool:
        """Whether this gain is a net loss, or a check holds the win because the gain wears off."""
        if not self.is_gain or self.row.segment is not None:
            return False
        holding = (check for check in self.experiment.health if check.holds_win and check.status == "warn")
        # `novelty` sets `until` when it only waits for later days, and not when those days show a likely loss.
        worn_off = any(
            self.row.variant in each.worn_off or (each.check == "novelty" and not each.until) for each in holding
        )
        return self.is_net_loss or (worn_off and self.row.role == "primary")

    @cached_property
    def mark(self) -> float:
        """The lift that the interval must clear: break-even, or a guardrail's margin."""
        if self.row.lift is None or self.row.segment is not None:
            return 0.0
        gain = gain_to_clear(self.row.role, self.experiment.break_even, self.metric.margin)
        return gain if self.metric.better == "higher" else -gain

    @property
    def mark_label(self) -> str:
        name = "limit" if self.accepts_a_loss else "break-even"
        return f"{name} {numbers.percent(self.mark, signed=True)}" if self.mark else ""

    @cached_property
    def lift(self) -> str:
        """The lift or, where the control's mean is 0, the difference."""
        row = self.row
        if row.lift is None:
            ends = row.difference_low, row.difference_high
            return numbers.value(row.difference, self.metric, *ends, change=True, signed=True)
        return numbers.lift(row.lift, row.lift_low, row.lift_high, bar=self.mark)

    @cached_property
    def interval(self) -> str:
        row = self.row
        if self.extent is None:
            return ""
        if row.lift is not None:
            return numbers.lift_range(row.lift_low, row.lift_high, bar=self.mark)
        return numbers.value_range(row.difference_low, row.difference_high, self.metric, change=True)

    @property
    def range(self) -> str:
        """The interval, for a reader who knows no statistics."""
        return self.interval if self.interval == numbers.UNBOUNDED else f"plausibly {self.interval}"

    @property
    def absent(self) -> str:
        """The reason why there is no lift."""
        return self.row.missing or "No result yet."

    @property
    def evidence(self) -> str:
        """The headline Bayes factor in words. It tests for any change, so proven non-inferiority is named first."""
        if self.is_void:
            return ""
        label = verdicts.evidence(self.row)
        if self.may_not_last and self.row.favours == "better" and self.row.label != "indecisive":
            return f"{self.row.label} evidence of an early gain only, which wears off"
        if not self.only_harmless or self.row.role != "primary":
            return label
        return f"proven within the limit; {label}" + (" of any change" if self.row.label == "indecisive" else "")

    @property
    def is_gain(self) -> bool:
        """Whether the estimate lies on the good side of 0, proven or not."""
        return (self.row.difference or 0) * (1 if self.metric.better == "higher" else -1) > 0

    @property
    def accepts_a_loss(self) -> bool:
        """Whether the mark lies on the bad side of 0, as a guardrail's margin or a negative break-even does."""
        return self.mark < 0 if self.metric.better == "higher" else self.mark > 0

    @property
    def only_harmless(self) -> bool:
        """Whether the effect is proven non-inferior (within the accepted loss), without a proven gain."""
        return bool(self.accepts_a_loss and self.row.clears) and not (
            self.is_gain and methods.reached_threshold(self.row)
        )

    @property
    def standing(self) -> str:
        """Where the interval lies against its mark, in words."""
        if self.is_void:
            return "Not to be trusted"
        if self.may_not_last and self.row.clears:
            return "Better at first"
        if self.only_harmless and self.row.role == "primary":
            return "Within the acceptable loss"
        return findings.standing(self.row, self.mark) if self._judged and self.extent else ""

    @property
    def tone(self) -> bars.Tone:
        if self.row.clears is None or not self._judged or (self.row.clears and self.may_not_last):
            return "open"
        return "good" if self.row.clears else "bad"

    @property
    def _judged(self) -> bool:
        return self.experiment.verdict is not None and not self.is_void and self.row.segment is None

    @cached_property
    def extent(self) -> bars.Interval | None:
        """The interval to draw, or None if the data gives no estimate of the uncertainty."""
        row = self.row
        if row.bayes_factor is None or row.standard_error == 0:
            return None
        if row.lift is not None:
            return bars.Interval(row.lift, row.lift_low, row.lift_high, self.mark)
        if row.difference is not None:
            return bars.Interval(row.difference, row.difference_low, row.difference_high)
        return None

    @property
    def summary(self) -> str:
        """Everything that the bar shows, as text."""
        if self.extent is None:
            return f"{self.caption}: {self.absent}"
        against = f", against {self.mark_label}" if self.mark else ""
        return f"{self.caption}: {self.lift} ({self.interval}){against}"

    @property
    def bar(self) -> bars.Bar | None:
        return self.bar_among([self])

    def bar_among(self, others: Sequence["ShownEffect"]) -> bars.Bar | None:
        """Return the effect's bar, on one scale with those `others` that are likewise lifts or differences."""
        if self.extent is None:
            return None
        alike = [other.extent for other in others if (other.row.lift is None) == (self.row.lift is None)]
        return bars.bar(
            self.extent,
            bars.shared_reach([extent for extent in alike if extent]),
            higher_is_better=self.metric.better == "higher",
            mark_label=self.mark_label,
            tone=self.tone,
            alt=self.summary,
        )


def overall(experiment: ExperimentResult) -> list[ShownEffect]:
    """Return an effect for every metric and challenger, without segments, in the order of the metrics."""
    order = [metric.name for metric in experiment.metrics]
    rows = sorted((row for row in experiment.results if row.segment is None), key=lambda row: order.index(row.metric))
    return [ShownEffect(experiment, row) for row in rows]


def primary(experiment: ExperimentResult) -> list[ShownEffect]:
    """Return each challenger's effect on the primary: the winner first, then from the best estimate to the worst."""

    def rank(effect: ShownEffect) -> tuple[bool, bool, float]:
        difference = effect.row.difference
        loss = (difference or 0) * (-1 if effect.metric.better == "higher" else 1)
        return effect.row.variant != experiment.winner, difference is None, loss

    return sorted((effect for effect in overall(experiment) if effect.row.role == "primary"), key=rank)


def ranks(experiment: ExperimentResult) -> dict[str, int]:
    """Return each challenger's rank: the leading one first, and the rest in the order of `primary`."""
    names = dict.fromkeys(effect.row.variant for effect in leading(experiment)[:1] + primary(experiment))
    return {name: place for place, name in enumerate(names)}


def shipping(experiment: ExperimentResult) -> ShownEffect | None:
    """Return the primary effect of the challenger that was kept or, while the experiment is open, of the winner."""
    if experiment.holdout:
        return None
    variant = experiment.decision.variant if experiment.decision else experiment.winner or ""
    return next((effect for effect in primary(experiment) if effect.row.variant.casefold() == variant.casefold()), None)


def leading(experiment: ExperimentResult) -> list[ShownEffect]:
    """Return the effects that explain the verdict: the leading challenger's primary, and guardrails that block it."""
    ranked = primary(experiment)
    if not ranked or experiment.verdict is None or experiment.verdict == "invalid":
        return []
    gone = {*experiment.out, *experiment.stopped}
    lead = shipping(experiment) or next((each for each in ranked if each.row.variant not in gone), ranked[0])

    def in_the_way(effect: ShownEffect) -> bool:
        unproven = bool(lead.row.clears and effect.mark) and effect.row.clears is None
        return effect.row.role == "guardrail" and (effect.row.clears is False or unproven)

    own = [effect for effect in overall(experiment) if effect.row.variant == lead.row.variant]
    return [effect for effect in (lead, *filter(in_the_way, own)) if effect.extent and not effect.is_void]
