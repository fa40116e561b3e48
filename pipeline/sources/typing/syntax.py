"""Parses users' SQL with sqlglot, to find which columns and tables it names and what it uses each column as."""

import re
from collections.abc import Iterator
from typing import ClassVar

import duckdb
import sqlglot
from sqlglot import exp
from sqlglot.dialects.duckdb import DuckDB
from sqlglot.errors import SqlglotError
from sqlglot.parsers.duckdb import DuckDBParser

from pipeline.config.values import fold
from pipeline.sources.typing.mentions import BadSyntax, Mention, Use, spliced

_SELECT = "select "

_TEMPORAL = re.compile(
    r"date|date_?(part|trunc|diff|sub)|strftime|year|quarter|month|week|day|hour|minute|dayof\w+|dayname|isodow|epoch"
)

_CHOICES = {"coalesce", "ifnull", "nullif", "least", "greatest"}

_KEYWORDS = {"current_date", "current_time", "current_timestamp", "localtime", "localtimestamp"}

_ARITHMETIC = re.compile(r"abs|round|floor|ceil(ing)?|ln|log(2|10)?|exp|sqrt|pow(er)?|sign")
_TEXTUAL = re.compile(
    r"(json|regexp|str|string)_\w+|(try_)?strptime|[lr]?trim|[lu]case|lower|upper|len(gth)?"
    r"|contains|(starts|ends)_with|prefix|suffix|substr(ing)?|left|right|replace|split_part|md5"
)
_EQUALITIES = (exp.EQ, exp.NEQ, exp.In, exp.NullSafeEQ, exp.NullSafeNEQ)
_ORDERINGS = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
_TEXT_OPERATORS = (
    exp.Like,
    exp.ILike,
    exp.Glob,
    exp.SimilarTo,
    exp.RegexpLike,
    exp.RegexpILike,
    exp.RegexpFullMatch,
    exp.StartsWith,
    exp.JSONExtract,
    exp.JSONExtractScalar,
    exp.Trim,
    exp.Substring,
    exp.StrPosition,
    exp.Collate,
)


class _AsWritten(DuckDB):
    """DuckDB's SQL, with each function left under the name and with the arguments that it was written with."""

    class Parser(DuckDBParser):
        FUNCTIONS: ClassVar = {}

    def to_json_path(self, path: exp.Expr | None) -> exp.Expr | None:
        return path


def columns_in(sql: str, use: Use) -> list[Mention]:
    """List the column mentions in an expression whose own value is used as `use`."""
    query = _parse(_SELECT + sql)
    clauses = [clause for clause, written in query.args.items() if written]
    if (
        clauses != ["expressions"]
        or len(query.expressions) != 1
        or isinstance(query.expressions[0], exp.Alias | exp.Star)
    ):
        raise BadSyntax("it is not one expression")
    return list(_columns(query.expressions[0], sql, use, frozenset(_KEYWORDS)))


def conjuncts(sql: str) -> list[str]:
    """Split an expression into the conditions that it joins with `and`."""
    columns_in(sql, "flag")
    whole = _parse(_SELECT + sql).expressions[0].unnest()
    return [part.sql(_AsWritten) for part in whole.flatten()] if isinstance(whole, exp.And) else [sql]


def reads_unnamed_columns(sql: str) -> bool:
    """Return whether a query's rows may depend on columns that it does not name. In doubt, the answer is yes."""
    query = _parse(sql)
    tables = {fold(node.alias_or_name) for node in query.find_all(exp.Table, exp.Subquery)}
    has_star = any(not isinstance(star.parent, exp.Count | exp.Anonymous) for star in query.find_all(exp.Star))
    for node in query.walk():
        match node:
            case exp.Columns() | exp.Pivot() | exp.PositionalColumn() | exp.Summarize() | exp.Describe():
                return True
            case exp.Anonymous() if fold(node.name) in ("columns", "query", "query_table"):
                return True
            case exp.Join() if node.method == "NATURAL":
                return True
            case exp.TableAlias() if node.columns and has_star:
                return True
            case exp.Column() if not node.table and fold(node.name) in tables:
                return True
            case exp.Star() if isinstance(node.find_ancestor(exp.Func, exp.Select), exp.Func):
                if not (isinstance(node.parent, exp.Anonymous | exp.Count) and "count" in fold(node.parent.sql())):
                    return True
            case exp.Select() if node.is_star and any(node.args.get(key) for key in ("distinct", "group", "order")):
                return True
            case exp.SetOperation() if has_star and (node.args.get("distinct") or not node.args.get("by_name")):
                return True
    return False


