"""Mirrors each Spark relation as an empty DuckDB view with the same schema.

pipeline.sources parses and types SQL on the mirrors, so names, types and messages are the same on both engines. Every
query that needs rows runs on Spark.
"""

import re
from typing import Any

from pyspark.sql import SparkSession
from pyspark.sql import types as spark

from pipeline.engines.duck import Duck
from pipeline.engines.spark import SparkError
from pipeline.engines.spark.connection import SPARK_ERRORS, summary_of
from pipeline.engines.spark.dialect.expressions import Translator
from pipeline.sources.session import Rows, Session
from pipeline.sql_rendering import backquoted, name, render

_SPELT_OTHERWISE = {"timestamp": "timestamptz", "timestamp_ntz": "timestamp", "binary": "blob", "void": "integer"}
_FOR_DUCKDB = ("parquet_columns", "misread")
"""The files of sql/sources/ that need no rows from Spark, and so run in DuckDB."""
_NANOSECONDS = re.compile(r"(timestamp_[nl]tz)\(\d\)")


def fetch(session: SparkSession, sql: str) -> list[tuple[Any, ...]]:
    try:
        return [tuple(row) for row in session.sql(sql).collect()]
    except SPARK_ERRORS as error:
        raise SparkError(summary_of(error)) from None


class SchemaMirror(Session):
    def __init__(self, duck: Duck, session: SparkSession) -> None:
        super().__init__(duck.connection, duck.scratch)
        self.spark = session
        self.translator = Translator(duck.connection)

    def fetch(self, file: str, **values: Any) -> list[tuple[Any, ...]]:
        if file in _FOR_DUCKDB:
            return super().fetch(file, **values)
        return fetch(self.spark, self.translator.query(render(f"sources/{file}", **values)))

    def create(self, kind: str, stem: str, query: str) -> tuple[str, str]:
        relation, _ = super().create("view", stem, query)
        return relation, self._view(relation, self.translator.query(query))

    def adopt(self, table: str, origin: str, setup: tuple[str, ...] = ()) -> Rows:
        """Mirror a Spark table or view, given its name in Spark and the statements that created it."""
        types = {row[0]: row[1] for row in fetch(self.spark, f"describe query select * from {table}")}
        columns = [
            f"cast({backquoted(column)} as {coarser}) as {backquoted(column)}"
            if coarser != kind
            else backquoted(column)
            for column, kind in types.items()
            for coarser in [_NANOSECONDS.sub(r"\1", kind)]
        ]
        select = f"select {', '.join(columns)} from {table}"
        fields = self.spark.sql(select).schema.fields
        empty = ", ".join(f"cast(null as {_in_duckdb(field.dataType)}) as {name(field.name)}" for field in fields)
        relation, _ = super().create("view", "table (spark)", f"select {empty} limit 0")
        return Rows(relation, self.columns(relation), (*setup, self._view(relation, select)), origin)

    def new_name(self, stem: str) -> str:
        return backquoted(self._unique(f"{stem} (spark)"))

    def _view(self, relation: str, select: str) -> str:
        bare = relation[1:-1].replace('""', '"')
        statement = f"create or replace temporary view {backquoted(bare)} as\n{select}"
        fetch(self.spark, statement)
        return statement


def _in_duckdb(kind: spark.DataType) -> str:
    match kind:
        case spark.StructType():
            return f"struct({', '.join(f'{name(field.name)} {_in_duckdb(field.dataType)}' for field in kind.fields)})"
        case spark.ArrayType():
            return f"{_in_duckdb(kind.elementType)}[]"
        case spark.MapType():
            return f"map({_in_duckdb(kind.keyType)}, {_in_duckdb(kind.valueType)})"
        case spark.StringType() | spark.VarcharType() | spark.CharType():
            return "varchar"
        case spark.NumericType() | spark.BooleanType() | spark.DateType():
            return kind.simpleString()
    # A column of any other type may exist, so it gets a type that no expression accepts.
    return _SPELT_OTHERWISE.get(kind.simpleString(), "union(unreadable boolean)")
