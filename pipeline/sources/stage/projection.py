"""Selects what is staged of a source: its typed columns in use, with each id as the text by which it is joined."""

from dataclasses import dataclass, replace
from datetime import date

from pipeline.sources.typing import column_types as types
from pipeline.sources.typing.binding import SourceContext
from pipeline.sources.typing.schema import Schema, TypedColumn, TypedRows, path_of
from pipeline.sql_rendering import name, render


@dataclass(frozen=True)
class Projection:
    typed: TypedRows
    columns: dict[str, str]
    """Each column's SQL over the typed rows, by the column's quoted name."""
    schema: Schema
    ids: tuple[str, ...] = ()
    """The id columns that are replaced by keys. The unit's column is first."""
    sorted_by: str | None = None
    time: str | None = None
    since: date | None = None
    """Rows from before this day are left out."""
    only: str | None = None
    """A condition that the typed rows must meet to be staged. If set, it replaces `since`."""

    def select(self, *more: str) -> str:
        return render("stage/projection", projection=self, columns=self.columns | {each: each for each in more})


def unchanged(typed: TypedRows) -> Projection:
    """Project the typed rows unchanged, for a source that another source's `sql` reads."""
    columns = {each.column.sql: each.column.sql for each in typed.schema.columns if each.column}
    return Projection(typed, columns, typed.schema)


def project(context: SourceContext, links: frozenset[str], since: date | None, typed: TypedRows) -> Projection:
    """Project a source for experiments. `links` names the id columns that a link joins."""
    source = context.source
    joined = [path_of(column) for column in (source.unit, *sorted(links)) if column]
    columns = {each.column.sql: each.column.sql for each in typed.schema.columns if each.column and not _is_id(each)}
    staged = {each.named: each for each in typed.schema.columns}
    for each in filter(_is_id, typed.schema.columns):
        assert each.column and each.reading
        id = types.as_id(each.column, f"{context.origin}: column {each.reading[0].name!r}")
        alias = name(f"{'.'.join(each.named[0])} (id)") if each.column.sql in columns else each.column.sql
        # Sources join on text, whatever type each has its ids in.
        is_text = not id.whole or each.named[0] in joined
        columns[alias] = f"cast({id.sql} as varchar)" if id.whole and is_text else id.sql
        column = replace(each.column, sql=alias, type="VARCHAR" if is_text else "BIGINT", is_normalized_id=True)
        staged[each.named] = replace(each, column=column)

    ids = tuple(dict.fromkeys(found.sql for path in joined if (found := staged[path, "id"].column)))
    time = None
    if source.time and (found := staged[path_of(source.time), "time"].column):
        time = types.as_time(found, f"{context.origin}: column {source.time!r}").sql
    schema = replace(typed.schema, columns=tuple(staged.values()))
    return Projection(
        typed, columns, schema, ids, ids[0] if source.unit and time else None, time, (time and since) or None
    )


def _is_id(typed: TypedColumn) -> bool:
    return typed.named[1] == "id" and typed.column is not None
