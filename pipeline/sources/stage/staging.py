"""Holds `Stage`, which brings each source's staged table up to date: in the cache, or else for this run alone."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace

import duckdb

from pipeline.model.errors import DataError, StageError
from pipeline.sources.session import PART, Rows, Session, digest
from pipeline.sources.stage import keys
from pipeline.sources.stage.files import StageFile
from pipeline.sources.stage.folder import StageFolder, code_version
from pipeline.sources.stage.manifest import (
    Manifest,
    Probe,
    SourceParts,
    first_number,
    probes,
    staged_parts,
    updated_manifest,
)
from pipeline.sources.stage.projection import Projection
from pipeline.sources.typing.schema import Schema
from pipeline.sql_rendering import literal, render

FEW_ROWS = 1_000_000
"""Up to this many rows, one thread does the work. Several threads would add floats in a varying order, which moves the
last digits from run to run."""
_MOST_UNSORTED = 0.2
_IDS, _HAS_REMOVED = "ids", "rows-were-removed"
_NEW_ROWS = '"(new rows)"'
_DAMAGE = re.compile(r"corrupt database|data corruption", re.IGNORECASE)


@dataclass(frozen=True)
class StageRequest:
    """One table of the stage, and how to fill it."""

    name: str
    settings: object
    """Everything that decides how the table's rows are read and typed."""
    selection: Callable[[tuple[str, ...]], object]
    """Returns the columns in use, given all of the source's column names."""
    read: Callable[[Probe | None], AbstractContextManager[tuple[Rows, Projection]]]
    """Reads and types the parts of a probe or, without a probe, the whole source."""


@dataclass(frozen=True)
class StagedTable:
    select: str
    schema: Schema
    ids: tuple[str, ...]
    has_older_rows: bool
    projection: Projection | None = None
    """The query that gives the same rows from the user's data, with ids in place of keys. Cached rows have none."""


