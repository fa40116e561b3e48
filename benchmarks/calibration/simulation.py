"""The simulation of one setting, with no effect and with a real one, read by abreport's rule and four rivals."""

import zlib
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from benchmarks.calibration.regulars import default_effect
from benchmarks.calibration.settings import MIN_DAYS, Setting
from benchmarks.calibration.worlds import NO_NOISE, Chance
from pipeline.analysis.decision.rule import DecisionRule
from pipeline.model.aggregates import Counts, Floats
from pipeline.stats.arrays import Flags, each, quiet
from pipeline.stats.classical import t_test
from pipeline.stats.effect import Effect, effect
from pipeline.stats.evidence import DEFAULT_PRIOR, Evidence, LiftPrior

RULES = ("abreport", "p < 0.05 nightly", "95% chance nightly", "one look", "GrowthBook")

_ALPHA = 0.05
_BATCH = 250


@dataclass(frozen=True)
class Outcome:
    """The results of one setting. Each dictionary has a value for each of RULES."""

    setting: Setting
    runs: int
    """The number of runs with no effect."""
    false_winners: dict[str, float]
    lift: float | None = None
    found: dict[str, float] | None = None
    days: dict[str, float] | None = None
    """The mean night of the first win, in the runs that found the effect."""
    coverage: float | None = None
    """The share of runs whose interval holds the true lift on the last night."""
    coverage_throughout: float | None = None
    """The share of runs whose interval holds the true lift on every night."""


def _arms(setting: Setting, chance: Chance, runs: int, lift: float) -> tuple[Effect, Floats]:
    """Draw the effects and both arms' units, as [night, run, challenger]. Only the first challenger has the lift."""
    control, challenger = setting.traffic(runs)
    arms = [(control, 0.0), (challenger, lift)] + [(challenger, 0.0)] * (setting.challengers - 1)
    drawn = each(
        lambda *arrays: np.stack([array.swapaxes(0, 1) for array in arrays], 2),
        *(setting.world.draw(chance, traffic, size) for traffic, size in arms),
    )
    units = drawn.n.sum(-1)
    effects = default_effect(drawn) if setting.is_adjusted else effect(drawn[:, :, :1], drawn[:, :, 1:])
    return effects, units[..., :1] + units[..., 1:]


def detectable_lift(setting: Setting) -> float:
    """Return the lift for which one look on the last day has 80% power, by the usual normal formula."""
    needed, lift = ndtri(1 - _ALPHA / 2 / setting.challengers) + ndtri(0.8), 0.05
    for _ in range(8):
        truth = _arms(setting, NO_NOISE, 1, lift)[0]
        lift *= needed / (truth.difference / np.sqrt(truth.own.difference))[-1, 0, 0]
    return float(lift)


@dataclass(frozen=True)
class _Nights:
    """What the rules say on each night of each run. The arrays start with the axes [night, run]."""

    wins: Flags
    """[night, run, rule, challenger]"""
    low: Floats
    """The lower end of the interval of the first challenger's lift, with no call standing."""
    high: Floats


def first_calls(rule: DecisionRule, nights: Counts, effects: Effect) -> tuple[Flags, Evidence]:
    """Return which challenger would ship, as [night, run, challenger], and the evidence.

    Standing calls are ignored, since they can prolong a win but never start one.
    """
    evidence, position = rule.test(effects, rule.threshold(nights[:, None, None]), 0.0, lower_is_better=False)
    return rule.decide(nights[:, None], position).winner[..., None] == np.arange(rule.challengers), evidence


def growthbook_wins(effects: Effect, units: Floats) -> Flags:
    """Return where GrowthBook's sequential test names a winner. `units` counts both arms.

    The test has its default settings (α = 0.05, tuned for 5,000 units), and uses each arm's own variance.
    """
    x = units * (-2 * np.log(_ALPHA) + np.log(1 - 2 * np.log(_ALPHA))) / 5000
    z_squared = effects.difference**2 / effects.own.difference
    return (effects.difference > 0) & (z_squared * x / (2 * (x + 1)) - np.log(x + 1) / 2 > -np.log(_ALPHA))


@quiet
def _read(setting: Setting, effects: Effect, units: Floats, prior: LiftPrior) -> _Nights:
    nights = np.arange(1, len(units) + 1)
    rule = DecisionRule(calendar=setting.calendar, challengers=setting.challengers, prior=prior)
    ships, evidence = first_calls(rule, nights, effects)

    # Only a large z can have a small p-value, and Student's t is slow.
    z = effects.difference / np.sqrt(effects.own.difference)
    p_value, ahead = np.ones(z.shape), (nights >= MIN_DAYS)[:, None, None] & (z > ndtri(0.95))
    p_value[ahead] = t_test(z[ahead], np.ones(1), effects.degrees_of_freedom[ahead]).p_value
    wins = (
        ships,
        p_value < _ALPHA,
        ahead,
        (p_value < _ALPHA / setting.challengers) & (nights == nights[-1])[:, None, None],
        ahead & growthbook_wins(effects, units),
    )
    return _Nights(np.stack(wins, 2), evidence.lift_low[..., 0], evidence.lift_high[..., 0])


def _many(setting: Setting, runs: int, lift: float, seed: int, prior: LiftPrior) -> _Nights:
    # The setting is part of the seed, so that `--only` repeats the figures of the whole table.
    chance = np.random.default_rng([seed, zlib.crc32(repr(setting).encode()), lift != 0])
    sizes = np.diff(
        [*range(0, runs, _BATCH // 5 if setting.draws_rows or setting.course.nights > 100 else _BATCH), runs]
    )
    batches = (_read(setting, *_arms(setting, chance, size, lift), prior) for size in sizes)
    return each(lambda *arrays: np.concatenate(arrays, 1), *batches)


def simulate(setting: Setting, runs: int, seed: int = 0, prior: LiftPrior = DEFAULT_PRIOR) -> Outcome:
    """Simulate `runs` experiments with no effect, and a quarter as many with one. A win on any night counts."""
    false_winners = _by_rule(_many(setting, runs, 0.0, seed, prior).wins.any((0, 3)).mean(0))
    if not setting.has_effect:
        return Outcome(setting, runs, false_winners)

    lift = detectable_lift(setting)
    truth = _arms(setting, NO_NOISE, 1, lift)[0].lift[..., 0]
    nights = _many(setting, runs // 4, lift, seed, prior)
    real = nights.wins[..., 0]
    found = real.any(0)
    # A night without an interval claims nothing.
    missed = (nights.low > truth) | (nights.high < truth)
    return Outcome(
        setting,
        runs,
        false_winners,
        lift=float(truth[-1, 0]),
        found=_by_rule(found.mean(0)),
        days=_by_rule(((real.argmax(0) + 1) * found).sum(0) / np.maximum(found.sum(0), 1)),
        coverage=float(1 - missed[-1].mean()),
        coverage_throughout=float(1 - missed.any(0).mean()),
    )


def _by_rule(values: Floats) -> dict[str, float]:
    return dict(zip(RULES, values.tolist(), strict=True))
