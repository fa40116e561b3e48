"""The file stores: the local disk, object stores that fsspec opens with their usual credentials, and web servers."""

import hashlib
import os
import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from io import BufferedReader
from pathlib import Path
from shutil import copyfileobj
from stat import S_ISDIR, S_ISREG
from tempfile import TemporaryDirectory
from typing import IO, Any, Literal, TypeVar, cast

import duckdb

from pipeline.model.errors import DataError
from pipeline.sources.extras import missing_extra
from pipeline.sources.locations.addresses import Address

_EXTRAS = {
    **dict.fromkeys(("s3", "s3a"), "s3"),
    **dict.fromkeys(("gs", "gcs"), "gcs"),
    **dict.fromkeys(("az", "abfs", "abfss"), "azure"),
    **dict.fromkeys(("http", "https"), "https"),
}
_REQUESTS_AT_ONCE = 10

Thing = TypeVar("Thing")
Result = TypeVar("Result")


@dataclass(frozen=True)
class FolderEntry:
    path: Path
    kind: Literal["file", "folder", "other"]
    """`other` is a broken link, a pipe or the like."""
    size: int = 0
    version: str = ""


class FileStore:
    """The local file system, and the base class of the remote stores."""

    is_seekable = True

    def entry(self, path: Path) -> FolderEntry | None:
        try:
            status = path.stat()
        except (FileNotFoundError, NotADirectoryError):
            return FolderEntry(path, "other") if path.is_symlink() else None
        if S_ISDIR(status.st_mode):
            return FolderEntry(path, "folder")
        return FolderEntry(path, "file" if S_ISREG(status.st_mode) else "other", status.st_size)

    def names(self, folder: Path) -> list[str]:
        return sorted(path.name for path in folder.iterdir())

    def prefetch(self, folder: Path, prefix: str) -> None:
        """List in one request all that lies below a folder under names that start with `prefix`."""

    def real(self, path: Path) -> Path:
        """Return the path with its symbolic links resolved."""
        return Path(os.path.realpath(path))

    def open(self, path: Path, *, whole: bool) -> IO[bytes]:
        """Open a file. `whole` says that all of it will be read, so that a remote store fetches large blocks."""
        return path.open("rb")

    def fingerprint(self, path: Path, version: str = "") -> tuple[str, bool]:
        """Return a version string that changes with the file's bytes, and whether even a change made now would show.

        `version` is the ETag from the file's `FolderEntry`, if that is still current.
        """
        if os.name != "posix":
            return self._digest(path), True
        # A program can restore a file's mtime, but not its ctime.
        status = path.stat()
        clock_tick = 0.05 if status.st_ctime_ns % 10**7 else 2
        is_settled = time.time() - status.st_ctime > clock_tick
        return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}", is_settled

    def _digest(self, path: Path) -> str:
        with self.open(path, whole=True) as stream:
            return hashlib.file_digest(cast(BufferedReader, stream), "sha256").hexdigest()

    def map(self, work: Callable[[Thing], Result], things: list[Thing]) -> list[Result]:
        """Apply `work` to each of many files. A remote store does so in parallel."""
        return list(map(work, things))

    def address(self, path: Path) -> str:
        return str(path)

    def attach(self, connection: duckdb.DuckDBPyConnection) -> None:
        """Register the store with DuckDB, so that DuckDB can open its addresses."""

    @contextmanager
    def as_data_errors(self, shown: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise DataError(f"{shown} cannot be read: {error.strerror or error}.") from None


LOCAL = FileStore()


class ObjectStore(FileStore):
    def __init__(self, url: Address) -> None:
        self._url = url
        self._scheme = url.text.partition("://")[0].lower()
        try:
            fsspec = import_module("fsspec")
            fsspec.get_filesystem_class(self._scheme)
        except ImportError as error:
            extra = _EXTRAS.get(self._scheme)
            raise (
                missing_extra(extra, f"{self._scheme}://") if extra else DataError(f"{url.shown}: {error}")
            ) from None
        except ValueError:
            raise DataError(
                f"{url.shown}: a `path` is on this machine, or starts with s3://, gs://, az:// or https://. "
                "A database's address goes in `database`."
            ) from None
        with self.as_data_errors(url.shown):
            # Without these, a second run in one process would see the files of the first.
            self._files, root = fsspec.url_to_fs(url.text, skip_instance_cache=True, use_listings_cache=False)
        self.root = Path(root)
        # An Azure URL may name its account, as in abfss://container@account.dfs.core.windows.net. DuckDB keeps one
        # client for each scheme, so such files are downloaded for it and not read in place.
        self._account = re.match(r"\w+://[^/:]+@[^/]+", url.text)
        self.is_seekable = self.is_seekable and not self._account
        self._entries: dict[Path, FolderEntry] = {}
        self._names: dict[Path, set[str]] = defaultdict(set)
        self._prefixes: dict[Path, str] = {}
        """For each folder that was listed only in part, the prefix of the names that were listed."""

    def entry(self, path: Path) -> FolderEntry | None:
        is_listed = path.parent in self._names and path.name.startswith(self._prefixes.get(path.parent, ""))
        if path not in self._entries and not is_listed:
            try:
                self._entries[path] = _entry(path, self._files.info(path.as_posix()))
            except FileNotFoundError:
                return None
        return self._entries.get(path)

    def names(self, folder: Path) -> list[str]:
        if folder not in self._names:
            self.prefetch(folder, "")
        return sorted(self._names[folder])

    def prefetch(self, folder: Path, prefix: str) -> None:
        self._prefixes[folder] = prefix
        narrowed = {"prefix": prefix} if prefix and self._scheme in _EXTRAS else {}
        for name, info in self._files.find(folder.as_posix(), detail=True, **narrowed).items():
            path = Path(name)
            # A cloud console creates a folder as an empty object whose name ends in a slash.
            if not name.endswith("/"):
                self._entries.setdefault(path, _entry(path, info))
            while path != folder and path in self._entries and path.is_relative_to(folder):
                self._names[path.parent].add(path.name)
                path = path.parent
                self._entries[path] = FolderEntry(path, "folder")
        self._names.setdefault(folder, set())

    def real(self, path: Path) -> Path:
        return path

    def open(self, path: Path, *, whole: bool) -> IO[bytes]:
        return cast(IO[bytes], self._files.open(path.as_posix(), "rb", block_size=2**23 if whole else 2**13))

    def fingerprint(self, path: Path, version: str = "") -> tuple[str, bool]:
        with self.as_data_errors(self._url.shown):
            return version or _entry(path, self._files.info(path.as_posix())).version or self._digest(path), True

    def map(self, work: Callable[[Thing], Result], things: list[Thing]) -> list[Result]:
        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
            return list(pool.map(work, things))

    def address(self, path: Path) -> str:
        if self._account:
            return "/".join([self._account[0], *path.parts[1:]])
        return str(self._files.unstrip_protocol(path.as_posix()))

    def attach(self, connection: duckdb.DuckDBPyConnection) -> None:
        protocol = self._files.protocol
        if not connection.filesystem_is_registered(protocol if isinstance(protocol, str) else protocol[0]):
            connection.register_filesystem(self._files)

    @contextmanager
    def as_data_errors(self, shown: str) -> Iterator[None]:
        try:
            yield
        except DataError:
            raise
        except Exception as error:
            # Each store's client has errors of its own, which share no base class.
            cause = error.__cause__ if isinstance(error, FileNotFoundError) and error.__cause__ else error
            said = " ".join(f"{type(cause).__name__}: {cause}".split())
            raise self._url.hidden(DataError(f"{shown} cannot be read: {said}")) from None


class WebFile(ObjectStore):
    """One file at an https:// address. It is downloaded once, since a server need not support range requests."""

    is_seekable = False

    def __init__(self, url: Address) -> None:
        super().__init__(url)
        self._folder = TemporaryDirectory(prefix="abreport-")
        self.root = Path(self._folder.name, "file")
        with (
            self.as_data_errors(url.shown),
            self._files.open(url.text, "rb", block_size=0) as stream,
            self.root.open("wb") as copy,
        ):
            copyfileobj(stream, copy, 2**22)

    def open(self, path: Path, *, whole: bool) -> IO[bytes]:
        return path.open("rb")

    def fingerprint(self, path: Path, version: str = "") -> tuple[str, bool]:
        return self._digest(path), True


def _entry(path: Path, info: dict[str, Any]) -> FolderEntry:
    if info["type"] == "directory":
        return FolderEntry(path, "folder")
    return FolderEntry(path, "file", info["size"], str(info.get("ETag") or info.get("etag") or ""))