class Stage:
    def __init__(self, session: Session, folder: StageFolder | None, tables: frozenset[str], is_ad_hoc: bool) -> None:
        """`tables` names every table that the project may stage. Any other is removed from the folder.

        An ad hoc run (`ask`) may need more than a night does. It uses the cache where that suffices, and evicts
        nothing.
        """
        self._is_ad_hoc = is_ad_hoc
        self._session, self._connection, self._folder = session, session.connection, folder
        self._stems = frozenset(map(digest, tables))
        self.keys = keys.KeyTable(self._connection)
        if folder and folder.path.exists():
            with self._as_stage_errors():
                if folder.acquire() and not self.keys.open(self._file(_IDS)):
                    folder.empty()
        self._is_free = bool(folder and (folder.is_held or not folder.path.exists()))

    def for_this_run(self, request: StageRequest) -> StagedTable:
        if not self._is_ad_hoc:
            self.forget(request.name)
        with request.read(None) as (_, projection):
            with self._threads_for(projection.select()) as rows:
                self.keys.add(projection.select(), projection.ids, rows)
                select = _sorted(_keyed(projection, projection.select(), list(projection.columns)), projection)
                table, _ = self._session.create("table", f"{request.name} (keyed)", select)
            return StagedTable(
                f"from {table}", projection.schema, projection.ids, self._has_older(projection), projection
            )

    def kept(self, request: StageRequest, parts: SourceParts) -> StagedTable | None:
        """Bring the cached table up to date and return it, or return None if the cache cannot be used."""
        with self._as_stage_errors():
            if not (self._folder and self._is_free and self._folder.acquire() and self._folder.has_room):
                return None
            self.keys.create(self._file(_IDS))
            file, settings = self._file(digest(request.name)), digest(code_version(), request.settings, parts.settings)
            old = self._manifest(file)
        if old and (old.settings, old.selection) != (settings, digest(request.selection(old.schema.names))):
            old = None
        if self._is_ad_hoc and not old:
            return None
        try:
            new = (old and self._update(file, request, parts, old)) or self._rebuild(file, request, parts, settings)
        except DataError:
            # Rows that were deleted from the source must leave the cache, even if the rest cannot be read.
            if not old or len(old.unchanged(parts)) < len(old.parts):
                self.forget(request.name)
            raise
        return StagedTable(
            f"select * exclude ({PART}) from {file.catalog}.rows", new.schema, new.ids, new.has_older_rows
        )

    def forget(self, name: str) -> None:
        with self._as_stage_errors():
            if self._folder and self._folder.is_held and (file := self._file(digest(name))).attach():
                self._note_removal()
                file.remove()

    def refuse_damage(self, error: Exception) -> None:
        """Raise StageError if the cache, and not the user's data, caused the error."""
        if self._folder and self._folder.is_held:
            is_io = isinstance(error, duckdb.IOException | duckdb.TransactionException | OSError)
            is_ours = (is_io and self._folder.path.name in str(error)) or _DAMAGE.search(str(error))
            if is_ours or isinstance(error, duckdb.FatalException | duckdb.SerializationException):
                raise StageError(str(error)) from error

    def close(self) -> None:
        """Remove the tables that are no longer in use, and then the ids that only removed rows had."""
        if not (self._folder and self._folder.is_held):
            return
        with suppress(OSError, duckdb.Error):
            stems = {path.stem for path in self._folder.path.glob("*.duckdb")} - {_IDS}
            if stems - self._stems:
                self._note_removal()
            self._folder.empty(self._stems | {_IDS, _HAS_REMOVED} if stems & self._stems else frozenset())
            if (marker := self._folder.path / _HAS_REMOVED).exists():
                files = {file: self._manifest(file) for file in map(self._file, stems & self._stems)}
                self.keys.prune((f"{file.catalog}.rows", id) for file, each in files.items() if each for id in each.ids)
                marker.unlink()

    def _update(self, file: StageFile, request: StageRequest, parts: SourceParts, old: Manifest) -> Manifest | None:
        unchanged = old.unchanged(parts)
        if len(unchanged) == len(old.parts) == len(parts.versions):
            return old
        for probe in probes(old, parts):
            # Some parts alone may lack a column or leave a format open, which all together do not.
            with suppress(DataError), request.read(probe) as (rows, projection):
                if new := updated_manifest(old, parts, probe, rows, projection.schema):
                    removed = [part.number for name, part in old.parts.items() if name not in unchanged]
                    added = [number for number, name in enumerate(rows.parts) if name not in unchanged]
                    select = render(
                        "stage/new_parts", query=projection.select(PART), added=added, first=first_number(old)
                    )
                    return self._write(file, new, projection, self._materialized(select, parts, rows), removed)
        return None

    def _rebuild(self, file: StageFile, request: StageRequest, parts: SourceParts, settings: str) -> Manifest:
        names = list(parts.versions)
        with request.read(Probe(names)) as (rows, projection):
            selection = digest(request.selection(projection.schema.names))
            staged = staged_parts(parts, names, rows, 0)
            manifest = Manifest(settings, selection, projection.schema, projection.ids, staged, bool(rows.parts))
            select = projection.select(PART) if rows.parts else f"select *, 0 as {PART} from ({projection.select()})"
            self.forget(request.name)
            return self._write(file, manifest, projection, self._materialized(select, parts, rows), None)

    def _materialized(self, select: str, parts: SourceParts, rows: Rows) -> str:
        """Copy slow rows into a temporary table unless they are in one already, since staging scans them often."""
        if parts.is_slow and not rows.parsed:
            self._connection.execute(f"create or replace temp table {_NEW_ROWS} as\n{select}")
            return f"from {_NEW_ROWS}"
        return select

    def _write(
        self, file: StageFile, manifest: Manifest, projection: Projection, select: str, removed: list[int] | None
    ) -> Manifest:
        """Write the rows of `select`, and drop the `removed` parts. If `removed` is None, all old rows are dropped."""
        with self._as_stage_errors(), self._threads_for(select, manifest.rows) as added:
            token = self.keys.keep(select, projection.ids, added)
            new_rows = _keyed(projection, select, [*projection.columns, PART])
            old_rows = f"from {file.catalog}.rows where {PART} not in ({literal([-1, *(removed or ())])})"
            unsorted = manifest.unsorted_rows + added if projection.sorted_by and removed is not None else 0
            is_disordered = unsorted > _MOST_UNSORTED * (manifest.rows + added)
            if removed is None:
                select = _sorted(new_rows, projection)
            elif is_disordered:
                select, unsorted = _sorted(f"{old_rows} union all ({new_rows})", projection), 0
            else:
                select = f"{old_rows} union all ({_sorted(new_rows, projection)})"
            if removed:
                self._note_removal()
            appends = removed == [] and not is_disordered
            with file.transaction() if appends else file.replacement() as catalog:
                if appends:
                    self._connection.execute(f"insert into {catalog}.rows\n{_sorted(new_rows, projection)}")
                else:
                    self._connection.execute(f"create table {catalog}.rows as\n{select}")
                manifest = replace(
                    manifest,
                    rows=self._session.count(f"{catalog}.rows"),
                    unsorted_rows=unsorted,
                    has_older_rows=manifest.has_older_rows or self._has_older(projection),
                    keys_token=token,
                )
                store = f"create or replace table {catalog}.manifest as select {literal(manifest.dump())} as text"
                self._connection.execute(store)
            self._connection.execute(f"drop table if exists {_NEW_ROWS}")
        return manifest

    def _manifest(self, file: StageFile) -> Manifest | None:
        if file.attach():
            # A manifest that another version wrote may not parse.
            with suppress(ValueError, duckdb.CatalogException):
                manifest = Manifest.parse(self._connection.execute(f"from {file.catalog}.manifest").fetchall()[0][0])
                return manifest if self.keys.has(manifest.keys_token) else None
        return None

    def _file(self, stem: str) -> StageFile:
        assert self._folder
        return StageFile(self._connection, self._folder.path, stem)

    def _note_removal(self) -> None:
        """Leave a marker file, so that the removed rows' ids are pruned even if this run is killed first."""
        assert self._folder
        (self._folder.path / _HAS_REMOVED).touch(0o600)

    def _has_older(self, projection: Projection) -> bool:
        select = projection.since and render("stage/has_older_rows", projection=projection)
        return bool(select and self._connection.execute(select).fetchall()[0][0])

    @contextmanager
    def _threads_for(self, select: str, staged_rows: int = 0) -> Iterator[int]:
        """Yield the row count of `select`. Few rows are staged on one thread, so their keys and order never vary."""
        rows = self._session.count(f"({select})")
        [(threads,)] = self._connection.execute("select current_setting('threads')").fetchall()
        self._connection.execute(f"set threads = {1 if staged_rows + rows <= FEW_ROWS else threads}")
        try:
            yield rows
        finally:
            with suppress(duckdb.Error):
                self._connection.execute(f"set threads = {threads}")

    @contextmanager
    def _as_stage_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StageError(str(error)) from error
        except duckdb.Error as error:
            self.refuse_damage(error)
            raise


def _keyed(projection: Projection, select: str, columns: list[str]) -> str:
    return render("stage/keyed", projection=projection, query=select, columns=columns, known=keys.ALL)


def _sorted(select: str, projection: Projection) -> str:
    return f"from (\n{select}\n) order by {projection.sorted_by}" if projection.sorted_by else select
