"""Reads the past results that `learn` fits, from the stored nights or from a file of lifts and standard errors."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import duckdb
import numpy as np

from pipeline.config import Config
from pipeline.config.loading import from_options
from pipeline.engines.duck import connect
from pipeline.history.disk import Disk
from pipeline.history.store import Store
from pipeline.model.aggregates import Floats
from pipeline.model.errors import ConfigError, DataError
from pipeline.model.results import ExperimentResult
from pipeline.model.table import Needs
from pipeline.sources.project_sources import Sources
from pipeline.sources.typing.fields import matching, unknown_name
from pipeline.sql_rendering import name as quoted
from pipeline.sql_rendering import render

_HEADINGS = {
    "lift": r"(rel(ative)?)?(up)?lift",
    "error": r"(lift)?(se|std?err(or)?|standarderror)(oflift)?",
}
_PERCENT = r"%|pct|percent"
_USUAL_ERRORS = (0.001, 0.1)
"""The plausible range of a median standard error. It spans a factor of 100, so percent and fraction rarely both fit."""


@dataclass(frozen=True)
class PastResults:
    """Arrays with one item per past comparison of a challenger with its control."""

    z: Floats
    s: Floats
    """The standard error, as a share of both arms' mean."""
    counts: Floats
    """Each comparison's weight in the fit. The weights of one experiment's challengers add up to 1."""
    skipped: int
    """Experiments or rows without a usable result."""


def from_history(config: Config, folder: Path, as_of: date) -> PastResults:
    """Read the primary metric's results of each experiment that has finished, was closed, or has left the config."""
    store = Store(Disk(folder))
    names = {each.name for night in store.overview() for each in night.experiments}
    last = [store.earlier(name, as_of + timedelta(days=1), errors=False) for name in sorted(names)]
    over = [
        each for _, each in filter(None, last) if each.finished or each.decision or each.name not in config.experiments
    ]
    usable = [results for each in over if (results := list(_of_experiment(each)))]
    if not usable:
        raise DataError(
            f"{folder} holds no finished experiment with a valid result by {as_of}. Run `abreport run` until some have "
            "finished, or name a file of past lifts and their standard errors."
        )
    z, s, counts = np.array([(*result, 1 / len(results)) for results in usable for result in results]).T
    return PastResults(z, s, counts, len(over) - len(usable))


def _of_experiment(experiment: ExperimentResult) -> Iterator[tuple[float, float]]:
    """Yield each challenger's z-score and relative standard error on the primary, unless the data was invalid."""
    for row in experiment.results if experiment.verdict != "invalid" else ():
        if row.role == "primary" and row.segment is None and row.difference is not None and row.standard_error:
            total = (row.mean or 0) * row.units + (row.control_mean or 0) * row.control_units
            level = max(abs(total) / (row.units + row.control_units), row.standard_error)
            yield row.difference / row.standard_error, row.standard_error / level


def from_file(
    path: Path, columns: Mapping[str, str | None], percent: bool | None, settings: Mapping[str, str]
) -> PastResults:
    """Read a file of results. `columns` may name its `lift` and `error`, and `percent` says that 4.2 means 4.2%."""
    names, values = _read(path, columns, settings)
    known = np.isfinite(values).all(0)
    if not known.any():
        raise DataError(f"{path} has no row with both a lift and its standard error.")
    written, signed = values[:2, known], values[2:, 0] == 1
    if (written[1] <= 0).any():
        lift, error = written[:, written[1].argmin()]
        raise DataError(f"{path}: {names[1]} is {error:g} beside the lift {lift:g}. It must be above 0; mend that row.")
    marked = np.array([bool(re.search(_PERCENT, name, re.IGNORECASE)) for name in names])
    lift, error = written / np.where(~signed & (marked if percent is None else percent), 100, 1)[:, None]
    plausible = _USUAL_ERRORS[0] <= np.median(error) <= _USUAL_ERRORS[1] and lift.min() >= -1
    if percent is None and not signed.all() and (not plausible or (signed | marked).sum() == 1):
        raise DataError(
            f"{path}: {names[0]} and {names[1]} could hold percentages or fractions. Add --percent if 5 stands for 5%, "
            "or --fraction if 0.05 does."
        )
    level = np.maximum(np.abs(1 + lift / 2), error)
    return PastResults(lift / error, error / level, np.ones(len(lift)), int((~known).sum()))


def _read(path: Path, columns: Mapping[str, str | None], settings: Mapping[str, str]) -> tuple[list[str], Floats]:
    """Return the two columns' names, and an array [4, row] of lift, error, and whether each column has % signs."""
    config = from_options({"sources": {"past": {**settings, "path": str(path)}}})
    with connect(config) as duck:
        sources = Sources(config, duck.connection, duck.scratch)
        headings = list(sources.describe("past").columns)
        if {"control_mean", "bayes_factor"} <= set(headings):
            raise ConfigError(f"{path} is one night's results. Leave the file out, and learn reads every stored night.")
        names = [_column(path, option, given, headings) for option, given in columns.items()]
        table = sources.open("past", Needs(numbers=frozenset(map(quoted, names))))
        written = sources.open("past", Needs(labels=frozenset(names)))
        values = {"table": table, "numbers": [table.numbers[quoted(name)] for name in names]}
        values |= {"written": written, "texts": [written.labels[name] for name in names]}
        try:
            rows = duck.connection.execute(render("learning/past", past=values)).fetchall()
        except duckdb.Error as error:
            raise sources.explain(error) from None
    return names, np.array(rows, float).reshape(-1, 4).T


def _column(path: Path, option: str, given: str | None, columns: list[str]) -> str:
    if given:
        if not (matches := matching(given, columns)):
            raise DataError(f"{path}: {unknown_name('column', given, columns)}")
        return matches[0]
    matches = [
        name for name in columns if re.fullmatch(_HEADINGS[option], re.sub(rf"{_PERCENT}|[\W_]", "", name.lower()))
    ]
    if len(matches) != 1:
        what = "the relative lift" if option == "lift" else "the lift's standard error"
        raise DataError(f"{path}: name the column of {what} with --{option} COLUMN. It has: {', '.join(columns[:20])}.")
    return matches[0]
