"""Renders the Jinja templates of sql/. Names and values reach SQL only through the filters in this module."""

import json
import math
import re
import unicodedata
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import cache, lru_cache
from importlib.util import cache_from_source
from itertools import chain, count
from pathlib import Path
from typing import Any, TypeVar

import jinja2
from jinja2 import Environment, FileSystemBytecodeCache, PackageLoader, StrictUndefined
from jinja2.bccache import Bucket

_TIME_UNITS = ("days", "hours", "minutes", "seconds", "microseconds")
_LONGEST_SLUG, _LONGEST_LIST = 40, 100

Thing = TypeVar("Thing")


def name(text: str) -> str:
    """Quote a column or table name."""
    return '"' + text.replace('"', '""') + '"'


def backquoted(text: str) -> str:
    """Quote a name for Spark, MySQL or ClickHouse."""
    return "`" + text.replace("`", "``") + "`"


def literal(value: Any) -> str:
    """Write a value as a SQL literal, or a list of values as literals with commas between them."""
    match value:
        case None:
            return "null"
        case bool():
            return str(value).lower()
        case int():
            return str(value)
        case float():
            # With an exponent it is a double; without, SQL takes it for a decimal.
            return (
                f"{str(value).removesuffix('.0')}{'' if 'e' in repr(value) else 'e0'}"
                if math.isfinite(value)
                else f"double '{value}'"
            )
        case datetime():
            return f"{'timestamptz' if value.tzinfo else 'timestamp'} '{value.isoformat(' ')}'"
        case date():
            return f"date '{value.isoformat()}'"
        case timedelta():
            return f"interval '{length(value)}'"
        case list() | tuple():
            return ", ".join(map(literal, value))
        case _:
            return "'" + str(value).replace("'", "''") + "'"


def text_list(texts: Sequence[str]) -> str:
    """Write a SQL list of strings. A long list is one JSON literal, since DuckDB's parser needs kilobytes for each."""
    if len(texts) <= _LONGEST_LIST:
        return f"[{literal(list(texts))}]"
    return f"cast(cast({literal(json.dumps(list(texts), ensure_ascii=False))} as json) as varchar[])"


def expression(sql: str) -> str:
    """Put a user's SQL in parentheses, so that an `or` or a trailing comment cannot affect the SQL around it."""
    return f"({sql}\n)" if "--" in sql else f"({sql})"


def length(span: timedelta) -> str:
    """Write a duration in the largest unit that divides it, such as "7 days" or "36 hours"."""
    unit = next(unit for unit in _TIME_UNITS if not span % timedelta(**{unit: 1}))
    amount = span // timedelta(**{unit: 1})
    return f"{amount} {unit.removesuffix('s') if abs(amount) == 1 else unit}"


def per_experiment(choices: Iterable[str], number: str = "experiment") -> str:
    """Build a `case` that picks each experiment's own SQL. `choices` is in the order of the experiments' numbers."""
    sharing: dict[str, list[int]] = {}
    for experiment, sql in enumerate(choices):
        sharing.setdefault(sql, []).append(experiment)
    *rarer, commonest = sorted(sharing, key=lambda sql: len(sharing[sql]))
    branches = " ".join(f"when {number} in ({literal(sharing[sql])}) then {sql}" for sql in rarer)
    return f"case {branches} else {commonest} end" if rarer else commonest


@cache
def slug(text: str) -> str:
    """Reduce text to lower-case ASCII words joined by underscores, which is safe in a SQL name or comment."""
    letters = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    return "_".join(re.findall("[a-z0-9]+", letters))[:_LONGEST_SLUG].strip("_") or "unnamed"


class Names:
    """Hands out names for columns and steps that read like the user's own, and never the same one twice."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = {*taken, "current_date", "current_time", "current_timestamp", "current_user", "session_user"}

    def new(self, *words: str) -> str:
        """Join the words into an unused name. A name of one word could be a keyword, and so needs quotes."""
        stem = re.sub(r"^(?=\d)", "the_", "_".join(map(slug, words)))
        choices = chain([stem], (f"{stem}_{number}" for number in count(2)))
        self._taken.add(chosen := next(choice for choice in choices if choice not in self._taken))
        return chosen

    def once(self, known: dict[Thing, str], thing: Thing, *words: str) -> str:
        """Return the name of `thing` in `known`, first adding a new name made of `words` if it has none."""
        if thing not in known:
            known[thing] = self.new(*words)
        return known[thing]


FILTERS = {"name": name, "literal": literal, "text_list": text_list, "per_experiment": per_experiment}
FUNCTIONS = {"quoted": name, "literal": literal}
"""The quoting filters as functions, for `{% set %}` statements, in which sqlfluff does not know our filters."""


class _CompiledCache(FileSystemBytecodeCache):
    """Caches compiled templates in `__pycache__`, and does nothing where that folder cannot be written."""

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("pipeline", "sql"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        bytecode_cache=_CompiledCache(
            str(Path(cache_from_source(__file__)).parent), f"sql-%s.jinja-{jinja2.__version__}"
        ),
        # Each file is filled in a few times at most, so folding its constants costs more than it saves.
        optimized=False,
    )
    templates.filters.update(FILTERS)
    templates.globals.update(FUNCTIONS)
    return templates


def render(file: str, /, **values: Any) -> str:
    """Render the template sql/`file`.sql."""
    return _templates().get_template(f"{file}.sql").render(values)


@lru_cache(maxsize=4096)
def fragment(file: str, macro: str, /, *arguments: Hashable) -> str:
    """Call one macro of sql/`file`.sql, and return its SQL on one line."""
    return " ".join(getattr(_templates().get_template(f"{file}.sql").module, macro)(*arguments).split())
