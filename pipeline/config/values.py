"""The small values that a config is made of, as people type them."""

import re
from datetime import timedelta
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


class Section(BaseModel):
    """A table of the config. An unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, defer_build=True)


def fold(name: str) -> str:
    """The form in which column and variant names are matched: case and surrounding spaces do not count."""
    return name.strip().casefold()


def parse_duration(text: Any) -> timedelta:
    found = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*([smhdw])\s*", str(text))
    if not found:
        raise ValueError('write a length of time such as "7d", "12h" or "30m"')
    return timedelta(seconds=float(found[1]) * _SECONDS[found[2]])


def parse_percent(text: Any) -> float:
    """The fraction that a percentage such as "5%" stands for."""
    if text == 0:
        return 0.0
    found = re.fullmatch(r"\s*([-+]?\d*\.?\d+)\s*%\s*", str(text))
    if not found:
        raise ValueError('write a percentage such as "5%"')
    return float(found[1] + "e-2")


Duration = Annotated[timedelta, BeforeValidator(parse_duration)]
Percent = Annotated[float, BeforeValidator(parse_percent)]
Name = Annotated[str, BeforeValidator(lambda value: str(value) if isinstance(value, int) else value)]
