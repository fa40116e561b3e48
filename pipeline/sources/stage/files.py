"""The DuckDB files of a kept stage. DuckDB supplies their transactions and checksums.

DuckDB leaves deleted rows in a file's free blocks, so data is only ever removed by writing a new file. Each source
has a file of its own, so that this costs the other sources nothing.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb

from pipeline.sql_rendering import literal, name


class StageFile:
    def __init__(self, connection: duckdb.DuckDBPyConnection, folder: Path, stem: str) -> None:
        self._connection, self._stem = connection, stem
        self._path = folder / f"{stem}.duckdb"
        self.catalog = name(f"stage {stem}")

    def attach(self) -> bool:
        """Attach the file, and return whether it exists. A file that cannot be opened is removed."""
        if self._path.exists():
            try:
                self._connection.execute(f"attach if not exists {literal(self._path)} as {self.catalog}")
            except duckdb.InterruptException:
                raise
            except duckdb.Error:
                self.remove()
        return self._path.exists()

    def remove(self) -> None:
        self._connection.execute(f"detach database if exists {self.catalog}")
        for path in (Path(f"{self._path}.wal"), self._path):
            path.unlink(missing_ok=True)

    @contextmanager
    def transaction(self) -> Iterator[str]:
        """Yield the catalog to write to, in a transaction that changes the file in place."""
        self._connection.begin()
        try:
            yield self.catalog
        except BaseException:
            with suppress(duckdb.Error):
                self._connection.rollback()
            raise
        self._connection.commit()

    @contextmanager
    def replacement(self) -> Iterator[str]:
        """Yield the catalog of a draft file, which replaces this file once it is complete."""
        draft = StageFile(self._connection, self._path.parent, f"draft-{self._stem}")
        draft.remove()
        self._connection.execute(f"attach {literal(draft._path)} as {draft.catalog}")
        try:
            draft._path.chmod(0o600)
            yield draft.catalog
            self._connection.execute(f"checkpoint {draft.catalog}; detach {draft.catalog}")
        except BaseException:
            with suppress(duckdb.Error, OSError):
                draft.remove()
            raise
        self.remove()
        draft._path.replace(self._path)
        self._connection.execute(f"attach {literal(self._path)} as {self.catalog}")
