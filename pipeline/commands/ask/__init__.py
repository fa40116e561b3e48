"""`abreport ask`: an exploratory subgroup analysis of one experiment. It stores nothing and gives no verdict."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.aggregation import Aggregator
from pipeline.aggregation.single_pass import aggregate_metrics
from pipeline.analysis import measure_experiments
from pipeline.analysis.measurement import facts
from pipeline.analysis.measurement.explanations import explain
from pipeline.analysis.measurement.rows import tabulate
from pipeline.commands.ask.balance import refuse_uneven_slices
from pipeline.commands.ask.question import SliceQuestion, refuse_outcomes_of_other_sources, sliced
from pipeline.config import Config, load
from pipeline.config.days import day
from pipeline.config.faults import require
from pipeline.config.loading import with_frames
from pipeline.config.values import one_or_many
from pipeline.history.store import read_store
from pipeline.model.results import ExperimentResult, Row
from pipeline.model.state import FIRST_NIGHT
from pipeline.programme import with_roster
from pipeline.sources.typing.fields import UnknownColumn
from pipeline.stats.arrays import plain
from pipeline.stats.classical import holm
from pipeline.text import numbers

EXPLORATORY = (
    "It is exploratory, and gives no verdict. Among many slices some differ by chance, so try what you find in a "
    "new experiment."
)


def ask(
    name: str,
    config: str | Path | Config = "abreport.toml",
    as_of: date | str | None = None,
    *,
    where: str | None = None,
    by: str | Iterable[str] = (),
    metrics: str | Iterable[str] = (),
    entered_from: date | str | None = None,
    entered_to: date | str | None = None,
    frames: Mapping[str, Any] | None = None,
) -> ExperimentResult:
    """The rows of an experiment among the units that pass `where`, overall and by one column or two crossed.

    `where` and `by` go by what was known when a unit was first exposed. `metrics` may be any in the config, and are by
    default the experiment's own. `entered_from` and `entered_to` are days of entry. `frames` is as for `run`.
    """
    project = load(config, tolerant=True)
    if project.origin:
        project.origin.refuse_if_set_aside(name)
    project = with_roster(with_frames(project, frames or {}), as_of, only=name)
    require("experiment", name, project.experiments)
    first, last = (
        day(given, project, option) if given else None
        for given, option in ((entered_from, "--from"), (entered_to, "--to"))
    )
    question = SliceQuestion(where, _unique(by), _unique(metrics), first, last)
    decision = project.experiments[name].decision
    night = min(day(as_of, project), decision.last_day if decision else date.max)
    narrowed = sliced(project, name, question)
    with Aggregator(narrowed) as aggregator:
        try:
            aggregates = aggregator.with_stage_fallback(
                lambda: aggregate_metrics(aggregator.plan([name], night), aggregator.engine)
            )[name]
        except UnknownColumn:
            refuse_outcomes_of_other_sources(narrowed, name)
            raise
    refuse_uneven_slices(question, aggregates)
    experiment, described = narrowed.experiments[name], facts.experiment(narrowed, name, night)
    population = question.population(described.unit_name, has_trigger=bool(experiment.trigger))
    result = replace(
        described,
        reason=f"{_invalid_data_warning(project, name, night)}{population} {EXPLORATORY}",
        decision=None,
        control=aggregates.variants[0],
        titles=facts.titles(experiment, aggregates.variants),
        units=dict(zip(aggregates.variants, map(int, aggregates.entered.sum(1)), strict=True)),
    )
    result = tabulate(result, measure_experiments(narrowed, {name: aggregates}, {name: FIRST_NIGHT})[name].metrics)
    return explain(replace(result, results=_without_calls(result.results)), experiment, aggregates)


def _invalid_data_warning(config: Config, name: str, night: date) -> str:
    """Return a warning if the latest stored night was invalid, since `ask` itself checks only the split."""
    latest = read_store(config).earlier(name, night + timedelta(days=1), errors=False)
    if latest and latest[1].verdict == "invalid":
        return f"Do not trust these numbers: on {numbers.day(latest[0])} the data was invalid. {latest[1].reason} "
    return ""


def _unique(names: str | Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(one_or_many(names)))


def _without_calls(rows: tuple[Row, ...]) -> tuple[Row, ...]:
    """Remove any call from the rows, and correct all their p-values as one family by Holm's method."""
    corrected = plain(holm(np.array([row.p_value for row in rows], float)))
    return tuple(replace(row, clears=None, p_adjusted=p) for row, p in zip(rows, corrected, strict=True))
