"""Finds the files that a `path` stands for. Each is read, skipped as a known marker, or named in an error."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatch
from itertools import compress
from pathlib import Path

from pipeline.config.source import Format, is_url
from pipeline.config.values import nearest
from pipeline.model.errors import DataError
from pipeline.sources.locations.addresses import Address
from pipeline.sources.locations.stored_file import FORMATS, PACKED, File
from pipeline.sources.locations.stores import LOCAL, FileStore, FolderEntry, ObjectStore, WebFile

NOT_DATA = (".", "_", "~$")
"""The prefixes of hidden files, Spark's marker files and Excel's lock files."""
_MARKER = re.compile(
    r"(readme|licen[cs]e)(\.(txt|rst|html|pdf))?|thumbs\.db|desktop\.ini|icon\r"
    r"|.*manifest|(.*\d_)?manifest\.json|[\da-f-]{36}-manifest\.csv"
    r"|.*\.(md|crc|md5|sha\d+|metadata)|.*_\$folder\$|.*:zone\.identifier",
    re.IGNORECASE,
)
_WILDCARD = re.compile(r"[*?[]")
_GA4_TABLE = re.compile(r"(.*?)events_(intraday_|fresh_)?(20\d{6})")
_GA4_STAGES = (None, "fresh_", "intraday_")
"""The prefixes of GA4's tables for one day, from the final one to the most provisional."""
_ADVICE = 'Move it away, or pick the files by a glob such as "folder/*.csv".'


def is_marker(name: str, is_file: bool = True) -> bool:
    """Return whether the name is that of a file or folder that tools leave beside data, such as _SUCCESS."""
    return (name.startswith(NOT_DATA) and "=" not in name[2:]) or (is_file and bool(_MARKER.fullmatch(name)))


def table_in(folder: Path, store: FileStore = LOCAL) -> str | None:
    """Return "delta", "hudi" or "iceberg" if the folder is such a table, whose current files only its log knows."""
    for log, kind in (("_delta_log", "delta"), (".hoodie", "hudi")):
        if store.entry(folder / log):
            return kind
    metadata = store.entry(folder / "metadata")
    if metadata and metadata.kind == "folder" and any(".metadata.json" in name for name in store.names(metadata.path)):
        return "iceberg"
    return None


@dataclass(frozen=True)
class Location:
    """A source's `path`, resolved to a file store and a path or glob within that store."""

    store: FileStore
    target: Path
    folder: Path
    """The folder of the config file."""
    written: str

    @classmethod
    def of(cls, folder: Path, path: str) -> "Location":
        if not is_url(path):
            return cls(LOCAL, folder / Path(path).expanduser(), folder, path)
        url = Address.of(path, "path")
        if "://" not in url.text:
            return cls(LOCAL, folder / Path(url.text).expanduser(), folder, path)
        store = WebFile(url) if url.text.lower().startswith("http") else ObjectStore(url)
        return cls(store, store.root, folder, url.shown)

    def shown(self, path: Path) -> str:
        if self.store is not LOCAL:
            return self.store.address(path)
        return str(path.relative_to(self.folder) if path.is_relative_to(self.folder) else path)

    def find(self, stated: Format | None = None) -> tuple[Format, list[File]]:
        """Return the format and the data files. For a Delta or Iceberg table the list is empty: its log has them."""
        if isinstance(self.store, WebFile):
            found = [File(self.target, self.written, self.target.stat().st_size, store=self.store)]
        else:
            with self.store.as_data_errors(self.written):
                if stated in ("delta", "iceberg"):
                    return stated, []
                if not stated and (table := self._table()):
                    return table, []
                found = self._files(checks_tables=not stated)
        files = [file for each in self.store.map(_unzipped, found) for file in each]
        if not files:
            raise DataError(f"{self.written}: no data file in that {'archive' if found else 'folder'}.")
        # An export that found nothing often writes nothing, not even a header.
        files = list(compress(files, self.store.map(lambda file: file.format, files))) or files
        _refuse_stray_files(files, stated)
        superseded = superseded_among([file.shown for file in files])
        files = [file for file in files if file.shown not in superseded]
        if stated:
            return stated, files
        formats = {file.format: file for file in reversed(files) if file.format}
        if len(formats) > 1:
            one, other, *_ = formats.values()
            raise DataError(f"{self.written} mixes kinds of file, such as {one.shown} and {other.shown}. {_ADVICE}")
        return next(iter(formats), "csv"), files

    def _table(self) -> Format | None:
        if self.target.name.endswith(".metadata.json"):
            return "iceberg"
        entry = self._literal()
        if not entry or entry.kind != "folder":
            return None
        kind = table_in(self.target, self.store)
        return "delta" if kind == "delta" else "iceberg" if kind == "iceberg" else None

    def _literal(self) -> FolderEntry | None:
        """Look up the path literally, since a local name such as `a [1].csv` need not be a glob."""
        is_glob = self.store is not LOCAL and _WILDCARD.search(str(self.target))
        return None if is_glob else self.store.entry(self.target)

    def _files(self, checks_tables: bool) -> list[File]:
        base = self.target
        pattern: list[str] = []
        if not self._literal():
            while base != self.folder and _WILDCARD.search(str(base)):
                base, pattern = base.parent, [base.name, *pattern]
        start = self.store.entry(base)
        if start and start.kind == "folder":
            self.store.prefetch(base, _WILDCARD.split(pattern[0])[0] if pattern else "")
        matches = list(self._matches(start, pattern, ())) if start else []
        if not matches:
            raise self._nothing()
        # A file that is reached by several ways, as through a link named `latest`, is read once and by its own name.
        entries: dict[Path, FolderEntry] = {}
        for entry in (entry for match in matches for entry in self._inside(match, ())):
            if (real := self.store.real(entry.path)) not in entries or real == entry.path:
                entries[real] = entry
        if checks_tables:
            self._refuse_tables({real.parent for real in entries})
        return [
            File(entry.path, self.shown(entry.path), entry.size, entry.version, self.store)
            for entry in sorted(entries.values(), key=lambda entry: entry.path)
        ]

    def _matches(self, entry: FolderEntry, pattern: Sequence[str], above: tuple[Path, ...]) -> Iterator[FolderEntry]:
        if not pattern:
            yield entry
        elif entry.kind != "folder":
            if entry.kind == "other" and not entry.path.suffix:
                yield entry
        elif pattern[0] == "**":
            if (real := self.store.real(entry.path)) not in above:
                yield from self._matches(entry, pattern[1:], ())
                for child in self._children(entry.path, "*"):
                    yield from self._matches(child, pattern, (*above, real))
        else:
            for child in self._children(entry.path, pattern[0]):
                yield from self._matches(child, pattern[1:], ())

    def _inside(self, entry: FolderEntry, above: tuple[Path, ...]) -> Iterator[FolderEntry]:
        if entry.kind == "other":
            raise DataError(f"{self.shown(entry.path)} is a link that leads nowhere, or no regular file. {_ADVICE}")
        if entry.kind == "file":
            yield entry
        elif (real := self.store.real(entry.path)) not in above:
            for child in self._children(entry.path, "*"):
                yield from self._inside(child, (*above, real))

    def _children(self, folder: Path, pattern: str) -> list[FolderEntry]:
        """List a folder's entries that match the pattern. Markers are left out unless the pattern asks for them."""
        wants_markers = pattern.startswith(NOT_DATA) or not _WILDCARD.search(pattern)
        with self.store.as_data_errors(self.shown(folder)):
            names = [".."] if pattern == ".." else self.store.names(folder)
            wanted = (
                name for name in names if fnmatch(name, pattern) and (wants_markers or not is_marker(name, False))
            )
            entries = [entry for name in wanted if (entry := self.store.entry(folder / name))]
        return [entry for entry in entries if wants_markers or not is_marker(entry.path.name, entry.kind == "file")]

    def _refuse_tables(self, parents: set[Path]) -> None:
        """Refuse files inside a lake table. They include replaced files, so reading all would count rows twice."""
        for folder in sorted({folder for parent in parents for folder in (parent, *parent.parents) if folder.name}):
            kind = None
            with suppress(PermissionError):
                kind = table_in(folder, self.store)
            if kind:
                fix = f'Set path = "{self.shown(folder)}"' if kind != "hudi" else "Export it, or read it on Spark"
                raise DataError(
                    f"{self.written} takes files of the {kind.title()} table {self.shown(folder)}, of which only its "
                    f'log knows the current ones. {fix}; or, to read them all the same, set format = "parquet".'
                )

    def _nothing(self) -> DataError:
        if self.store is not LOCAL:
            return DataError(f"{self.written}: no such file.")
        near = nearest(self.target.name, (path.name for path in self.target.parent.glob("*")))
        hint = f" Did you mean {near!r}?" if near else ""
        return DataError(
            f"{self.written}: no such file (from {self.folder}).{hint}", public=f"{self.written}: no such file.{hint}"
        )


