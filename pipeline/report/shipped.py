"""What the shipped experiments are worth together."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

from pipeline.model.results import ExperimentResult, MetricFacts
from pipeline.report import effects, outlook
from pipeline.text import numbers, verdicts

_TOTALS = (
    "Each is a sum of expected effects on a primary metric, for 30 days at each experiment’s own traffic. It allows "
    "for luck, and takes the effects to last and to add up."
)


@dataclass(frozen=True)
class Total:
    metric: str
    amount: str
    detail: str


@dataclass(frozen=True)
class Shipped:
    count: int
    totals: list[Total]
    note: str


def shipped(experiments: Iterable[ExperimentResult]) -> Shipped | None:
    """Of those that were closed with a challenger kept, whatever the verdict was."""
    kept = [each for each in experiments if (closed := verdicts.closure(each)) and closed.variant != each.control]
    if not kept:
        return None
    alike: dict[MetricFacts, list[effects.Effect]] = defaultdict(list)
    for experiment in kept:
        if (effect := effects.shipping(experiment)) and effect.row.per_month is not None:
            alike[_measure(effect.metric)].append(effect)
    left = len(kept) - sum(map(len, alike.values()))
    notes = (([_TOTALS]) if (alike) else []) + (([_uncounted(left)]) if (left) else [])
    return Shipped(len(kept), [_total(each) for each in alike.values()], " ".join(notes))


def _measure(metric: MetricFacts) -> MetricFacts:
    """What is counted, and in what. A metric that was redefined under its old name is another."""
    return replace(metric, title="", prior=None, lookback=None, cap=None, cap_percentile=None)


def _total(shipping: list[effects.Effect]) -> Total:
    rows = [effect.row for effect in shipping]
    amount = sum(row.per_month or 0 for row in rows)
    # The experiments' errors are independent, so the distances to each end add as squares.
    down = math.hypot(*((row.per_month or 0) - (row.per_month_low or 0) for row in rows))
    up = math.hypot(*((row.per_month_high or 0) - (row.per_month or 0) for row in rows))
    low = amount - down if len(rows) > 1 else rows[0].per_month_low or 0
    text, span = outlook.monthly(amount, low, amount + up, shipping[0].metric)
    return Total(shipping[0].metric.title, f"{text} a month", f"{span}, from {numbers.count(len(rows), 'experiment')}")


def _uncounted(experiments: int) -> str:
    return f"Not counted: {numbers.count(experiments, 'shipped experiment')} with no figure for a month."
