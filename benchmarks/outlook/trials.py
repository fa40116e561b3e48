"""Simulated experiments whose true lifts follow the prior, with their nightly verdicts and aggregates."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

import numpy as np

from benchmarks.calibration.settings import MIN_DAYS, NIGHTS
from pipeline.analysis.decision.replay import Series, read_nightly
from pipeline.analysis.decision.rule import Calendar, DecisionRule, Ruling
from pipeline.config import Config
from pipeline.model.aggregates import Aggregates, Counts, Floats, MetricAggregates, Moments, Segment
from pipeline.stats.effect import Effect, effect
from pipeline.stats.evidence import DEFAULT_PRIOR

DAYS = [date(2026, 3, 1) + timedelta(days=day) for day in range(2 * NIGHTS)]
RATE = 0.1


@dataclass(frozen=True)
class Trial:
    """An experiment of 28 days on conversion rates, whose true lifts are drawn from the default prior."""

    units: int = 200_000
    window: int | None = 1
    challengers: int = 1
    break_even: float = 0.0
    margin: float | None = None
    """The margin of the one guardrail, or None for no guardrail."""
    ramp: bool = False
    """Whether the split goes from 90/10 to 50/50 on day 15."""
    runs_out: bool = False
    """Half of all units enter in the first four days, as regulars do."""

    @property
    def wait(self) -> int:
        return (self.window or 1) - 1

    @property
    def phase_of_day(self) -> Counts:
        return ((np.arange(NIGHTS) >= 14) & self.ramp).astype(int)

    @property
    def weights(self) -> Floats:
        arms = self.challengers + 1
        return np.array([[0.9, 0.5], [0.1, 0.5]]) if self.ramp else np.full((arms, 1), 1 / arms)

    def config(self) -> Config:
        metric: dict[str, Any] = {"source": "rows", "kind": "proportion", "window": self.window and f"{self.window}d"}
        experiment = {"source": "rows", "variant": "variant", "control": "a", "primary": "primary"}
        keys: dict[str, Any] = {"start": DAYS[0], "end": DAYS[NIGHTS - 1], "break_even": f"{self.break_even:%}"}
        keys["guardrails"] = ["guardrail"] * bool(self.margin)
        keys["phases"] = [{"from": DAYS[14], "split": {"a": 50, "b": 50}}] * self.ramp
        return Config.model_validate(
            {
                "sources": {"rows": {"path": "rows.csv", "unit": "id", "time": "day"}},
                "metrics": {"primary": metric, "guardrail": metric | {"margin": f"{self.margin or 0:%}"}},
                "experiments": {"trial": experiment | keys},
            }
        )


TRIALS = {
    "200,000 units": Trial(),
    "10,000 units, 7-day window": Trial(units=10_000, window=7),
    "no window": Trial(window=None),
    "break-even 2%": Trial(break_even=0.02),
    "3 challengers": Trial(challengers=3),
    "guardrail, margin 3%": Trial(margin=0.03),
    "ramp": Trial(ramp=True),
    "entry runs out": Trial(runs_out=True),
}


def rates(n: Floats, hits: Floats) -> Moments:
    rate = hits / np.maximum(n, 1)
    return Moments(("value",), n, rate[..., None], (hits * (1 - rate))[..., None, None])


@dataclass(frozen=True)
class Runs:
    trial: Trial
    entered: Counts
    """[run, variant, day]"""
    hits: Mapping[str, Floats]
    """[night, run, variant, day] by metric"""
    lifts: Floats
    """[run, challenger] the primary's true lifts"""

    def _counted(self, metric: str, nights: Any, runs: Any) -> tuple[Floats, Floats]:
        closed = np.arange(NIGHTS) <= nights - self.trial.wait
        return self.entered[runs] * closed.astype(float), self.hits[metric][np.squeeze(nights), runs] * closed

    def _by_phase(self, n: Floats, hits: Floats) -> Moments:
        in_phase = self.trial.phase_of_day[:, None] == np.unique(self.trial.phase_of_day)
        return rates(n @ in_phase, hits @ in_phase)

    def effects(self, metric: str) -> Effect:
        nights = np.arange(NIGHTS + self.trial.wait).reshape(-1, 1, 1, 1)
        arms = self._by_phase(*self._counted(metric, nights, np.s_[:]))
        return effect(arms[:, :, :1], arms[:, :, 1:])

    def ruling(self) -> Ruling:
        trial, night = self.trial, np.arange(1, NIGHTS + self.trial.wait + 1)
        rule = DecisionRule(
            calendar=Calendar.of(end=NIGHTS, min_days=MIN_DAYS, waits=[trial.wait], keeps_growing=not trial.window),
            challengers=trial.challengers,
            break_even=trial.break_even,
            margins={"guardrail": trial.margin} if trial.margin else {},
        )
        guardrails = {name: Series(self.effects(name)) for name in rule.margins}
        return read_nightly(rule, night, Series(self.effects("primary")), guardrails).ruling

    def aggregates(self, run: int, night: int) -> Aggregates:
        seen, metrics = min(night + 1, NIGHTS), {}
        for metric in self.hits:
            n, hits = self._counted(metric, night, run)
            metrics[metric] = MetricAggregates(
                Segment((None,), self._by_phase(n, hits)[:, None]), rates(n, hits)[:, :seen]
            )
        return Aggregates(
            as_of=DAYS[night],
            variants=tuple("abcd"[: self.trial.challengers + 1]),
            weights=self.trial.weights,
            days=tuple(DAYS[:seen]),
            phase_of_day=self.trial.phase_of_day[:seen],
            entered=self.entered[run, :, :seen],
            metrics=metrics,
            dates_only=True,
        )


def draw(trial: Trial, runs: int, chance: np.random.Generator, lift: float | None = None) -> Runs:
    """Draw the runs of a trial. Their true lifts come from the prior, unless `lift` fixes them."""
    shape = (1 + np.arange(NIGHTS) / 7.5) ** -2.5 if trial.runs_out else np.ones(NIGHTS)
    daily = trial.units * shape / shape.sum() * trial.weights[:, trial.phase_of_day]
    entered, hits, lifts = chance.poisson(daily, (runs, *daily.shape)), {}, {}
    for metric in ("primary", "guardrail")[: 1 + bool(trial.margin)]:
        sizes = chance.choice([0, *DEFAULT_PRIOR.taus], (runs, trial.challengers), p=DEFAULT_PRIOR.shares)
        factor = np.exp(np.column_stack([np.zeros(runs), chance.normal(0, sizes)])).clip(max=0.9 / RATE)
        if lift is not None:
            factor[:, 1:] = 1 + lift
        if trial.window:
            bought = chance.binomial(entered, RATE * factor[..., None])
            hits[metric] = np.broadcast_to(bought, (NIGHTS + trial.wait, *bought.shape))
        else:
            so_far = [0 * entered]
            for night in range(NIGHTS):
                waiting = (entered - so_far[-1]) * (np.arange(NIGHTS) <= night)
                so_far.append(so_far[-1] + chance.binomial(waiting, RATE / 14 * factor[..., None]))
            hits[metric] = np.array(so_far[1:])
        lifts[metric] = factor[:, 1:] - 1
    return Runs(trial, entered, hits, lifts["primary"])
