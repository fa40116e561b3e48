"""Finds, reads and parses config files, and explains their TOML syntax errors."""

import re
import tomllib
from contextlib import suppress
from glob import glob
from pathlib import Path
from typing import Any

from pipeline.config import limits
from pipeline.config.encoding import encoding_of
from pipeline.config.faults import quotable, toml_value
from pipeline.config.values import as_list, nearest
from pipeline.model.errors import ConfigError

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


def read_text(path: Path) -> str:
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
        return re.sub(r"\r+\n?", "\n", data.decode(encoding_of(data) or "utf-8"))
    except UnicodeError:
        raise _not_a_config(path) from None


def _not_a_config(path: Path) -> ConfigError:
    return ConfigError(f"{path}: this is not a config; save it as TOML, in plain text")


def parse(path: Path, text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise _not_a_config(path) from None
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


def included_files(path: Path, document: dict[str, Any]) -> list[Path]:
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


def salvage(text: str) -> dict[str, Any]:
    """Parse what can be read of a file with a syntax error: each heading, and each key that parses on its own line."""
    document: dict[str, Any] = {}
    table = document
    for line in text.split("\n"):
        heading = re.match(r"\s*\[+([^\]#=,]+)", line)
        with suppress(ValueError, RecursionError):
            if not heading:
                table |= tomllib.loads(line)
                continue
            table = {}
            path, parent = tomllib.loads(f"[{heading[1]}]"), document
            while path:
                ((key, path),) = path.items()
                if not isinstance(parent.get(key), dict):
                    parent[key] = {}
                table = parent = parent[key]
        if not heading and (key_alone := re.match(r"\s*([\w-]+)\s*[=:]", line)):
            table.setdefault(key_alone[1], None)
    return document
