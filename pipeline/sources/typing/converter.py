"""Converts a source's columns for their uses: infers each format from a sample, then checks it on every row."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace

from pipeline.config.values import fold
from pipeline.model.errors import DataError
from pipeline.sources.session import PART, Rows, Session
from pipeline.sources.typing.column_types import Column, is_number
from pipeline.sources.typing.fields import SAMPLE_ROWS, Field
from pipeline.sources.typing.inference import AmbiguousFormat, FormatInference
from pipeline.sources.typing.mentions import Use
from pipeline.sources.typing.value_formats import CandidateFormats, FormatCatalog, ValueFormat
from pipeline.sql_rendering import name, render

Reading = tuple[Field, Use]
"""A field and one use of it. A field is read in a format of its own for each use."""
Inferred = ValueFormat | DataError | None
"""A column's format, or the error that says why it has none. None means that it needs no conversion."""


@dataclass(frozen=True)
class ConvertedRows:
    relation: str
    setup: tuple[str, ...]
    columns: Mapping[Reading, Column]


@dataclass(frozen=True)
class _Cell:
    field: Field
    value_format: ValueFormat | None
    alias: str


def needs_reading(field: Field, use: Use) -> bool:
    """Return whether the field must be parsed for this use, because its own type does not serve."""
    if use == "time":
        return field.type == "VARCHAR" or is_number(field.type)
    return field.untyped or (field.type == "VARCHAR" and use in ("number", "count", "flag"))


