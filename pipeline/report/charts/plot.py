"""`Plot` collects marks on two axes, which templates/parts/drawings.svg draws.

Horizontal positions are percentages of the width, and vertical positions are pixels. A chart therefore fits any screen,
and its text keeps its size.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import pairwise

from pipeline.text import numbers

Point = tuple[float, float]

MOST_CHALLENGERS = 5
"""The style sheet has colours and dashes for this many series."""
_LINE_HEIGHT = 20
_CHARACTER = 2.8
"""The width of a character on a phone, in percent of the plot, with some to spare."""
_HALF_TEXT = 7
_LONGEST_NAME = 24
_RULES = ("grid", "axis", "zero")
_KEPT_HEAD = 8
"""The characters kept from the start of a name whose middle is cut."""


@dataclass(frozen=True)
class Mark:
    shape: str
    """band, path, line, dot, key, text, or an arrowhead that points up or down."""
    style: str
    x: float = 0
    y: float = 0
    x2: float = 0
    y2: float = 0
    text: str = ""


@dataclass
class Plot:
    x_range: tuple[float, float]
    y_range: tuple[float, float]
    top: float = 22
    depth: float = 180
    gutter: int = 48
    """Room on the left for the labels of the y axis."""
    height: float = 0
    marks: list[Mark] = field(default_factory=list)
    _strokes: list[tuple[Point, Point]] = field(default_factory=list)
    """The segments of every line and curve so far, which no label may cover."""

    @property
    def bottom(self) -> float:
        return self.top + self.depth

    @property
    def rules(self) -> dict[str, str]:
        """The grid and axis lines as one SVG path per style, which is far shorter than an element per line."""
        lines = [mark for mark in self.marks if mark.shape == "line"]
        ends = {style: [((m.x, m.y), (m.x2, m.y2)) for m in lines if m.style == style] for style in _RULES}
        return {style: _outline(strokes) for style, strokes in ends.items() if strokes}

    def x(self, value: float) -> float:
        return round(100 * _part(value, *self.x_range), 1)

    def y(self, value: float) -> float:
        return round(self.bottom - self.depth * _part(value, *self.y_range), 1)

    def add(self, shape: str, style: str, x: float, y: float, x2: float = 0, y2: float = 0, text: str = "") -> None:
        self.marks.append(Mark(shape, style, x, y, x2, y2, text))
        self.height = max(self.height, y + 8, y2 + 8)
        if shape == "line" and style != "grid":
            self._strokes.append(((x, y), (x2, y2)))

    def label(self, text: str, x: float, y: float, style: str = "", ends: Point | None = None) -> None:
        """Add text centred on a position. Text that would leave a phone's screen is anchored there, or at `ends`."""
        room = len(text) - 2
        start, end = ends or (x, x)
        anchor, x = ("start", start) if x < room else ("end", end) if x > 100 - room else ("middle", x)
        self.add("text", f"{style} {anchor}".strip(), x, y, text=text)

    def label_in_the_clear(self, text: str, y: float) -> None:
        """Add text at height `y`, in the leftmost place where it covers no line on a phone, if there is one."""
        width = _CHARACTER * len(text)
        for left in range(1, int(100 - width), 3):
            box = (left - 1, y - _HALF_TEXT), (left + width, y + _HALF_TEXT)
            if not any(_crosses(stroke, box) for stroke in self._strokes):
                self.add("text", "start", left, y + 4, text=text)
                return

    def path(self, points: Sequence[Point], style: str) -> None:
        places = [(self.x(x), self.y(y)) for x, y in points]
        self.add("path", style, 0, 0, text=_outline([places]))
        if "curve" in style.split():
            self._strokes += pairwise(places)

    def dot(self, x: float, y: float, style: str) -> None:
        self.add("dot", style, self.x(x), self.y(y))

    def upright(self, value: float, style: str, text: str = "") -> None:
        self.add("line", style, self.x(value), self.top, self.x(value), self.bottom)
        if text:
            self.label(text, self.x(value), self.top - 9, "ink")

    def level(self, value: float, style: str) -> None:
        self.add("line", style, 0, self.y(value), 100, self.y(value))

    def x_axis(self, labels: Iterable[tuple[float, str]], title: str = "") -> None:
        self.add("line", "axis", 0, self.bottom, 100, self.bottom)
        for value, text in labels:
            self.add("line", "axis", self.x(value), self.bottom, self.x(value), self.bottom + 4)
            self.label(text, self.x(value), self.bottom + 18)
        if title:
            self.label(title, 50, self.bottom + 18 + _LINE_HEIGHT)

    def date_axis(self, ordinals: Iterable[int], title: str = "") -> None:
        self.x_axis(((day, numbers.day(date.fromordinal(day), year=False, short=True)) for day in ordinals), title)

    def number_axis(self, write: Callable[[float, list[float]], str], title: str = "") -> None:
        """Add an x axis with as many round ticks as fit on a phone. `write` gets one tick and the list of all."""
        for most in range(6, 1, -1):
            at = ticks(*self.x_range, most)
            labels = [(x, write(x, at)) for x in at]
            if all(self.x(b) - self.x(a) > _CHARACTER * (len(text) + 2) for (a, _), (b, text) in pairwise(labels)):
                break
        self.x_axis(labels, title)

    def y_axis(self, values: Iterable[float], write: Callable[[float], str], *, grid: bool = True) -> None:
        for value in values:
            if grid:
                self.level(value, "grid")
            self.add("text", "end gutter", 0, self.y(value) + 4, text=write(value))

    def key(self, name: str, style: str) -> None:
        """Add a line to the legend, below everything else."""
        self.add("key", style, 0, self.height + 12, text=shortened(name))


