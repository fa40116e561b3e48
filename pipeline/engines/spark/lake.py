"""Reads Parquet files on Spark: from local paths, or from a URL such as s3a://bucket/events/."""

import os
import re
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from sqlglot import exp

from pipeline.config.source import Source
from pipeline.engines.spark.connection import SPARK_ERRORS
from pipeline.engines.spark.schema_mirror import SchemaMirror, fetch
from pipeline.model.errors import DataError
from pipeline.sources.formats.parquet import missing_columns, schemas_of
from pipeline.sources.locations.files import find_files, superseded_among
from pipeline.sources.locations.stored_file import FORMATS, File, suffix_of
from pipeline.sources.session import Rows

_SPECIAL = r"[][*?{},\\]"
"""The characters that are special to Hadoop, which takes every path for a glob."""
_ALL_FOLDERS = {"recursiveFileLookup": "true"}


def only_duckdb(what: str) -> DataError:
    return DataError(
        f"{what}, which only DuckDB reads. On Spark a source is Parquet files, a `table` of the catalog, or `sql` over "
        "those. Save it as Parquet, make it a view in engine.setup and name that as the `table`, or take out "
        "engine.spark."
    )


def read_lake(mirror: SchemaMirror, folder: Path, source: Source) -> Rows:
    path = str(source.path)
    if re.match(r"\w\w+://", path):
        return _at_url(mirror, path, checks_tables=not source.format)
    kind, files = find_files(folder, path, source.format)
    if kind in ("delta", "iceberg"):
        raise DataError(f"{path} is a {kind.title()} table. On Spark, name it as a `table` of the catalog.")
    if kind != "parquet" or any(file.member or file.compression for file in files):
        raise only_duckdb(f"{path} is not Parquet but a file of another kind")
    common = Path(os.path.commonpath([file.path.parent for file in files]))
    # Hadoop drops a backslash within braces, so there a special character can only be matched as any character.
    names = ",".join(re.sub(_SPECIAL, "?", file.path.relative_to(common).as_posix()) for file in files)
    glob = "file:" + re.sub(_SPECIAL, r"\\\g<0>", common.as_posix()) + f"/{{{names}}}"
    rows = _load(mirror, path, {"path": glob}, files, "file:")
    # Spark would take a column that one file lacks for empty there.
    return replace(rows, faults=missing_columns(schemas_of(mirror, files), rows.columns, rows.untyped))


def _at_url(mirror: SchemaMirror, url: str, checks_tables: bool) -> Rows:
    if FORMATS.get(suffix_of(Path(url)), "parquet") != "parquet":
        raise only_duckdb(f"{url} is not Parquet but a file of another kind")
    # To Hadoop, ** is one folder.
    above, any_depth, pattern = url.partition("/**")
    if "/" in pattern[1:] or pattern[:1] not in ("", "/"):
        raise DataError(f"{url}: at a URL, ** can only come last or before the files' names, as in events/**/*.parquet")
    options = {"path": above} | ({"pathGlobFilter": pattern[1:]} if any_depth and pattern[1:] else {})
    listed = mirror.spark.read.options(**options, **_ALL_FOLDERS).schema("nothing int").format("parquet").load()
    listing = [unquote(file) for file in listed.inputFiles()]
    if not listing:
        raise DataError(f"{url}: no such file.")
    scheme = re.findall(r"\w+:(?://[^/]*)?", listing[0])[0]
    paths = [file.removeprefix(scheme) for file in listing]
    if superseded := superseded_among(paths):
        raise DataError(
            f"{url} takes {Path(min(superseded)).name}, whose rows GA4's daily table has too. Pick the daily tables by "
            "a glob such as events_2*."
        )
    if checks_tables:
        _refuse_tables(mirror, url, scheme, Path(paths[0]))
    return _load(mirror, url, options, [File(Path(path), path) for path in paths], scheme)


def _refuse_tables(mirror: SchemaMirror, url: str, scheme: str, file: Path) -> None:
    """Refuse files inside a Delta or Iceberg table, since they include files that the table has replaced."""
    for folder in file.parents[:-1]:
        logs = scheme + re.sub(_SPECIAL, "?", folder.as_posix()) + "/{_delta_log/*.json,metadata/*.metadata.json}"
        try:
            mirror.spark.read.format("binaryFile").load(logs).inputFiles()
        except SPARK_ERRORS:
            continue
        raise DataError(
            f"{url} takes files of a Delta or Iceberg table, of which only its log knows the current ones. Name it as "
            'a `table` of the catalog; or, to read them all the same, set format = "parquet".'
        )


def _load(mirror: SchemaMirror, origin: str, options: dict[str, str], files: list[File], scheme: str) -> Rows:
    """Create a Spark view of the files. Its partitions are the key=value folders, so a filter on one skips files."""
    first = next((file for file in files if file.keys), None)
    if first:
        upwards = Path(first.shown).parts[::-1]
        depth = max(at for at, part in enumerate(upwards) if part == first.partitions[0])
        options = options | {"basePath": scheme + first.path.parents[depth].as_posix()}
    listed = options | {"mergeSchema": "true"} | ({} if first else _ALL_FOLDERS)
    table = mirror.new_name("files")
    written = ", ".join(f"{key} {exp.Literal.string(value).sql('spark')}" for key, value in listed.items())
    statement = f"create or replace temporary view {table} using parquet options ({written})"
    fetch(mirror.spark, statement)
    rows = mirror.adopt(table, origin, (statement,))
    return replace(rows, untyped=frozenset(map(unquote, first.keys if first else ())))
