"""Builds the SQL that uses a typed column as an id, label, time, number or condition. No row is read here."""

import re
from dataclasses import dataclass, replace
from typing import Any
from unicodedata import normalize

from pipeline.model.errors import DataError
from pipeline.model.table import Id, Time
from pipeline.sources.session import inline_sql
from pipeline.sources.typing.mentions import Mention
from pipeline.sql_rendering import literal

_EXACT_BELOW = {"FLOAT": 2**24, "DOUBLE": 2**53}
"""For each floating-point type, the bound below which it holds every whole number exactly."""


@dataclass(frozen=True)
class Column:
    sql: str
    type: str
    """The type as DuckDB names it."""
    untyped: bool = False
    """Whether the column came from a file that cannot tell '' from null."""
    parsed: bool = False
    """Whether it was parsed from text, which may be in decomposed Unicode (NFD), as macOS writes it."""
    caseless: bool = False
    """Whether its database compares it without regard to letter case."""
    from_rows: str = ""
    """SQL for the same values over the untyped rows."""
    has_bare_dates: bool = False
    """Whether its text mixes bare dates with times."""
    is_normalized_id: bool = False
    """Whether it already holds ids in the form in which they are joined."""


def is_whole(kind: str) -> bool:
    return bool(re.fullmatch(r"U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)", kind))


def is_number(kind: str) -> bool:
    return is_whole(kind) or kind in _EXACT_BELOW or bool(re.fullmatch(r"DECIMAL\(.*\)", kind))


def as_id(column: Column, what: str) -> Id:
    """Use the column as an id. Here and below, `what` names the column in an error message."""
    if is_whole(column.type) or column.is_normalized_id:
        return Id(column.sql, whole=is_whole(column.type), caseless=column.caseless)
    if largest := _EXACT_BELOW.get(column.type):
        fault = f"{what} has {{}}, which is not an exact whole number. Save ids as text or integers."
        return Id(_form("whole", column.sql, largest=largest, fault=fault), whole=True)
    text = as_label(column, what)
    return Id(
        _form("id", text) if column.type == "VARCHAR" else f"nullif({text}, '')", whole=False, caseless=column.caseless
    )


def as_label(column: Column, what: str) -> str:
    if re.match(r"STRUCT|MAP|.*\]$", column.type):
        raise DataError(f"{what} holds several values in a row. Name one field of it, as column.field.")
    if column.type == "VARCHAR":
        return column.sql
    if column.type == "BLOB":
        return _form("text_of_bytes", column.sql)
    return _form("text_of_number" if is_number(column.type) and not is_whole(column.type) else "text", column.sql)


def as_time(column: Column, what: str) -> Time:
    if column.type == "DATE":
        return Time(column.sql, "date")
    if column.type == '"NULL"':
        return Time(f"cast({column.sql} as date)", "date")
    if not re.fullmatch(r"TIMESTAMP[\w ]*", column.type):
        raise DataError(f"{what} holds {column.type} values, not dates or times.")
    if column.type == "TIMESTAMPTZ_NS":
        return Time(_form("microseconds", column.sql), "instant")
    return Time(column.sql, "instant" if re.search("TZ|ZONE", column.type) else "local")


def as_count(column: Column, what: str) -> str:
    fault = f"{what} has {{}}, which is not a count of units. It must be a whole number from 0 up."
    return f"coalesce({_form('count', as_number(column, what), fault=fault)}, 0)"


def as_number(column: Column, what: str) -> str:
    if column.type in _EXACT_BELOW:
        return _form("finite", column.sql, fault=f"{what} gives {{}}, which cannot be added up. Leave such rows out.")
    if column.type in ("BOOLEAN", '"NULL"'):
        return _form("number", column.sql)
    if not is_number(column.type):
        raise DataError(f"{what} gives {column.type} values, not numbers.")
    return column.sql


def as_condition(column: Column, what: str) -> str:
    if is_number(column.type):
        return _form("flag", column.sql)
    if column.type not in ("BOOLEAN", '"NULL"'):
        raise DataError(f"{what} gives {column.type} values, not true or false.")
    return column.sql


def as_value(column: Column, what: str) -> str:
    return f"nullif(trim({column.sql}), '')" if column.type == "VARCHAR" else column.sql


def in_zone(column: Column, written_in: str, zone: str) -> Column:
    """Convert a time to the wall clock of `zone`, so that its date is one of the project's days."""
    sql, names_zone = column.sql, bool(re.search("TZ|ZONE", column.type))
    if not column.type.startswith("TIMESTAMP") or zone == ("UTC" if names_zone else written_in):
        return column
    instant = sql if names_zone else f"timezone({literal(written_in)}, cast({sql} as timestamp))"
    return Column(f"timezone({literal(zone)}, {instant})", "TIMESTAMP")


def nfc_normalized(column: Column, sql: str) -> Column:
    """Normalize parsed text to composed Unicode (NFC) if the SQL that mentions it has accents."""
    if column.parsed and column.type == "VARCHAR" and normalize("NFC", sql) != normalize("NFD", sql):
        return replace(column, sql=f"nfc_normalize({column.sql})")
    return column


def as_mentioned(column: Column, mention: Mention) -> str:
    """Return SQL for the column, cast to suit the way in which a user's expression uses it."""
    if column.caseless:
        return _form("caseless", column.sql)
    # NaN compares above every number, and would pass `amount > 0`.
    sql = _form("without_nan", column.sql) if column.type in _EXACT_BELOW else column.sql
    if mention.use == "flag" and is_number(column.type):
        return _form("flag", sql)
    if mention.use in ("number", "count", "measure") and column.type == "BOOLEAN":
        return _form("number", sql)
    if mention.use == "measure" and column.untyped and is_whole(column.type):
        # Compared with an integer, the text '9.5' would be rounded.
        return f"cast({sql} as double)"
    if mention.use == "text" and is_whole(column.type):
        return _form("text", sql)
    return _form("filled", sql) if "" in mention.equals and column.untyped and column.type == "VARCHAR" else sql


def _form(form: str, sql: str, **details: Any) -> str:
    return inline_sql("by_type", text=sql, form={"name": form, **details})
