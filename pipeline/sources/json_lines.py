"""JSON Lines, or one JSON array of objects. Values are read as text, and typed like those of a CSV."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import duckdb

from pipeline.config.source import Source
from pipeline.config.values import fold
from pipeline.model.errors import DataError
from pipeline.sources.grid import MOST_COLUMNS
from pipeline.sources.session import Rows, Session, gist
from pipeline.sources.stored_file import File, Part, folder_columns, for_reader
from pipeline.sources.text import Text
from pipeline.sql_rendering import name, render


def read_json(session: Session, source: Source, files: list[File], origin: str) -> Rows:
    texts = [Text.of(file, source.encoding) for file in files]
    try:
        return _rows(session, origin, {_in_place(text) or text.copy(session, ".json"): text for text in texts})
    except duckdb.InvalidInputException:
        return _from_copies(session, origin, texts)


def _in_place(text: Text) -> Path | None:
    # DuckDB goes by the suffix.
    suffix = text.file.path.suffix
    plain = text.encoding == "utf-8" and (suffix == ".gz" if text.gzipped else suffix not in (".gz", ".zst"))
    return text.file.path if plain else None


def _from_copies(session: Session, origin: str, texts: list[Text]) -> Rows:
    """Say which line is broken. If none is, it was the line endings that DuckDB could not read."""
    for text in texts:
        for _ in _objects(text):
            pass
    copies = {text.copy(session, ".json"): text for text in texts}
    try:
        return _rows(session, origin, copies)
    except duckdb.InvalidInputException as error:
        shown = next((text.file.shown for path, text in copies.items() if str(path) in str(error)), origin)
        raise DataError.quoting(f"{shown} is not valid JSON", gist(error).rpartition('", ')[2]) from None


def _rows(session: Session, origin: str, texts: dict[Path, Text]) -> Rows:
    keys: dict[Path, dict[str, str]] = defaultdict(dict)
    names: dict[str, str] = {}
    faults: dict[str, str] = {}
    for filename, key, _ in session.fetch("json_keys", paths=[for_reader(path) for path in texts]):
        column = names.setdefault(fold(key), key)
        if (other := keys[Path(filename)].setdefault(column, key)) != key:
            faults[column] = f"{texts[Path(filename)].file.shown} has both {other!r} and {key!r}. Spell them alike."
    if not names:
        raise DataError(f"{origin} holds no JSON object. It needs one for each row.")
    if len(names) > MOST_COLUMNS:
        raise DataError(f"{origin} has {len(names):,} keys, more than the limit of {MOST_COLUMNS:,}.")
    groups: dict[tuple[tuple[tuple[str, str], ...], tuple[str, ...]], list[str]] = defaultdict(list)
    for path, spelt_keys in keys.items():
        groups[tuple(spelt_keys.items()), texts[path].file.keys].append(for_reader(path))
    parts = []
    for (spelt, folders), paths in groups.items():
        columns = {column: name(key) for column, key in spelt if key}
        parts.append(Part(tuple(key for _, key in spelt if key), paths, columns | folder_columns(folders, columns)))
    rows = session.rows("json", render("sources/json", json_parts=parts), origin)
    return replace(
        rows,
        untyped=frozenset(rows.columns),
        parsed=True,
        faults=faults,
        locate=lambda path, value: next(filter(None, (_locate(text, path, value) for text in texts.values())), None),
        from_copies=lambda: _from_copies(session, origin, list(texts.values())),
    )


def _objects(text: Text) -> Iterator[tuple[int, Any]]:
    """Each line's object, with numbers as written. Nothing for a file that is not one object a line."""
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
