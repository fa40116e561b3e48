"""Which files a `path` stands for, and what their folders say about their rows."""

import glob
import os
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

from pipeline.config.values import fold, nearest
from pipeline.model.errors import DataError
from pipeline.sources.session import expression

Format = Literal["parquet", "delimited", "json", "workbook"]

FORMATS: dict[str, Format] = {
    **dict.fromkeys((".parquet", ".pq", ".parq"), "parquet"),
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv"), "delimited"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "json"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "workbook"),
}
_SIGNATURES: dict[bytes, Format] = {b"PAR1": "parquet", b"PK\3\4": "workbook", b"\xd0\xcf\x11\xe0": "workbook"}
NOT_DATA = (".", "_", "~$")
"""How the names of hidden files, of Spark's markers and of Excel's lock files begin."""


@dataclass(frozen=True)
class File:
    path: Path
    shown: str
    """Its path as a message gives it."""

    @property
    def partitions(self) -> tuple[str, ...]:
        """The folders named key=value that it lies in."""
        return tuple(part for part in Path(self.shown).parent.parts if "=" in part[1:])

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(part.partition("=")[0] for part in self.partitions)

    def lacks(self, column: str) -> str:
        return (
            f"{self.shown} has no column {column!r}, which other files of its source have. Rename or add it; "
            "or, to take it as empty there, select from this source in another's `sql`."
        )

    def start(self) -> bytes:
        with self.path.open("rb") as stream:
            return stream.read(4)


@dataclass(frozen=True)
class Part:
    """Files that one call of a DuckDB reader can read."""

    layout: Hashable
    paths: list[str]
    columns: Mapping[str, str]
    """Each column's name and its SQL."""


def find_files(folder: Path, pattern: str) -> tuple[Format, list[File]]:
    target = folder / Path(pattern).expanduser()
    if target.exists():
        matches = [target]
    else:
        matched = glob.glob(os.path.expanduser(pattern), root_dir=folder, recursive=True)  # noqa: PTH111, PTH207
        hidden = () if Path(pattern).name.startswith(NOT_DATA) else NOT_DATA
        matches = [folder / match for match in matched if not Path(match).name.startswith(hidden)]
    paths = {path for match in matches for path in (_data_in(match) if match.is_dir() else [match])}
    files = [
        File(path, str(path.relative_to(folder) if path.is_relative_to(folder) else path)) for path in sorted(paths)
    ]
    if not files:
        near = nearest(target.name, (path.name for path in target.parent.glob("*")))
        hint = f" Did you mean {near!r}?" if near and not matches else ""
        raise DataError(
            f"{pattern}: no {'data file in that folder' if matches else 'such file'} (from {folder}).{hint}"
        )
    formats = {_format(file): file for file in files}
    if len(formats) > 1:
        one, other, *_ = formats.values()
        raise DataError(
            f"{pattern} mixes kinds of file, such as {one.shown} and {other.shown}. Pick one kind by a glob."
        )
    return next(iter(formats)), files


def folder_columns(keys: Iterable[str], columns: Iterable[str]) -> dict[str, str]:
    """The SQL for each key of a folder. A file's own column comes first."""
    taken = set(map(fold, columns))
    return {unquote(key): expression("folder_value", key=key) for key in keys if fold(unquote(key)) not in taken}


def for_reader(path: Path) -> str:
    """DuckDB takes every path for a glob."""
    return glob.escape(str(path))


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _data_in(folder: Path) -> list[Path]:
    inside = (path for path in folder.rglob("*") if path.is_file())
    visible = [path for path in inside if not any(_hidden(part) for part in path.relative_to(folder).parts)]
    named = [path for path in visible if suffix_of(path) in FORMATS]
    # Hive and Athena write files without a suffix. Beside other data, a .txt is a note.
    return named or [path for path in visible if suffix_of(path) in ("", ".txt")]


def _hidden(part: str) -> bool:
    return part.startswith(NOT_DATA) and "=" not in part


def _format(file: File) -> Format:
    return _SIGNATURES.get(file.start()) or FORMATS.get(suffix_of(file.path), "delimited")
