"""[metrics.NAME]: what is measured on each unit."""

import math
import re
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PlainValidator, WithJsonSchema

from pipeline.config import limits
from pipeline.config.values import Duration, Percent, Section, Text, Texts, as_word, or_percent, parse_percent
from pipeline.model.kinds import KINDS

if TYPE_CHECKING:
    Kind = str
else:
    Kind = Literal[tuple(KINDS)]


Better = Literal["higher", "lower"]


@dataclass(frozen=True)
class Cap:
    """The most that one unit can count for: a fixed `limit`, or a `percentile` (as a fraction) of non-zero values."""

    limit: float | None = None
    percentile: float | None = None


def _parse_cap(value: Any) -> Cap:
    if isinstance(value, Cap):
        return value
    if isinstance(value, str) and "%" in value:
        if 0.5 <= (percentile := parse_percent(value)) < 1:
            return Cap(percentile=percentile)
        raise ValueError('write the share of values that stay as they are, from "50%" to under "100%", such as "99.9%"')
    is_number = type(value) in (int, float) or re.fullmatch(r"\d+(\.\d+)?", str(value))
    if is_number and 0 < float(value) < math.inf:
        return Cap(limit=float(value))
    raise ValueError('write a number above 0, or a percentile such as "99.9%"')


_WORD = BeforeValidator(as_word)
_NUMBER_OR_PERCENT = WithJsonSchema({"type": ["number", "string"]})


class Metric(Section):
    """What is measured on each unit."""

    kind: Annotated[Kind, _WORD]
    """How a unit's rows become its value."""
    source: Text | None = None
    """The source of its rows. A ratio has none."""
    title: str | None = None
    """The name that readers see."""
    where: Text | None = None
    """SQL that picks the rows."""
    value: Text | None = None
    """SQL for the number that is summed or ranked. With counts, the hits."""
    steps: Annotated[Texts, Field(max_length=limits.STEPS)] = ()
    """For a funnel, SQL that picks each step's rows."""
    numerator: Text | None = None
    """For a ratio, the metric above the line."""
    denominator: Text | None = None
    """For a ratio, the metric below the line."""
    q: Annotated[float, BeforeValidator(or_percent), _NUMBER_OR_PERCENT] | None = None
    """For a quantile, which one: 0.5 is the median."""
    window: Duration | None = None
    """How long after entry a row counts."""
    after: Duration | None = None
    """How long after entry the window opens."""
    lookback: Duration | None = None
    """How much of each unit's own past is used to cut variance."""
    cap: Annotated[Cap, PlainValidator(_parse_cap), _NUMBER_OR_PERCENT] | None = None
    """The most that one unit can count for: a number, or a percentile such as "99.9%"."""
    better: Annotated[Better, _WORD] = "higher"
    """Which way is good."""
    margin: Percent | None = None
    """As a guardrail, the loss that can be borne."""
    prior: tuple[float, ...] | None = None
    """[a, b] for a Beta prior, or [m, p, a, b] for a Normal-Gamma prior."""
    currency: Text | None = None
    """Show values as money, such as "EUR"."""
    format: Annotated[Literal["number", "percent"], _WORD] | None = None
    """How values are shown. Default: percent for proportions and funnels."""
    suffix: str | None = None
    """A unit of measure to show after values, such as "ms"."""

    @property
    def wait(self) -> timedelta:
        """How long after entry its window closes. Zero without a window."""
        return (self.after or timedelta()) + (self.window or timedelta())
