"""The folder in which what was parsed of text files is kept between runs. It only ever saves time.

Each `path` of a project has a folder of its own there, which one run at a time may use. It holds Parquet files, and an
index of what was asked about which files. Both have checksums, and whatever fails its check counts as not kept.
"""

import errno
import hashlib
import json
import os
import shutil
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from copy import copy
from dataclasses import dataclass
from functools import cache
from importlib.resources import files as package_files
from pathlib import Path
from typing import Any
from uuid import uuid4

import duckdb
from filelock import FileLock
from platformdirs import user_cache_path
from pydantic import ByteSize, TypeAdapter, ValidationError

from pipeline.model.errors import ConfigError, DataError
from pipeline.sources.locations.stored_file import File
from pipeline.sources.locations.stores import LOCAL

FOLDER_VARIABLE, SIZE_VARIABLE = "ABREPORT_CACHE_DIR", "ABREPORT_CACHE_SIZE"
SMALLEST_SOURCE = 1_000_000
"""In bytes as stored. On this machine, less is parsed sooner than it is looked up."""
_USUAL_SIZE = 10 * 10**9
_LEFT_FREE = 500 * 10**6
"""The bytes of its disk that the cache leaves for reports and spilled work."""
_UNUSED_SECONDS = 30 * 86_400
_INDEX, _LOCK = "index", "in-use"
_FOLDERS = "source-" + "[0-9a-f]" * 32


def digest(*things: object) -> str:
    return hashlib.sha256(repr(things).encode()).hexdigest()[:32]


@dataclass
class Kept:
    """The answer to one question about some files."""

    answer: Any
    """Anything that JSON holds."""
    used_at: float = 0
    parquet: str | None = None
    """The name of the file that has its rows."""
    checksum: int = 0


class SourceCache:
    """What is kept of the files under one `path`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._kept = _read_index(folder / _INDEX)
        """By the files' identities and then by question."""
        self._identities: dict[File, str] = {}
        self._fingerprints: dict[File, str] = {}
        self._changing: set[str] = set()
        """Files that may not have been what their identity says when they were read. Only this run relies on them."""
        self._sound: set[str] = set()

    def meet(self, files: list[File]) -> None:
        """Take note of the files that are there now, before any is read, and forget all others."""
        fingerprints = files[0].store.map(lambda file: file.store.fingerprint(file.path, file.version), files)
        for file, (fingerprint, is_settled) in zip(files, fingerprints, strict=True):
            self._fingerprints[file] = fingerprint
            self._identities[file] = digest(file.shown, fingerprint)
            if not is_settled:
                self._changing.add(self._identities[file])
        present = {self._identities[file] for file in files}
        self._kept = {group: kept for group, kept in self._kept.items() if present.issuperset(group.split())}

    def for_this_run(self, folder: Path) -> "SourceCache":
        """An empty cache of the same files, which is never saved."""
        passing = copy(self)
        passing.folder, passing._kept = folder, {}
        return passing

    def group(self, files: Iterable[File]) -> str:
        return " ".join(self._identities[file] for file in files)

    def get(self, group: str, question: str) -> Kept | None:
        kept = self._kept.get(group, {}).get(question)
        if kept and kept.parquet and kept.parquet not in self._sound:
            with suppress(OSError):
                if _checksum(self.folder / kept.parquet) == kept.checksum:
                    self._sound.add(kept.parquet)
            if kept.parquet not in self._sound:
                return None
        if kept:
            kept.used_at = time.time()
        return kept

    def put(self, group: str, question: str, kept: Kept) -> Kept:
        kept.used_at = time.time()
        self._kept.setdefault(group, {})[question] = kept
        return kept

    def write(self, copy_to: Callable[[Path], Any]) -> Kept:
        """Have a new Parquet file written. The answer is what `copy_to` gives."""
        if shutil.disk_usage(self.folder).free < _LEFT_FREE:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        path = self.folder / f"{uuid4().hex}.parquet"
        try:
            path.touch(0o600)
            kept = Kept(copy_to(path), parquet=path.name, checksum=_checksum(path))
        except BaseException:
            path.unlink(missing_ok=True)
            raise
        self._sound.add(path.name)
        return kept

    @contextmanager
    def reading(self, files: Sequence[File]) -> Iterator[None]:
        """Goes around all reading of files whose answers are then kept."""
        try:
            yield
        finally:
            same = files[0].store.map(self._is_same, list(files)) if files else []
            self._changing |= {self._identities[file] for file, is_same in zip(files, same, strict=True) if not is_same}

    def _is_same(self, file: File) -> bool:
        with suppress(OSError, DataError):
            return file.store.fingerprint(file.path)[0] == self._fingerprints[file]
        return False

    def forget(self, is_wrong: Callable[[Kept], bool]) -> None:
        for answers in self._kept.values():
            for question in [question for question, kept in answers.items() if is_wrong(kept)]:
                del answers[question]

    def save(self, room: int) -> None:
        """Keep what was used last, as far as there is room. All else goes, with whatever a killed run left."""
        sizes = {path.name: path.stat().st_size for path in self.folder.iterdir()}
        answers = [
            (group, question, kept)
            for group, answers in self._kept.items()
            if self._changing.isdisjoint(group.split())
            for question, kept in answers.items()
            if time.time() - kept.used_at < _UNUSED_SECONDS
        ]
        index: dict[str, dict[str, Any]] = {}
        wanted = {_LOCK, _INDEX}
        for group, question, kept in sorted(answers, key=lambda answer: -answer[2].used_at):
            in_index = len(json.dumps({question: vars(kept)})) + (0 if group in index else len(group) + 80)
            if (size := in_index + sizes.get(kept.parquet or "", 0)) <= room:
                room -= size
                index.setdefault(group, {})[question] = vars(kept)
                wanted.add(kept.parquet or _INDEX)
        for name in sizes.keys() - wanted:
            (self.folder / name).unlink()
        text = json.dumps(index)
        (draft := self.folder / "draft").touch(0o600)
        draft.write_text(f"{digest(_our_version(), text)}\n{text}", "ascii")
        draft.replace(self.folder / _INDEX)


