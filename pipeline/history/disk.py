"""Files and folders that appear whole or not at all, wherever the process is stopped."""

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
    """The output folder, while this process alone holds it. All is built in a work folder and renamed into place."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.private = root / ".abreport"
        """All that must not be served or committed."""
        self._new, self._old = self.private / "new", self.private / "old"

    def put_file(self, path: Path, content: bytes, *, private: bool = False) -> None:
        """Only its owner can read a `private` file, from its first byte on."""
        with _explained(path):
            self._new.mkdir(exist_ok=True)
            if private:
                (self._new / path.name).touch(0o600, exist_ok=False)
            (self._new / path.name).write_bytes(content)
            _sync(self._new / path.name)
            path.parent.mkdir(parents=True, exist_ok=True)
            self.rename(self._new / path.name, path)

    def remove_file(self, path: Path) -> None:
        with _explained(path):
            path.unlink(missing_ok=True)

    def rename(self, path: Path, target: Path) -> None:
        with _explained(target):
            path.replace(target)
            _flush(target.parent)

    def put_folder(self, name: str, files: Mapping[str, bytes], outdated: Container[str]) -> None:
        """Write a folder. Of what it held before, all stays but the `outdated` files and those that are replaced."""
        folder, new = self.root / name, self._new / name
        with _explained(folder):
            _write({new / path: content for path, content in files.items()})
            if folder.exists():
                _keep(folder, new, outdated)
                shutil.copymode(folder, new)
            _flush(new)
            if not folder.exists():
                new.rename(folder)
            elif not _exchange(new, folder):
                # Stopped between these two lines, the folder is put back by `tidy`.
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
            # Renamed first, so that a half-removed folder is never taken for one to put back.
            _remove(self._old.rename(self._new))


@contextmanager
def hold(root: Path) -> Iterator[Disk]:
    """Take the folder for this process. The system frees the lock when the process ends, however it ends."""
    from filelock import FileLock, Timeout

    disk = Disk(root)
    lock = FileLock(disk.private / "lock", blocking=False)
    with _explained(root):
        disk.private.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise Busy(f"Another run is using {root}, so this one did nothing. Try again when it has ended.") from None
    try:
        with _explained(root):
            disk.tidy()
        yield disk
    finally:
        with suppress(OSError):
            disk.tidy()
        lock.release()


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise AbreportError(
            f"Cannot write {path}: {error.strerror or error}. Nothing there was lost. "
            "Check that it has room and that you may write to it, or choose another folder with --out."
        ) from None


def _write(files: Mapping[Path, bytes]) -> None:
    """All are written before any is synced, so that thousands of small files share their waits for the disk."""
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
    """Make a folder's entries outlast a power cut, on systems that can."""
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
    """Swap two folders in one step (Linux's renameat2). False where the system or the file system cannot."""
    swap = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    return swap is not None and swap(_AT_FDCWD, bytes(one), _AT_FDCWD, bytes(other), _RENAME_EXCHANGE) == 0
