"""The one place where a list of files becomes rows."""

import hashlib
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from io import BufferedReader
from typing import cast

from pipeline.config.source import Format, Source
from pipeline.model.errors import DataError
from pipeline.sources.cache import SourceCache
from pipeline.sources.formats.parquet import read_parquet
from pipeline.sources.formats.text_files import TextFiles
from pipeline.sources.locations.stored_file import File
from pipeline.sources.session import Rows, Session
from pipeline.sources.usage import Usage


def read_files(
    session: Session,
    source: Source,
    kind: Format,
    files: list[File],
    origin: str,
    expected: frozenset[str],
    *,
    once: bool,
    kept: SourceCache | None,
    usage: Usage,
) -> Rows:
    """`expected` are folded names by which a header is known. With `once`, two files may not hold the same bytes."""
    if source.sheet and kind != "xlsx":
        raise DataError(f"{origin} is not a workbook, so it has no sheet {source.sheet!r}.")
    # JSON has no header to look for.
    settings = (source.encoding, source.delimiter, source.sheet, sorted(expected) if kind != "json" else None)
    every = TextFiles(session, files, kind, kept, settings)

    def rows_of(texts: TextFiles) -> Rows:
        # The other readers are imported late, so that typed input does not wait for their libraries.
        if kind == "parquet":
            return read_parquet(texts, source, origin, usage)
        if kind == "json":
            from pipeline.sources.formats.json_lines import read_json

            return read_json(texts, source, origin)
        if kind == "xlsx":
            from pipeline.sources.formats.workbook import read_workbooks

            return read_workbooks(texts, source, origin, expected)
        from pipeline.sources.formats.delimited import read_delimited

        return read_delimited(texts, source, origin, expected)

    def alone(file: File) -> Rows:
        return rows_of(TextFiles(session, [every.local(file)], kind, None, settings))

    if once and len(files) > 1:
        _refuse_twins(every, lambda file: session.count(alone(file).relation))
    return replace(rows_of(every), each_file=lambda: ((file.shown, alone(file)) for file in files))


def _refuse_twins(files: TextFiles, count_rows: Callable[[File], int]) -> None:
    def digest(file: File) -> str:
        with files.local(file).open() as stream:
            return hashlib.file_digest(cast(BufferedReader, stream), "sha256").hexdigest()

    twins: dict[tuple[tuple[str, ...], str], list[File]] = defaultdict(list)
    for file, its_digest in files.learn("digest", digest).items():
        twins[file.partitions, its_digest].append(file)
    for first, *others in twins.values():
        if others and count_rows(first):
            raise DataError(
                f"{first.shown} and {others[0].shown} are the same file, so its units would count twice. Remove one. "
                "If they are different days' rows, give them a column for the day."
            )
