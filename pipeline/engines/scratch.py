"""A folder for spilled work. A killed run cannot remove its own, which may hold gigabytes, so the next run does."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from filelock import FileLock

_PREFIX, _LOCK = "abreport-scratch-", "in-use"
_SECONDS_TO_TAKE_A_LOCK = 10


@contextmanager
def scratch() -> Iterator[Path]:
    for lock in Path(gettempdir()).glob(f"{_PREFIX}*/{_LOCK}"):
        # A lock that is held, or another user's, raises an OSError.
        with suppress(OSError):
            if time.time() - lock.parent.stat().st_mtime > _SECONDS_TO_TAKE_A_LOCK:
                with FileLock(lock, blocking=False):
                    shutil.rmtree(lock.parent)
    with TemporaryDirectory(prefix=_PREFIX) as folder, FileLock(Path(folder, _LOCK)):
        yield Path(folder)
