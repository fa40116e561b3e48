"""Holds `File`, one data file of a source: its format, its unpacked bytes, and its key=value folders."""

import glob
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import IO, cast
from urllib.parse import unquote
from zipfile import BadZipFile, ZipFile

from pipeline.config.source import Format
from pipeline.config.values import fold
from pipeline.model.errors import DataError
from pipeline.sources.locations.compression import DAMAGED, Compression, compression_of, decompressed
from pipeline.sources.locations.stores import LOCAL, FileStore
from pipeline.sources.session import Session, inline_sql

FORMATS: dict[str, Format] = {
    **dict.fromkeys((".parquet", ".pq", ".parq"), "parquet"),
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv"), "csv"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "json"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "xlsx"),
}
PACKED = re.compile(r"\.(gz|gzip|zst|zstd|bz2|xz|br|zip)$", re.IGNORECASE)
_ZIP = (b"PK\3\4", b"PK\5\6")
_IN_A_WORKBOOK = {"[Content_Types].xml", "xl/workbook.xml", "mimetype"}
_SIGNATURES: dict[bytes, Format] = {b"PAR1": "parquet", b"PK\3\4": "xlsx", b"\xd0\xcf\x11\xe0": "xlsx"}
_JSON = re.compile(rb'(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?\s*(\{\s*["}]|\[\s*[{\]])')
_FIRST_BYTES = 512
_MOST_EXPANSION, _ALWAYS_UNPACKED = 500, 100_000_000
"""A file may unpack to this many times its size, or to this many bytes if that is more."""


