"""Simulated metrics. Each draws one arm of many experiments, as the aggregates [run, night, phase] of every night.

Most populations are a few dozen kinds of unit. Counting how many of each kind enter is then the same as drawing every
unit, skew and rare large values included, and costs no more for two million units than for five thousand.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from scipy.stats import betabinom, poisson

from pipeline.model.aggregates import Column, Counts, Floats, Moments

Chance = Any
"""A numpy generator, or NO_NOISE."""


class _NoNoise:
    """A stand-in for a random generator that returns each draw's mean, which gives the true effect and variance."""

    def poisson(self, mean: Floats, size: tuple[int, ...]) -> Floats:
        return np.broadcast_to(mean, size)

    def binomial(self, n: Floats, p: Floats) -> Floats:
        return n * p

    def multinomial(self, n: Floats, shares: Floats) -> Floats:
        return n[..., None] * shares

    def gamma(self, shape: Floats) -> Floats:
        return shape


NO_NOISE = _NoNoise()


@dataclass(frozen=True)
class Traffic:
    """The units that enter one arm on each day."""

    runs: int
    daily: Floats
    """[day] the units expected"""
    phase_of_day: Counts
    season: Floats
    """[day] a factor on the rate at which that day's units buy"""

    def so_far(self, by_day: Floats) -> Floats:
        """Turn daily counts [run, day, kind] into running totals [run, night, phase, kind]."""
        in_phase = self.phase_of_day[:, None] == np.unique(self.phase_of_day)
        return (by_day[:, :, None] * in_phase[..., None]).cumsum(1, dtype=float)


class World(Protocol):
    def draw(self, chance: Chance, traffic: Traffic, lift: float) -> Moments: ...


def moments_of(counts: Floats, values: dict[Column, Floats]) -> Moments:
    """Return the moments of groups that hold `counts` [..., kind] units of each kind, with `values` [kind]."""
    table = np.column_stack(list(values.values()))
    flat, shape, width = counts.reshape(-1, len(table)), counts.shape[:-1], len(values)
    n = flat.sum(1)
    mean = flat @ table / np.maximum(n, 1e-9)[:, None]
    products = (flat @ (table[:, :, None] * table[:, None]).reshape(len(table), -1)).reshape(-1, width, width)
    scatter = products - n[:, None, None] * mean[:, :, None] * mean[:, None]
    return Moments(tuple(values), n.reshape(shape), mean.reshape(*shape, width), scatter.reshape(*shape, width, width))


def normal_grid(low: float, high: float, points: int) -> tuple[Floats, Floats]:
    z = np.linspace(low, high, points)
    weights = np.exp(-(z**2) / 2)
    return z, weights / weights.sum()


@dataclass(frozen=True)
class Population:
    """Kinds of unit whose values are complete when they are first counted, as with a window."""

    shares: Callable[[float], Floats]
    """A function from a factor on the rate of buying to each kind's share of the units."""
    values: dict[Column, Floats]
    lift_scales_value: bool = False
    """Whether a lift scales each unit's value. Otherwise it scales the rate of buying."""

    def draw(self, chance: Chance, traffic: Traffic, lift: float) -> Moments:
        rate, size = (1, 1 + lift) if self.lift_scales_value else (1 + lift, 1)
        expected = traffic.daily[:, None] * np.array([self.shares(rate * season) for season in traffic.season])
        counts = traffic.so_far(chance.poisson(expected, (traffic.runs, *expected.shape)))
        return moments_of(counts, self.values | {"value": self.values["value"] * size})


def conversion(rate: float) -> Population:
    return Population(lambda factor: np.array([1 - rate * factor, rate * factor]), {"value": np.array([0.0, 1.0])})


def revenue(rate: float = 0.05, sigma: float = 1.5) -> Population:
    """Few buy, and what they spend is log-normal out to 5.25 sigma: the largest order is 2,600 times the median."""
    z, weights = normal_grid(-3, 5.25, 12)
    amounts = np.r_[0, 30 * np.exp(sigma * z)]
    return Population(lambda factor: np.r_[1 - rate * factor, rate * factor * weights], {"value": amounts})


def order_value() -> Population:
    """Revenue over orders. Each buyer has a log-normal basket of their own, so one buyer's orders are alike."""
    orders, often = np.array([1, 2, 5, 15]), np.array([0.12, 0.05, 0.025, 0.005])
    z, weights = normal_grid(-2, 4, 7)
    buyers = np.outer(often, weights).ravel()
    values = np.r_[0, np.outer(orders, 30 * np.exp(0.7 * z)).ravel()], np.r_[0, orders.repeat(len(z))]
    return Population(
        lambda factor: np.r_[1 - factor * buyers.sum(), factor * buyers],
        {"value": values[0], "denominator": values[1]},
        lift_scales_value=True,
    )


