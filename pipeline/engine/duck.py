"""A DuckDB connection that gives the same answer on every host and leaves nothing behind."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from pipeline.config import Config
from pipeline.engine.statements import literal
from pipeline.errors import ConfigError, DataError


@dataclass(frozen=True)
class Duck:
    connection: duckdb.DuckDBPyConnection
    scratch: Path
    """A folder that is removed with the connection."""


@contextmanager
def connect(config: Config) -> Iterator[Duck]:
    with TemporaryDirectory(prefix="abreport-") as scratch:
        settings: dict[str, str | bool | int | float | list[str]] = {
            "memory_limit": config.engine.memory,
            "temp_directory": str(Path(scratch, "spill")),
            "autoinstall_known_extensions": False,
        }
        try:
            connection = duckdb.connect(config=settings)
        except duckdb.Error as error:
            raise ConfigError(f"engine.memory = {config.engine.memory!r}: {error}") from None
        with connection:
            connection.execute("set enable_progress_bar = false; set timezone = 'UTC'")
            connection.execute(f"set file_search_path = {literal(config.folder)}")
            for statement in config.engine.setup:
                try:
                    connection.execute(statement)
                except duckdb.Error as error:
                    raise DataError(f"engine.setup failed: {error}") from None
            yield Duck(connection, Path(scratch))
