"""The live flags that no experiment claims, and how long one that is discovered stays in the digest."""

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
"""A flag is live for so long after its last exposure, and a discovered one is reported for so long once final."""

Census = Callable[[Experiment, str | None], dict[str, FlagExposures]]

_EQUALS = re.compile(r"""\s*[\w."$]+\s*=\s*'((?:[^']|'')*)'\s*""")
_ASKS_FOR_SPLIT = (
    "Its variants are not split evenly, so it may be a rollout, and it gets no call. "
    "If it is a test, register it with its split."
)


def unclaimed(
    census: Census, like: Experiment, where: str | None, experiments: Iterable[Experiment], names: Collection[str]
) -> dict[str, FlagExposures]:
    """The flags in an experiment's `flag` column that have none of these names, and that no experiment's rows hold."""
    claimed, conditions = set(names), []
    for each in experiments:
        if each.source == like.source and not each.flag and names_column(each.where or "", like.flag or ""):
            if plain := _EQUALS.fullmatch(each.where or ""):
                claimed.add(plain[1].replace("''", "'"))
            else:
                conditions.append(each.where)
    for condition in dict.fromkeys(conditions):
        # A `where` that fails is reported by its own experiment.
        with suppress(DataError):
            claimed.update(census(like, condition))
    return {flag: rows for flag, rows in census(like, where).items() if flag.strip() and flag not in claimed}


def is_live(rows: FlagExposures, day: date) -> bool:
    return not rows.by_day or max(rows.by_day) > day - LIVE


def has_a_challenger(rows: FlagExposures, like: Experiment) -> bool:
    """It has the control and another variant."""
    return fold(like.control) in rows.by_variant and len(rows.by_variant) > 1


def is_lopsided(rows: FlagExposures, like: Experiment) -> bool:
    """The control or all challengers are too rare to count as variants, so no check of the split would see them."""
    share = rows.by_variant[fold(like.control)] / rows.by_variant.total()
    return min(share, 1 - share) < LEAST_SHARE


def is_retired(last: ExperimentResult, day: date) -> bool:
    if last.end and not last.results:
        # It turned uneven, or nobody entered, so it never becomes final.
        return day > last.end + LIVE + STAYS
    counted_on = last.record.counted_on if last.record else None
    return bool(last.final and counted_on and day > counted_on + STAYS)


def is_uneven(result: ExperimentResult) -> bool:
    return any(check.check == "sample_ratio" and check.status != "ok" for check in result.health)


def without_a_call(result: ExperimentResult) -> ExperimentResult:
    """The result of a discovered flag that has turned uneven. Its plan and its record go on."""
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
