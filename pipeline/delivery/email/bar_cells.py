"""An interval bar as one row of table cells, because mail programs draw tables but often block images."""

from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from pipeline.report.charts.bars import Bar

Paint = Literal["blank", "interval", "point", "zero", "mark"]

_ZERO = 50


@dataclass(frozen=True)
class BarCell:
    paint: Paint
    width: int
    """The width in whole percent, since Outlook accepts no fractions."""


def cells(bar: Bar) -> list[BarCell]:
    """Divide the bar into 101 slots, so that zero has the middle one, and merge neighbours of the same paint."""
    mark = None if bar.mark is None else _place(bar.mark, _ZERO)
    marks = [(_ZERO, _ZERO), *([] if bar.mark is None or mark is None else [(bar.mark, mark)])]

    def place(position: float) -> int:
        # Rounding must not put an end on the other side of zero or break-even: the bar would deny the verdict.
        rounded = round(position)
        for exact, drawn in marks:
            if position != exact:
                rounded = max(rounded, drawn + 1) if position > exact else min(rounded, drawn - 1)
        return rounded

    low, high = 0 if bar.open_low else place(bar.low), 100 if bar.open_high else place(bar.high)
    line: list[Paint] = ["interval" if low <= spot <= high else "blank" for spot in range(101)]
    if bar.point is not None:
        line[min(max(place(bar.point), low), high)] = "point"
    if mark is not None:
        line[mark] = "mark"
    line[_ZERO] = "zero"
    return [BarCell(paint, len(list(run))) for paint, run in groupby(line)]


def _place(position: float, zero: int) -> int:
    """Two places from zero at least, to leave room for an end between them."""
    return max(round(position), zero + 2) if position > zero else min(round(position), zero - 2)
