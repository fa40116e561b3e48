"""`abreport sql`: the statements behind one experiment, ready to run on their own."""

import shutil
from pathlib import Path

from pipeline.aggregation import Aggregator
from pipeline.config import load
from pipeline.config.days import day
from pipeline.config.faults import require
from pipeline.model.errors import DataError
from pipeline.programme import with_roster


def script(name: str, config: Path, as_of: str | None) -> tuple[str, Path | None]:
    """Return the SQL script, and the folder of data copies that it reads, or None if it needs no copies."""
    project = with_roster(load(config), as_of)
    require("experiment", name, project.experiments)
    copies = project.folder / ".abreport-copies"
    shutil.rmtree(copies, ignore_errors=True)
    with Aggregator(project, copies) as aggregator:
        aggregates = aggregator.aggregate([name], day(as_of, project))[name]
        if isinstance(aggregates, DataError):
            raise aggregates
        return aggregator.engine.preamble + aggregates.setup + aggregates.sql, copies if copies.exists() else None
