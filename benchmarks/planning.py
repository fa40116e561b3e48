"""A test of whether the plans of `abreport plan` deliver the power that they state. `make calibration` prints it.

Each plan is carried out on drawn units, and read by the formulas of docs/method.md. They are written here a second
time, so that no fault can be shared with the code that plans.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.special import ndtr

from benchmarks.tables import MarkdownTable
from pipeline.analysis.measurement.baseline import Baseline
from pipeline.model.aggregates import Floats
from pipeline.planning import ExperimentPlan, plan
from pipeline.planning.design import Design
from pipeline.planning.solver import solve

_TAUS, _WEIGHTS = np.array([0.003, 0.01, 0.03, 0.1, 0.3, 1]), np.array([0.1, 0.15, 0.25, 0.25, 0.15, 0.1])


@dataclass(frozen=True)
class Buyers:
    """A share of units buy, and each spends one of these amounts. A lift brings more buyers."""

    rate: float
    amounts: tuple[float, ...] = (1.0,)
    shares: tuple[float, ...] = (1.0,)
    spend_more: bool = False
    """Whether a lift makes every amount larger instead."""

    def moment(self, power: int) -> float:
        return self.rate * float(np.power(self.amounts, power) @ self.shares)

    @property
    def options(self) -> dict[str, float]:
        spread = {"sd": (self.moment(2) - self.moment(1) ** 2) ** 0.5} if len(self.amounts) > 1 else {}
        return {"baseline": self.moment(1)} | spread

    def draw(self, chance: np.random.Generator, daily: float, lift: float, shape: tuple[int, int]) -> Floats:
        """Draw one arm's running totals, as [(units, sum, sum of squares), run, day]."""
        rate, size = (self.rate, 1 + lift) if self.spend_more else (self.rate * (1 + lift), 1)
        kinds = chance.poisson(daily * np.r_[1 - rate, rate * np.array(self.shares)], (*shape, len(self.amounts) + 1))
        return np.stack([kinds.cumsum(1) @ (size * np.r_[0, self.amounts]) ** power for power in (0, 1, 2)])


@dataclass(frozen=True)
class Case:
    buyers: Buyers
    options: dict[str, Any] = field(default_factory=dict)
    margin: float | None = None
    """The margin of a guardrail, which is a rate like the primary and does not move."""

    def plan(self) -> ExperimentPlan:
        if self.margin is None:
            return plan(**self.buyers.options, **self.options)
        rate = Baseline(mean=self.buyers.rate, variance=self.buyers.rate * (1 - self.buyers.rate), is_rate=True)
        design = Design(primary=rate, guardrails=(replace(rate, margin=self.margin),))
        return solve(design, self.options["lift"], None, [self.options["daily"]], 0.8)


_RATE, _REVENUE = Buyers(0.1), Buyers(0.05, (10, 40, 150, 800), (0.4, 0.4, 0.18, 0.02))
CASES = {
    "10% rate": Case(_RATE, {"lift": 0.05, "daily": 2000}),
    "the lift, in 14 days": Case(_RATE, {"days": 14, "daily": 5000}),
    "the traffic, for 90% power": Case(_RATE, {"lift": 0.02, "days": 21, "power": 0.9}),
    "50% power": Case(_RATE, {"lift": 0.1, "daily": 1000, "power": 0.5}),
    "rare, and doubled": Case(Buyers(0.005), {"lift": 1.0, "daily": 500}),
    "70% rate that should fall": Case(Buyers(0.7), {"lift": 0.05, "daily": 200, "better": "lower"}),
    "90/10": Case(_RATE, {"lift": 0.15, "daily": 2000, "split": "90/10"}),
    "3 challengers": Case(_RATE, {"lift": 0.1, "daily": 3000, "challengers": 3}),
    "break-even of 5%": Case(_RATE, {"lift": 0.15, "daily": 2000, "break_even": 0.05}),
    "7-day window": Case(_RATE, {"lift": 0.1, "daily": 2000, "window": "7d"}),
    "half a year": Case(_RATE, {"lift": 0.05, "daily": 700}),
    "guardrail with a 6% margin": Case(_RATE, {"lift": 0.1, "daily": 2000}, margin=0.06),
    "skewed revenue": Case(_REVENUE, {"lift": 0.1, "daily": 10_000}),
    "skewed revenue, 90/10": Case(_REVENUE, {"lift": 0.1, "daily": 30_000, "split": "90/10"}),
    "skewed revenue, by larger orders": Case(replace(_REVENUE, spend_more=True), {"lift": 0.05, "daily": 40_000}),
    "skewed revenue, large lift": Case(_REVENUE, {"lift": 0.4, "daily": 1000}),
}


