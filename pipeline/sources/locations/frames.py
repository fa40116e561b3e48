"""A data frame in memory, copied once so that a later change to it changes no result."""

import sys
from types import SimpleNamespace
from typing import Any

from pipeline.sources.session import Rows, Session
from pipeline.sql_rendering import name, render

_NAME = "the frame"


def read_frame(session: Session, frame: Any, origin: str) -> Rows:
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
    session.connection.register(_NAME, frame)
    try:
        query = render("sources/frame", relation=name(_NAME), columns=session.columns(name(_NAME)))
        relation, statement = session.create("table", f"{origin} (copy)", query)
    finally:
        session.connection.unregister(_NAME)
    return Rows(relation, session.columns(relation), (statement,), origin, zones=zones)
