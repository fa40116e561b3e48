"""Atomic writes to the output folder: a file or folder appears whole or not at all, even if the process is killed."""

import ctypes
import os
import shutil
import sys
from collections.abc import Container, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from pipeline.model.errors import AbreportError

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2
_SYNCED_AT_ONCE = 16


class Busy(AbreportError):
    """Another run is using the folder."""


class Disk:
    """The output folder. Everything is written to a work folder first, and then renamed into place."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.private = root / ".abreport"
        """The folder for files that must not be served or committed."""
        self._new, self._old = self.private / "new", self.private / "old"

    def put_file(self, path: Path, content: bytes, *, private: bool = False) -> None:
        """Write a file atomically. A `private` file is readable only by its owner, from its first byte on."""
        with _explaining_os_errors(path):
            self._new.mkdir(exist_ok=True)
            if private:
                (self._new / path.name).touch(0o600, exist_ok=False)
            (self._new / path.name).write_bytes(content)
            _sync(self._new / path.name)
            path.parent.mkdir(parents=True, exist_ok=True)
            self.rename(self._new / path.name, path)

    def remove_file(self, path: Path) -> None:
        with _explaining_os_errors(path):
            path.unlink(missing_ok=True)

    def rename(self, path: Path, target: Path) -> None:
        with _explaining_os_errors(target):
            path.replace(target)
            _flush(target.parent)

    def put_folder(self, name: str, files: Mapping[str, bytes], outdated: Container[str]) -> None:
        """Replace a folder atomically. Its existing files are kept, unless they are `outdated` or in `files`."""
        folder, new = self.root / name, self._new / name
        with _explaining_os_errors(folder):
            _write({new / path: content for path, content in files.items()})
            if folder.exists():
                _keep(folder, new, outdated)
                shutil.copymode(folder, new)
            _flush(new)
            if not folder.exists():
                new.rename(folder)
            elif not _exchange(new, folder):
                # If the process is killed between the two renames, `tidy` restores the old folder.
                self._old.mkdir(exist_ok=True)
                folder.rename(self._old / name)
                new.rename(folder)
            _flush(self.root)
            self.tidy()

    def tidy(self) -> None:
        """Put back a folder that was moved aside and never replaced, and clear the work folder."""
        for moved in self._old.glob("*"):
            if not (self.root / moved.name).exists():
                moved.rename(self.root / moved.name)
        _remove(self._new)
        if self._old.exists():
            # The rename comes first, so that a half-removed folder is never mistaken for one to restore.
            _remove(self._old.rename(self._new))


@contextmanager
def hold(root: Path) -> Iterator[Disk]:
    """Lock the output folder for this process. The system frees the lock however the process ends."""
    from filelock import FileLock, Timeout

    disk = Disk(root)
    lock = FileLock(disk.private / "lock", blocking=False)
    with _explaining_os_errors(root):
        disk.private.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise Busy(f"Another run is using {root}, so this one did nothing. Try again when it has ended.") from None
    try:
        with _explaining_os_errors(root):
            disk.tidy()
        yield disk
    finally:
        with suppress(OSError):
            disk.tidy()
        lock.release()


@contextmanager
def _explaining_os_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise AbreportError(
            f"Cannot write {path}: {error.strerror or error}. Nothing there was lost. "
            "Check that it has room and that you may write to it, or choose another folder with --out."
        ) from None


def _write(files: Mapping[Path, bytes]) -> None:
    """Write all files and then sync them in parallel, so that thousands of small files share the disk's waits."""
    for folder in {path.parent for path in files}:
        folder.mkdir(parents=True, exist_ok=True)
    for path, content in files.items():
        path.write_bytes(content)
    with ThreadPoolExecutor(_SYNCED_AT_ONCE) as pool:
        list(pool.map(_sync, files))


def _sync(path: Path) -> None:
    with path.open("r+b", buffering=0) as file:
        os.fsync(file.fileno())


def _flush(folder: Path) -> None:
    """Sync a folder's entries so that they survive a power cut, on systems that allow it."""
    with suppress(OSError):
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


def _keep(old: Path, new: Path, outdated: Container[str], prefix: str = "") -> None:
    for path in old.iterdir():
        if path.is_dir() and not path.is_symlink():
            if not any(path.iterdir()):
                (new / path.name).mkdir(parents=True, exist_ok=True)
            _keep(path, new / path.name, outdated, f"{prefix}{path.name}/")
        elif prefix + path.name not in outdated and not (new / path.name).exists():
            new.mkdir(parents=True, exist_ok=True)
            shutil.copy2(path, new / path.name, follow_symlinks=False)


def _remove(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)


def _exchange(one: Path, other: Path) -> bool:
    """Swap two folders atomically with Linux's renameat2. Return False where that is not supported."""
    swap = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    return swap is not None and swap(_AT_FDCWD, bytes(one), _AT_FDCWD, bytes(other), _RENAME_EXCHANGE) == 0
