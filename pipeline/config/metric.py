"""[metrics.NAME]: what is measured on each unit."""

import math
import re
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PlainValidator, WithJsonSchema, model_validator

from pipeline.config import limits
from pipeline.config.values import (
    Duration,
    Percent,
    Section,
    Text,
    Texts,
    as_word,
    or_percent,
    parse_duration,
    parse_percent,
)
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


def _parse_lookback(value: Any) -> timedelta | bool:
    if isinstance(value, timedelta | bool):
        return value
    if as_word(value) in ("true", "false"):
        return bool(as_word(value) == "true")
    return parse_duration(value)


_FLAG_OR_LENGTH = WithJsonSchema({"type": ["boolean", "string"], "examples": [False, "14d"]})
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
    """SQL for the number that is summed, averaged or ranked, or for what is told apart. With counts, the hits."""
    steps: Annotated[Texts, Field(max_length=limits.STEPS)] = ()
    """For a funnel, SQL that picks each step's rows."""
    numerator: Text | None = None
    """For a ratio, the metric above the line."""
    denominator: Text | None = None
    """For a ratio, the metric below the line."""
    q: Annotated[float, BeforeValidator(or_percent), _NUMBER_OR_PERCENT] | None = None
    """For a quantile, which one: 0.5 is the median."""
    window: Duration | None = None
    """How long rows count once the window opens: at entry, or `after` later."""
    after: Duration | None = None
    """How long after entry the window opens."""
    lookback: Annotated[timedelta | bool, PlainValidator(_parse_lookback), _FLAG_OR_LENGTH] | None = None
    """Adjust for each unit's past: true, false, or a length for one covariate. Default: true where it decides."""
    cap: Annotated[Cap, PlainValidator(_parse_cap), _NUMBER_OR_PERCENT] | None = None
    """The most that one unit can count for, either way: a number, or a percentile such as "99.9%"."""
    better: Annotated[Better, _WORD] = "higher"
    """Which way is good. Default: higher, and lower for time_to."""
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

    @model_validator(mode="before")
    @classmethod
    def _defaults_of_its_kind(cls, keys: Any) -> Any:
        kind = KINDS.get(as_word(str(keys.get("kind")))) if isinstance(keys, dict) else None
        return {"better": kind.better, "suffix": kind.suffix} | keys if kind else keys

    @property
    def lookback_length(self) -> timedelta | None:
        """The length of its one covariate, where `lookback` names one."""
        return self.lookback if isinstance(self.lookback, timedelta) else None

    @property
    def wait(self) -> timedelta:
        """How long after entry its window closes. Zero without a window."""
        return (self.after or timedelta()) + (self.window or timedelta())
