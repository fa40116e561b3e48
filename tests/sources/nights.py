"""A project of daily files, and its nights with and without a kept stage."""

import gzip
import json
import lzma
import time
from collections import Counter

import duckdb
import pandas as pd

from pipeline.aggregation import Aggregator
from pipeline.config import load
from pipeline.config.uses import needs_of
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
        self.config, self.cache = folder / "abreport.toml", folder / "cache [1]"
        self.config.write_text(CONFIG)
        (folder / "events").mkdir()
        monkeypatch.setenv("ABREPORT_CACHE_DIR", str(self.cache))
        self.opened = Counter()
        """How often each file was fetched or looked into."""
        for_duckdb = File.for_duckdb
        monkeypatch.setattr(
            File, "for_duckdb", lambda f, *a, **k: self.opened.update([f.path.name]) or for_duckdb(f, *a, **k)
        )

    def write(self, name, rows, delimiter=","):
        if name.endswith(".parquet"):
            typed = [{key: value if value != "" else None for key, value in row.items()} for row in rows]
            return pd.DataFrame(typed).to_parquet(self.folder / "events" / name)
        if ".csv" in name:
            lines = [delimiter.join(rows[0]), *(delimiter.join(map(str, row.values())) for row in rows)]
        else:
            lines = [json.dumps({key: value for key, value in row.items() if value != ""}) for row in rows]
        data = "".join(f"{line}\n" for line in lines).encode()
        pack = {"gz": gzip.compress, "xz": lzma.compress}.get(name.rpartition(".")[2], bytes)
        (path := self.folder / "events" / name).parent.mkdir(exist_ok=True)
        return path.write_bytes(pack(data))

    def days(self, *days, suffix="jsonl.gz"):
        for day in days:
            self.write(f"{day:02}.{suffix}", rows_of(day))

    def night(self):
        """All that the aggregation can see of the source, or its error."""
        # A file that was changed a moment ago is not kept.
        changed = max((path.stat().st_ctime for path in (self.folder / "events").rglob("*")), default=0)
        time.sleep(max(0, changed + 0.06 - time.time()))
        return self._night_now()

    def _night_now(self):
        self.opened.clear()
        with Aggregator(config := load(self.config)) as aggregator:
            try:
                return aggregator.with_stage_fallback(lambda: self._seen(config, aggregator.engine))
            except DataError as error:
                return str(error), error.public

    def _seen(self, config, engine):
        needs = needs_of(config, ["test"])["events"]
        table = engine.staged("events", needs)
        expressions = {"id": table.id_of_key.format(table.unit.sql), "ts": table.time.sql, **table.labels}
        expressions |= {**table.conditions, **table.numbers, **table.values}
        select = ", ".join(f"cast({sql} as varchar)" for sql in expressions.values())
        rows = engine.rows(f"select {select} from {table.relation} order by all")
        return {"time": table.time.kind, "rows": [dict(zip(expressions, row, strict=True)) for row in rows]}

    def edit(self, old, new):
        assert old in self.config.read_text()
        self.config.write_text(self.config.read_text().replace(old, new))

    def night_without_cache(self):
        with self._monkeypatch.context() as patch:
            patch.setenv("ABREPORT_CACHE_SIZE", "0")
            return self._night_now()

    def kept(self):
        """The stage's file of rows for each source."""
        return sorted(path for path in self.cache.glob("stage-*/*.duckdb") if path.stem != "ids")

    def holds(self, text):
        """Whether a text is in any value of the stage, or in its bytes."""
        for path in self.cache.glob("stage-*/*.duckdb"):
            with duckdb.connect(path, read_only=True) as stage:
                tables = [table for (table,) in stage.execute("show tables").fetchall()]
                if any(text in str(stage.execute(f'from "{table}"').fetchall()) for table in tables):
                    return True
        return any(text.encode() in path.read_bytes() for path in self.cache.glob("*/*"))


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
