"""`abreport export`: the stored nights as two tables, for a BI tool."""

from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from pipeline.commands.export import tables, targets
from pipeline.config import load
from pipeline.history.store import read_store
from pipeline.model.errors import DataError
from pipeline.sources.locations.addresses import without_secrets
from pipeline.text.numbers import count


def export(target: str | Path, *, config: str | Path = "abreport.toml", out: str | Path | None = None) -> str:
    """Replace the rows of both tables, and return a message for the user. A failure leaves the old rows."""
    write, project = targets.writer(str(target)), load(config, tolerant=True)
    store = read_store(project, out)
    if not store.days:
        raise DataError(f"{store.disk.root} holds no night, so there is nothing to export. Run `abreport run` first.")
    with TemporaryDirectory() as folder, duckdb.connect(Path(folder, "nights.duckdb")) as connection:
        tables.fill(connection, store)
        write(connection)
    return f"Wrote {count(len(store.days), 'night')} to {without_secrets(str(target))}."
