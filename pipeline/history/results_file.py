"""Writes and reads a night's results.json, and the SQL files beside it."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from pipeline.model import results_json
from pipeline.model.page_names import sql_file
from pipeline.model.results import NESTED, ExperimentResult, Night

FILE = "results.json"

_DETAILS_OF_A_FINDING = {"summary", "accepted", "holds_win", "until", "short_metrics", "bad_days", "worn_off"}


def dump(night: Night) -> dict[str, bytes]:
    """Return the contents of the night's files, by name."""
    stored = vars(night) | {"experiments": [_as_stored(each) for each in night.experiments]}
    files = {sql_file(each): each.sql.encode() for each in night.experiments if each.sql}
    return files | {FILE: results_json.compact(stored) + b"\n"}


def read(folder: Path) -> Night:
    """Read the night in this folder. Raise OSError or ValueError if results.json is missing or damaged."""
    night = results_json.parse((folder / FILE).read_bytes())
    return replace(night, experiments=tuple(_with_sql(folder, each) for each in night.experiments))


def _as_stored(experiment: ExperimentResult) -> dict[str, Any]:
    stored = vars(experiment) | {
        "health": [_without_empty(check, _DETAILS_OF_A_FINDING) for check in experiment.health],
        "results": [vars(row) if row.segment is None else _without_empty(row, NESTED) for row in experiment.results],
        "sql_file": sql_file(experiment) if experiment.sql else None,
    }
    del stored["sql"]
    return stored


def _without_empty(record: object, names: Collection[str]) -> dict[str, Any]:
    fields = dict(vars(record))
    for name in names:
        if fields[name] in (None, False, ()):
            del fields[name]
    return fields


def _with_sql(folder: Path, experiment: ExperimentResult) -> ExperimentResult:
    """Add the experiment's SQL from its file. No number depends on that file, so a missing one is ignored."""
    if not (experiment.sql or experiment.carried or experiment.verdict == "error"):
        with suppress(OSError, UnicodeDecodeError):
            return replace(experiment, sql=(folder / sql_file(experiment)).read_bytes().decode())
    return experiment
