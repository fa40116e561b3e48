"""Open a project's sources, each at most once."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

import duckdb

from pipeline.config import Config
from pipeline.config.source import Source, is_url
from pipeline.config.values import fold
from pipeline.model.errors import DataError
from pipeline.model.table import Needs, Table
from pipeline.sources.cache import Cache
from pipeline.sources.cached_session import CachedSession
from pipeline.sources.formats.reading import read_files
from pipeline.sources.locations.addresses import without_secrets
from pipeline.sources.locations.databases import read_database
from pipeline.sources.locations.files import Place
from pipeline.sources.locations.frames import read_frame
from pipeline.sources.locations.lakes import read_delta, read_iceberg
from pipeline.sources.locations.queries import query_of
from pipeline.sources.locations.stored_file import File
from pipeline.sources.locations.stores import LOCAL
from pipeline.sources.session import UNREADABLE, Rows, Session, explained
from pipeline.sources.typing.converting import Converter
from pipeline.sources.typing.fields import UnknownColumn, is_named_in, matching, unknown
from pipeline.sources.typing.mentions import BadSyntax
from pipeline.sources.typing.tables import Extent, table_of
from pipeline.sources.typing.value_formats import ValueFormats
from pipeline.sources.usage import Usage, first_day_used, usage_of
from pipeline.sql_rendering import render


class Sources:
    _converter_class = Converter

    def __init__(
        self, config: Config, connection: duckdb.DuckDBPyConnection, copies: Path, cache: Cache | None = None
    ) -> None:
        """`copies` is the folder for copies of what DuckDB cannot read in place.

        With a `cache`, a table's `setup` reads the cache and not the user's files.
        """
        self._config, self._cache = config, cache
        self._session = (CachedSession if cache else Session)(connection, copies)
        self._opened: dict[str, Converter | DataError] = {}
        self._tables: dict[tuple[str, Needs, Extent], Table] = {}
        self._opening: list[str] = []
        self._in_full: set[str] = set()

    def open(self, name: str, needs: Needs) -> Table:
        """The source with its own keys and `needs` typed. It stays valid as long as the connection."""
        return self._table(name, needs, Extent())

    def describe(self, name: str, fields: Sequence[str] = (), *, leaves: bool = True) -> Table:
        """Every column typed on all its values; a column `a.b` for those `fields` that exist, and with `leaves` all."""
        return self._table(name, Needs(), Extent(True, reads_times=True, leaves=leaves, fields=tuple(fields)))

    def first_columns(self, name: str, rows: int) -> Mapping[str, str]:
        """The columns and types of `describe` as its first rows show them, but the source's own keys as all rows do."""
        self.open(name, Needs())
        return self._table(name, Needs(), Extent(True, reads_times=True, leaves=True, first_rows=rows)).columns

    def explain(self, error: duckdb.Error) -> DataError:
        """For a fault that shows only when a query reads a source."""
        return explained(error)

    def _table(self, name: str, needs: Needs, extent: Extent) -> Table:
        if (name, needs, extent) not in self._tables:
            with self._blaming(name):
                self._widen(name, None if extent.every_column else needs)
                if not extent.first_rows and (extent.every_column or not self._used(name)):
                    self._learn_every_key(name)
                since = first_day_used(self._config, name)

                def make(converter: Converter, verify: bool) -> Table:
                    if extent.first_rows:
                        converter = converter.of_first_rows(extent.first_rows)
                    with converter.staged() if extent.reads_times else nullcontext():
                        source = self._config.sources[name]
                        return table_of(self._session, source, needs, extent, converter, since=since, verify=verify)

                try:
                    table = self._typed(name, make)
                except (duckdb.Error, OSError) as error:
                    # The cache may be full. If the fault is in the files, it is met again, and told as ever.
                    is_stopped = isinstance(error, duckdb.InterruptException)
                    if is_stopped or not self._session.do_without_cache(self._converter(name).rows):
                        raise
                    table = self._typed(name, make)
            self._tables[name, needs, extent] = table
        return self._tables[name, needs, extent]

    def _typed(self, name: str, make: Callable[..., Table]) -> Table:
        try:
            # Most files are regular, and their first rows show which keys they have and how all are written.
            return make(self._converter(name), verify=False)
        except UnknownColumn:
            if not self._learn_every_key(name):
                raise
            return self._typed(name, make)
        except UNREADABLE:
            return make(self._parseable(name), verify=True)

    def _learn_every_key(self, name: str) -> bool:
        """False if the source's columns were all known already."""
        rows = self._converter(name).rows
        if read := rows.with_every_key:
            self._load(name, lambda: replace(read(), each_file=rows.each_file))
        return bool(read)

    def _used(self, name: str) -> frozenset[str]:
        return usage_of(self._config, name, every_column=False).texts or frozenset()

    def _widen(self, name: str, needs: Needs | None) -> None:
        """Of a table, only the config's columns are fetched, until others are asked for. No `needs` asks for all."""
        used = self._used(name)
        if needs and all(asked <= used for asked in vars(needs).values()):
            return
        self._in_full.add(name)
        if isinstance(opened := self._opened.get(name), Converter):
            self._session.widen(opened.rows)
            if opened.rows.unfetched:
                del self._opened[name]

    def _converter(self, name: str) -> Converter:
        opened = self._opened.get(name) or self._load(name, partial(self._read, name))
        if isinstance(opened, DataError):
            raise opened
        return opened

    def _parseable(self, name: str) -> Converter:
        """The source's converter or, if DuckDB cannot parse its files where they are, one for regular copies."""
        converter = self._converter(name)
        if converter.rows.from_copies:
            try:
                self._session.fetch("parses", rows=converter.rows)
            except UNREADABLE:
                return self._load(name, converter.rows.from_copies)
        return converter

    def _load(self, name: str, read: Callable[[], Rows]) -> Converter:
        try:
            with self._blaming(name):
                rows = read()
        except DataError as error:
            self._opened[name] = error
            raise
        formats = ValueFormats(self._config.sources[name], self._config.timezone, rows.decimal)
        self._opened[name] = converter = self._converter_class(self._session, rows, formats, name)
        return converter

    def _read(self, name: str) -> Rows:
        source = self._config.sources[name]
        if source.held:
            return read_frame(self._session, source.held.rows, self._origin(name))
        if source.frame:
            raise DataError(f'Source {name} is a frame. Give it in Python: pipeline.run(frames={{"{name}": …}}).')
        usage = usage_of(self._config, name, every_column=name in self._in_full)
        if source.path:
            return self._read_path(name, source, usage)
        if source.database:
            return read_database(self._session, source, self._config.folder, usage, self._origin(name))
        if name in self._opening:
            circle = " → ".join([*self._opening[self._opening.index(name) :], name])
            raise DataError(f"The `sql` of sources goes in a circle: {circle}. One of them must read something else.")
        self._opening.append(name)
        try:
            return self._read_query(name, query_of(source))
        finally:
            self._opening.pop()

    def _read_path(self, name: str, source: Source, usage: Usage) -> Rows:
        place = Place.of(self._config.folder, str(source.path))
        try:
            kind, files = place.find(source.format)
        except DataError:
            if self._cache:
                self._cache.forget(place.written)
            raise
        # Of Parquet in a store, a run fetches only the days that it needs, and the cache would fetch them all.
        gains = kind != "parquet" or (place.store is not LOCAL and self._config.experiments and self._fits(files))
        kept = self._cache.of(place.written, files if gains else []) if self._cache else None
        files = [file for file in files if not source.sample or file.shown in source.sample]
        if kind in ("delta", "iceberg"):
            return (read_delta if kind == "delta" else read_iceberg)(self._session, place, usage, self._origin(name))
        variants = [each.variant for each in self._config.experiments.values() if each.source == name]
        named = (source.unit, source.time, source.key, source.units, *variants)
        expected = frozenset(fold(column) for column in named if column)
        # Without ids, nothing later could tell that rows are there twice.
        is_counts = any(self._config.sources[each].units for each in (name, *self._opening))
        once = not source.key and (is_counts or bool(variants and not source.unit))
        return read_files(
            self._session, source, kind, files, self._origin(name), expected, once=once, kept=kept, usage=usage
        )

    def _fits(self, files: list[File]) -> bool:
        return bool(self._cache and sum(file.size for file in files) <= self._cache.size)

    def _read_query(self, name: str, query: str) -> Rows:
        from pipeline.sources.typing.syntax import tables_in

        mentioned = [table.path[0] for table in tables_in(query) if len(table.path) == 1]
        named = {other: self._for_query(other) for other in self._config.sources if matching(other, mentioned)}
        own_sql = query
        inputs = {other: self._converter(other).rows for other in named}
        relations = {other: (table.relation, sorted(inputs[other].caseless)) for other, table in named.items()}
        query = render("sources/query", named=relations, query=query)
        setup = [step for table in named.values() for step in table.setup]
        try:
            rows = self._session.rows("query", query, self._origin(name), setup)
        except duckdb.CatalogException as error:
            for table in mentioned:
                if f"Table with name {table} does not exist" in str(error):
                    others = [other for other in self._config.sources if other != name]
                    raise DataError(f"{self._origin(name)}: {unknown('source', table, others)}") from None
            raise
        mixed = {column: fault for each in inputs.values() for column, fault in each.mixed.items()}
        for column, fault in mixed.items():
            if is_named_in(column, own_sql):
                raise DataError(fault)
        # What is true of a column holds where the query passes it on under its own name.
        caseless = [column for each in inputs.values() for column in each.caseless]
        return replace(
            rows,
            mixed=mixed,
            caseless=frozenset(column for column in rows.columns if matching(column, caseless)),
            zones=tuple(zone for each in inputs.values() for zone in each.zones),
        )

    def _for_query(self, name: str) -> Table:
        """Every column typed on its values, but for ids, variants and segments: 1.10 and yes stay as written."""
        names = [source.unit for source in self._config.sources.values() if source.unit]
        for experiment in self._config.experiments.values():
            names += [experiment.variant, *(segment.rpartition(".")[2] for segment in experiment.segments)]
        self._widen(name, None)
        self._learn_every_key(name)
        as_written = frozenset(column for column in self._converter(name).rows.untyped if matching(column, names))
        return self._table(name, Needs(ids=as_written), Extent(every_column=True))

    def _origin(self, name: str) -> str:
        source = self._config.sources[name]
        if source.held or source.frame:
            return f"the frame {name}"
        if source.path and Path(source.path).is_absolute():
            path, folder = Path(source.path), self._config.folder
            return str(path.relative_to(folder) if path.is_relative_to(folder) else Path("…", *path.parts[1:][-2:]))
        if source.path:
            return without_secrets(source.path) if is_url(source.path) else source.path
        return f"table {source.table}" if source.table else f"the `sql` of source {name}"

    @contextmanager
    def _blaming(self, name: str) -> Iterator[None]:
        try:
            yield
        except BadSyntax as error:
            raise DataError.quoting(f"{self._origin(name)} must be one select", str(error)) from None
        except duckdb.InterruptException:
            raise
        except duckdb.Error as error:
            raise explained(error).within(self._origin(name)) from None
        except OSError as error:
            raise DataError(f"{error.filename or self._origin(name)} cannot be read: {error.strerror}.") from None
