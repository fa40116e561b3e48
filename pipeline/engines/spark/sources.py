"""Holds `SparkSources`, which reads rows from Spark, and shares its typing and binding with the DuckDB engine."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache

import sqlglot
from pyspark.sql import SparkSession
from sqlglot import exp
from sqlglot.errors import SqlglotError

from pipeline.config import Config
from pipeline.engines.duck import Duck
from pipeline.engines.spark import SparkError
from pipeline.engines.spark.connection import SPARK_ERRORS, summary_of
from pipeline.engines.spark.dialect.statements import already_translated
from pipeline.engines.spark.lake import only_duckdb, read_lake
from pipeline.engines.spark.schema_mirror import SchemaMirror
from pipeline.model.errors import DataError
from pipeline.model.table import Id, Needs, Table
from pipeline.sources.project_sources import Sources
from pipeline.sources.session import Rows, without_values
from pipeline.sources.typing.converter import Converter
from pipeline.sources.typing.fields import Field, matching
from pipeline.sources.typing.inference import FormatInference
from pipeline.sources.typing.schema import Selection
from pipeline.sources.typing.syntax import tables_in
from pipeline.sources.usage import Usage
from pipeline.sql_rendering import backquoted, render


class _SparkConverter(Converter):
    @contextmanager
    def _inferences(self, fields: Iterable[Field], limit: int | None) -> Iterator[list[FormatInference]]:
        """Take no sample: each format is checked on all rows, in Spark."""
        fields = list(fields)
        select = render("spark/all_values", relation=self.rows.relation, fields=fields)
        view, _ = self._session.create("view", "(sample)", select)
        yield [
            FormatInference(self._session, self.rows, field, view, f"cell_{i}", True) for i, field in enumerate(fields)
        ]


class SparkSources(Sources):
    _converter_class = _SparkConverter

    def __init__(self, config: Config, duck: Duck, session: SparkSession) -> None:
        super().__init__(config, duck.connection, duck.scratch)
        self._session = self._mirror = SchemaMirror(duck, session)

    def open(self, name: str, needs: Needs) -> Table:
        return self._in_spark(name, super().open(name, needs))

    def _staged_table(self, name: str, needs: Needs, any_case: bool) -> Table:
        return self._in_spark(name, super()._staged_table(name, needs, any_case))

    def _in_spark(self, name: str, table: Table) -> Table:
        @cache
        def sql(text: str) -> str:
            with self._as_data_errors(name):
                return already_translated(self._mirror.translator.expression(text, table.relation))

        def id(identifier: Id) -> Id:
            return replace(identifier, sql=sql(identifier.sql))

        return replace(
            table,
            unit=table.unit and id(table.unit),
            time=table.time and replace(table.time, sql=sql(table.time.sql)),
            key=table.key and id(table.key),
            updated=table.updated and sql(table.updated),
            units=table.units and sql(table.units),
            ids={column: id(identifier) for column, identifier in table.ids.items()},
            labels={column: sql(text) for column, text in table.labels.items()},
            conditions={written: sql(text) for written, text in table.conditions.items()},
            numbers={written: sql(text) for written, text in table.numbers.items()},
            values={written: sql(text) for written, text in table.values.items()},
            currencies={
                written: {column: sql(text) for column, text in columns.items()}
                for written, columns in table.currencies.items()
            },
        )

    def describe(self, name: str, fields: Sequence[str] = (), *, leaves: bool = True) -> Table:
        """Leave text columns as text, since inferring their types would cost a scan for each column."""
        return self._table(name, Selection(others=Usage(), fields=tuple(fields)))

    def _read(self, name: str) -> Rows:
        source = self._config.sources[name]
        if source.held or source.frame:
            raise only_duckdb(f"Source {name} is a frame")
        if source.database:
            raise only_duckdb(f"Source {name} has a `database`")
        if source.path:
            return read_lake(self._mirror, self._config.folder, source)
        return self._from_catalog(source.table) if source.table else super()._read(name)

    def _from_catalog(self, table: str) -> Rows:
        try:
            parts = exp.to_table(table, dialect="spark" if "`" in table else "duckdb").parts
        except SqlglotError:
            raise DataError(f'table {table} is no name of a table. Put an odd name in quotes: sales."a b".') from None
        return self._mirror.adopt(".".join(backquoted(part.name) for part in parts), f"table {table}")

    def _read_query(self, name: str, query: str) -> Rows:
        """Read a source's `sql`. A table that is not another source is looked up in Spark's catalog."""
        mentioned = {table.path for table in tables_in(query)}
        others = [other for other in self._config.sources if other != name]
        wanted = {path for path in mentioned if len(path) > 1 or not matching(path[0], others)}
        tree = sqlglot.parse_one(query, "duckdb")
        setup: list[str] = []
        for table in list(tree.find_all(exp.Table)):
            if not isinstance(table.this, exp.Identifier):
                raise only_duckdb(f"{self._origin(name)} reads from {table.this.sql('duckdb')}")
            if tuple(part.name for part in table.parts) in wanted:
                rows = self._from_catalog(exp.table_name(table, "duckdb", identify=True))
                alias = table.args.get("alias") or exp.TableAlias(this=table.this)
                table.replace(exp.Table(this=exp.parse_identifier(rows.relation, "duckdb"), alias=alias))
                setup += rows.setup
        rows = super()._read_query(name, tree.sql("duckdb") if setup else query)
        return replace(rows, setup=(*setup, *rows.setup))

    @contextmanager
    def _as_data_errors(self, name: str) -> Iterator[None]:
        origin = self._origin(name)
        try:
            with super()._as_data_errors(name):
                yield
        except (*SPARK_ERRORS, SqlglotError) as error:
            raise DataError(summary_of(error), public=without_values(summary_of(error))).within(origin) from None
        except SparkError as error:
            raise DataError(str(error), public=error.public).within(origin) from None
