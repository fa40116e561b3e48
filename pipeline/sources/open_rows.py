"""A source's rows while they are typed. Most files are regular, so the quick way of reading them is tried first."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace

from pipeline.config.source import Source
from pipeline.sources.session import UNREADABLE, Rows, Session
from pipeline.sources.typing.converting import Converter
from pipeline.sources.typing.fields import UnknownColumn
from pipeline.sources.typing.schema import Selection, TypedRows, type_rows


class OpenRows:
    def __init__(self, session: Session, source: Source, rows: Rows, convert: Callable[[Rows], Converter]) -> None:
        self._session, self._source, self._convert = session, source, convert
        self.converter = convert(rows)

    @property
    def rows(self) -> Rows:
        return self.converter.rows

    def typed(self, selection: Selection) -> TypedRows:
        try:
            return self._typed(selection, verify=False)
        except UnknownColumn:
            if not self.learn_every_key():
                raise
            return self.typed(selection)
        except UNREADABLE:
            self._make_parseable()
            return self._typed(selection, verify=True)

    def learn_every_key(self) -> bool:
        """Take a JSON source's columns from all objects, not only the first ones. Return whether it was reopened."""
        if read := self.rows.with_every_key:
            self._reopen(read)
        return bool(read)

    def _typed(self, selection: Selection, *, verify: bool) -> TypedRows:
        converter = self.converter.of_first_rows(selection.first_rows) if selection.first_rows else self.converter
        with converter.parsed_once() if selection.reads_times else nullcontext():
            return type_rows(self._session, self._source, selection, converter, verify)

    def _make_parseable(self) -> None:
        """Reopen the source from cleaned copies if DuckDB cannot parse its files as they are."""
        if self.rows.from_copies:
            try:
                self._session.fetch("parses", rows=self.rows)
            except UNREADABLE:
                self._reopen(self.rows.from_copies)

    def _reopen(self, read: Callable[[], Rows]) -> None:
        self.converter = self._convert(replace(read(), each_file=self.rows.each_file))
