"""results.csv, safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable
from typing import Any

from pipeline.model.results import COLUMNS, ExperimentResult, records

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")

_NUMBER = re.compile(r"[-+]\d+(\.\d+)?")


def _inert(cell: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from running a name as a formula."""
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        return "'" + cell
    return cell


def csv_bytes(experiments: Iterable[ExperimentResult]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([COLUMNS, *(map(_inert, record) for record in records(experiments))])
    # Without the byte order mark, Excel garbles names in other scripts.
    return text.getvalue().encode("utf-8-sig")
