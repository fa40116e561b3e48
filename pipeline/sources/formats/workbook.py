"""Reads a sheet of a workbook by writing its cells to a CSV file, which is then read like any other."""

import posixpath
import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import fromstring, iterparse
from zipfile import ZipFile, is_zipfile

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from pipeline.config.source import Source
from pipeline.model.errors import DataError
from pipeline.sources.formats.delimited import CsvFile, rows_of
from pipeline.sources.formats.file_set import FileSet
from pipeline.sources.formats.grid import HEAD_ROWS, Grid, Row, find_header
from pipeline.sources.locations.stored_file import File
from pipeline.sources.session import Rows
from pipeline.sources.typing.fields import matching

_UNCALCULATED = re.compile(rb"</f>(<v ?/>|<v></v>)?</c>")


def read_workbooks(files: FileSet, source: Source, origin: str, expected: frozenset[str]) -> Rows:
    copies = [CsvFile.copied(files.session, _grid(files.local(file), source.sheet, expected)) for file in files.files]
    return rows_of(files, origin, copies, regular=True)


def visible_sheets(book: CalamineWorkbook) -> list[str]:
    """Return the names of the visible worksheets. A chart on a sheet of its own is not a worksheet."""
    shown = (sheet for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible)
    return [sheet.name for sheet in shown if sheet.typ == SheetTypeEnum.WorkSheet]


def _grid(file: File, wanted: str | None, expected: frozenset[str]) -> Grid:
    try:
        with file.path.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
        names = matching(wanted, book.sheet_names) if wanted else visible_sheets(book)
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    except CalamineError as error:
        raise DataError(f"{file.shown} cannot be read as a workbook: {error}. Unpack or save it again.") from None
    if not sheets:
        raise DataError(f"{file.shown} has no sheet {wanted!r}. It has: {', '.join(book.sheet_names)}.")
    headers = [
        (sheet, candidate) for sheet in sheets if (candidate := find_header(_rows(sheet, {}, HEAD_ROWS), expected))
    ]
    # A cover, or a sheet of notes, has none of the columns that the config names, or no two columns at all.
    likely = (
        [(sheet, candidate) for sheet, candidate in headers if candidate[1][0]]
        or [(sheet, candidate) for sheet, candidate in headers if candidate[1][1]]
        or headers
    )
    if not likely:
        raise DataError(f"{file.shown} is empty. It needs at least a header.")
    if len(likely) > 1:
        listed = ", ".join(sheet.name for sheet, _ in likely)
        raise DataError(
            f'{file.shown} has data on several sheets: {listed}. Pick one, as sheet = "{likely[0][0].name}".'
        )
    sheet, (header, _) = likely[0]
    formulas = _uncalculated_formulas(file.path, sheet.name)
    return Grid(file, lambda: _rows(sheet, formulas), header, f"sheet {sheet.name}, row")


def _rows(sheet: CalamineSheet, formulas: dict[int, dict[int, str]], limit: int | None = None) -> Iterator[Row]:
    rows: list[Any] = sheet.to_python(skip_empty_area=False, nrows=limit, preserve_errors=True)
    for number, cells in enumerate(rows, 1):
        texts = [cell if type(cell) is str else _text(cell) for cell in cells]
        if number in formulas:
            texts = [formulas[number].get(column, text) for column, text in enumerate(texts, 1)]
        yield number, texts[sheet.start[1] if sheet.start else 0 :]


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        # A spreadsheet keeps 15 digits. A longer id has lost its end, and its exponent makes typing refuse it.
        return f"{cell:.15g}" if cell.is_integer() else repr(cell)
    if isinstance(cell, CellError):
        return cell.value
    return cell.isoformat(" ") if isinstance(cell, datetime) else str(cell)


def _uncalculated_formulas(path: Path, sheet: str) -> dict[int, dict[int, str]]:
    """Return by row and column, from 1, the formulas with no saved result. calamine reads their cells as empty."""
    formulas: dict[int, dict[int, str]] = {}
    if is_zipfile(path):
        with ZipFile(path) as book:
            if "xl/workbook.xml" in book.namelist() and _UNCALCULATED.search(
                book.read(part := _sheet_path(book, sheet))
            ):
                for row, column, text in _formula_cells(book, part):
                    formulas.setdefault(row, {})[column] = text
    return formulas


def _sheet_path(book: ZipFile, sheet: str) -> str:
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


def _formula_cells(book: ZipFile, part: str) -> Iterator[tuple[int, int, str]]:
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
