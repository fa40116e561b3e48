"""One file of a source: its bytes, wherever and however they are stored, and what its folders say about its rows."""

import bz2
import glob
import gzip
import lzma
import re
import shutil
import sys
import zlib
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import IO, Any, cast
from urllib.parse import unquote
from zipfile import BadZipFile, ZipFile

from pipeline.config.source import Format
from pipeline.config.values import fold
from pipeline.model.errors import DataError
from pipeline.sources.locations.stores import LOCAL, FileStore
from pipeline.sources.session import Session, expression

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

FORMATS: dict[str, Format] = {
    **dict.fromkeys((".parquet", ".pq", ".parq"), "parquet"),
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv"), "csv"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "json"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "xlsx"),
}
PACKED = re.compile(r"\.(gz|gzip|zst|zstd|bz2|xz|zip)$", re.IGNORECASE)
_COMPRESSIONS: dict[bytes, Any] = {
    rb"\x1f\x8b": gzip,
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": zstd,
    rb"BZh\d(1AY&SY|\x17rE8P)": bz2,
    rb"\xfd7zXZ": lzma,
}
_ZIP = (b"PK\3\4", b"PK\5\6")
_IN_A_WORKBOOK = {"[Content_Types].xml", "xl/workbook.xml", "mimetype"}
_SIGNATURES: dict[bytes, Format] = {b"PAR1": "parquet", b"PK\3\4": "xlsx", b"\xd0\xcf\x11\xe0": "xlsx"}
_JSON = re.compile(rb'(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?\s*(\{\s*["}]|\[\s*[{\]])')
_DAMAGED = (EOFError, zlib.error, gzip.BadGzipFile, lzma.LZMAError, zstd.ZstdError, BadZipFile, UnicodeError)
_FIRST_BYTES = 512


@dataclass(frozen=True)
class File:
    path: Path
    """Within its store."""
    shown: str
    """Its path as a message gives it."""
    size: int = 0
    version: str = ""
    """Its ETag, in a store that gives one."""
    store: FileStore = LOCAL
    member: str | None = None
    """Its name within the ZIP archive at `path`."""

    @property
    def partitions(self) -> tuple[str, ...]:
        """The folders named key=value that it lies in."""
        return tuple(part for part in Path(self.shown).parent.parts if "=" in part[1:])

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(part.partition("=")[0] for part in self.partitions)

    @property
    def address(self) -> str:
        """What DuckDB calls it."""
        return self.store.address(self.path)

    def lacks(self, column: str) -> str:
        return (
            f"{self.shown} has no column {column!r}, which other files of its source have. Rename or add it; "
            "or, to take it as empty there, select from this source in another's `sql`."
        )

    @cached_property
    def _start(self) -> bytes:
        """Its first bytes as stored. In an object store they cost a request, which a plain suffix saves."""
        if self.store is not LOCAL and FORMATS.get(Path(self.shown).suffix) == "parquet" and self.size:
            return b"PAR1"
        with self._stored(whole=False) as stream:
            return stream.read(_FIRST_BYTES)

    @cached_property
    def compression(self) -> Any:
        """The module that unpacks it, if it needs one."""
        return next((module for sign, module in _COMPRESSIONS.items() if re.match(sign, self._start)), None)

    @cached_property
    def format(self) -> Format | None:
        """What its bytes show it to be, or else its name. None if it is empty and could be anything."""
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
        """The files in it, if it is a ZIP archive other than a workbook."""
        if self.member or not self._start.startswith(_ZIP) or FORMATS.get(self.path.suffix.lower()) == "xlsx":
            return None
        with self._stored(whole=False) as stream, ZipFile(stream) as archive:
            if _IN_A_WORKBOOK & set(archive.namelist()):
                return None
            return [
                replace(self, shown=f"{self.shown}/{each.filename}", size=each.file_size, member=each.filename)
                for each in archive.infolist()
                if not each.is_dir()
            ]

    @contextmanager
    def open(self, *, whole: bool = True) -> Iterator[IO[bytes]]:
        """Its bytes, unpacked."""
        with self._stored(whole=whole) as stream:
            yield self.compression.open(stream) if self.compression else stream

    @contextmanager
    def _stored(self, *, whole: bool) -> Iterator[IO[bytes]]:
        with self.store.blaming(self.shown), ExitStack() as closing:
            try:
                stream = closing.enter_context(self.store.open(self.path, whole=whole))
                if self.member:
                    stream = closing.enter_context(self._member_of(ZipFile(stream)))
                yield stream
            except _DAMAGED as error:
                raise DataError(f"{self.shown} is cut short or damaged: {error}.") from None

    def _member_of(self, archive: ZipFile) -> IO[bytes]:
        try:
            return archive.open(cast(str, self.member))
        except RuntimeError:
            raise DataError(f"{self.shown} has a password, or is packed by a rare method. Unpack it.") from None

    def for_duckdb(self, session: Session, kind: Format) -> "File":
        """Itself where DuckDB reads it well in place, and else an unpacked copy on this machine."""
        if kind == "parquet":
            in_place = not self.compression and self.store.is_seekable
        else:
            in_place = self.store is LOCAL and (not self.compression or (self.compression is gzip and kind != "xlsx"))
        if in_place and not self.member:
            return self
        path = session.copy_path(f".{kind}", self.partitions)
        with self.open() as stream, path.open("wb") as copy:
            shutil.copyfileobj(stream, copy, 2**22)
        return replace(self, path=path, store=LOCAL, member=None)


@dataclass(frozen=True)
class FileGroup:
    """Files that one call of a DuckDB reader can read."""

    layout: Hashable
    paths: list[str]
    columns: Mapping[str, str]
    """Each column's name and its SQL."""


def folder_columns(keys: Iterable[str], columns: Iterable[str]) -> dict[str, str]:
    """The SQL for each key of a folder. A file's own column comes first."""
    taken = set(map(fold, columns))
    return {unquote(key): expression("folder_value", key=key) for key in keys if fold(unquote(key)) not in taken}


def for_reader(path: Path | str) -> str:
    """DuckDB takes every path for a glob."""
    return glob.escape(str(path))


def suffix_of(path: Path) -> str:
    return Path(PACKED.sub("", path.name.lower())).suffix
