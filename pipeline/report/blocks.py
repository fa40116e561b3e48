"""The blocks that make up a page's sections. Each `kind` has a macro in templates/parts/blocks.html and .md."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import ClassVar, Literal

from pipeline.report.charts.bars import Bar, Tone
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
    """A list of names and values. The values are short, or are sentences if `prose` is set."""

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
    """A table whose first column names the rows. `align` has a letter per column: l words, r numbers, b bars."""

    kind: ClassVar = "table"
    columns: Sequence[str]
    align: str
    rows: Sequence[Sequence[Cell]]
    title: str = ""
    style: str = ""
    """The CSS class that lays out a table that is too wide for a phone."""

    def by_column(self, row: Sequence[Cell]) -> Iterator[tuple[Cell, str, str]]:
        """Yield each cell of a row with its column's name and `align` letter."""
        return zip(row, self.columns, self.align, strict=True)

    @property
    def columns_with_files(self) -> list[int]:
        """The indexes of the columns that Markdown shows. A column of bars is left out if they have no files."""
        named = any(cell.bar_name for row in self.rows for cell in row)
        return [index for index, letter in enumerate(self.align) if named or letter != "b"]


@dataclass(frozen=True)
class Figure:
    kind: ClassVar = "figure"
    name: str
    title: str
    caption: str
    alt: str
    """The text alternative, for a reader who cannot see the chart."""
    plot: Plot


@dataclass(frozen=True)
class Code:
    kind: ClassVar = "code"
    text: str
    language: str


@dataclass(frozen=True)
class Columns:
    """Blocks that are laid out in two columns where there is room."""

    kind: ClassVar = "columns"
    blocks: Sequence["Block"]


@dataclass(frozen=True)
class SideBySide:
    """Two lists of facts side by side, with `blocks` below the second."""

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
    """A section of an experiment's page, formatted by templates/sections/NAME or else by the default there."""

    name: str
    title: str
    blocks: Sequence[Block]
    folded: bool = False
    """Only the title is visible until the reader opens the section. It still prints in full."""


def cells(*texts: str) -> list[Cell]:
    return [Cell(text) for text in texts]


def flattened(blocks: Sequence[Block]) -> list[Block]:
    """Return the blocks and, recursively, the blocks inside them."""
    inner = (flattened(block.blocks) for block in blocks if isinstance(block, Columns | SideBySide | Folded))
    return [*blocks, *(block for held in inner for block in held)]
