"""Lists the SQL syntax and functions that are known to translate faithfully to Spark. Anything else is refused."""

from sqlglot import exp

from pipeline.engines.spark.dialect.statements import FUNCTIONS

_SYNTAX = """
    Add Alias And Between Boolean Bracket Case Cast Column CTE DataType DataTypeParam Distinct Div Dot DPipe EQ Escape
    Except Exists Filter From Group GT GTE Having Identifier If ILike In IntDiv Intersect Interval Is Join JSONPath
    JSONPathKey JSONPathRoot JSONPathSubscript Like Limit Literal LT LTE Mod Mul Neg NEQ Not Null NullSafeEQ NullSafeNEQ
    Or Order Ordered Paren Qualify Select Star Sub Subquery Table TableAlias TryCast Tuple Union Values Var Where Window
    WindowSpec With Array BitwiseAnd BitwiseOr
"""
_FUNCTIONS = """
    Abs Ceil Coalesce Exp Floor Greatest IsInf IsNan Least Ln Log Nullif Pow Round Sign Sqrt
    Chr Concat ConcatWs Contains EndsWith Left Length Lower MD5 Replace Right SplitPart StartsWith StrPosition Substring
    Translate Trim Upper RegexpExtract RegexpFullMatch RegexpLike RegexpReplace
    AtTimeZone Date DateDiff DateTrunc Day DayOfMonth DayOfWeek DayOfWeekIso DayOfYear Extract Hour Minute Month Quarter
    StrToTime TimestampTrunc TimeToStr TimeToUnix UnixToTime Week Year
    ArrayContains Explode JSONExtractScalar JSONKeys MapKeys
    ArgMax ArgMin Avg Count CountIf DenseRank FirstValue Lag LastValue Lead LogicalAnd LogicalOr Max Min
    Rank RowNumber Sum
"""
_NODES = frozenset(getattr(exp, name) for name in (_SYNTAX + _FUNCTIONS).split())
_UNKNOWN_TO_SQLGLOT = {
    *FUNCTIONS.keys() - {"hash", "nfc_normalize"},
    "date_part",
    "datepart",
    "timezone",
    "try_strptime",
}
_DUCKDB_ONLY: dict[type[exp.Expr], tuple[str, ...]] = {
    exp.Star: ("replace", "rename", "ilike"),
    exp.Join: ("method",),
    exp.Union: ("by_name",),
    exp.Distinct: ("on",),
    exp.In: ("field",),
    exp.ArgMax: ("count",),
    exp.ArgMin: ("count",),
    exp.Max: ("expressions",),
    exp.Min: ("expressions",),
}
"""The DuckDB-only arguments that an allowed node must not have."""


class Untranslatable(Exception):
    """Spark has nothing that is known to mean the same as this node."""

    def __init__(self, node: exp.Expr) -> None:
        super().__init__(node.sql("duckdb", normalize_functions="lower"))


def is_allowed(node: exp.Expr) -> bool:
    if isinstance(node, exp.Anonymous):
        return node.name.lower() in _UNKNOWN_TO_SQLGLOT
    return type(node) in _NODES and not any(node.args.get(part) for part in _DUCKDB_ONLY.get(type(node), ()))
