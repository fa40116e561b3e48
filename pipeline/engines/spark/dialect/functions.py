"""Corrects the operators and functions to which sqlglot would silently give another meaning on Spark."""

import re

from sqlglot import exp

from pipeline.engines.spark.dialect import casts, times
from pipeline.engines.spark.dialect.allowlist import Untranslatable
from pipeline.engines.spark.dialect.casts import KindOf
from pipeline.engines.spark.dialect.statements import SqlTemplate

_LN = "if({0} = 0, double('-inf'), if({0} < 0, double('nan'), ln({0})))"
_ALWAYS: dict[type[exp.Expr], SqlTemplate] = {
    exp.IsInf: "(abs({this}) = double('inf'))",
    exp.IsNan: "(double({this}) = double('nan'))",
    exp.Avg: "avg(double({this}))",
    exp.Ln: _LN.format("{this}"),
    # DuckDB passes over rows whose value is null.
    exp.ArgMin: "min_by({this}, if({this} is null, null, {expression}))",
    exp.ArgMax: "max_by({this}, if({this} is null, null, {expression}))",
    exp.Left: "left({this}, if({expression} < 0, length({this}) + {expression}, {expression}))",
    exp.Right: "right({this}, if({expression} < 0, length({this}) + {expression}, {expression}))",
    exp.ArrayContains: "if({expression} is null, null, array_position({this}, {expression}) > 0)",
    exp.JSONKeys: "json_object_keys({this})",
}


def typed_template(node: exp.Expr, kind_of: KindOf) -> SqlTemplate | None:
    """Return a node's template, or None if sqlglot is right. Raise Untranslatable if this use has no translation."""
    if isinstance(node, exp.Cast):
        return casts.explicit_cast(node, kind_of)
    if isinstance(node, exp.Avg) and isinstance(node.this, exp.Distinct):
        raise Untranslatable(node)
    return (
        _ALWAYS.get(type(node)) or _number(node, kind_of) or _text(node, kind_of) or times.typed_template(node, kind_of)
    )


def _number(node: exp.Expr, kind_of: KindOf) -> SqlTemplate | None:
    match node:
        case exp.IntDiv() if kind_of(node) == "whole":
            return None
        case exp.Div() | exp.IntDiv() if kind_of(node) in ("float", "double"):
            # DuckDB divides in floating point, and by 0 as well.
            safe = node.expression.is_number and node.expression.to_py()
            quotient = "double({this}) / {expression}"
            whole = quotient if safe else f"if({{expression}} = 0, {{this}} * double('inf'), {quotient})"
            return f"{kind_of(node)}({whole})"
        case exp.Div() | exp.IntDiv():
            raise Untranslatable(node)
        case exp.Round() if kind_of(node) in ("float", "double") and node.args.get("decimals"):
            # Spark rounds the number as it is printed, which takes 1.005 up.
            return f"{kind_of(node)}(round({{this}} * pow(10, {{decimals}})) / pow(10, {{decimals}}))"
        case exp.Floor() | exp.Ceil() if kind_of(node) in ("float", "double"):
            return f"if(abs({{this}}) < 1e16, {kind_of(node)}({{self}}), {{this}})"
        case exp.Sign():
            return "int({self})"
        case exp.Log() if node.expression:
            return f"({_LN.format('{expression}')} / ln({{this}}))"
        case exp.Log():
            return f"if({{this}} > 0, log10({{this}}), {_LN.format('{this}')})"
    return None


def _text(node: exp.Expr, kind_of: KindOf) -> SqlTemplate | None:
    match node:
        case exp.Like() | exp.ILike() if not isinstance(node.parent, exp.Escape):
            # To DuckDB a backslash escapes nothing.
            operator = f"{'not ' if node.args.get('negate') else ''}{node.key}"
            plain = node.expression.is_string and "\\" not in node.expression.name
            return None if plain else rf"({{this}} {operator} replace({{expression}}, '\\', '\\\\'))"
        case exp.RegexpLike() | exp.RegexpFullMatch() | exp.RegexpExtract() | exp.RegexpReplace():
            return _regexp(node)
        case exp.Length() if kind_of(node.this) == "list":
            return "size({this})"
        case exp.Substring() if not all(_is_positive(node.args.get(part)) for part in ("start", "length")):
            raise Untranslatable(node)
        case exp.Chr():
            return _character(node)
        case exp.JSONExtractScalar():
            return _json_field(node)
        case exp.Bracket() if kind_of(node.this) == "map":
            return "try_element_at({this}, {0})"
        case exp.Bracket() if kind_of(node.this) == "list":
            return "try_element_at({this}, nullif(int({0}), 0))"
        case exp.Bracket() if kind_of(node.this) != "struct":
            raise Untranslatable(node)
    return None


def _is_positive(node: exp.Expr | None) -> bool:
    return node is None or (node.is_int and node.to_py() > 0)


def _character(node: exp.Chr) -> SqlTemplate:
    if not node.expressions[0].is_int:
        raise Untranslatable(node)
    return f"'\\U{int(node.expressions[0].name):08x}'"


def _regexp(node: exp.Expr) -> SqlTemplate:
    """Translate a regex call. RE2 and Java agree on patterns, except for classes such as [:alpha:] and nested ones."""
    given = (node.args.get(part) for part in ("flag", "options", "modifiers", "parameters"))
    flags = "".join(flag.name for flag in given if flag)
    if not node.expression.is_string or re.search(r"\[:|&&|\[\^?\[", node.expression.name) or set(flags) - set("gic"):
        raise Untranslatable(node)
    pattern = f"concat('{'(?iu)' if 'i' in flags else ''}(?:', {{expression}}, ')')"
    if isinstance(node, exp.RegexpExtract):
        return f"regexp_extract({{this}}, {pattern}, {{group}})"
    if isinstance(node, exp.RegexpReplace):
        replacement = node.args["replacement"]
        anchored = re.fullmatch(r"\^[^|]*|[^|]*[^\\|]\$", node.expression.name)
        if not replacement.is_string or re.search(r"[\\$]", replacement.name) or not ("g" in flags or anchored):
            raise Untranslatable(node)
        return f"regexp_replace({{this}}, {pattern}, {{replacement}})"
    whole = isinstance(node, exp.RegexpFullMatch)
    return rf"({{this}} rlike concat('\\A', {pattern}, '\\z'))" if whole else f"({{this}} rlike {pattern})"


def _json_field(node: exp.JSONExtractScalar) -> SqlTemplate | None:
    if isinstance(node.expression, exp.JSONPath):
        return None
    if not (node.expression.is_string and re.fullmatch(r"/[^/~'?{}\\]+", node.expression.name)):
        raise Untranslatable(node)
    return f"get_json_object({{this}}, '$[\\'{node.expression.name[1:]}\\']')"
