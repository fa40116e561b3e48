"""Counts of the injected faults that the health checks catch, and of their false alarms on sound data."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count, islice

import numpy as np
from numpy.random import Generator

from benchmarks.faults import shops
from benchmarks.faults.injecting import FAULTS, LOOKS_LIKE_AN_EFFECT, Fault
from benchmarks.faults.reading import DATA_CHECKS, Project, read, with_and_without_checks
from pipeline.analysis.health import CHECKS

_HEALTH_CHECKS = {check.__name__ for check in CHECKS}


def count_caught(runs: int, seed: int) -> tuple[Counter[Fault], Counter[Fault]]:
    """Return, by fault, the shops whose verdict it changes without the checks, and those in which they catch it.

    A fault is caught if a check of the data names a problem and no call is made.
    """
    changed, caught = Counter[Fault](), Counter[Fault]()
    for run in range(runs):
        random = np.random.default_rng([seed, run])
        shop = shops.Shop(
            visitors=int(random.integers(8_000, 30_000)),
            days=14,
            lifts=(random.choice([0, 0.2]),) * 3,
            harm=random.choice([0, 0.35]),
            primary=str(random.choice(["bought", "orders", "revenue", "revenue"])),
            **shops.any_calendar(random),
        )
        project = shops.simulate(shop, random)
        _, right = with_and_without_checks(project)
        for fault in (*FAULTS, LOOKS_LIKE_AN_EFFECT):
            checked, unchecked = with_and_without_checks(fault(project, random))
            if unchecked.verdict != right.verdict:
                raised = {each.check for each in checked.health if each.status != "ok"}
                is_named = not raised.isdisjoint((*DATA_CHECKS, "stale_source"))
                changed[fault] += 1
                caught[fault] += is_named and checked.verdict not in ("ship", "keep_control")
    return changed, caught


@dataclass
class Alarms:
    """Counts of sound experiments. An experiment counts once, on however many nights it has a finding."""

    experiments: int = 0
    voided: int = 0
    warned: int = 0
    tested_by: Counter[str] = field(default_factory=Counter)
    """By check, the experiments on which it ran at all."""
    raised_by: Counter[str] = field(default_factory=Counter)


def count_alarms(make: Callable[[Generator], Project], experiments: int, seed: int) -> Alarms:
    """Read so many sound experiments night by night, and count the findings of every health check."""
    alarms = Alarms(experiments)
    results = (nights for run in count() for nights in read(make(np.random.default_rng([seed, run]))).values())
    for nights in islice(results, experiments):
        checks = [each for night in nights for each in night.health if each.check in _HEALTH_CHECKS]
        alarms.voided += any(each.status == "fail" for each in checks)
        alarms.warned += any(each.status == "warn" for each in checks)
        alarms.tested_by.update({each.check for each in checks})
        alarms.raised_by.update({each.check for each in checks if each.status != "ok"})
    return alarms
