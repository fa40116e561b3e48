"""Simulate eight weeks of a web shop: who visits, what they are shown, and what they then do."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd
from numpy.random import RandomState
from numpy.typing import NDArray

from pipeline.commands.demo.experiments import EXPERIMENTS, UNREGISTERED, DemoExperiment, Dial

FIRST_DAY = -55
_DAY = 86_400
_DEVICES = {"phone": 0.58, "desktop": 0.35, "tablet": 0.07}
_COUNTRIES = {"DE": 0.38, "FR": 0.22, "NL": 0.16, "ES": 0.14, "PL": 0.10}

Indices = NDArray[np.int64]
Flags = NDArray[np.bool_]
Dials = defaultdict[Dial, NDArray[np.float64]]


@dataclass(frozen=True)
class _Visits:
    """Parallel arrays with one item per visit, sorted by visitor and then by time."""

    visitor: Indices
    second: Indices
    """The visit's time in seconds from the start of day 0, and so negative on earlier days."""
    on_phone: Flags

    def firsts(self, among: Flags) -> Indices:
        """Return the index of each visitor's first visit among those for which `among` is true."""
        places = np.flatnonzero(among)
        return places[np.diff(self.visitor[places], prepend=-1) > 0]


def simulate(last_day: date, visitors: int = 90_000, seed: int = 1) -> dict[str, pd.DataFrame]:
    """Return the shop's tables by file name. Another `last_day` shifts every time and changes nothing else."""
    # Unlike Generator, RandomState promises the same draws in every version of numpy.
    random, saving = RandomState(seed), RandomState([seed, 1])
    people = _people(random, visitors)
    visits = _visits(random, people)
    dials: Dials = defaultdict(lambda: np.ones(len(visits.visitor)))
    happens = np.ones(len(visits.visitor), bool)
    shown = []
    # Experiments go in order of start, so that a visit that one of them prevents is no exposure in a later one.
    for name, trial in sorted(EXPERIMENTS.items(), key=lambda item: item[1].start):
        draws = saving if any(Dial.SAVE in effects for effects in trial.effects.values()) else random
        shown.append(_expose(draws, trial, visits, happens, dials).assign(experiment=name))
    for name, trial in UNREGISTERED.items():
        shown.append(_expose(RandomState([seed, 2]), trial, visits, happens, dials).assign(experiment=name))
    exposures = pd.concat(shown).astype({"experiment": "category", "variant": "category"})
    events, orders = _behave(random, people, visits, happens, dials, saving.rand(len(happens)))

    def dated(rows: pd.DataFrame, time: str) -> pd.DataFrame:
        rows = rows[rows.second < _DAY].sort_values("second", kind="stable")
        stamps = np.datetime64(last_day, "s") + rows.second.to_numpy()
        return rows.assign(visitor_id=people.visitor_id.to_numpy()[rows.visitor], **{time: stamps})

    exposures = dated(exposures.assign(device=people.device.array[exposures.visitor.to_numpy()]), "seen_at")
    orders = dated(orders.assign(customer_id=people.customer_id.to_numpy()[orders.visitor]), "ordered_at")
    orders = orders.assign(order_id=np.arange(len(orders)) + 500_001)
    exported_twice = orders[random.rand(len(orders)) < 0.02]
    orders = pd.concat([orders, exported_twice]).sort_values("order_id")
    return {
        "exposures.parquet": exposures[["visitor_id", "seen_at", "experiment", "variant", "device"]],
        "events.parquet": dated(events, "happened_at")[["visitor_id", "happened_at", "event", "load_ms"]],
        "orders.csv": orders[["order_id", "customer_id", "ordered_at", "amount"]],
        "logins.csv": people.iloc[np.unique(orders.visitor)][["visitor_id", "customer_id"]],
        "visitors.csv": people[["visitor_id", "country", "is_staff"]],
    }


def _people(random: RandomState, count: int) -> pd.DataFrame:
    def pick(shares: dict[str, float]) -> "pd.Categorical[str]":
        return pd.Categorical.from_codes(random.choice(len(shares), count, p=[*shares.values()]), pd.Index(shares))

    is_staff = random.rand(count) < 0.002
    second_device = random.rand(count) < 0.01
    return pd.DataFrame(
        {
            "visitor_id": np.arange(count) + 1_000_001,
            "customer_id": np.arange(count) + 7_000_001 - second_device,
            "device": pick(_DEVICES),
            "country": pick(_COUNTRIES),
            "is_staff": is_staff,
            # These traits stay fixed, so a visitor's past predicts their future and a lookback has something to remove.
            "visits": np.where(is_staff, 60, random.gamma(0.7, 6, count)),
            "interest": 0.7 * random.beta(1.2, 1.8, count),
            "budget": random.lognormal(3.9, 0.4, count),
        }
    )