def visits_with_past() -> Population:
    """A skewed count and the same count before entry, which share each unit's log-normal rate."""
    levels, edges = np.array([0, 1, 2.5, 6, 15, 50]), np.array([0, 1, 3, 9, 27, np.inf])
    z, weights = normal_grid(-3, 4, 29)
    given_rate = np.diff(poisson.cdf(edges, np.exp(1.2 * z - 0.5)[:, None]), prepend=0)
    shares = np.einsum("r,ri,rj->ij", weights, given_rate, given_rate).ravel()
    now, before = (grid.ravel() for grid in np.meshgrid(levels, levels))
    return Population(lambda _: shares, {"value": now, "value_before": before}, lift_scales_value=True)


def ratings() -> Population:
    """A mean rating of 1 to 5 stars. A tenth of units rate, 1 to 10 times, and each always gives the same stars."""
    rows, often = np.array([1, 3, 10]), np.array([0.07, 0.025, 0.005])
    stars, given = np.arange(1.0, 6), np.array([0.1, 0.03, 0.07, 0.2, 0.6])
    shares = np.r_[1 - often.sum(), np.outer(often, given).ravel()]
    values = {"value": np.r_[0, np.outer(rows, stars).ravel()], "denominator": np.r_[0, rows.repeat(len(stars))]}
    return Population(lambda _: shares, values, lift_scales_value=True)


def active_days() -> Population:
    """A unit's active days out of seven. Most units have none, and a few have nearly all."""
    days = np.arange(8)
    return Population(lambda factor: betabinom.pmf(days, 7, 0.3 * factor, 2 - 0.3 * factor), {"value": days * 1.0})


_PRICES, _PAYING = np.array([0.0, 9, 29, 299]), np.array([0.06, 0.03, 0.003])


def last_price() -> Population:
    return Population(lambda factor: np.r_[1 - factor * _PAYING.sum(), factor * _PAYING], {"value": _PRICES})


def days_to_act() -> Population:
    """The days until a unit acts, up to seven. Two fifths act, mostly at once, and a lift means that fewer do."""
    days, acting = np.array([0.01, 0.1, 1, 3, 6, 7]), np.array([0.15, 0.1, 0.08, 0.05, 0.02])
    return Population(lambda factor: np.r_[acting / factor, 1 - acting.sum() / factor], {"value": days})


@dataclass(frozen=True)
class Replaced:
    """A latest value without a window. Each day, a share of the units draw theirs afresh."""

    daily_share: float

    def draw(self, chance: Chance, traffic: Traffic, lift: float) -> Moments:
        values, shares = np.arange(1.0, 6) * (1 + lift), np.array([0.3, 0.3, 0.2, 0.1, 0.1])
        held, nights = np.array(chance.poisson(np.zeros(1), (traffic.runs, len(values)))), []
        for units in traffic.daily:
            leaving = chance.binomial(held, self.daily_share)
            drawing = leaving.sum(1) + chance.poisson(units, (traffic.runs,))
            held = held - leaving + chance.multinomial(drawing, shares)
            nights.append(held[:, None].astype(float))
        return moments_of(np.stack(nights, 1), {"value": values})


@dataclass(frozen=True)
class NoWindow:
    """Units that go on buying after they enter, so that every night changes the values of units already counted."""

    shares: tuple[float, ...]
    """[kind]"""
    daily_chance: tuple[float, ...]
    price: tuple[float, ...]
    most: int
    """The purchases that count: 1 for a proportion."""

    def draw(self, chance: Chance, traffic: Traffic, lift: float) -> Moments:
        shape = (traffic.runs, len(self.shares))
        buying = np.array(self.daily_chance)[:, None] * (1 + lift)
        held = np.array(chance.poisson(np.zeros(1), (*shape, self.most + 1)))
        nights = []
        for units in traffic.daily:
            held[..., 0] += chance.poisson(units * np.array(self.shares), shape)
            bought = chance.binomial(held[..., :-1], buying)
            held[..., :-1] -= bought
            held[..., 1:] += bought
            nights.append(held.reshape(traffic.runs, 1, -1).astype(float))
        return moments_of(np.stack(nights, 1), {"value": np.outer(self.price, np.arange(self.most + 1)).ravel()})
