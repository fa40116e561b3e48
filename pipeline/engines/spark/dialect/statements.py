"""Translates the files of sql/ to Spark's SQL, and holds the template mechanism that the whole package uses."""

import re
from collections.abc import Iterable
from functools import lru_cache

import sqlglot
from sqlglot import exp
from sqlglot.errors import ErrorLevel

from pipeline.sql_rendering import literal

_SPACES = r"' \u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000'"
FUNCTIONS = {
    "epoch_us": "unix_micros(cast({0} as timestamp))",
    # Spark has no such function, so there an accent that is composed in two ways makes two values of a segment.
    "nfc_normalize": "{0}",
    "hash": "xxhash64({0})",
    "error": "raise_error({0})",
    "isfinite": "(abs(cast({0} as double)) < double('inf'))",
    "octet_length": "octet_length({0})",
    "strlen": "octet_length({0})",
    "make_timestamptz": "timestamp_micros({0})",
    "to_seconds": "(interval 1 second * {0})",
    "json_valid": "(json_object_keys({0}) is not null)",
}
"""The templates of the one-argument functions that sqlglot does not know."""

SqlTemplate = str
"""Spark's SQL for a node, as a format string. {this} and the like stand for the node's sqlglot arguments, {0} for the
first in its list of expressions, and {self} for the whole node as sqlglot writes it."""


def already_translated(sql: str) -> str:
    """Wrap an expression in Spark's SQL, so that it can be put into a file of sql/ and pass `translate` unchanged."""
    fenced = sql if re.fullmatch("`[^`]+`", sql) else f"({sql})"
    return f"in_spark({literal(fenced)})"


@lru_cache(maxsize=256)
def translate(select: str) -> str:
    tree = sqlglot.parse_one(select, "duckdb")
    for node in list(tree.walk()):
        _distribute(node)
    return to_spark(
        tree, [(node, template) for node in tree.walk() if (template := _element(node) or untyped_template(node))]
    )


def _element(node: exp.Expr) -> SqlTemplate | None:
    """Translate list indexing. Spark counts from 0, which sqlglot allows for only if it knows that it has a list."""
    match node:
        case exp.Bracket(this=exp.Column() | exp.Dot(), expressions=[exp.Literal(is_int=True)]):
            return "try_element_at({this}, {0})"
    return None


def untyped_template(node: exp.Expr) -> SqlTemplate | None:
    """Return the template of a node whose translation needs no types, or None if sqlglot is right."""
    match node:
        case exp.Anonymous() if node.name == "in_spark":
            return str(node.expressions[0].name).replace("{", "{{").replace("}", "}}")
        case exp.Anonymous() if len(node.expressions) == 1:
            return FUNCTIONS.get(node.name.lower())
        case exp.Trim() if not node.expression:
            # DuckDB trims every kind of space, and Spark only the plain one.
            return f"trim({node.args.get('position') or 'both'} {_SPACES} from {{this}})"
        case exp.Length(this=exp.ArrayFilter()):
            # DuckDB has one function for the length of a text and of a list.
            return "size({this})"
        case exp.DataType() if node.is_type("int128"):
            return "decimal(38, 0)"
    return None


def to_spark(tree: exp.Expr, templates: Iterable[tuple[exp.Expr, SqlTemplate]], pretty: bool = True) -> str:
    """Write a tree as Spark's SQL. `templates` lists parents first, and a node's outer template before its inner."""
    for select in list(tree.find_all(exp.Select)):
        _without_qualify(select)
    for step in tree.find_all(exp.CTE):
        step.set("materialized", None)
    for clause in tree.find_all(exp.Where, exp.Having):
        # In `from rows where (flag)`, Spark takes `where` for an alias and `flag` for the name of its column.
        clause.set("this", clause.this.unnest() if isinstance(clause.this, exp.Paren) else clause.this)
    holder = exp.Tuple(expressions=[tree])
    current: dict[int, exp.Expr] = {}
    for original, template in reversed(list(templates)):
        node = current.get(id(original), original)
        parts = {key: _part(part) for key, part in node.args.items() if f"{{{key}}}" in template}
        whole = _spark(node) if "{self}" in template else ""
        text = template.format(*map(_part, node.expressions), **parts, self=whole)
        current[id(original)] = node.replace(exp.Var(this=text))
    return _spark(holder.expressions[0], pretty)


def _spark(node: exp.Expr, pretty: bool = False) -> str:
    return node.sql("spark", pretty=pretty, max_text_width=110, comments=pretty, unsupported_level=ErrorLevel.RAISE)


def _part(node: exp.Expr) -> str:
    return f"({_spark(node)})" if isinstance(node, exp.Binary | exp.Predicate | exp.Not) else _spark(node)


def _distribute(node: exp.Expr) -> None:
    """Rewrite what would bring all rows to one executor, and rename each step.NAME to the view step_NAME."""
    match node:
        case exp.Table() if node.db == "step":
            node.set("alias", node.args.get("alias") or exp.TableAlias(this=node.this.copy()))
            node.set("this", exp.to_identifier(f"step_{node.name}"))
            node.set("db", None)
        case exp.Window(this=exp.RowNumber()) if not (node.args.get("order") or node.args.get("partition_by")):
            # These numbers are distinct but large, so they cannot be narrowed.
            numbering = node.parent if isinstance(node.parent, exp.Cast) else node
            numbering.replace(exp.Anonymous(this="monotonically_increasing_id"))
        case exp.Select() if node.parent and not node.args.get("limit"):
            node.set("order", None)


def _without_qualify(select: exp.Select) -> None:
    """Rewrite `qualify` as a subquery. sqlglot's own rewrite leaves its helper column in a `select *`."""
    if qualify := select.args.get("qualify"):
        outer = ("qualify", "with_", "distinct", "order", "limit", "offset")
        inner = exp.Select(**{key: select.args.pop(key) for key in list(select.args) if key not in outer})
        inner.append("expressions", exp.Alias(this=qualify.this, alias=exp.to_identifier("qualifies")))
        select.set("qualify", None)
        select.set("expressions", [exp.Star(except_=[exp.column("qualifies")])])
        select.set("from_", exp.From(this=inner.subquery("candidates", copy=False)))
        select.set("where", exp.Where(this=exp.column("qualifies")))
