"""Reads Parquet files in place, and reconciles the column types of files whose schemas differ."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cache

from pipeline.config.source import Source
from pipeline.sources.formats.file_set import FileSet, part_number
from pipeline.sources.locations.stored_file import File, FileGroup, escape_glob, folder_columns
from pipeline.sources.session import Rows, Session, digest, inline_sql
from pipeline.sources.typing.column_types import is_number, is_whole
from pipeline.sql_rendering import name, render

FileSchema = dict[tuple[str, ...], str]
"""The type of each column and nested field, by its path in lower case."""

Conversions = tuple[tuple[str, str], ...]
"""Pairs of a column that needs converting and its conversion: "null", "utc" or "microseconds"."""

_FILES_AT_ONCE = 2000
_INSTANT, _LOCAL = "times with a zone", "times without a zone"
_KINDS = {
    "VARCHAR|UUID|JSON": "text",
    "BOOLEAN": "yes or no",
    "DATE": "dates",
    "TIMESTAMP.*(TZ|ZONE).*": _INSTANT,
    r"TIMESTAMP\w*": _LOCAL,
}
_ALIKE = ({"whole numbers", "text"}, {"whole numbers", "numbers", "yes or no"})
"""The sets of kinds that DuckDB can unite in one column without changing a value."""


def read_parquet(stored: FileSet, source: Source, origin: str) -> Rows:
    session, files = stored.session, list(map(stored.local, stored.files))
    for store in {file.store for file in files}:
        store.attach(session.connection)
    schemas = schemas_of(session, files)
    # INT96 names no zone. Spark, Hive 3 and Athena write UTC in it; a source's `timezone` says otherwise.
    int96 = "TIMESTAMP" if source.timezone else "TIMESTAMPTZ"
    mixed, empty = _conflicts(session, schemas, int96)
    groups: dict[Conversions, list[File]] = defaultdict(list)
    for file, schema in schemas.items():
        forms = {
            path[0]: "null" if (file, path) in empty else "utc" if kind == "INT96" else "microseconds"
            for path, kind in schema.items()
            if len(path) == 1
            and ((file, path) in empty or kind == "TIMESTAMPTZ_NS" or (kind == "INT96" and not source.timezone))
        }
        groups[tuple(forms.items())].append(file)
    keys = dict.fromkeys(key for file in files for key in file.keys)
    columns = {path[0] for schema in schemas.values() for path in schema}
    folders, numbered = folder_columns(keys, columns), stored.numbers_files(columns)

    parts: dict[str, str] = {}
    readable, numbers = [], []
    for own_forms, group in groups.items():
        paths = [escape_glob(file.address) for file in group]
        is_uniform = all(list(schemas[file].items()) == list(schemas[group[0]].items()) for file in group)
        readable.append(FileGroup(is_uniform, paths, {key: _as(form, key) for key, form in own_forms}))
        numbers += [part_number(parts)] if numbered else []
        parts |= {file.shown: digest(schemas[file], own_forms, file.keys) for file in group if numbered}
    query = render("sources/parquet", parquet_parts=readable, folders=folders, part_numbers=numbers)
    rows = session.rows("parquet", query, origin)
    return replace(
        rows,
        untyped=frozenset(folders),
        faults=missing_columns(schemas, rows.columns, folders),
        mixed=mixed,
        parts=parts,
        zones=tuple(_pandas_zones(session, files[0])),
    )


def schemas_of(session: Session, files: list[File]) -> dict[File, FileSchema]:
    by_address = {file.address: file for file in files}
    schemas: dict[File, FileSchema] = {file: {} for file in files}
    # Parquet lists a schema depth first. These are the groups still open, once for each child that is yet to come.
    parents: list[tuple[str, ...]] = []
    paths = [escape_glob(address) for address in by_address]
    some_paths = (paths[first : first + _FILES_AT_ONCE] for first in range(0, len(paths), _FILES_AT_ONCE))
    for address, column, children, kind in (
        row for each in some_paths for row in session.fetch("parquet_columns", paths=each)
    ):
        path = (*parents.pop(), column.lower()) if parents else ()
        parents += [path] * (children or 0)
        if path:
            schemas[by_address[address]][path] = "nested" if children else kind
    return schemas


def missing_columns(
    schemas: dict[File, FileSchema], columns: Collection[str], folders: Collection[str]
) -> dict[str, str]:
    """Return an error message for each column that some of the files lack."""
    own = [column for column in columns if column not in folders]
    return {
        column: file.lacks(column)
        for file, schema in schemas.items()
        for column in own
        if (column.lower(),) not in schema
    }


def _conflicts(
    session: Session, schemas: dict[File, FileSchema], int96: str
) -> tuple[dict[str, str], set[tuple[File, tuple[str, ...]]]]:
    """Return an error message for each column with incompatible types, and the all-null (file, column) to ignore."""
    holders: dict[tuple[str, ...], dict[str, list[File]]] = defaultdict(lambda: defaultdict(list))
    for file, schema in schemas.items():
        for path, kind in schema.items():
            if kind != '"NULL"':
                holders[path][_kind(int96 if kind == "INT96" else kind)].append(file)
    mixed = {}
    empty: set[tuple[File, tuple[str, ...]]] = set()
    for path, kinds in holders.items():
        if len(path) == 1 and not _agree(kinds):
            for kind, files in list(kinds.items()):
                paths = [escape_glob(file.address) for file in files]
                filled = {address for (address,) in session.fetch("parquet_filled", paths=paths, key=path[0])}
                empty |= {(file, path) for file in files if file.address not in filled}
                kinds[kind] = [file for file in files if file.address in filled]
        kinds = {kind: files for kind, files in kinds.items() if files}
        if not _agree(kinds):
            listed = ", but ".join(f"{kind} in {files[0].shown}" for kind, files in kinds.items())
            mixed[".".join(path)] = (
                f"Column {'.'.join(path)!r} holds {listed}. Save it one way; or make each kind of file a source, "
                "and convert and unite them in another's `sql`."
            )
    return mixed, empty


def _agree(kinds: Collection[str]) -> bool:
    return len(kinds) < 2 or any(set(kinds) <= alike for alike in _ALIKE)


@cache
def _kind(sql_type: str) -> str:
    if is_number(sql_type):
        return "whole numbers" if is_whole(sql_type) else "numbers"
    return next((kind for types, kind in _KINDS.items() if re.fullmatch(types, sql_type)), f"{sql_type} values")


def _as(form: str, column: str) -> str:
    return "null" if form == "null" else inline_sql("by_type", text=name(column), form={"name": form})


def _pandas_zones(session: Session, file: File) -> Iterator[str]:
    """Yield the time zones that pandas recorded in the file's metadata. Parquet itself stores only UTC."""
    for (note,) in session.fetch("parquet_pandas", paths=[escape_glob(file.address)]):
        for column in json.loads(note).get("columns", ()):
            if zone := (column.get("metadata") or {}).get("timezone"):
                yield zone
