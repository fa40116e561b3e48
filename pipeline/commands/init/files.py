"""From the paths on a command line to sources: one for each kind of file, and for each sheet of a workbook."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from pipeline.model.errors import ConfigError
from pipeline.sources.files import NOT_DATA, find_files

_DATABASES = (".duckdb", ".ddb", ".db", ".sqlite", ".sqlite3")
_NO_NAME = r"(?i)[*?]|(\.\w+)+$|.*=.*|^part-|[ _-](table|export)\b"
_SERIAL = r"\d(?:[\d_#T:-]*\d)?"


@dataclass(frozen=True)
class Place:
    keys: dict[str, str]
    """`path`, and perhaps `sheet`."""
    named: bool
    """The user named it, and not just the folder or workbook that it is in."""
    is_loose: bool = False
    """Several files were taken together on no better ground than a short number in their names."""


def places(paths: Sequence[Path], folder: Path) -> dict[str, Place]:
    """By source name, with paths relative to the config's `folder`."""
    located: dict[str, Place] = {}
    for path, named, is_loose in _spread(paths, named=True):
        if path.suffix.lower() in _DATABASES or str(path).startswith(("postgres:", "postgresql:")):
            raise ConfigError("init reads exported files. For a database, write a source with `database` and `table`.")
        whole = path.parent.resolve() / path.name
        is_elsewhere = path.is_absolute() and not whole.is_relative_to(folder)
        written = (path if is_elsewhere else Path(os.path.relpath(whole, folder))).as_posix()
        sheets = _sheets(folder, written)
        stems = (re.sub(_NO_NAME, "", part).strip("_-# ") for part in reversed(whole.parts))
        stem = next(filter(None, stems), "")
        for sheet in sheets:
            located[new_name(sheet, located)] = Place({"path": written, "sheet": sheet}, named=False)
        if not sheets:
            located[new_name(stem, located)] = Place({"path": written}, named, is_loose)
    return located


def new_name(text: str, taken: Container[str]) -> str:
    """A name for a table of the config that reads like the text and is not yet taken."""
    stem = re.sub(r"[\W_]+", "_", text).strip("_").lower()[:60] or "data"
    names = (stem, *(f"{stem}_{number}" for number in range(2, 1000)))
    return next(name for name in names if name not in taken)


def _spread(paths: Sequence[Path], *, named: bool) -> Iterator[tuple[Path, bool, bool]]:
    """Files whose paths differ only in a date or number become one glob, which tomorrow's file will match too."""
    series: dict[str, list[Path]] = defaultdict(list)
    for path in dict.fromkeys(paths):
        series[_series(path)].append(path)
    for first, *others in series.values():
        if others:
            parts = zip(*(path.parts for path in (first, *others)), strict=True)
            pattern = Path(*(glob.escape(same[0]) if len(set(same)) == 1 else _series(same[0]) for same in parts))
            yield pattern, named, not re.search(r"\d{4}", first.name) and pattern.name != first.name
            continue
        inside = sorted(path for path in first.glob("*") if not path.name.startswith(NOT_DATA))
        if len(set(map(_series, inside))) > 1 or (len(inside) == 1 and inside[0].is_file()):
            yield from _spread(inside, named=False)
        else:
            yield first, named, False


def _series(path: Path | str) -> str:
    return re.sub(rf"(?<==)[^/\\]+|(?<=part-)[^./\\]+|{_SERIAL}", "*", glob.escape(str(path)))


def _sheets(folder: Path, path: str) -> list[str]:
    """A workbook's sheets, where it has several."""
    kind, files = find_files(folder, path)
    if kind != "workbook":
        return []
    try:
        with CalamineWorkbook.from_path(files[0].path) as book:
            sheets = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    except CalamineError:
        return []  # Reading it as a source says what is wrong.
    return sheets if len(sheets) > 1 else []