def lift_plot(x_range: tuple[float, float], lifts: Iterable[float]) -> Plot:
    """Return a plot whose y axis is in percent, and covers 0 and these lifts."""
    plot = Plot(x_range, padded([0, *lifts], 0.12), top=10, depth=200)
    plot.y_axis(ticks(*plot.y_range, 6), lambda y: numbers.percent(y, signed=True))
    return plot


def _part(value: float, low: float, high: float) -> float:
    return min(max((value - low) / (high - low), 0), 1) if high > low else 0.5


def _outline(strokes: Iterable[Sequence[Point]]) -> str:
    """Return the strokes as SVG path data."""
    return "".join("M" + "L".join(f"{x:g} {y:g}" for x, y in places) for places in strokes)


def _crosses(stroke: tuple[Point, Point], box: tuple[Point, Point]) -> bool:
    """Return whether a line segment passes through a box, which is given by its top left and bottom right."""
    (x, y), (x2, y2) = sorted(stroke)
    (left, top), (right, bottom) = box
    if x2 < left or x > right:
        return False
    heights = [y + (y2 - y) * _part(edge, x, x2) for edge in (left, right)] if x2 > x else [y, y2]
    return min(heights) <= bottom and max(heights) >= top


def padded(values: Iterable[float], part: float = 0.08) -> tuple[float, float]:
    low, *rest = sorted(values)
    high = rest[-1] if rest else low
    room = (high - low) * part or abs(low) * part or 0.01
    return low - room, high + room


def ticks(low: float, high: float, most: int = 5) -> list[float]:
    """Return at most `most` round numbers between `low` and `high`."""
    if not high > low:
        return [low]
    power = 10 ** math.floor(math.log10((high - low) / most))
    steps = (power * multiple for multiple in (1, 2, 5, 10, 20))
    step = next(step for step in steps if math.floor(high / step) - math.ceil(low / step) < most)
    return [index * step for index in range(math.ceil(low / step), math.floor(high / step) + 1)]


def shortened(name: str) -> str:
    """Cut a long name, since SVG text does not wrap."""
    return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1].rstrip() + "…"


def _shared_start(name: str, other: str) -> int:
    pairs = enumerate(zip(name, other, strict=False))
    return next((index for index, (one, another) in pairs if one != another), min(len(name), len(other)))


def distinct_labels(names: Sequence[str]) -> list[str]:
    """Shorten names for a chart so that no two are alike. A long name keeps the part in which it differs."""
    labels = []
    for name in names:
        shared = max((_shared_start(name, other) for other in names if other != name), default=0)
        if len(name) > _LONGEST_NAME and shared > _LONGEST_NAME - 4:
            word = name.rfind(" ", shared - _KEPT_HEAD, shared) + 1 or shared - 3
            name = f"{name[:_KEPT_HEAD].rstrip()}…{name[word:]}"
        labels.append(shortened(name))
    if len(set(labels)) < len(labels):
        return [shortened(f"{number}. {label}") for number, label in enumerate(labels, start=1)]
    return labels
