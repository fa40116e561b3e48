"""Which column of a source is its unit, its time, its variant and so on."""

import math
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from pipeline import sql_rendering
from pipeline.commands.init import vocabulary as known
from pipeline.commands.init.profile import ColumnProfile, Profile
from pipeline.commands.init.vocabulary import rank, says
from pipeline.config import limits
from pipeline.config.currencies import currency_column
from pipeline.config.values import fold

_NUMBERED_TIMES = ((40_000, 55_000), (19700101, 21991231), (10**9, math.inf))
"""A spreadsheet's serial days, dates as digits, and times since 1970."""
_RECENT_SECONDS = (1.26e9, 2.05e9)
"""From 2010 to 2034, in seconds since 1970."""
SURE_VARIANT = 4
"""The `variant_score` of a column that has more to show than even values and a name such as "version"."""


@dataclass(frozen=True)
class Roles:
    profile: Profile
    location: Mapping[str, str]
    """The keys that say where its rows are, and how they are written."""
    stem: str
    """What the user calls it. A source that reshapes a file has another name than the file."""
    ids: tuple[ColumnProfile, ...]
    """The columns that could be its unit, the likeliest first."""
    time: ColumnProfile | None
    variant: ColumnProfile | None
    variant_score: float
    experiment: ColumnProfile | None
    event: ColumnProfile | None
    units: ColumnProfile | None
    is_exposure: tuple[str, ...] = ()
    """The SQL condition that picks the exposures among its events, where its tool names them."""
    is_grouped: bool = False
    """Its unit is a group of the people in its rows, such as an account."""
    inputs: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """The keys of the sources that its `sql` reads."""
    doubts: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.profile.name

    @property
    def table(self) -> str:
        """How another source's `sql` names it."""
        return sql_rendering.name(self.name)

    @property
    def unit(self) -> ColumnProfile | None:
        return self.ids[0] if self.ids else None

    @property
    def rest(self) -> list[ColumnProfile]:
        """The columns without a role."""
        taken = (*self.ids, self.time, self.variant, self.experiment, self.event, self.units)
        return [column for column in self.profile.columns if column not in taken]

    @property
    def possible_ids(self) -> list[ColumnProfile]:
        """Its ids, then the columns that may be ids of any kind, in any language."""
        return [*self.ids, *filter(_looks_like_id, self.rest)]

    @property
    def amounts(self) -> list[ColumnProfile]:
        """The numbers that may be counted. A tool adds many of its own, such as the time at which a row arrived."""
        return [c for c in self.rest if c.is_number and (not self.profile.tool or is_named_outcome(c))]

    @property
    def currency(self) -> ColumnProfile | None:
        named = {column.name: column for column in self.rest if column.kind == "text"}
        return named.get(currency_column("amount", named) or "")

    def id_named(self, name: str) -> ColumnProfile | None:
        return next((column for column in self.ids if known.words(column.name) == known.words(name)), None)

    def by(self, unit: ColumnProfile) -> "Roles":
        return replace(self, ids=(unit, *(column for column in self.ids if column != unit)))

    def without(self, names: Container[str]) -> "Roles":
        ids, columns = (tuple(c for c in each if c.name not in names) for each in (self.ids, self.profile.columns))
        return replace(self, ids=ids, profile=replace(self.profile, columns=columns))

    def doubting(self, doubt: str) -> "Roles":
        return replace(self, doubts=(*self.doubts, doubt))


def best(columns: Iterable[ColumnProfile], score: Callable[[ColumnProfile], float]) -> ColumnProfile | None:
    """The first column with the highest score above 0."""
    return max((column for column in columns if score(column) > 0), key=score, default=None)


