"""The files of one source as their readers see them."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from pipeline.config.source import Format
from pipeline.sources.locations.stored_file import File, FileGroup, for_reader
from pipeline.sources.session import PART, Rows, Session, digest
from pipeline.sources.typing.fields import matching

Group = tuple[Hashable, Sequence[File], Mapping[str, str]]
"""Files that one call of a DuckDB reader can read: their layout, the files, and each column's name and SQL."""


class FileSet:
    def __init__(self, session: Session, files: list[File], kind: Format, *, numbered: bool = False) -> None:
        """With `numbered`, each row says which file it came from."""
        self.session, self.files, self._numbered = session, files, numbered
        self.local = cache(lambda file: file.for_duckdb(session, kind))
        """The file itself, or a copy of it that DuckDB can read."""
        files[0].store.map(self.local, files)

    def numbers_files(self, columns: Iterable[str]) -> bool:
        """A column named file_index would hide the one by which DuckDB's readers number their files."""
        return self._numbered and not matching("file_index", columns)

    def text_rows(
        self,
        stem: str,
        origin: str,
        groups: Sequence[Group],
        select: Callable[[list[FileGroup]], str],
        path_of: Callable[[File], Path],
        layout_of: Callable[[File], object],
    ) -> Rows:
        """The rows that `select` gives, all as text."""
        numbered = self.numbers_files(column for _, _, columns in groups for column in columns)
        parts: dict[str, str] = {}
        readable = []
        for layout, files, columns in groups:
            paths = [for_reader(path_of(file)) for file in files]
            readable.append(FileGroup(layout, paths, {**columns, PART: part_number(parts)} if numbered else columns))
            parts |= {file.shown: digest(layout_of(file), file.keys) for file in files if numbered}
        rows = self.session.rows(stem, select(readable), origin)
        return replace(rows, untyped=frozenset(rows.columns), parsed=True, parts=parts)


def part_number(earlier: Mapping[str, str]) -> str:
    """SQL for a row's PART within one call of a reader, given the files of the calls before it."""
    return f"cast({len(earlier)} + file_index as integer)"
