"""Reads JSON Lines, or one JSON array of objects. Values are read as text, and typed like those of a CSV."""

import json
import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import duckdb

from pipeline.config.source import Source
from pipeline.config.values import fold
from pipeline.model.errors import DataError
from pipeline.sources.formats.file_set import FileSet
from pipeline.sources.formats.grid import MOST_COLUMNS
from pipeline.sources.formats.text import Text
from pipeline.sources.locations.stored_file import File, escape_glob, folder_columns
from pipeline.sources.session import Rows, summary_of
from pipeline.sources.typing.fields import matching
from pipeline.sql_rendering import name, render

_FIRST_OBJECTS, _BYTES_AN_OBJECT = 256, 20_000
"""Keys are sampled from at least 256 objects of a file, and from one for every 20,000 bytes of a larger file."""


def read_json(files: FileSet, source: Source, origin: str) -> Rows:
    return _JsonReader(files, origin, source.encoding).by_first_keys()


def _in_place(text: Text) -> Path | None:
    # DuckDB detects compression by the suffix, so it can read a file in place only if the suffix is right.
    suffix = text.file.path.suffix
    plain = text.encoding == "utf-8" and (suffix == ".gz" if text.gzipped else suffix not in (".gz", ".zst"))
    return text.file.path if plain else None


class _JsonReader:
    def __init__(self, files: FileSet, origin: str, encoding: str | None) -> None:
        self._files, self._origin, self._encoding = files, origin, encoding
        self._text_of = cache(self._detected)
        self._copies: dict[File, Path] = {}

    def by_first_keys(self) -> Rows:
        """Read with the keys of each file's first objects, since listing all keys costs more than reading values."""
        first_keys = {file: _first_keys(self._as_stated(file)) for file in self._files.files}
        every = list(dict.fromkeys(key for keys in first_keys.values() for key in keys))
        if not all(first_keys.values()) or len(set(map(fold, every))) < len(every):
            return self.by_every_key()
        keys = {
            file: [key for key in every if key in own or not matching(key, map(unquote, file.keys))]
            for file, own in first_keys.items()
        }
        rows = self._rows(keys, lambda file: _in_place(self._as_stated(file)) or self._copy(file), first_keys)
        return replace(rows, with_every_key=self.by_every_key)

    def by_every_key(self) -> Rows:
        try:
            return self._with_all_keys(lambda file: _in_place(self._text_of(file)) or self._copy(file))
        except duckdb.InvalidInputException:
            return self.from_copies()

    def from_copies(self) -> Rows:
        """Raise an error that names the broken line. If no line is broken, read copies with plain line endings."""
        for file in self._files.files:
            deque(_objects(self._text_of(file)), maxlen=0)
        try:
            return self._with_all_keys(self._copy)
        except duckdb.InvalidInputException as error:
            shown = next((file.shown for file, path in self._copies.items() if str(path) in str(error)), self._origin)
            raise DataError.quoting(f"{shown} is not valid JSON", summary_of(error).rpartition('", ')[2]) from None

    def _with_all_keys(self, path_of: Callable[[File], Path]) -> Rows:
        files = self._files.files
        return self._rows(dict(zip(files, self._keys(list(map(path_of, files))), strict=True)), path_of)

    def _rows(
        self,
        keys_of: dict[File, list[str]],
        path_of: Callable[[File], Path],
        first_keys: dict[File, list[str]] | None = None,
    ) -> Rows:
        """Build the view. If the keys are only a sample (`first_keys`), DuckDB matches them in any letter case."""
        names: dict[str, str] = {}
        faults: dict[str, str] = {}
        groups: dict[tuple[tuple[tuple[str, str], ...], tuple[str, ...]], list[File]] = defaultdict(list)
        for file, keys in keys_of.items():
            spelt: dict[str, str] = {}
            for key in keys:
                column = names.setdefault(fold(key), key)
                if (other := spelt.setdefault(column, key)) != key:
                    faults[column] = f"{file.shown} has both {other!r} and {key!r}. Spell them alike."
            if spelt:
                groups[tuple(spelt.items()), file.keys].append(file)
        if not names:
            raise DataError(f"{self._origin} holds no JSON object. It needs one for each row.")
        if len(names) > MOST_COLUMNS:
            raise DataError(f"{self._origin} has {len(names):,} keys, more than the limit of {MOST_COLUMNS:,}.")
        parts = []
        for (pairs, folders), group in groups.items():
            columns = {column: name(key) for column, key in pairs if key}
            columns |= {names.setdefault(fold(key), key): sql for key, sql in folder_columns(folders, columns).items()}
            parts.append((tuple(key for _, key in pairs if key), group, columns))

        rows = self._files.text_rows(
            "json",
            self._origin,
            parts,
            lambda parts: render("sources/json", json_parts=parts, any_case=bool(first_keys)),
            path_of,
            lambda file: sorted((first_keys or keys_of)[file]),
        )
        return replace(rows, faults=faults, locate=self._locate, from_copies=self.from_copies)

    def _as_stated(self, file: File) -> Text:
        """JSON is UTF-8 unless the source says otherwise. DuckDB refuses a file that is not, which is then copied."""
        return Text.of(self._files.local(file), self._encoding or "utf-8")

    def _detected(self, file: File) -> Text:
        return Text.of(self._files.local(file), self._encoding)

    def _copy(self, file: File) -> Path:
        if file not in self._copies:
            self._copies[file] = self._text_of(file).copy(self._files.session, ".json")
        return self._copies[file]

    def _keys(self, paths: list[Path]) -> list[list[str]]:
        keys: dict[Path, list[str]] = defaultdict(list)
        for filename, key, _ in self._files.session.fetch("json_keys", paths=list(map(escape_glob, paths))):
            keys[Path(filename)].append(key)
        return [list(dict.fromkeys(keys[path])) for path in paths]

    def _locate(self, path: tuple[str, ...], value: str) -> str | None:
        return next(filter(None, (_locate(self._text_of(file), path, value) for file in self._files.files)), None)


def _first_keys(text: Text) -> list[str]:
    """Return the keys of a file's first objects, or nothing unless the file starts with one object a line."""
    objects = islice(_objects(text), max(_FIRST_OBJECTS, text.file.size // _BYTES_AN_OBJECT))
    try:
        return list(dict.fromkeys(key for _, parsed in objects for key in parsed))
    except DataError:
        return []


def _objects(text: Text) -> Iterator[tuple[int, Any]]:
    """Yield each line's number and object, with numbers as text. Yield nothing for an array or indented JSON."""
    first = True
    for number, line in enumerate(text.lines(), 1):
        if not line.strip():
            continue
        if first and re.match(r"\s*(\[|\{\s*$)", line):
            return
        first = False
        try:
            parsed = json.loads(line, parse_float=str, parse_int=str, parse_constant=str)
        except (ValueError, RecursionError):
            parsed = None
        if not isinstance(parsed, dict):
            shown = repr(line.strip()[:80])
            raise DataError.hiding(
                f"{text.file.shown}, line {number} is not a whole JSON object: {shown}. Mend or remove it.", shown
            )
        yield number, parsed


def _locate(text: Text, path: tuple[str, ...], value: str) -> str | None:
    for number, parsed in _objects(text):
        for part in path:
            parsed = (
                {fold(key): inner for key, inner in parsed.items()}.get(fold(part))
                if isinstance(parsed, dict)
                else None
            )
        if value in (parsed, json.dumps(parsed, separators=(",", ":"))):
            return f"{text.file.shown}, line {number}"
    return None
