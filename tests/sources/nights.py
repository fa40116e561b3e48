"""A project of daily files, and its nights with and without the cache."""

import gzip
import json
import lzma
import shutil
import time
from collections import Counter

import duckdb

from pipeline.config import load
from pipeline.engines import start
from pipeline.model.errors import DataError
from pipeline.model.table import Needs
from pipeline.sources.locations.stored_file import File

CONFIG = """
[sources.events]
path = "events"
unit = "id"
time = "ts"
[metrics.spend]
source = "events"
kind = "sum"
value = "amount"
where = "event = 'buy'"
[experiments.test]
source = "events"
variant = "arm"
control = "old"
start = 2026-03-01
primary = "spend"
"""
NEEDS = Needs(labels=frozenset(["arm"]), numbers=frozenset(["amount"]), conditions=frozenset(["event = 'buy'"]))


class Project:
    def __init__(self, folder, monkeypatch):
        self.folder, self._monkeypatch = folder, monkeypatch
        self.config, self.cache, self.needs = folder / "abreport.toml", folder / "cache [1]", NEEDS
        self.config.write_text(CONFIG)
        (folder / "events").mkdir()
        monkeypatch.setenv("ABREPORT_CACHE_DIR", str(self.cache))
        self.opened = Counter()
        """How often each file was fetched or looked into."""
        for_duckdb = File.for_duckdb
        monkeypatch.setattr(File, "for_duckdb", lambda f, *a: self.opened.update([f.path.name]) or for_duckdb(f, *a))

    def write(self, name, rows, delimiter=","):
        if ".csv" in name:
            lines = [delimiter.join(rows[0]), *(delimiter.join(map(str, row.values())) for row in rows)]
        else:
            lines = [json.dumps({key: value for key, value in row.items() if value != ""}) for row in rows]
        data = "".join(f"{line}\n" for line in lines).encode()
        pack = {"gz": gzip.compress, "xz": lzma.compress}.get(name.rpartition(".")[2], bytes)
        (path := self.folder / "events" / name).parent.mkdir(exist_ok=True)
        path.write_bytes(pack(data))

    def days(self, *days, suffix="jsonl.gz"):
        for day in days:
            self.write(f"{day:02}.{suffix}", rows_of(day))

    def night(self):
        """All that the aggregation can see of the source, or its error."""
        # A file that was changed a moment ago is not kept.
        time.sleep(0.06)
        self.opened.clear()
        try:
            with start(load(self.config)) as engine:
                table = engine.open("events", self.needs)
                rows = engine.rows(f"select cast(columns(*) as varchar) from {table.relation}")
                return {**vars(table), "setup": None, "rows": rows}
        except DataError as error:
            return str(error), error.public

    def night_without_cache(self):
        with self._monkeypatch.context() as patch:
            patch.setenv("ABREPORT_CACHE_SIZE", "0")
            return self.night()

    def kept(self):
        return sorted(self.cache.glob("*/*.parquet"))

    def kept_ids(self):
        paths = [str(shutil.copy(path, self.folder / path.name)) for path in self.kept()]
        query = "select distinct id from read_parquet(?, union_by_name = true) where id is not null"
        return {id for (id,) in duckdb.connect().execute(query, [paths]).fetchall()}


def rows_of(day, count=30, **changes):
    return [
        {
            "id": day * 100 + i,
            "ts": f"2026-03-{day:02} 10:{i % 60:02}:00",
            "arm": ("old", "new")[i % 2],
            "event": ("buy", "view", "buy")[i % 3],
            "amount": i + 0.5,
            "email": f"{i}@example.com",
        }
        | changes
        for i in range(count)
    ]