def find_files(folder: Path, path: str, stated: Format | None = None) -> tuple[Format, list[File]]:
    return Location.of(folder, path).find(stated)


def superseded_among(paths: list[str]) -> set[str]:
    """Return the paths of GA4's provisional tables whose day is also exported in a more final table."""
    tables = {}
    for path in paths:
        if match := _GA4_TABLE.match(path):
            # Folders that only sort the tables by kind or by date do not set one GA4 property apart from another.
            folders = re.findall(r"analytics_\d+|[^\W\d_]+", match[1].lower())
            own = frozenset(folders) - {"events", "intraday", "streaming", "fresh", "daily"}
            tables[path] = (own, match[3]), _GA4_STAGES.index(match[2])
    most_final = dict(sorted(tables.values(), key=lambda table: -table[1]))
    return {path for path, (day, stage) in tables.items() if stage > most_final[day]}


def _unzipped(file: File) -> list[File]:
    members = file.members()
    if members is None:
        return [file]
    paths = {member: Path(str(member.member)) for member in members}
    data = [
        member
        for member, path in paths.items()
        if not (is_marker(path.name) or any(is_marker(folder, False) for folder in path.parent.parts))
    ]
    return sorted(data, key=lambda member: member.shown)


def _refuse_stray_files(files: list[File], stated: Format | None) -> None:
    """Refuse a backup, a partial download, or an archive beside its unpacked files. Each would count rows twice."""
    named = {Path(file.shown): file for file in files}
    suffixes = {path.suffix for path in named}
    for path, file in named.items():
        is_odd = re.fullmatch(r"\.[a-z_]+|.*~", path.suffix.lower()) and not PACKED.search(path.name)
        if is_odd and path.suffix.lower() not in (*FORMATS, ".txt") and len(suffixes) > 1 and not stated:
            raise DataError(f"{file.shown} is not named like data. {_ADVICE} If it is data, set the source's `format`.")
        unpacked = [path.with_name(PACKED.sub("", path.name) or path.name)]
        if file.member:
            archive = Path(file.shown.removesuffix(f"/{file.member}"))
            unpacked = [archive.parent / file.member, archive.with_suffix("") / file.member]
        for other in unpacked:
            if other != path and other in named:
                raise DataError(f"{file.shown} is also there unpacked, as {named[other].shown}. Keep one of the two.")
