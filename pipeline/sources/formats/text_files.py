"""Text files as their readers see them. One is fetched and looked at only for what the cache does not hold."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from pipeline.config.source import Format
from pipeline.sources.cache import Kept, SourceCache, digest
from pipeline.sources.cached_session import Batch, CachedSession, in_batches
from pipeline.sources.locations.stored_file import File, Part, for_reader
from pipeline.sources.session import Rows, Session


@dataclass(frozen=True)
class TextPart:
    """A `Part` whose files may have yet to be fetched or copied."""

    layout: Hashable
    files: Sequence[File]
    columns: Mapping[str, str]


class TextFiles:
    def __init__(
        self, session: Session, files: list[File], kind: Format, kept: SourceCache | None, settings: object
    ) -> None:
        """`settings` is all that decides how a file is read, but for its own bytes."""
        self.session, self.files, self.cache, self._settings = session, files, kept, (kind, settings)
        self.local = cache(lambda file: file.for_duckdb(session, kind))
        """The file itself, or a copy of it that DuckDB can read."""

    def learn(self, question: str, answer: Callable[[File], Any], files: list[File] | None = None) -> dict[File, Any]:
        """Something about each file that depends on no other, in a form that JSON holds."""
        return self.learn_together(question, lambda files: list(map(answer, files)), files)

    def learn_together(
        self, question: str, answers: Callable[[list[File]], list[Any]], files: list[File] | None = None
    ) -> dict[File, Any]:
        def read(files: list[File]) -> dict[File, Any]:
            files[0].store.map(self.local, files)
            return dict(zip(files, answers(files), strict=True))

        files, store = files or self.files, self.cache
        if not store:
            return read(files)
        question = digest(self._settings, question)
        known = {file: kept.answer for file in files if (kept := store.get(store.group([file]), question))}
        if new := [file for file in files if file not in known]:
            with store.reading(new):
                known |= read(new)
            for file in new:
                store.put(store.group([file]), question, Kept(known[file]))
        return {file: known[file] for file in files}

    def rows(
        self,
        stem: str,
        origin: str,
        parts: list[TextPart],
        select: Callable[[list[Part]], str],
        path_of: Callable[[File], Path],
        *,
        copied: bool,
    ) -> Rows:
        """The rows that `select` gives, all as text. With `copied`, `path_of` gives regular copies."""

        def query(parts: Sequence[TextPart]) -> str:
            return select([Part(p.layout, [for_reader(path_of(file)) for file in p.files], p.columns) for p in parts])

        if not (self.cache and isinstance(self.session, CachedSession)):
            rows = self.session.rows(stem, query(parts), origin)
            return replace(rows, untyped=frozenset(rows.columns), parsed=True)
        empty = {column: "cast(null as varchar)" for part in parts for column in part.columns}

        def batch(part: TextPart, files: list[File]) -> Batch:
            own = TextPart(part.layout, files, {**empty, **part.columns})
            return Batch(store, files, store.group(files), digest(self._settings, copied), cache(lambda: query([own])))

        store = self.cache
        batches = [batch(part, files) for part in parts for files in in_batches(part.files)]
        relation = self.session.defer(stem, origin, batches, lambda: query(parts))
        return Rows(relation, dict.fromkeys(empty, "VARCHAR"), (), origin, untyped=frozenset(empty), parsed=True)