def _needed_z(s: Floats, threshold: Floats) -> Floats:
    """Return the z [run, day] at which the Bayes factor meets the threshold, by interpolation in a table."""
    z, sizes = np.linspace(0, 12, 1201)[:, None], np.geomspace(1e-4, 1, 200)
    ratios = [(_TAUS / size) ** 2 for size in sizes]
    factors = [2 * np.exp(z**2 * r / (1 + r) / 2) * ndtr(z * np.sqrt(r / (1 + r))) / np.sqrt(1 + r) for r in ratios]
    needed, logs = np.empty(s.shape), [np.log(factor @ _WEIGHTS) for factor in factors]
    for level in np.unique(threshold):
        table = [np.interp(np.log(level), log, z[:, 0]) for log in logs]
        needed[:, threshold == level] = np.interp(np.log(s[:, threshold == level]), np.log(sizes), table)
    return needed


@np.errstate(all="ignore")
def _proven(control: Floats, other: Floats, bar: float, way: int, threshold: Floats) -> tuple[Floats, Floats]:
    """Return, as [run, day], whether the gain is proven to be above the bar, and the gain itself."""
    (n, mean, own), (other_n, other_mean, other_own), (_, middle, both) = (
        (units, total / units, (squares - total**2 / units) / (units - 1))
        for units, total, squares in (control, other, control + other)
    )
    pooled = both * (1 / n + 1 / other_n) > own / n + other_own / other_n
    first, second = np.where(pooled, both, own) / n, np.where(pooled, both, other_own) / other_n
    z, factor = _needed_z(np.sqrt(first + second) / middle, threshold), 1 + way * bar
    return way * (other_mean - factor * mean) > z * np.sqrt(second + factor**2 * first), way * (other_mean - mean)


def delivered(case: Case, planned: ExperimentPlan, runs: int, seed: int = 1) -> float:
    """Return the share of runs in which the first challenger, which has the lift, is shipped on some night."""
    chance, shape, way = np.random.default_rng(seed), (runs, planned.days), 1 if planned.lift > 0 else -1
    day = np.arange(1, planned.days + 1)
    threshold = np.where(day == planned.days, 3.2, 6 * planned.days / day) * (len(planned.split) - 1)

    def arms(lift: float) -> list[Floats]:
        shares = enumerate(planned.split)
        return [case.buyers.draw(chance, planned.daily * share, lift * (at == 1), shape) for at, share in shares]

    control, *others = arms(planned.lift)
    proofs = [_proven(control, other, planned.break_even, way, threshold) for other in others]
    wins, gains = np.array(proofs).swapaxes(0, 1)
    ships = (wins[0] > 0) & (np.where(wins, gains, -np.inf).argmax(0) == 0) & (day >= min(7, planned.days))
    if case.margin:
        ships &= _proven(*arms(0), -case.margin, 1, threshold)[0]
    return float(ships.any(1).mean())


def power_table(runs: int, seed: int) -> MarkdownTable:
    rows = []
    for name, case in CASES.items():
        found = case.plan()
        powers = f"{found.power:.1%}", f"{delivered(case, found, runs, seed):.1%}"
        rows.append([name, f"{found.lift:.1%}", found.days, f"{found.units_per_variant:,}", *powers])
    header = "case", "lift", "days", "units a variant", "stated power", "delivered"
    return MarkdownTable("The power that `abreport plan` states", header, rows)