@dataclass(frozen=True)
class File:
    path: Path
    """The path within the file's store."""
    shown: str
    """The path as messages show it."""
    size: int = 0
    version: str = ""
    """The ETag, in a store that gives one."""
    store: FileStore = LOCAL
    member: str | None = None
    """The file's name within the ZIP archive at `path`, if it is in one."""
    room: int | None = None
    """For a member of an archive, the most bytes that it may unpack to."""
    is_copy: bool = False
    """Whether `path` is an unpacked copy of the file that `shown` names."""

    @property
    def partitions(self) -> tuple[str, ...]:
        """Return the Hive-style key=value folders above the file."""
        return tuple(part for part in Path(self.shown).parent.parts if "=" in part[1:])

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(part.partition("=")[0] for part in self.partitions)

    @property
    def address(self) -> str:
        """Return the path or URL by which DuckDB opens the file."""
        return self.store.address(self.path)

    def lacks(self, column: str) -> str:
        return (
            f"{self.shown} has no column {column!r}, which other files of its source have. Rename or add it; "
            "or, to take it as empty there, select from this source in another's `sql`."
        )

    @cached_property
    def _start(self) -> bytes:
        """Return the first stored bytes. A remote Parquet file is trusted by its suffix, which saves a request."""
        if self.store is not LOCAL and FORMATS.get(Path(self.shown).suffix) == "parquet" and self.size:
            return b"PAR1"
        with self._stored(whole=False) as stream:
            return stream.read(_FIRST_BYTES)

    @cached_property
    def compression(self) -> Compression | None:
        return compression_of(self._start, self.member or self.shown) if not self.is_copy else None

    @cached_property
    def format(self) -> Format | None:
        """Detect the format from the first bytes, or else from the name. An empty text file has none."""
        start = self._start
        if self.compression:
            with self.open(whole=False) as stream:
                start = stream.read(_FIRST_BYTES)
        named = FORMATS.get(suffix_of(Path(self.shown)))
        if not start.strip():
            return named if named in ("parquet", "xlsx") else None
        if start[:4] in _SIGNATURES:
            return _SIGNATURES[start[:4]]
        return "json" if _JSON.match(start.replace(b"\0", b"")) else named or "csv"

    def members(self) -> list["File"] | None:
        """Return the files in a ZIP archive, or None if this file is a workbook or no archive."""
        if self.member or not self._start.startswith(_ZIP) or FORMATS.get(self.path.suffix.lower()) == "xlsx":
            return None
        with self._stored(whole=False) as stream, ZipFile(stream) as archive:
            if _IN_A_WORKBOOK & set(archive.namelist()):
                return None
            entries = [each for each in archive.infolist() if not each.is_dir()]
        for name, count in Counter(each.filename for each in entries).items():
            if count > 1:
                raise DataError(
                    f"{self.shown} holds {count} files named {name}, and nothing says whether the last replaces the "
                    "others or adds to them. Pack it anew, with a name for each file that counts."
                )
        members = []
        for each in entries:
            room = max(_MOST_EXPANSION * each.compress_size, _ALWAYS_UNPACKED // len(entries))
            shown = f"{self.shown}/{each.filename}"
            members.append(replace(self, shown=shown, size=each.file_size, member=each.filename, room=room))
            members[-1]._refuse_zip_bomb(each.file_size)
        return members

    @contextmanager
    def open(self, *, whole: bool = True) -> Iterator[IO[bytes]]:
        """Open the file's decompressed bytes."""
        with self._stored(whole=whole) as stream:
            yield decompressed(stream, self.compression, self.shown) if self.compression else stream

    @contextmanager
    def _stored(self, *, whole: bool) -> Iterator[IO[bytes]]:
        with self.store.as_data_errors(self.shown), ExitStack() as closing:
            try:
                stream = closing.enter_context(self.store.open(self.path, whole=whole))
                if self.member:
                    stream = closing.enter_context(self._member_of(ZipFile(stream)))
                yield stream
            except (*DAMAGED, BadZipFile, UnicodeError) as error:
                raise DataError(f"{self.shown} is cut short or damaged: {error}.") from None

    def _member_of(self, archive: ZipFile) -> IO[bytes]:
        try:
            return archive.open(cast(str, self.member))
        except RuntimeError:
            raise DataError(f"{self.shown} has a password, or is packed by a rare method. Unpack it.") from None

    def for_duckdb(self, session: Session, kind: Format, *, download: bool) -> "File":
        """Return this file if DuckDB reads it well in place, and else an unpacked local copy.

        With `download`, remote Parquet is copied too, as remote text always is.
        """
        if kind == "parquet":
            in_place = not self.compression and (self.store is LOCAL or (self.store.is_seekable and not download))
        else:
            in_place = self.store is LOCAL and (not self.compression or (self.compression == "gzip" and kind != "xlsx"))
        if in_place and not self.member:
            return self
        path = session.copy_path(f".{kind}", self.partitions)
        with self.open() as stream, path.open("wb") as copy:
            while block := stream.read(2**22):
                self._refuse_zip_bomb(copy.tell() + len(block))
                copy.write(block)
        return replace(self, path=path, store=LOCAL, member=None, is_copy=True)

    def _refuse_zip_bomb(self, unpacked: int) -> None:
        room = max(_MOST_EXPANSION * self.size, _ALWAYS_UNPACKED) if self.room is None else self.room
        if unpacked > room and (self.member or self.compression):
            raise DataError(
                f"{self.shown} unpacks to over {_MOST_EXPANSION} times its size, which exported data hardly does. "
                "If it is sound, unpack it and read that."
            )


@dataclass(frozen=True)
class FileGroup:
    """Files that one call of a DuckDB reader can read."""

    layout: Hashable
    paths: list[str]
    columns: Mapping[str, str]
    """The SQL for each column, by name."""


def folder_columns(keys: Iterable[str], columns: Iterable[str]) -> dict[str, str]:
    """Return the SQL of a column for each key of a key=value folder, unless the file has a column of that name."""
    taken = set(map(fold, columns))
    return {unquote(key): inline_sql("folder_value", key=key) for key in keys if fold(unquote(key)) not in taken}


def escape_glob(path: Path | str) -> str:
    """Escape a path for DuckDB's readers, which take every path for a glob."""
    return glob.escape(str(path))


def suffix_of(path: Path) -> str:
    return Path(PACKED.sub("", path.name.lower())).suffix
