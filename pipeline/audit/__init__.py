"""`abreport audit`: split each control's own units at random, and count how often the rule crowns a winner."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import date
from pathlib import Path

from pipeline.aggregation import Warehouse
from pipeline.aggregation.plan import Findings, Plan, is_direct
from pipeline.aggregation.readers import open_readers
from pipeline.audit.buckets import Bucketing
from pipeline.audit.findings import Audit, MetricAudit
from pipeline.audit.remedies import variance_left
from pipeline.audit.subject import Subject
from pipeline.config import Config, load
from pipeline.config.days import day
from pipeline.config.faults import require
from pipeline.model.aggregates import Aggregates
from pipeline.model.errors import ConfigError, DataError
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
    project = _chosen(load(Path(config)), name)
    last_day = day(as_of, project)
    with Warehouse(project) as warehouse:
        found = warehouse.aggregate(project.experiments, last_day, progress)
        subjects = [
            Subject(project, at, each, runs, seed) for at, each in found.items() if isinstance(each, Aggregates)
        ]
        _replay(warehouse, subjects, progress)
    progress("Trying caps and lookbacks")
    left = variance_left(project, [subject.name for subject in subjects], last_day)
    metrics = []
    for subject in subjects:
        for metric in project.experiments[subject.name].roles:
            progress(f"Splitting {subject.name}: {metric}")
            metrics.append(subject.audit(metric, left.get((subject.name, metric), {})))
    errors = {at: str(each) for at, each in found.items() if isinstance(each, DataError)}
    return Audit(as_of=last_day, seed=seed, metrics=tuple(metrics), errors=errors)


def _chosen(config: Config, name: str | None) -> Config:
    """The config with only the experiments to audit, and without their segments, which move no verdict."""
    if name is not None:
        require("experiment", name, config.experiments)
    names = [name] if name else [at for at, experiment in config.experiments.items() if not experiment.decision]
    if not names:
        raise ConfigError("No experiment is open. Add one, or name a closed one to audit it.")
    experiments = {at: config.experiments[at].model_copy(update={"segments": ()}) for at in names}
    return config.model_copy(update={"experiments": experiments})


def _replay(warehouse: Warehouse, subjects: Sequence[Subject], progress: Callable[[str], None]) -> None:
    """Work each night out from the raw rows, since values without a window, caps and links all change with it."""
    config, engine = warehouse.config, warehouse.engine
    passes: dict[tuple[date, str], dict[str, Subject]] = defaultdict(dict)
    for subject in subjects:
        for night in subject.nights:
            passes[night, subject.name if is_direct(config, subject.name) else ""][subject.name] = subject
    for (night, _), together in sorted(passes.items()):
        progress(f"Replaying the night of {night}")
        engine.clear()
        names = list(together)
        batch = Bucketing(Plan(config, names, night, open_readers(config, engine, names, night), Findings()), engine)
        for name, buckets in batch.bucket({name: each.hashing for name, each in together.items()}).items():
            together[name].keep(night, buckets)
