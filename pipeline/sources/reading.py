"""The one place where a list of files becomes rows."""

import hashlib
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from io import BufferedReader
from typing import cast

from pipeline.config.source import Format, Source
from pipeline.model.errors import DataError
from pipeline.sources.parquet import read_parquet
from pipeline.sources.session import Rows, Session
from pipeline.sources.stored_file import File


def read_files(
    session: Session,
    source: Source,
    kind: Format,
    files: list[File],
    origin: str,
    expected: frozenset[str],
    *,
    once: bool,
) -> Rows:
    """`expected` are folded names by which a header is known. With `once`, two files may not hold the same bytes."""
    if source.sheet and kind != "xlsx":
        raise DataError(f"{origin} is not a workbook, so it has no sheet {source.sheet!r}.")
    files = files[0].store.map(lambda file: file.for_duckdb(session, kind), files)
    for store in {file.store for file in files}:
        store.attach(session.connection)

    def rows_of(files: list[File]) -> Rows:
        # The other readers are imported late, so that typed input does not wait for their libraries.
        if kind == "parquet":
            return read_parquet(session, source, files, origin)
        if kind == "json":
            from pipeline.sources.json_lines import read_json

            return read_json(session, source, files, origin)
        if kind == "xlsx":
            from pipeline.sources.workbook import read_workbooks

            return read_workbooks(session, source, files, origin, expected)
        from pipeline.sources.delimited import read_delimited

        return read_delimited(session, source, files, origin, expected)

    if once and len(files) > 1:
        _refuse_twins(files, lambda file: session.count(rows_of([file]).relation))
    return replace(rows_of(files), each_file=lambda: ((file.shown, rows_of([file])) for file in files))


def _refuse_twins(files: list[File], count_rows: Callable[[File], int]) -> None:
    twins: dict[tuple[tuple[str, ...], bytes], list[File]] = defaultdict(list)
    for file in files:
        with file.open() as stream:
            twins[file.partitions, hashlib.file_digest(cast(BufferedReader, stream), "sha256").digest()].append(file)
    for first, *others in twins.values():
        if others and count_rows(first):
            raise DataError(
                f"{first.shown} and {others[0].shown} are the same file, so its units would count twice. Remove one. "
                "If they are different days' rows, give them a column for the day."
            )
