"""Writes results.csv so that it is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable

from pipeline.model.results import COLUMNS, ExperimentResult, records

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")

_NUMBER = re.compile(r"[-+]\d+(\.\d+)?")


def _inert(cell: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running a name as a formula."""
    if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        return "'" + cell
    return cell


def csv_bytes(experiments: Iterable[ExperimentResult]) -> bytes:
    text = io.StringIO()
    rows = ([_inert(cell) if isinstance(cell, str) else cell for cell in record] for record in records(experiments))
    csv.writer(text).writerows([COLUMNS, *rows])
    # Without the byte order mark, Excel garbles names in other scripts.
    return text.getvalue().encode("utf-8-sig")
