"""Holds `FileSet`, the files of one source as each format's reader receives them."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from pipeline.config.source import Format
from pipeline.sources.locations.stored_file import File, FileGroup, escape_glob
from pipeline.sources.session import PART, Rows, Session, digest
from pipeline.sources.typing.fields import matching

LayoutGroup = tuple[Hashable, Sequence[File], Mapping[str, str]]
"""The layout, the files and the SQL by column name of files that one call of a DuckDB reader can read."""

MOST_DOWNLOADED = 500_000_000
"""Up to so many bytes of remote Parquet are downloaded, since each scan in place costs five requests for each object.
Of more, only the columns and days in use are fetched."""


class FileSet:
    def __init__(self, session: Session, files: list[File], kind: Format, *, numbered: bool = False) -> None:
        """With `numbered`, each row says which file it came from."""
        self.session, self.files, self._numbered = session, files, numbered
        download = sum(file.size for file in files) <= MOST_DOWNLOADED
        self.local = cache(lambda file: file.for_duckdb(session, kind, download=download))
        """Returns the file itself, or a copy of it that DuckDB can read."""
        files[0].store.map(self.local, files)

    def numbers_files(self, columns: Iterable[str]) -> bool:
        """Return whether to add the column PART. A user's column named file_index would hide DuckDB's file number."""
        return self._numbered and not matching("file_index", columns)

    def text_rows(
        self,
        stem: str,
        origin: str,
        groups: Sequence[LayoutGroup],
        select: Callable[[list[FileGroup]], str],
        path_of: Callable[[File], Path],
        layout_of: Callable[[File], object],
    ) -> Rows:
        """Create a view of the query that `select` builds from the groups. All of its columns are untyped text."""
        numbered = self.numbers_files(column for _, _, columns in groups for column in columns)
        parts: dict[str, str] = {}
        readable = []
        for layout, files, columns in groups:
            paths = [escape_glob(path_of(file)) for file in files]
            readable.append(FileGroup(layout, paths, {**columns, PART: part_number(parts)} if numbered else columns))
            parts |= {file.shown: digest(layout_of(file), file.keys) for file in files if numbered}
        rows = self.session.rows(stem, select(readable), origin)
        return replace(rows, untyped=frozenset(rows.columns), parsed=True, parts=parts)


def part_number(earlier: Mapping[str, str]) -> str:
    """Return SQL for a row's PART: its file's index in this reader call, plus the files of earlier calls."""
    return f"cast({len(earlier)} + file_index as integer)"
