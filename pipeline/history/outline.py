"""A night's outline: a small index beside results.json, so that a year of history is searched without opening it.

Its first line is the Outline. Each further line is one experiment, made light, in the same order.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from pydantic_core import to_json

from pipeline.model import results_json
from pipeline.model.changes import Record
from pipeline.model.results import ExperimentResult, Night, Verdict

FILE = ".outline.jsonl"


class Mark(NamedTuple):
    """Where an experiment stood that night. A later field needs a default, so that stored outlines still open."""

    verdict: Verdict | None
    winner: str | None
    closed: bool
    carried: bool
    out: Sequence[str] = ()
    definition_changed: bool = False


@dataclass(frozen=True)
class Outline:
    size: int
    """Of results.json. Where that has another size, it was changed or damaged, and the outline is not believed."""
    files: list[str]
    """What the run wrote. Anything else in the folder is the user's."""
    experiments: dict[str, Mark]


def light(experiment: ExperimentResult) -> ExperimentResult:
    """An experiment with only what a list of experiments shows: its verdict, and its primary and money overall."""
    metrics = tuple(metric for metric in experiment.metrics if metric.role == "primary" or metric.currency)
    names = {metric.name for metric in metrics}
    rows = [row for row in experiment.results if row.metric in names and row.segment is None]
    return replace(
        experiment,
        results=tuple(replace(row, lift_curve=(), readings=(), by_week=(), by_day=()) for row in rows),
        metrics=metrics,
        health=tuple(check for check in experiment.health if check.short_metrics),
        segment_tests=(),
        interactions=(),
        volumes=None,
        record=experiment.record and Record(counted_on=experiment.record.counted_on),
        sql="",
    )


def of(night: Night, size: int = 0, files: Iterable[str] = ()) -> Outline:
    marks = {
        each.name: Mark(
            each.verdict, each.winner, each.decision is not None, each.carried, each.out, each.definition_changed
        )
        for each in night.experiments
    }
    return Outline(size, sorted(files), marks)


def dump(night: Night, size: int, files: Iterable[str]) -> bytes:
    return b"".join(map(json_line, [of(night, size, files), *map(light, night.experiments)]))


def json_line(value: object) -> bytes:
    """JSON without indents, which would be a fifth of a night's results."""
    return to_json(value, inf_nan_mode="null") + b"\n"


def read(folder: Path) -> Outline | None:
    try:
        with (folder / FILE).open("rb") as file:
            stored = Outline(**json.loads(file.readline()))
        return replace(stored, experiments={name: Mark(*mark) for name, mark in stored.experiments.items()})
    except (OSError, ValueError, TypeError, AttributeError):
        return None


def experiments(folder: Path, names: set[str]) -> tuple[ExperimentResult, ...] | None:
    """The light copies of these experiments. None if they cannot be read."""
    try:
        # Split as bytes, since text would also be split at a line separator within a title.
        head, *lines = map(bytes.decode, (folder / FILE).read_bytes().splitlines())
        wanted = [line for name, line in zip(json.loads(head)["experiments"], lines, strict=True) if name in names]
        return results_json.parse(f'{{"as_of":"{folder.name}","experiments":[{",".join(wanted)}]}}').experiments
    except (OSError, ValueError):
        return None