class Converter:
    """Infers formats and converts columns for one source's rows, and caches both."""

    def __init__(self, session: Session, rows: Rows, formats: FormatCatalog, source: str) -> None:
        self._session, self.rows, self._formats, self._source = session, rows, formats, source
        self.inferred: dict[Reading, Inferred] = {}
        self._certain: set[Reading] = set()
        """The readings whose format has been checked on every row."""
        self._made: list[ConvertedRows] = []
        self._text_table: str | None = None

    @property
    def zone(self) -> str:
        return self._formats.project_zone

    def infer(self, readings: list[Reading], *, verify: bool) -> dict[Reading, DataError]:
        """Infer the formats of these readings, and return the error of each that has none.

        Parsed text is converted into a table, which fails at once on a value that does not fit, so its guesses are
        checked first only with `verify`. A view would fail only when read, so its guesses are always checked.
        """
        self._guess([reading for reading in readings if reading not in self.inferred])
        if verify or not self.rows.parsed:
            self._verify([reading for reading in readings if reading not in self._certain])
        return {each: fault for each in readings if isinstance(fault := self.inferred[each], DataError)}

    def convert(self, readings: list[Reading], to_read: list[Reading], *, renamed: bool) -> ConvertedRows:
        """Return a relation with `readings`, converting those in `to_read`. With `renamed`, each becomes a column."""
        formats = {reading: self._format(reading) if reading in to_read else None for reading in readings}
        if any(formats.values()) or (renamed and readings):
            return self._make(_cells(formats))
        columns = {reading: self._column(reading[0].sql, reading[0], None) for reading in readings}
        return ConvertedRows(self.rows.relation, self.rows.setup, columns)

    def of_first_rows(self, limit: int) -> "Converter":
        """Return a converter for the first rows only. It keeps the known formats, which later rows may have decided."""
        relation, _ = self._session.create("table", "(first rows)", f"select * from {self.rows.relation} limit {limit}")
        rows = replace(self.rows, relation=relation, parsed=False)
        converter = type(self)(self._session, rows, self._formats, f"{self._source} (first rows)")
        converter.inferred = dict(self.inferred)
        return converter

    @contextmanager
    def parsed_once(self) -> Iterator[None]:
        """Within this context, read text from a table and not from its files, since typing every column scans often."""
        rows = self.rows
        if rows.parsed:
            if not self._text_table:
                self._text_table, _ = self._session.create("table", "(text)", f"select * from {rows.relation}")
            self.rows = replace(rows, relation=self._text_table)
        try:
            yield
        finally:
            self.rows = rows

    def earlier(self, readings: list[Reading]) -> ConvertedRows | None:
        return next((typed for typed in self._made if all(reading in typed.columns for reading in readings)), None)

    def discard(self, relation: str) -> None:
        """Free the memory of a relation that `convert` made."""
        self._made = [typed for typed in self._made if typed.relation != relation]
        if self.rows.parsed and relation != self.rows.relation:
            self._session.drop(relation)

    def _format(self, reading: Reading) -> ValueFormat | None:
        inferred = self.inferred[reading]
        if isinstance(inferred, DataError):
            raise inferred
        return inferred

    def _guess(self, readings: list[Reading]) -> None:
        if not readings:
            return
        with self._inferences([field for field, _ in readings], SAMPLE_ROWS) as inferences:
            for reading, inference in zip(readings, inferences, strict=True):
                try:
                    self._record(reading, inference)
                except AmbiguousFormat as tie:
                    self._break_tie(reading, tie.candidates)
        for reading in readings:
            if reading not in self.inferred:
                self._infer_from_all_rows(reading)

    def _break_tie(self, reading: Reading, candidates: CandidateFormats) -> None:
        """Pick between two formats by the first value that only one of them reads, such as the 13th of a month."""
        if len(candidates) == 2 and not candidates[0].needs_zone:
            for (is_first,) in self._session.fetch(
                "first_decider", rows=self.rows, cell=reading[0], candidates=candidates
            ):
                self.inferred[reading] = candidates[0 if is_first else 1]

    def _verify(self, readings: list[Reading]) -> None:
        guesses = {each: guess for each in readings if isinstance(guess := self.inferred[each], ValueFormat)}
        cells = _cells({reading: guess for reading, guess in guesses.items() if guess.means})
        if cells:
            [misfits] = self._session.fetch("misfits", rows=self.rows, cells=list(cells.values()))
            for reading, has_misfit in zip(cells, misfits, strict=True):
                if has_misfit:
                    self._infer_from_all_rows(reading)
        self._certain.update(readings)

    def _infer_from_all_rows(self, reading: Reading) -> None:
        with self._inferences([reading[0]], None) as (inference,):
            self._record(reading, inference)

    def _record(self, reading: Reading, inference: FormatInference) -> None:
        try:
            self.inferred[reading] = inference.infer(self._formats, reading[1])
        except DataError as error:
            self.inferred[reading] = error
        if inference.has_all_values:
            self._certain.add(reading)

    @contextmanager
    def _inferences(self, fields: Iterable[Field], limit: int | None) -> Iterator[list[FormatInference]]:
        fields = list(fields)
        query = render("sources/sample", rows=self.rows, sample={"fields": fields, "limit": limit})
        table, _ = self._session.create("table", "(sample)", query)
        has_all_values = not limit or self._session.count(table) < limit
        yield [
            FormatInference(self._session, self.rows, field, table, f"cell_{i}", has_all_values)
            for i, field in enumerate(fields)
        ]
        self._session.drop(table)

    def _column(self, sql: str, field: Field, value_format: ValueFormat | None) -> Column:
        if not value_format:
            return Column(sql, field.type, caseless=field.name in self.rows.caseless, from_rows=field.sql)
        formats = value_format.form.formats
        return Column(
            sql,
            value_format.type,
            field.untyped,
            parsed=self.rows.parsed,
            from_rows=value_format.read(field.sql) if value_format.type.startswith("TIMESTAMP") else "",
            has_bare_dates=bool(formats and formats.has_bare_dates),
        )

    def _make(self, cells: Mapping[Reading, _Cell]) -> ConvertedRows:
        part = [_Cell(Field((PART,), PART, "INTEGER"), None, PART)] if self.rows.parts else []
        query = render("sources/typed", rows=self.rows, cells=[*dict.fromkeys(cells.values()), *part])
        relation, statement = self._session.create(
            "table" if self.rows.parsed else "view", f"{self._source} (typed)", query
        )
        columns = {
            reading: self._column(name(cell.alias), cell.field, cell.value_format) for reading, cell in cells.items()
        }
        self._made.append(ConvertedRows(relation, (*self.rows.setup, statement), columns))
        return self._made[-1]


def _cells(formats: Mapping[Reading, ValueFormat | None]) -> dict[Reading, _Cell]:
    """Assign a column to each distinct field and format. The first column of a field keeps the field's name."""
    cells: dict[tuple[Field, ValueFormat | None], _Cell] = {}
    for (field, use), value_format in formats.items():
        taken = any(fold(cell.alias) == fold(field.name) for cell in cells.values())
        cells.setdefault(
            (field, value_format), _Cell(field, value_format, f"{field.name} as {use}" if taken else field.name)
        )
    return {reading: cells[reading[0], value_format] for reading, value_format in formats.items()}
