"""Find the column, or the field inside a column, that a name in the config stands for."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from pipeline.config.currencies import NESTED_CURRENCY_KEYS
from pipeline.config.values import fold, nearest
from pipeline.model.errors import DataError
from pipeline.sources.session import Rows, Session, expression
from pipeline.sql_rendering import literal, name, render

SAMPLE_ROWS = 4096
"""How many rows a guess is made from. Every guess is then held to all rows."""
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
    """It is text only because its file has no types."""

    @property
    def name(self) -> str:
        return ".".join(part.strip() for part in self.path)


class UnknownColumn(DataError):
    """Says which name was not found and which is nearest, but not yet where it was looked for."""


def find(session: Session, rows: Rows, path: tuple[str, ...]) -> Field:
    """A column whose own name has dots in it comes before a nested field of that path."""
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
    """A column of currencies, or the currency among a nested field's keys, as text in upper case.

    It is empty wherever a file or an object lacks it. Its SQL does not depend on which keys the rows have, so that new
    files are read as the staged ones were.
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
    return Field(path, expression("by_type", text=found, form={"name": "currency"}), "VARCHAR")


def leaves(session: Session, rows: Rows, field: Field) -> Iterator[Field]:
    """The fields nested in a column. Text counts as nested if its first rows are."""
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
    """The type of the values, if the field is a typed list of keys and values."""
    if not (field.type.startswith("STRUCT") and field.type.endswith(")[]")):
        return None
    members = {fold(member): kind for member, kind in session.connection.sqltype(field.type[:-2]).children}
    return members.get("value") if "key" in members else None


def _keys(session: Session, rows: Rows, field: Field, limit: int | None) -> tuple[list[str], bool]:
    """The keys in a field, and whether they are those of a list of keys and values."""
    if field.type in ("VARCHAR", "JSON"):
        ways = [False, True]
    elif field.type.startswith("MAP") and field.type.endswith(")"):
        ways = [False]
    else:
        ways = [True] if _pair_value(session, field) is not None else []
    for is_pairs in ways:
        cell = {"field": field, "limit": limit, "is_pairs": is_pairs}
        found = session.recall("keys", rows=rows, cell=cell)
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
        return Field(path, expression("pair_value", cell=cell), "VARCHAR", untyped=True)
    if outer.type.startswith("MAP"):
        sql = f"{outer.sql}[{literal(spellings[0])}]"
        kind = session.columns(render("sources/type_of", rows=rows, text=sql))["found"]
        return Field(path, sql, kind, untyped=kind == "VARCHAR")
    pointers = ["/" + key.replace("~", "~0").replace("/", "~1") for key in spellings]
    return Field(path, expression("json_field", cell={"sql": outer.sql, "pointers": pointers}), "VARCHAR", untyped=True)


def _unknown(what: str, wanted: str, names: Iterable[str]) -> UnknownColumn:
    """The names are not public: in a file without a header they are a row's cells, and a map's keys may be ids."""
    message = unknown(what, wanted, names)
    return UnknownColumn(message, public=message.partition(" It has: ")[0])


def is_named_in(column: str, sql: str) -> bool:
    """Whether the name stands in the text as a word. It errs towards yes, and needs no parser for the dialect."""
    return bool(re.search(rf"(?<!\w){re.escape(fold(column))}(?!\w)", fold(sql).replace('""', '"')))


def matching(wanted: str, names: Iterable[str]) -> list[str]:
    return [candidate for candidate in names if fold(candidate) == fold(wanted)]


def unknown(what: str, wanted: str, names: Iterable[str]) -> str:
    known = {fold(each): each.strip() for each in names}
    near = nearest(wanted, known.values())
    listed = ", ".join(each[:40] for each in list(known.values())[:20]) + (", …" if len(known) > 20 else "")
    hint = f"Did you mean {near!r}?" if near else f"It has: {listed}." if known else "It has none."
    return f"there is no {what} {wanted!r}. {hint}"
