"""The table that maps each id of every source to its integer key."""

import math
from collections.abc import Iterable, Sequence
from uuid import uuid4

import duckdb

from pipeline.sources.stage.files import StageFile
from pipeline.sql_rendering import literal, render

ALL, FOLDED = '"(ids)"', '"(folded keys)"'
ID_OF_KEY = f"(select abreport_id from {ALL} where abreport_key = {{}})"

_TEMPORARY, _SEEN = '"(ids of this run)"', '"(ids seen)"'
_COLUMNS = "(abreport_id varchar, abreport_key integer)"
_BYTES_A_ROW = 20
_MOST_KEYS = 2**30
"""Keys that were assigned but not kept leave gaps. Past this key, the stage is rebuilt before keys overflow."""


class KeyTable:
    """Assigns keys. The ids of cached rows are stored in a file, and all other ids last for this run only."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self._connection = connection
        self._file: StageFile | None = None
        self._is_folded = False
        connection.execute(f"create temp table {_TEMPORARY} {_COLUMNS}; create temp view {ALL} as from {_TEMPORARY}")

    def open(self, file: StageFile) -> bool:
        """Load a file's ids, before any key is assigned. Return False if the file is missing or must be rebuilt."""
        if file.attach() and self._last_key(f"{file.catalog}.ids") < _MOST_KEYS:
            self._use(file)
        return self._file is not None

    def create(self, file: StageFile) -> None:
        if not self._file:
            with file.replacement() as catalog:
                self._connection.execute(
                    f"create table {catalog}.ids {_COLUMNS}; create table {catalog}.commits (token varchar)"
                )
            self._use(file)

    def add(self, query: str, columns: Sequence[str], rows: int) -> None:
        """Assign keys, for this run only, to the new ids in these columns of a query that has `rows` rows."""
        if columns:
            self._insert(_TEMPORARY, query, columns, rows, ALL)
            self._refold()

    def keep(self, query: str, columns: Sequence[str], rows: int) -> str:
        """Like `add`, but store the keys. Return a token by which `has` later confirms that the file holds them."""
        assert self._file
        token, ids = uuid4().hex, f"{self._file.catalog}.ids"
        with self._file.transaction() as catalog:
            if columns:
                self._insert(ids, query, columns, rows, ids)
            self._connection.execute(f"insert into {catalog}.commits values ({literal(token)})")
        self._connection.execute(f"delete from {_TEMPORARY} where abreport_key in (select abreport_key from {ids})")
        self._refold()
        return token

    def has(self, token: str) -> bool:
        select = self._file and f"from {self._file.catalog}.commits where token = {literal(token)}"
        return bool(select and self._connection.execute(select).fetchall())

    def fold(self) -> None:
        """Create the table FOLDED, which maps ids that differ in letter case to one key, and keep it up to date."""
        if not self._is_folded:
            self._is_folded = True
            self._refold()

    def prune(self, holders: Iterable[tuple[str, str]]) -> None:
        """Remove the ids whose keys occur in none of these (relation, column) pairs."""
        assert self._file
        old = self._file.catalog
        in_use = render("stage/ids_in_use", known=f"{old}.ids", holders=list(holders))
        counts = f"select (select count(*) from ({in_use})) < (select count(*) from {old}.ids)"
        if self._connection.execute(counts).fetchall()[0][0]:
            with self._file.replacement() as new:
                self._connection.execute(f"create table {new}.ids as\n{in_use}")
                self._connection.execute(f"create table {new}.commits as from {old}.commits")

    def _use(self, file: StageFile) -> None:
        self._file = file
        self._connection.execute(
            f"create or replace temp view {ALL} as from {file.catalog}.ids union all from {_TEMPORARY}"
        )

    def _insert(self, table: str, query: str, columns: Sequence[str], rows: int, known: str) -> None:
        """Insert the new ids, one hash slice at a time, since DuckDB's `distinct` on text can run out of memory."""
        [(memory, _)] = self._connection.execute(render("checks/settings")).fetchall()
        # An odd count leaves the low bits of the hash, by which DuckDB places rows, evenly spread within a slice.
        slices = math.ceil(rows * len(columns) * _BYTES_A_ROW / memory) | 1
        for number in range(slices):
            seen = render("stage/distinct_ids", query=query, columns=columns, slice=number, slices=slices)
            self._connection.execute(f"create or replace temp table {_SEEN} as\n{seen}")
            select = render(
                "stage/new_ids", relation=_SEEN, known=known, passing=_TEMPORARY, last_key=self._last_key(ALL)
            )
            self._connection.execute(f"insert into {table}\n{select}")
        self._connection.execute(f"drop table {_SEEN}")

    def _last_key(self, ids: str) -> int:
        return int(self._connection.execute(f"select coalesce(max(abreport_key), 0) from {ids}").fetchall()[0][0])

    def _refold(self) -> None:
        if self._is_folded:
            self._connection.execute(
                f"create or replace temp table {FOLDED} as\n{render('stage/folded_keys', known=ALL)}"
            )
