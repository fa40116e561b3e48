"""Holds `StagedSources`, which reads a project's sources on DuckDB through the stage."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import duckdb

from pipeline.config import Config
from pipeline.config.slices import Slice
from pipeline.config.uses import needs_of
from pipeline.model.errors import DataError
from pipeline.model.table import Needs, Table
from pipeline.sources.locations.addresses import Address
from pipeline.sources.locations.databases import list_days, read_database
from pipeline.sources.locations.stored_file import File
from pipeline.sources.locations.stores import LOCAL
from pipeline.sources.project_sources import Sources
from pipeline.sources.session import Rows, create_statement
from pipeline.sources.stage import keys
from pipeline.sources.stage.folder import StageFolder
from pipeline.sources.stage.manifest import Probe, SourceParts
from pipeline.sources.stage.projection import Projection, unchanged
from pipeline.sources.stage.staging import Stage, StagedTable, StageRequest
from pipeline.sources.typing.binding import Binder
from pipeline.sources.typing.fields import matching
from pipeline.sources.typing.schema import OpenRows, Selection, TypedRows, columns_named
from pipeline.sources.usage import first_day_staged, usage_by_queries, usage_of
from pipeline.sql_rendering import name as quoted

SMALLEST_SOURCE = 1_000_000
"""A local source of fewer stored bytes is not cached, since reading it is faster than looking it up."""
_TINY_FILE = 20_000
"""A file of fewer bytes takes longer to open than to read."""


class StagedSources(Sources):
    def __init__(
        self, config: Config, connection: duckdb.DuckDBPyConnection, copies: Path, folder: StageFolder | None
    ) -> None:
        super().__init__(config, connection, copies)
        tables = frozenset([*self._needs(), *map(_input_name, self._config.sources)])
        self._question = config if any(isinstance(each, Slice) for each in config.experiments.values()) else None
        self._keeps, self.stage = bool(folder), Stage(self._session, folder, tables, bool(self._question))
        self._staged: dict[str, StagedTable] = {}

    def quickest(self, name: str, needs: Needs) -> Table:
        """Return all of a source's rows: from the stage if it holds them and these columns, and else as `open` does."""
        if name in self._needs():
            with suppress(DataError):
                binder = self._cached(name, self._binder)
                if binder.covers(needs) and not (name in self._staged and self._staged[name].has_older_rows):
                    return self.staged(name, needs)
        return self.open(name, needs)

    def explain(self, error: duckdb.Error) -> DataError:
        self.stage.refuse_damage(error)
        return super().explain(error)

    def _infer_own_formats(self, name: str) -> None:
        if name in self._staged:
            self._opened(name).converter.inferred |= self._staged[name].schema.settled_formats()
        else:
            super()._infer_own_formats(name)

    def _staged_table(self, name: str, needs: Needs, any_case: bool) -> Table:
        table = super()._staged_table(name, needs, any_case)
        if name not in self._staged:
            return table
        return replace(table, id_of_key=f"lower({keys.ID_OF_KEY})" if any_case else keys.ID_OF_KEY)

    def _stage(self, name: str) -> tuple[TypedRows, tuple[str, ...]]:
        source, selection = self._config.sources[name], self._selection(name)
        request = StageRequest(
            name,
            (self._settings(name), first_day_staged(self._config, name), sorted(selection.needs.ids)),
            lambda names: sorted(columns_named(source, selection.needs, names)),
            partial(self._projected, name, lambda opened: selection, partial(self._project, name)),
        )
        parts = self._parts_of(request.name, name)
        if not (staged := parts and self.stage.kept(request, parts)):
            if not (source.unit or selection.needs.ids):
                return super()._stage(name)
            narrowed = partial(self._projected, name, lambda opened: selection, partial(self._for_this_run, name))
            staged = self.stage.for_this_run(replace(request, read=narrowed))
        self._staged[name] = staged
        relation, _ = self._session.create("view", f"{name} (staged)", staged.select)
        made = staged.projection
        setup = (*made.typed.setup, create_statement("view", relation, made.select())) if made else ()
        return TypedRows(relation, setup, staged.schema), staged.ids

    def _for_this_run(self, name: str, typed: TypedRows) -> Projection:
        """Project a source that is not cached. If `ask` reads it only for exposures, the other rows are left out."""
        projection, asked = self._project(name, typed), self._question
        if not asked or self._config.sources[name].key:
            return projection
        [experiment], needs = asked.experiments.values(), needs_of(asked, asked.experiments, with_exposures=False)
        if experiment.source != name or name in needs or not experiment.where:
            return projection
        table = Binder(self._session, self._context(name), typed).table(Needs(conditions=frozenset([experiment.where])))
        return replace(projection, only=table.conditions[experiment.where])

    def _in_any_case(self, name: str, relation: str, ids: tuple[str, ...]) -> tuple[str, str]:
        self.stage.keys.fold()
        view, _ = self._session.create(
            "view", f"{name} (in any case)", self._any_case_select(relation, ids, keys.FOLDED)
        )
        return view, create_statement("view", view, self._any_case_select(relation, ids, None))

    def _input(self, name: str, in_full: bool) -> Rows:
        return (not in_full and self._cached(name, self._staged_input)) or super()._input(name, in_full)

    def _staged_input(self, name: str) -> Rows | None:
        """Stage a source that another source's `sql` reads. Return None if reading it in place is as fast."""
        parts, usage = self._parts_of(_input_name(name), name), usage_by_queries(self._config, name)

        def selection(opened: OpenRows) -> Selection:
            opened.learn_every_key()
            return self._input_selection(name, opened.rows, usage)

        request = StageRequest(
            _input_name(name),
            self._settings(name),
            lambda names: [(column, bool(matching(column, self._verbatim_names()))) for column in usage.columns(names)],
            partial(self._projected, name, selection, unchanged),
        )
        if not (staged := parts and parts.is_slow and self.stage.kept(request, parts)):
            return None
        schema, held = staged.schema, self._session.columns(staged.select)
        columns = [quoted(each) if each in held else f"null as {quoted(each)}" for each in (*schema.names, *held)]
        select = f"select {', '.join(dict.fromkeys(columns))} from ({staged.select})"
        rows = self._session.rows("staged", select, self._origin(name))
        Binder(self._session, self._context(name), TypedRows(rows.relation, (), schema)).table(Needs())
        unfetched = tuple(column for column in schema.names if column not in held)
        return replace(rows, caseless=schema.caseless, mixed=schema.mixed, zones=schema.zones, unfetched=unfetched)

    @contextmanager
    def _projected(
        self,
        name: str,
        selection: Callable[[OpenRows], Selection],
        project: Callable[[TypedRows], Projection],
        probe: Probe | None,
    ) -> Iterator[tuple[Rows, Projection]]:
        with self._as_data_errors(name):
            if probe and (parts := self._cached(name, self._parts)):
                opened = self._open_rows(name, parts.read(probe.names), probe.known, probe.keeps_formats)
            else:
                opened = self._opened(name)
            typed = opened.typed(selection(opened))
            projection = project(typed)
        yield opened.rows, projection
        opened.converter.discard(typed.relation)

    def _settings(self, name: str) -> object:
        source = self._config.sources[name].model_dump(exclude={"unit_name", "path", "database"})
        return source, self._config.timezone, self._config.engine.setup

    def _parts_of(self, table: str, name: str) -> SourceParts | None:
        """Return the parts of a source that is worth caching. For any other source, remove `table` from the stage."""
        parts = None
        try:
            parts = self._cached(name, self._parts)
        finally:
            if not parts:
                self.stage.forget(table)
        return parts

    def _parts(self, name: str) -> SourceParts | None:
        source = self._config.sources[name]
        if source.held or not self._keeps:
            return None
        if source.path:
            return self._files(name)
        return self._days(name) if source.database and source.table and source.updated else None

    def _files(self, name: str) -> SourceParts | None:
        place, kind, files = self._cached(name, self._find)
        is_local, by_name = place.store is LOCAL, {file.shown: file for file in files}
        size = sum(file.size for file in files)
        if not files or (is_local and size < SMALLEST_SOURCE):
            return None
        listed = place.store.map(lambda file: file.store.fingerprint(file.path, file.version), files)
        versions = {
            shown: version if is_settled else "" for shown, (version, is_settled) in zip(by_name, listed, strict=True)
        }

        def is_current(file: File) -> bool:
            with suppress(OSError, DataError):
                return file.store.fingerprint(file.path)[0] == versions[file.shown]
            return False

        return SourceParts(
            versions,
            (kind, self._reader_hints(name) if kind in ("csv", "xlsx") else self._reader_hints(name)[1]),
            lambda names: self._read_files(name, kind, [by_name[each] for each in names], numbered=True),
            lambda names: place.store.map(is_current, [by_name[each] for each in names]),
            is_slow=kind != "parquet" or not is_local or size < len(files) * _TINY_FILE,
        )

    def _days(self, name: str) -> SourceParts | None:
        source, folder, origin = self._config.sources[name], self._config.folder, self._origin(name)
        own, by_queries = usage_of(self._config, name, every_column=False), usage_by_queries(self._config, name)
        usage = replace(own, texts=None if by_queries.texts is None else by_queries.texts.union(own.texts or ()))

        def read(days: Sequence[str]) -> Rows:
            return read_database(self._session, source, folder, replace(usage, days=tuple(days)), origin)

        # A day that changes after it was listed is fetched again, since its staged version is then the older one.
        versions = list_days(self._session, source, folder, usage, origin)
        settings = Address.of(str(source.database), "database").text, usage.since
        return SourceParts(versions, settings, read, lambda days: [True] * len(days)) if versions else None


def _input_name(source: str) -> str:
    return f"{source}\nas read by queries"
