"""`abreport learn`: a prior on the size of lifts, from a company's own past experiments."""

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
from pipeline.stats.learning import PULL, fit


@dataclass(frozen=True, kw_only=True)
class Learned:
    experiments: int
    skipped: int
    """Experiments or rows without a usable result."""
    typical_error: float
    """The median standard error, as a lift."""
    default_share: float
    """The default prior's part in the fit."""
    no_effect: float
    scales: tuple[float, ...]
    weights: tuple[float, ...]
    start: date
    """Later than the `start` of every experiment in the config."""
    config: str
    """The lines to add."""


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
    """From a file of lifts and standard errors, or else from the stored nights. It writes nothing."""
    config = load(config) if isinstance(config, Path) else config or Config()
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
