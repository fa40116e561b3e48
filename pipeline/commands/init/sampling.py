"""Guess from a few files of a large source, and then hold the columns that will be used against all of its rows."""

from collections.abc import Sequence
from dataclasses import replace

from pipeline.aggregation.inspection import Inspector
from pipeline.commands.init.profile import ColumnProfile
from pipeline.commands.init.repeats import amounts_in, row_id
from pipeline.commands.init.roles import Roles
from pipeline.model.table import Needs
from pipeline.sources.locations.stored_file import File
from pipeline.sql_rendering import render

SAMPLE_BYTES = 3_000_000
"""As stored. That is tens of thousands of events, even with all that a tracker says about each."""


def sample_of(files: Sequence[File]) -> list[File] | None:
    """The last file and others at even steps before it. None if that would save little, or could miss a kind of row."""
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
    """The source as a night reads it: its relation has all rows, and only the columns that the config may name.

    Its events and experiments are listed anew. It is an error if a column of numbers has anything else.
    """
    labels = [column for column in (roles.event, roles.experiment, roles.variant) if column]
    values = {column.name: f"cast({column.sql} as double)" for column in amounts_in(roles)}
    if key := row_id(roles):
        values[key.name] = key.sql
    # All that later questions need is asked for at once, so that text is parsed once.
    needs = Needs(
        labels=frozenset(column.name for column in labels),
        conditions=frozenset([roles.event.equals(roles.exposure)] if roles.event and roles.exposure else ()),
        values=frozenset(values.values()),
    )
    table = typed.engine.open(roles.name, needs)
    columns = {roles.unit.name: table.unit.sql} if roles.unit and table.unit else {}
    columns |= {name: table.values[sql] for name, sql in values.items()} | dict(table.labels)
    relation = f"({render('inspect/renamed', asked={'table': table, 'columns': columns})}\n)"
    listed = [column.name for column in (roles.event, roles.experiment) if column and column.values]
    counts = typed.ask("values", relation=relation, columns=listed)[0][:-1] if listed else ()
    rows_by_value = dict(zip(listed, counts, strict=True))

    def relisted(column: ColumnProfile) -> ColumnProfile:
        return replace(column, values=rows_by_value.get(column.name) or column.values)

    every = tuple(map(relisted, roles.profile.columns))
    return replace(
        roles,
        profile=replace(roles.profile, relation=relation, columns=every, is_sample=False),
        ids=tuple(map(relisted, roles.ids)),
        event=roles.event and relisted(roles.event),
        experiment=roles.experiment and relisted(roles.experiment),
    )
