"""What an audit found. `abreport audit --json` prints it as it is."""

from dataclasses import dataclass, replace
from datetime import date
from typing import Self

import numpy as np
from scipy.special import betaincinv

from pipeline.audit.simulation import Outcome
from pipeline.model.results import Role

MOST_FALSE = 0.025
# An audit looks at many metrics, and an honest one should hardly ever be flagged.
CONFIDENCE = 0.99
_BINS = 10


def _rounded(lift: float | None) -> float | None:
    """To what the splits can tell. Later digits would also change with the order in which SQL adds rows up."""
    return lift and float(f"{lift:.3g}")


@dataclass(frozen=True, kw_only=True)
class Remedy:
    setting: str
    """The line to add to the metric."""
    units_saved: float
    """The share of the units that the same power would no longer need."""
    smallest_lift: float | None


@dataclass(frozen=True, kw_only=True)
class MetricAudit:
    experiment: str
    metric: str
    role: Role
    units: int
    """The control's, whose window has closed."""
    nights: int
    runs: int = 0
    false_winners: int | None = None
    """The runs in which a challenger was called the winner on some night."""
    false_winner_rate: float | None = None
    false_winner_rate_low: float | None = None
    false_winner_rate_high: float | None = None
    flagged: bool = False
    """The whole interval lies above 2.5%."""
    nightly_p_winners: int | None = None
    """The runs in which p < 0.05, read every night, would have named a winner."""
    p_value_histogram: tuple[int, ...] = ()
    """The last night's p-values, in tenths from 0 to 1."""
    smallest_lift: float | None = None
    """That the experiment finds four times in five, signed as the metric would move."""
    remedies: tuple[Remedy, ...] = ()
    missing: str | None = None
    """Why it could not be audited."""

    def showing(self, outcome: Outcome, runs: int, *, lower_is_better: bool, variance_left: dict[str, float]) -> Self:
        wrong, tail = outcome.winners, (1 - CONFIDENCE) / 2
        # Clopper and Pearson's exact interval.
        low = float(betaincinv(wrong, runs - wrong + 1, tail)) if wrong else 0.0
        high = float(betaincinv(wrong + 1, runs - wrong, 1 - tail)) if wrong < runs else 1.0
        lift = outcome.smallest_gain and outcome.smallest_gain * (-1 if lower_is_better else 1)
        return replace(
            self,
            runs=runs,
            false_winners=wrong,
            false_winner_rate=wrong / runs,
            false_winner_rate_low=low,
            false_winner_rate_high=high,
            flagged=low > MOST_FALSE,
            nightly_p_winners=outcome.p_winners,
            p_value_histogram=tuple(np.histogram(outcome.p_values, _BINS, (0, 1))[0].tolist()),
            smallest_lift=_rounded(lift),
            remedies=tuple(
                Remedy(setting=line, units_saved=round(1 - left, 4), smallest_lift=_rounded(lift and lift * left**0.5))
                for line, left in variance_left.items()
            ),
        )


@dataclass(frozen=True, kw_only=True)
class Audit:
    as_of: date
    seed: int
    metrics: tuple[MetricAudit, ...]
    errors: dict[str, str]
    """By experiment, why its data could not be read."""
