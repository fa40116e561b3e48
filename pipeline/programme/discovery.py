"""Rules for `[discover]`: which flags in the exposures are unregistered, live and testable, and when they retire."""

import re
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta

from pipeline.aggregation.flags import FlagExposures
from pipeline.aggregation.variants import LEAST_SHARE
from pipeline.config import Experiment
from pipeline.config.values import fold, names_column
from pipeline.model.errors import DataError
from pipeline.model.results import ExperimentResult

LIVE = STAYS = timedelta(days=14)
"""A flag is live for LIVE after its last exposure. A discovered flag is reported for STAYS after it is final."""

FlagCounter = Callable[[Experiment, str | None], dict[str, FlagExposures]]
"""Counts exposures by flag, given an experiment whose source and columns to read and an optional SQL filter."""

_EQUALS = re.compile(r"""\s*[\w."$]+\s*=\s*'((?:[^']|'')*)'\s*""")
_ASKS_FOR_SPLIT = (
    "Its variants are not split evenly, so it may be a rollout, and it gets no call. "
    "If it is a test, register it with its split."
)


def unclaimed(
    count_flags: FlagCounter,
    example: Experiment,
    where: str | None,
    experiments: Iterable[Experiment],
    names: Collection[str],
) -> dict[str, FlagExposures]:
    """Return the flags in `example`'s flag column that are not in `names` and that no experiment's `where` selects."""
    claimed, conditions = set(names), []
    for each in experiments:
        if each.source == example.source and not each.flag and names_column(each.where or "", example.flag or ""):
            if plain := _EQUALS.fullmatch(each.where or ""):
                claimed.add(plain[1].replace("''", "'"))
            else:
                conditions.append(each.where)
    for condition in dict.fromkeys(conditions):
        # A `where` that fails is reported by its own experiment.
        with suppress(DataError):
            claimed.update(count_flags(example, condition))
    return {flag: rows for flag, rows in count_flags(example, where).items() if flag.strip() and flag not in claimed}


def is_live(rows: FlagExposures, day: date) -> bool:
    return not rows.by_day or max(rows.by_day) > day - LIVE


def has_a_challenger(rows: FlagExposures, example: Experiment) -> bool:
    """Return whether the flag's exposures include the control and another variant."""
    return fold(example.control) in rows.by_variant and len(rows.by_variant) > 1


def is_lopsided(rows: FlagExposures, example: Experiment) -> bool:
    """Return whether the control, or all challengers together, are too rare for the sample ratio check to see."""
    share = rows.by_variant[fold(example.control)] / rows.by_variant.total()
    return min(share, 1 - share) < LEAST_SHARE


def is_retired(last: ExperimentResult, day: date) -> bool:
    """Return whether a flag with this latest result is too old to be reported on `day`."""
    if last.end and not last.results:
        # A flag without results, because its split is uneven or nobody entered, never becomes final.
        return day > last.end + LIVE + STAYS
    counted_on = last.record.counted_on if last.record else None
    return bool(last.final and counted_on and day > counted_on + STAYS)


def is_uneven(result: ExperimentResult) -> bool:
    return any(check.check == "sample_ratio" and check.status != "ok" for check in result.health)


def without_a_call(result: ExperimentResult) -> ExperimentResult:
    """Strip the verdict and numbers from a discovered flag that fails the sample ratio check. Its record is kept."""
    return replace(
        result,
        verdict="keep_running",
        reason=_ASKS_FOR_SPLIT,
        winner=None,
        out=(),
        finished=False,
        final=False,
        futile=False,
        standing=False,
        pick=None,
        forecast=None,
        holds=(),
        health=(),
        results=(),
        segment_tests=(),
        interactions=(),
    )
