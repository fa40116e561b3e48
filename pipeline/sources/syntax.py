"""Users' SQL as DuckDB parses it: which columns and tables it names, where, and what it takes each column for."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from pipeline.config.values import fold
from pipeline.sources.session import Session

Node = dict[str, Any]

Use = Literal["id", "label", "text", "code", "answer", "number", "count", "flag", "time", "measure", "any"]
"""`code` is text that is compared with digits, and `answer` with 'yes' or 'no'. A `measure` is a number or a time.
`any` is left to the column's values."""

_SELECT = "select "
_ARITHMETIC = re.compile(r"[-+*/%^]|//|\*\*|abs|round|floor|ceil(ing)?|ln|log(2|10)?|exp|sqrt|pow(er)?|sign")
_TEXTUAL = re.compile(
    r"!?~~\*?|\|\||->>?|\^@|(json|regexp|str|string)_\w+|(try_)?strptime|[lr]?trim|[lu]case|lower|upper|len(gth)?"
    r"|contains|(starts|ends)_with|prefix|suffix|substr(ing)?|left|right|replace|split_part|concat(_ws)?|md5"
)
_TEMPORAL = re.compile(
    r"date_?(part|trunc|diff|sub)|strftime|year|quarter|month|week|day|hour|minute|dayof\w+|dayname|isodow|epoch"
)
_CHOICES = {"coalesce", "ifnull", "nullif", "least", "greatest"}
_KEYWORDS = {"current_date", "current_time", "current_timestamp", "localtime", "localtimestamp"}


class BadSyntax(Exception):
    """The SQL does not parse, or is not the one expression or query that was asked for."""


@dataclass(frozen=True)
class Mention:
    """A name in users' SQL."""

    path: tuple[str, ...]
    start: int
    end: int
    """Offsets into the SQL's UTF-8 bytes."""
    use: Use = "any"
    equals: tuple[str, ...] = ()
    """The texts that it is tested to be equal to, or not to be."""


def columns_in(session: Session, sql: str, use: Use) -> list[Mention]:
    """The columns in an expression whose own value is taken for `use`."""
    query = _parse(session, _SELECT + sql)
    selected = query.get("select_list", [])
    clauses = query.get("where_clause") or query.get("modifiers") or query.get("from_table", {}).get("type") != "EMPTY"
    if len(selected) != 1 or clauses or selected[0].get("alias") or selected[0]["class"] == "STAR":
        raise BadSyntax("it is not one expression")
    return list(_columns(selected[0], use, frozenset(_KEYWORDS)))


def tables_in(session: Session, sql: str) -> list[Mention]:
    """The tables that a query reads, apart from those that it defines itself."""
    return list(_tables(_parse(session, sql), frozenset()))


def replace(sql: str, changes: Iterable[tuple[int, int, str]]) -> str:
    """The SQL with new text between each start and end."""
    text = sql.encode()
    for start, end, new in sorted({change[0]: change for change in changes}.values(), reverse=True):
        text = text[:start] + new.encode() + text[end:]
    return text.decode()


def _parse(session: Session, sql: str) -> Node:
    tree = json.loads(session.fetch("syntax_tree", query=sql)[0][0])
    if tree["error"]:
        raise BadSyntax(tree["error_message"].split("\n")[0])
    if len(tree["statements"]) != 1:
        raise BadSyntax("it is not one statement")
    node: Node = tree["statements"][0]["node"]
    return node


def _tables(node: Any, defined: frozenset[str]) -> Iterator[Mention]:
    if isinstance(node, list):
        for item in node:
            yield from _tables(item, defined)
    elif isinstance(node, dict) and node.get("type") == "BASE_TABLE":
        path = tuple(node["qualified_name"]["path"])
        if len(path) > 1 or fold(path[0]) not in defined:
            yield Mention(path, node["query_location"], node["query_location"])
    elif isinstance(node, dict):
        defined |= {fold(node.get("cte_name", ""))}
        for step in node.get("cte_map", {}).get("map", []):
            yield from _tables(step["value"], defined)
            defined |= {fold(step["key"])}
        yield from _tables([value for key, value in node.items() if key != "cte_map"], defined)


def _columns(node: Node, use: Use, skipped: frozenset[str], equals: tuple[str, ...] = ()) -> Iterator[Mention]:
    if named := _named(node, use):
        path, start, end = named
        if fold(path[0]) not in skipped:
            yield Mention(path, start - len(_SELECT), end - len(_SELECT), use, equals)
    elif node["class"] == "LAMBDA" and node.get("syntax_type") == "LAMBDA_KEYWORD":
        bound = {fold(name.path[0]) for name in _columns(node["lhs"], "any", frozenset())}
        yield from _columns(node["expr"], "any", skipped | bound)
    else:
        parts = _parts(node)
        is_equality = re.fullmatch("COMPARE_(NOT_?)?(EQUAL|IN|DISTINCT_FROM)", node["type"])
        texts = tuple(text for part in parts if is_equality and (text := _text_of(part)) is not None)
        for part, its_use in zip(parts, _uses(node, parts, use), strict=True):
            yield from _columns(part, its_use, skipped, texts)


