"""Find the column, or the field inside a column, that a name in the config stands for."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from pipeline.config.values import fold, nearest
from pipeline.model.errors import DataError
from pipeline.sources.session import Rows, Session, expression
from pipeline.sql_rendering import literal, name, render

SAMPLE_ROWS = 4096
"""How many rows a guess is made from. Every guess is then held to all rows."""
_DEEPEST = 3
_MOST_LEAVES = 50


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
        raise UnknownColumn(unknown("column", ".".join(path), rows.columns))
    column = matches[0]
    if len(matches) > 1:
        raise DataError(f"{rows.origin} has two columns named {column.strip()!r}. Rename one.")
    if column in rows.faults:
        raise DataError(rows.faults[column])
    field = Field((column,), name(column), rows.columns[column], column in rows.untyped)
    for key in path[length:]:
        field = _inside(session, rows, field, key)
    return field


def leaves(session: Session, rows: Rows, field: Field) -> Iterator[Field]:
    """The fields nested in a column, as far as its first rows show them."""
    keys = _members(session, field) or _keys(session, rows, field, SAMPLE_ROWS)
    for key in list(keys)[:_MOST_LEAVES] if len(field.path) < _DEEPEST else ():
        inner = _inside(session, rows, field, key)
        yield from list(leaves(session, rows, inner)) or [inner]


def _members(session: Session, field: Field) -> dict[str, Any]:
    is_struct = field.type.startswith("STRUCT") and field.type.endswith(")")
    return dict(session.connection.sqltype(field.type).children) if is_struct else {}


def _keys(session: Session, rows: Rows, field: Field, limit: int | None) -> list[str]:
    if field.type not in ("VARCHAR", "JSON") and not field.type.startswith("MAP"):
        return []
    return [row[0] for row in session.fetch("keys", rows=rows, cell={"field": field, "limit": limit})]


def _inside(session: Session, rows: Rows, outer: Field, key: str) -> Field:
    if members := _members(session, outer):
        for member in matching(key, members):
            return Field((*outer.path, member), f"{outer.sql}.{name(member)}", str(members[member]))
        raise UnknownColumn(unknown(f"field of {outer.name} named", key, members))
    for limit in (SAMPLE_ROWS, None):
        keys = _keys(session, rows, outer, limit)
        if matches := matching(key, keys):
            return _entry(session, rows, outer, matches)
    if not session.fetch("first_values", rows=rows, cell={"sql": outer.sql}):
        return Field((*outer.path, key), "cast(null as varchar)", "VARCHAR", untyped=True)
    raise UnknownColumn(unknown(f"field of {outer.name} named", key, keys))


def _entry(session: Session, rows: Rows, outer: Field, spellings: list[str]) -> Field:
    path = (*outer.path, spellings[0])
    if outer.type.startswith("MAP"):
        sql = f"{outer.sql}[{literal(spellings[0])}]"
        kind = session.columns(render("sources/type_of", rows=rows, text=sql))["found"]
        return Field(path, sql, kind, untyped=kind == "VARCHAR")
    pointers = ["/" + key.replace("~", "~0").replace("/", "~1") for key in spellings]
    return Field(path, expression("json_field", cell={"sql": outer.sql, "pointers": pointers}), "VARCHAR", untyped=True)


def matching(wanted: str, names: Iterable[str]) -> list[str]:
    return [candidate for candidate in names if fold(candidate) == fold(wanted)]


def unknown(what: str, wanted: str, names: Iterable[str]) -> str:
    known = {fold(each): each.strip() for each in names}
    near = nearest(wanted, known.values())
    listed = ", ".join(each[:40] for each in list(known.values())[:20]) + (", …" if len(known) > 20 else "")
    hint = f"Did you mean {near!r}?" if near else f"It has: {listed}." if known else "It has none."
    return f"there is no {what} {wanted!r}. {hint}"
