"""Groups the paths on the command line into sources: one for each series of files and each sheet of a workbook."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook

from pipeline.commands.init.vocabulary import ARMS, new_name, words
from pipeline.config.source import is_url
from pipeline.model.errors import ConfigError, DataError
from pipeline.sources.formats.workbook import visible_sheets
from pipeline.sources.locations.files import find_files, is_marker, table_in
from pipeline.sources.locations.stored_file import File

_DATABASE = r"\.(duckdb|ddb|db|sqlite3?)$|^(?!(s3a?|gcs|gs|az|abfss?|https?)://)[\w+]{2,}://"
_NO_NAME = r"(?i)[*?]|(\.\w+)+$|.*=.*|^part-|[ _-](table|export)\b"
_RANDOM = r"[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}|(?<![^\W_])(?=[a-f]*\d)(?=\d*[a-f])[\da-f]{4,}(?![^\W_])"
_GA4_DAY = r"\bevents_20\d{6}(?!\d)"
_SERIAL = r"\d(?:[\d_#T:-]*\d)?"


@dataclass(frozen=True)
class InputPath:
    keys: dict[str, str]
    """The source's `path` key, and its `sheet` key if it is one of several sheets."""
    named: bool
    """Whether the user named it, and not just the folder or workbook that it is in."""
    is_loose: bool = False
    """Whether several files were grouped only because their names differ in a short number, which may be wrong."""
    files: Sequence[File] = ()


def input_paths(paths: Sequence[Path | str], folder: Path) -> dict[str, InputPath]:
    """Return the inputs by source name, with paths relative to the config's `folder`."""
    if any(re.search(_DATABASE, str(path), re.I) for path in paths):
        raise ConfigError("init reads exported files. For a database, write a source with `database` and `table`.")
    urls = [str(path) for path in paths if is_url(str(path))]
    entries = [(url, re.sub(r"\?.*", "", url).split("/")[3:], True, False) for url in urls]
    for path, named, is_loose in _group_paths([Path(path) for path in paths if path not in urls], folder, named=True):
        whole = path.parent.resolve() / path.name
        is_elsewhere = path.is_absolute() and not whole.is_relative_to(folder)
        written = (path if is_elsewhere else Path(os.path.relpath(whole, folder))).as_posix()
        entries.append((written, [*whole.parts], named, is_loose))
    located: dict[str, InputPath] = {}
    for written, parts, named, is_loose in entries:
        files, sheets = _contents(folder, written)
        stem = next(filter(None, (re.sub(_NO_NAME, "", part).strip("_-# ") for part in reversed(parts))), "")
        for sheet in sheets:
            located[new_name(sheet, located)] = InputPath({"path": written, "sheet": sheet}, named=False)
        if not sheets:
            located[new_name(stem, located)] = InputPath({"path": written}, named, is_loose, files)
    return located


def _group_paths(paths: Sequence[Path], folder: Path, *, named: bool) -> Iterator[tuple[Path, bool, bool]]:
    """Yield (path, named, is_loose). Paths that differ only in a date or number become a glob for new files too."""
    series: dict[str, list[Path]] = defaultdict(list)
    # GA4's intraday tables are provisional copies of its daily ones.
    has_daily = any(re.search(_GA4_DAY, path.as_posix()) for path in paths)
    for path in dict.fromkeys(paths):
        if not (has_daily and "events_intraday_" in path.as_posix()):
            series[_series_key(path)].append(path)
    for first, *others in series.values():
        if others:
            parts = zip(*(path.parts for path in (first, *others)), strict=True)
            pattern = Path(*(glob.escape(same[0]) if len(set(same)) == 1 else _series_glob(same[0]) for same in parts))
            pattern = Path(str(pattern).replace("events_*", "events_[0-9]*")) if has_daily else pattern
            yield pattern, named, not re.search(r"\d{4}", first.name) and pattern.name != first.name
            continue
        inside = sorted(path for path in first.glob("*") if not is_marker(path.name))
        is_mixed = len({_series_key(path) for path in inside}) > 1 or (len(inside) == 1 and inside[0].is_file())
        # The config's own folder is about to hold the config and the reports.
        if inside and (is_mixed or folder.is_relative_to(first.resolve())) and not table_in(first):
            yield from _group_paths(inside, folder, named=False)
        else:
            yield first, named, False


def _series_key(path: Path) -> str:
    """Return a key that the files of one source share. variant_1.csv and variant_2.csv are two sources."""
    is_arm = "=" not in path.name and re.search(ARMS + r" ?\d\d?$", words(path.stem))
    return str(path) if is_arm else _series_glob(path)


def _series_glob(path: Path | str) -> str:
    """Return a glob with `*` for the path's dates, serial numbers, hashes, partition values and generated names."""
    nameless = r"(?<![^/\\])\d{4}[^./\\]*$"
    return re.sub(rf"(?<==)[^/\\]+|(?<=part-)[^./\\]+|{nameless}|{_RANDOM}|{_SERIAL}", "*", glob.escape(str(path)))


def _contents(folder: Path, path: str) -> tuple[list[File], list[str]]:
    """Return a path's files, and a workbook's sheets if it has several. The later read reports any error."""
    try:
        kind, files = find_files(folder, path)
        if kind != "xlsx":
            return files, []
        with files[0].open() as stream, CalamineWorkbook.from_filelike(stream) as book:
            return files, sheets if len(sheets := visible_sheets(book)) > 1 else []
    except (CalamineError, DataError):
        return [], []
