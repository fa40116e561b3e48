"""Type a source's columns for their uses: guess each spelling from a sample, then hold every row to it."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import duckdb

from pipeline.config.values import fold
from pipeline.model.errors import DataError
from pipeline.sources.column_types import Column, is_number
from pipeline.sources.fields import SAMPLE_ROWS, Field
from pipeline.sources.rows import Rows
from pipeline.sources.session import Session
from pipeline.sources.spellings import Rivals, Spelling, Spellings
from pipeline.sources.survey import Survey, Unsettled
from pipeline.sources.syntax import Use
from pipeline.sql_rendering import name, render

Reading = tuple[Field, Use]


@dataclass(frozen=True)
class Typed:
    relation: str
    setup: tuple[str, ...]
    columns: Mapping[Reading, Column]


@dataclass(frozen=True)
class _Cell:
    field: Field
    spelling: Spelling | None
    alias: str


def needs_reading(field: Field, use: Use) -> bool:
    """Whether the column's own type leaves its use open."""
    if use == "time":
        return field.type == "VARCHAR" or is_number(field.type)
    return field.untyped or (field.type == "VARCHAR" and use in ("number", "count", "flag"))


class Converter:
    """Remembers what it has found out about one source's rows."""

    def __init__(self, session: Session, rows: Rows, spellings: Spellings, stem: str) -> None:
        self._session, self.rows, self._spellings, self._stem = session, rows, spellings, stem
        self._found: dict[Reading, Spelling | DataError | None] = {}
        self._certain: set[Reading] = set()
        self._made: list[Typed] = []

    def convert(self, readings: list[Reading], to_read: list[Reading], renamed: bool) -> Typed:
        """A relation that has `readings`, of which `to_read` are converted. With `renamed`, each is a column of it."""
        self._guess([reading for reading in to_read if reading not in self._found])
        while True:
            spellings = {reading: self._spelling(reading) if reading in to_read else None for reading in readings}
            if not any(spellings.values()) and not (renamed and readings):
                columns = {reading: Column(reading[0].sql, reading[0].type) for reading in readings}
                return Typed(self.rows.relation, self.rows.setup, columns)
            cells = _cells(spellings)
            try:
                return self._make(cells)
            except duckdb.InvalidInputException as error:
                if not (misfit := re.search(r"Error: misfit in column (\d+)", str(error))):
                    raise
                cell = list(dict.fromkeys(cells.values()))[int(misfit[1])]
                doubted = [reading for reading in readings if cells[reading] == cell]
                if self._certain.issuperset(doubted):
                    raise DataError(f"{self.rows.origin} changed while it was being read. Run again.") from None
                for reading in doubted:
                    self._settle(reading)

    def earlier(self, readings: list[Reading]) -> Typed | None:
        return next((typed for typed in self._made if all(reading in typed.columns for reading in readings)), None)

    def _spelling(self, reading: Reading) -> Spelling | None:
        found = self._found[reading]
        if isinstance(found, DataError):
            raise found
        return found

    def _guess(self, readings: list[Reading]) -> None:
        if not readings:
            return
        with self._surveys([field for field, _ in readings], SAMPLE_ROWS) as surveys:
            for reading, survey in zip(readings, surveys, strict=True):
                try:
                    self._record(reading, survey)
                except Unsettled as tie:
                    self._break_tie(reading, tie.rivals)
        for reading in readings:
            if reading not in self._found:
                self._settle(reading)

    def _break_tie(self, reading: Reading, rivals: Rivals) -> None:
        """Read on only as far as the first value that tells, such as the 13th of a month."""
        if len(rivals) == 2 and not rivals[0].needs_zone:
            for (is_first,) in self._session.fetch("first_decider", rows=self.rows, cell=reading[0], rivals=rivals):
                self._found[reading] = rivals[0 if is_first else 1]

    def _settle(self, reading: Reading) -> None:
        with self._surveys([reading[0]], None) as (survey,):
            self._record(reading, survey)

    def _record(self, reading: Reading, survey: Survey) -> None:
        try:
            self._found[reading] = survey.spelling(self._spellings, reading[1])
        except DataError as error:
            self._found[reading] = error
        if survey.whole:
            self._certain.add(reading)

    @contextmanager
    def _surveys(self, fields: Iterable[Field], limit: int | None) -> Iterator[list[Survey]]:
        fields = list(fields)
        query = render("sources/sample", rows=self.rows, sample={"fields": fields, "limit": limit})
        table, _ = self._session.create("table", "survey", query)
        whole = not limit or self._session.count(table) < limit
        yield [Survey(self._session, self.rows, field, table, f"cell_{i}", whole) for i, field in enumerate(fields)]
        self._session.connection.execute(f"drop table {table}")

    def _make(self, cells: Mapping[Reading, _Cell]) -> Typed:
        distinct = list(dict.fromkeys(cells.values()))
        query = render("sources/typed", rows=self.rows, cells=distinct)
        relation, statement = self._session.create("table" if self.rows.parsed else "view", self._stem, query)
        converted = [cell for cell in distinct if cell.spelling]
        if converted and not self.rows.parsed:
            # A view finds a misfit only when it is read, which must be now.
            check = render("sources/read_through", rows={"relation": relation}, cells=converted)
            self._session.connection.execute(check)
        columns = {
            reading: Column(name(cell.alias), (cell.spelling or cell.field).type, cell.field.untyped)
            for reading, cell in cells.items()
        }
        self._made.append(Typed(relation, (*self.rows.setup, statement), columns))
        return self._made[-1]


def _cells(spellings: Mapping[Reading, Spelling | None]) -> dict[Reading, _Cell]:
    """A column for each field and spelling. A field's first keeps its name."""
    cells: dict[tuple[Field, Spelling | None], _Cell] = {}
    for (field, use), spelling in spellings.items():
        taken = any(fold(cell.alias) == fold(field.name) for cell in cells.values())
        cells.setdefault((field, spelling), _Cell(field, spelling, f"{field.name} as {use}" if taken else field.name))
    return {reading: cells[reading[0], spelling] for reading, spelling in spellings.items()}
