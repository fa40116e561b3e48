"""Parquet files, read in place."""

from dataclasses import replace
from pathlib import Path

from pipeline.config.source import Source
from pipeline.engine.statements import render
from pipeline.sources.files import File, folder_columns, for_reader
from pipeline.sources.rows import Rows
from pipeline.sources.session import Session


def read_parquet(session: Session, source: Source, files: list[File]) -> Rows:
    paths = [for_reader(file.path) for file in files]
    keys = dict.fromkeys(key for file in files for key in file.keys)
    own = session.columns(render("sources/parquet", paths=paths, folders={})) if keys else {}
    folders = folder_columns(keys, own)
    rows = session.rows("parquet", render("sources/parquet", paths=paths, folders=folders), str(source.path))
    faults: dict[str, str] = {}
    if len(files) > 1:
        found: dict[Path, set[str]] = {
            Path(path): set(names) for path, names in session.fetch("parquet_columns", paths=paths)
        }
        for file in files:
            names = found[file.path] | set(map(str.lower, folders))
            faults |= {column: file.lacks(column) for column in rows.columns if column.lower() not in names}
    return replace(rows, untyped=frozenset(folders), faults=faults)
