"""[defaults]: the keys that an experiment has unless it sets its own."""

import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from pydantic import ValidationError

from pipeline.config.experiment import Experiment
from pipeline.config.faults import ConfigFault, explain, toml_value
from pipeline.config.values import names_column
from pipeline.model.records import Registration
from pipeline.model.results import SHOWN_KEYS

Keys = Mapping[str, Any]

_OPTIONAL = {key for key, each in Experiment.model_fields.items() if each.default is None}
_NEVER_RESTORED = {"title", *SHOWN_KEYS, "accept", "decision"}


def overlaid(defaults: Keys, own: Keys) -> dict[str, Any]:
    """Merge `own` keys over `defaults`. Setting either `end` or `length` overrides the defaults of both."""
    replaced = set(own)
    if replaced & {"end", "length"}:
        replaced |= {"end", "length"}
    return {key: value for key, value in defaults.items() if key not in replaced} | dict(own)


def faults_in(defaults: Any) -> Iterator[ConfigFault]:
    """Yield the faults of a [defaults] table, validated as an experiment that may lack required keys."""
    try:
        Experiment.model_validate(_without_disabled(defaults) if isinstance(defaults, dict) else defaults)
    except ValidationError as error:
        for fault in explain(error, under=("defaults",)):
            if len(fault.key) != 2 or fault.key[1] in defaults:
                yield fault


def _without_disabled(keys: Keys) -> dict[str, Any]:
    """Drop the optional keys that are set to `false`, which is how a default is unset, since TOML has no null."""
    return {key: value for key, value in keys.items() if not (value is False and key in _OPTIONAL)}


@dataclass(frozen=True)
class WrittenExperiment:
    """An experiment's table as it was typed, with the defaults that apply to it."""

    own: Keys = field(default_factory=dict)
    defaults: Keys = field(default_factory=dict)
    file: str | None = None
    """The file that holds the table, relative to the main config's folder. It is None for a discovered flag."""

    @property
    def keys(self) -> dict[str, Any]:
        """Its own keys over the defaults. An inherited `flag` is dropped if its own `where` names that column."""
        keys = _without_disabled(overlaid(self.defaults, self.own))
        where, flag = self.own.get("where"), keys.get("flag")
        if "flag" not in self.own and isinstance(where, str) and isinstance(flag, str) and names_column(where, flag):
            del keys["flag"]
        return keys

    def experiment(self, name: str) -> Experiment:
        """Validate and resolve the keys as an `Experiment`. Invalid keys raise pydantic's ValidationError."""
        return Experiment.model_validate(self.keys).resolved(name)

    @property
    def registration(self) -> Registration:
        """The record of its file and keys that is stored with its result, from which later nights restore defaults."""
        keys = self.keys
        inherited = tuple(key for key in keys if key not in self.own)
        kept = {key: toml_value(value) for key, value in keys.items() if key in inherited or key not in _NEVER_RESTORED}
        return Registration(file=self.file, keys=kept, inherited=inherited)

    def with_defaults_of(self, stored: Registration) -> Self:
        """Return it with a stored night's defaults. A key that has since moved into [defaults] keeps its old value."""
        kept = (key for key in stored.keys if key in stored.inherited or key in self.defaults)
        return replace(self, defaults=tomllib.loads("".join(f"{key} = {stored.keys[key]}\n" for key in kept)))
