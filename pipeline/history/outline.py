"""A night's outline: a small index beside results.json, so that a year of history is searched without opening it.

Its first line is the Outline, and its second lists the files that the run wrote.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from pipeline.model import results_json
from pipeline.model.records import Record
from pipeline.model.results import ExperimentResult, Night, Verdict

FILE = ".outline.jsonl"


class NightEntry(NamedTuple):
    """An experiment's status on one night. A new field needs a default, so that stored outlines still open."""

    verdict: Verdict | None
    winner: str | None
    closed: bool
    carried: bool
    out: tuple[str, ...] = ()
    definition_changed: bool = False
    action: str = ""
    """The digest's headline. It is empty where the outline was rebuilt from results.json."""


@dataclass(frozen=True)
class Outline:
    size: int
    """The size of results.json in bytes. If the file has another size, the outline is stale and is ignored."""
    experiments: dict[str, NightEntry]


def light(experiment: ExperimentResult) -> ExperimentResult:
    """Return a light copy, with only what lists show: the verdict, and the overall primary and money rows."""
    metrics = tuple(metric for metric in experiment.metrics if metric.role == "primary" or metric.currency)
    names = {metric.name for metric in metrics}
    rows = [row for row in experiment.results if row.metric in names and row.segment is None]
    return replace(
        experiment,
        results=tuple(replace(row, lift_curve=(), readings=(), by_week=(), by_day=()) for row in rows),
        metrics=metrics,
        health=tuple(check for check in experiment.health if check.short_metrics or check.worn_off),
        segment_tests=(),
        interactions=(),
        volumes=None,
        record=experiment.record and Record(counted_on=experiment.record.counted_on),
        sql="",
    )


def of(night: Night, size: int = 0, actions: Mapping[str, str] = {}) -> Outline:
    entries = {
        each.name: NightEntry(
            each.verdict,
            each.winner,
            each.decision is not None,
            each.carried,
            each.out,
            each.definition_changed,
            actions.get(each.name, ""),
        )
        for each in night.experiments
    }
    return Outline(size, entries)


def dump(outline: Outline, files: Iterable[str]) -> bytes:
    return b"".join(results_json.compact(line) + b"\n" for line in (outline, sorted(files)))


def read(folder: Path) -> Outline | None:
    try:
        with (folder / FILE).open("rb") as file:
            head = json.loads(file.readline())
        entries = {
            name: _shared_entry(*[tuple(each) if isinstance(each, list) else each for each in fields])
            for name, fields in head["experiments"].items()
        }
        return Outline(head["size"], entries)
    except (OSError, ValueError, TypeError, AttributeError, KeyError):
        return None


@lru_cache(maxsize=8192)
def _shared_entry(*fields: Any) -> NightEntry:
    """Share equal entries. A year has few distinct ones, and a copy of each would keep the garbage collector busy."""
    return NightEntry(*fields)


def files(folder: Path) -> set[str]:
    """Return the names of the files that the run wrote. Anything else in the folder is the user's."""
    try:
        with (folder / FILE).open("rb") as file:
            head = json.loads(file.readline())
            # The first release had the list in the first line.
            return set(head["files"] if "files" in head else json.loads(file.readline()))
    except (OSError, ValueError, TypeError):
        return set()
