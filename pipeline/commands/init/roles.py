"""Guesses which column of a source is its unit, time, variant, experiment or event, from names and values."""

import math
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from pipeline import sql_rendering
from pipeline.commands.init import vocabulary as vocab
from pipeline.commands.init.profile import ColumnProfile, Profile
from pipeline.commands.init.vocabulary import matches, rank
from pipeline.config import limits
from pipeline.config.currencies import currency_column
from pipeline.config.values import fold

_NUMBERED_TIMES = ((40_000, 55_000), (19700101, 21991231), (10**9, math.inf))
"""The ranges of numbers that may be times: spreadsheet serial days, YYYYMMDD dates and Unix timestamps."""
_RECENT_SECONDS = (1.26e9, 2.05e9)
"""From 2010 to 2034, in seconds since 1970."""
SURE_VARIANT = 4
"""The lowest `variant_score` that needs better evidence than even values and a vague name such as "version"."""


@dataclass(frozen=True)
class Roles:
    """A profiled source, with the column that was guessed for each role."""

    profile: Profile
    location: Mapping[str, str]
    """The source's config keys that say where its rows are and how they are formatted."""
    stem: str
    """The name of the user's own file. It differs from `name` for a derived source."""
    ids: tuple[ColumnProfile, ...]
    """The columns that could be its unit, the likeliest first."""
    time: ColumnProfile | None
    variant: ColumnProfile | None
    variant_score: float
    experiment: ColumnProfile | None
    event: ColumnProfile | None
    units: ColumnProfile | None
    is_exposure: tuple[str, ...] = ()
    """The SQL condition, if any, that selects the exposure events which its analytics tool defines."""
    is_grouped: bool = False
    """Whether its unit is a group of the people in its rows, such as an account."""
    inputs: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """The keys of the sources that its `sql` reads."""
    doubts: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.profile.name

    @property
    def table(self) -> str:
        """Its quoted name, for use in another source's `sql`."""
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
        """Its `ids`, then the other columns that look like ids of any kind, whatever the language of their names."""
        return [*self.ids, *filter(_looks_like_id, self.rest)]

    @property
    def amounts(self) -> list[ColumnProfile]:
        """The numeric columns that may be outcomes. A tool adds many that are not, so there the name must fit."""
        return [c for c in self.rest if c.is_number and (not self.profile.tool or is_named_outcome(c))]

    @property
    def currency(self) -> ColumnProfile | None:
        named = {column.name: column for column in self.rest if column.kind == "text"}
        return named.get(currency_column("amount", named) or "")

    def id_named(self, name: str) -> ColumnProfile | None:
        return next((column for column in self.ids if vocab.words(column.name) == vocab.words(name)), None)

    def with_unit(self, unit: ColumnProfile) -> "Roles":
        return replace(self, ids=(unit, *(column for column in self.ids if column != unit)))

    def without(self, names: Container[str]) -> "Roles":
        ids, columns = (tuple(c for c in each if c.name not in names) for each in (self.ids, self.profile.columns))
        return replace(self, ids=ids, profile=replace(self.profile, columns=columns))

    def with_doubt(self, doubt: str) -> "Roles":
        return replace(self, doubts=(*self.doubts, doubt))


def best(columns: Iterable[ColumnProfile], score: Callable[[ColumnProfile], float]) -> ColumnProfile | None:
    """Return the first column with the highest score, or None if no score is above 0."""
    return max((column for column in columns if score(column) > 0), key=score, default=None)


def roles(profile: Profile, location: Mapping[str, str], *, unit: str | None, variant: str | None) -> Roles:
    """Guess each column's role. `unit` and `variant` are columns that the user named."""
    ids = _ids(profile, unit)
    rest = [column for column in profile.columns if column not in ids]
    time = best(rest, lambda column: _time_score(column, profile.rows))
    rest = [column for column in rest if column != time]

    def variant_score(column: ColumnProfile) -> float:
        return float(fold(column.name) == fold(variant)) if variant else _variant_score(column)

    arm = best(rest, variant_score)
    labels = [column for column in rest if column != arm and column.values and column.kind in ("text", "whole number")]
    # A test_id with a value for each row numbers the rows.
    experiment = best(labels, lambda column: (column.distinct < profile.rows) * rank(column.name, vocab.EXPERIMENTS))
    units = _units(profile, rest, time) if arm and not ids else None
    has_people = ids or (not units and any(map(_looks_like_id, rest)))
    texts = [column for column in labels if column.kind == "text" and column.distinct < profile.rows]
    event = best(texts, lambda column: rank(column.name, vocab.EVENTS)) if time and has_people else None
    score = variant_score(arm) if arm else 0
    guessed = Roles(profile, location, profile.name, ids, time, arm, score, arm and experiment, event, units)
    return _with_tool_roles(guessed, variant) if profile.tool else guessed


