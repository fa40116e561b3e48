"""The readers of each file format. `read_files` picks one, and returns rows whose columns are not yet typed."""

import hashlib
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from io import BufferedReader
from typing import cast

from pipeline.config.source import Format, Source
from pipeline.model.errors import DataError
from pipeline.sources.formats.file_set import FileSet
from pipeline.sources.formats.parquet import read_parquet
from pipeline.sources.locations.stored_file import File
from pipeline.sources.session import Rows, Session


def read_files(
    session: Session,
    source: Source,
    kind: Format,
    files: list[File],
    origin: str,
    expected: frozenset[str],
    *,
    unique: bool,
    numbered: bool,
) -> Rows:
    """Read the files as one view. `expected` names header cells, folded. `unique` refuses identical files."""
    if source.sheet and kind != "xlsx":
        raise DataError(f"{origin} is not a workbook, so it has no sheet {source.sheet!r}.")
    # Duplicates show only when all files are read together, so such a source is not staged file by file.
    every = FileSet(session, files, kind, numbered=numbered and not unique)

    def rows_of(file_set: FileSet) -> Rows:
        # The other readers are imported late, so that typed input does not wait for their libraries.
        if kind == "parquet":
            return read_parquet(file_set, source, origin)
        if kind == "json":
            from pipeline.sources.formats.json_lines import read_json

            return read_json(file_set, source, origin)
        if kind == "xlsx":
            from pipeline.sources.formats.workbook import read_workbooks

            return read_workbooks(file_set, source, origin, expected)
        from pipeline.sources.formats.delimited import read_delimited

        return read_delimited(file_set, source, origin, expected)

    def alone(file: File) -> Rows:
        return rows_of(FileSet(session, [every.local(file)], kind))

    if unique and len(files) > 1:
        _refuse_identical_files(every, lambda file: session.count(alone(file).relation))
    return replace(rows_of(every), each_file=lambda: ((file.shown, alone(file)) for file in files))


def _refuse_identical_files(files: FileSet, count_rows: Callable[[File], int]) -> None:
    def digest(file: File) -> str:
        with files.local(file).open() as stream:
            return hashlib.file_digest(cast(BufferedReader, stream), "sha256").hexdigest()

    twins: dict[tuple[tuple[str, ...], str], list[File]] = defaultdict(list)
    for file in files.files:
        twins[file.partitions, digest(file)].append(file)
    for first, *others in twins.values():
        if others and count_rows(first):
            raise DataError(
                f"{first.shown} and {others[0].shown} are the same file, so its units would count twice. Remove one. "
                "If they are different days' rows, give them a column for the day."
            )