def without_excluded(sql: str) -> str:
    """Remove the names in each `* exclude (…)` from a query, so that they do not count as columns in use."""
    names = [
        part
        for star in _parse(sql).find_all(exp.Star)
        for column in star.args.get("except_") or ()
        for part in column.find_all(exp.Identifier)
    ]
    return spliced(sql, [(part.meta["start"], part.meta["end"] + 1, "") for part in names])


def tables_in(sql: str) -> list[Mention]:
    """List the tables that a query reads, apart from its own CTEs."""
    query = _parse(sql)
    named = (
        table for table in query.find_all(exp.Table) if all(isinstance(part, exp.Identifier) for part in table.parts)
    )
    return [
        Mention(tuple(part.name for part in table.parts), start, start)
        for table in named
        if table.parts and (table.db or fold(table.name) not in _defined_for(table))
        for start in [table.parts[0].meta["start"]]
    ]


def _parse(sql: str) -> exp.Expr:
    """Parse one select. DuckDB checks it first, since it decides what is valid and has the clearer messages."""
    try:
        statements = duckdb.extract_statements(sql)
        if len(statements) != 1:
            raise BadSyntax("it is not one statement")
        if statements[0].type != duckdb.StatementType.SELECT:
            raise BadSyntax("it is no select")
        return sqlglot.parse_one(sql, _AsWritten)
    except (duckdb.Error, SqlglotError) as error:
        raise BadSyntax(str(error).removeprefix("Parser Error: ").split("\n")[0]) from None


def _defined_for(node: exp.Expr) -> Iterator[str]:
    """Yield the names of the CTEs that are in scope at this node."""
    while parent := node.parent:
        if isinstance(parent, exp.With):
            steps = parent.expressions if parent.args.get("recursive") else parent.expressions[: node.index]
            yield from (fold(step.alias) for step in steps)
        elif (clause := parent.args.get("with_")) and clause is not node:
            yield from (fold(step.alias) for step in clause.expressions)
        node = parent


def _columns(
    node: exp.Expr, sql: str, use: Use, skipped: frozenset[str], equals: tuple[str, ...] = ()
) -> Iterator[Mention]:
    if named := _named(node, sql, use):
        if fold(named.path[0]) not in skipped:
            yield Mention(named.path, named.start, named.end, use, equals)
    elif isinstance(node, exp.Paren | exp.Escape):
        yield from _columns(node.this, sql, use, skipped, equals)
    elif isinstance(node, exp.Lambda):
        yield from _columns(node.this, sql, "any", skipped | {fold(name.name) for name in node.expressions})
    elif isinstance(node, exp.Comprehension):
        yield from _columns(node.args["iterator"], sql, "any", skipped)
        for part in filter(None, (node.this, node.args.get("condition"))):
            yield from _columns(part, sql, "any", skipped | {fold(node.expression.name)})
    # A subquery's own columns are not the source's.
    elif not isinstance(node, exp.Query | exp.DataType):
        uses = _uses(node, use)
        compared = [part for part, _ in uses] if isinstance(node, _EQUALITIES) else []
        if isinstance(node, exp.Case) and node.this:
            compared = [node.this, *(branch.this for branch in node.args["ifs"])]
        texts = tuple(part.name for part in compared if part.is_string)
        for part, its_use in uses:
            yield from _columns(part, sql, its_use, skipped, texts if any(part is each for each in compared) else ())


def _named(node: exp.Expr, sql: str, use: Use) -> Mention | None:
    """Return the mention if the node is a column, a.b or a['b'], or a->>'b' that is used as other than text."""

    def end_of(part: exp.Expr) -> int:
        return int(part.meta["end"]) + 1 - len(_SELECT)

    if isinstance(node, exp.Dot) and isinstance(node.expression, exp.Identifier):
        outer = _named(node.this, sql, use)
        return outer and Mention((*outer.path, node.expression.name), outer.start, end_of(node.expression))
    if isinstance(node, exp.Column) and isinstance(node.this, exp.Identifier):
        parts = node.parts
        return Mention(tuple(part.name for part in parts), parts[0].meta["start"] - len(_SELECT), end_of(parts[-1]))
    if isinstance(node, exp.JSONExtractScalar) and use in ("number", "count", "flag", "time", "measure"):
        key = node.expression
        keys = key.name[2:].split(".") if re.fullmatch(r"\$(\.\w+)+", key.name) else [key.name]
    elif isinstance(node, exp.Bracket) and len(node.expressions) == 1:
        key = node.expressions[0]
        keys = [key.name]
    else:
        return None
    if not (key.is_string and re.match(r"[^$/]", keys[0]) and (outer := _named(node.this, sql, use))):
        return None
    end = sql.index("]", end_of(key)) + 1 if isinstance(node, exp.Bracket) else end_of(key)
    return Mention((*outer.path, *keys), outer.start, end)


