"""The nightly rule and the learned prior on real experiments, for `--asos` of `make calibration` and `make worth`.

The file is the CSV of the ASOS Digital Experiments Dataset: the running count, mean and variance of 78 experiments.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import logsumexp
from scipy.stats import norm

from benchmarks.calibration.settings import MIN_DAYS
from benchmarks.tables import MarkdownTable
from pipeline.analysis.decision.replay import Series, read_nightly
from pipeline.analysis.decision.rule import Calendar, DecisionRule
from pipeline.model.aggregates import Floats, Moments
from pipeline.stats import variation
from pipeline.stats.arrays import each
from pipeline.stats.effect import Effect, effect
from pipeline.stats.evidence import DEFAULT_PRIOR, LiftPrior, relative_error
from pipeline.stats.shrinkage import fit, shrunk_posterior

_SPLITS = 200


@dataclass(frozen=True)
class AsosSeries:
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


def _read_series(path: Path) -> list[AsosSeries]:
    table = pd.read_csv(path, dtype={"experiment_id": str}).dropna().sort_values("time_since_start")
    found = []
    for (experiment, *_), rows in table.groupby(["experiment_id", "variant_id", "metric_id"]):
        daily = rows.groupby(np.ceil(rows["time_since_start"].round(3))).last()
        arms = []
        for arm in "ct":
            n, mean, variance = (daily[[f"{name}_{arm}"]].to_numpy(float) for name in ("count", "mean", "variance"))
            arms.append(Moments(("value",), n, mean[..., None], (variance * (n - 1))[..., None, None]))
        found.append(AsosSeries(str(experiment), daily.index.to_numpy(), effect(*arms)))
    return found


def _halves(series: AsosSeries) -> tuple[float, ...] | None:
    """Return the lift and its standard error at half of the final precision, in the later data, and at the end."""
    lifts, precision = series.z * series.s, series.s**-2
    half = np.nanargmin(np.abs(precision / precision[-1] - 0.5))
    rest = precision[-1] - precision[half]
    if not 0.3 < rest / precision[-1] < 0.7:
        return None
    later = (lifts[-1] * precision[-1] - lifts[half] * precision[half]) / rest
    return lifts[half], series.s[half], later, rest**-0.5, lifts[-1], series.s[-1]


def _scores(halves: Floats, prior: LiftPrior | None) -> list[float]:
    """Score the prediction of each second half from its first half. Without a prior, the measured lift predicts."""
    first, error, second, noise = halves[:4]
    weight, centre, spread = np.ones((len(first), 1)), first[:, None], error[:, None]
    if prior:
        found = shrunk_posterior(first / error, error, prior)
        weight, centre, spread = found.weight, found.centre * spread, found.spread * spread
    miss = second - (weight * centre).sum(1)
    density = logsumexp(norm.logpdf(second[:, None], centre, np.hypot(spread, noise[:, None])), 1, weight)
    return [100 * np.abs(miss).mean(), 100 * np.sqrt(np.mean(miss**2)), np.mean((miss / noise) ** 2), density.mean()]


def prediction_table(path: Path, seed: int) -> MarkdownTable:
    """Fit a prior on a random half of the experiments, and score how each prior predicts the other half."""
    found = _read_series(path)
    usable = [(series.experiment, halves) for series in found if (halves := _halves(series))]
    names, owner, sizes = np.unique([name for name, _ in usable], return_inverse=True, return_counts=True)
    halves, chance, scores = np.array([each for _, each in usable]).T, np.random.default_rng(seed), []
    for _ in range(_SPLITS):
        seen = (chance.permutation(len(names)) < len(names) // 2)[owner]
        lift, error = halves[4:, seen]
        learned = fit(lift / error, error, 1 / sizes[owner[seen]])
        scores.append([_scores(halves[:, ~seen], prior) for prior in (None, DEFAULT_PRIOR, learned)])
    predictors = "the measured lift", "the default prior", "the learned prior"
    rows = [[name, *(f"{each:.3f}" for each in row)] for name, row in zip(predictors, np.mean(scores, 0), strict=True)]
    header = "predicted by", "mean absolute error", "root mean square", "mean square, in standard errors", "log density"
    return MarkdownTable(f"ASOS: the later lift of {len(usable)} series, over {_SPLITS} random splits", header, rows)


def replay_table(path: Path) -> MarkdownTable:
    """Read each series nightly, as a primary without a window, and count its first call by what came after it."""
    found, groups = _read_series(path), dict[str, list[bool]]()
    for series in found:
        days, z = series.days, series.z
        rule = DecisionRule(calendar=Calendar.of(end=days[-1], min_days=MIN_DAYS, keeps_growing=True))
        called = read_nightly(rule, days, Series(each(lambda array: array[:, None, None], series.effect))).ruling.called
        errors = series.effect.standard_error / series.effect.control_mean
        jumps = np.r_[False, variation.jump(series.effect.lift, errors) < variation.JUMPED]
        groups.setdefault("every night of every series", []).extend(jumps)
        if called.any():
            first = int(called.argmax())
            lasted = called[first : first + 2].all()
            kind = "against the final sign" if z[first] * z[-1] < 0 else "that lasted" if lasted else "gone next night"
            groups.setdefault(f"first calls {kind}", []).append(jumps[first])
    rows = [[name, len(jumped), sum(jumped)] for name, jumped in sorted(groups.items())]
    return MarkdownTable(f"ASOS: {len(found)} real series, read nightly", ("nights", "count", "`jump` warns"), rows)