def _named(node: Node, use: Use) -> tuple[tuple[str, ...], int, int] | None:
    """The path, start and end of a.b, of a['b'], and of a->>'b' where its text has to be read as something else."""
    if node["class"] == "COLUMN_REF":
        return tuple(node["column_names"]), node["query_location"], _end(node)
    arrow = _function(node) == "->>" and use in ("number", "count", "flag", "time", "measure")
    if arrow or node["type"] == "ARRAY_EXTRACT":
        outer, key = _parts(node)
        text = _text_of(key) or ""
        keys = text[2:].split(".") if arrow and re.fullmatch(r"\$(\.\w+)+", text) else [text]
        if re.match(r"[^$/]", keys[0]) and (named := _named(outer, use)):
            return (*named[0], *keys), named[1], _end(key if arrow else node)
    return None


def _text_of(node: Node) -> str | None:
    return node["literal"].get("text", "") if node.get("literal", {}).get("kind") == "STRING" else None


def _end(node: Node) -> int:
    return int(node["query_location"] + node["query_location_length"])


def _parts(node: Any) -> list[Node]:
    """The expressions directly inside a node. A subquery's own columns are not the source's."""
    values = (
        [value for key, value in node.items() if key not in ("subquery", "type_expr")]
        if isinstance(node, dict)
        else node
    )
    nested: list[Any] = [value for value in values if isinstance(value, dict | list)]
    return [part for value in nested for part in ([value] if _is_expression(value) else _parts(value))]


def _is_expression(value: Any) -> bool:
    return isinstance(value, dict) and "class" in value


def _uses(node: Node, parts: list[Node], use: Use) -> list[Use]:
    """What a node takes each of its parts for, given what it is itself taken for."""
    kind, function = node["type"], _function(node)
    each: Use = "any"
    if node["class"] == "CASE" or function == "if":
        each = use if use != "any" else _shown_by(parts[1::2] + parts[-1:])
        return ["flag" if i % 2 == 0 and i < len(parts) - 1 else each for i in range(len(parts))]
    if function in _CHOICES:
        each = use if use != "any" else _shown_by(parts)
    elif node["class"] == "CONJUNCTION" or kind == "OPERATOR_NOT":
        each = "flag"
    elif kind.startswith("COMPARE_"):
        each = _shown_by(parts)
        if re.search("THAN|BETWEEN", kind):
            # As text, 10 would come before 9.
            numeric = any(re.fullmatch(r"-?\d+(\.\d+)?", _text_of(part) or "") for part in parts)
            each = "measure" if numeric or each == "any" else each
    elif node["class"] == "COLLATE":
        each = "text"
    elif _ARITHMETIC.fullmatch(function):
        # Times too can be added to and subtracted.
        each = "measure" if function in ("+", "-") and use not in ("number", "count") else "number"
    else:
        each = _shown_by([node]) if node["class"] == "CAST" else _takes(function)
        if node.get("try_cast") and each != "flag":
            each = "text"
        if _TEXTUAL.fullmatch(function) and function not in ("||", "concat", "concat_ws"):
            return [each if i == 0 else "any" for i in range(len(parts))]
    return [each] * len(parts)


def _takes(function: str) -> Use:
    return "text" if _TEXTUAL.fullmatch(function) else "time" if _TEMPORAL.fullmatch(function) else "any"


def _function(node: Node) -> str:
    return "coalesce" if node["type"] == "OPERATOR_COALESCE" else fold(node.get("function_name", ""))


def _shown_by(nodes: list[Node]) -> Use:
    """The use that constants and casts among values that are compared or chosen between give away."""
    shown = {_shown(node) for node in nodes} - {"any"}
    return shown.pop() if len(shown) == 1 else "text" if shown & {"text", "code", "answer"} else "any"


def _shown(node: Node) -> Use:
    if node["class"] == "CAST":
        target = node["type_expr"].get("type_name", "").lower()
        kinds: dict[str, Use] = {
            "bool": "flag",
            "date|time": "time",
            r"int(?!erval)|double|float|real|decimal|numeric": "number",
            "char|text|string|json|uuid": "text",
        }
        return next((use for pattern, use in kinds.items() if re.search(pattern, target)), "any")
    if node["class"] != "CONSTANT":
        return "any"
    kind, text = node["literal"]["kind"], node["literal"].get("text", "")
    if kind != "STRING":
        return "flag" if kind == "BOOLEAN" else "number" if kind in ("INTEGER", "NUMERIC") else "any"
    if re.fullmatch(r"\d{4}-\d\d-\d\d([ T]\d\d:.*)?", text):
        return "time"
    return (
        "code" if re.fullmatch(r"-?\d+", text) else "answer" if fold(text) in ("true", "false", "yes", "no") else "text"
    )
