"""Counts an experiment's included units by variant and day of entry, and its excluded units by reason."""

from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np

from pipeline.aggregation.plan import ExperimentQuery
from pipeline.aggregation.variants import Arms, VariantCodes
from pipeline.model.aggregates import Counts


class CensusRow(NamedTuple):
    """A row of sql/assignment/census.sql."""

    variant: int
    day: date
    listed: bool
    several_variants: bool
    variants_seen: int
    variants_seen_before: int
    units: int


@dataclass(frozen=True)
class Census:
    """An experiment's counts of units. `Aggregates` describes the fields, which have the same names there."""

    days: list[date]
    phase_of_day: Counts
    entered: Counts
    excluded: dict[str, int]
    unknown_variants: dict[str, int]
    switched: int
    carried_over: int


def units_by_code(groups: list[CensusRow]) -> Counter[int]:
    units: Counter[int] = Counter()
    for group in groups:
        if not group.listed:
            units[group.variant] += group.units
    return units


def take_census(
    query: ExperimentQuery, variants: VariantCodes, arms: Arms, groups: list[CensusRow], no_id: int
) -> Census:
    changes = [first_day for first_day, _ in query.phases[1:]]
    arm_of = {code: arm for arm, code in enumerate(arms.codes)}
    excluded = {"several_variants": 0, "unknown_variant": 0, "listed": 0, "no_id": no_id}
    unknown: Counter[str] = Counter()
    kept = []
    for group in sorted(groups):
        if group.listed or group.several_variants:
            excluded["listed" if group.listed else "several_variants"] += group.units
        elif group.variant in arm_of and arms.weights[arm_of[group.variant], bisect_right(changes, group.day)]:
            kept.append(group)
        else:
            excluded["unknown_variant"] += group.units
            unknown[variants.name(group.variant)] += group.units
    days = sorted({group.day for group in kept})
    entered = np.zeros((len(arms.codes), max(len(days), 1)), np.int64)
    for group in kept:
        entered[arm_of[group.variant], bisect_right(days, group.day) - 1] += group.units
    others = {code: sum(1 << other for other in arms.codes if other != code) for code in arms.codes}
    # Units of a stopped arm are meant to move to another, so they do not count as having switched.
    stopped = query.experiment.stopped(query.last_day)
    running = [group for group in kept if variants.name(group.variant) not in stopped]
    return Census(
        days=days,
        phase_of_day=np.array([bisect_right(changes, day) for day in days] or [0], np.int64),
        entered=entered,
        excluded=excluded,
        unknown_variants=dict(unknown.most_common()),
        switched=sum(group.units for group in running if group.variants_seen & others[group.variant]),
        carried_over=sum(group.units for group in kept if group.variants_seen_before & others[group.variant]),
    )
