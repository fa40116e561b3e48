"""What the shipped experiments are worth together."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace

from pipeline.model.money import is_money
from pipeline.model.results import ExperimentResult
from pipeline.report.effects import ShownEffect
from pipeline.report.wording import outlook
from pipeline.text import numbers, verdicts

METHOD = (
    "Each experiment counts once, with the worth that the digest gave it: for 30 days at its own traffic, allowing for "
    "luck. A total takes the effects to last and to add up."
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
    uncounted: str
    """A sentence about the experiments that are in no total. It is empty if there are none."""

    @property
    def note(self) -> str:
        return f"{METHOD if self.totals else ''} {self.uncounted}".strip()


def shipped(experiments: Iterable[ExperimentResult]) -> Shipped | None:
    """Total the experiments that were closed with a challenger kept, whatever their verdict was."""
    return totalled([each for each in experiments if verdicts.shipped(each)], "shipped experiment")


def totalled(kept: list[ExperimentResult], noun: str) -> Shipped | None:
    """Total the monthly worth of what these experiments ship, with totals in money first."""
    if not kept:
        return None
    # A gain that comes only once is no part of a total for every month.
    claims = [claim for claim in map(outlook.claim, kept) if claim and not claim.row.one_off]
    alike: dict[Hashable, list[ShownEffect]] = defaultdict(list)
    for claim in sorted(claims, key=lambda claim: not is_money(claim.metric)):
        alike[_measure(claim)].append(claim)
    left = len(kept) - len(claims)
    uncounted = f"Not counted: {numbers.count(left, noun)} with no figure that recurs each month." if left else ""
    return Shipped(len(kept), [_total(each) for each in alike.values()], uncounted)


def _measure(claim: ShownEffect) -> Hashable:
    """Return a key that claims share if they can be added: one currency and direction, or the very same metric."""
    metric = claim.metric
    if is_money(metric):
        return metric.currency, metric.better
    # A metric that was redefined under its old name counts as a different metric.
    counted = replace(
        metric, title="", prior=None, lookback=None, adjusted_for_past=False, cap=None, cap_percentile=None
    )
    return counted, claim.experiment.unit_name


def _total(claims: list[ShownEffect]) -> Total:
    rows = [claim.row for claim in claims]
    amount = sum(row.per_month or 0 for row in rows)
    # The experiments' errors are independent, so the distances to each end add in quadrature.
    down = math.hypot(*((row.per_month or 0) - (row.per_month_low or 0) for row in rows))
    up = math.hypot(*((row.per_month_high or 0) - (row.per_month or 0) for row in rows))
    low = amount - down if len(rows) > 1 else rows[0].per_month_low or 0
    titles = numbers.listing(dict.fromkeys(claim.metric.title for claim in claims))
    metric = replace(claims[0].metric, title=titles)
    words = outlook.in_words(amount, low, amount + up, metric, claims[0].experiment.unit_name, "a month")
    source = numbers.count(len(rows), "experiment")
    return Total(titles, f"{words.label}: {words.figure}", f"From {source}, {words.detail}")
