"""Opens a project's sources, each at most once: picks the reader, types the columns and binds the config's SQL."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import duckdb

from pipeline.config import Config
from pipeline.config.source import Format, is_url
from pipeline.config.uses import needs_of
from pipeline.config.values import fold
from pipeline.model.errors import DataError
from pipeline.model.table import Needs, Table
from pipeline.sources.formats import read_files
from pipeline.sources.locations.addresses import without_secrets
from pipeline.sources.locations.databases import read_database
from pipeline.sources.locations.files import Location
from pipeline.sources.locations.frames import read_frame
from pipeline.sources.locations.lakes import read_delta, read_iceberg
from pipeline.sources.locations.stored_file import File
from pipeline.sources.session import Rows, Session, as_data_error
from pipeline.sources.stage.projection import Projection, project
from pipeline.sources.typing.binding import Binder, SourceContext
from pipeline.sources.typing.converter import Converter
from pipeline.sources.typing.fields import matching, may_be_named_in, unknown_name
from pipeline.sources.typing.mentions import BadSyntax, query_of
from pipeline.sources.typing.schema import OpenRows, Schema, Selection, TypedRows
from pipeline.sources.typing.value_formats import FormatCatalog
from pipeline.sources.usage import Usage, first_day_staged, first_day_used, in_use, usage_of
from pipeline.sql_rendering import name as quoted
from pipeline.sql_rendering import render

Result = TypeVar("Result")


class Sources:
    """Reads sources in place. The subclass `StagedSources` adds the stage, and `SparkSources` reads on Spark."""

    _converter_class = Converter

    def __init__(self, config: Config, connection: duckdb.DuckDBPyConnection, copies: Path) -> None:
        """`copies` is the folder for copies of what DuckDB cannot read in place."""
        self._config = in_use(config)
        self._session = Session(connection, copies)
        self._results: dict[tuple[Any, ...], Any] = {}
        self._opening: list[str] = []
        self._in_full: set[str] = set()
        self._needs = cache(partial(needs_of, self._config, self._config.experiments))

    def open(self, name: str, needs: Needs) -> Table:
        """Return the source with its own columns (`unit`, `time`…) and `needs` typed, as a view on the connection."""
        return self._table(name, Selection(needs))

    def describe(self, name: str, fields: Sequence[str] = (), *, leaves: bool = True) -> Table:
        """Type every column on all its values. Nested `fields` that exist become columns; with `leaves`, all do."""
        return self._table(name, Selection(others=Usage(), reads_times=True, leaves=leaves, fields=tuple(fields)))

    def first_columns(self, name: str, rows: int) -> Mapping[str, str]:
        """Return the column types of `describe`, inferred from the first `rows` rows (the source's own from all)."""
        self._widen_columns(name, None)
        with self._as_data_errors(name):
            self._infer_own_formats(name)
            selection = Selection(others=Usage(), reads_times=True, leaves=True, first_rows=rows)
            return self._session.columns(self._opened(name).typed(selection).relation)

    def staged(self, name: str, needs: Needs, *, any_case: bool = False) -> Table:
        """Return the source as experiments read it. `needs` must be among the needs of the config's experiments.

        With `any_case`, ids that differ only in letter case are the same.
        """
        return self._cached(name, self._staged_table, needs, any_case)

    def explain(self, error: duckdb.Error) -> DataError:
        """Convert a DuckDB error that arose while a query read a source into a message for the user."""
        return as_data_error(error)

    def _cached(self, name: str, work: Callable[..., Result], *arguments: Any) -> Result:
        """Call `work(name, *arguments)` once. Later calls return the same result, or raise the same DataError."""
        key = (name, work.__name__, *arguments)
        if key not in self._results:
            try:
                with self._as_data_errors(name):
                    self._results[key] = work(name, *arguments)
            except DataError as error:
                self._results[key] = error
        if isinstance(outcome := self._results[key], DataError):
            raise outcome
        return cast(Result, outcome)

    def _table(self, name: str, selection: Selection) -> Table:
        return self._cached(name, self._typed_table, selection)

    def _typed_table(self, name: str, selection: Selection) -> Table:
        self._widen_columns(name, None if selection.others else selection.needs)
        if selection.others or not usage_of(self._config, name, every_column=False).texts:
            self._opened(name).learn_every_key()
        return Binder(self._session, self._context(name), self._opened(name).typed(selection)).table(selection.needs)

    def _infer_own_formats(self, name: str) -> None:
        """Infer the formats of the source's own columns from all of its rows."""
        self.open(name, Needs())

    def _staged_table(self, name: str, needs: Needs, any_case: bool) -> Table:
        table = self._cached(name, self._binder).table(needs)
        if any_case and (ids := self._cached(name, self._stage)[1]):
            relation, statement = self._cached(name, self._in_any_case, table.relation, ids)
            return replace(table, relation=relation, setup=(*table.setup, statement))
        return table

    def _binder(self, name: str) -> Binder:
        return Binder(self._session, self._context(name), self._cached(name, self._stage)[0])

    def _stage(self, name: str) -> tuple[TypedRows, tuple[str, ...]]:
        """Return the staged rows and their id columns. Without a stage they are a view, and an id is its own key."""
        projection = self._project(name, self._opened(name).typed(self._selection(name)))
        relation, statement = self._session.create("view", f"{name} (staged)", projection.select())
        return TypedRows(relation, (*projection.typed.setup, statement), projection.schema), projection.ids

    def _in_any_case(self, name: str, relation: str, ids: tuple[str, ...]) -> tuple[str, str]:
        """Create a view of the staged rows with lower-case ids. Return its name and the statement that creates it."""
        return self._session.create("view", f"{name} (in any case)", self._any_case_select(relation, ids, None))

    def _any_case_select(self, relation: str, ids: tuple[str, ...], folded: str | None) -> str:
        columns = list(map(quoted, self._session.columns(relation)))
        return render("stage/any_case", relation=relation, columns=columns, ids=ids, folded=folded)

    def _selection(self, name: str) -> Selection:
        return Selection(self._needs().get(name, Needs()), for_stage=True)

    def _project(self, name: str, typed: TypedRows) -> Projection:
        links = self._selection(name).needs.ids
        return project(self._context(name), links, first_day_staged(self._config, name), typed)

    def _context(self, name: str) -> SourceContext:
        config, since = self._config, first_day_used(self._config, name)
        return SourceContext(
            config.sources[name], self._origin(name), config.timezone, since, lambda: self._opened(name).rows
        )

    def _widen_columns(self, name: str, needs: Needs | None) -> None:
        """Have a table fetched again with all columns if `needs` is None or goes beyond what the config uses."""
        used = usage_of(self._config, name, every_column=False).texts or frozenset()
        if needs and all(asked <= used for asked in vars(needs).values()):
            return
        self._in_full.add(name)
        key = (name, self._open_whole.__name__)
        if isinstance(opened := self._results.get(key), OpenRows) and opened.rows.unfetched:
            del self._results[key]

    def _opened(self, name: str) -> OpenRows:
        return self._cached(name, self._open_whole)

    def _open_whole(self, name: str) -> OpenRows:
        return self._open_rows(name, self._read(name))

    def _open_rows(self, name: str, rows: Rows, known: Schema | None = None, keeps_formats: bool = False) -> OpenRows:
        """`known` is the schema of the parts that are already staged. With `keeps_formats`, its formats are reused."""
        source = self._config.sources[name]

        def convert(rows: Rows) -> Converter:
            formats = FormatCatalog(source, self._config.timezone, (known or rows).decimal)
            converter = self._converter_class(self._session, rows, formats, name)
            converter.inferred |= known.settled_formats() if known and keeps_formats else {}
            return converter

        return OpenRows(self._session, source, rows, convert)

    def _read(self, name: str) -> Rows:
        source = self._config.sources[name]
        usage = usage_of(self._config, name, every_column=name in self._in_full)
        if source.held:
            is_first_look = not self._config.experiments
            return read_frame(self._session, source.held.rows, None if is_first_look else usage, self._origin(name))
        if source.frame:
            raise DataError(f'Source {name} is a frame. Give it in Python: pipeline.run(frames={{"{name}": …}}).')
        if source.path:
            place, kind, files = self._cached(name, self._find)
            if kind in ("delta", "iceberg"):
                read = read_delta if kind == "delta" else read_iceberg
                return read(self._session, place, usage, self._origin(name))
            return self._read_files(name, kind, files)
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

    def _find(self, name: str) -> tuple[Location, Format, list[File]]:
        source = self._config.sources[name]
        place = Location.of(self._config.folder, str(source.path))
        kind, files = place.find(source.format)
        return place, kind, [file for file in files if not source.sample or file.shown in source.sample]

    def _read_files(self, name: str, kind: Format, files: list[File], *, numbered: bool = False) -> Rows:
        source, (expected, unique) = self._config.sources[name], self._reader_hints(name)
        origin = self._origin(name)
        return read_files(
            self._session, source, kind, files, origin, frozenset(expected), unique=unique, numbered=numbered
        )

    def _reader_hints(self, name: str) -> tuple[list[str], bool]:
        """Return the folded column names that identify a header, and whether to refuse two identical files."""
        source = self._config.sources[name]
        variants = [each.variant for each in self._config.experiments.values() if each.source == name]
        named = (source.unit, source.time, source.key, source.units, *variants)
        # A source without ids has no later check that could find duplicated rows.
        is_counts = any(self._config.sources[each].units for each in (name, *self._opening))
        unique = not source.key and (is_counts or bool(variants and not source.unit))
        return sorted({fold(column) for column in named if column}), unique

    def _read_query(self, name: str, own_sql: str) -> Rows:
        from pipeline.sources.typing.syntax import tables_in

        mentioned = [table.path[0] for table in tables_in(own_sql) if len(table.path) == 1]
        in_full = any(each in self._in_full for each in self._opening)
        inputs = {other: self._input(other, in_full) for other in self._config.sources if matching(other, mentioned)}
        relations = {other: (rows.relation, sorted(rows.caseless)) for other, rows in inputs.items()}
        query = render("sources/query", named=relations, query=own_sql)
        setup = [step for rows in inputs.values() for step in rows.setup]
        try:
            rows = self._session.rows("query", query, self._origin(name), setup)
        except duckdb.CatalogException as error:
            for table in mentioned:
                if f"Table with name {table} does not exist" in str(error):
                    others = [other for other in self._config.sources if other != name]
                    raise DataError(f"{self._origin(name)}: {unknown_name('source', table, others)}") from None
            raise
        mixed = {column: fault for each in inputs.values() for column, fault in each.mixed.items()}
        for column, fault in mixed.items():
            if may_be_named_in(column, own_sql):
                raise DataError(fault)
        # A column keeps its properties where the query passes it on under the same name.
        caseless = [column for each in inputs.values() for column in each.caseless]
        return replace(
            rows,
            mixed=mixed,
            caseless=frozenset(column for column in rows.columns if matching(column, caseless)),
            zones=tuple(zone for each in inputs.values() for zone in each.zones),
            unfetched=tuple(column for each in inputs.values() for column in each.unfetched),
        )

    def _input(self, name: str, in_full: bool) -> Rows:
        """Return a source's typed rows for another source's `sql`. Unless `in_full`, unused columns may be null."""
        if in_full or not self._config.sources[name].sql:
            self._widen_columns(name, None)
        opened = self._opened(name)
        with self._as_data_errors(name):
            opened.learn_every_key()
        table = self._cached(name, self._input_table, opened)
        return replace(opened.rows, relation=table.relation, setup=table.setup)

    def _input_table(self, name: str, opened: OpenRows) -> Table:
        selection = self._input_selection(name, opened.rows, Usage())
        return Binder(self._session, self._context(name), opened.typed(selection)).table(selection.needs)

    def _input_selection(self, name: str, rows: Rows, usage: Usage) -> Selection:
        """Type columns by their values, except ids, variants and segments, in which 1.10 and yes stay as written."""
        as_written = (column for column in usage.columns(rows.columns) if matching(column, self._verbatim_names()))
        return Selection(Needs(ids=rows.untyped.intersection(as_written)), others=usage)

    def _verbatim_names(self) -> list[str]:
        """List the id, variant and segment columns, whose text must stay as it was written."""
        names = [source.unit for source in self._config.sources.values() if source.unit]
        for experiment in self._config.experiments.values():
            names += [experiment.variant, *(segment.rpartition(".")[2] for segment in experiment.segments)]
        return names

    def _origin(self, name: str) -> str:
        """Return how messages name the source, without secrets or a full local path."""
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
    def _as_data_errors(self, name: str) -> Iterator[None]:
        try:
            yield
        except BadSyntax as error:
            raise DataError.quoting(f"{self._origin(name)} must be one select", str(error)) from None
        except duckdb.InterruptException:
            raise
        except duckdb.Error as error:
            raise self.explain(error).within(self._origin(name)) from None
        except OSError as error:
            raise DataError(f"{error.filename or self._origin(name)} cannot be read: {error.strerror}.") from None