def _with_tool_roles(guessed: Roles, variant: str | None) -> Roles:
    """Replace the guesses with the columns that tools.toml gives for the source's analytics tool."""
    profile, tool = guessed.profile, guessed.profile.tool
    assert tool
    (time,), (event, *_) = profile.columns_for([tool.time]), profile.columns_for(tool.event)
    location = {"timezone": tool.timezone, **guessed.location} if tool.timezone else guessed.location
    doubts = (tool.caution,) if tool.caution else ()
    from_tool = replace(guessed, location=location, time=time, event=event, units=None, doubts=doubts)
    if variant or not (arms := profile.columns_for(tool.variant)):
        # Every tool's export has an app or library version, which must not be taken for the variant.
        return (
            from_tool
            if variant or from_tool.variant_score >= SURE_VARIANT
            else replace(from_tool, variant=None, experiment=None)
        )
    # A tool may move from one of its names to another, so all of them count.
    spellings = {vocab.words(value): value for value in event.values}
    names = [spellings.get(vocab.words(name), name) for name in tool.exposures]
    either = f"{event.sql} in ({', '.join(map(sql_rendering.literal, names))})" if names[1:] else event.equals(names[0])
    experiment = next(iter(profile.columns_for(tool.experiment)), guessed.experiment)
    is_exposure = (either,) if event.values.keys() & names else ()
    return replace(from_tool, variant=arms[0], variant_score=math.inf, experiment=experiment, is_exposure=is_exposure)


def _ids(profile: Profile, given: str | None) -> tuple[ColumnProfile, ...]:
    def score(column: ColumnProfile) -> tuple[bool, bool, int]:
        place = rank(column.name, vocab.UNITS)
        # An id that is empty until login would leave out everyone who never logs in.
        is_whole = column.filled >= 0.98 * profile.rows and not matches(column.name, r"^(session ?)?id$")
        return fold(column.name) == fold(given or ""), is_whole, place

    def could_be(column: ColumnProfile) -> bool:
        is_varied = column.distinct > min(20, column.filled / 5) or matches(column.name, "id$")
        return column.kind in ("text", "whole number", "number") and is_varied and score(column)[2] > 0

    return tuple(sorted((c for c in profile.columns if score(c)[0] or could_be(c)), key=score, reverse=True))


def _looks_like_id(column: ColumnProfile) -> bool:
    """Return whether a column has many values that look like ids: codes such as K-1043, emails or whole numbers."""
    if column.distinct <= 20 or rank(column.name, (vocab.ROW_NUMBERS, *vocab.COUNTS)):
        return False
    if matches(column.name, vocab.IDS):
        return column.kind == "text" or column.is_whole
    if column.kind == "text":
        return column.looks_like(r"(?=.*[\d@])[\w@.+=|:-]{2,}")
    if not column.is_whole or is_named_outcome(column) or matches(column.name, vocab.ATTRIBUTES):
        return False
    # Ids are long, or spread evenly over their range. Amounts and tallies crowd at its low end.
    middle = (column.total / column.filled - column.low) / (column.high - column.low or 1)
    return column.low >= 0 and (column.low >= 10_000 or 0.3 < middle < 0.7)


def _time_score(column: ColumnProfile, rows: int) -> float:
    place = rank(column.name, vocab.TIMES)
    if not _holds_times(column, is_named=bool(place)):
        return 0
    if matches(column.name, r"\b(birth\w*|dob)\b") or column.filled < rows / 2 or marks_outcome(column, rows):
        return 0
    return (
        1 + place * (not matches(column.name, vocab.OTHER_TIMES)) + 3 * (column.kind == "time" or column.low >= 10**9)
    )


def _holds_times(column: ColumnProfile, *, is_named: bool) -> bool:
    """Return whether the values are times. Unless the name says so they must be recent, unlike birthdays and codes."""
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
            return not matches(column.name, vocab.IDS)
    return False


def is_named_outcome(column: ColumnProfile) -> bool:
    return bool(rank(column.name, (*vocab.OUTCOMES, vocab.MONEY)))


def marks_outcome(column: ColumnProfile, rows: int) -> bool:
    """Return whether a column is a time such as converted_at, which is filled only for units with the outcome."""
    return column.kind in ("time", "date") and column.filled < 0.9 * rows and is_named_outcome(column)


def _variant_score(column: ColumnProfile) -> float:
    place = rank(column.name, vocab.VARIANTS)
    # A column that serves many experiments has more values than one experiment has variants.
    if not 2 <= len(column.values) <= (math.inf if place > 2 else limits.VARIANTS) or column.kind in ("time", "date"):
        return 0
    control = max(rank(value, vocab.CONTROLS) for value in column.values) if column.kind == "text" else 0
    is_even = min(column.values.values()) >= 0.8 * max(column.values.values())
    evidence = place + (4 if control == len(vocab.CONTROLS) else bool(control)) + is_even
    return evidence if evidence >= 2 and (place or control) else 0


def _units(profile: Profile, columns: Sequence[ColumnProfile], time: ColumnProfile | None) -> ColumnProfile | None:
    """Return the column that counts units, if one is named so and rows do not outnumber the combinations of labels."""
    labels = [
        c for c in profile.columns if not c.is_number or c == time or rank(c.name, (*vocab.VARIANTS, vocab.CODES))
    ]
    if profile.rows > math.prod(column.distinct for column in labels):
        return None
    wholes = [column for column in columns if column.is_whole and column.low >= 0]
    # Where the hits are in another file, the count is all that a row has beside its day and variant.
    is_alone = len(labels) == len(profile.columns) - 1 and not any(map(_looks_like_id, columns))
    return best(wholes, lambda c: rank(c.name, vocab.COUNTS) * (is_alone or any(fits_in(hit, c) for hit in wholes)))


def fits_in(hits: ColumnProfile, units: ColumnProfile) -> bool:
    """Return whether the column `hits` could count successes among the column `units`."""
    within = 0 <= hits.low <= units.low and hits.high <= units.high and hits.total < units.total
    return hits.is_whole and within and not matches(hits.name, vocab.CODES)
