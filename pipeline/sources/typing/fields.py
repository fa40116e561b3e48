"""Finds the table, column or nested field that a name in the config stands for."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from pipeline.config.currencies import NESTED_CURRENCY_KEYS
from pipeline.config.values import fold, nearest
from pipeline.model.errors import DataError
from pipeline.sources.session import Rows, Session, inline_sql
from pipeline.sql_rendering import literal, name, render

SAMPLE_ROWS = 4096
"""The number of rows from which a format is guessed. Every guess is then checked on all rows."""
_DEEPEST = 3
_MOST_LEAVES = 50
_MOST_PAIRS = 200


@dataclass(frozen=True)
class Field:
    path: tuple[str, ...]
    """The column and the keys inside it, as the data spells them."""
    sql: str
    type: str
    untyped: bool = False
    """Whether the field is text only because its file has no types."""

    @property
    def name(self) -> str:
        return ".".join(part.strip() for part in self.path)


class UnknownColumn(DataError):
    """Names a missing column and its nearest match. The caller adds the source in which it was looked for."""


def find(session: Session, rows: Rows, path: tuple[str, ...]) -> Field:
    """Find the field at a path. A column whose own name has dots is preferred to a nested field of that path."""
    for length in range(len(path), 0, -1):
        if matches := matching(".".join(path[:length]), rows.columns):
            break
    else:
        raise _unknown("column", ".".join(path), [*rows.columns, *rows.unfetched])
    column = matches[0]
    if len(matches) > 1:
        raise DataError(f"{rows.origin} has two columns named {column.strip()!r}. Rename one.")
    if column in rows.faults:
        raise DataError(rows.faults[column])
    field = Field((column,), name(column), rows.columns[column], column in rows.untyped)
    for key in path[length:]:
        field = _inside(session, rows, field, key)
    if conflict := rows.mixed.get(field.name.lower()):
        raise DataError(conflict)
    return field


def currency_at(session: Session, rows: Rows, path: tuple[str, ...]) -> Field:
    """Return a currency column, or the currency key of a nested field, as upper-case text.

    The value is null wherever a file or an object lacks it. Its SQL does not depend on which keys the rows have, so
    that new files are read as the staged ones were.
    """
    if len(path) == 1:
        found = find(session, replace(rows, faults={}), path).sql
    elif members := _members(session, outer := find(session, rows, path[:-1])):
        held = [member for key in NESTED_CURRENCY_KEYS for member in matching(key, members)]
        found = f"{outer.sql}.{name(held[0])}" if held else "null"
    else:
        keys, is_pairs = _keys(session, rows, outer, SAMPLE_ROWS)
        is_pairs = is_pairs if keys else _keys(session, rows, outer, None)[1]
        found = _entry(session, rows, outer, list(NESTED_CURRENCY_KEYS), is_pairs).sql
    return Field(path, inline_sql("by_type", text=found, form={"name": "currency"}), "VARCHAR")


def leaves(session: Session, rows: Rows, field: Field) -> Iterator[Field]:
    """Yield the innermost fields nested in a column. Text counts as nested if its first rows hold JSON."""
    if len(field.path) >= _DEEPEST:
        return
    if members := _members(session, field):
        inside = [_inside(session, rows, field, member) for member in list(members)[:_MOST_LEAVES]]
    else:
        keys, is_pairs = _keys(session, rows, field, SAMPLE_ROWS)
        if keys:
            # Each kind of event has keys of its own, and may first come after weeks of others.
            keys, _ = _keys(session, rows, field, None)
        distinct = list({fold(key): key for key in keys}.values())[: _MOST_PAIRS if is_pairs else _MOST_LEAVES]
        inside = [_entry(session, rows, field, matching(key, keys), is_pairs) for key in distinct]
        if is_pairs:
            yield from inside
            return
    for inner in inside:
        yield from list(leaves(session, rows, inner)) or [inner]


def _members(session: Session, field: Field) -> dict[str, Any]:
    is_struct = field.type.startswith("STRUCT") and field.type.endswith(")")
    return dict(session.connection.sqltype(field.type).children) if is_struct else {}


def _pair_value(session: Session, field: Field) -> Any:
    """Return the type of the values if the field is a typed list of key-value pairs, and else None."""
    if not (field.type.startswith("STRUCT") and field.type.endswith(")[]")):
        return None
    members = {fold(member): kind for member, kind in session.connection.sqltype(field.type[:-2]).children}
    return members.get("value") if "key" in members else None


def _keys(session: Session, rows: Rows, field: Field, limit: int | None) -> tuple[list[str], bool]:
    """Return the keys that occur in a field, and whether the field is a list of key-value pairs."""
    if field.type in ("VARCHAR", "JSON"):
        ways = [False, True]
    elif field.type.startswith("MAP") and field.type.endswith(")"):
        ways = [False]
    else:
        ways = [True] if _pair_value(session, field) is not None else []
    for is_pairs in ways:
        cell = {"field": field, "limit": limit, "is_pairs": is_pairs}
        found = session.fetch_cached("keys", rows=rows, cell=cell)
        if keys := [key for (key,) in found if key is not None]:
            return keys, is_pairs
    return [], False


def _inside(session: Session, rows: Rows, outer: Field, key: str) -> Field:
    if members := _members(session, outer):
        for member in matching(key, members):
            return Field((*outer.path, member), f"{outer.sql}.{name(member)}", str(members[member]))
        raise _unknown(f"field of {outer.name} named", key, members)
    for limit in (SAMPLE_ROWS, None):
        keys, is_pairs = _keys(session, rows, outer, limit)
        if matches := matching(key, keys):
            return _entry(session, rows, outer, matches, is_pairs)
    if not session.fetch("first_values", rows=rows, cell={"sql": outer.sql}):
        return Field((*outer.path, key), "cast(null as varchar)", "VARCHAR", untyped=True)
    raise _unknown(f"field of {outer.name} named", key, keys)


def _entry(session: Session, rows: Rows, outer: Field, spellings: list[str], is_pairs: bool) -> Field:
    path = (*outer.path, spellings[0])
    if is_pairs:
        value = _pair_value(session, outer)
        members = [member for member, _ in value.children] if value is not None and value.id == "struct" else []
        # Beside its values, a user property of GA4 has the time at which it was set.
        holders = [member for member in members if fold(member).endswith("value")] or members
        cell = {"sql": outer.sql, "spellings": spellings, "holders": holders, "is_json": value is None}
        return Field(path, inline_sql("pair_value", cell=cell), "VARCHAR", untyped=True)
    if outer.type.startswith("MAP"):
        sql = f"{outer.sql}[{literal(spellings[0])}]"
        kind = session.columns(render("sources/type_of", rows=rows, text=sql))["found"]
        return Field(path, sql, kind, untyped=kind == "VARCHAR")
    pointers = ["/" + key.replace("~", "~0").replace("/", "~1") for key in spellings]
    return Field(path, inline_sql("json_field", cell={"sql": outer.sql, "pointers": pointers}), "VARCHAR", untyped=True)


def _unknown(what: str, wanted: str, names: Iterable[str]) -> UnknownColumn:
    """Keep the list of names out of the public message: without a header they are cells, and map keys may be ids."""
    message = unknown_name(what, wanted, names)
    return UnknownColumn(message, public=message.partition(" It has: ")[0])


def may_be_named_in(column: str, sql: str) -> bool:
    """Return whether the name is a word of the SQL, even inside a string: to miss a column in use would lose it."""
    return bool(re.search(rf"(?<!\w){re.escape(fold(column))}(?!\w)", fold(sql).replace('""', '"')))


def matching(wanted: str, names: Iterable[str]) -> list[str]:
    return [candidate for candidate in names if fold(candidate) == fold(wanted)]


def unknown_name(what: str, wanted: str, names: Iterable[str]) -> str:
    known = {fold(each): each.strip() for each in names}
    near = nearest(wanted, known.values())
    listed = ", ".join(each[:40] for each in list(known.values())[:20]) + (", …" if len(known) > 20 else "")
    hint = f"Did you mean {near!r}?" if near else f"It has: {listed}." if known else "It has none."
    return f"there is no {what} {wanted!r}. {hint}"


def table_among(tables: list[tuple[str, ...]], wanted: str) -> str:
    """Return the quoted name of the wanted table. `tables` lists (schema, table), with the preferred schema first."""
    bare = wanted.replace('"', "")
    matches = [(schema, table) for schema, table in tables if fold(bare) in (fold(table), fold(f"{schema}.{table}"))]
    if not matches:
        raise DataError(unknown_name("table", wanted, [table for _, table in tables]))
    schema, table = next((match for match in matches if match[0] == matches[0][0] and match[1] == bare), matches[0])
    return f"{name(schema)}.{name(table)}"
