"""Metrics compared with the control, as arrays [challenger, place].

A place is all units together, or one value of a segment. Metrics that are analysed alike are stacked, whatever their
experiment: their places are laid end to end, and take the statistics at once.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pipeline.analysis.decision.rule import NO_CALL, Position
from pipeline.analysis.decision.schedule import Schedule
from pipeline.model.aggregates import Counts, Floats, MetricAggregates, Moments, Segment
from pipeline.model.kinds import KINDS
from pipeline.model.results import MetricFacts, Role
from pipeline.stats.arrays import Flags, each, take
from pipeline.stats.comparison import Best, Means, Rates, best_of_known, independent, jointly_normal
from pipeline.stats.distributions import Beta, Student
from pipeline.stats.effect import Effect, effect, estimate
from pipeline.stats.evidence import Evidence, LiftPrior
from pipeline.stats.posterior import BetaPrior, NormalGammaPrior
from pipeline.stats.quantile import Quantile, as_mean, clustered

Prior = BetaPrior | NormalGammaPrior


@dataclass(frozen=True, kw_only=True)
class Method:
    """Everything on which the analysis of a metric branches."""

    estimand: str
    posterior: str
    test: str
    q: float | None
    better: str
    has_negatives: bool
    has_phases: bool
    """The units entered in more than one phase."""
    adjusted: bool
    """The means are adjusted for covariates or for phases."""
    own_prior: tuple[float, ...]
    headline_prior: LiftPrior
    break_even: float | None
    """An experiment's break-even is its primary's alone, so this is None for the other metrics, unless it is 0."""


@dataclass(frozen=True)
class Subject:
    """One metric of one experiment, to be measured."""

    facts: MetricFacts
    aggregates: MetricAggregates
    timing: Schedule
    own_prior: Sequence[float] | None = None

    @property
    def role(self) -> Role:
        return self.facts.role or "secondary"

    @property
    def parts(self) -> list[Segment]:
        return [self.aggregates.overall, *self.aggregates.segments.values()]

    @cached_property
    def places(self) -> int:
        return sum(len(part.values) for part in self.parts)

    @cached_property
    def method(self) -> Method:
        kind, rule, moments = KINDS[self.facts.kind], self.timing.rule, self.aggregates.overall.moments
        has_phases = moments.n.shape[-1] > 1 and bool(np.count_nonzero(moments.n.sum((0, 1))) > 1)
        return Method(
            estimand=kind.estimand,
            posterior=kind.posterior,
            test=kind.test,
            q=self.facts.q,
            better=self.facts.better,
            has_negatives=self.aggregates.has_negatives,
            has_phases=has_phases,
            adjusted=has_phases or bool(moments.covariates),
            own_prior=tuple(self.own_prior or ()),
            headline_prior=rule.prior,
            break_even=rule.break_even if self.role == "primary" or not rule.break_even else None,
        )

    @property
    def likeness(self) -> Hashable:
        """The key in which subjects must agree to be stacked."""
        moments = self.aggregates.overall.moments
        return self.method, moments.columns, moments.n.shape


@dataclass(frozen=True, kw_only=True)
class Comparisons:
    """The challengers' comparisons with the control, for one metric or for a stack of them."""

    method: Method
    groups: Moments
    """[variant, place] The moments as aggregated, with all phases pooled."""
    means: Floats
    """[variant, place] The unadjusted estimates."""
    raw_posterior: Beta | Student
    """[variant, place]"""
    prior: Prior | None
    """None where the comparison rests on a normal posterior. In a stack, a parameter may be an array [metric]."""
    effect: Effect
    evidence: Evidence
    position: Position
    threshold: Floats
    eventless: Flags
    """Both arms have units, and none of them has an event."""
    quantile: Quantile | None
    """[variant, place, phase]"""

    @property
    def lower_is_better(self) -> bool:
        return self.method.better == "lower"

    @property
    def headline_prior(self) -> LiftPrior:
        return self.method.headline_prior

    @property
    def is_plain_proportion(self) -> bool:
        return isinstance(self.prior, BetaPrior)

    @property
    def has_counts_table(self) -> bool:
        """A 2×2 table is valid: the metric is a rate, and no ramp has mixed unlike days into its arms."""
        return isinstance(self.raw_posterior, Beta) and not self.method.has_phases

    @cached_property
    def pair(self) -> Rates | Means:
        """The posteriors that are compared."""
        if self.prior is None:
            return jointly_normal(self.effect)
        return independent(take(self.raw_posterior, np.s_[:1]), take(self.raw_posterior, np.s_[1:]))

    @cached_property
    def arms(self) -> tuple[Beta | Student, Beta | Student]:
        """Both arms' posteriors, adjusted where the comparison is."""
        if self.method.adjusted:
            compared, spread = self.effect, self.effect.posterior_spread
            return Student.normal(compared.control_adjusted, spread.control), Student.normal(
                compared.adjusted, spread.challenger
            )
        control = np.zeros(len(self.means) - 1, int)
        return take(self.raw_posterior, control), take(self.raw_posterior, np.s_[1:])


