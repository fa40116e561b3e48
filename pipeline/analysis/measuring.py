"""One metric's comparisons as arrays [challenger, segment value]. Place 0 is all units together."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property

import numpy as np

from pipeline.analysis.rule import Position
from pipeline.analysis.schedule import Schedule
from pipeline.model.aggregates import DAYS_IN, Floats, MetricAggregates, Moments
from pipeline.model.kinds import KINDS
from pipeline.model.results import Distribution, MetricFacts
from pipeline.stats.arrays import Flags, each, take
from pipeline.stats.best import Best, best
from pipeline.stats.comparison import Means, Rates, independent, jointly_normal
from pipeline.stats.distributions import Beta, Student
from pipeline.stats.effect import Effect, effect, estimate
from pipeline.stats.evidence import Evidence, LiftPrior
from pipeline.stats.posterior import BetaPrior, NormalGammaPrior
from pipeline.stats.quantile import Quantile, as_mean, clustered

OVERALL = np.s_[:, 0]

Prior = BetaPrior | NormalGammaPrior


@dataclass(frozen=True, kw_only=True)
class Measured:
    facts: MetricFacts
    segment_values: list[tuple[str | None, str | None]]
    """(segment, value)"""
    groups: Moments
    """[variant, segment value] as aggregated, all phases together"""
    means: Floats
    """[variant, segment value] raw"""
    raw_posterior: Beta | Student
    """[variant, segment value]"""
    prior: Prior | None
    """None where the comparison rests on a normal posterior."""
    adjusted: bool
    has_phases: bool
    contributors: Floats | None
    """[variant]"""
    effect: Effect
    evidence: Evidence
    position: Position
    threshold: Floats
    """[challenger, segment value]"""
    break_even: float
    headline_prior: LiftPrior
    quantile: Quantile | None
    """[variant, segment value, phase]"""

    @property
    def lower_is_better(self) -> bool:
        return self.facts.better == "lower"

    @property
    def break_even_lift(self) -> float:
        return -self.break_even if self.lower_is_better else self.break_even

    @property
    def is_plain_proportion(self) -> bool:
        return isinstance(self.prior, BetaPrior)

    @property
    def has_counts_table(self) -> bool:
        """Its plain hits and misses can be compared: it is a rate, and no ramp has mixed unlike days into its arms."""
        return isinstance(self.raw_posterior, Beta) and not self.has_phases

    @cached_property
    def pair(self) -> Rates | Means:
        """The posteriors that are compared."""
        if self.prior is None:
            return jointly_normal(self.effect)
        return independent(take(self.raw_posterior, np.s_[:1]), take(self.raw_posterior, np.s_[1:]))

    @cached_property
    def arms(self) -> tuple[Beta | Student, Beta | Student]:
        """[challenger, segment value] Both arms' posteriors, adjusted where the comparison is."""
        if self.adjusted:
            compared, spread = self.effect, self.effect.posterior_spread
            return Student.normal(compared.control_adjusted, spread.control), Student.normal(
                compared.adjusted, spread.challenger
            )
        control = np.zeros(len(self.means) - 1, int)
        return take(self.raw_posterior, control), take(self.raw_posterior, np.s_[1:])

    @cached_property
    def eventless(self) -> Flags:
        """[challenger, segment value] Both arms have units, and none of them has an event."""
        column = self.groups.columns.index("denominator" if self.quantile else "value")
        none = (self.groups.mean[..., column] == 0) & (self.groups.scatter[..., column, column] == 0)
        none &= self.groups.n > 0
        return none[:1] & none[1:]  # type: ignore[no-any-return]

    @cached_property
    def best(self) -> Best:
        """[variant] Over all units. NaN for a variant without a posterior, and the rest compete without it."""
        variants = take(self.raw_posterior, OVERALL)
        if self.prior is None:
            # Each pair is adjusted on its own, so the challengers are lined up by their differences.
            compared = take(self.effect, OVERALL)
            spread = compared.posterior_spread
            control = np.fmin.reduce(spread.control, initial=np.nan)
            variants = Student.normal(np.r_[0, compared.difference], np.r_[control, spread.challenger])
        known = np.isfinite(variants.mean + variants.scale)
        chance, loss = np.full((2, len(known)), np.nan)
        if known[0] and known.sum() > 1:
            among = best(take(variants, known), lower_is_better=self.lower_is_better)
            chance[known], loss[known] = among.chance, among.expected_loss
        return Best(chance, loss)


