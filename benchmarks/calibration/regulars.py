"""Simulated customers with orders before entry, and the standard CUPED adjustment for those orders."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from benchmarks.calibration.worlds import NO_NOISE, Chance, Traffic
from pipeline.model.aggregates import DAYS_IN, Column, Floats, Moments
from pipeline.stats.adjustment import is_worthwhile, without_covariates
from pipeline.stats.arrays import choose
from pipeline.stats.effect import Effect, effect

NONZERO, ANY_PAST = "nonzero", "any_past"
"""Indicator columns: the unit has an outcome, and the unit has a past. Only the second is a covariate."""

_CUSTOMERS = 200_000


def covariates(rows: tuple[Floats, Floats], totals: tuple[Floats, Floats] | None) -> dict[Column, Floats]:
    """Return the standard covariates of the last 28 and 91 days, without the days since entry. Sums give `totals`."""
    past = {ANY_PAST: (rows[1] > 0).astype(float)}
    for days, count, total in zip((28, 91), rows, totals or rows, strict=True):
        past |= {f"total_{days}": total, f"root_rows_{days}": np.sqrt(count)}
    return past | ({"root_total": np.sqrt(totals[1])} if totals else {})


def default_effect(arms: Moments) -> Effect:
    """Compare arms [night, run, variant, phase], with the adjustment on the nights when a real run would use it."""
    plain = without_covariates(arms)
    everyone = arms.pool(2).pool(2)
    counts = [everyone.n * everyone.mean[..., arms.columns.index(column)] for column in (NONZERO, ANY_PAST)]
    arms = arms.only({column: column for column in arms.columns if column != NONZERO})
    adjusts = is_worthwhile(arms.pool(2), *counts)[..., None]
    return choose(adjusts, effect(arms[:, :, :1], arms[:, :, 1:]), effect(plain[:, :, :1], plain[:, :, 1:]))


def from_sums(columns: tuple[Column, ...], sums: Floats) -> Moments:
    """Return the moments from sums of cross products [..., 1 + column, 1 + column], whose first column is all 1."""
    n = sums[..., 0, 0]
    mean = sums[..., 0, 1:] / np.maximum(n, 1e-9)[..., None]
    return Moments(columns, n, mean, sums[..., 1:, 1:] - sums[..., 0, 1:, None] * mean[..., None, :])


@dataclass(frozen=True)
class Regulars:
    """Each customer has a log-normal rate of orders and a log-normal basket. The window is a week."""

    kind: str
    weekly_orders: float
    """The median customer's rate."""

    @cached_property
    def _customers(self) -> dict[Column, Floats]:
        chance = np.random.default_rng(0)
        rate, basket = chance.lognormal([[np.log(self.weekly_orders)], [3]], [[1.3], [0.8]], (2, _CUSTOMERS))
        week, month, before = orders = chance.poisson(rate * np.array([[1], [4], [9]])).astype(float)
        spent, spent_in_month, spent_before = chance.gamma(orders, basket)
        rows, totals = (month, month + before), (spent_in_month, spent_in_month + spent_before)
        outcomes = {"value": (week > 0).astype(float) if self.kind == "proportion" else spent}
        past = covariates(rows, None if self.kind == "proportion" else totals)
        if self.kind == "ratio":
            outcomes, past = outcomes | {"denominator": week}, past | {"rows_28": rows[0], "rows_91": rows[1]}
        return outcomes | past | {NONZERO: (week > 0).astype(float)}

    def draw(self, chance: Chance, traffic: Traffic, lift: float) -> Moments:
        columns = self._customers | {"value": self._customers["value"] * (1 + lift), DAYS_IN: np.zeros(_CUSTOMERS)}
        table = np.column_stack([np.ones(_CUSTOMERS), *columns.values()])

        def entering(day: int, expected: float) -> Floats:
            units = table[chance.integers(_CUSTOMERS, size=(traffic.runs, max(chance.poisson(expected), 1)))]
            units[..., -1] = day
            return units.swapaxes(1, 2) @ units

        if chance is NO_NOISE:
            days = list(traffic.daily[:, None, None, None] * (table.T @ table / _CUSTOMERS))
        else:
            days = [entering(day, expected) for day, expected in enumerate(traffic.daily)]
        sums = traffic.so_far(np.stack(days, 1).reshape(traffic.runs, len(days), -1))
        return from_sums(tuple(columns), sums.reshape(*sums.shape[:-1], table.shape[1], -1))
