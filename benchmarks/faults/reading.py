"""A project whose tables are in memory, and functions that run it through the SQL and the analysis."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import pandas as pd

from pipeline.aggregation import Aggregator
from pipeline.analysis import analyse
from pipeline.config import Config
from pipeline.model.aggregates import Aggregates
from pipeline.model.errors import DataError
from pipeline.model.results import ExperimentResult
from pipeline.model.state import ExperimentState

DATA_CHECKS = (
    "blind_guardrail",
    "lost_rows",
    "empty_values",
    "duplicate_rows",
    "largest_unit",
    "segment_mix",
    "missing_days",
    "unmatched_days",
    "doubled_days",
    "entry_stopped",
    "shared_ids",
    "jump",
    "shifted_rows",
)


@dataclass(frozen=True)
class Project:
    tables: dict[str, pd.DataFrame]
    document: dict[str, Any]
    """The content of abreport.toml, in which each source is the table of its name."""
    nights: list[date]


@contextmanager
def opened(project: Project) -> Iterator[Aggregator]:
    # The forecast takes much of a small night's time, and no check reads it.
    with TemporaryDirectory() as folder, patch("pipeline.analysis.experiment.forecast", return_value=None):
        sources = {}
        for name, keys in project.document["sources"].items():
            project.tables[name].to_parquet(Path(folder, f"{name}.parquet"), index=False)
            sources[name] = keys | {"path": f"{name}.parquet"}
        config = Config.model_validate(project.document | {"sources": sources}).at(Path(folder))
        resolved = {name: experiment.resolved(name) for name, experiment in config.experiments.items()}
        with Aggregator(config.with_experiments(resolved)) as aggregator:
            yield aggregator


def aggregates(aggregator: Aggregator, night: date) -> Iterable[tuple[str, Aggregates]]:
    for name, outcome in aggregator.aggregate(aggregator.config.experiments, night).items():
        if isinstance(outcome, DataError):
            raise outcome
        yield name, outcome


def read(project: Project) -> dict[str, list[ExperimentResult]]:
    """Return each experiment's result on every night. Each night gets the state that the earlier ones left."""
    results: dict[str, list[ExperimentResult]] = {name: [] for name in project.document["experiments"]}
    with opened(project) as aggregator:
        for night in project.nights:
            for name, tonight in aggregates(aggregator, night):
                last = results[name][-1] if results[name] else None
                sound = next((each for each in reversed(results[name]) if each.verdict != "invalid"), None)
                earlier = ExperimentState(plan=last and last.plan, seen=last, comparable=last, sound=sound)
                results[name].append(analyse(aggregator.config, name, tonight, earlier))
    return results


def with_and_without_checks(project: Project) -> tuple[ExperimentResult, ExperimentResult]:
    """Return the one experiment's result on the last night, as it is and with every one of DATA_CHECKS overruled."""
    with opened(project) as aggregator:
        [(name, tonight)] = aggregates(aggregator, project.nights[-1])
    config = aggregator.config
    overruled = config.experiments[name].model_copy(update={"accept": dict.fromkeys(DATA_CHECKS, "unchecked")})
    unchecked = config.with_experiments({name: overruled})
    return analyse(config, name, tonight), analyse(unchecked, name, tonight)
