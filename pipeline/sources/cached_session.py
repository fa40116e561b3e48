"""A session that puts each query of text files to one batch of them at a time, and keeps the answers in the cache.

What is decided across files, such as a column's format, is still decided on every run and by the same code. A kept
answer is found by its files and by its SQL, which spells such decisions out, so a new decision finds no old answer.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, groupby
from pathlib import Path
from typing import Any

import duckdb

from pipeline.sources.cache import Kept, SourceCache, digest
from pipeline.sources.locations.stored_file import File, for_reader
from pipeline.sources.session import UNREADABLE, Rows, Session, creation, view_stem
from pipeline.sql_rendering import literal, name, render

BATCH_BYTES = 1_000_000
"""Smaller files are kept together, about this much of them, since each query and Parquet file has a cost of its own."""
_MOST_AT_ONCE = 8
_MOST_EXAMPLES = 500
_ALL_NINES = str.maketrans("012345678", "9" * 9)
_MICROSECONDS_A_DAY = 86_400 * 10**6
_FAILED = "failed"
_FIRST_ROW = ("first_values", "first_decider", "first_misfit", "first_difference", "other_case")
"""Queries for the first row of some kind."""

Answer = list[list[Any]]


@dataclass(frozen=True)
class Batch:
    """Some neighbouring files, and their rows or a selection from those."""

    cache: SourceCache
    files: Sequence[File]
    group: str
    """The files' identities."""
    history: str
    """A digest of all that makes these rows of those files."""
    query: Callable[[], str]
    """To call it may fetch the files."""
    parquet: str | None = None
    """Where its rows are, once they are kept."""
    rows: int = 0


def in_batches(files: Sequence[File]) -> Iterator[list[File]]:
    """Where a batch ends depends on one file's name and size, so a file that comes or goes changes no other batch."""
    batch: list[File] = []
    for file in files:
        if batch and file.size >= BATCH_BYTES:
            yield batch
            batch = []
        batch.append(file)
        if int(digest(file.shown), 16) % BATCH_BYTES < file.size:
            yield batch
            batch = []
    if batch:
        yield batch


