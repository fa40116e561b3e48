"""Numbers as people type them on a command line or pass them from Python."""

import math
import re
from decimal import Decimal
from typing import Literal

from pipeline.model.errors import ConfigError

MOST_UNITS = 10**12
_LARGEST = 1e100
_SMALLEST = 1e-100
_SHORTENED = re.compile(r"(\d[\d.,]*|\.\d+)\s*(%|k|m|bn?)", re.IGNORECASE)
_POWERS_OF_TEN = {"%": -2, "k": 3, "m": 6, "b": 9, "bn": 9}


def read_number(given: object, where: str) -> float:
    text = str(given).strip().replace("−", "-")
    try:
        number = float(text)
    except ValueError:
        fix = "Write it with a decimal point and no separators." if "," in text else "Write it in digits, such as 0.48."
        raise ConfigError(f"{where}: “{text}” is not a number. {fix}") from None
    if number and not _SMALLEST <= abs(number) <= _LARGEST:
        raise ConfigError(f"{where}: “{text}” is out of range. Write 0, or a number from 1e-100 to 1e100 in size.")
    return number


def _shortened(given: object, where: str) -> Decimal | None:
    """Parse a number such as 48k or 2.5%, keeping the place of its last digit. Return None for any other."""
    if not (match := _SHORTENED.fullmatch(str(given).strip())):
        return None
    read_number(match[1], where)
    return Decimal(match[1]).scaleb(_POWERS_OF_TEN[match[2].lower()])


def _in_full(text: str, where: str) -> float:
    number = _shortened(text, where)
    return read_number(text, where) if number is None else float(number)


def rounding(given: object, where: str) -> float:
    """Return how far a shortened number may be from what it stands for: 500 for 48k, and 0 if it is written out."""
    number = _shortened(given, where)
    return 0.0 if number is None else 10.0 ** int(number.as_tuple().exponent) / 2


def read_count(given: object, where: str, what: str, fix: str) -> int:
    """Parse a whole number, which may have its thousands marked, or be shortened as 48k or 1.2M."""
    text = str(given).strip()
    if re.fullmatch(r"[1-9]\d{0,2}([, ’'  ]\d{3})+", text):
        text = re.sub(r"\D", "", text)
    elif re.fullmatch(r"[1-9]\d{0,2}(\.\d{3})+", text):
        raise ConfigError(f"{where}: the point in “{text}” may mark thousands or decimals. Write {what} without one.")
    number = math.nan if "%" in text else _in_full(text, where)
    if not (0 <= number <= MOST_UNITS and number.is_integer()):
        raise ConfigError(f"{where}: {what} must be a whole number from 0 to {MOST_UNITS:,}, not “{text}”. {fix}")
    return int(number)


def read_share(given: str | float, option: str) -> float:
    """Parse a fraction or a percentage. Decimal is used because a float's 0.7 / 100 is 0.006999999999999999."""
    text = str(given).strip()
    return (
        float(Decimal(str(read_number(text[:-1], option))) / 100) if text.endswith("%") else read_number(text, option)
    )


def better(given: str) -> Literal["higher", "lower"]:
    if (way := str(given).strip().lower()) not in ("higher", "lower"):
        raise ConfigError(f"--better is “{given}”. Write higher or lower.")
    return "higher" if way == "higher" else "lower"


def read_gain(given: str | float, option: str) -> float:
    """Parse a gain. Text needs its percent sign, since 5 could mean 5% or 500%. A Python number is a fraction."""
    gain = read_share(given, option)
    if gain and isinstance(given, str) and "%" not in given:
        raise ConfigError(f"{option} is “{given}”. Write a percentage with its sign, such as 5%.")
    return gain


def break_even(given: str | float) -> float:
    gain = read_gain(given, "--break-even")
    if not -1 < gain <= 1e4:
        raise ConfigError(f"--break-even is “{given}”. Write a gain above -100% and at most 1000000%, such as 5%.")
    return gain


def whole(given: str | float, option: str, least: int, most: int) -> int:
    if not least <= (number := read_number(given, option)) <= most or not number.is_integer():
        raise ConfigError(f"{option} is “{given}”. Write a whole number from {least} to {most:,}.")
    return int(number)
