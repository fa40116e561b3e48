"""Translates the SQL of sources and users to Spark's. DuckDB supplies the type of each part, from empty tables."""

import re
from collections.abc import Iterator
from copy import deepcopy

import duckdb
import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from pipeline.engines.spark import SparkError
from pipeline.engines.spark.dialect import casts, functions
from pipeline.engines.spark.dialect.allowlist import Untranslatable, is_allowed
from pipeline.engines.spark.dialect.statements import SqlTemplate, to_spark, untyped_template

_KINDS: dict[casts.Kind, str] = {
    "whole": r"U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)",
    "decimal": r"DECIMAL\(.*\)",
    "float": "FLOAT",
    "double": "DOUBLE",
    "text": "VARCHAR|JSON",
    "flag": "BOOLEAN",
    "date": "DATE",
    "local": r"TIMESTAMP(_\w+)?",
    "instant": "TIMESTAMP WITH TIME ZONE",
    "span": "INTERVAL",
    "bytes": "BLOB",
    "uuid": "UUID",
    "null": '"NULL"',
    "list": r".*\]",
    "map": r"MAP\(.*",
    "struct": r"STRUCT\(.*",
}
_ADVICE = "Write it another way, or make a view with Spark's own SQL in engine.setup and name that as the `table`."


class Translator:
    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        """`connection` has every relation that the SQL names, and needs none of their rows."""
        self._connection = connection
        self._kinds: dict[str, casts.Kind | None] = {}

    def query(self, sql: str) -> str:
        return self._translate(sql, whole=True)

    def expression(self, sql: str, relation: str) -> str:
        return self._translate(f"select {sql}\nfrom {relation}", whole=False)

    def _translate(self, sql: str, whole: bool) -> str:
        try:
            select = sqlglot.parse_one(sql, "duckdb")
            tree = select if whole else select.expressions[0].unnest()
            return to_spark(tree, list(self._templates(tree)), pretty=whole)
        except Untranslatable as part:
            raise SparkError(f"`{part}` has no sure translation for Spark. {_ADVICE}") from None
        except SqlglotError as error:
            reason = str(error).partition(". Line ")[0].splitlines()[0].rstrip(".")
            raise SparkError(f"its SQL cannot be translated for Spark: {reason}. {_ADVICE}") from None

    def _templates(self, tree: exp.Expr) -> Iterator[tuple[exp.Expr, SqlTemplate]]:
        for node in tree.walk(prune=lambda node: isinstance(node, exp.DataType)):
            if not is_allowed(node):
                raise Untranslatable(node)
            for template in (
                casts.implicit_cast(node, self._kind),
                untyped_template(node) or functions.typed_template(node, self._kind),
            ):
                if template:
                    yield node, template

    def _kind(self, node: exp.Expr) -> casts.Kind:
        if node.is_string:
            return "text"
        # Neither probe binds a column of an outer query.
        return next(filter(None, map(self._describe, _probes(node))), "unknown")

    def _describe(self, sql: str) -> casts.Kind | None:
        if sql not in self._kinds:
            try:
                type_name = self._connection.execute(f"describe {sql}").fetchall()[-1][1]
            except (duckdb.BinderException, duckdb.ParserException):
                type_name = ""
            self._kinds[sql] = next((kind for kind, types in _KINDS.items() if re.fullmatch(types, type_name)), None)
        return self._kinds[sql]


def _probes(node: exp.Expr) -> Iterator[str]:
    """Yield queries whose last column is the node: first alone, then with the aliases and groups that it may need."""
    select = node.parent_select or exp.Select()
    for parts in (("from_", "joins"), ("from_", "joins", "expressions", "group")):
        probe = exp.Select(**{part: deepcopy(select.args.get(part)) for part in parts})
        probe.append("expressions", node.copy())
        holder = node.parent
        while holder:
            if holder.args.get("with_"):
                probe = exp.select("*").from_(probe.subquery(copy=False), copy=False)
                probe.set("with_", holder.args["with_"].copy())
            holder = holder.parent
        yield probe.sql("duckdb", copy=False)