class CachedSession(Session):
    def __init__(self, connection: duckdb.DuckDBPyConnection, copies: Path) -> None:
        super().__init__(connection, copies)
        self._batches: dict[str, list[Batch]] = {}
        """By the name of the relation that they make up."""
        self._deferred: dict[str, Callable[[], str]] = {}
        """The queries of the views that are made only if they are needed, since they need every file."""
        self._staged: dict[str, str] = {}
        self._narrowed: set[str] = set()
        [(threads, self._zone)] = super().fetch("settings")
        self._at_once = min(threads, _MOST_AT_ONCE)

    def defer(self, stem: str, origin: str, batches: list[Batch], query: Callable[[], str]) -> str:
        relation = name(self._unique(view_stem(stem, origin)))
        self._batches[relation], self._deferred[relation] = batches, query
        return relation

    def provide(self, rows: Rows) -> None:
        if rows.relation in self._deferred:
            self.connection.execute(creation("view", rows.relation, self._deferred[rows.relation]()))
            del self._deferred[rows.relation]

    def mirror(self, rows: Rows, columns: list[str], batches: list[Batch]) -> None:
        """Have a view of typed files read these columns from the cache, if they come back from it as they are.

        Otherwise it is made anew by its `setup`.
        """
        self._narrowed.add(rows.relation)
        try:
            kept = self._kept_as_parquet(batches, "batch", "select * from batch", is_typed=False)
            query = render("sources/chosen", columns=columns, query=_all_of(kept, numbered=False, by_name=True))
            is_faithful = self.columns(query) == {column: rows.columns[column] for column in columns}
        except duckdb.InterruptException:
            raise
        except (duckdb.Error, OSError):
            batches[0].cache.forget(lambda kept: kept.answer == _FAILED)
            is_faithful = False
        if not is_faithful:
            self.widen(rows)
            return
        self.connection.execute(f"create or replace temp view {rows.relation} as\n{query}")
        if len(columns) == len(rows.columns):
            self._narrowed.remove(rows.relation)

    def widen(self, rows: Rows) -> None:
        if rows.relation in self._narrowed:
            self._narrowed.remove(rows.relation)
            self.connection.execute(f"drop view {rows.relation}; {rows.setup[-1]}")

    def do_without_cache(self, rows: Rows) -> bool:
        if not (batches := self._batches.pop(rows.relation, None)):
            return False
        batches[0].cache.forget(lambda kept: kept.answer == _FAILED)
        self._batches = {key: each for key, each in self._batches.items() if not each[0].parquet}
        self.provide(rows)
        return True

    def head(self, rows: Rows, limit: int | None) -> Rows:
        if not (limit and rows.relation in self._batches):
            return rows
        leading: list[Batch] = []
        counting, count = render("sources/head_count", rows=rows, most=limit), 0
        for batch in self._batches[rows.relation]:
            leading.append(batch)
            count += self._answers_of([batch], rows.relation, counting)[0][0][0]
            if count >= limit:
                break
        files = [file for batch in leading for file in batch.files]

        def query() -> str:
            return " union all ".join(f"({batch.query()})" for batch in leading)

        relation = name(f"{rows.relation} (head)")
        group = leading[0].cache.group(files)
        self._batches[relation] = [replace(leading[0], files=files, group=group, query=query)]
        return replace(rows, relation=relation)

    def first_rows(self, rows: Rows, limit: int) -> str:
        if rows.relation not in self._batches:
            return super().first_rows(rows, limit)
        [head] = self._batches[self.head(rows, limit).relation]
        return super().create("table", "(first rows)", f"select * from ({head.query()}) limit {limit}")[0]

    def staged(self, rows: Rows) -> Rows:
        """Parsed once into the run's own folder, so that the cache gets no column that is not in use."""
        if rows.relation not in self._batches:
            return rows
        if rows.relation not in self._staged:
            folder = self.copy_path("")
            folder.mkdir()
            passing = self._batches[rows.relation][0].cache.for_this_run(folder)
            batches = [replace(batch, cache=passing) for batch in self._batches[rows.relation]]
            query = f"select * from {rows.relation}"
            self._staged[rows.relation], _ = self._select(batches, rows.relation, "(text)", query, is_typed=False)
        return replace(rows, relation=self._staged[rows.relation])

    def create(self, kind: str, stem: str, query: str) -> tuple[str, str]:
        """A table that is selected row by row from batches is a view of their Parquet files."""
        if kind != "table" or not (read := self._read_by(query)):
            return super().create(kind, stem, query)
        return self._select(self._batches[read], read, stem, query, is_typed=True)

    def _select(self, batches: list[Batch], read: str, stem: str, query: str, *, is_typed: bool) -> tuple[str, str]:
        selected = self._kept_as_parquet(batches, read, query, is_typed=is_typed)
        relation, statement = super().create("view", stem, _all_of(selected, numbered=False))
        self._batches[relation] = selected
        return relation, statement

    def _kept_as_parquet(self, batches: list[Batch], read: str, query: str, *, is_typed: bool) -> list[Batch]:
        def write(cursor: duckdb.DuckDBPyConnection, batch: Batch) -> Kept:
            def copy_to(path: Path) -> int:
                copying = render("sources/keep", query=select, paths=[path], is_typed=is_typed)
                return int(cursor.execute(copying).fetchall()[0][0])

            select = _of(batch.query(), read, query)
            return batch.cache.write(copy_to)

        selected = []
        for batch, kept in zip(batches, self._ask(batches, read, query, write), strict=True):
            path = for_reader(batch.cache.folder / str(kept.parquet))
            numbered = partial(render, "sources/kept", paths=[path], numbered=True, by_name=False)
            history = _question(batch, read, query)
            selected.append(replace(batch, history=history, query=numbered, parquet=path, rows=kept.answer))
        return selected

    def drop(self, relation: str) -> None:
        self._batches.pop(relation, None)
        with suppress(duckdb.CatalogException):
            self.connection.execute(f"drop view {relation}")
            return
        super().drop(relation)

    def fetch(self, file: str, **values: Any) -> list[tuple[Any, ...]]:
        query = render(f"sources/{file}", **values)
        read = self._read_by(query)
        if read and file in _FIRST_ROW:
            return self._first_row(read, query, is_placed=file == "first_misfit")
        if read and file in _MERGES:
            with suppress(_Incomplete):
                return _MERGES[file](self._answers_of(self._batches[read], read, query))
        return self.connection.execute(query).fetchall()

    def _read_by(self, query: str) -> str | None:
        return next((relation for relation in self._batches if f"from {relation}" in query), None)

    def _first_row(self, read: str, query: str, *, is_placed: bool) -> list[tuple[Any, ...]]:
        """With `is_placed`, the row starts with its position."""
        batches = self._batches[read]
        new = [batch for batch in batches if not batch.cache.get(batch.group, _question(batch, read, query))]
        # Mostly there is no such row, which one query of the Parquet files can show.
        if len(new) > 1 and new[0].parquet and not self.connection.execute(_of(_all_of(new), read, query)).fetchall():
            for batch in new:
                batch.cache.put(batch.group, _question(batch, read, query), Kept([]))
        for batch, before in zip(batches, accumulate((batch.rows for batch in batches), initial=0), strict=False):
            for first, *rest in self._answers_of([batch], read, query)[0]:
                return [(first + before if is_placed else first, *rest)]
        return []

    def _answers_of(self, batches: list[Batch], read: str, query: str) -> list[Answer]:
        def answer(cursor: duckdb.DuckDBPyConnection, batch: Batch) -> Kept:
            return Kept([list(row) for row in cursor.execute(_of(batch.query(), read, query)).fetchall()])

        return [kept.answer for kept in self._ask(batches, read, query, answer)]

    def _ask(
        self, batches: list[Batch], read: str, query: str, work: Callable[[duckdb.DuckDBPyConnection, Batch], Kept]
    ) -> list[Kept]:
        """Each batch's answer. DuckDB reads a gzipped file with one thread, so several batches are read at once."""
        known = [batch.cache.get(batch.group, _question(batch, read, query)) for batch in batches]
        if any(kept and kept.answer == _FAILED for kept in known):
            raise duckdb.InvalidInputException("This failed on an earlier run.")
        cursors: set[duckdb.DuckDBPyConnection] = set()

        def answer(batch: Batch) -> Kept:
            keep = partial(batch.cache.put, batch.group, _question(batch, read, query))
            with self.connection.cursor() as cursor, batch.cache.reading([] if batch.parquet else batch.files):
                cursors.add(cursor)
                cursor.execute(f"set enable_progress_bar = false; set timezone = {literal(self._zone)}")
                try:
                    return keep(work(cursor, batch))
                except UNREADABLE:
                    keep(Kept(_FAILED))
                    raise

        with ThreadPoolExecutor(self._at_once) as pool:
            try:
                new = pool.map(answer, [batch for batch, kept in zip(batches, known, strict=True) if not kept])
                return [kept or next(new) for kept in known]
            except BaseException:
                pool.shutdown(wait=False, cancel_futures=True)
                for cursor in list(cursors):
                    with suppress(duckdb.ConnectionException):
                        cursor.interrupt()
                raise