def _visits(random: RandomState, people: pd.DataFrame) -> _Visits:
    visitor = np.repeat(np.arange(len(people)), random.poisson(people.visits))
    day = random.randint(FIRST_DAY, 1, len(visitor))
    second = day * _DAY + (random.beta(3, 2, len(visitor)) * _DAY).astype(np.int64)
    return _Visits(visitor, second[np.lexsort((second, visitor))], (people.device == "phone").to_numpy()[visitor])


def _expose(random: RandomState, trial: DemoExperiment, visits: _Visits, happens: Flags, dials: Dials) -> pd.DataFrame:
    """Assign visitors, apply the effects to `dials` and `happens` from entry on, and return the logged exposures."""
    live = happens & (visits.second >= trial.start * _DAY)
    if trial.closed is not None:
        live &= visits.second < trial.closed * _DAY
    enrolling = live & (visits.second < (trial.end + 1) * _DAY)
    entries = visits.firsts(enrolling)
    arms = _draw(random, [*trial.split.values()], len(entries))
    if trial.ramp:
        ramped = _draw(random, [*trial.ramp[1].values()], len(entries))
        arms = np.where(visits.second[entries] >= trial.ramp[0] * _DAY, ramped, arms)
    arm_of_visitor = np.full(visits.visitor[-1] + 1, -1)
    arm_of_visitor[visits.visitor[entries]] = arms
    arm = np.where(live, arm_of_visitor[visits.visitor], -1)
    is_entry = np.zeros_like(live)
    is_entry[entries] = True
    entered_at = np.zeros(len(arm_of_visitor))
    entered_at[visits.visitor[entries]] = visits.second[entries]
    days_in = (visits.second - entered_at[visits.visitor]) / _DAY

    for place, variant in enumerate(trial.split):
        for dial, lift in trial.effects.get(variant, {}).items():
            if dial is Dial.RETURN:
                happens &= (arm != place) | is_entry | (random.rand(len(arm)) < 1 + lift)
            else:
                lasting = lift if trial.fades_to is None else trial.fades_to
                dials[dial][arm == place] *= 1 + lasting + (lift - lasting) * np.exp(-days_in[arm == place] / 3)

    logged = is_entry | (enrolling & happens & (random.rand(len(arm)) < 0.1))
    logged &= ~((arm > 0) & visits.on_phone & (random.rand(len(arm_of_visitor)) < trial.unlogged)[visits.visitor])
    variant_names = pd.Categorical.from_codes(arm[logged], pd.Index(trial.split))
    return pd.DataFrame({"visitor": visits.visitor[logged], "second": visits.second[logged], "variant": variant_names})


def _draw(random: RandomState, weights: list[int], count: int) -> Indices:
    return random.choice(len(weights), count, p=np.divide(weights, sum(weights)))


def _behave(
    random: RandomState, people: pd.DataFrame, visits: _Visits, happens: Flags, dials: Dials, saves: NDArray[np.float64]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Draw the events and the orders of the visits."""
    count = len(visits.visitor)
    fills_cart = happens & (random.rand(count) < people.interest.to_numpy()[visits.visitor] * dials[Dial.CART])
    # One draw for both steps, so that every order passed through the checkout.
    resolve = random.rand(count) / dials[Dial.ORDER] / np.where(visits.on_phone, 0.85, 1)
    steps = {
        "view": (happens, 1),
        "error": (happens & (random.rand(count) < 0.04), 20),
        "save": (happens & (saves < 0.12 * dials[Dial.SAVE]), 40),
        "add_to_cart": (fills_cart, 90),
        "checkout": (fills_cart & (resolve < 0.65), 200),
    }
    load_ms = random.lognormal(6.7, 0.45, count) * np.where(visits.on_phone, 1.3, 1) * dials[Dial.LOAD_TIME]
    amount = people.budget.to_numpy()[visits.visitor] * random.lognormal(0, 0.4, count) * dials[Dial.AMOUNT]

    def rows(flags: Flags, delay: int, **columns: NDArray[np.float64]) -> pd.DataFrame:
        every = {"visitor": visits.visitor, "second": visits.second + delay, **columns}
        return pd.DataFrame({name: values[flags] for name, values in every.items()})

    events = pd.concat(
        rows(*step, load_ms=load_ms.round() if name == "view" else load_ms * np.nan).assign(event=name)
        for name, step in steps.items()
    )
    orders = rows(fills_cart & (resolve < 0.45), 320, amount=amount.round(2))
    return events.astype({"event": "category", "load_ms": "Int32"}), orders
