"""Fill in the files of sql/. Names and values reach SQL only through the filters here."""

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
    """A list of texts. DuckDB's parser needs kilobytes for each literal, so a long list is one literal of JSON."""
    if len(texts) <= _LONGEST_LIST:
        return f"[{literal(list(texts))}]"
    return f"cast(cast({literal(json.dumps(list(texts), ensure_ascii=False))} as json) as varchar[])"


def expression(sql: str) -> str:
    """A user's own SQL, fenced so that neither an `or` nor a closing comment reaches what stands around it."""
    return f"({sql}\n)" if "--" in sql else f"({sql})"


def length(span: timedelta) -> str:
    """A length of time in the largest unit that is whole, such as "7 days" or "36 hours"."""
    unit = next(unit for unit in _TIME_UNITS if not span % timedelta(**{unit: 1}))
    amount = span // timedelta(**{unit: 1})
    return f"{amount} {unit.removesuffix('s') if abs(amount) == 1 else unit}"


def per_experiment(choices: Iterable[str], number: str = "experiment") -> str:
    """One expression that takes each experiment's own SQL, given in the order of the experiments' numbers."""
    sharing: dict[str, list[int]] = {}
    for experiment, sql in enumerate(choices):
        sharing.setdefault(sql, []).append(experiment)
    *rarer, commonest = sorted(sharing, key=lambda sql: len(sharing[sql]))
    branches = " ".join(f"when {number} in ({literal(sharing[sql])}) then {sql}" for sql in rarer)
    return f"case {branches} else {commonest} end" if rarer else commonest


@cache
def slug(text: str) -> str:
    """Any text as lower-case ASCII words joined by underscores, which is safe in a name and in a comment."""
    letters = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    return "_".join(re.findall("[a-z0-9]+", letters))[:_LONGEST_SLUG].strip("_") or "unnamed"


class Names:
    """Hands out names for columns and steps that read like the user's own, and never the same one twice."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = {*taken, "current_date", "current_time", "current_timestamp", "current_user", "session_user"}

    def new(self, *words: str) -> str:
        """A name of several words needs no quotes. One of a single word could be a keyword, and does."""
        stem = re.sub(r"^(?=\d)", "the_", "_".join(map(slug, words)))
        choices = chain([stem], (f"{stem}_{number}" for number in count(2)))
        self._taken.add(chosen := next(choice for choice in choices if choice not in self._taken))
        return chosen

    def once(self, known: dict[Thing, str], thing: Thing, *words: str) -> str:
        """The name that a thing has in `known`, where it is added under a new one if it has none."""
        if thing not in known:
            known[thing] = self.new(*words)
        return known[thing]


FILTERS = {"name": name, "literal": literal, "text_list": text_list, "per_experiment": per_experiment}
FUNCTIONS = {"quoted": name, "literal": literal}
"""The same, for `{% set %}` statements, in which sqlfluff knows no filter of ours."""


class _Compiled(FileSystemBytecodeCache):
    """Keeps the compiled files beside Python's own, where that folder can be written."""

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
        bytecode_cache=_Compiled(str(Path(cache_from_source(__file__)).parent), f"sql-%s.jinja-{jinja2.__version__}"),
        # Each file is filled in a few times at most, so folding its constants costs more than it saves.
        optimized=False,
    )
    templates.filters.update(FILTERS)
    templates.globals.update(FUNCTIONS)
    return templates


def render(file: str, /, **values: Any) -> str:
    """The statement in sql/`file`.sql."""
    return _templates().get_template(f"{file}.sql").render(values)


@lru_cache(maxsize=4096)
def fragment(file: str, macro: str, /, *arguments: Hashable) -> str:
    """What one macro of sql/`file`.sql gives, on one line."""
    return " ".join(getattr(_templates().get_template(f"{file}.sql").module, macro)(*arguments).split())
