"""Opens a DuckDB connection that gives the same answer on every host and leaves no files behind."""

import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

import duckdb
from filelock import FileLock

from pipeline.config import Config
from pipeline.engines import setup_failure
from pipeline.model.errors import ConfigError
from pipeline.sources.session import as_data_error, summary_of
from pipeline.sql_rendering import literal

_PREFIX, _LOCK = "abreport-scratch-", "in-use"
_SECONDS_TO_TAKE_A_LOCK = 10


@dataclass(frozen=True)
class Duck:
    connection: duckdb.DuckDBPyConnection
    scratch: Path
    """A folder that is removed with the connection."""


_open: set[duckdb.DuckDBPyConnection] = set()


def interrupt() -> None:
    """Interrupt every running query. Without this, Ctrl-C waits for a long one to finish."""
    for connection in _open:
        connection.interrupt()


def preamble(config: Config) -> list[str]:
    """Return the statements that every connection starts with. With Spark, `engine.setup` runs there and not here."""
    setup = () if config.engine.spark else config.engine.setup
    return ["set timezone = 'UTC'", f"set file_search_path = {literal(config.folder)}", *setup]


@contextmanager
def connect(config: Config) -> Iterator[Duck]:
    with scratch() as folder:
        settings: dict[str, str | bool | int | float | list[str]] = {
            "memory_limit": config.engine.memory,
            "temp_directory": str(folder / "spill"),
            "autoinstall_known_extensions": False,
            # Files are read once or twice, and the memory serves the joins better.
            "enable_external_file_cache": False,
        }
        try:
            connection = duckdb.connect(config=settings)
        except duckdb.Error as error:
            raise ConfigError(f"engine.memory = {config.engine.memory!r}: {error}") from None
        with connection, ExitStack() as closing:
            _open.add(connection)
            closing.callback(_open.discard, connection)
            for statement in ("set enable_progress_bar = false", *preamble(config)):
                try:
                    connection.execute(statement)
                except duckdb.Error as error:
                    if statement in config.engine.setup:
                        raise setup_failure(config.engine.setup, statement, summary_of(error)) from None
                    raise as_data_error(error) from None
            yield Duck(connection, folder)


@contextmanager
def scratch() -> Iterator[Path]:
    """Yield a folder for spilled work, after removing those that killed runs left, which may hold gigabytes."""
    for lock in Path(gettempdir()).glob(f"{_PREFIX}*/{_LOCK}"):
        # A lock that is held, or another user's, raises an OSError.
        with suppress(OSError):
            if time.time() - lock.parent.stat().st_mtime > _SECONDS_TO_TAKE_A_LOCK:
                with FileLock(lock, blocking=False):
                    shutil.rmtree(lock.parent)
    with TemporaryDirectory(prefix=_PREFIX) as folder, FileLock(Path(folder, _LOCK)):
        yield Path(folder)
