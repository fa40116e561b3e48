"""A source in a test, and its values as the aggregation would select them."""

import duckdb

from pipeline.config import Config
from pipeline.engines.duck import connect
from pipeline.model.table import Needs
from pipeline.sources.project_sources import Sources

SHOP = """
[sources]
people = {{ database = "{database}", table = "people", unit = "email", time = "joined" }}
orders = {{ database = "{database}", table = "{orders}", unit = "email", time = "ts" }}
[metrics]
spend = {{ source = "orders", kind = "sum", value = "total", where = "status = 'paid'" }}
[experiments]
test = {{ source = "people", variant = "variant", control = "old", start = 2026-03-01, primary = "spend" }}
"""
"""A config over two tables of a database. 91 days before its start is 2025-11-30."""


class Reader:
    def __init__(self, stack, folder, files, others=None, experiments=None, project_zone="UTC", **keys):
        for name, content in files.items():
            path = folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if name.endswith(".parquet") and isinstance(content, str):
                duckdb.connect().sql(content).write_parquet(str(path))
            else:
                path.write_bytes(content if isinstance(content, bytes) else content.encode())
        if not keys.keys() & {"path", "database", "sql"}:
            keys["path"] = next(iter(files))
        config = Config.model_validate({"timezone": project_zone, "sources": {"rows": keys, **(others or {})}})

        config = config.model_copy(update={"experiments": experiments or {}}).at(folder)
        duck = stack.enter_context(connect(config))
        self.connection, self.sources = duck.connection, Sources(config, duck.connection, duck.scratch)

    def open(self, **needs):
        return self.sources.open("rows", Needs(**{kind: frozenset(values) for kind, values in needs.items()}))

    def select(self, table, sql):
        try:
            return [row[0] for row in self.connection.execute(f"select {sql} from {table.relation}").fetchall()]
        except duckdb.Error as error:
            raise self.sources.explain(error) from None

    def numbers(self, sql):
        table = self.open(numbers=[sql])
        return self.select(table, f"cast({table.numbers[sql]} as double)")

    def where(self, sql):
        table = self.open(conditions=[sql])
        return self.select(table, f"coalesce({table.conditions[sql]}, false)")

    def labels(self, column):
        table = self.open(labels=[column])
        return self.select(table, table.labels[column])

    def units(self):
        table = self.open()
        return self.select(table, f"cast({table.unit.sql} as varchar)")

    def times(self):
        table = self.open()
        return table.time.kind, self.select(table, f"cast({table.time.sql} as varchar)")