def roles(profile: Profile, location: Mapping[str, str], *, unit: str | None, variant: str | None) -> Roles:
    """`unit` and `variant` are columns that the user named."""
    ids = _ids(profile, unit)
    rest = [column for column in profile.columns if column not in ids]
    time = best(rest, lambda column: _time_score(column, profile.rows))
    rest = [column for column in rest if column != time]

    def variant_score(column: ColumnProfile) -> float:
        return float(fold(column.name) == fold(variant)) if variant else _variant_score(column)

    arm = best(rest, variant_score)
    labels = [column for column in rest if column != arm and column.values and column.kind in ("text", "whole number")]
    # A test_id with a value for each row numbers the rows.
    experiment = best(labels, lambda column: (column.distinct < profile.rows) * rank(column.name, known.EXPERIMENTS))
    units = _units(profile, rest, time) if arm and not ids else None
    has_people = ids or (not units and any(map(_looks_like_id, rest)))
    texts = [column for column in labels if column.kind == "text" and column.distinct < profile.rows]
    event = best(texts, lambda column: rank(column.name, known.EVENTS)) if time and has_people else None
    score = variant_score(arm) if arm else 0
    guessed = Roles(profile, location, profile.name, ids, time, arm, score, arm and experiment, event, units)
    return _as_its_tool_says(guessed, variant) if profile.tool else guessed


def _as_its_tool_says(guessed: Roles, variant: str | None) -> Roles:
    profile, tool = guessed.profile, guessed.profile.tool
    assert tool
    (time,), (event, *_) = profile.holding([tool.time]), profile.holding(tool.event)
    location = {"timezone": tool.timezone, **guessed.location} if tool.timezone else guessed.location
    doubts = (tool.caution,) if tool.caution else ()
    told = replace(guessed, location=location, time=time, event=event, units=None, doubts=doubts)
    if variant or not (arms := profile.holding(tool.variant)):
        # Every such export has a version, of an app or a library.
        return told if variant or told.variant_score >= SURE_VARIANT else replace(told, variant=None, experiment=None)
    # A tool may move from one of its names to another, so all of them count.
    spellings = {known.words(value): value for value in event.values}
    names = [spellings.get(known.words(name), name) for name in tool.exposures]
    either = f"{event.sql} in ({', '.join(map(sql_rendering.literal, names))})" if names[1:] else event.equals(names[0])
    experiment = next(iter(profile.holding(tool.experiment)), guessed.experiment)
    is_exposure = (either,) if event.values.keys() & names else ()
    return replace(told, variant=arms[0], variant_score=math.inf, experiment=experiment, is_exposure=is_exposure)


def _ids(profile: Profile, given: str | None) -> tuple[ColumnProfile, ...]:
    def score(column: ColumnProfile) -> tuple[bool, bool, int]:
        place = rank(column.name, known.UNITS)
        # An id that is empty until login would leave out everyone who never logs in.
        is_whole = column.filled >= 0.98 * profile.rows and not says(column.name, r"^(session ?)?id$")
        return fold(column.name) == fold(given or ""), is_whole, place

    def could_be(column: ColumnProfile) -> bool:
        is_varied = column.distinct > min(20, column.filled / 5) or says(column.name, "id$")
        return column.kind in ("text", "whole number", "number") and is_varied and score(column)[2] > 0

    return tuple(sorted((c for c in profile.columns if score(c)[0] or could_be(c)), key=score, reverse=True))


def _looks_like_id(column: ColumnProfile) -> bool:
    """Many values, which are codes such as K-1043, addresses or whole numbers."""
    if column.distinct <= 20 or rank(column.name, (known.ROW_NUMBERS, *known.COUNTS)):
        return False
    if says(column.name, known.IDS):
        return column.kind == "text" or column.is_whole
    if column.kind == "text":
        return column.looks_like(r"(?=.*[\d@])[\w@.+=|:-]{2,}")
    if not column.is_whole or is_named_outcome(column) or says(column.name, known.ATTRIBUTES):
        return False
    # Ids are long, or spread evenly over their range. Amounts and tallies crowd at its low end.
    middle = (column.total / column.filled - column.low) / (column.high - column.low or 1)
    return column.low >= 0 and (column.low >= 10_000 or 0.3 < middle < 0.7)


