"""`abreport audit`: A/A tests that split each control at random and count the decision rule's false winners."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from datetime import date
from pathlib import Path

from pipeline.aggregation import Aggregator
from pipeline.audit.buckets import bucket
from pipeline.audit.experiment import AuditedExperiment
from pipeline.audit.findings import Audit, MetricAudit
from pipeline.audit.remedies import variance_left
from pipeline.config import Config, load
from pipeline.config.days import day
from pipeline.config.faults import require
from pipeline.model.aggregates import Aggregates
from pipeline.model.errors import ConfigError, DataError
from pipeline.programme import with_roster
from pipeline.text.parsing import whole

__all__ = ["Audit", "MetricAudit", "audit"]


def audit(
    name: str | None = None,
    *,
    config: str | Path = "abreport.toml",
    as_of: str | date | None = None,
    runs: int = 1000,
    seed: int = 0,
    progress: Callable[[str], None] = lambda step: None,
) -> Audit:
    """Audit one experiment, or every open one. The same data and `seed` give the same result."""
    runs, seed = whole(runs, "--runs", 20, 100_000), whole(seed, "--seed", 0, 10**9)
    project = _audited_config(with_roster(load(Path(config)), as_of), name)
    last_day = day(as_of, project)
    with Aggregator(project) as aggregator:
        aggregated = aggregator.aggregate(project.experiments, last_day, progress)
        under_audit = [
            AuditedExperiment(project, at, each, runs, seed)
            for at, each in aggregated.items()
            if isinstance(each, Aggregates)
        ]
        _replay(aggregator, under_audit, progress)
    progress("Trying caps and lookbacks")
    left = variance_left(project, [audited.name for audited in under_audit], last_day)
    metrics = []
    for audited in under_audit:
        for metric in project.experiments[audited.name].roles:
            progress(f"Splitting {audited.name}: {metric}")
            metrics.append(audited.audit(metric, left.get((audited.name, metric), {})))
    errors = {at: str(each) for at, each in aggregated.items() if isinstance(each, DataError)}
    return Audit(as_of=last_day, seed=seed, metrics=tuple(metrics), errors=errors)


def _audited_config(config: Config, name: str | None) -> Config:
    """Return the config with only the experiments to audit, without their segments, which affect no verdict."""
    if name is not None:
        require("experiment", name, config.experiments)
    names = [name] if name else [at for at, experiment in config.experiments.items() if not experiment.decision]
    if not names:
        raise ConfigError("No experiment is open. Add one, or name a closed one to audit it.")
    experiments = {at: config.experiments[at].model_copy(update={"segments": ()}) for at in names}
    return config.with_experiments(experiments)


def _replay(aggregator: Aggregator, under_audit: Sequence[AuditedExperiment], progress: Callable[[str], None]) -> None:
    """Aggregate each past night anew, since caps, links and metrics without a window change from night to night."""
    config, engine = aggregator.config, aggregator.engine
    for audited in under_audit:
        config = config.without(audited.name, audited.broken)
    passes: dict[tuple[date, Hashable], dict[str, AuditedExperiment]] = defaultdict(dict)
    for audited in under_audit:
        for night in audited.nights:
            passes[night, aggregator.pass_key(config, audited.name)][audited.name] = audited
    for (night, _), together in sorted(passes.items(), key=lambda each: each[0][0]):
        progress(f"Replaying the night of {night}")
        hashings = {name: each.hashing for name, each in together.items()}
        for name, buckets in bucket(aggregator.plan(list(together), night, config), engine, hashings).items():
            together[name].keep(night, buckets)
