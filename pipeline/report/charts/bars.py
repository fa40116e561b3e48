"""The geometry of an interval bar: a lift and its interval, placed on a line whose middle is no change."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median
from typing import Literal

Tone = Literal["good", "bad", "open"]

_FILL = 46
"""How far from the middle a bar may reach, in percent of the line's length."""


@dataclass(frozen=True)
class Interval:
    point: float
    low: float | None
    high: float | None
    mark: float = 0.0
    """The bar that the interval must clear: break-even, or a guardrail's margin."""

    @property
    def reach(self) -> float:
        farthest = max(abs(number) for number in (self.point, self.low, self.high, self.mark) if number is not None)
        # An unbounded end needs room to extend past the bounded one.
        return farthest * (1.5 if None in (self.low, self.high) else 1)


@dataclass(frozen=True, kw_only=True)
class Bar:
    """A bar to draw. Positions run from 0 to 100, and 50 is no change. An open end extends past the edge."""

    point: float | None
    low: float
    high: float
    open_low: bool
    open_high: bool
    mark: float | None
    mark_label: str
    left: str
    right: str
    tone: Tone
    alt: str


def shared_reach(intervals: Sequence[Interval]) -> float:
    """Return a common scale for several bars. Very wide ones overflow it, so that the rest do not shrink to dots."""
    reaches = [interval.reach for interval in intervals] or [0.0]
    return min(max(reaches), 3 * median(reaches)) or max(reaches)


def bar(interval: Interval, reach: float, *, higher_is_better: bool, mark_label: str, tone: Tone, alt: str) -> Bar:
    reach = max(reach, abs(interval.mark)) or 1.0

    def place(number: float) -> float:
        return round(50 + _FILL * min(max(number / reach, -1), 1), 1)

    return Bar(
        point=place(interval.point) if abs(interval.point) <= reach else None,
        low=place(-reach if interval.low is None else interval.low),
        high=place(reach if interval.high is None else interval.high),
        open_low=interval.low is None or interval.low < -reach,
        open_high=interval.high is None or interval.high > reach,
        mark=place(interval.mark) if interval.mark else None,
        mark_label=mark_label,
        left="worse" if higher_is_better else "better",
        right="better" if higher_is_better else "worse",
        tone=tone,
        alt=alt,
    )
