"""An experiment's definition: a hash of all in the config that decides its verdict."""

import hashlib
import json
import re
from dataclasses import asdict, is_dataclass
from datetime import timedelta
from posixpath import normpath
from typing import Any

from pydantic import BaseModel

from pipeline.config import Config, Experiment, Metric, Source

# Every other key counts, so a key that is added to the config later cannot be forgotten here. Secondary metrics,
# segments and a decision never move a verdict, so adding one must not take back a call that stands.
_IGNORED: dict[type, set[str]] = {
    Experiment: {"title", "titles", "hypothesis", "owner", "secondary", "segments", "decision", "lift_prior"},
    Source: {"unit_name"},
    Metric: {"title", "currency", "format", "suffix"},
}
_DEFINES_DATA = re.compile(r"\s*create\s+(or\s+replace\s+)?(temp\w*\s+)?(macro|function|view|table)\b", re.IGNORECASE)


def definition(config: Config, name: str) -> str:
    experiment = config.experiments[name]
    deciding = [experiment.primary, *experiment.guardrails]
    measured = {part.source for metric in deciding for part in config.parts(metric) if part.source}
    links = [link for source in sorted(measured) if (link := config.link(experiment.source, source))]
    read = {experiment.source, *measured, *(rule.source for rule in (*links, *config.exclude))}  # type: ignore[attr-defined]
    facts = {
        "experiment": experiment.model_copy(update={"guardrails": sorted(experiment.guardrails)}),
        "metrics": {metric: [config.metrics[metric], *config.parts(metric)] for metric in deciding},
        "sources": {source: _public(config.sources[source]) for source in _with_inputs(read, config)},
        "timezone": config.timezone,
        "exclude": config.exclude,
        "links": links,
        # The other statements attach, load and log in, which differs by machine and may hold a secret.
        "setup": [statement for statement in config.engine.setup if _DEFINES_DATA.match(statement)],
    }
    if prior := config.own_prior(name):
        # Its name and its point mass move no verdict.
        facts["lift_prior"] = prior.weights
    return hashlib.sha256(json.dumps(facts, sort_keys=True, default=_plain).encode()).hexdigest()[:16]


def _with_inputs(names: set[str], config: Config) -> set[str]:
    """These sources, and those that their queries name."""
    queries = " ".join(config.sources[name].sql or "" for name in names if not config.sources[name].database)
    named = {name for name in config.sources if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", queries, re.IGNORECASE)}
    return names if named <= names else _with_inputs(names | named, config)


def _public(source: Source) -> Source:
    """A source without its login and connection options, and with one spelling of its path."""
    database = source.database and re.sub(r"(?<=://).*@|\?.*", "", source.database)
    return source.model_copy(update={"database": database, "path": source.path and normpath(source.path)})


def _plain(value: Any) -> Any:
    if isinstance(value, BaseModel):
        # A key at its default is left out, so a release that adds a key changes no definition.
        fields = type(value).model_fields
        return {
            key: setting
            for key, setting in value
            if key not in _IGNORED.get(type(value), ())
            and setting != fields[key].get_default(call_default_factory=True)
        }
    if is_dataclass(value) and not isinstance(value, type):
        return {key: setting for key, setting in asdict(value).items() if setting is not None}
    return value.total_seconds() if isinstance(value, timedelta) else str(value)
