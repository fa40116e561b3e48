"""The rows of results.csv: one for each experiment, metric, challenger and segment value."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import fields
from typing import TYPE_CHECKING, Any

from pipeline.results import ExperimentResult, Row

if TYPE_CHECKING:
    import pandas as pd

_NESTED = {"observed", "expected", "posterior", "control_posterior", "lift_curve", "readings"}
_FIELDS = [field for field in fields(Row) if field.name not in _NESTED]
COLUMNS = ("as_of", "experiment", "verdict", "winner", "control", *(field.name for field in _FIELDS))

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")
_NUMBER = re.compile(r"[-+]\d+(\.\d+)?")


def _records(experiments: Iterable[ExperimentResult]) -> Iterator[tuple[Any, ...]]:
    for experiment in experiments:
        head = (experiment.as_of, experiment.name, experiment.verdict, experiment.winner, experiment.control)
        for row in experiment.results:
            yield (*head, *(getattr(row, field.name) for field in _FIELDS))


def frame(experiments: Iterable[ExperimentResult]) -> "pd.DataFrame":
    import pandas as pd

    # A column that is empty tonight keeps its type, so that nights can be joined and compared.
    types = {field.name: "float64" for field in _FIELDS if field.type == float | None}
    table = pd.DataFrame(list(_records(experiments)), columns=COLUMNS)
    return table.astype(types | {"as_of": "datetime64[s]", "clears": "boolean"})


def _inert(cell: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from running a name as a formula."""
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        return "'" + cell
    return cell


def csv_bytes(experiments: Iterable[ExperimentResult]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([COLUMNS, *(map(_inert, record) for record in _records(experiments))])
    # Without the byte order mark, Excel garbles names in other scripts.
    return text.getvalue().encode("utf-8-sig")
