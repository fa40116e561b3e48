"""Builds a `Config` from abreport.toml and its included files, from a command's options, or with data frames."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from pipeline.config import files
from pipeline.config.defaults import WrittenExperiment, faults_in, overlaid
from pipeline.config.faults import ConfigFault, Key, explain, require, toml_key, unknown_key, value_at
from pipeline.config.project import ANY_FLAG, Config, ConfigFile, SetAside
from pipeline.config.rules import broken_rules
from pipeline.config.values import as_list, nearest
from pipeline.model.errors import ConfigError

_MOST_FAULTS = 10
_SEPARABLE_TABLES = ("sources", "metrics", "experiments", "owners")
"""The tables whose entries can be set aside without changing the numbers of experiments that do not name them."""


def load(path: str | Path | Config, *, tolerant: bool = False) -> Config:
    """Load a config file and check every rule that needs no data. A `Config` is returned as it is.

    If `tolerant`, an error in an experiment or in an included file sets aside only what it touches, and
    `origin.set_aside` says what that was. An error is still raised where it leaves nothing to run.
    """
    return path if isinstance(path, Config) else _Loader(Path(path), tolerant).config()


def from_options(document: dict[str, Any]) -> Config:
    """Validate a config that a command built in memory, where only the keys from --set can be wrong."""
    try:
        return Config.model_validate(document)
    except ValidationError as error:
        raise ConfigError(f"--set: {next(explain(error)).describe(document)}") from None


def with_frames(config: Config, frames: Mapping[str, Any]) -> Config:
    """Return a copy of the config in which each named source reads a pandas, polars or Arrow frame."""
    sources = dict(config.sources)
    for name, frame in frames.items():
        require("source", name, config.sources, "frames")
        if not hasattr(frame, "columns" if hasattr(frame, "__arrow_c_stream__") else "collect_schema"):
            raise ConfigError(f"frames {name!r} is a {type(frame).__name__}. Give a pandas or polars DataFrame.")
        sources[name] = sources[name].holding(frame)
    return config.model_copy(update={"sources": sources})


class _Loader:
    """Merges the files into one document, applies [defaults], and validates it, dropping bad tables if tolerant."""

    def __init__(self, main: Path, tolerant: bool) -> None:
        self._main, self._tolerant = main, tolerant
        self._document = files.parse(main, files.read_text(main))
        if not self._document:
            raise ConfigError(f"{main}: the config is empty; remove it, and `abreport init FILE…` writes one")
        self._file_of: dict[Key, Path] = {}
        self._defaults = {main: self._pop_defaults(self._document, main)}
        self._written: dict[str, WrittenExperiment] = {}
        self._set_aside: list[SetAside] = []
        self._causes: dict[Key, str] = {}
        """The error message of each table that was set aside."""

    def config(self) -> Config:
        for file in files.included_files(self._main, self._document):
            self._include(file)
        self._apply_defaults()
        while isinstance(outcome := self._validated(), list):
            self._leave_out(outcome)
        if self._set_aside and not outcome.experiments:
            raise _refusal(each.error for each in self._set_aside)
        folder = self._main.absolute().parent.resolve()
        origin = ConfigFile(folder / self._main.name, outcome, self._written, tuple(self._set_aside))
        named = {name: each for name, each in outcome.experiments.items() if name != ANY_FLAG}
        return outcome.with_experiments(named).loaded_from(origin)

    def _pop_defaults(self, document: dict[str, Any], file: Path) -> dict[str, Any]:
        defaults: dict[str, Any] = document.pop("defaults", {})
        if defaults != {} and (faults := list(faults_in(defaults))):
            raise _refusal(f"{file}: {fault.describe({'defaults': defaults})}" for fault in faults)
        return defaults

    def _include(self, file: Path) -> None:
        text = files.read_text(file)
        try:
            part = files.parse(file, text)
            self._defaults[file] = self._pop_defaults(part, file)
            self._refuse_misplaced(part, file)
        except ConfigError as error:
            part = files.salvage(text)
            if not self._tolerant or any(map(_affects_all_experiments, part)):
                raise
            self._skip(part, file, str(error))
        else:
            self._merge(part, file)

    def _refuse_misplaced(self, part: dict[str, Any], file: Path) -> None:
        for key, value in part.items():
            if key == "include":
                raise ConfigError(f"{file}: include works only in the main config; move it to {self._main}")
            if key not in Config.model_fields:
                raise ConfigError(f"{file}: {toml_key((key,))}: {unknown_key((key,))}")
            if key in _SEPARABLE_TABLES and not isinstance(value, dict):
                raise ConfigError(f"{file}: {key}: write a table for each, under a heading such as [{key}.NAME]")
            for name in value if key in ("sources", "metrics") else ():
                if name in _table(self._document, key) and (key, name) not in self._file_of:
                    raise ConfigError(self._set_twice((key, name), file))

    def _set_twice(self, key: Key, file: Path) -> str:
        return f"{file}: {toml_key(key)} is also set in {self._file_of.get(key, self._main)}; remove or rename one"

    def _skip(self, part: dict[str, Any], file: Path, error: str) -> None:
        """Set aside a whole file, but keep its [owners], so that they can be notified of the error."""
        defaults = overlaid(self._defaults[self._main], _table(part, "defaults"))
        tables = _table(part, nearest("experiments", part) or "")
        owners = {name: _owner(defaults | _table(tables, name)) for name in tables}
        self._set_aside.append(SetAside(error, owners, self._relative(file)))
        self._causes |= {(key, name): error for key in ("sources", "metrics") for name in _table(part, key)}
        self._merge({"owners": _table(part, "owners")}, file)

    def _merge(self, part: dict[str, Any], file: Path) -> None:
        """Add a file's tables to the document, and note where each came from."""
        document = self._document
        for key, value in part.items():
            if key in (*_SEPARABLE_TABLES, "lift_priors") and isinstance(value, dict):
                tables = document.setdefault(key, {})
                for name, table in value.items() if isinstance(tables, dict) else ():
                    self._add(tables, (key, name), table, file)
            elif key in ("exclude", "links") and isinstance(as_list(value), list):
                items = document[key] = as_list(document.get(key, []))
                for item in as_list(value) if isinstance(items, list) else ():
                    self._file_of[key, len(items)] = file
                    items.append(item)
            else:
                self._add(document, (key,), value, file)

    def _add(self, tables: dict[str, Any], key: tuple[str, ...], value: Any, file: Path) -> None:
        if key[-1] not in tables and not (key in self._file_of and key in self._causes):
            tables[key[-1]], self._file_of[key] = value, file
        elif self._tolerant and key[0] in _SEPARABLE_TABLES:
            self._file_of.setdefault(key, self._main)
            self._drop(key, self._set_twice(key, file))
        else:
            raise ConfigError(self._set_twice(key, file))

    def _apply_defaults(self) -> None:
        if "discover" in self._document and isinstance(self._document.setdefault("experiments", {}), dict):
            self._document["experiments"][ANY_FLAG] = {}
        tables = _table(self._document, "experiments")
        for name, own in tables.items():
            if isinstance(own, dict):
                home = self._file_of.get(("experiments", name), self._main)
                defaults = overlaid(self._defaults[self._main], self._defaults[home])
                self._written[name] = WrittenExperiment(
                    own, defaults, None if name == ANY_FLAG else self._relative(home)
                )
                tables[name] = self._written[name].keys

    def _validated(self) -> Config | list[ConfigFault]:
        try:
            config = Config.model_validate(self._document)
        except ValidationError as error:
            return list(explain(error))
        config = config.with_experiments({n: e.resolved(n) for n, e in config.experiments.items()})
        return broken_rules(config) or config

    def _leave_out(self, faults: list[ConfigFault]) -> None:
        errors: dict[Key | None, list[str]] = defaultdict(list)
        for fault in faults:
            errors[self._table_to_drop(fault) if self._tolerant else None].append(self._described(fault))
        if None in errors:
            raise _refusal([*(each.error for each in self._set_aside), *(e for each in errors.values() for e in each)])
        for key, lines in errors.items():
            assert key
            self._drop(key, str(_refusal(lines)))

    def _table_to_drop(self, fault: ConfigFault) -> Key | None:
        """Return the key of the table to set aside for a fault, or None if the fault must stop the load."""
        key = ("experiments", fault.experiment) if fault.experiment else fault.key[:2]
        if len(key) < 2 or key[0] not in _SEPARABLE_TABLES or key[1] == ANY_FLAG:
            return None
        return key if key[0] in ("experiments", "owners") or key in self._file_of else None

    def _drop(self, key: Key, error: str) -> None:
        table = self._document[str(key[0])].pop(key[1], None)
        self._causes[key] = error
        self._set_aside.append(SetAside(error, {str(key[1]): _owner(table)} if key[0] == "experiments" else {}))

    def _described(self, fault: ConfigFault) -> str:
        """Return the fault's message with the file and key to edit, which may be in [defaults]."""
        key, value = fault.key, value_at(self._document, fault.key)
        table = "sources" if key[-1:] == ("source",) else "metrics"
        if isinstance(value, str) and value not in _table(self._document, table) and (table, value) in self._causes:
            return self._causes[table, value]
        home = self._file_of.get(key[:2]) or self._file_of.get(key[:1], self._main)
        written = self._written.get(str(key[1])) if key[:1] == ("experiments",) and len(key) > 2 else None
        if not written or (key[1] != ANY_FLAG and (key[2] in written.own or key[2] not in written.defaults)):
            return f"{home}: {fault.describe(self._document)}"
        text = replace(fault, key=("defaults", *key[2:])).describe({"defaults": written.defaults})
        inheritor = "[discover]" if key[1] == ANY_FLAG else toml_key(key[:2])
        return f"{home if key[2] in self._defaults[home] else self._main}: {text} (for {inheritor})"

    def _relative(self, file: Path) -> str:
        return Path(os.path.relpath(file, self._main.parent)).as_posix()


def _table(document: dict[str, Any], key: str) -> dict[str, Any]:
    return table if isinstance(table := document.get(key), dict) else {}


def _owner(table: Any) -> str | None:
    return table["owner"] if isinstance(table, dict) and isinstance(table.get("owner"), str) else None


def _affects_all_experiments(key: str) -> bool:
    """Return whether skipping this top-level key, such as `exclude`, could change other experiments' numbers."""
    return nearest(key, ["defaults", *Config.model_fields]) not in (None, "defaults", *_SEPARABLE_TABLES)


def _refusal(errors: Iterable[str]) -> ConfigError:
    lines = list(dict.fromkeys(errors))
    if len(lines) > _MOST_FAULTS:
        lines[_MOST_FAULTS:] = [f"and {len(lines) - _MOST_FAULTS:,} more"]
    return ConfigError("\n".join(lines))
