"""Samples the files of a large source for guessing, and then validates the chosen columns on all of its rows."""

from collections.abc import Sequence
from dataclasses import replace

from pipeline.aggregation.inspection import Inspector
from pipeline.commands.init.duplicates import row_id
from pipeline.commands.init.roles import Roles
from pipeline.model.table import Needs
from pipeline.sources.locations.stored_file import File

SAMPLE_BYTES = 3_000_000
"""The least size of a sample's files. That is tens of thousands of events, even from a verbose tracker."""


def sample_of(files: Sequence[File]) -> list[File] | None:
    """Return evenly spaced files back from the last, or None if that saves little or could miss a kind of row."""
    # Folders such as event=purchase divide the rows by kind, and not by day.
    if any(not folder.partition("=")[2][:1].isdigit() for file in files for folder in file.partitions):
        return None
    most = sum(file.size for file in files) / 3
    for number in range(1, len(files)):
        sample = list(files[:: -(len(files) // number)][:number])
        if (size := sum(file.size for file in sample)) >= SAMPLE_BYTES:
            return sample if size <= most else None
    return None


def on_all_rows(typed: Inspector, roles: Roles) -> Roles:
    """Return the source as a night reads it, with all rows and only the columns that the config may name.

    Its events and experiments are listed anew. A numeric column that holds anything else raises DataError.
    """
    labels = [column for column in (roles.event, roles.experiment, roles.variant, roles.currency) if column]
    values = {column.name: f"cast({column.sql} as double)" for column in roles.amounts}
    if key := row_id(roles):
        values[key.name] = key.sql
    # All that later questions need is asked for at once, so that text is parsed once.
    needs = Needs(
        labels=frozenset(column.name for column in labels),
        conditions=frozenset(roles.is_exposure),
        values=frozenset(values.values()),
    )
    table = typed.engine.open(roles.name, needs)
    columns = {roles.unit.name: table.unit.sql} if roles.unit and table.unit else {}
    columns |= {name: table.values[sql] for name, sql in values.items()} | dict(table.labels)
    relation = typed.renamed(table, columns)
    listed = [column.name for column in (roles.event, roles.experiment, roles.currency) if column and column.values]
    counts = typed.ask("values", relation=relation, columns=listed)[0][:-1] if listed else ()
    fresh = {name: rows for name, rows in zip(listed, counts, strict=True) if rows}
    every = {c.name: replace(c, values=fresh.get(c.name, c.values)) for c in roles.profile.columns}
    profile = replace(roles.profile, relation=relation, columns=tuple(every.values()), is_sample=False)
    event, experiment = (column and every[column.name] for column in (roles.event, roles.experiment))
    return replace(roles, profile=profile, event=event, experiment=experiment)
