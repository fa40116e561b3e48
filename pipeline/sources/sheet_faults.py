"""The cells of a sheet that calamine gives as empty though they are not: errors, and formulas with no saved result."""

import posixpath
import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import fromstring, iterparse
from zipfile import ZipFile

_SIGN_OF_ONE = re.compile(rb"""t=["']e["']|[<:]f[ >]""")


def faulty_cells(path: Path, sheet: str) -> dict[int, dict[int, str]]:
    """Their text, by row and column from 1."""
    found: dict[int, dict[int, str]] = {}
    with ZipFile(path) as book:
        part = _part_of(book, sheet)
        if _SIGN_OF_ONE.search(book.read(part)):
            for row, column, text in _faults(book, part):
                found.setdefault(row, {})[column] = text
    return found


def _part_of(book: ZipFile, sheet: str) -> str:
    sheets = fromstring(book.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    (link,) = (
        value for found in sheets if found.get("name") == sheet for key, value in found.items() if key.endswith("}id")
    )
    targets = {
        found.get("Id"): found.get("Target", "") for found in fromstring(book.read("xl/_rels/workbook.xml.rels"))
    }
    return posixpath.join("xl", targets[link]).lstrip("/")


def _faults(book: ZipFile, part: str) -> Iterator[tuple[int, int, str]]:
    number = 0
    with book.open(part) as stream:
        for _, row in iterparse(stream):
            if row.tag.endswith("}row"):
                number, column = int(row.get("r", number + 1)), 0
                for cell in row:
                    column = _column_of(cell.get("r", "")) or column + 1
                    value, formula = cell.findtext("{*}v"), cell.findtext("{*}f")
                    if cell.get("t") == "e":
                        yield number, column, value or "#ERROR!"
                    elif formula is not None and not value and cell.get("t") not in ("str", "inlineStr"):
                        yield number, column, f"={formula}"
                row.clear()


def _column_of(reference: str) -> int:
    letters = reference.rstrip("0123456789")
    return sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
