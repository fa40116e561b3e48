"""Translates explicit and implicit casts so that Spark gives DuckDB's values."""

from collections.abc import Callable
from typing import Literal

from sqlglot import exp

from pipeline.engines.spark.dialect.allowlist import Untranslatable
from pipeline.engines.spark.dialect.statements import SqlTemplate

Kind = Literal[
    "whole", "decimal", "float", "double", "text", "flag", "date", "local", "instant", "span", "bytes", "uuid", "null",
    "list", "map", "struct", "unknown",
]  # fmt: skip
KindOf = Callable[[exp.Expr], Kind]

TIMES = ("date", "local", "instant")
_NUMBERS = ("whole", "decimal", "float", "double")
# Java writes 1.0E7 and NaN where DuckDB writes 10000000.0 and nan.
_FRACTION_AS_TEXT = (
    r"case when abs($) >= 1e-4 and abs($) < 1e16"
    r" then regexp_replace(string(cast(string($) as decimal(38, 21))), '(?<=\\d)0+\\z', '')"
    r" else regexp_replace(regexp_replace(regexp_replace(replace(lower(string($)), 'infinity', 'inf'),"
    r" '\\.0e', 'e'), 'e(?=\\d)', 'e+'), '(?<=e[-+])(?=\\d\\z)', '0') end"
)
_AS_TEXT = {
    **dict.fromkeys(("text", "whole", "decimal", "flag", "date", "local", "bytes", "uuid", "null"), "string($)"),
    **dict.fromkeys(("float", "double"), _FRACTION_AS_TEXT),
    "instant": "concat(string($), '+00')",
}
# Java would read 7d and 7f as 7.
_NO_SUFFIX = r"if($ rlike '[\\d.][dDfF]\\s*\\z', concat($, ' as a number'), $)"
_UUID = r"regexp_replace(lower(hex({this})), '(.{{8}})(....)(....)(....)', '$1-$2-$3-$4-')"
_ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.IntDiv, exp.Mod)
_COMPARISONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.NullSafeEQ, exp.NullSafeNEQ, exp.Between, exp.In)


def explicit_cast(node: exp.Cast, kind_of: KindOf) -> SqlTemplate | None:
    cast = "try_cast" if isinstance(node, exp.TryCast) else "cast"
    source, target = kind_of(node.this), kind_of(node)
    if isinstance(node.this, exp.Explode):
        # Spark allows no function around `explode`. Only the keys of maps are cast in this way.
        return "{this}"
    if target == "text" and source in _AS_TEXT:
        return None if source == "text" and not node.to.expressions else _AS_TEXT[source].replace("$", "{this}")
    if target == "whole" and source in ("text", "decimal", "float", "double"):
        # Spark cuts the fraction off. DuckDB rounds it: to even from floating point, else away from 0.
        rounded = {"text": f"round({cast}({{this}} as decimal(38, 10)))", "decimal": "round({this})"}
        return f"{cast}({rounded.get(source, 'rint({this})')} as {{to}})"
    if target in ("float", "double") and source == "text" and not node.this.is_string:
        return f"{cast}({_NO_SUFFIX.replace('$', '{this}')} as {{to}})"
    if target == "decimal" and source in ("float", "double"):
        # Spark rounds the number as it is printed, which takes 1.005 up.
        scale = f"1e{node.to.expressions[1].name if len(node.to.expressions) > 1 else 0}"
        return f"{cast}(round({{this}} * {scale}) / {scale} as {{to}})"
    if (source, target) == ("bytes", "uuid"):
        return _UUID
    alike = ((*_NUMBERS, "flag"), TIMES)
    if any(target in kinds and source in (*kinds, "text", "null") for kinds in alike):
        return None
    raise Untranslatable(node)


def implicit_cast(node: exp.Expr, kind_of: KindOf) -> SqlTemplate | None:
    """Return the cast that DuckDB would apply to a node as an operand of its parent, if Spark would not."""
    parent = node.parent
    if isinstance(parent, exp.DPipe | exp.Concat | exp.ConcatWs):
        if (kind := kind_of(node)) not in _AS_TEXT:
            raise Untranslatable(parent)
        return None if kind == "text" else _AS_TEXT[kind].replace("$", "{self}")
    if not isinstance(parent, _ARITHMETIC + _COMPARISONS) or node.arg_key == "query":
        return None
    kinds = {kind_of(part) for part in parent.iter_expressions() if not isinstance(part, exp.Literal)}
    if "float" in kinds and "double" not in map(kind_of, parent.iter_expressions()):
        # Spark would widen the float, and 0.1 as a float is more than 0.1.
        return None if kind_of(node) == "float" else "float({self})"
    if isinstance(parent, exp.Add | exp.Sub | exp.Mul) and node.arg_key == "this" and kind_of(parent) == "whole":
        # DuckDB picks a type that is wide enough more often than Spark does.
        return "bigint({self})" if kind_of(node) == "whole" else None
    return None
