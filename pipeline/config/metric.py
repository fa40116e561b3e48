"""[metrics.NAME]: what is measured on each unit."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import PlainValidator

from pipeline.config.values import Duration, Percent, Section, parse_percent

Kind = Literal["proportion", "count", "sum", "funnel", "ratio", "quantile"]
Better = Literal["higher", "lower"]


@dataclass(frozen=True)
class Cap:
    """The most that one unit can count for: a fixed `limit`, or a `percentile` (as a fraction) of non-zero values."""

    limit: float | None = None
    percentile: float | None = None


def _parse_cap(value: Any) -> Cap:
    return Cap(percentile=parse_percent(value)) if isinstance(value, str) else Cap(limit=float(value))


class Metric(Section):
    kind: Kind
    source: str | None = None
    """The source of its rows. A ratio has none."""
    title: str | None = None
    where: str | None = None
    """SQL that picks the rows."""
    value: str | None = None
    """SQL for the number that is summed or ranked. With counts, the hits."""
    steps: tuple[str, ...] = ()
    """For a funnel, SQL that picks each step's rows."""
    numerator: str | None = None
    denominator: str | None = None
    q: float | None = None
    """For a quantile, which one: 0.5 is the median."""
    window: Duration | None = None
    """How long after entry a row counts."""
    after: Duration | None = None
    """How long after entry the window opens."""
    lookback: Duration | None = None
    """How much of each unit's own past is used to cut variance."""
    cap: Annotated[Cap, PlainValidator(_parse_cap)] | None = None
    """The most that one unit can count for: a number, or a percentile such as "99.9%"."""
    better: Better = "higher"
    margin: Percent | None = None
    """As a guardrail, the loss that can be borne."""
    prior: tuple[float, ...] | None = None
    """[a, b] for a Beta prior, or [m, p, a, b] for a Normal-Gamma prior."""
    currency: str | None = None
    """Show values as money, such as "EUR"."""
    format: Literal["number", "percent"] | None = None
    """How values are shown. Default: percent for proportions and funnels."""
    suffix: str | None = None
    """A unit of measure to show after values, such as "ms"."""
