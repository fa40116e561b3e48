"""Translates date and time functions, for a Spark session whose time zone is UTC."""

import re

from sqlglot import exp

from pipeline.engines.spark.dialect.allowlist import Untranslatable
from pipeline.engines.spark.dialect.casts import TIMES, KindOf
from pipeline.engines.spark.dialect.statements import SqlTemplate

_PARTS = {part: part + "($)" for part in ("year", "quarter", "month", "day", "hour", "minute", "second")} | {
    "week": "weekofyear($)",
    "doy": "dayofyear($)",
    "dow": "(dayofweek($) - 1)",
    "isodow": "(weekday($) + 1)",
    "epoch": "(unix_micros(cast($ as timestamp)) / 1e6)",
}
_CODES = {"Y": "yyyy", "y": "yy", "m": "MM", "d": "dd", "H": "HH", "I": "hh", "M": "mm", "S": "ss", "p": "a"} | {
    "f": "SSSSSS",
    "n": "SSSSSSSSS",
    "b": "MMM",
    "B": "MMMM",
}
"""The Java pattern for each strptime code."""
# Of an hour that comes twice, DuckDB takes the second and Java the first.
_LATER = "to_utc_timestamp(cast($ as timestamp) + interval 2 hours, @) - interval 2 hours"
_FROM_WALL = (
    f"if(from_utc_timestamp({_LATER}, @) = cast($ as timestamp), {_LATER}, to_utc_timestamp(cast($ as timestamp), @))"
)
_TO_WALL = "cast(from_utc_timestamp($, @) as timestamp_ntz)"


def typed_template(node: exp.Expr, kind_of: KindOf) -> SqlTemplate | None:
    function = node.name.lower() if isinstance(node, exp.Anonymous) else ""
    match node:
        case exp.Add() | exp.Sub():
            return _sum(node, kind_of)
        case exp.TimeToUnix():
            return _part(node, "epoch", "{this}", kind_of(node.this))
        case exp.Week():
            return _part(node, "week", "{this}", kind_of(node.this))
        case exp.Extract():
            return _part(node, node.name, "{expression}", kind_of(node.expression))
        case exp.Anonymous() if function in ("date_part", "datepart"):
            return _part(node, node.expressions[0].name, "{1}", kind_of(node.expressions[1]))
        case exp.DateDiff():
            # DuckDB counts the boundaries that are crossed, and Spark the whole units that pass.
            unit = _unit(node, but="week")
            return f"timestampdiff({unit}, date_trunc('{unit}', {{expression}}), date_trunc('{unit}', {{this}}))"
        case exp.DateTrunc() | exp.TimestampTrunc():
            kind = "timestamp" if kind_of(node) == "instant" else "timestamp_ntz"
            return f"cast(date_trunc('{_unit(node)}', {{this}}) as {kind})"
        case exp.AtTimeZone():
            return _in_zone(node, "{this}", "{zone}", kind_of(node.this))
        case exp.Anonymous() if function == "timezone" and len(node.expressions) == 2:
            return _in_zone(node, "{1}", "{0}", kind_of(node.expressions[1]))
        case exp.UnixToTime() if not node.args.get("scale"):
            return "timestamp_micros(bigint(rint({this} * 1e6)))"
        case exp.UnixToTime() if kind_of(node.this) in TIMES:
            return "unix_millis(cast({this} as timestamp))"
        case exp.UnixToTime():
            return "cast({self} as timestamp_ntz)"
        case exp.TimeToStr():
            return f"date_format({{this}}, {_pattern(node, node.args['format'], reading=False)})"
        case exp.StrToTime():
            return _parsed(node, "try_" if node.args.get("safe") else "", "{this}", node.args["format"])
        case exp.Anonymous() if function == "try_strptime":
            return _parsed(node, "try_", "{0}", node.expressions[1])
    return None


def _sum(node: exp.Add | exp.Sub, kind_of: KindOf) -> SqlTemplate | None:
    kinds, sign = (kind_of(node.this), kind_of(node.expression)), "+" if isinstance(node, exp.Add) else "-"
    if "unknown" in kinds:
        raise Untranslatable(node)
    return {
        ("date", "date"): "datediff({this}, {expression})",
        ("date", "whole"): f"({{this}} {sign} int({{expression}}))",
        ("whole", "date"): "(int({this}) + {expression})",
        ("date", "span"): f"(cast({{this}} as timestamp_ntz) {sign} {{expression}})",
    }.get(kinds)


def _part(node: exp.Expr, part: str, time: str, kind: str) -> SqlTemplate:
    if (part.lower(), kind) == ("epoch", "span"):
        return f"double(cast(cast({time} as interval day to second) as decimal(38, 6)))"
    if part.lower() not in _PARTS or kind not in TIMES:
        raise Untranslatable(node)
    return _PARTS[part.lower()].replace("$", time)


def _unit(node: exp.Expr, but: str = "") -> str:
    unit = node.args["unit"].name.lower().removesuffix("s")
    if unit not in {"year", "quarter", "month", "week", "day", "hour", "minute", "second", "millisecond"} - {but}:
        raise Untranslatable(node)
    return str(unit)


def _in_zone(node: exp.Expr, time: str, zone: str, kind: str) -> SqlTemplate:
    if kind not in ("local", "instant"):
        raise Untranslatable(node)
    return (_FROM_WALL if kind == "local" else _TO_WALL).replace("$", time).replace("@", zone)


def _parsed(node: exp.Expr, attempt: str, text: str, formats: exp.Expr) -> SqlTemplate:
    listed = formats.expressions if isinstance(formats, exp.Array) else [formats]
    tries = [f"try_to_timestamp(trim({text}), {_pattern(node, each, reading=True)})" for each in listed]
    tries[-1] = attempt + tries[-1].removeprefix("try_")
    kind = "timestamp" if any("%z" in each.name for each in listed) else "timestamp_ntz"
    return f"cast(coalesce({', '.join(tries)}) as {kind})"


def _pattern(node: exp.Expr, written: exp.Expr, reading: bool) -> str:
    """Convert a strptime format to a quoted Java pattern. strptime reads 3 for 03, except between other numbers."""
    codes = _CODES | ({"z": "[XXX][XX][X]"} if reading else {"a": "EEE", "A": "EEEE"})
    packed = re.search(r"%[YymdHIMS]%[YymdHIMS]", written.name)
    pattern = ""
    for unpadded, code, plain in re.findall(r"%(-?)(.?)|([^%]+)", written.name):
        if not written.is_string or re.search(r"['\"\\{}]", plain) or not (plain or code in codes):
            raise Untranslatable(node)
        short = code and code in "mdHIMS" and (unpadded or (reading and not packed))
        pattern += f"\\'{plain}\\'" if plain else codes[code][0] if short else codes[code]
    return f"'{pattern}'"
