"""[report]: how pages look."""

import re
from typing import Annotated

from pydantic import AfterValidator

from pipeline.config.values import Section


def _six_digits(colour: str) -> str:
    match = re.fullmatch(r"\s*#?([0-9a-f]{3}|[0-9a-f]{6})\s*", colour.lower())
    if not match:
        raise ValueError('write a colour such as "#3b5bdb"')
    return "#" + "".join(digit * (6 // len(match[1])) for digit in match[1])


class ReportSettings(Section):
    templates: str | None = None
    """A folder whose templates replace the built-in ones of the same name."""
    logo: str | None = None
    """A picture for the head of each page: PNG, JPEG, GIF, WebP or SVG, up to 100 KB."""
    colour: Annotated[str, AfterValidator(_six_digits)] | None = None
    """The accent colour, such as "#3b5bdb"."""
