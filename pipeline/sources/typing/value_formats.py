"""Lists the formats in which a text column may write its values, in the order in which each use tries them."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from pipeline.config.source import Source
from pipeline.sources.session import DecimalMark, inline_sql
from pipeline.sources.typing.fields import Field
from pipeline.sources.typing.mentions import Use
from pipeline.sources.typing.time_formats import Order, TimeFormats, formats_for, order_of

EMPTY_WORDS = ("", "null", "na", "n/a", "#n/a", "#nv", "nan", "nat", "none", "nil", "<na>", "(null)", "\\n", "-", "–")
"""The lower-case words that stand for an empty cell in a column of numbers or times."""


@dataclass(frozen=True)
class FormatOptions:
    """The options with which a format's SQL template is rendered."""

    name: str = ""
    mark: str | None = None
    """The decimal mark."""
    codes: bool = False
    """Whether to reject text that looks like a code, such as 007."""
    whole: bool = False
    formats: TimeFormats | None = None
    zone: str = "UTC"


@dataclass(frozen=True)
class ValueFormat:
    file: str
    form: FormatOptions
    type: str
    means: str = ""
    """Completes the error message "… is not", as in "a number". It is empty if every value fits the format."""
    empty_words: tuple[str, ...] = EMPTY_WORDS
    setting: str = ""
    """The line of config by which a user picks this format over another that also fits."""
    needs_zone: bool = False
    """Whether it mixes times with and without offsets, while the config gives no zone for the latter."""

    is_provisional: bool = False
    """Whether another format also fits the values so far, so that later values may overrule this one."""

    def read(self, column: str) -> str:
        """Return SQL for the column's converted value, which is null where the text does not fit."""
        return inline_sql(self.file, text=column, form=self.form)

    @property
    def fits(self) -> str:
        """Return the SQL test that a converted value must pass. strptime's %Y would take 26 for the year 26."""
        return ">= '1000-01-01'" if self.file == "time" else "is not null"


CandidateFormats = tuple[ValueFormat, ...]
"""Rival formats. A column is ambiguous if several of them fit it and give different values."""

_A_TIME = "a date or time"
_TEXT = ValueFormat("word", FormatOptions("text"), "VARCHAR")
_LABEL = ValueFormat("word", FormatOptions("label"), "VARCHAR")
_ID = ValueFormat(
    "word", FormatOptions("id"), "VARCHAR", "an id: a spreadsheet has cut its digits. Export ids as text", ("",)
)
_WHOLE = ValueFormat("word", FormatOptions("whole"), "BIGINT", "a number")
_FLAG = ValueFormat("word", FormatOptions("flag"), "BOOLEAN", "yes or no")
_NOTHING = ValueFormat("word", FormatOptions("nothing"), '"NULL"', "empty")
_NUMBERED_TIMES = {
    "epoch": "TIMESTAMP WITH TIME ZONE",
    "digits": "DATE",
    "serial_day": "DATE",
    "serial": "TIMESTAMP",
    "julian": "TIMESTAMP",
}


@dataclass(frozen=True)
class FormatCatalog:
    source: Source
    project_zone: str
    decimal: DecimalMark

    def to_try(self, field: Field, use: Use, examples: Callable[[], list[str]]) -> Iterator[CandidateFormats]:
        """Yield the groups of formats to try, in order. `examples` returns one value for each pattern in the column."""
        if use == "id":
            yield (replace(_WHOLE, means=_ID.means, empty_words=_ID.empty_words),)
            # Outside files with a decimal point, 1.000 is the id 1000 and not the id 1.
            grouped_by_points = (self.source.decimal or self.decimal) in (",", "open")
            yield (replace(_ID, form=FormatOptions("id", mark=",")) if grouped_by_points else _ID,)
        elif use in ("label", "code"):
            yield (_LABEL,)
        elif use in ("number", "flag", "count"):
            yield (_WHOLE,)
            yield from self._numbers(counts=use == "count")
            yield (_FLAG,)
        elif use == "measure":
            yield (_WHOLE if examples() else _NOTHING,)
            yield from self._numbers()
            yield (_FLAG,)
            yield from self._times(examples())
        elif use == "time":
            if all(text.strip().lower() in EMPTY_WORDS for text in examples()):
                yield (ValueFormat("numbered_time", FormatOptions("digits"), "DATE", _A_TIME),)
            yield from self._times(examples())
            for form, kind in _NUMBERED_TIMES.items():
                # Some tools count from 1970 on a local clock, which only the source's `timezone` can tell.
                is_local = form == "epoch" and self.source.timezone not in (None, "UTC", "Etc/UTC")
                name, read_as = ("local_epoch", "TIMESTAMP") if is_local else (form, kind)
                yield (ValueFormat("numbered_time", FormatOptions(name), read_as, _A_TIME),)
        else:
            if use == "any" and field.untyped:
                yield (_WHOLE if examples() else _NOTHING,)
                if all(re.search(r"\d", text) or text.strip().lower() in EMPTY_WORDS for text in examples()):
                    yield from self._numbers(codes=True)
            if use in ("any", "answer") and field.untyped:
                yield (_FLAG,)
            if use == "any":
                yield from self._times(examples())
            if field.untyped:
                yield (_TEXT,)

    def _numbers(self, counts: bool = False, codes: bool = False) -> Iterator[CandidateFormats]:
        """Yield the number formats. With `counts`, the mark in 1,234 can only be a thousands separator."""

        def marked(mark: str | None, whole: bool = False) -> ValueFormat:
            form = FormatOptions(mark=mark, codes=codes, whole=whole)
            return ValueFormat("number", form, "DOUBLE", "a number", setting=f'decimal = "{mark}"')

        if self.source.decimal:
            yield (marked(self.source.decimal),)
            return
        if counts:
            yield marked(".", whole=True), marked(",", whole=True)
        if self.decimal != "open":
            yield (marked(None if self.decimal == "likely ." else self.decimal),)
        yield marked("."), marked(",")

    def _times(self, examples: list[str]) -> Iterator[CandidateFormats]:
        orders: list[Order] = ["month", "day"]
        if stated := self.source.time_format:
            yield (self._time(TimeFormats.of([stated])),)
            orders = [order_of(stated)]
        elif any(re.match(r"\s*\d\d?\.\s?\d", text) for text in examples):
            # Wherever dates are written with dots, the day comes first.
            orders = ["day"]
        elif any(re.match(r"\s*\d\d-\d\d-\d\d\b", text) for text in examples):
            orders.append("year")
        formats = dict.fromkeys(formats_for(examples, order) for order in orders)
        if candidates := tuple(self._time(each) for each in formats if each != TimeFormats()):
            yield candidates

    def _time(self, formats: TimeFormats) -> ValueFormat:
        zone = self.source.timezone or self.project_zone
        return ValueFormat(
            "time",
            FormatOptions(formats=formats, zone=zone),
            formats.type,
            _A_TIME,
            setting=f'time_format = "{(formats.local + formats.utc + formats.offset)[0]}"',
            needs_zone=bool(formats.local and "ZONE" in formats.type and not self.source.timezone and zone != "UTC"),
        )
