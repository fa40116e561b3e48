"""Error messages for a config, each with the key, its value and the fix, and the TOML formatting that they need."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from pipeline.config.schema import table_at
from pipeline.config.values import nearest
from pipeline.model.errors import ConfigError

Key = tuple[str | int, ...]

_SECRET = re.compile(
    r"password|passwd|secret|token|://.*@|webhook|hooks\.slack|sig=|logic\.azure|powerautomate", re.IGNORECASE
)
_FIXES = {
    "string_type": "write text, in quotes",
    "int_type": "write a whole number",
    "int_parsing": "write a whole number",
    "int_from_float": "write a whole number",
    "float_type": "write a number",
    "float_parsing": "write a number",
    "finite_number": "write a finite number",
    "bool_type": "write true or false",
    "bool_parsing": "write true or false",
    "tuple_type": "write a list, in [square brackets]",
    "dict_type": "write a table, under a [heading] or in {{curly brackets}}",
    "model_type": "write a table, under a [heading] or in {{curly brackets}}",
    "too_long": "the limit is {max_length:,}",
    "too_short": "it needs at least {min_length:,}",
    "greater_than": "write a number above {gt:,}",
    "greater_than_equal": "write at least {ge:,}",
    "less_than_equal": "write at most {le:,}",
    "value_error": "{error}",
}


@dataclass(frozen=True)
class ConfigFault:
    key: Key
    fix: str
    known: bool = True
    """False for an unknown key, whose value is not repeated: it may be a password."""
    experiment: str | None = None
    """The experiment at fault, where the key belongs to a source or metric that other experiments can still use."""

    def describe(self, document: Mapping[str, Any]) -> str:
        value = value_at(document, self.key)
        is_hidden = (
            not self.known or self.key[:1] in (("slack",), ("teams",)) or self.key[2:] in (("slack",), ("teams",))
        )
        shown = "" if value is None or isinstance(value, dict) or is_hidden else quotable(toml_value(value))
        return f"{toml_key(self.key)}{shown and ' = '}{shown}: {self.fix}"


def value_at(document: Mapping[str, Any], key: Key) -> Any:
    value: Any = document
    try:
        for part in key:
            value = value if isinstance(value, str) else value[part]
    except (LookupError, TypeError):
        return None
    return value


def toml_key(key: Key) -> str:
    """Format a key path as a dotted TOML key, with list indices counted from 1."""
    parts = [
        f"[{part + 1}]"
        if isinstance(part, int)
        else "." + (part if re.fullmatch(r"[\w-]+", part, re.A) else toml_value(part))
        for part in key
    ]
    return "".join(parts).removeprefix(".")


def toml_value(value: Any) -> str:
    """Format a value as inline TOML."""
    match value:
        case str() | bool():
            return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
        case list() | tuple():
            return f"[{', '.join(map(toml_value, value))}]"
        case dict():
            return "{ " + ", ".join(f"{toml_key((key,))} = {toml_value(item)}" for key, item in value.items()) + " }"
        case _:
            return str(value)


def quotable(text: str) -> str:
    """Shorten text for a message, or return "" if it may hold a secret, since messages end up in logs and mail."""
    return "" if _SECRET.search(text) else text if len(text) <= 100 else text[:99] + "…"


def unknown(what: str, name: str, choices: Collection[str]) -> str:
    """Return the message for a name that is not among the choices, with the closest match or else the choices."""
    if meant := nearest(name, choices):
        return f"there is no such {what}; did you mean {toml_value(meant)}?"
    listed = ", ".join(list(choices)[:25]) + (", …" if len(choices) > 25 else "")
    return f"there is no such {what}; " + (f"choose from {listed}" if choices else "add one first")


def require(what: str, name: str, choices: Collection[str], option: str = "") -> None:
    """Raise ConfigError if a name from an option or argument is not among the choices."""
    if name not in choices:
        raise ConfigError(f"{option} {name!r}: {unknown(what, name, choices)}".lstrip())


def explain(error: ValidationError, under: Key = ()) -> Iterator[ConfigFault]:
    """Translate pydantic's errors into config faults. `under` is the key of the table that was validated."""
    details = error.errors()
    for detail in details:
        detail["loc"] = (*under, *detail["loc"])
    # A misspelt key also leaves the right one missing, which need not be said twice.
    meant = {
        (*detail["loc"][:-1], nearest(str(detail["loc"][-1]), _keys(detail["loc"][:-1])))
        for detail in details
        if detail["type"] == "extra_forbidden"
    }
    for detail in details:
        if detail["type"] == "extra_forbidden":
            yield ConfigFault(detail["loc"], unknown_key(detail["loc"]), known=False)
        elif detail["type"] != "missing":
            yield ConfigFault(tuple(part for part in detail["loc"] if part != "[key]"), _fix(detail))
        elif detail["loc"] not in meant:
            yield _missing(detail["loc"])


def _keys(table: Key) -> dict[str, Any]:
    keys: dict[str, Any] = table_at(table).get("properties", {})
    return keys


def unknown_key(key: Key) -> str:
    name, keys = str(key[-1]), _keys(key[:-1])
    if name in _keys(()) and len(key) > 1:
        return "this key belongs at the top of the file, above the first [heading]; move it there"
    homes = [table for table in ("sources", "metrics", "experiments") if name in _keys((table, ""))]
    if homes and not nearest(name, keys):
        return f"this key belongs in {' or '.join(f'[{table}.NAME]' for table in homes)}; move it there"
    return unknown("key", name, keys)


def _missing(key: Key) -> ConfigFault:
    if isinstance(key[-1], int):
        return ConfigFault(key[:-1], "the list is too short")
    return ConfigFault(key, f"missing; add it. {_keys(key[:-1]).get(key[-1], {}).get('description', '')}".strip())


def _fix(detail: ErrorDetails) -> str:
    if detail["type"] == "literal_error":
        return f"write {detail['ctx']['expected']}".replace("'", '"')
    fix = _FIXES.get(detail["type"])
    return fix.format(**detail.get("ctx", {})) if fix else detail["msg"]
