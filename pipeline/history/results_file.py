"""A night's results.json, and the SQL files beside it. One experiment can be read without the rest."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import Any

from pipeline.model import results_json
from pipeline.model.names import sql_file
from pipeline.model.results import NESTED, ExperimentResult, Night

FILE = "results.json"

_END = b"]}\n"
_DETAILS_OF_A_FINDING = {"summary", "accepted", "holds_win", "short_metrics", "bad_days", "worn_off"}


def dump(night: Night) -> tuple[dict[str, bytes], list[int]]:
    """The files, and the offsets in results.json at which its experiments start."""
    head = results_json.compact(replace(night, experiments=())).removesuffix(b"]}")
    experiments = [results_json.compact(_as_stored(each)) for each in night.experiments]
    starts = list(accumulate((len(each) + len(b",") for each in experiments), initial=len(head)))[:-1]
    files = {sql_file(each): each.sql.encode() for each in night.experiments if each.sql}
    return files | {FILE: head + b",".join(experiments) + _END}, starts


def read(folder: Path) -> Night:
    """Raises OSError or ValueError."""
    return _parse(folder, (folder / FILE).read_bytes())


def read_one(folder: Path, starts: list[int], place: int) -> Night:
    """The night with only the experiment at this place in its order. Raises OSError or ValueError."""
    with (folder / FILE).open("rb") as file:
        head = file.read(starts[0])
        file.seek(starts[place])
        if place == len(starts) - 1:
            return _parse(folder, head + file.read())
        return _parse(folder, head + file.read(starts[place + 1] - starts[place]).removesuffix(b",") + _END)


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


def _parse(folder: Path, text: bytes) -> Night:
    night = results_json.parse(text)
    return replace(night, experiments=tuple(_with_sql(folder, each) for each in night.experiments))


def _with_sql(folder: Path, experiment: ExperimentResult) -> ExperimentResult:
    """Older nights have the SQL within results.json. No number needs it, so a file that is gone is no damage."""
    if not (experiment.sql or experiment.carried or experiment.verdict == "error"):
        with suppress(OSError, UnicodeDecodeError):
            return replace(experiment, sql=(folder / sql_file(experiment)).read_bytes().decode())
    return experiment
