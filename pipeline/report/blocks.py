"""What a section of a page is made of. Each kind has a macro of its name in templates/parts/blocks.html and .md."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import ClassVar, Literal

from pipeline.report.bars import Bar, Tone
from pipeline.report.charts.plot import Plot


@dataclass(frozen=True)
class Paragraph:
    kind: ClassVar = "paragraph"
    text: str
    style: str = ""
    """Either "note", for small print, or "callout", for what must not be missed."""
    href: str = ""
    """The file that its text links to."""


@dataclass(frozen=True)
class Heading:
    kind: ClassVar = "heading"
    text: str


@dataclass(frozen=True)
class Facts:
    """Names with their values: short ones, or with `prose`, sentences."""

    kind: ClassVar = "facts"
    pairs: Sequence[tuple[str, str]]
    title: str = ""
    prose: bool = False


@dataclass(frozen=True)
class Cell:
    text: str = ""
    notes: Sequence[str] = ()
    tone: Tone | Literal["warn"] | None = None
    bar: Bar | None = None
    bar_name: str = ""
    """The bar's file name. Markdown shows only the bars that have one."""


@dataclass(frozen=True)
class PageTable:
    """The first cell of each row names it. `align` has a letter a column: l for words, r for numbers, b for bars."""

    kind: ClassVar = "table"
    columns: Sequence[str]
    align: str
    rows: Sequence[Sequence[Cell]]
    title: str = ""
    style: str = ""
    """Names the layout of a table that is too wide for a phone."""

    def by_column(self, row: Sequence[Cell]) -> Iterator[tuple[Cell, str, str]]:
        """Each cell, with its column's name and letter."""
        return zip(row, self.columns, self.align, strict=True)

    @property
    def columns_with_files(self) -> list[int]:
        """The columns that Markdown can show: all but one of bars that have no files."""
        named = any(cell.bar_name for row in self.rows for cell in row)
        return [index for index, letter in enumerate(self.align) if named or letter != "b"]


@dataclass(frozen=True)
class Figure:
    kind: ClassVar = "figure"
    name: str
    title: str
    caption: str
    """How to read it."""
    alt: str
    """What it shows, for a reader who cannot see it."""
    plot: Plot


@dataclass(frozen=True)
class Code:
    kind: ClassVar = "code"
    text: str
    language: str


@dataclass(frozen=True)
class Columns:
    """Blocks that stand two abreast where there is room."""

    kind: ClassVar = "columns"
    blocks: Sequence["Block"]


@dataclass(frozen=True)
class SideBySide:
    """Two lists of facts side by side. `blocks` go on under the second."""

    kind: ClassVar = "pair"
    left: Facts
    right: Facts
    blocks: Sequence["Block"]

    @property
    def lines(self) -> list[tuple[str, ...]]:
        return [(*left, *right) for left, right in zip_longest(self.left.pairs, self.right.pairs, fillvalue=("", ""))]


@dataclass(frozen=True)
class Folded:
    kind: ClassVar = "folded"
    summary: str
    blocks: Sequence["Block"]


Block = Paragraph | Heading | Facts | PageTable | Figure | Code | Columns | SideBySide | Folded


@dataclass(frozen=True)
class PageSection:
    """A part of an experiment's page. templates/sections/`name` formats it, or else the default there."""

    name: str
    title: str
    blocks: Sequence[Block]
    folded: bool = False
    """Only its title is in view until the reader opens it. It prints in full."""


def cells(*texts: str) -> list[Cell]:
    return [Cell(text) for text in texts]


def flattened(blocks: Sequence[Block]) -> list[Block]:
    """The blocks, and all that they hold."""
    inner = (flattened(block.blocks) for block in blocks if isinstance(block, Columns | SideBySide | Folded))
    return [*blocks, *(block for held in inner for block in held)]