def _time_score(column: ColumnProfile, rows: int) -> float:
    place = rank(column.name, known.TIMES)
    if not _holds_times(column, is_named=bool(place)):
        return 0
    if says(column.name, r"\b(birth\w*|dob)\b") or column.filled < rows / 2 or marks_outcome(column, rows):
        return 0
    return 1 + place * (not says(column.name, known.OTHER_TIMES)) + 3 * (column.kind == "time" or column.low >= 10**9)


def _holds_times(column: ColumnProfile, *, is_named: bool) -> bool:
    """Without a name that says so, the values must be recent: older dates are birthdays, and other numbers codes."""
    if column.kind in ("time", "date"):
        return is_named or column.ends[0] >= "2005"
    if column.kind == "text":
        # Dates that could be either way round are still text; reading them as the time says which key settles it.
        return column.looks_like(r"\d+\W\d+\W\d+.*" if is_named else r"\d\d?[/-]\d\d?[/-](20)?\d\d\b.*")
    if not column.is_number or is_named:
        return column.is_number and any(low <= column.low <= column.high <= high for low, high in _NUMBERED_TIMES)
    if column.looks_like(r"20[1-3]\d(0[1-9]|1[0-2])[0-3]\d"):
        return bool(column.values) and all(value[-2:] <= "31" for value in column.values)
    first, last = _RECENT_SECONDS
    for per_second in (1, 10**3, 10**6, 10**9):
        low, high = column.low / per_second, column.high / per_second
        # Ids are handed out one after another, or drawn from a range of many years.
        if first < low < high < last and 2 * column.filled < high - low < 10**8:
            return not says(column.name, known.IDS)
    return False


def is_named_outcome(column: ColumnProfile) -> bool:
    return bool(rank(column.name, (*known.OUTCOMES, known.MONEY)))


def marks_outcome(column: ColumnProfile, rows: int) -> bool:
    """A time such as converted_at, which only those who did the thing have."""
    return column.kind in ("time", "date") and column.filled < 0.9 * rows and is_named_outcome(column)


def _variant_score(column: ColumnProfile) -> float:
    place = rank(column.name, known.VARIANTS)
    # A column that serves many experiments has more values than one experiment has variants.
    if not 2 <= len(column.values) <= (math.inf if place > 2 else limits.VARIANTS) or column.kind in ("time", "date"):
        return 0
    control = max(rank(value, known.CONTROLS) for value in column.values) if column.kind == "text" else 0
    is_even = min(column.values.values()) >= 0.8 * max(column.values.values())
    evidence = place + (4 if control == len(known.CONTROLS) else bool(control)) + is_even
    return evidence if evidence >= 2 and (place or control) else 0


def _units(profile: Profile, columns: Sequence[ColumnProfile], time: ColumnProfile | None) -> ColumnProfile | None:
    """Rows are counts when a column is named as one, and no two rows are likely to describe the same group."""
    labels = [
        c for c in profile.columns if not c.is_number or c == time or rank(c.name, (*known.VARIANTS, known.CODES))
    ]
    if profile.rows > math.prod(column.distinct for column in labels):
        return None
    wholes = [column for column in columns if column.is_whole and column.low >= 0]
    # Where the hits are in another file, the count is all that a row has beside its day and variant.
    is_alone = len(labels) == len(profile.columns) - 1 and not any(map(_looks_like_id, columns))
    return best(wholes, lambda c: rank(c.name, known.COUNTS) * (is_alone or any(fits_in(hit, c) for hit in wholes)))


def fits_in(hits: ColumnProfile, units: ColumnProfile) -> bool:
    """Whether a column could count hits among the units of another."""
    within = 0 <= hits.low <= units.low and hits.high <= units.high and hits.total < units.total
    return hits.is_whole and within and not says(hits.name, known.CODES)
