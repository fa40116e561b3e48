"""An experiment's settings as text, for the log of changes. Pages show them, so private values are hashed."""

import hashlib
import json
import re
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from pydantic import BaseModel

from pipeline.config import Config
from pipeline.config.metric import Cap
from pipeline.history.definition import facts, keys_that_count

Settings = Mapping[str, str]

_PERCENTAGES = {"break_even", "margin"}
_LENGTHS = {"d": timedelta(days=1), "h": timedelta(hours=1), "min": timedelta(minutes=1), "s": timedelta(seconds=1)}
_OUTSIDE_THE_PROJECT = re.compile(r"^([/\\~]|\.\.)|[:$]")

# These keys change how rows are analysed or where they are stored, but not which rows exist.
_SAME_ROWS = re.compile(
    r"break_even|min_days|end|length|holdout|lift_prior|control|split|phases|primary|guardrails|accept\..*"
    r"|metrics\..*\.(cap|margin|better|prior|q|lookback|window|after)"
    r"|sources\..*\.(path|database|frame|format|encoding|delimiter|decimal)"
)


def settings(config: Config, name: str) -> dict[str, str]:
    """Return every key of the experiment's definition, and its `accept` entries, as text."""
    deciding = facts(config, name)
    keys = keys_that_count(deciding["experiment"])
    keys |= {f"accept.{check}": reason for check, reason in config.experiments[name].accept.items()}
    for metric in deciding["metrics"]:
        defined = config.metrics[metric]
        for part in filter(None, (metric, defined.numerator, defined.denominator)):
            keys |= {f"metrics.{part}.{key}": value for key, value in keys_that_count(config.metrics[part]).items()}
    for source, table in sorted(deciding["sources"].items()):
        for key, value in keys_that_count(table).items():
            is_private = key in ("sql", "database") or (key == "path" and _OUTSIDE_THE_PROJECT.search(value))
            keys[f"sources.{source}.{key}"] = _hidden(value) if is_private else value
    keys |= {key: deciding[key] for key in ("timezone", "exclude", "links", "lift_prior") if deciding.get(key)}
    if deciding["setup"]:
        keys["engine.setup"] = _hidden(deciding["setup"])
    return {key: typed(key, value) for key, value in keys.items()}


def changed_keys(before: Settings, after: Settings) -> list[str]:
    """Return the keys that differ, except those of a metric or source that only one side has."""
    shared = {_table(key) for key in before} & {_table(key) for key in after} | {None}
    return [key for key in {**after, **before} if _table(key) in shared and before.get(key) != after.get(key)]


def keys_that_pick_other_rows(before: Settings, after: Settings) -> list[str]:
    return [key for key in changed_keys(before, after) if not _SAME_ROWS.fullmatch(key)]


def accepted(keys: Settings) -> dict[str, str]:
    return {key: reason for key, reason in keys.items() if key.startswith("accept.")}


def typed(key: str, value: Any) -> str:
    """Format a key's value as it would be typed in the config, without quotes."""
    if key.rpartition(".")[2] in _PERCENTAGES and isinstance(value, float):
        return f"{value * 100:.10g}%"
    match value:
        case bool():
            return str(value).lower()
        case float():
            return f"{value:.10g}"
        case timedelta():
            unit = next((unit for unit, length in _LENGTHS.items() if not value % length), "s")
            return f"{value / _LENGTHS[unit]:.10g}{unit}"
        case Cap(limit=limit, percentile=percentile):
            return typed("", limit) if percentile is None else f"{percentile * 100:.10g}%"
        case BaseModel():
            fields = type(value).model_fields
            return typed("", {fields[name].alias or name: each for name, each in keys_that_count(value).items()})
        case dict():
            return "{ " + ", ".join(f"{name} = {typed('', each)}" for name, each in sorted(value.items())) + " }"
        case list() | tuple():
            return "[" + ", ".join(typed("", each) for each in value) + "]"
    return str(value)


def _table(key: str) -> str | None:
    return key.rpartition(".")[0] if key.startswith(("metrics.", "sources.")) else None


def _hidden(value: object) -> str:
    """Return a hash that is long enough to show that the value changed, and too short to recover the value from."""
    return f"not shown (#{hashlib.sha256(json.dumps(value).encode()).hexdigest()[:5]})"
