"""Applies the decision rule to one metric's A/A splits for false winners, and with an added lift for power."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pipeline.analysis.decision.replay import Series, read_nightly
from pipeline.analysis.decision.rule import DecisionRule
from pipeline.analysis.measurement.baseline import Baseline
from pipeline.model.aggregates import Counts, Floats, Moments
from pipeline.stats import classical
from pipeline.stats.arrays import Flags, quiet
from pipeline.stats.effect import Effect, effect
from pipeline.stats.power import USUAL_POWER, largest_gain, least_with_power, sd_factor

Rerandomizer = Callable[[np.random.Generator, int], Moments]

_GROUPS_AT_ONCE = 250_000
_MOST_RUNS_AT_ONCE = 1000


@dataclass(frozen=True)
class SimulationOutcome:
    winners: int
    """The number of runs in which a challenger was called the winner on some night."""
    p_winners: int
    """The number of runs in which a challenger was ahead with p < 0.05 on some night that allows a win."""
    p_values: Floats
    """The last night's p-values of all runs and challengers, without the undefined ones."""
    smallest_gain: float | None


@dataclass(frozen=True)
class AASimulation:
    """The A/A test of one metric, which is judged as if it were the primary."""

    metric: Baseline
    weights: Floats
    """[variant, phase] Each variant's share of the units."""
    rule: DecisionRule
    nights: Counts

    def run(self, rerandomize: Rerandomizer, runs: int, seed: int) -> SimulationOutcome:
        rng = np.random.default_rng(seed)
        at_once = np.clip(_GROUPS_AT_ONCE // (len(self.nights) * self.weights.size), 100, _MOST_RUNS_AT_ONCE)
        winners, p_winners, p_values, smallest = 0, 0, [], None
        for done in range(0, runs, at_once):
            splits = rerandomize(rng, min(at_once, runs - done))
            effects = self._effect(splits)
            p = self._p_values(effects, is_plain=splits.columns == ("value",) and splits.n.shape[-1] == 1)
            ahead = effects.difference < 0 if self.metric.lower_is_better else effects.difference > 0
            read = self.rule.calendar.allows_win(self.nights)
            winners += int(self._wins(effects).any((0, 2)).sum())
            p_winners += int((ahead & (p < 0.05))[read].any((0, 2)).sum())
            p_values.append(p[-1][np.isfinite(p[-1])])
            smallest = smallest if done else self._smallest_gain(splits, effects)
        return SimulationOutcome(winners, p_winners, np.concatenate(p_values), smallest)

    def _effect(self, splits: Moments) -> Effect:
        return effect(splits[:, :, :1], splits[:, :, 1:], has_negatives=self.metric.has_negatives)

    def _wins(self, effects: Effect) -> Flags:
        series = Series(effects, lower_is_better=self.metric.lower_is_better)
        winner = read_nightly(self.rule, self.nights, series).ruling.winner
        return np.equal(winner[..., None], np.arange(len(self.weights) - 1))

    def _p_values(self, effects: Effect, *, is_plain: bool) -> Floats:
        if self.metric.is_rate and is_plain:
            # Pearson's chi-squared is the square of this z.
            return classical.z_test(effects.difference, effects.pooled.difference).p_value
        return classical.t_test(effects.difference, effects.own.difference, effects.degrees_of_freedom).p_value

    def _smallest_gain(self, splits: Moments, effects: Effect) -> float | None:
        """Return the smallest gain in the smallest challenger that the whole experiment detects with 80% power."""
        metric, tested = self.metric, int(self.weights[1:].sum(1).argmin())
        errors = effects.standard_error[-1, :, tested]
        if not metric.mean or not (errors > 0).any():
            return None

        def power(gain: float) -> float:
            planted = self._planted(splits, tested + 1, -gain if metric.lower_is_better else gain)
            return float(self._wins(self._effect(planted))[..., tested].any(0).mean())

        guess = 3 * float(np.median(errors[errors > 0])) / abs(metric.mean) * self.weights[0].mean() ** 0.5
        most = largest_gain(metric.mean, is_rate=metric.is_rate, lower_is_better=metric.lower_is_better)
        return least_with_power(power, USUAL_POWER, guess, 1e-9, max(most, 1e-9))

    @quiet
    def _planted(self, splits: Moments, variant: int, lift: float) -> Moments:
        """Scale the splits from the control's size to the whole experiment's, and add a lift to one variant."""
        metric, growth = self.metric, 1 / self.weights[0]
        centre = splits[:, :1].pool(2).mean[:, :, None]
        value, lifted = centre[:, :, 0, :, 0], np.s_[:, :, variant, :, 0]
        shift, wider = np.zeros(splits.mean[:, :1].shape), np.ones(splits.mean[:, :1].shape)
        shift[lifted] = lift * np.abs(value)
        if "denominator" in splits.columns:
            # A unit without a denominator has no value to raise, so a ratio's lift multiplies.
            wider[lifted] = 1 + lift * np.sign(value)
        else:
            wider[lifted] = sd_factor(value, lift, is_rate=metric.is_rate, has_negatives=metric.has_negatives)
        mean = centre + shift + (splits.mean - centre) * wider / np.sqrt(growth)[:, None]
        scatter = splits.scatter * wider[..., :, None] * wider[..., None, :] * growth[:, None, None]
        return Moments(splits.columns, splits.n * growth, np.where(splits.n[..., None] > 0, mean, 0), scatter)