def _question(batch: Batch, read: str, query: str) -> str:
    """What an answer is kept under. A relation's name has a number that may differ from run to run."""
    return digest(batch.history, query.replace(f"from {read}", "from"))


def _of(rows: str, read: str, query: str) -> str:
    """The query, with `rows` in place of the relation that it reads."""
    return query.replace(f"from {read}", f"from (\n{rows}\n)")


def _all_of(batches: list[Batch], numbered: bool = True, by_name: bool = False) -> str:
    return render("sources/kept", paths=[batch.parquet for batch in batches], numbered=numbered, by_name=by_name)


class _Incomplete(Exception):
    """The batches' answers do not add up to that of the whole, which must then be asked itself."""


def _examples(answers: list[Answer]) -> list[tuple[Any, ...]]:
    if len(answers) > 1 and any(len(answer) >= _MOST_EXAMPLES for answer in answers):
        raise _Incomplete
    least: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for example, rows in sorted(row for answer in answers for row in answer):
        counts[least.setdefault(example.translate(_ALL_NINES), example)] += rows
    return counts.most_common(_MOST_EXAMPLES)


def _midnights(answers: list[Answer]) -> list[tuple[Any, ...]]:
    days = groupby(sorted(row for answer in answers for row in answer), lambda row: row[0] // _MICROSECONDS_A_DAY)
    columns_by_day = (zip(*rows, strict=True) for _, rows in days)
    return [(min(first_times), *map(sum, counts)) for first_times, *counts in columns_by_day]


_MERGES: dict[str, Callable[[list[Answer]], list[tuple[Any, ...]]]] = {
    "examples": _examples,
    "keys": lambda answers: sorted({(key,) for answer in answers for (key,) in answer if key is not None}),
    "midnights": _midnights,
    "misfits": lambda answers: [tuple(map(any, zip(*(answer[0] for answer in answers), strict=True)))],
    "parses": lambda answers: [],
}
"""For each other query that reads every row, how the batches' answers make up the whole's."""