class Cache:
    """The cache as one run of one project uses it."""

    def __init__(self, project: Path) -> None:
        self._project = project.resolve()
        self._root = Path(os.environ.get(FOLDER_VARIABLE) or user_cache_path("abreport", appauthor=False))
        self._root = Path(os.path.expanduser(self._root)).absolute()  # noqa: PTH111 (Path's own fails without a home)
        self.size = _size_limit()
        self._open: dict[Path, SourceCache] = {}
        self._locks = ExitStack()

    def of(self, path: str, files: list[File]) -> SourceCache | None:
        """None if the files are too small to gain by it, or the folder is in use, not ours alone or not writable."""
        folder = self._folder(path)
        is_remote = any(file.store is not LOCAL for file in files)
        if not (self.size and (is_remote or sum(file.size for file in files) >= SMALLEST_SOURCE)):
            self.forget(path)
            return None
        with suppress(OSError, DataError, NotImplementedError):
            if folder not in self._open:
                self._root.mkdir(0o700, parents=True, exist_ok=True)
                folder.mkdir(0o700, exist_ok=True)
                if os.name == "posix" and (folder.lstat().st_uid != os.getuid() or folder.lstat().st_mode & 0o077):
                    return None
                self._locks.enter_context(FileLock(folder / _LOCK, blocking=False))
                self._open[folder] = SourceCache(folder)
            self._open[folder].meet(files)
            return self._open[folder]
        return None

    def forget(self, path: str) -> None:
        if self.size:
            _remove(self._folder(path))

    def _folder(self, path: str) -> Path:
        return self._root / f"source-{digest(self._project, path)}"

    def close(self) -> None:
        """Save this run's folders, and then keep as many others as fit, by how lately they were used."""
        room = self.size
        with self._locks:
            for source in self._open.values():
                with suppress(OSError):
                    source.save(room)
                    room -= _bytes_in(source.folder)
        with suppress(OSError):
            others = {folder: folder.stat().st_mtime for folder in self._root.glob(_FOLDERS) if self.size}
            for folder in sorted(others.keys() - self._open.keys(), key=lambda folder: -others[folder]):
                with suppress(OSError):
                    if time.time() - others[folder] > _UNUSED_SECONDS or (size := _bytes_in(folder)) > room:
                        _remove(folder)
                    else:
                        room -= size


def _size_limit() -> int:
    written = os.environ.get(SIZE_VARIABLE)
    try:
        return TypeAdapter(ByteSize).validate_python(written) if written else _USUAL_SIZE
    except ValidationError:
        raise ConfigError(f"{SIZE_VARIABLE} is {written!r}. Give a size such as 10GB, or 0 for no cache.") from None


def _remove(folder: Path) -> None:
    """Unless a run is using it."""
    with suppress(OSError, NotImplementedError):
        if folder.is_dir():
            with FileLock(folder / _LOCK, blocking=False):
                shutil.rmtree(folder, ignore_errors=True)


def _bytes_in(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.iterdir())


def _read_index(path: Path) -> dict[str, dict[str, Kept]]:
    with suppress(OSError, ValueError):
        checksum, _, text = path.read_text("ascii").partition("\n")
        if checksum == digest(_our_version(), text):
            groups = json.loads(text).items()
            return {group: {question: Kept(**kept) for question, kept in each.items()} for group, each in groups}
    return {}


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as stream:
        while block := stream.read(2**20):
            checksum = zlib.crc32(block, checksum)
    return checksum


@cache
def _our_version() -> str:
    """The code that reads files, since an install from Git changes without a new version number."""
    package = package_files("pipeline")
    code = [*(package / "sources").iterdir(), *(package / "sql" / "sources").iterdir(), package / "config/encoding.py"]
    return digest(duckdb.__version__, sorted(zlib.crc32(file.read_bytes()) for file in code if file.is_file()))