def _uses(node: exp.Expr, use: Use) -> list[tuple[exp.Expr, Use]]:
    """Pair each child of a node with its use, given the use of the node itself."""
    if isinstance(node, exp.Case | exp.If):
        return _branches(node, use)
    parts = [part for part in node.iter_expressions() if not isinstance(part, exp.DataType | exp.Var)]
    function = fold(node.name) if isinstance(node, exp.Anonymous) else ""
    if function == "if" and len(parts) == 3:
        chosen = use if use != "any" else _common_use(parts[1:])
        return [(parts[0], "flag"), (parts[1], chosen), (parts[2], chosen)]
    if _TEXTUAL.fullmatch(function) or isinstance(node, _TEXT_OPERATORS):
        text = next(iter(parts), None) if function else node.this
        return [(part, "text" if part is text else "any") for part in parts]
    return [(part, _use_of_all(node, function, parts, use)) for part in parts]


def _use_of_all(node: exp.Expr, function: str, parts: list[exp.Expr], use: Use) -> Use:
    """Return the use of the operands of a node that uses them all alike."""
    if function in _CHOICES:
        return use if use != "any" else _common_use(parts)
    if isinstance(node, exp.And | exp.Or | exp.Not):
        return "flag"
    if isinstance(node, (*_EQUALITIES, exp.Is)):
        return _common_use(parts)
    if isinstance(node, _ORDERINGS):
        # As text, 10 would come before 9.
        numeric = any(part.is_string and re.fullmatch(r"-?\d+(\.\d+)?", part.name) for part in parts)
        return "measure" if numeric or _common_use(parts) == "any" else _common_use(parts)
    if isinstance(node, exp.Add | exp.Sub | exp.Neg):
        # Times too can be added to and subtracted.
        return "number" if use in ("number", "count") else "measure"
    if _ARITHMETIC.fullmatch(function) or isinstance(
        node, exp.Mul | exp.Div | exp.IntDiv | exp.Mod | exp.Pow | exp.Floor | exp.Ceil
    ):
        return "number"
    if isinstance(node, exp.Cast):
        return "text" if isinstance(node, exp.TryCast) and _implied_use(node) != "flag" else _implied_use(node)
    if function in ("concat", "concat_ws") or isinstance(node, exp.DPipe):
        return "text"
    return (
        "time"
        if _TEMPORAL.fullmatch(function) or isinstance(node, exp.Extract | exp.DayOfWeek | exp.DayOfWeekIso)
        else "any"
    )


def _branches(node: exp.Case | exp.If, use: Use) -> list[tuple[exp.Expr, Use]]:
    branches = node.args["ifs"] if isinstance(node, exp.Case) else [node]
    otherwise = node.args.get("default") or node.args.get("false")
    results = [*(branch.args["true"] for branch in branches), *filter(None, [otherwise])]
    tests = [branch.this for branch in branches]
    tested: Use = "flag"
    if isinstance(node, exp.Case) and node.this:
        tests, tested = [node.this, *tests], _common_use(tests)
    chosen = use if use != "any" else _common_use(results)
    return [(test, tested) for test in tests] + [(result, chosen) for result in results]


def _common_use(nodes: list[exp.Expr]) -> Use:
    """Return the use that the constants and casts among compared or alternative values imply."""
    shown = {_implied_use(node.unnest()) for node in nodes} - {"any"}
    return shown.pop() if len(shown) == 1 else "text" if shown & {"text", "code", "answer"} else "any"


def _implied_use(node: exp.Expr) -> Use:
    if isinstance(node, exp.Cast):
        kinds: dict[str, Use] = {
            "bool": "flag",
            "date|time": "time",
            r"int(?!erval)|double|float|real|decimal|numeric": "number",
            "char|text|string|json|uuid": "text",
        }
        target = node.to.sql("duckdb").lower()
        return next((use for pattern, use in kinds.items() if re.search(pattern, target) and "[" not in target), "any")
    if not node.is_string:
        return "flag" if isinstance(node, exp.Boolean) else "number" if node.is_number else "any"
    if re.fullmatch(r"\d{4}-\d\d-\d\d([ T]\d\d:.*)?", node.name):
        return "time"
    if re.fullmatch(r"-?\d+", node.name):
        return "code"
    return "answer" if fold(node.name) in ("true", "false", "yes", "no") else "text"
