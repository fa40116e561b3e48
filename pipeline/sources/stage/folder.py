"""The folder in which a project's stage is kept between runs. Deleting it changes no number."""

import os
import shutil
import time
import zlib
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

import duckdb
from filelock import FileLock
from platformdirs import user_cache_path
from pydantic import ByteSize, TypeAdapter, ValidationError

import pipeline
from pipeline.model.errors import ConfigError
from pipeline.sources.session import digest

FOLDER_VARIABLE, SIZE_VARIABLE = "ABREPORT_CACHE_DIR", "ABREPORT_CACHE_SIZE"

_USUAL_SIZE = 10 * 10**9
_LEFT_FREE = 500 * 10**6
"""The bytes of disk space that the cache leaves free for reports and spilled work."""
_UNUSED_SECONDS = 30 * 86_400
_LOCK = "in-use"
_DIGEST = "[0-9a-f]" * 32


class StageFolder:
    """A project's folder in the cache. A lock lets one run at a time use it."""

    def __init__(self, config_file: Path) -> None:
        root = os.environ.get(FOLDER_VARIABLE) or user_cache_path("abreport", appauthor=False)
        self._root = Path(os.path.expanduser(root)).absolute()  # noqa: PTH111 (Path's own fails without a home)
        self.path = self._root / f"stage-{digest(str(config_file))}"
        self._size = _size_limit()
        self._lock = ExitStack()
        self.is_held = False

    def acquire(self) -> bool:
        """Lock the folder. Return False if the cache is off, or the folder is in use, not private or not writable."""
        if self._size and not self.is_held:
            with suppress(OSError, NotImplementedError):
                self._root.mkdir(0o700, parents=True, exist_ok=True)
                self.path.mkdir(0o700, exist_ok=True)
                status = self.path.lstat()
                if os.name != "posix" or (status.st_uid == os.getuid() and not status.st_mode & 0o077):
                    self._lock.enter_context(FileLock(self.path / _LOCK, blocking=False))
                    os.utime(self.path)
                    self.is_held = True
        return self.is_held

    @property
    def has_room(self) -> bool:
        return shutil.disk_usage(self.path).free >= _LEFT_FREE

    def empty(self, keep: frozenset[str] = frozenset()) -> None:
        """Remove the folder's files, except those whose stems are in `keep`."""
        for path in self.path.iterdir():
            if path.name != _LOCK and path.name.partition(".")[0] not in keep:
                path.unlink()

    def close(self) -> None:
        """Unlock the folder, and evict the least recently used stages until the cache is within its size limit."""
        self._lock.close()
        self.is_held = False
        with suppress(OSError):
            # Earlier releases kept a folder of Parquet files for each source.
            for folder in self._root.glob(f"source-{_DIGEST}"):
                _remove(folder)
            used_at = {folder: folder.stat().st_mtime for folder in self._root.glob(f"stage-{_DIGEST}") if self._size}
            room = self._size
            for folder in sorted(used_at, key=lambda folder: (folder != self.path, -used_at[folder])):
                with suppress(OSError):
                    size = sum(path.stat().st_size for path in folder.iterdir())
                    if not 0 < size <= room or time.time() - used_at[folder] > _UNUSED_SECONDS:
                        _remove(folder)
                    else:
                        room -= size


@cache
def code_version() -> str:
    """Return a digest of the code that reads sources, since an install from Git changes without a new version."""
    package = Path(pipeline.__file__).parent
    code = [*package.glob("sources/**/*.py"), *package.glob("sql/s[ot]*/*.sql"), package / "config/encoding.py"]
    return digest(duckdb.__version__, sorted(zlib.crc32(file.read_bytes()) for file in code))


def _size_limit() -> int:
    written = os.environ.get(SIZE_VARIABLE)
    try:
        return TypeAdapter(ByteSize).validate_python(written) if written else _USUAL_SIZE
    except ValidationError:
        raise ConfigError(f"{SIZE_VARIABLE} is {written!r}. Give a size such as 10GB, or 0 for no cache.") from None


def _remove(folder: Path) -> None:
    """Remove a folder, unless a run is using it."""
    with suppress(OSError, NotImplementedError), FileLock(folder / _LOCK, blocking=False):
        shutil.rmtree(folder, ignore_errors=True)
