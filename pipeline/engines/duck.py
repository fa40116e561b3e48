"""A DuckDB connection that gives the same answer on every host and leaves nothing behind."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import duckdb

from pipeline.config import Config
from pipeline.engines.scratch import scratch
from pipeline.model.errors import ConfigError, DataError
from pipeline.sql_rendering import literal


@dataclass(frozen=True)
class Duck:
    connection: duckdb.DuckDBPyConnection
    scratch: Path
    """A folder that is removed with the connection."""


_open: set[duckdb.DuckDBPyConnection] = set()


def interrupt() -> None:
    """End every running query. Without this, Ctrl-C waits for a long one to finish."""
    for connection in _open:
        connection.interrupt()


def preamble(config: Config) -> list[str]:
    """The statements that every connection starts with. With Spark, engine.setup is Spark's."""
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
                    raise DataError(f"engine.setup failed: {error}") from None
            yield Duck(connection, folder)