@dataclass(frozen=True, kw_only=True)
class Stack(Comparisons):
    subjects: Sequence[Subject]
    starts: Counts
    """[metric] The metric's first place, which is all units together."""
    metric_of: Counts
    """[place] The index of the place's metric."""

    @cached_property
    def best(self) -> Best | None:
        """[metric, variant] The chances of being best overall. None for two variants, whose comparison says as much."""
        if len(self.means) < 3:
            return None
        overall = np.s_[:, self.starts]
        variants = take(self.raw_posterior, overall)
        if self.prior is None:
            # Each pair is adjusted on its own, so the challengers are lined up by their differences.
            compared = take(self.effect, overall)
            spread = compared.posterior_spread
            variants = Student.normal(
                np.vstack([np.zeros(len(self.starts)), compared.difference]),
                np.vstack([np.fmin.reduce(spread.control), spread.challenger]),
            )
        return best_of_known(each(np.transpose, variants), lower_is_better=self.lower_is_better)


def compare(subjects: Sequence[Subject]) -> Stack:
    """Compare each challenger with the control, for subjects that agree in their `likeness`."""
    method, places = subjects[0].method, [subject.places for subject in subjects]
    starts, metric_of = np.cumsum([0, *places[:-1]]), np.repeat(np.arange(len(subjects)), places)
    together = each(lambda *arrays: np.concatenate(arrays, 1), *(part for one in subjects for part in one.parts))
    quantile = clustered(together.moments, together.bounds, method.q) if together.bounds and method.q else None
    compared = as_mean(quantile) if quantile else together.moments
    groups = together.moments.pool(-1)
    means, variance = estimate(compared.pool(-1) if quantile else groups)
    means = together.bounds.raw if together.bounds else means

    effects = effect(compared[:1], compared[1:], has_negatives=method.has_negatives, control_mean=means[:1])
    bars = np.zeros(len(metric_of))
    bars[starts] = [one.timing.rule.bar(one.role, one.facts.name) for one in subjects]
    threshold = np.tile(np.repeat([one.timing.thresholds[one.role] for one in subjects], places), (len(means) - 1, 1))
    sign = -1 if method.better == "lower" else 1
    is_above = sign * effects.difference > bars * np.abs(effects.control_mean)
    for subject, start in zip(subjects, starts, strict=True):
        if subject.timing.standing is not NO_CALL and subject.role != "secondary":
            threshold[:, start] = _beside_standing_call(subject, is_above[:, start])
    evidence, position = subjects[0].timing.rule.test(effects, threshold, bars, lower_is_better=sign < 0)

    prior = _prior(method, groups[:, starts])
    posterior = take(prior, metric_of).update(groups) if prior else Student.normal(means, variance)
    if isinstance(posterior, Student) and not method.own_prior:
        # The default prior takes its scale from the data, so it cannot stand in for a variance that one unit lacks.
        posterior = replace(posterior, scale=np.where(groups.n > 1, posterior.scale, np.nan))
    return Stack(
        subjects=subjects,
        starts=starts,
        metric_of=metric_of,
        method=method,
        groups=groups,
        means=means,
        raw_posterior=posterior,
        prior=None if method.adjusted else prior,
        effect=effects,
        evidence=evidence,
        position=position,
        threshold=threshold,
        eventless=_eventless(groups, "denominator" if quantile else "value"),
        quantile=quantile,
    )


def _beside_standing_call(subject: Subject, is_above: Flags) -> Floats:
    """Return tonight's threshold [challenger], lowered where the estimate supports the standing call."""
    timing = subject.timing
    supports = timing.rule.supports(timing.standing, subject.role, subject.facts.name, is_above)
    return timing.rule.threshold(timing.night, subject.role, standing=supports)


def _prior(method: Method, overall: Moments) -> Prior | None:
    """Return the conjugate prior, if the metric has one. `overall` is [variant, metric]."""
    if method.posterior == "beta":
        return BetaPrior(*method.own_prior)
    if method.posterior == "normal":
        return None
    return NormalGammaPrior(*method.own_prior) if method.own_prior else NormalGammaPrior.weak(overall.pool(0))


def _eventless(groups: Moments, events: str) -> Flags:
    column = groups.columns.index(events)
    none = (groups.mean[..., column] == 0) & (groups.scatter[..., column, column] == 0) & (groups.n > 0)
    return np.asarray(none[:1] & none[1:])
