"""`abreport learn`: fits an empirical Bayes prior on the size of lifts to a company's past experiments."""

import textwrap
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import numpy as np

from pipeline.commands.learn import past
from pipeline.config import Config, load
from pipeline.config.days import day
from pipeline.config.prior import LEAST_WEIGHT
from pipeline.history.store import location
from pipeline.stats.evidence import DEFAULT_PRIOR, LiftPrior
from pipeline.stats.shrinkage import PULL, fit
from pipeline.text import numbers


@dataclass(frozen=True, kw_only=True)
class Learned:
    experiments: int
    skipped: int
    """Experiments or rows without a usable result."""
    typical_error: float
    """The median standard error, as a lift."""
    default_share: float
    """The weight that the default prior has in the fit."""
    no_effect: float
    scales: tuple[float, ...]
    weights: tuple[float, ...]
    start: date
    """The day from which the prior applies, which is after the `start` of every experiment in the config."""
    config: str
    """The TOML table to add to the config."""


def learn(
    config: Path | Config | None,
    as_of: date | str | None,
    file: Path | None = None,
    *,
    out: Path | None = None,
    lift: str | None = None,
    error: str | None = None,
    percent: bool | None = None,
    settings: Mapping[str, str] = {},
) -> Learned:
    """Fit the prior to a file of lifts and standard errors, or else to the stored nights. Nothing is written."""
    config = load(config or Config())
    as_of = day(as_of, config)
    if file:
        results = past.from_file(file, {"lift": lift, "error": error}, percent, settings)
    else:
        results = past.from_history(config, location(config, out), as_of)
    prior, experiments = fit(results.z, results.s, results.counts), round(results.counts.sum())
    no_effect = min(round(prior.no_effect, 2), 0.99)
    weights = tuple(max(round(weight, 3), LEAST_WEIGHT) for weight in prior.weights)

    # The day after `as_of` is today, when an experiment that is not yet in the config may have begun.
    taken = [each.start for each in config.experiments.values() if each.start]
    taken += [each.start for each in config.lift_priors.values() if each.start]
    start = max([as_of + timedelta(days=1), *taken]) + timedelta(days=1)
    lines = (
        f'[lift_priors.from_{start:%Y_%m_%d}]\nfrom = {start}\nno_effect = "{no_effect:.0%}"\nweights = {[*weights]}\n'
    )
    return Learned(
        experiments=experiments,
        skipped=results.skipped,
        typical_error=float(np.median(results.s)),
        default_share=PULL / (PULL + experiments),
        no_effect=no_effect,
        scales=prior.taus,
        weights=weights,
        start=start,
        config=lines,
    )


def as_toml(result: Learned) -> str:
    """Return the text that the command prints. Its prose is in TOML comments, so all of it can go into a config."""
    skipped = f" {numbers.count(result.skipped)} more had no usable result." if result.skipped else ""
    basis = (
        f"Learned from {numbers.count(result.experiments, 'experiment')}, with a typical standard error of "
        f"{numbers.lift(result.typical_error, signed=False)}.{skipped} The default prior makes up "
        f"{numbers.chance(result.default_share)} of the fit."
    )
    sizes = ["none", *(f"about {numbers.percent(scale)}" for scale in result.scales)]
    learned = LiftPrior(weights=result.weights, no_effect=result.no_effect).shares
    table = [
        f"{size:<12}{ours:>8.1%}{default:>9.1%}"
        for size, ours, default in zip(sizes, learned, DEFAULT_PRIOR.shares, strict=True)
    ]
    use = (
        f"Add these lines at the end of the config. They apply to experiments that start on "
        f"{numbers.day(result.start)} or later, and to any that names them in `lift_prior`. "
        "No other experiment changes."
    )
    lines = [*textwrap.wrap(basis, 98), "", "true lift    learned  default", *table, "", *textwrap.wrap(use, 98)]
    return "\n" + "".join(f"# {line}".rstrip() + "\n" for line in lines) + result.config
