"""Formulas with no saved result, as scripts write them. calamine gives their cells as empty."""

import posixpath
import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import fromstring, iterparse
from zipfile import ZipFile, is_zipfile

_SIGN_OF_ONE = re.compile(rb"</f>(<v ?/>|<v></v>)?</c>")


def unworked_formulas(path: Path, sheet: str) -> dict[int, dict[int, str]]:
    """Return by row and column, from 1, the formulas with no saved result. calamine reads their cells as empty."""
    formulas: dict[int, dict[int, str]] = {}
    if is_zipfile(path):
        with ZipFile(path) as book:
            if "xl/workbook.xml" in book.namelist() and _SIGN_OF_ONE.search(book.read(part := _part_of(book, sheet))):
                for row, column, text in _formulas(book, part):
                    formulas.setdefault(row, {})[column] = text
    return formulas


def _part_of(book: ZipFile, sheet: str) -> str:
    sheets = fromstring(book.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    (link,) = (
        value
        for element in sheets
        if element.get("name") == sheet
        for key, value in element.items()
        if key.endswith("}id")
    )
    targets = {
        element.get("Id"): element.get("Target", "") for element in fromstring(book.read("xl/_rels/workbook.xml.rels"))
    }
    return posixpath.join("xl", targets[link]).lstrip("/")


def _formulas(book: ZipFile, part: str) -> Iterator[tuple[int, int, str]]:
    number = 0
    with book.open(part) as stream:
        for _, row in iterparse(stream):
            if row.tag.endswith("}row"):
                number, column = int(row.get("r", number + 1)), 0
                for cell in row:
                    column = _column_of(cell.get("r", "")) or column + 1
                    value, formula = cell.findtext("{*}v"), cell.findtext("{*}f")
                    if formula is not None and not value and cell.get("t") not in ("str", "inlineStr"):
                        yield number, column, f"={formula}"
                row.clear()


def _column_of(reference: str) -> int:
    letters = reference.rstrip("0123456789")
    return sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
