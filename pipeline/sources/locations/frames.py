"""Reads rows that arrive in memory: pandas and polars data frames, and Arrow batches from drivers."""

import sys
from collections.abc import Iterable
from importlib import import_module
from itertools import count
from types import SimpleNamespace
from typing import Any

from pipeline.sources.locations.stored_file import FileGroup, escape_glob
from pipeline.sources.session import Rows, Session
from pipeline.sources.usage import Usage
from pipeline.sql_rendering import name, render

ROWS_A_BATCH = 65_536
_NUMBERS = count(1)


def read_frame(session: Session, frame: Any, usage: Usage | None, origin: str) -> Rows:
    """Copy the columns in use into a table, which DuckDB scans far faster. Without `usage`, only make a view."""
    zones: tuple[str, ...] = ()
    if (pandas := sys.modules.get("pandas")) and isinstance(frame, pandas.DataFrame):
        levels = [level for level in frame.index.names if level is not None and level not in frame.columns]
        frame = (frame.reset_index(levels) if levels else frame).rename(columns=str)
        zones = tuple(str(kind.tz) for kind in frame.dtypes if getattr(kind, "tz", None))
        # A column of Python objects is typed on all its values, and not on a sample.
        session.connection.execute(f"set pandas_analyze_sample = {max(len(frame), 1)}")
    else:
        frame = frame.collect() if hasattr(frame, "collect") else frame
        zones = tuple(kind.time_zone for kind in getattr(frame, "dtypes", ()) if getattr(kind, "time_zone", None))
        # By Arrow's own protocol, DuckDB reads polars without pyarrow.
        frame = SimpleNamespace(__arrow_c_stream__=frame.__arrow_c_stream__)
    registered = f"the frame {next(_NUMBERS)}"
    session.connection.register(registered, frame)
    kinds = session.columns(name(registered))
    used = usage.columns(kinds) if usage else list(kinds)
    query = render("sources/frame", relation=name(registered), columns={column: kinds[column] for column in used})
    relation, statement = session.create("table" if usage else "view", f"{origin} (copy)", query)
    unfetched = tuple(column for column in kinds if column not in used)
    return Rows(relation, session.columns(relation), (statement,), origin, zones=zones, unfetched=unfetched)


def copy_batches(session: Session, schema: Any, batches: Iterable[Any], origin: str) -> Rows:
    """Write Arrow record batches to a Parquet file and return a view of it, so that they need not fit in memory."""
    path = session.copy_path(".parquet")
    with import_module("pyarrow.parquet").ParquetWriter(path, schema) as writer:
        for batch in batches:
            writer.write_batch(batch)
    parts = [FileGroup(None, [escape_glob(path)], {})]
    return session.rows("copy", render("sources/parquet", parquet_parts=parts, folders={}, part_numbers=()), origin)
