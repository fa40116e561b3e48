"""The two exported tables. Their columns are a stable format: one may be added, and none renamed or removed."""

from dataclasses import astuple, dataclass, fields
from datetime import date
from typing import Any, get_args

import duckdb
import pandas as pd

from pipeline.history.store import Store
from pipeline.model.results import COLUMNS, ExperimentResult, Row, records
from pipeline.report.wording import outlook
from pipeline.sql_rendering import name as quoted
from pipeline.text import verdicts

_SQL_TYPES = {bool: "boolean", int: "bigint", float: "double", date: "date"}


@dataclass(frozen=True, kw_only=True)
class ExperimentNight:
    """A row of `experiments`."""

    night: date
    experiment: str
    is_latest: bool
    title: str
    owner: str | None
    hypothesis: str | None
    registered: bool
    starts_on: date | None
    ends_on: date | None
    finishes_on: date | None
    as_of: date | None
    state: str
    verdict: str | None
    winner: str | None
    action: str
    reason: str
    verdict_since: date | None
    finished: bool
    final: bool
    control: str | None
    units: int
    primary_metric: str | None
    definition: str | None
    decision: str | None
    decided_on: date | None
    decision_note: str | None
    worth: float | None
    worth_low: float | None
    worth_high: float | None
    worth_metric: str | None
    worth_currency: str | None
    worth_is_one_off: bool | None


def _types(record: type) -> dict[str, str]:
    return {
        field.name: next(
            (_SQL_TYPES[each] for each in (field.type, *get_args(field.type)) if each in _SQL_TYPES), "varchar"
        )
        for field in fields(record)
    }


_RESULT_TYPES = _types(Row) | {"night": "date", "as_of": "date"}
TABLES = {
    "experiments": _types(ExperimentNight),
    "results": {column: _RESULT_TYPES.get(column, "varchar") for column in ("night", *COLUMNS)},
}
"""Each table's columns, with their types in DuckDB."""


def fill(connection: duckdb.DuckDBPyConnection, store: Store) -> None:
    """Create both tables from the stored nights. A damaged night raises an error, and is never silently left out."""
    for table, columns in TABLES.items():
        connection.execute(f"create table {table} ({', '.join(f'{quoted(c)} {kind}' for c, kind in columns.items())})")
    latest = {name: day for day in store.days for name in store.names(day)}
    for day in store.days:
        results = store.results(day)
        described = (_experiment_row(day, each, is_latest=latest[each.name] == day) for each in results)
        _insert(connection, "experiments", list(map(astuple, described)))
        _insert(connection, "results", [(day, *row) for row in records(results)])


def _insert(connection: duckdb.DuckDBPyConnection, table: str, rows: list[tuple[Any, ...]]) -> None:
    if rows:
        # Every value is sampled for the column's type, since the first ones may all be empty.
        connection.execute(f"set pandas_analyze_sample = {len(rows)}")
        connection.append(table, pd.DataFrame(rows, columns=list(TABLES[table]), dtype=object))


def _experiment_row(night: date, result: ExperimentResult, *, is_latest: bool) -> ExperimentNight:
    decision, claim = verdicts.closure(result), outlook.claim(result) if outlook.worth(result) else None
    return ExperimentNight(
        night=night,
        experiment=result.name,
        is_latest=is_latest,
        title=result.title,
        owner=result.owner,
        hypothesis=result.hypothesis,
        registered=not result.is_discovered,
        starts_on=result.start,
        ends_on=result.end,
        finishes_on=result.finishes_on,
        as_of=result.as_of,
        state=verdicts.state(result),
        verdict=result.verdict,
        winner=result.winner,
        action=verdicts.headline(result),
        reason=result.reason,
        verdict_since=result.verdict_since,
        finished=result.finished,
        final=result.final,
        control=result.control,
        units=sum(result.units.values()),
        primary_metric=next((metric.name for metric in result.metrics if metric.role == "primary"), None),
        definition=result.definition,
        decision=decision.variant if decision else None,
        decided_on=decision.on if decision else None,
        decision_note=decision.note if decision else None,
        worth=claim.row.per_month if claim else None,
        worth_low=claim.row.per_month_low if claim else None,
        worth_high=claim.row.per_month_high if claim else None,
        worth_metric=claim.metric.name if claim else None,
        worth_currency=claim.metric.currency if claim else None,
        worth_is_one_off=bool(claim.row.one_off) if claim else None,
    )
