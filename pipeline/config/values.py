"""The config's value types, such as durations, percentages and days, with parsers for the ways people type them."""

import re
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from difflib import get_close_matches
from typing import Annotated, Any
from unicodedata import normalize
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, WithJsonSchema

from pipeline.config import limits

_SECONDS = {
    spelling: seconds
    for seconds, spellings in {
        1: "s sec secs second seconds",
        60: "m min mins minute minutes",
        3600: "h hr hrs hour hours",
        86400: "d day days",
        604800: "w wk week weeks",
    }.items()
    for spelling in spellings.split()
}
# A comma before three digits may be a thousands separator, so it is not taken for a decimal comma.
_NUMBER = r"\d+(?:\.\d+|,\d\d?)?|\.\d+"


class Section(BaseModel):
    """A table of the config. An unknown key is an error, and a key's docstring describes it to users."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


def fold(name: str) -> str:
    """Normalise a column or variant name for matching: trimmed, case-folded and in Unicode NFC."""
    return normalize("NFC", name.strip().casefold())


def names_column(sql: str, column: str) -> bool:
    """Whether a column's name stands in some SQL, outside its texts."""
    return bool(re.search(rf"(?<!\w){re.escape(fold(column))}(?!\w)", fold(re.sub(r"'[^']*'|\"", "", sql))))


def nearest(name: str, choices: Iterable[str]) -> str | None:
    """Return the choice that a misspelt name most likely stands for, or None if none is close."""
    spellings = {fold(choice): choice for choice in choices}
    matches = get_close_matches(fold(name), spellings, n=1)
    return spellings[matches[0]] if matches else None


def parse_duration(text: Any) -> timedelta:
    match = re.fullmatch(rf"({_NUMBER})\s*([a-z]+)", fold(str(text)))
    if not match or match[2] not in _SECONDS:
        raise ValueError('write a length of time such as "7d", "12h" or "30min"')
    amount = float(match[1].replace(",", "."))
    if match[2] == "m" and 0 < amount <= 12:
        raise ValueError(f'that could be minutes or months; write "{amount:g}min" or "{amount * 30:g}d"')
    seconds = amount * _SECONDS[match[2]]
    if seconds > limits.DAYS * _SECONDS["d"]:
        raise ValueError(f"the limit is {limits.DAYS:,} days")
    return timedelta(seconds=seconds)


def parse_percent(text: Any) -> float:
    """Return the fraction that a percentage such as "5%" stands for."""
    if text == 0 and text is not False:
        return 0.0
    match = re.fullmatch(rf"\s*([-+]?(?:{_NUMBER}))\s*%\s*", str(text).replace("−", "-"))
    if not match:
        raise ValueError('write a percentage, in quotes and with its sign, such as "5%"')
    return float(match[1].replace(",", ".") + "e-2")


def _parse_day(value: Any) -> date:
    if isinstance(value, datetime):
        if value.time() != time() or value.tzinfo:
            raise ValueError(f"days are whole, in the project's time zone; write {value.date()}")
        value = value.date()
    elif not isinstance(value, date):
        try:
            value = date.fromisoformat(str(value).strip())
        except ValueError:
            raise ValueError("write a date as year, month and day, such as 2026-03-28") from None
    if value.year not in limits.YEARS:
        raise ValueError(f"write a date from {limits.YEARS[0]} to {limits.YEARS[-1]}")
    return date(value.year, value.month, value.day)


def _known_zone(name: str) -> str:
    try:
        # A machine's own zone would give another answer on another machine.
        if name != "localtime":
            return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        pass
    zones = sorted(available_timezones() - {"localtime"})
    if same := [zone for zone in zones if fold(zone) == fold(name).replace(" ", "_")]:
        return same[0]
    cities = {zone.rpartition("/")[2]: zone for zone in zones if "/" in zone and not zone.startswith("Etc/")}
    city = nearest(name.rpartition("/")[2], cities)
    raise ValueError(f'write the name of a time zone, such as "{cities[city or "Berlin"]}"')


def _filled(text: str) -> str:
    if not text.strip():
        raise ValueError("it is empty; fill it in or remove it")
    return text


def as_text(value: Any) -> Any:
    """Convert a number or a boolean back to its TOML text, and leave other values alone."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value).lower() if isinstance(value, int | float) else value


def as_list(value: Any) -> Any:
    """Wrap a single text or table in a list, so that one item needs no brackets."""
    return [value] if isinstance(value, str | dict) else value


def one_or_many(names: str | Iterable[str]) -> list[str]:
    """Return the names as a list, for an argument that takes one name or several."""
    return [names] if isinstance(names, str) else [str(name) for name in names]


def as_word(value: Any) -> Any:
    """Fold a text, so that a keyword may be typed in any letter case."""
    return fold(value) if isinstance(value, str) else value


def or_percent(value: Any) -> Any:
    """Convert a percentage to a fraction, and leave other values alone."""
    return parse_percent(value) if isinstance(value, str) and "%" in value else value


Text = Annotated[str, AfterValidator(_filled)]
Texts = Annotated[
    tuple[Text, ...],
    BeforeValidator(as_list),
    WithJsonSchema({"type": ["array", "string"], "items": {"type": "string"}}),
]
Name = Annotated[Text, BeforeValidator(as_text), WithJsonSchema({"type": ["string", "number", "boolean"]})]
Zone = Annotated[str, AfterValidator(_known_zone)]
Day = Annotated[date, BeforeValidator(_parse_day)]
Duration = Annotated[
    timedelta, BeforeValidator(parse_duration), WithJsonSchema({"type": "string", "examples": ["7d", "12h"]})
]
Percent = Annotated[
    float,
    BeforeValidator(parse_percent),
    WithJsonSchema({"anyOf": [{"type": "string", "pattern": r"%\s*$"}, {"const": 0}], "examples": ["5%"]}),
]
