"""Parquet files, read in place."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from pipeline.config.source import Source
from pipeline.sources.files import File, folder_columns, for_reader
from pipeline.sources.session import Rows, Session
from pipeline.sql_rendering import render


def read_parquet(session: Session, source: Source, files: list[File]) -> Rows:
    paths = [for_reader(file.path) for file in files]
    keys = dict.fromkeys(key for file in files for key in file.keys)
    own = session.columns(render("sources/parquet", paths=paths, folders={})) if keys else {}
    folders = folder_columns(keys, own)
    rows = session.rows("parquet", render("sources/parquet", paths=paths, folders=folders), str(source.path))
    return replace(rows, untyped=frozenset(folders), faults=missing_columns(session, files, rows.columns, folders))


def missing_columns(
    session: Session, files: list[File], columns: Collection[str], folders: Collection[str]
) -> dict[str, str]:
    """A message for each column that some of the files lack."""
    faults: dict[str, str] = {}
    if len(files) > 1:
        paths = [for_reader(file.path) for file in files]
        names_by_path = {Path(path): set(names) for path, names in session.fetch("parquet_columns", paths=paths)}
        for file in files:
            names = names_by_path[file.path] | set(map(str.lower, folders))
            faults |= {column: file.lacks(column) for column in columns if column.lower() not in names}
    return faults
