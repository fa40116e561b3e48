"""Fill in the files of sql/. Names and values reach SQL only through the filters here."""

import math
from datetime import date, datetime
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined


def name(text: str) -> str:
    """A column or table name, quoted."""
    return '"' + text.replace('"', '""') + '"'


def literal(value: Any) -> str:
    """A value, or a list of values with commas between them."""
    match value:
        case None:
            return "null"
        case bool():
            return str(value).lower()
        case int():
            return str(value)
        case float():
            # With an exponent it is a double; without, SQL takes it for a decimal.
            return f"{value!r}{'' if 'e' in repr(value) else 'e0'}" if math.isfinite(value) else f"double '{value}'"
        case datetime():
            return f"{'timestamptz' if value.tzinfo else 'timestamp'} '{value.isoformat(' ')}'"
        case date():
            return f"date '{value.isoformat()}'"
        case list() | tuple():
            return ", ".join(map(literal, value))
        case _:
            return "'" + str(value).replace("'", "''") + "'"


def expression(sql: str) -> str:
    """A user's own SQL, fenced so that neither an `or` nor a closing comment reaches what stands around it."""
    return f"({sql}\n)" if "--" in sql else f"({sql})"


def numbered(stem: str, count: int) -> list[str]:
    """The names of a run of columns: stem0, stem1 and so on."""
    return [f"{stem}{number}" for number in range(count)]


FILTERS = {"name": name, "literal": literal}


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("pipeline", "sql"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        # Each file is filled in a few times at most, so folding its constants costs more than it saves.
        optimized=False,
    )
    templates.filters.update(FILTERS)
    templates.globals["numbered"] = numbered
    return templates


def render(file: str, /, **values: Any) -> str:
    """The statement in sql/`file`.sql."""
    return _templates().get_template(f"{file}.sql").render(values)
