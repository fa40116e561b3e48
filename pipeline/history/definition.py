"""The `definition` hash, which covers every part of the config that can change an experiment's verdict."""

import hashlib
import json
import re
from dataclasses import asdict, is_dataclass
from datetime import timedelta
from posixpath import normpath
from typing import Any

from pydantic import BaseModel

from pipeline.config import Config, Experiment, Metric, Source
from pipeline.model.results import SHOWN_KEYS

# These keys are left out of the hash. Every other key counts, so a key that is added later cannot be forgotten here.
# Secondary metrics, segments, `accept` and a decision change no deciding number, so adding one must not take back a
# standing call.
_IGNORED: dict[type, set[str]] = {
    Experiment: {
        *("title", "titles", "owner", "secondary", "segments", "decision", "lift_prior", "accept"),
        *SHOWN_KEYS,
        "flag",  # It is part of `where`.
    },
    Source: {"connect_args", "unit_name"},
    Metric: {"title", "currency", "format", "suffix"},
}
_DEFINES_DATA = re.compile(r"\s*create\s+(or\s+replace\s+)?(temp\w*\s+)?(macro|function|view|table)\b", re.IGNORECASE)


def definition(config: Config, name: str) -> str:
    return hashlib.sha256(json.dumps(facts(config, name), sort_keys=True, default=_plain).encode()).hexdigest()[:16]


def facts(config: Config, name: str) -> dict[str, Any]:
    """Return the parts of the config that decide an experiment's verdict."""
    experiment = config.experiments[name]
    deciding = [experiment.primary, *experiment.guardrails]
    joined = {part.source for metric in deciding for part in config.parts(metric) if part.source}
    if experiment.trigger:
        joined.add(experiment.trigger.source)
    links = [link for source in sorted(joined) if (link := config.link(experiment.source, source))]
    read = {experiment.source, *joined, *(link.source for link in links), *(rule.source for rule in config.exclude)}
    deciding_facts = {
        "experiment": experiment.model_copy(update={"guardrails": sorted(experiment.guardrails)}),
        "metrics": {metric: [config.metrics[metric], *config.parts(metric)] for metric in deciding},
        "sources": {source: _public(config.sources[source]) for source in _with_inputs(read, config)},
        "timezone": config.timezone,
        "exclude": config.exclude,
        "links": links,
        # Other setup statements attach, load and log in. They differ by machine and may hold secrets.
        "setup": [statement for statement in config.engine.setup if _DEFINES_DATA.match(statement)],
    }
    if prior := config.own_prior(name):
        # Only the prior's weights can move a verdict. Its name and its point mass at 0 cannot.
        deciding_facts["lift_prior"] = prior.weights
    return deciding_facts


def keys_that_count(table: BaseModel) -> dict[str, Any]:
    """Return a table's keys that enter the hash. Defaults are left out, so a release that adds a key changes none."""
    fields = type(table).model_fields
    return {
        key: setting
        for key, setting in table
        if key not in _IGNORED.get(type(table), ())
        and setting != fields[key].get_default(call_default_factory=True)
        # Without a `key`, a source's `updated` column only saves fetching rows again.
        and not (key == "updated" and not getattr(table, "key", None))
        # With a `length`, the `end` is derived from the data.
        and not (key == "end" and getattr(table, "length", None))
        # For a deciding metric, `lookback = true` only spells out the default.
        and not (key == "lookback" and setting is True)
    }


def _with_inputs(names: set[str], config: Config) -> set[str]:
    """Return these sources and, recursively, the sources that their SQL reads."""
    queries = " ".join(config.sources[name].sql or "" for name in names if not config.sources[name].database)
    named = {name for name in config.sources if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", queries, re.IGNORECASE)}
    return names if named <= names else _with_inputs(names | named, config)


def _public(source: Source) -> Source:
    """Return the source without credentials or connection options, and with its path normalised."""
    database = source.database and re.sub(r"(?<=://).*@|\?.*", "", source.database)
    path = source.path
    if path and "://" in path:
        # A bare name before the @ is Azure's container, and a ? without a = is a wildcard.
        path = re.sub(r"(?<=://)[^/@]*:[^/]*@|\?.*=.*", "", path)
    return source.model_copy(update={"database": database, "path": path and normpath(path)})


def _plain(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return keys_that_count(value)
    if is_dataclass(value) and not isinstance(value, type):
        return {key: setting for key, setting in asdict(value).items() if setting is not None}
    return value.total_seconds() if isinstance(value, timedelta) else str(value)