def measure(
    facts: MetricFacts,
    aggregates: MetricAggregates,
    timing: Schedule,
    *,
    own_prior: Sequence[float] | None = None,
) -> Measured:
    rule, role = timing.rule, facts.role or "secondary"
    by_segment = [(None, aggregates.overall), *aggregates.segments.items()]
    together = each(lambda *arrays: np.concatenate(arrays, 1), *(part for _, part in by_segment))
    quantile = clustered(together.moments, together.bounds, facts.q) if together.bounds and facts.q else None
    compared = as_mean(quantile) if quantile else together.moments
    groups = together.moments.pool(-1)
    means, variance = estimate(compared.pool(-1) if quantile else groups)
    means = together.bounds.raw if together.bounds else means

    effects = effect(compared[:1], compared[1:], has_negatives=aggregates.has_negatives, control_mean=means[:1])
    bars = np.where(np.arange(groups.n.shape[1]) == 0, rule.bar(role, facts.name), 0.0)
    threshold = _thresholds(facts, effects, timing)
    evidence, position = rule.test(effects, threshold, bars, lower_is_better=facts.better == "lower")

    prior = _prior(facts, groups[OVERALL].pool(0), own_prior)
    posterior = prior.update(groups) if prior else Student.normal(means, variance)
    if isinstance(posterior, Student) and not own_prior:
        # The default prior takes its scale from the data, so it cannot stand in for a variance that one unit lacks.
        posterior = replace(posterior, scale=np.where(groups.n > 1, posterior.scale, np.nan))
    has_phases = np.count_nonzero(together.moments.n[OVERALL].sum(0)) > 1
    adjusted = groups.covariates or has_phases
    prior = None if adjusted else prior
    return Measured(
        facts=replace(
            facts,
            prior=describe(prior),
            cap=facts.cap if aggregates.cap is None else aggregates.cap,
            adjusted_for_past=DAYS_IN in groups.columns,
        ),
        contributors=aggregates.contributors,
        has_phases=bool(has_phases),
        segment_values=[(segment, value) for segment, part in by_segment for value in part.values],
        groups=groups,
        means=means,
        raw_posterior=posterior,
        prior=prior,
        adjusted=bool(adjusted),
        effect=effects,
        evidence=evidence,
        position=position,
        threshold=threshold,
        break_even=rule.break_even,
        headline_prior=rule.prior,
        quantile=quantile,
    )


def _thresholds(facts: MetricFacts, effects: Effect, timing: Schedule) -> Floats:
    """Tonight's, but lower for an overall row whose estimate is on the side that a standing call rests on."""
    rule, role, overall = timing.rule, facts.role or "secondary", take(effects, OVERALL)
    sign = -1 if facts.better == "lower" else 1
    is_above = sign * overall.difference > rule.bar(role, facts.name) * np.abs(overall.control_mean)
    standing = np.zeros(effects.difference.shape, bool)
    standing[OVERALL] = rule.supports(timing.standing, role, facts.name, is_above)
    return rule.threshold(timing.night, role, standing=standing)


def _prior(facts: MetricFacts, everyone: Moments, own: Sequence[float] | None) -> Prior | None:
    if KINDS[facts.kind].posterior == "beta":
        return BetaPrior(*own or ())
    if KINDS[facts.kind].posterior == "normal":
        return None
    return NormalGammaPrior(*own) if own else NormalGammaPrior.weak(everyone)


def describe(prior: Prior | None) -> Distribution | None:
    if prior is None:
        return None
    return Distribution(family="beta" if isinstance(prior, BetaPrior) else "normal_gamma", parameters=astuple(prior))
