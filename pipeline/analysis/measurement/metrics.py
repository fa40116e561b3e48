"""Each metric's own comparisons and rows, cut out of the stack in which it was computed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pipeline.analysis.decision.schedule import Schedule
from pipeline.analysis.measurement.comparisons import Comparisons, Prior, Subject, compare
from pipeline.analysis.measurement.row_fields import RowFields, tables
from pipeline.model.aggregates import DAYS_IN, MetricAggregates
from pipeline.model.results import Distribution, MetricFacts
from pipeline.model.stacks import Key, in_stacks
from pipeline.stats.arrays import take
from pipeline.stats.comparison import Best
from pipeline.stats.effect import Effect, effect
from pipeline.stats.posterior import BetaPrior

OVERALL = np.s_[:, 0]
"""The index of all units together, which are place 0 in an array [challenger, place]."""


@dataclass(frozen=True, kw_only=True)
class Measured(Comparisons):
    facts: MetricFacts
    segment_values: list[tuple[str | None, str | None]]
    """[place] (segment, value)"""
    table: RowFields
    best: Best | None
    """[variant] The chances of being best over all units, where there are more than two variants."""
    numerator: Effect | None
    """[challenger] For a primary `ratio` that should rise, the effect on its numerator alone, over all units."""


def measure_all(subjects: Mapping[Key, Subject]) -> dict[Key, Measured]:
    return in_stacks(_measure_alike, subjects, lambda one: one.likeness, lambda one: one.places)


def measure(
    facts: MetricFacts, aggregates: MetricAggregates, timing: Schedule, *, own_prior: Sequence[float] | None = None
) -> Measured:
    return next(_measure_alike([Subject(facts, aggregates, timing, own_prior)]))


def _measure_alike(subjects: Sequence[Subject]) -> Iterator[Measured]:
    stack = compare(subjects)
    for index, (subject, start, table) in enumerate(zip(subjects, stack.starts.tolist(), tables(stack), strict=True)):
        aggregates, prior, own = subject.aggregates, take(stack.prior, index), np.s_[:, start : start + subject.places]
        by_segment = [(None, aggregates.overall), *aggregates.segments.items()]
        yield Measured(
            facts=replace(
                subject.facts,
                prior=_describe(prior),
                cap=subject.facts.cap if aggregates.cap is None else aggregates.cap,
                adjusted_for_past=DAYS_IN in stack.groups.columns,
            ),
            segment_values=[(segment, value) for segment, part in by_segment for value in part.values],
            table=table,
            best=take(stack.best, index),
            numerator=_numerator(subject),
            method=stack.method,
            groups=stack.groups[own],
            means=stack.means[own],
            raw_posterior=take(stack.raw_posterior, own),
            prior=prior,
            effect=take(stack.effect, own),
            evidence=take(stack.evidence, own),
            position=take(stack.position, own),
            threshold=stack.threshold[own],
            eventless=stack.eventless[own],
            quantile=take(stack.quantile, own),
        )


def _numerator(subject: Subject) -> Effect | None:
    if not (subject.role == "primary" and subject.facts.parts and subject.facts.better == "higher"):
        return None
    arms = subject.aggregates.overall.moments[:, 0]
    arms = arms.only({column: column for column in arms.columns if not column.startswith("denominator")})
    return effect(arms[:1], arms[1:], has_negatives=subject.aggregates.has_negatives)


def _describe(prior: Prior | None) -> Distribution | None:
    if prior is None:
        return None
    parameters = tuple(map(float, vars(prior).values()))
    return Distribution(family="beta" if isinstance(prior, BetaPrior) else "normal_gamma", parameters=parameters)
