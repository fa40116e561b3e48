"""The result types of an audit, whose fields `abreport audit --json` prints."""

from dataclasses import dataclass, replace
from datetime import date
from typing import Self

import numpy as np
from scipy.special import betaincinv

from pipeline.audit.simulation import SimulationOutcome
from pipeline.model.results import Role

PROMISED_RATE = 0.025
# The confidence level is high because an audit tests many metrics, and a sound one should rarely be flagged.
CONFIDENCE = 0.99
_BINS = 10


def _rounded(lift: float | None) -> float | None:
    """Round to three digits. Further digits are noise, and change with the order in which SQL adds up rows."""
    return lift and float(f"{lift:.3g}")


@dataclass(frozen=True, kw_only=True)
class Remedy:
    """A setting that would reduce a metric's variance, such as a cap."""

    setting: str
    """The config line to add to the metric."""
    units_saved: float
    """The share by which the sample size for the same power would fall."""
    smallest_lift: float | None


@dataclass(frozen=True, kw_only=True)
class MetricAudit:
    experiment: str
    metric: str
    role: Role
    units: int
    """The number of the control's units whose window has closed."""
    nights: int
    runs: int = 0
    false_winners: int | None = None
    """The runs in which a challenger was called the winner on some night."""
    false_winner_rate: float | None = None
    false_winner_rate_low: float | None = None
    false_winner_rate_high: float | None = None
    flagged: bool = False
    """Whether the false-winner rate's whole confidence interval lies above the promised 2.5%."""
    nightly_p_winners: int | None = None
    """The runs in which p < 0.05, read every night, would have named a winner."""
    p_value_histogram: tuple[int, ...] = ()
    """The last night's p-values, in tenths from 0 to 1."""
    smallest_lift: float | None = None
    """The minimum detectable lift at 80% power. It is negative where lower is better."""
    remedies: tuple[Remedy, ...] = ()
    missing: str | None = None
    """The reason why the metric could not be audited."""

    def with_outcome(
        self, outcome: SimulationOutcome, runs: int, *, lower_is_better: bool, variance_left: dict[str, float]
    ) -> Self:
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
            flagged=low > PROMISED_RATE,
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
