"""Which column of a source is its unit, its time, its variant and so on."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from pipeline.commands.init import vocabulary as known
from pipeline.commands.init.profile import Column, Profile
from pipeline.commands.init.vocabulary import rank, says
from pipeline.config import limits
from pipeline.config.values import fold

_NUMBERED_TIMES = ((40_000, 55_000), (19700101, 21991231), (10**9, math.inf))
"""A spreadsheet's serial days, dates as digits, and times since 1970."""


@dataclass(frozen=True)
class Roles:
    profile: Profile
    ids: tuple[Column, ...]
    """The columns that could be its unit, the likeliest first."""
    time: Column | None
    variant: Column | None
    variant_score: float
    experiment: Column | None
    event: Column | None
    units: Column | None

    @property
    def name(self) -> str:
        return self.profile.name

    @property
    def unit(self) -> Column | None:
        return self.ids[0] if self.ids else None

    @property
    def rest(self) -> list[Column]:
        """The columns without a role."""
        taken = (*self.ids, self.time, self.variant, self.experiment, self.event, self.units)
        return [column for column in self.profile.columns if column not in taken]

    def id_named(self, name: str) -> Column | None:
        return next((column for column in self.ids if known.words(column.name) == known.words(name)), None)


def best(columns: Iterable[Column], score: Callable[[Column], float]) -> Column | None:
    """The first column with the highest score above 0."""
    return max((column for column in columns if score(column) > 0), key=score, default=None)


def roles(profile: Profile, *, unit: str | None, variant: str | None) -> Roles:
    """`unit` and `variant` are columns that the user named."""
    ids = _ids(profile, unit)
    rest = [column for column in profile.columns if column not in ids]
    time = best(rest, lambda column: _time_score(column, profile.rows))
    rest = [column for column in rest if column != time]

    def variant_score(column: Column) -> float:
        return float(fold(column.name) == fold(variant)) if variant else _variant_score(column)

    arm = best(rest, variant_score)
    labels = [column for column in rest if column != arm and column.values and column.kind in ("text", "whole number")]
    # A test_id with a value for each row numbers the rows.
    experiment = best(labels, lambda column: (column.distinct < profile.rows) * rank(column.name, known.EXPERIMENTS))
    event = best(labels, lambda column: _event_score(column, profile.rows)) if time and ids else None
    units = _units(profile, rest, time) if arm and not ids else None
    return Roles(profile, ids, time, arm, variant_score(arm) if arm else 0, arm and experiment, event, units)


def _ids(profile: Profile, given: str | None) -> tuple[Column, ...]:
    def score(column: Column) -> tuple[bool, bool, int]:
        place = rank(column.name, known.UNITS)
        # An id that is empty until login would leave out everyone who never logs in.
        is_whole = column.filled >= 0.98 * profile.rows and not says(column.name, r"^(session ?)?id$")
        return fold(column.name) == fold(given or ""), is_whole, place

    def could_be(column: Column) -> bool:
        is_varied = column.distinct > min(20, column.filled / 5) or says(column.name, "id$")
        return column.kind in ("text", "whole number", "number") and is_varied and score(column)[2] > 0

    return tuple(sorted((c for c in profile.columns if score(c)[0] or could_be(c)), key=score, reverse=True))


def _time_score(column: Column, rows: int) -> float:
    place = rank(column.name, known.TIMES)
    is_numbered = column.is_number and any(low <= column.low <= column.high <= high for low, high in _NUMBERED_TIMES)
    # Dates that could be either way round are still text; reading them as the time says which key settles it.
    is_open = column.kind == "text" and all(re.match(r"\d+\W\d+\W\d+", value) for value in column.values)
    if column.kind not in ("time", "date") and not (place and (is_numbered or is_open)):
        return 0
    if says(column.name, r"\b(birth\w*|dob)\b") or column.filled < rows / 2 or marks_outcome(column, rows):
        return 0
    return 1 + place * (not says(column.name, known.OTHER_TIMES)) + 3 * (column.kind == "time" or column.low >= 10**9)


def is_named_outcome(column: Column) -> bool:
    return bool(rank(column.name, (*known.GOALS, known.MONEY, known.HARMS)))


def marks_outcome(column: Column, rows: int) -> bool:
    """A time such as converted_at, which only those who did the thing have."""
    return column.kind in ("time", "date") and column.filled < 0.9 * rows and is_named_outcome(column)


def _variant_score(column: Column) -> float:
    place = rank(column.name, known.VARIANTS)
    # A column that serves many experiments has more values than one experiment has variants.
    if not 2 <= len(column.values) <= (math.inf if place > 2 else limits.VARIANTS) or column.kind in ("time", "date"):
        return 0
    control = max(rank(value, known.CONTROLS) for value in column.values) if column.kind == "text" else 0
    is_even = min(column.values.values()) >= 0.8 * max(column.values.values())
    evidence = place + (4 if control == len(known.CONTROLS) else bool(control)) + is_even
    return evidence if evidence >= 2 and (place or control) else 0


def _event_score(column: Column, rows: int) -> float:
    return rank(column.name, known.EVENTS) * (column.kind == "text" and column.distinct < rows)


def _units(profile: Profile, columns: Sequence[Column], time: Column | None) -> Column | None:
    """Rows are counts when a column is named as one, and no two rows are likely to describe the same group."""
    labels = [
        c for c in profile.columns if not c.is_number or c == time or rank(c.name, (*known.VARIANTS, known.CODES))
    ]
    if profile.rows > math.prod(column.distinct for column in labels):
        return None
    wholes = [column for column in columns if column.is_whole and column.low >= 0]
    return best(wholes, lambda c: rank(c.name, known.COUNTS) * any(fits_in(other, c) for other in wholes))


def fits_in(hits: Column, units: Column) -> bool:
    """Whether a column could count hits among the units of another."""
    within = 0 <= hits.low <= units.low and hits.high <= units.high and hits.total < units.total
    return hits.is_whole and within and not says(hits.name, known.CODES)
