"""Read abreport.toml and the files that it includes."""

import re
import tomllib
from collections.abc import Iterable
from glob import glob
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from pipeline.config import limits
from pipeline.config.encoding import encoding_of
from pipeline.config.faults import ConfigFault, Key, explain, quotable, toml_key, toml_value
from pipeline.config.project import Config
from pipeline.config.rules import broken_rules
from pipeline.config.values import as_list, nearest
from pipeline.model.errors import ConfigError

_MOST_FAULTS = 10
_SYNTAX_FIXES = {
    r"[“”„‘’]": "use straight quotes (\"), not a word processor's",
    r'"[^"]*\\': "write a path with / in place of \\, or put it in 'single quotes'",
    r"[\u00a0\u202f\u3000\u200b\ufeff]": "the line holds an invisible character; retype it",
    r"^\s*```": "remove the ``` lines, which belong to Markdown",
    r"^\s*(//|;|--)": "a comment starts with #",
    r"^\s*[\w-]+\s*:": "write key = value",
    r"=\s*\d+[/.]\d+[/.]\d+": "write a date as 2026-03-28",
    r"=\s*(True|False|TRUE|FALSE)\b": "write true or false in lower case",
    r"=\s*([^\s\"'\[{\d]|[\d.]+\s*[a-z%])": "put text in quotes",
}


def load(path: str | Path) -> Config:
    """The config in a file, with every rule checked that needs no data."""
    path = Path(path)
    document = _read(path)
    if not document:
        raise ConfigError(f"{path}: the config is empty; remove it, and `abreport init FILE…` writes one")
    homes: dict[Key, Path] = {}
    for included in _included(path, document):
        _merge(document, included, homes, path)
    try:
        config = Config.model_validate(document)
    except ValidationError as error:
        raise _refusal(explain(error), document, homes, path) from None
    config = config.model_copy(update={"experiments": {n: e.respelt() for n, e in config.experiments.items()}})
    config = config.loaded_from(path)
    if faults := broken_rules(config):
        raise _refusal(faults, document, homes, path)
    return config


def from_options(document: dict[str, Any]) -> Config:
    """A config that a command has put together, in which only the keys that --set gave can be wrong."""
    try:
        return Config.model_validate(document)
    except ValidationError as error:
        raise ConfigError(f"--set: {next(explain(error)).describe(document)}") from None


def _read(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            data = file.read(limits.FILE_BYTES + 1)
    except FileNotFoundError:
        meant = nearest(path.name, [other.name for other in path.parent.glob("*.toml*")])
        fix = f"did you mean {path.with_name(meant)}?" if meant else "`abreport init FILE…` writes one from your data"
        raise ConfigError(f"{path}: there is no such config; {fix}") from None
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}; name a config file that can be read") from None
    if len(data) > limits.FILE_BYTES:
        raise ConfigError(f"{path}: a config is at most {limits.FILE_BYTES // 10**6} MB; split it with `include`")
    try:
        text = re.sub(r"\r+\n?", "\n", data.decode(encoding_of(data) or "utf-8"))
        return tomllib.loads(text)
    except (UnicodeError, RecursionError):
        raise ConfigError(f"{path}: this is not a config; save it as TOML, in plain text") from None
    except ValueError as error:
        raise ConfigError(_syntax_fault(path, text, str(error))) from None


def _syntax_fault(path: Path, text: str, problem: str) -> str:
    lines = text.rstrip().split("\n")
    match = re.search(r" \(at (?:line (\d+), column \d+|end of document)\)", problem)
    number = min(int(match[1]), len(lines)) if match and match[1] else len(lines)
    line, problem = lines[number - 1], problem[: match.start()] if match else problem
    if problem.startswith(("Cannot overwrite", "Cannot declare", "Duplicate")):
        fix = "this is set twice; remove or rename one"
    else:
        fix = next((fix for sign, fix in _SYNTAX_FIXES.items() if re.search(sign, line)), "write valid TOML")
    return f"{path}, line {number}: {problem}; {fix}\n    {quotable(line.strip())}".rstrip()


def _included(path: Path, document: dict[str, Any]) -> list[Path]:
    patterns = as_list(document.get("include", []))
    if not isinstance(patterns, list) or not all(isinstance(pattern, str) for pattern in patterns):
        return []  # Validation says what is wrong with it.
    files: dict[Path, Path] = {}
    for pattern in patterns:
        # Unlike Path.glob, this passes over hidden files, such as an editor's backups.
        matches = sorted(glob(pattern.replace("\\", "/"), root_dir=path.parent, recursive=True))  # noqa: PTH207
        if not matches:
            raise ConfigError(f"{path}: include = {toml_value(pattern)}: no file matches; paths start from this file")
        files |= {(path.parent / match).resolve(): path.parent / match for match in matches}
    files.pop(path.resolve(), None)
    if len(files) > limits.FILES:
        raise ConfigError(f"{path}: include matches {len(files):,} files; the limit is {limits.FILES:,}")
    return list(files.values())


def _merge(document: dict[str, Any], file: Path, homes: dict[Key, Path], main: Path) -> None:
    """Add a file's tables to the document, and note where each came from."""

    def add(table: dict[str, Any], key: tuple[str, ...], value: Any) -> None:
        if key[-1] in table:
            raise ConfigError(f"{file}: {toml_key(key)} is also set in {homes.get(key, main)}; remove or rename one")
        table[key[-1]], homes[key] = value, file

    for key, value in _read(file).items():
        if key == "include":
            raise ConfigError(f"{file}: include works only in the main config; move it to {main}")
        if key in ("sources", "metrics", "experiments", "lift_priors") and isinstance(value, dict):
            tables = document.setdefault(key, {})
            for name, table in value.items() if isinstance(tables, dict) else ():
                add(tables, (key, name), table)
        elif key in ("exclude", "links") and isinstance(as_list(value), list):
            items = document[key] = as_list(document.get(key, []))
            for item in as_list(value) if isinstance(items, list) else ():
                homes[key, len(items)] = file
                items.append(item)
        else:
            add(document, (key,), value)


def _refusal(
    faults: Iterable[ConfigFault], document: dict[str, Any], homes: dict[Key, Path], main: Path
) -> ConfigError:
    lines = list(
        dict.fromkeys(
            f"{homes.get(fault.key[:2]) or homes.get(fault.key[:1], main)}: {fault.describe(document)}"
            for fault in faults
        )
    )
    if len(lines) > _MOST_FAULTS:
        lines[_MOST_FAULTS:] = [f"and {len(lines) - _MOST_FAULTS:,} more"]
    return ConfigError("\n".join(lines))
