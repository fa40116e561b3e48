"""python -m benchmarks.history FILE: the learned prior and the nightly rule, on real experiments.

FILE is the CSV of the ASOS Digital Experiments Dataset: the running count, mean and variance of 78 experiments.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import logsumexp
from scipy.stats import norm

from benchmarks.calibration.settings import MIN_DAYS
from pipeline.analysis.decision.replay import Series, read_nightly
from pipeline.analysis.decision.rule import Calendar, DecisionRule
from pipeline.analysis.health.effects import DRIFTING
from pipeline.model.aggregates import Floats, Moments
from pipeline.stats import variation
from pipeline.stats.arrays import each, take
from pipeline.stats.effect import Effect, effect
from pipeline.stats.evidence import DEFAULT_PRIOR, LiftPrior, relative_error
from pipeline.stats.learning import fit
from pipeline.stats.shrinkage import belief

_SPLITS = 200


@dataclass(frozen=True)
class Course:
    """One challenger on one metric, at the last reading of each day."""

    experiment: str
    days: Floats
    effect: Effect

    @property
    def z(self) -> Floats:
        return self.effect.difference / self.effect.standard_error

    @property
    def s(self) -> Floats:
        return relative_error(self.effect)


def courses(path: Path) -> list[Course]:
    table = pd.read_csv(path, dtype={"experiment_id": str}).dropna().sort_values("time_since_start")
    found = []
    for (experiment, *_), rows in table.groupby(["experiment_id", "variant_id", "metric_id"]):
        daily = rows.groupby(np.ceil(rows["time_since_start"].round(3))).last()
        arms = []
        for arm in "ct":
            n, mean, variance = (daily[[f"{name}_{arm}"]].to_numpy(float) for name in ("count", "mean", "variance"))
            arms.append(Moments(("value",), n, mean[..., None], (variance * (n - 1))[..., None, None]))
        found.append(Course(str(experiment), daily.index.to_numpy(), effect(*arms)))
    return found


def _halves(course: Course) -> tuple[float, ...] | None:
    """The lift and its error: at half of the final precision, in what came after, and at the end."""
    lifts, precision = course.z * course.s, course.s**-2
    half = np.nanargmin(np.abs(precision / precision[-1] - 0.5))
    rest = precision[-1] - precision[half]
    if not 0.3 < rest / precision[-1] < 0.7:
        return None
    later = (lifts[-1] * precision[-1] - lifts[half] * precision[half]) / rest
    return lifts[half], course.s[half], later, rest**-0.5, lifts[-1], course.s[-1]


def _scores(halves: Floats, prior: LiftPrior | None) -> list[float]:
    """Of the second half, as predicted from the first. Without a prior, by the raw lift."""
    first, error, second, noise = halves[:4]
    weight, centre, spread = np.ones((len(first), 1)), first[:, None], error[:, None]
    if prior:
        found = belief(first / error, error, prior)
        weight, centre, spread = found.weight, found.centre * spread, found.spread * spread
    miss = second - (weight * centre).sum(1)
    density = logsumexp(norm.logpdf(second[:, None], centre, np.hypot(spread, noise[:, None])), 1, weight)
    return [100 * np.abs(miss).mean(), 100 * np.sqrt(np.mean(miss**2)), np.mean((miss / noise) ** 2), density.mean()]


def predict(found: list[Course]) -> None:
    usable = [(course.experiment, halves) for course in found if (halves := _halves(course))]
    names, owner, sizes = np.unique([name for name, _ in usable], return_inverse=True, return_counts=True)
    halves, chance, scores = np.array([each for _, each in usable]).T, np.random.default_rng(0), []
    for _ in range(_SPLITS):
        seen = (chance.permutation(len(names)) < len(names) // 2)[owner]
        lift, error = halves[4:, seen]
        learned = fit(lift / error, error, 1 / sizes[owner[seen]])
        scores.append([_scores(halves[:, ~seen], prior) for prior in (None, DEFAULT_PRIOR, learned)])
    print(f"{len(usable)} series of {len(names)} experiments, in {_SPLITS} random splits.")
    print("| predicted by | mean absolute error | root mean square | mean square, in standard errors | log density |")
    for name, row in zip(("raw lift", "default prior", "learned prior"), np.mean(scores, 0), strict=True):
        print(f"| {name} | {' | '.join(f'{score:.3f}' for score in row)} |")
    gains = (np.array(scores)[:, 2:] - np.array(scores)[:, :2]) * [-1, -1, -1, 1]
    for name, row in zip(("raw lift", "default prior"), (gains > 0).mean(0), strict=True):
        print(f"| splits in which learned beats {name} | {' | '.join(f'{share:.0%}' for share in row)} |")
    whole = fit(halves[4] / halves[5], halves[5], 1 / sizes[owner])
    print(f"From all: no_effect {whole.no_effect:.0%}, weights {np.round(whole.weights, 3)}\n")


def replay(found: list[Course]) -> None:
    """Each series alone, as a primary without a window that finishes on its last day."""
    groups: dict[str, list[tuple[bool, bool]]] = {}
    for course in found:
        days, z = course.days, course.z
        rule = DecisionRule(calendar=Calendar.of(end=days[-1], min_days=MIN_DAYS, keeps_growing=True))
        series = Series(each(lambda array: array[:, None, None], course.effect))
        called = read_nightly(rule, days, series).ruling.called[:, 0]
        fades = [
            variation.fading(take(course.effect, np.s_[: night + 1])).p_value < DRIFTING for night in range(len(z))
        ]
        errors = course.effect.standard_error / course.effect.control_mean
        jumps = np.r_[False, variation.jump(course.effect.lift, errors) < variation.JUMPED]
        warned = list(zip(fades, jumps, strict=True))
        groups.setdefault("every night of every series", []).extend(warned)
        if called.any():
            first = int(called.argmax())
            lasted = called[first : first + 2].all()
            kind = "against the final sign" if z[first] * z[-1] < 0 else "that lasted" if lasted else "gone next night"
            groups.setdefault(f"first calls {kind}", []).append(warned[first])
    print(f"{len(found)} series.\n| nights | count | `entry_cohorts` warns | `jump` warns |")
    for name, nights in sorted(groups.items()):
        print(f"| {name} | {len(nights):,} | {' | '.join(f'{count:,}' for count in np.sum(nights, 0))} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    found = courses(parser.parse_args().file)
    predict(found)
    replay(found)


if __name__ == "__main__":
    main()
