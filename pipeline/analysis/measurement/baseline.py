"""A metric's mean and variance in an experiment's control, from which `plan` and `audit` work out power."""

from dataclasses import dataclass

from pipeline.analysis.decision.schedule import growth_power, keeps_growing, nights_to_wait
from pipeline.analysis.measurement.covariates import with_chosen_covariates
from pipeline.config import Config
from pipeline.model.aggregates import Aggregates
from pipeline.model.kinds import KINDS
from pipeline.stats.effect import effect
from pipeline.stats.quantile import comparable_moments


@dataclass(frozen=True, kw_only=True)
class Baseline:
    name: str | None = None
    units: int | None = None
    """The number of units on which the baseline was measured."""
    mean: float
    variance: float
    """The variance of one unit's value, after any lookback."""
    lookback_gain: float | None = None
    """The share of the variance that lookback takes away."""
    is_rate: bool = False
    lower_is_better: bool = False
    has_negatives: bool = False
    wait: int = 0
    """The nights from a day of entry until its windows have closed."""
    keeps_growing: bool = False
    """The metric counts events without a window."""
    growth: float = 0.0
    """The exponent b in `events = age ** b`."""
    margin: float | None = None


def with_only_metrics(config: Config, name: str, primary: str, guardrails: tuple[str, ...] = ()) -> Config:
    """Return the config with only one experiment, which measures only these metrics."""
    changes = {"primary": primary, "guardrails": guardrails, "secondary": (), "segments": ()}
    return config.with_experiments({name: config.experiments[name].model_copy(update=changes)})


def baseline(config: Config, name: str, metric: str, aggregates: Aggregates) -> Baseline:
    """Measure the control alone, so that a plan gives nothing away about the result. What is not known is NaN."""
    defined, measured = config.metrics[metric], with_chosen_covariates(aggregates).metrics[metric]
    control = comparable_moments(measured.overall, defined.q)[0, 0]
    # Comparing an arm with itself gives the variance that a real comparison would use.
    itself = effect(control, control)
    has_gain = control.covariates and itself.own.baseline > 0
    return Baseline(
        name=metric,
        units=int(measured.by_day.n[0].sum()),
        mean=float(itself.control_mean),
        variance=float(itself.own.control * control.n.sum()),
        lookback_gain=float(1 - itself.own.control / itself.own.baseline) if has_gain else None,
        is_rate=KINDS[defined.kind].is_rate,
        lower_is_better=defined.better == "lower",
        has_negatives=measured.has_negatives,
        wait=nights_to_wait(config, name, metric, aggregates),
        keeps_growing=keeps_growing(config, name, metric),
        growth=growth_power(config, name, metric, aggregates),
        margin=defined.margin,
    )
